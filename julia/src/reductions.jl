# mapreduce, and the reductions that Base builds on it.

const REDUCTIONS = IdDict{Any,C.mf_reduction}(
    (+) => C.MF_SUM, Base.add_sum => C.MF_SUM, (*) => C.MF_PROD, Base.mul_prod => C.MF_PROD, min => C.MF_MIN,
    max => C.MF_MAX)
const BOOL_REDUCTIONS = IdDict{Any,C.mf_reduction}((&) => C.MF_ALL, (|) => C.MF_ANY)

"Stands for an `init` that was not given."
struct NoInit end

"Axis 1 is the elements that go into each result, in memory order, and axis 2 the results."
function by_result(t::Tensor, dims::Vector{Int})::Tensor
    sizes, others = shape(t), setdiff(1:ndims(t), dims)
    return reshaped(permuted(t, vcat(sort(dims), others)), [size_product(sizes[dims]), size_product(sizes[others])])
end

kept_shape(t::Tensor, dims::Vector{Int})::Vector{Int} = Int[d in dims ? 1 : n for (d, n) in enumerate(shape(t))]

"Any other associative operator combines neighbours until one is left, so it need not commute."
function reduced_in_pairs(name::Symbol, op, t::Tensor, dims::Vector{Int})::Tensor
    rest = by_result(t, dims)
    count = fixed(t.context, shape(rest)[1])
    count == 0 &&
        fail(:EMPTY_REDUCTION, "there are no elements to reduce; give init",
             :axis => dims[findfirst(==(0), shape(t)[dims])])
    while count > 1
        pairs = mapped(name, op, sliced(rest, 1, 1, count - 1, 2), sliced(rest, 1, 2, count, 2))
        rest = iseven(count) ? pairs : joined([pairs, cast(sliced(rest, 1, count, count), eltype(pairs))], 1)
        count = cld(count, 2)
    end
    return reshaped(rest, kept_shape(t, dims))
end

"Keeps each reduced axis, with size 1."
function reduced_by(name::Symbol, op, t::Tensor, dims::Vector{Int})::Tensor
    T = eltype(t)
    T === Bool && haskey(BOOL_REDUCTIONS, op) && return reduced(BOOL_REDUCTIONS[op], t, dims, true)
    haskey(REDUCTIONS, op) || return reduced_in_pairs(name, op, t, dims)
    return reduced(REDUCTIONS[op], t, dims, true, T <: Integer ? result_type(op, T, T) : nothing)
end

"A number for `dims=:`, and otherwise an array."
reduction_result(t::Tensor, dims)::Union{Number,MFArray} = dims isa Colon ? scalar(reshaped(t, Int[])) : array(t)

function with_init(name::Symbol, op, t::Tensor, dims, init)::Tensor
    along = reduced_axes(t, dims)
    init isa NoInit && return reduced_by(name, op, t, along)
    init isa Number || reject("init", init, "a number")
    start = expanded(tensor(t.context, init), kept_shape(t, along))
    0 in shape(t)[along] && return start
    # Terms are combined in the type that `init` gives them.
    plain = op === Base.add_sum ? (+) : op === Base.mul_prod ? (*) : op
    haskey(REDUCTIONS, op) && (t = cast(t, result_type(op, eltype(start), eltype(t))))
    total = mapped(name, plain, start, reduced_by(name, op, t, along))
    return dims isa Colon ? total : cast_exactly(total, eltype(start))
end

function reduce_arrays(name::Symbol, f, op, arrays::Tuple, dims, init)::Union{Number,MFArray}
    context = context_of(arrays)
    return @operation name context begin
        terms = mapped(name, f, same_shaped(context, arrays)...)
        name in (:any, :all, :count) && eltype(terms) !== Bool && refuse_type("the terms", "Bool", eltype(terms))
        reduction_result(with_init(name, op, terms, dims, init), dims)
    end
end

function refuse_type(operand::String, expected::String, actual::Type)
    fail(:TYPE_MISMATCH, "$operand must be $expected, not $actual", :operand => operand, :expected => expected,
         :actual => string(actual))
end

Base.mapreduce(f, op, x::AnyMFArray; dims=:, init=NoInit()) = reduce_arrays(:mapreduce, f, op, (x,), dims, init)
Base.mapreduce(f, op, x::AnyMFArray, y::AbstractArray, others::AbstractArray...; dims=:, init=NoInit()) =
    reduce_arrays(:mapreduce, f, op, (x, y, others...), dims, init)
Base.mapreduce(f, op, x::HostArray, y::AnyMFArray, others::AbstractArray...; dims=:, init=NoInit()) =
    reduce_arrays(:mapreduce, f, op, (x, y, others...), dims, init)
Base.mapreduce(f, op, bc::Broadcasted{<:MFStyle}; options...) = mapreduce(f, op, Broadcast.materialize(bc); options...)

"`target` has size 1 along the axes to reduce. With `accumulates`, it is the first term."
function reduce_into(name::Symbol, f, op, target::MFArray, x::AnyMFArray, accumulates::Bool)::MFArray
    dims = Tuple(d for d in 1:ndims(x) if d > ndims(target) || target.sizes[d] == 1)
    result = reduce_arrays(name, f, op, (x,), dims, NoInit())
    plain = op === Base.add_sum ? (+) : op === Base.mul_prod ? (*) : op
    return @named name assign_same_shape(name, target, accumulates ? plain.(target, result) : result)
end

for (name, op) in ((:sum, Base.add_sum), (:prod, Base.mul_prod), (:maximum, max), (:minimum, min), (:any, |), (:all, &),
                   (:count, Base.add_sum))
    quoted, into = QuoteNode(name), Symbol(name, :!)
    @eval begin
        Base.$name(x::AnyMFArray; dims=:, init=NoInit()) = reduce_arrays($quoted, identity, $op, (x,), dims, init)
        Base.$name(f, x::AnyMFArray; dims=:, init=NoInit()) = reduce_arrays($quoted, f, $op, (x,), dims, init)
        Base.$into(target::MFArray, x::AnyMFArray; init::Bool=true) =
            reduce_into($quoted, identity, $op, target, x, !init)
        Base.$into(f::Function, target::MFArray, x::AnyMFArray; init::Bool=true) =
            reduce_into($quoted, f, $op, target, x, !init)
    end
    name in (:any, :all) &&
        @eval Base.$name(f::Function, x::AnyMFArray; dims=:) = reduce_arrays($quoted, f, $op, (x,), dims, NoInit())
end

Base.mapreducedim!(f, op, target::MFArray, x::MFArray) = reduce_into(:mapreducedim!, f, op, target, x, true)

Base.extrema(x::AnyMFArray; dims=:) = extrema(identity, x; dims)

function Base.extrema(f, x::AnyMFArray; dims=:)
    dims isa Colon && return @named :extrema (minimum(f, x), maximum(f, x))
    return @named :extrema tuple.(Array(minimum(f, x; dims)), Array(maximum(f, x; dims)))
end

Base.in(element::Number, x::AnyMFArray) = any(==(element), x)
Base.iszero(x::MFArray) = all(iszero, x)
Base.isreal(x::MFArray) = eltype(x) <: Real || all(isreal, x)

function are_equal(name::Symbol, f, a::AbstractArray, b::AbstractArray)::Real
    sizes(x) = x isa AnyMFArray ? unwrapped(x).sizes : Int[size(x)...]
    sizes(a) == sizes(b) || return false
    is_movable(x) = x isa AnyMFArray ? context_of(x) === context_of(a, b) : haskey(DTYPES, eltype(x))
    is_movable(a) && is_movable(b) || return f(Array(a), Array(b))
    return reduce_arrays(name, f, &, (a, b), :, NoInit())
end

for f in (:(==), :isequal),
    (A, B) in ((AnyMFArray, AbstractArray), (AbstractArray, AnyMFArray), (AnyMFArray, AnyMFArray))
    @eval Base.$f(a::$A, b::$B) = are_equal($(QuoteNode(f)), $f, a, b)
end
