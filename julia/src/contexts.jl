# Opening contexts, and choosing the one in which new arrays are made.

mutable struct Registry
    const lock::ReentrantLock
    const by_name::Dict{String,Context}
    @atomic contexts::Vector{Context}  # replaced and never changed, so that it is read without the lock
    @atomic default::Union{Context,Nothing}
end

const REGISTRY = Registry(ReentrantLock(), Dict{String,Context}(), Context[], nothing)
const SCOPED_DEVICE = ScopedValue{Union{Context,Nothing}}(nothing)

const Device = Union{AbstractString,Symbol,Context,Nothing}

function c_string(param::String, text::Union{AbstractString,Symbol})::String
    '\0' in string(text) && reject(param, text, "text with no zero byte")
    return string(text)
end

c_string(::String, ::Nothing)::Ptr{Cvoid} = C_NULL

function open_context(name::Union{String,Nothing})::Context
    report = Report()
    pointer = check(report, C.mf_context_create(c_string("device", name), report))
    generator = C.mf_generator_create(Base.rand(Random.RandomDevice(), UInt64), report)
    if generator == C_NULL || !C.mf_context_set_origin(pointer, 1, report)
        C.mf_generator_release(generator)
        C.mf_context_release(pointer)
        throw(reported(report))
    end
    context = Context(pointer, unsafe_string(C.mf_context_device(pointer)), ReentrantLock(), report, generator,
                      Handle[], nothing, 0, 0, 0, LEAST_GARBAGE, LEAST_OLD_GARBAGE)
    @lock REGISTRY.lock @atomic REGISTRY.contexts = Context[context, REGISTRY.contexts...]
    return context
end

"The context that a device's name stands for. \"cuda\" and \"cuda:0\" are one."
function named_context(name::Union{String,Nothing})::Context
    @lock REGISTRY.lock get!(REGISTRY.by_name, something(name, "\0default")) do
        opened = open_context(name)
        context = get!(REGISTRY.by_name, opened.name, opened)
        context === opened || close(opened)
        return context
    end
end

function resolve_device(device::Device)::Context
    device isa Context && return device
    device === nothing || return named_context(c_string("device", device))
    chosen = SCOPED_DEVICE[]
    chosen === nothing && (chosen = @atomic REGISTRY.default)
    chosen === nothing || return chosen
    @atomicreplace REGISTRY.default nothing => named_context(nothing)
    return (@atomic REGISTRY.default)::Context
end

function Context(device::Device=nothing; settings...)
    @named :Context begin
        context = open_context(device isa Union{AbstractString,Symbol} ? string(device) : resolve_device(device).name)
        try
            configure!(; device=context, settings...)
        catch
            close(context)
            rethrow()
        end
        context
    end
end

"A closed context stays listed for as long as it has handles to release."
function retire_if_unused(context::Context)::Nothing
    pointer = context.pointer
    (pointer != C_NULL && C.mf_context_is_closed(pointer) && C.mf_context_references(pointer) == 1) || return nothing
    context.pointer = C_NULL
    C.mf_generator_release(context.generator)
    C.mf_context_release(pointer)
    @lock REGISTRY.lock @atomic REGISTRY.contexts = filter(other -> other !== context, REGISTRY.contexts)
    return nothing
end

function Base.close(context::Context)::Nothing
    @lock context.lock begin
        context.pointer == C_NULL && return nothing
        C.mf_context_close(context)
        context.depth == 0 && release_garbage(context)
        context.depth == 0 && retire_if_unused(context)
    end
    return nothing
end

Base.isopen(context::Context)::Bool = @lock context.lock context.pointer != C_NULL && !C.mf_context_is_closed(context)

Base.show(io::IO, context::Context) = print(io, "Moonfuse.Context(", repr(context.name), ")")

"""
    devices()

The names of the usable devices: `"cpu"`, then `"cuda:0"` and so on.
"""
devices()::Vector{String} = String["cpu", ("cuda:$i" for i in 0:C.mf_cuda_device_count()-1)...]

"""
    device()
    device(x::MFArray)

The name of the device on which new arrays are made, or of the one that holds `x`. The default is `MOONFUSE_DEVICE`,
else a GPU if there is one.
"""
device()::String = @named :device resolve_device(nothing).name

"""
    device!(device)
    device!(f, device)

Makes new arrays on `device`, which is `"cpu"`, `"cuda"`, `"cuda:N"` or a [`Context`](@ref): from now on in every task,
or only within `f()` and the tasks that it starts.
"""
function device!(device::Device)::Nothing
    @atomic REGISTRY.default = @named :device! resolve_device(device)
    return nothing
end

device!(f, device::Device) = with(f, SCOPED_DEVICE => @named :device! resolve_device(device))

"""
    configure!(; device, threads, memory_limit, cache_dir, cache_limit, jit, tf32)

Changes the settings of a device, by default the current one. `memory_limit`, and `cache_limit` for the kernels on
disk, are in bytes, with 0 for none. `jit` is `:auto`, `:wait` or `:off`. `tf32` lets `Float32` products on a GPU round
their inputs.
"""
function configure!(; device::Device=nothing, threads::Union{Integer,Nothing}=nothing,
                    memory_limit::Union{Integer,Nothing}=nothing, cache_dir::Union{AbstractString,Nothing}=nothing,
                    cache_limit::Union{Integer,Nothing}=nothing, jit::Union{Symbol,AbstractString,Nothing}=nothing,
                    tf32::Union{Bool,Nothing}=nothing)::Nothing
    return apply_settings(device, threads, memory_limit, cache_dir, cache_limit, jit, tf32)
end
