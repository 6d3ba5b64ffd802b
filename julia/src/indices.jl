# Base's kinds of index, as steps.

const ALL = C.mf_selector(C.MF_SELECT_ALL, 0, 0, 1)

function refuse_index(index::Integer, size::Union{Int,String})
    fail(:INDEX_OUT_OF_BOUNDS, "index $index is outside an axis of size $size; indices count from 1", :index => index,
         :size => size)
end

"C would count a negative index from the end."
function position(context::Context, index::Integer, size::Int)::Int
    index isa Bool && reject("an index", index, "an integer")
    i = raw(index)
    return i >= 0 ? i : refuse_index(i, integer_field(context.pointer, size))
end

"One entry for each index as Base counts them."
function spread(indices)::Vector{Any}
    list = Any[]
    for index in indices
        if index isa CartesianIndex
            append!(list, Tuple(index))
        elseif index isa CartesianIndices
            append!(list, index.indices)
        else
            push!(list, index isa Base.Slice ? index.indices : index isa Traced ? folded(index) : index)
        end
    end
    return list
end

is_mask(index)::Bool = index isa AbstractArray{Bool}

"How many axes an index takes up."
function span(index)::Int
    return is_mask(index) ? ndims(index) : index isa AbstractArray{<:CartesianIndex} ? length(eltype(index)) : 1
end

is_scalar_index(index)::Bool = index isa Union{Integer,TracedReal}

"The sizes of an array as `count` indices see it."
function indexed_sizes(sizes::Vector{Int}, count::Int)::Vector{Int}
    count >= length(sizes) && return vcat(sizes, Base.ones(Int, count - length(sizes)))
    count == 1 && return [size_product(sizes)]
    all(==(1), sizes[count+1:end]) && return sizes[1:count]
    refuse_rank("an array with $count indices", length(sizes), count)
end

function linear_index(index::CartesianIndex, sizes::Vector{Int})::Int
    linear = 0
    for d in length(sizes):-1:1
        1 <= index[d] <= sizes[d] || refuse_index(index[d], sizes[d])
        linear = linear * sizes[d] + index[d] - 1
    end
    return linear + 1
end

linear_indices(context::Context, sizes::Vector{Int})::Tensor =
    reshaped(counting(context, 1, size_product(sizes)), sizes)

"An index that is not an integer or a range, as linear positions within the axes that it takes up."
function index_tensor(context::Context, index, sizes::Vector{Int})::Tensor
    is_mask(index) && return follow(linear_indices(context, sizes), Mask(tensor(context, index)))
    index isa AbstractArray{<:CartesianIndex} && return upload(context, Int[linear_index(i, sizes) for i in index])
    index isa Union{AbstractArray,TracedReal} || reject("an index", index, "an integer, a range, `:` or an array")
    return duplicate(index isa AbstractArray && isempty(index) && owner(index) === nothing ?
                     constant(context, 0, Int, Int[size(index)...]) : tensor(context, index))
end

"The selector for an index, or nothing if it needs a tensor. So does an empty range, whose ends may lie anywhere."
function selector(context::Context, index, size::Int)::Union{C.mf_selector,Nothing}
    index isa Colon && return ALL
    index isa Integer && return C.mf_selector(C.MF_SELECT_POINT, position(context, index, size), 0, 1)
    if index isa SizeRange
        is_symbolic(raw(index.from)) || is_symbolic(raw(index.to)) || return selector(context, concrete(index), size)
        return C.mf_selector(C.MF_SELECT_RANGE, position(context, index.from, size), raw(index.to), index.step)
    end
    (index isa OrdinalRange{<:Base.BitInteger} && !isempty(index)) || return nothing
    from, to = position(context, first(index), size), position(context, last(index), size)
    return C.mf_selector(C.MF_SELECT_RANGE, from, to, raw(step(index)))
end

"One element by its linear index, written so, is a small write in place and not a write to a reshaped copy."
function as_cartesian(sizes::Vector{Int}, indices::Vector{Any})::Vector{Any}
    (length(indices) == 1 && indices[1] isa Int && !any(is_symbolic, sizes)) || return indices
    rest = indices[1]::Int - 1
    0 <= rest < prod(sizes) || return indices
    return Any[(i = rest % n + 1; rest ÷= n; i) for n in sizes]
end

"The steps from an array of these sizes to its part at `indices`."
function index_steps(context::Context, sizes::Vector{Int}, indices::Vector{Any})::Vector{Step}
    indices = as_cartesian(sizes, indices)
    spans = Int[span(index) for index in indices]
    seen = indexed_sizes(sizes, sum(spans))
    groups = Vector{Int}[seen[last-count+1:last] for (count, last) in zip(spans, cumsum(spans))]
    merged = Int[size_product(group) for group in groups]
    selectors, takes, arrays = C.mf_selector[], Step[], Pair{Int,Vector{Int}}[]
    axis = 0
    for (index, group, size) in zip(indices, groups, merged)
        chosen = selector(context, index, size)
        pushfirst!(selectors, something(chosen, ALL))
        index isa Integer || (axis += 1)
        chosen === nothing || continue
        positions = index_tensor(context, index, group)
        push!(takes, Take(flattened(positions), axis))
        ndims(positions) == 1 || push!(arrays, axis => shape(positions))
    end
    steps = Step[]
    merged == sizes || push!(steps, Reshape(merged))
    all(==(ALL), selectors) || push!(steps, Select(selectors))
    append!(steps, takes)
    isempty(arrays) && return steps
    # An index of another rank than 1 puts its own axes in the result.
    result = shape(follow(constant(context, false, Bool, sizes), steps))
    for (axis, own) in Iterators.reverse(arrays)
        splice!(result, axis, own)
    end
    return push!(steps, Reshape(result))
end
