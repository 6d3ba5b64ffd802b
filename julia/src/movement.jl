# Operations that give an array's elements another shape or order. Those that share data in Base do so here.

function reshaped_alias(op::Symbol, x::AnyMFArray, dims::Tuple)::MFArray
    return @operation op context_of(x) begin
        sizes = Int[n isa Colon ? -1 : raw(n) for n in dims]
        # C would take a -1 for the size to infer.
        any(n -> n === -1, dims) && constant(context_of(x), false, Bool, sizes)
        alias(unwrapped(x), Step[Reshape(sizes)])
    end
end

for Shape in (Dims, Tuple{Vararg{Union{Integer,Colon}}}, Tuple{Vararg{Union{Int,Colon}}},
              Tuple{Integer,Vararg{Integer}}, Tuple{Int,Vararg{Int}}, Tuple{})
    @eval Base.reshape(x::AnyMFArray, dims::$Shape) = reshaped_alias(:reshape, x, dims)::MFArray{eltype(x),length(dims)}
end

Base.reshape(x::MFVector, ::Tuple{Colon}) = x
Base.vec(x::MFArray) = ndims(x) == 1 ? x : reshaped_alias(:vec, x, (length(x),))::MFVector{eltype(x)}

function Base.dropdims(x::MFArray; dims)
    context = context_of(x)
    return @operation :dropdims context begin
        t, dropped = tensor(x), raws("dims", dims)
        alias(x, Step[Reshape(shape(@tensor context mf_squeeze(t, c_axes(t, dropped), length(dropped))))])
    end
end

Base.adjoint(x::MFMatrix) = unwrapped(Adjoint(x))::typeof(x)
Base.transpose(x::MFMatrix) = unwrapped(Transpose(x))::typeof(x)

Base.permutedims(x::MFArray, order) =
    (@operation :permutedims context_of(x) array(permuted(tensor(x), raws("perm", order))))::typeof(x)

Base.permutedims(x::MFVector) = reshape(x, 1, length(x))
Base.permutedims!(target::MFArray, x::MFArray, order) = assign_same_shape(:permutedims!, target, permutedims(x, order))

Base.PermutedDimsArrays.PermutedDimsArray(x::MFArray, order) =
    @operation :PermutedDimsArray context_of(x) alias(x, Step[Permute(raws("perm", order))])

"For the functions whose name ends in `!`, which do not broadcast."
function assign_same_shape(op::Symbol, target::AnyMFArray, x::AbstractArray)::AnyMFArray
    context = context_of(target)
    @operation op context overwrite(unwrapped(target), same_shaped(context, (target, x))[2])
    return target
end

LinearAlgebra.adjoint!(target::MFMatrix, x::MFMatrix) = assign_same_shape(:adjoint!, target, x')
LinearAlgebra.transpose!(target::MFMatrix, x::MFMatrix) = assign_same_shape(:transpose!, target, transpose(x))

Base.reverse(x::MFArray; dims=:) = (@operation :reverse context_of(x) begin
    t = tensor(x)
    array(flipped(t, axes_of(t, dims)))
end)::typeof(x)

Base.reverse!(x::MFArray; dims=:) = copyto!(x, reverse(x; dims))
Base.reverse!(x::MFVector, from::Integer, to::Integer=length(x)) = (reverse!(view(x, from:to)); x)
Base.reverse(x::MFVector, from::Integer, to::Integer=length(x)) = reverse!(copy(x), from, to)

Base.rot180(x::MFMatrix) = reverse(x)
Base.rotl90(x::MFMatrix) = reverse(permutedims(x); dims=1)
Base.rotr90(x::MFMatrix) = reverse(permutedims(x); dims=2)

function rolled(x::MFArray, amounts)::MFArray
    context = context_of(x)
    return @operation :circshift context begin
        t, shifts = tensor(x), raws("shifts", amounts)
        dims = Int[d for d in 1:min(length(shifts), ndims(t)) if shifts[d] != 0]
        array(@tensor context mf_roll(t, reverse(shifts[dims]), c_axes(t, dims), length(dims)))
    end
end

for Shifts in (Any, Real, Base.DimsInteger, Tuple{})
    @eval Base.circshift(x::MFArray, shifts::$Shifts) = rolled(x, shifts)::typeof(x)
    Shifts === Real || @eval Base.circshift!(target::MFArray, x::MFArray, shifts::$Shifts) =
        assign_same_shape(:circshift!, target, rolled(x, shifts))
end

"Each element `counts[d]` times along each axis, by way of a new axis before it."
function stretched(t::Tensor, counts::Vector{Int})::Tensor
    for (d, count) in enumerate(counts)
        count == 1 && continue
        sizes = shape(t)
        before, after = size_product(sizes[1:d-1]), size_product(sizes[d:end])
        sizes[d] = combine_sizes(sizes[d], count, 0)
        t = reshaped(expanded(reshaped(t, [before, 1, after]), [before, count, after]), sizes)
    end
    return t
end

function Base.repeat(x::MFArray; inner=(), outer=())
    context = context_of(x)
    return @operation :repeat context begin
        within, across = raws("inner", something(inner, ())), raws("outer", something(outer, ()))
        t = stretched(padded(tensor(x), max(length(within), length(across))), within)
        array(@tensor context mf_tile(t, reverse(across), length(across)))
    end
end

Base.repeat(x::MFArray, counts...) = repeat(x; outer=counts)

const PAD_MODES = (constant=C.MF_PAD_CONSTANT, edge=C.MF_PAD_EDGE, reflect=C.MF_PAD_REFLECT, wrap=C.MF_PAD_WRAP)

"""
    pad(x, widths; mode=:constant, value=0)

`x` with a border. `widths` is one number, or has a number or a `(before, after)` pair for each of the first axes.
`mode` may also be `:edge`, `:reflect` or `:wrap`.
"""
function pad(x::AnyMFArray, widths; mode::Symbol=:constant, value::Number=0)::MFArray
    context = context_of(x)
    return @operation :pad context begin
        haskey(PAD_MODES, mode) || reject("mode", mode, ":constant, :edge, :reflect or :wrap")
        widths isa Union{Integer,Tuple,AbstractVector} || reject("widths", widths, "an integer or a tuple")
        entries = widths isa Integer ? Any[widths for _ in 1:ndims(x)] : Any[widths...]
        pairs = Int[]
        for d in max(ndims(x), length(entries)):-1:1
            pair = raws("widths", get(entries, d, 0))
            length(pair) in (1, 2) || reject("widths", entries[d], "an integer or a pair for each axis")
            push!(pairs, pair[1], pair[end])
        end
        border = mode === :constant ? address(tensor(context, value, eltype(x))) : C_NULL
        array(@tensor context mf_pad(tensor(context, x), pairs, length(pairs) ÷ 2, PAD_MODES[mode], border))
    end
end

function Base.diff(x::MFArray; dims::Integer=ndims(x) == 1 ? 1 : throw(UndefKeywordError(:dims)))
    return @operation :diff context_of(x) begin
        t = tensor(x)
        count = C.mf_size(t, c_axis(t, dims), t.context.report)
        check(t.context, count >= 0)
        n = outward(t.context, count)
        part(range) =
            lift(follow(t, index_steps(t.context, x.sizes, Any[d == dims ? range : Colon() for d in 1:ndims(t)])))
        array(tensor(t.context, part(2:n) - part(1:n-1)))
    end
end
