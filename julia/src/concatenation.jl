# cat and its relatives.

function concatenated(parts::Vector{Tensor}, d::Integer)::Tensor
    rank = max(maximum(ndims, parts), raw(d))
    return joined(Tensor[padded(t, rank) for t in parts], raw(d))
end

stacked(parts::Vector{Tensor}, d::Integer)::Tensor =
    @tensor parts[1].context mf_stack(pointers(parts), length(parts), c_axis(parts[1], d))

"Along several axes at once: each part on the diagonal of zeros."
function block_diagonal(parts::Vector{Tensor}, dims::Vector{Int})::Tensor
    context, rank = parts[1].context, max(maximum(ndims, parts), maximum(dims))
    foreach(d -> c_axis(parts[1], d), dims)
    blocks = Tensor[padded(t, rank) for t in parts]
    extents = Vector{Int}[shape(t) for t in blocks]
    for i in eachindex(blocks), d in dims[2:end]
        function margin(others::Vector{Vector{Int}})::Tensor
            sizes = shape(blocks[i])
            sizes[d] = foldl((total, other) -> combine_sizes(1, total, other[d]), others; init=0)
            return constant(context, false, eltype(blocks[i]), sizes)
        end
        blocks[i] = joined([margin(extents[1:i-1]), blocks[i], margin(extents[i+1:end])], d)
    end
    return joined(blocks, dims[1])
end

function concatenate(op::Symbol, dims, parts)::MFArray
    context = context_of(parts)
    return @operation op context begin
        along = unique!(raws("dims", dims isa Val ? typeof(dims).parameters[1] : dims))
        isempty(along) && reject("dims", dims, "one axis or more")
        tensors = promoted(context, parts)
        array(length(along) == 1 ? concatenated(tensors, along[1]) : block_diagonal(tensors, along))
    end
end

function concatenate_blocks(counts::Tuple, parts::Tuple)::MFArray
    context = context_of(parts)
    return @operation :hvcat context begin
        sum(counts) == length(parts) && all(>(0), counts) || reject("rows", counts, "the number of blocks in each row")
        tensors, ends = promoted(context, parts), cumsum(Int[counts...])
        rows = Tensor[concatenated(tensors[last-count+1:last], 2) for (count, last) in zip(counts, ends)]
        array(concatenated(rows, 1))
    end
end

"`[a ;;; b]` and the like, with `counts[d]` blocks along axis `d`. With `by_rows`, the second axis fills first."
function concatenate_grid(counts::Union{Int,Tuple}, by_rows::Bool, parts::Tuple)::MFArray
    counts isa Int && return concatenate(:hvncat, counts, parts)
    context = context_of(parts)
    return @operation :hvncat context begin
        counts isa Dims || unsupported("every row of blocks must have as many as the others; use cat")
        prod(counts) == length(parts) || reject("dims", counts, "the number of blocks along each axis")
        tensors, order = promoted(context, parts), collect(eachindex(counts))
        by_rows && length(order) > 1 && reverse!(order, 1, 2)
        for d in order
            tensors = Tensor[concatenated(collect(group), d) for group in Iterators.partition(tensors, counts[d])]
        end
        array(only(tensors))
    end
end

Base.hvncat(d::Int, x::AnyMFArray, others::Union{AnyMFArray,HostArray}...) = concatenate_grid(d, false, (x, others...))
Base.hvncat(counts::Tuple, by_rows::Bool, x::AnyMFArray, others::Union{AnyMFArray,HostArray}...) =
    concatenate_grid(counts, by_rows, (x, others...))

const HostPart = Union{HostArray,Element}

# These take over when one of the first three parts is on a device.
for leading in ((DevicePart,), (HostPart, DevicePart), (HostPart, HostPart, DevicePart))
    names = [Symbol(:x, i) for i in eachindex(leading)]
    parameters = [:($name::$Part) for (name, Part) in zip(names, leading)]
    push!(parameters, :(others::Union{AnyMFArray,HostArray,Number}...))
    @eval begin
        Base.vcat($(parameters...)) = concatenate(:vcat, 1, ($(names...), others...))
        Base.hcat($(parameters...)) = concatenate(:hcat, 2, ($(names...), others...))
        Base.cat($(parameters...); dims) = concatenate(:cat, dims, ($(names...), others...))
        Base.hvcat(rows::Tuple{Vararg{Int}}, $(parameters...)) = concatenate_blocks(rows, ($(names...), others...))
    end
end

Base.reduce(::typeof(vcat), parts::AbstractVector{<:MFVecOrMat}) = concatenate(:vcat, 1, nonempty(:vcat, parts))
Base.reduce(::typeof(hcat), parts::AbstractVector{<:MFVecOrMat}) = concatenate(:hcat, 2, nonempty(:hcat, parts))

nonempty(op::Symbol, parts)::Vector{Any} =
    isempty(parts) ? @named(op, reject("parts", parts, "not empty")) : Any[parts...]

function Base.stack(given::Union{AbstractVector{<:MFArray},Tuple{MFArray,Vararg{MFArray}}}; dims=:)
    parts = nonempty(:stack, given)
    context = context_of(parts)
    return @operation :stack context begin
        array(stacked(promoted(context, parts), dims isa Colon ? ndims(parts[1]) + 1 : dims))
    end
end
