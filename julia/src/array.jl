# The array type, and its bare interface.

"""
    MFArray{T,N} <: AbstractArray{T,N}
    MFArray(a; device)
    MFArray{T}(a; device)
    MFArray{T}(undef, dims...; device)

An array on a device, with the size and the indices of `a`. `Array(x)` brings it back. Work on it is lazy, and fuses
until a value is read or [`evaluate`](@ref) is called. Its views, reshapes and adjoints are `MFArray`s that share its
data.
"""
struct MFArray{T,N} <: AbstractArray{T,N}
    storage::Tensor
    steps::Vector{Step}
    sizes::Vector{Int}  # raw
    MFArray{T,N}(storage::Tensor, steps::Vector{Step}, sizes::Vector{Int}) where {T,N} = new{T,N}(storage, steps, sizes)
end

"An [`MFArray`](@ref) of one axis."
const MFVector{T} = MFArray{T,1}

"An [`MFArray`](@ref) of two axes."
const MFMatrix{T} = MFArray{T,2}

"An [`MFVector`](@ref) or an [`MFMatrix`](@ref)."
const MFVecOrMat{T} = Union{MFVector{T},MFMatrix{T}}

# The adjoint of a vector keeps LinearAlgebra's wrapper, which is what makes `u' * v` a number.
const Wrapped = Union{Adjoint{<:Any,<:MFArray},Transpose{<:Any,<:MFArray}}
const AnyMFArray = Union{MFArray,Wrapped}

const NO_STEPS = Step[]

"A new array with the value of `t`."
function array(t::Tensor)::MFArray
    storage, sizes, tracing = keep(duplicate(t)), shape(t), current_tracing()
    tracing === nothing || push!(tracing.created, storage)
    return MFArray{eltype(t),length(sizes)}(storage, NO_STEPS, sizes)
end

function storage(x::MFArray)::Tensor
    tracing = current_tracing()
    tracing === nothing || push!(tracing.used, x.storage)
    return x.storage
end

function written_storage(x::MFArray)::Tensor
    tracing = current_tracing()
    tracing === nothing || push!(tracing.written, x.storage)
    return storage(x)
end

"The present value."
tensor(x::MFArray)::Tensor = follow(storage(x), x.steps)

"An array that shares the data of `x`."
function alias(x::MFArray, steps::Vector{Step})::MFArray
    sizes = shape(follow(tensor(x), steps))
    foreach(step -> step isa Take && keep(step.indices), steps)
    return MFArray{eltype(x),length(sizes)}(x.storage, extended(x.steps, steps), sizes)
end

"`x .= value`"
function overwrite(x::MFArray, value::Tensor)::Nothing
    write_through(written_storage(x), x.steps, expanded(cast_exactly(value, eltype(x)), x.sizes))
end

unwrapped(x::MFArray)::MFArray = x

function unwrapped(x::Wrapped)::MFArray
    inner = parent(x)
    steps = Step[ndims(inner) == 1 ? Reshape([1, inner.sizes[1]]) : Permute([2, 1])]
    x isa Adjoint && eltype(x) <: Complex && push!(steps, Conjugate())
    return @operation :adjoint inner.storage.context alias(inner, steps)
end

@specialize

function Base.size(x::MFArray{T,N})::Dims{N} where {T,N}
    any(is_symbolic, x.sizes) && refuse_whole_size(x)
    return ntuple(d -> x.sizes[d], Val(N))
end

@nospecialize

function refuse_whole_size(x::MFArray)
    n = outward(x.storage.context, x.sizes[findfirst(is_symbolic, x.sizes)])
    @named :size fail(:SYMBOLIC_SHAPE, "the size depends on the variable $(n.name); take its parts with size(x, d)",
                      :name => n.name)
end

function Base.size(x::MFArray, d::Integer)::Union{Int,TracedSize}
    d >= 1 || @operation :size x.storage.context c_axis(tensor(x), d)
    return d > length(x.sizes) ? 1 : outward(x.storage.context, x.sizes[d])
end

Base.length(x::MFArray) = outward(x.storage.context, size_product(x.sizes))
Base.isempty(x::MFArray) = 0 in x.sizes
Base.axes(x::MFArray, d::Integer) = (n = size(x, d); n isa Int ? Base.OneTo(n) : 1:n)
Base.firstindex(::MFArray) = 1
Base.firstindex(::MFArray, ::Any) = 1
Base.lastindex(x::MFArray) = length(x)
Base.lastindex(x::MFArray, d) = size(x, d)
Base.has_offset_axes(::MFArray) = false
Base.IndexStyle(::Type{<:MFArray}) = IndexLinear()
Base.dataids(x::MFArray) = (objectid(x.storage),)
Base.sizeof(x::MFArray) = length(x) * sizeof(eltype(x))

Base.copy(x::MFArray) = (@operation :copy x.storage.context array(tensor(x)))::typeof(x)
Base.copy(x::Wrapped) = ndims(parent(x)) == 1 ? LinearAlgebra.wrapperop(x)(copy(parent(x))) : copy(unwrapped(x))
Base.unaliascopy(x::MFArray) = copy(x)

# Arrays that shared data go on sharing it. Steps never change, and need no copy.
function Base.deepcopy_internal(x::MFArray, seen::IdDict)
    haskey(seen, x.storage) || (seen[x.storage] = @operation :deepcopy x.storage.context keep(duplicate(storage(x))))
    return typeof(x)(seen[x.storage]::Tensor, x.steps, x.sizes)
end

Base.deepcopy_internal(context::Context, ::IdDict) = context
Base.deepcopy_internal(handle::Handle, ::IdDict) = handle

device(x::AnyMFArray)::String = context_of(x).name

"""
    unsafe_free!(x::MFArray)

Frees the data of `x` now, without waiting for the collector. Using it, or an array that shares its data, is then
`USE_AFTER_FREE`. Pending work that reads it is unharmed.
"""
unsafe_free!(x::MFArray)::Nothing = @operation :unsafe_free! x.storage.context release(x.storage)
