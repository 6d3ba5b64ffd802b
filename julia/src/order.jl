# Sorting and scans.

const ONLY_AXIS = Val(:only)

only_axis(x::MFArray, dims)::Integer = dims !== ONLY_AXIS ? dims : ndims(x) == 1 ? 1 : throw(UndefKeywordError(:dims))

argsorted(t::Tensor, d::Integer, descending::Bool)::Tensor = @tensor t.context mf_argsort(t, c_axis(t, d), descending)
gathered(t::Tensor, indices::Tensor, d::Integer)::Tensor = @tensor t.context mf_gather(t, indices, c_axis(t, d))

"Whether Base's options ask for descending order."
function is_descending(lt, rev::Union{Bool,Nothing}, order::Base.Order.Ordering)::Bool
    (lt in (isless, <, >) && order in (Base.Order.Forward, Base.Order.Reverse)) ||
        unsupported("lt must be isless, < or >, and order Forward or Reverse; give any other order as `by`")
    return (lt === (>)) ⊻ (rev === true) ⊻ (order === Base.Order.Reverse)
end

"The positions along `d`. C puts NaN last in either direction, so a descending order is a mirrored ascending one."
function sorting_positions(keys::Tensor, d::Integer, descending::Bool)::Tensor
    (descending && eltype(keys) <: AbstractFloat) || return argsorted(keys, d, descending)
    mirrored = flipped(argsorted(flipped(keys, [raw(d)]), d, false), [raw(d)])
    return tensor(keys.context, outward(keys.context, shape(keys)[d]) + 1 - lift(mirrored))
end

function Base.sort(x::MFArray; dims=ONLY_AXIS, by=identity, lt=isless, rev::Union{Bool,Nothing}=nothing,
                   order::Base.Order.Ordering=Base.Order.Forward, alg=nothing)
    context, d = context_of(x), only_axis(x, dims)
    return (@operation :sort context begin
        t, descending = tensor(x), is_descending(lt, rev, order)
        if by === identity
            ascending = @tensor context mf_sort(t, c_axis(t, d), false)
            array(descending ? flipped(ascending, [raw(d)]) : ascending)
        else
            array(gathered(t, sorting_positions(mapped(:sort, by, t), d, descending), d))
        end
    end)::typeof(x)
end

function Base.sortperm(x::MFArray; dims=ONLY_AXIS, by=identity, lt=isless, rev::Union{Bool,Nothing}=nothing,
                       order::Base.Order.Ordering=Base.Order.Forward, alg=nothing)
    context, d = context_of(x), only_axis(x, dims)
    return (@operation :sortperm context begin
        positions = sorting_positions(mapped(:sortperm, by, tensor(x)), d, is_descending(lt, rev, order))
        array(ndims(x) == 1 ? positions : gathered(linear_indices(context, x.sizes), positions, d))
    end)::MFArray{Int,ndims(x)}
end

Base.sort!(x::MFArray; options...) = copyto!(x, sort(x; options...))
Base.sortperm!(target::MFArray{<:Integer}, x::MFArray; options...) =
    assign_same_shape(:sortperm!, target, sortperm(x; options...))

for k in (Integer, OrdinalRange)
    @eval Base.partialsort(x::MFVector, k::$k; options...) = read_at(sort(x; options...), Any[k], false)
    @eval Base.partialsortperm(x::MFVector, k::$k; options...) = read_at(sortperm(x; options...), Any[k], false)
end

Base.issorted(x::MFVector; options...) = sortperm(x; options...) == 1:length(x)

"""
    topk(x, k; dims=1, largest=true)

The `k` largest elements along `dims`, in order, and their positions along it. NaN comes last.
"""
function topk(x::AnyMFArray, k::Integer; dims::Integer=1, largest::Bool=true)::Tuple{MFArray,MFArray}
    context, found = context_of(x), Vector{Ptr{C.mf_tensor}}(undef, 2)
    return @operation :topk context begin
        t = tensor(context, x)
        @check context mf_topk(t, raw(k), c_axis(t, dims), largest, Ref(found, 1), Ref(found, 2))
        values, positions = temporaries(context, found)
        (array(values), array(positions))
    end
end

# ---- Scans ----

# Base accumulates strictly in order, so only these may be regrouped.
const ASSOCIATIVE = (min, max, &, |, xor)

"Doubles the reach of each element at each step."
function scanned_by_doubling(name::Symbol, op, t::Tensor, d::Int)::Tensor
    count, reach = fixed(t.context, shape(t)[d]), 1
    while reach < count
        later = mapped(name, op, sliced(t, d, 1, count - reach), sliced(t, d, reach + 1, count))
        t, reach = joined([cast(sliced(t, d, 1, reach), eltype(later)), later], d), 2 * reach
    end
    return t
end

function scan(name::Symbol, op, x::MFArray, dims, init)::MFArray
    context = context_of(x)
    return @operation name context begin
        t = dims === nothing ? flattened(tensor(x)) : tensor(x)
        d, kind = raw(something(dims, 1)), get(REDUCTIONS, op, nothing)
        axis, is_arithmetic = c_axis(t, d), kind in (C.MF_SUM, C.MF_PROD)
        is_arithmetic || op in ASSOCIATIVE || unsupported("only +, *, min, max, &, | and xor accumulate on a device")
        T = is_arithmetic ? result_type(op, eltype(t), init isa Number ? number_type(init) : eltype(t)) : eltype(t)
        t = cast(t, T)
        if d <= ndims(t)
            t = !is_arithmetic ? scanned_by_doubling(name, op, t, d) :
                cast(kind == C.MF_SUM ? @tensor(context, mf_cumsum(t, axis)) : @tensor(context, mf_cumprod(t, axis)), T)
        end
        init isa NoInit || (t = mapped(name, op, expanded(tensor(context, init), shape(t)), t))
        array(reshaped(t, x.sizes))
    end
end

Base.accumulate(op, x::MFArray; dims::Union{Integer,Nothing}=nothing, init=NoInit()) =
    scan(:accumulate, op, x, dims, init)
Base.accumulate!(op, target::MFArray, x::MFArray; options...) =
    assign_same_shape(:accumulate!, target, accumulate(op, x; options...))

for (name, op) in ((:cumsum, Base.add_sum), (:cumprod, Base.mul_prod))
    into = Symbol(name, :!)
    @eval begin
        Base.$name(x::MFArray; dims=ONLY_AXIS) = scan($(QuoteNode(name)), $op, x, only_axis(x, dims), NoInit())
        Base.$into(target::MFArray, x::MFArray; dims=ONLY_AXIS) =
            assign_same_shape($(QuoteNode(into)), target, $name(x; dims))
    end
end
