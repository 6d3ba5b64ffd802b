# Printing, from one copy on the host.

function is_readable(x::AnyMFArray)::Bool
    t = (x isa MFArray ? x : parent(x)).storage
    return @lock t.context.lock t.pointer != C_NULL && C.mf_tensor_check_readable(t, C_NULL)
end

shown(x::AnyMFArray)::Array = fetched(x, eltype(x) === BFloat16 ? Float32 : eltype(x))

function Base.summary(io::IO, x::MFArray)
    sizes = [size(x, d) for d in 1:ndims(x)]
    extent = isempty(sizes) ? "0-dimensional" : length(sizes) == 1 ? "$(sizes[1])-element" : join(sizes, '×')
    print(io, extent, " ", typeof(x), " on ", device(x))
end

show_unreadable(io::IO, x::AnyMFArray) = print(io, x isa MFArray ? summary(x) : typeof(x), ", with no data")

Base.show(io::IO, x::MFArray) = is_readable(x) ? show(io, shown(x)) : show_unreadable(io, x)

function Base.show(io::IO, ::MIME"text/plain", x::AnyMFArray)
    is_readable(x) || return show_unreadable(io, x)
    text = sprint(show, MIME"text/plain"(), shown(x); context=io)
    summary(io, x)
    print(io, text[something(findfirst(':', text), ncodeunits(text) + 1):end])
end
