# Making arrays, and copying between them and the host.

const Sizes = Tuple{Vararg{Integer}}

function filled(op::Symbol, device::Device, x, T::Union{Type,Nothing}, dims)::MFArray
    context = @named op device === nothing ? context_of(x) : resolve_device(device)
    return @operation op context begin
        x isa Number || reject("value", x, "a number")
        array(expanded(T === nothing ? tensor(context, x) : tensor(context, x, T), raws("dims", dims)))
    end
end

"""
    fill(x, dims...; device)

As `Base.fill`, on a device. Like [`zeros`](@ref) and [`ones`](@ref), it takes no memory until it is needed.
"""
fill(x::Number, dims::Sizes; device::Device=nothing) = filled(:fill, device, x, nothing, dims)
fill(x::Number, dims::Integer...; device::Device=nothing) = filled(:fill, device, x, nothing, dims)

for (f, x) in ((:zeros, false), (:ones, true))
    @eval begin
        "    $($(string(f)))([T=Float32], dims...; device)\n\nAs `Base.$($(string(f)))`, on a device."
        $f(T::Type, dims::Sizes; device::Device=nothing) =
            filled($(QuoteNode(f)), device, $x, T, dims)::MFArray{T,length(dims)}
        $f(T::Type, dims::Integer...; device::Device=nothing) = $f(T, dims; device)
        $f(dims::Sizes; device::Device=nothing) = $f(Float32, dims; device)
        $f(dims::Integer...; device::Device=nothing) = $f(Float32, dims; device)
    end
end

similar_to(x::AnyMFArray, T::Type, dims)::MFArray = filled(:similar, context_of(x), false, T, dims)

own_sizes(x::AnyMFArray)::Tuple = ntuple(d -> size(unwrapped(x), d), ndims(x))

Base.similar(x::MFArray) = similar_to(x, eltype(x), own_sizes(x))::typeof(x)
Base.similar(x::MFArray, T::Type) = similar_to(x, T, own_sizes(x))::MFArray{T,ndims(x)}
Base.zero(x::MFArray) = similar(x)

# Base's own code makes arrays of indices and tuples too, which only the host can hold.
function Base.similar(x::MFArray, T::Type, dims::Dims)
    return haskey(DTYPES, T) ? similar_to(x, T, dims)::MFArray{T,length(dims)} : Array{T}(undef, dims)
end

Base.similar(x::MFArray, T::Type, dims::Tuple{Integer,Vararg{Integer}}) = similar_to(x, T, dims)
Base.similar(x::MFArray, T::Type, dims::Tuple{Int,Vararg{Int}}) = invoke(similar, Tuple{MFArray,Type,Dims}, x, T, dims)

function Base.fill!(x::AnyMFArray, element)
    context = context_of(x)
    @operation :fill! context begin
        element isa Number || reject("value", element, "a number")
        overwrite(unwrapped(x), tensor(context, element, eltype(x)))
    end
    return x
end

# ---- Constructors ----

"Both contexts are locked, always in the same order."
function moved(x::AnyMFArray, context::Context, T::Union{Type,Nothing})::MFArray
    source = context_of(x)
    outer, inner = objectid(source) < objectid(context) ? (source, context) : (context, source)
    return @operation :MFArray outer @operation :MFArray inner begin
        t = tensor(source, x, something(T, eltype(x)))
        array(@tensor context mf_convert(context, t, C.MF_DEFAULT_DTYPE))
    end
end

function construct(x::AbstractArray, T::Union{Type,Nothing}, rank::Int, device::Device)::MFArray
    context = @named :MFArray device === nothing ? context_of(x) : resolve_device(device)
    ndims(x) == rank || @named :MFArray refuse_rank("the array", ndims(x), rank)
    x isa AnyMFArray && context_of(x) !== context && return moved(x, context, T)
    return @operation :MFArray context begin
        # Converting first halves a copy of Float64, and admits such types as Rational.
        is_host = owner(x) === nothing && !(x isa Union{SizeRange,AbstractRange{Int}})
        converts_first = is_host && T !== nothing && T !== BFloat16 && eltype(x) !== BFloat16 && !(T <: Integer)
        t = tensor(context, converts_first && !(eltype(x) <: Complex) ? convert(Array{T}, x) : x)
        array(T === nothing ? t : cast_exactly(t, T))
    end
end

function refuse_rank(operand::String, actual::Int, expected::Int)
    fail(:RANK_MISMATCH, "$operand must have rank $expected, not $actual", :operand => operand, :expected => expected,
         :actual => actual)
end

function MFArray(x::AbstractArray; device::Device=nothing)
    result = construct(x, nothing, ndims(x), device)
    return isconcretetype(eltype(x)) && eltype(x) <: Element ? result::MFArray{eltype(x),ndims(x)} : result
end

MFArray{T}(x::AbstractArray; device::Device=nothing) where {T} = construct(x, T, ndims(x), device)::MFArray{T,ndims(x)}
MFArray{T,N}(x::AbstractArray; device::Device=nothing) where {T,N} = construct(x, T, N, device)::MFArray{T,N}
(MFArray{T,N} where {T})(x::AbstractArray; device::Device=nothing) where {N} = construct(x, nothing, N, device)

function MFArray{T,N}(::UndefInitializer, dims::NTuple{N,Integer}; device::Device=nothing) where {T,N}
    return filled(:MFArray, device, false, T, dims)::MFArray{T,N}
end

MFArray{T,N}(::UndefInitializer, dims::Vararg{Integer,N}; options...) where {T,N} = MFArray{T}(undef, dims; options...)
MFArray{T}(::UndefInitializer, dims::Integer...; options...) where {T} = MFArray{T}(undef, dims; options...)
MFArray{T}(::UndefInitializer, dims::Sizes; options...) where {T} = MFArray{T,length(dims)}(undef, dims; options...)
MFArray{T,1}(; options...) where {T} = MFArray{T}(undef, 0; options...)

Base.resize!(::MFVector, ::Integer) = @named :resize! unsupported("an MFArray keeps its size; make another with vcat")

Base.convert(A::Type{<:MFArray}, x::AbstractArray) = x isa A ? x : A(x)

# ---- Back to the host ----

fetched(x::AnyMFArray)::Array = @operation :Array context_of(x) download(tensor(unwrapped(x)))

function fetched(x::AnyMFArray, T::Type)::Array
    return convert(Array{T}, fetched(eltype(x) === BFloat16 && T !== BFloat16 ? MFArray{Float32}(x) : x))
end

Base.Array{T,N}(x::MFArray{<:Any,N}) where {T,N} = fetched(x, T)::Array{T,N}
Base.Array{T,2}(x::Wrapped) where {T} = fetched(x, T)::Matrix{T}
Base.collect(x::AnyMFArray) = Array(x)
Base.collect(T::Type, x::AnyMFArray) = Array{T}(x)
Base.BitArray{N}(x::MFArray{<:Any,N}) where {N} = BitArray(Array(x))
Base.hash(x::AnyMFArray, seed::UInt) = hash(Array(x), seed)
Base.write(io::IO, x::MFArray) = write(io, Array(x))
Base.read!(io::IO, x::MFArray) = copyto!(x, read!(io, Array{eltype(x)}(undef, size(x))))

# The stream holds the elements. They are read back to the current device.
function Serialization.serialize(stream::Serialization.AbstractSerializer, x::MFArray)
    Serialization.serialize_type(stream, typeof(x))
    Serialization.serialize(stream, Array(x))
end

Serialization.deserialize(stream::Serialization.AbstractSerializer, A::Type{<:MFArray}) =
    A(Serialization.deserialize(stream))

"`count` elements of `source` from `from` on, in memory order, go to `target` from `at` on."
function copy_elements(target::AbstractArray, at::Integer, source::AbstractArray, from::Integer,
                       count::Integer)::Nothing
    context = context_of(target, source)
    source isa AnyMFArray && context_of(source) !== context && (source = MFArray(source; device=context))
    @operation :copyto! context begin
        count isa Size || count >= 0 || reject("count", count, "0 or more")
        t = flattened(tensor(context, source))
        raw(from) == 1 && raw(count) == numel(t) ||
            (t = follow(t, index_steps(context, shape(t), Any[from:from+count-1])))
        if !(target isa AnyMFArray)
            raw(count) == 0 || at + count - 1 <= length(target) && at >= 1 ||
                refuse_index(at < 1 ? at : at + count - 1, length(target))
            is_direct = target isa Array{eltype(t)} && length(target) == count
            is_direct ? download!(target, t) : copyto!(target, at, download(t), 1, count)
        else
            x = unwrapped(target)
            is_whole = raw(at) == 1 && raw(count) == size_product(x.sizes)
            is_whole ? overwrite(x, reshaped(t, x.sizes)) : overwrite(view(x, at:at+count-1), t)
        end
    end
    return nothing
end

for (Target, Source) in ((MFArray, Union{AnyMFArray,HostArray}),
                         (Union{Array,BitArray,SubArray{<:Any,<:Any,<:Array}}, AnyMFArray))
    @eval begin
        Base.copyto!(target::$Target, source::$Source) = (copy_elements(target, 1, source, 1, length(source)); target)
        Base.copyto!(target::$Target, at::Integer, source::$Source) =
            (copy_elements(target, at, source, 1, length(source)); target)
        Base.copyto!(target::$Target, at::Integer, source::$Source, from::Integer, count::Integer) =
            (copy_elements(target, at, source, from, count); target)
    end
end

function Base.copyto!(target::MFArray, to::CartesianIndices, source::AnyMFArray, from::CartesianIndices)
    @named :copyto! assign_same_shape(:copyto!, view(target, to), view(source, from))
    return target
end
