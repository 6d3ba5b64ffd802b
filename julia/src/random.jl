# Random numbers. Each context has a stream, which for one seed is the same on every device. It fills an array in memory
# order.

"""
    seed!(seed; device)

Restarts the random stream of a device, by default the current one. Until then it has a seed from the system.
"""
function seed!(seed::Integer; device::Device=nothing)::Nothing
    context = @named :seed! resolve_device(device)
    @operation :seed! context begin
        current_tracing() === nothing || unsupported("this cannot be done while a function is being traced")
        address(context)
        C.mf_generator_seed(context.generator, seed % UInt64)
    end
end

"""
    random_state(; device)

An array from which [`random_state!`](@ref) resumes the device's random stream.
"""
function random_state(; device::Device=nothing)::MFVector{UInt64}
    context = @named :random_state resolve_device(device)
    return @operation :random_state context array(@tensor context mf_generator_state(context, context.generator))
end

"""
    random_state!(state; device)

Resumes the device's random stream from what [`random_state`](@ref) gave.
"""
function random_state!(state::AbstractArray; device::Device=nothing)::Nothing
    context = @named :random_state! device === nothing ? context_of(state) : resolve_device(device)
    @operation :random_state! context begin
        address(context)
        @check context mf_generator_set_state(context.generator, tensor(context, state))
    end
end

function integers(context::Context, low::Integer, high::Integer, T::Type, sizes::Vector{Int})::Tensor
    return @tensor context mf_random_integers(context, context.generator, reverse(sizes), length(sizes), raw(low),
                                              raw(high), dtype(T))
end

function uniform(context::Context, T::Type, sizes::Vector{Int})::Tensor
    dtype(T)
    T <: Complex && return binary(C.MF_COMPLEX, uniform(context, real(T), sizes), uniform(context, real(T), sizes))
    T === Bool && return cast(integers(context, 0, 1, UInt8, sizes), T)
    T <: Integer && return cast(integers(context, typemin(signed(T)), typemax(signed(T)), signed(T), sizes), T)
    return @tensor context mf_random_uniform(context, context.generator, reverse(sizes), length(sizes), 0, 1, dtype(T))
end

function uniform(context::Context, choices::AbstractVector, sizes::Vector{Int})::Tensor
    choices isa AbstractUnitRange{<:Base.BitInteger64} &&
        return integers(context, first(choices), last(choices), eltype(choices), sizes)
    return taken(tensor(context, choices), integers(context, 1, length(choices), Int, sizes), 1)
end

function normal(context::Context, T::Type, sizes::Vector{Int}, deviation::Float64=1.0)::Tensor
    T <: Complex && return binary(C.MF_COMPLEX, (normal(context, real(T), sizes, sqrt(0.5)) for _ in 1:2)...)
    return @tensor context mf_random_normal(context, context.generator, reverse(sizes), length(sizes), 0, deviation,
                                            dtype(T))
end

function drawn(op::Symbol, distribution, kind, dims::Tuple, device::Device)::MFArray
    context = @named op device === nothing ? context_of(kind) : resolve_device(device)
    return @operation op context array(distribution(context, kind, raws("dims", dims)))
end

"""
    rand([T=Float32], dims...; device)
    rand(choices, dims...; device)

As `Base.rand`, on a device. The numbers are made inside the kernel that uses them.
"""
function rand end

"""
    randn([T=Float32], dims...; device)

As `Base.randn`, on a device.
"""
function randn end

for (f, distribution, Kind) in ((:rand, uniform, Union{Type,AbstractVector}), (:randn, normal, Type))
    into = Symbol(f, :!)
    @eval begin
        $f(kind::$Kind, dims::Sizes; device::Device=nothing) = drawn($(QuoteNode(f)), $distribution, kind, dims, device)
        $f(kind::$Kind, dims::Integer...; device::Device=nothing) = $f(kind, dims; device)
        $f(dims::Sizes; device::Device=nothing) = $f(Float32, dims; device)
        $f(dims::Integer...; device::Device=nothing) = $f(Float32, dims; device)
        Random.$into(x::MFArray) =
            copyto!(x, drawn($(QuoteNode(into)), $distribution, eltype(x), own_sizes(x), context_of(x)))
        # One of the host's generators fills an array there.
        Random.$into(generator::Random.AbstractRNG, x::MFArray) = copyto!(x, Base.$f(generator, eltype(x), size(x)))
    end
end

Random.rand!(x::MFArray, choices::AbstractVector) =
    copyto!(x, drawn(:rand!, uniform, choices, own_sizes(x), context_of(x)))

"""
    randperm(n; device)

The integers `1:n` in a random order.
"""
function randperm(n::Integer; device::Device=nothing)::MFVector{Int}
    context = @named :randperm resolve_device(device)
    return @operation :randperm context begin
        array(@tensor context mf_random_permutation(context, context.generator, raw(n), C.MF_I64))
    end
end

Random.shuffle(x::MFArray) = reshape(x[randperm(length(x); device=context_of(x))], own_sizes(x))
Random.shuffle!(x::MFArray) = copyto!(x, Random.shuffle(x))

"""
    categorical(logits)

A random index along the first axis for each column, with the probabilities of its softmax.
"""
function categorical(logits::AnyMFArray)::Union{MFArray,Number}
    context = context_of(logits)
    return @operation :categorical context begin
        t = @tensor context mf_random_categorical(context.generator, tensor(context, logits), C.MF_I64)
        ndims(t) == 0 ? scalar(t) : array(t)
    end
end
