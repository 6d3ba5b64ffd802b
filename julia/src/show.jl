# Printing, from one copy on the host of what will be seen.

function is_readable(x::AnyMFArray)::Bool
    t = (x isa MFArray ? x : parent(x)).storage
    return @lock t.context.lock t.pointer != C_NULL && C.mf_tensor_check_readable(t, C_NULL)
end

"Stands for a large array, of which it has both ends of each axis. Those are all that Base prints."
struct Corners{T,N} <: AbstractArray{T,N}
    ends::Array{T,N}
    sizes::Dims{N}
end

Base.size(corners::Corners) = corners.sizes

function Base.getindex(corners::Corners{<:Any,N}, indices::Vararg{Int,N}) where {N}
    place(i, whole, kept) = i <= kept ÷ 2 ? i : max(i - (whole - kept), 1)
    return corners.ends[map(place, indices, corners.sizes, size(corners.ends))...]
end

"The least that Base may print from each end of an axis, whatever the size of the screen."
const SHOWN_AT_EACH_END = 10

function shown(io::IO, given::AnyMFArray)::AbstractArray
    x = unwrapped(given)
    T = eltype(x) === BFloat16 ? Float32 : eltype(x)
    (get(io, :limit, false) && !isempty(x)) || return fetched(x, T)
    reaches = Int[max(get(displaysize(io), d, 0), SHOWN_AT_EACH_END) for d in 1:ndims(x)]
    ends = Any[n <= 2reach ? Colon() : [1:reach; n-reach+1:n] for (n, reach) in zip(x.sizes, reaches)]
    return all(==(Colon()), ends) ? fetched(x, T) : Corners(fetched(x[ends...], T), size(x))
end

function Base.summary(io::IO, x::MFArray)
    sizes = [size(x, d) for d in 1:ndims(x)]
    extent = isempty(sizes) ? "0-dimensional" : length(sizes) == 1 ? "$(sizes[1])-element" : join(sizes, '×')
    print(io, extent, " ", typeof(x), " on ", device(x))
end

show_unreadable(io::IO, x::AnyMFArray) = print(io, x isa MFArray ? summary(x) : typeof(x), ", with no data")

Base.show(io::IO, x::MFArray) = is_readable(x) ? show(io, shown(io, x)) : show_unreadable(io, x)

function Base.show(io::IO, ::MIME"text/plain", x::AnyMFArray)
    is_readable(x) || return show_unreadable(io, x)
    text = sprint(show, MIME"text/plain"(), shown(io, x); context=io)
    summary(io, x)
    print(io, text[something(findfirst(':', text), ncodeunits(text) + 1):end])
end
