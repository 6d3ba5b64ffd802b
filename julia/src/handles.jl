# What owns C's objects. A context is used by one task at a time, so a finalizer, which may run on any thread, only
# adds its handle to the context's list of garbage. The next operation there releases it.

abstract type Handle end

"""
    Context(device=Moonfuse.device(); threads, memory_limit, cache_dir, cache_limit, jit, tf32)

A device with a memory pool and a stream of its own. It goes wherever a device's name does. Tasks take turns in one
context, and run in parallel in separate ones. It lasts until `close`, which frees all of its arrays.
"""
mutable struct Context
    pointer::Ptr{C.mf_context}
    const name::String
    const lock::ReentrantLock
    const report::Report
    const generator::Ptr{C.mf_generator}
    const temporaries::Vector{Handle}
    @atomic garbage::Union{Handle,Nothing}
    depth::Int       # of nested operations
    open_tapes::Int  # of any task
    memory_limit::Int
    collect_at::Int
    collect_all_at::Int
end

"An `mf_tensor`. It is released as the outermost operation ends, unless it is kept."
mutable struct Tensor <: Handle
    pointer::Ptr{C.mf_tensor}
    const context::Context
    is_kept::Bool
    next::Union{Handle,Nothing}
end

"Any other object that belongs to a context."
mutable struct Resource <: Handle
    pointer::Ptr{Cvoid}
    const context::Context
    const release::Function
    next::Union{Handle,Nothing}
end

function address(handle::Union{Tensor,Resource})::Ptr{Cvoid}
    handle.pointer == C_NULL || return handle.pointer
    fail(:USE_AFTER_FREE, "the array was freed, or the value comes from a broadcast that has ended")
end

function address(context::Context)::Ptr{C.mf_context}
    context.pointer == C_NULL || return context.pointer
    fail(:USE_AFTER_FREE, "the context on $(context.name) has been closed")
end

Base.unsafe_convert(::Type{Ptr{C.mf_context}}, context::Context) = address(context)
Base.unsafe_convert(::Type{Ptr{C.mf_tensor}}, t::Tensor) = Ptr{C.mf_tensor}(address(t))
Base.unsafe_convert(::Type{Ptr{C.mf_function}}, resource::Resource) = Ptr{C.mf_function}(address(resource))
Base.unsafe_convert(::Type{Ptr{C.mf_optimizer}}, resource::Resource) = Ptr{C.mf_optimizer}(address(resource))

# What a pointer points to outlasts the operation, since only an operation releases anything.
pointers(tensors::Vector{Tensor})::Vector{Ptr{C.mf_tensor}} = Ptr{C.mf_tensor}[address(t) for t in tensors]

function release(t::Tensor)::Nothing
    pointer, t.pointer = t.pointer, C_NULL
    C.mf_tensor_release(pointer)
end

function release(resource::Resource)::Nothing
    pointer, resource.pointer = resource.pointer, C_NULL
    resource.release(pointer)
    return nothing
end

"The finalizer of a handle. It takes no lock and allocates nothing."
function discard(handle::Union{Tensor,Resource})::Nothing
    context = handle.context
    while true
        head = handle.next = @atomic context.garbage
        (@atomicreplace context.garbage head => handle).success && return nothing
    end
end

function release_garbage(context::Context)::Nothing
    (@atomic context.garbage) === nothing && return nothing
    handle = @atomicswap context.garbage = nothing
    while handle isa Union{Tensor,Resource}
        release(handle)
        handle.next, handle = nothing, handle.next
    end
end

function release_temporaries(context::Context, mark::Int=0)::Nothing
    while length(context.temporaries) > mark
        t = pop!(context.temporaries)::Tensor
        t.is_kept || release(t)
    end
end

check(context::Context, succeeded::Bool)::Nothing =
    succeeded ? nothing : throw(reported(context.report, context.pointer))

function temporary(context::Context, pointer::Ptr{C.mf_tensor})::Tensor
    check(context, pointer != C_NULL)
    t = Tensor(pointer, context, false, nothing)
    push!(context.temporaries, t)
    return t
end

temporaries(context::Context, list::Vector{Ptr{C.mf_tensor}})::Vector{Tensor} =
    Tensor[temporary(context, p) for p in list]

function keep(t::Tensor)::Tensor
    t.is_kept || finalizer(discard, t)
    t.is_kept = true
    return t
end

function resource(context::Context, pointer::Ptr, release::Function)::Resource
    check(context, pointer != C_NULL)
    return finalizer(discard, Resource(pointer, context, release, nothing))
end

function with_report(call::Expr, context::Symbol)::Expr
    return Expr(:call, :(C.$(call.args[1])), map(esc, call.args[2:end])..., :($context.report))
end

"`@tensor context mf_f(arguments...)` calls C with the context's report, and gives the result as a temporary."
macro tensor(context, call)
    return :(let context = $(esc(context))::Context
                 temporary(context, $(with_report(call, :context)))
             end)
end

"The same for a call that gives a bool."
macro check(context, call)
    return :(let context = $(esc(context))::Context
                 check(context, $(with_report(call, :context)))
             end)
end
