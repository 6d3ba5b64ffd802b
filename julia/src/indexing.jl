# getindex, setindex! and view, and the guard against loops over single elements.

# Nothing means that the CPU allows scalar indexing and a GPU does not.
const SCALAR_DEFAULT = Ref{Union{Bool,Nothing}}(nothing)
const SCALAR_ALLOWED = ScopedValue(false)

"""
    allowscalar(allowed::Union{Bool,Nothing})
    allowscalar(f)

Whether single elements may be read and written, which is how Base's generic code loops over an array. By default, or
with `nothing`, the CPU allows it, and on a GPU it is `UNSUPPORTED`. `false` refuses it on every device.
`allowscalar(f)` and [`@allowscalar`](@ref) allow it within one piece of code.
"""
allowscalar(allowed::Union{Bool,Nothing})::Nothing = (SCALAR_DEFAULT[] = allowed; nothing)
allowscalar(f::Function) = with(f, SCALAR_ALLOWED => true)

"""
    @allowscalar expression

Evaluates `expression`, which may read and write single elements of arrays on a GPU. See [`allowscalar`](@ref).
"""
macro allowscalar(expression)
    return :(Base.ScopedValues.@with SCALAR_ALLOWED => true $(esc(expression)))
end

function check_scalar_access(x::MFArray)::Nothing
    allowed, name = SCALAR_DEFAULT[], x.storage.context.name
    (isempty(x.sizes) || something(allowed, name == "cpu") || SCALAR_ALLOWED[]) && return nothing
    unsupported("scalar indexing of an MFArray on $name, which is very slow in a loop. If Base made this call, the " *
                "function is not supported: copy the array with Array(x). For a few elements, use @allowscalar")
end

"The one mask that selects from all of `x`, if that is what the indices are."
function whole_mask(context::Context, x::MFArray, indices::Vector{Any})::Union{Vector{Step},Nothing}
    (length(indices) == 1 && is_mask(indices[1])) || return nothing
    flags = tensor(context, indices[1])
    return Step[Reshape(indexed_sizes(x.sizes, ndims(flags))), Mask(flags)]
end

"Elements at traced indices. In a broadcast each index stands for many, and they go together."
function looked_up(t::Tensor, indices::Vector{Any})::Tensor
    context, sizes = t.context, indexed_sizes(shape(t), length(indices))
    length(indices) == 1 && return taken(flattened(t), tensor(context, indices[1]), 1)
    linear = 0
    for d in length(sizes):-1:1
        checked = lift(taken(counting(context, 1, sizes[d]), tensor(context, indices[d]), 1))
        linear = linear * outward(context, sizes[d]) + (checked - 1)
    end
    return taken(flattened(t), tensor(context, linear + 1), 1)
end

function read_at(x::MFArray, indices::Vector{Any}, is_guarded::Bool)
    context, is_scalar = x.storage.context, all(is_scalar_index, indices)
    return @operation :getindex context if is_scalar && any(index -> index isa Traced, indices)
        scalar(looked_up(tensor(x), indices))
    else
        steps = whole_mask(context, x, indices)
        part = follow(tensor(x), steps === nothing ? index_steps(context, x.sizes, indices) : steps)
        is_scalar && is_guarded && !any(index -> index isa Size, indices) && check_scalar_access(x)
        is_scalar ? scalar(part) : array(part)
    end
end

"An element of one of the host's arrays or tuples, at traced indices. The table is copied to their device."
function read_table_at(table, indices::Tuple)::Number
    context = context_of(indices)
    return @operation :getindex context begin
        all(entry -> entry isa Number, table) || unsupported("a traced index can choose only among numbers")
        scalar(looked_up(tensor(context, table isa Tuple ? collect(table) : table), Any[indices...]))
    end
end

Base.getindex(table::Tuple, index::TracedReal) = read_table_at(table, (index,))
Base.getindex(table::HostArray, index::TracedReal, others::Union{Integer,TracedReal}...) =
    read_table_at(table, (index, others...))
Base.getindex(table::HostArray, row::Integer, column::TracedReal, others::Union{Integer,TracedReal}...) =
    read_table_at(table, (row, column, others...))

Base.getindex(x::MFArray, indices...) = read_at(x, spread(indices), true)
Base.isassigned(x::MFArray, indices::Integer...) = checkbounds(Bool, x, indices...)
Base.first(x::MFArray) = read_at(x, Any[1], false)
Base.last(x::MFArray) = read_at(x, Any[length(x)], false)

function Base.only(x::MFArray)
    length(x) == 1 || @named :only reject("the array", x, "of one element")
    return first(x)
end

"As in Base, the shapes may differ in axes of size 1, and a vector suits any shape of its length."
function fitted(value::Tensor, sizes::Vector{Int})::Tensor
    own, wanted = filter(!=(1), shape(value)), filter(!=(1), sizes)
    fits = own == wanted || (min(ndims(value), length(sizes)) == 1 && numel(value) == size_product(sizes))
    return fits ? reshaped(value, sizes) : refuse_shape("value", sizes, value)
end

function write_at(x::MFArray, value, indices::Vector{Any})::Nothing
    context, is_scalar = x.storage.context, all(is_scalar_index, indices)
    @operation :setindex! context begin
        (is_scalar ? value isa Number : value isa AbstractArray) ||
            reject("value", value, is_scalar ? "a number" : "an array (`.=` writes one value to many places)")
        steps = index_steps(context, x.sizes, indices)
        sizes = shape(follow(constant(context, false, Bool, x.sizes), steps))
        is_scalar && !any(is_traced, indices) && check_scalar_access(x)
        part = fitted(tensor(context, value, eltype(x)), sizes)
        write_through(written_storage(x), extended(x.steps, steps), part)
    end
end

Base.setindex!(x::MFArray, value, indices...) = (write_at(x, value, spread(indices)); x)

function Base.view(x::MFArray, indices...)
    context = x.storage.context
    return @operation :view context alias(x, index_steps(context, x.sizes, spread(indices)))
end

Base.selectdim(x::MFArray, d::Integer, index) = view(x, (k == d ? index : Colon() for k in 1:max(ndims(x), d))...)

# Base would walk the indices of these one at a time.
Base.getindex(x::Wrapped, index::Union{AbstractArray,Colon}) = unwrapped(x)[index]
Base.setindex!(x::Wrapped, value, index::Union{AbstractArray,Colon}) = (unwrapped(x)[index] = value; x)

for (Rows, Columns) in ((Integer, Union{AbstractArray,Colon}), (AbstractArray, Union{Integer,AbstractArray,Colon}))
    @eval Base.getindex(x::Wrapped, rows::$Rows, columns::$Columns) = unwrapped(x)[rows, columns]
end

for (Rows, Columns) in ((Integer, Union{AbstractArray,Colon}), (Union{AbstractArray,Colon}, Any))
    @eval Base.setindex!(x::Wrapped, value, rows::$Rows, columns::$Columns) = (unwrapped(x)[rows, columns] = value; x)
end

Base.view(x::Wrapped, indices...) = view(unwrapped(x), indices...)
Base.to_index(indices::MFArray{<:Integer}) = Base.to_index(Array(indices))
Base.to_index(mask::MFArray{Bool}) = Base.to_index(Array(mask))

"The target of `x[mask] .= ...`. One value needs no count of the mask, so it does not wait, and can be compiled."
struct Masked
    array::MFArray
    mask::AbstractArray{Bool}
end

Base.dotview(x::MFArray, mask::AbstractArray{Bool}) = Masked(x, mask)

function Broadcast.materialize!(target::Masked, bc::Broadcasted{<:Any})
    x, context = target.array, target.array.storage.context
    is_one_value = bc isa Broadcasted{<:Broadcast.AbstractArrayStyle{0}} && bc.f === identity &&
                   !(bc.args[1] isa Broadcasted)
    is_one_value || return Broadcast.materialize!(view(x, target.mask), bc)
    @operation :broadcast context begin
        value = cast_exactly(broadcast_tensor(context, bc, nothing), eltype(x))
        write_through(written_storage(x), extended(x.steps, whole_mask(context, x, Any[target.mask])), value)
    end
    return x
end

"""
    gather(x, indices; dims)

An array like `indices`, which has the rank of `x`: for `dims=1`, the element `[i, j]` is `x[indices[i, j], j]`.
"""
function gather(x::AbstractArray, indices::AbstractArray; dims::Integer)::MFArray
    context = context_of(x, indices)
    return @operation :gather context begin
        t = tensor(context, x)
        array(@tensor context mf_gather(t, tensor(context, indices), c_axis(t, dims)))
    end
end

for (f, verb) in ((:scatter, "put at"), (:scatter_add, "added to"))
    @eval begin
        """
            $($(string(f)))(x, indices, values; dims)

        A copy of `x`, with `values` $($verb) the places that [`gather`](@ref) would read.
        """
        function $f(x::AbstractArray, indices::AbstractArray, values; dims::Integer)::MFArray
            context = context_of(x, indices, values)
            return @operation $(QuoteNode(f)) context begin
                t = tensor(context, x)
                array(@tensor context $(Symbol(:mf_, f))(t, tensor(context, indices),
                                                         tensor(context, values, eltype(t)), c_axis(t, dims)))
            end
        end
    end
end
