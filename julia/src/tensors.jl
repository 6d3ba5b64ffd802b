# C's tensors in Julia's order. A column-major array is the row-major tensor with its axes reversed, so nothing is
# copied: every list is reversed on its way to C, and Julia's axis d is C's axis -d. All of this runs in an operation.

Base.ndims(t::Tensor)::Int = C.mf_tensor_ndim(t)
Base.eltype(t::Tensor)::DataType = element_type(C.mf_tensor_dtype(t))

"The raw sizes."
function shape(t::Tensor)::Vector{Int}
    sizes, rank = C.mf_tensor_shape(t), ndims(t)
    return Int[unsafe_load(sizes, rank + 1 - d) for d in 1:rank]
end

numel(t::Tensor)::Int = C.mf_tensor_numel(t)

"C would count an axis below 1 from the other end."
function c_axis(t::Tensor, d::Integer)::Int
    d >= 1 && return -raw(d)
    fail(:AXIS_OUT_OF_RANGE, "there is no axis $d in rank $(ndims(t)); axes count from 1", :axis => d,
         :ndim => ndims(t))
end

c_axes(t::Tensor, dims::Vector{Int})::Vector{Int} = Int[c_axis(t, d) for d in Iterators.reverse(dims)]

"The axes that a `dims` argument names."
axes_of(t::Tensor, dims)::Vector{Int} = dims isa Colon ? collect(1:ndims(t)) : raws("dims", dims)

"The same for a reduction, which Base lets name an axis twice, or one past the last."
reduced_axes(t::Tensor, dims)::Vector{Int} = filter!(<=(ndims(t)), unique!(axes_of(t, dims)))

duplicate(t::Tensor)::Tensor = @tensor t.context mf_copy(t)

cast(t::Tensor, T::Type)::Tensor = eltype(t) === T ? t : @tensor t.context mf_astype(t, dtype(T))

"As `convert`, which refuses to change a value on its way into an integer."
cast_exactly(t::Tensor, T::Type)::Tensor = eltype(t) === T ? t : @tensor t.context mf_astype_exact(t, dtype(T))

unary(op::C.mf_unary_op, t::Tensor)::Tensor = @tensor t.context mf_unary(op, t)
binary(op::C.mf_binary_op, a::Tensor, b::Tensor)::Tensor = @tensor a.context mf_binary(op, a, b)
choose(condition::Tensor, a::Tensor, b::Tensor)::Tensor = @tensor a.context mf_where(condition, a, b)

reshaped(t::Tensor, sizes::Vector{Int})::Tensor = @tensor t.context mf_reshape(t, reverse(sizes), length(sizes))
flattened(t::Tensor)::Tensor = @tensor t.context mf_flatten(t)
permuted(t::Tensor, order::Vector{Int})::Tensor = @tensor t.context mf_permute(t, c_axes(t, order), length(order))
swapped(t::Tensor, a::Int, b::Int)::Tensor = @tensor t.context mf_transpose(t, c_axis(t, a), c_axis(t, b))
flipped(t::Tensor, dims::Vector{Int})::Tensor = @tensor t.context mf_flip(t, c_axes(t, dims), length(dims))
taken(t::Tensor, indices::Tensor, d::Int)::Tensor = @tensor t.context mf_take(t, indices, c_axis(t, d))

"With axes of size 1 after its own, up to `rank`."
function padded(t::Tensor, rank::Int)::Tensor
    return ndims(t) >= rank ? t : reshaped(t, vcat(shape(t), Base.ones(Int, min(rank, 64) - ndims(t))))
end

"Broadcast to `sizes`. As in Base, it may have further axes of size 1."
function expanded(t::Tensor, sizes::Vector{Int})::Tensor
    own = shape(t)
    own == sizes && return t
    length(own) > length(sizes) && all(==(1), own[length(sizes)+1:end]) && (t = reshaped(t, own[1:length(sizes)]))
    return @tensor t.context mf_expand(t, reverse(sizes), length(sizes))
end

function sliced(t::Tensor, d::Int, from::Int, to::Int, step::Int=1)::Tensor
    return @tensor t.context mf_slice(t, c_axis(t, d), Ref(C.mf_selector(C.MF_SELECT_RANGE, from, to, step)))
end

function joined(parts::Vector{Tensor}, d::Int)::Tensor
    return @tensor parts[1].context mf_concat(pointers(parts), length(parts), c_axis(parts[1], d))
end

"The integers `from:step:to`, of raw sizes."
function counting(context::Context, from::Int, to::Int, step::Int=1)::Tensor
    return @tensor context mf_range_integers(context, from, to, step, C.MF_I64)
end

function reduced(op::C.mf_reduction, t::Tensor, dims::Vector{Int}, keeps_dims::Bool, T::Union{Type,Nothing}=nothing,
                 ddof::Float64=0.0, p::Float64=2.0)::Tensor
    options = Ref(C.mf_reduce_options(keeps_dims, false, dtype(T), ddof, p))
    return @tensor t.context mf_reduce(op, t, c_axes(t, dims), length(dims), options)
end

assign(t::Tensor, value::Tensor)::Nothing = @check t.context mf_assign(t, value)

function run_together(context::Context, tensors::Vector{Tensor})::Nothing
    return isempty(tensors) ? nothing : @check context mf_eval(pointers(tensors), length(tensors))
end

# ---- The host's values ----

"A number that takes the element type of the tensor beside it."
function literal(context::Context, x::Number)::Tensor
    x isa BFloat16 && (x = reinterpret(Float32, UInt32(reinterpret(UInt16, x)) << 16))
    storage = x isa Bool ? Bool : x isa Unsigned ? UInt64 : x isa Integer ? Int64 : x isa Real ? Float64 : ComplexF64
    return @tensor context mf_literal(context, Ref(convert(storage, x)), dtype(storage), C_NULL, 0)
end

"`x` in every element. Rounding it here first makes that happen once."
function constant(context::Context, x::Number, T::Type, sizes::Vector{Int}=Int[])::Tensor
    code = dtype(T)
    rounded = try
        T === BFloat16 || x isa BFloat16 ? x : convert(T, x)
    catch caught
        caught isa InexactError || rethrow()
        fail(:INTEGER_CONVERSION, "$T cannot hold $x", :param => "value", :value => x)
    end
    return @tensor context mf_full(context, reverse(sizes), length(sizes), literal(context, rounded), code)
end

function upload(context::Context, data::Array)::Tensor
    sizes = Int[size(data, d) for d in ndims(data):-1:1]
    return @tensor context mf_from_host(context, data, dtype(eltype(data)), sizes, length(sizes))
end

function download!(data::Array, t::Tensor)::Array
    @check t.context mf_read(t, data, sizeof(data), C.MF_DEFAULT_DTYPE)
    return data
end

function download(t::Tensor)::Array
    @check t.context mf_tensor_check_readable(t)
    return download!(Array{eltype(t)}(undef, shape(t)...), t)
end

item(t::Tensor)::Number = download(t)[]
