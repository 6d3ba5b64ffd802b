# C's tensors are values, while Julia's views, reshapes and adjoints share their parent's data. So such an array is
# its parent's storage and a list of steps. Reading follows the steps, which is only index arithmetic in the consumer's
# kernel, and writing retraces them.

abstract type Step end

struct Reshape <: Step
    sizes::Vector{Int}
end

struct Permute <: Step
    order::Vector{Int}
end

struct Conjugate <: Step end

"Integers and ranges, in C's order."
struct Select <: Step
    selectors::Vector{C.mf_selector}
end

"A vector of indices along one axis."
struct Take <: Step
    indices::Tensor
    axis::Int
end

"The elements where a mask of the same shape is true."
struct Mask <: Step
    flags::Tensor
end

follow(t::Tensor, step::Reshape)::Tensor = reshaped(t, step.sizes)
follow(t::Tensor, step::Permute)::Tensor = permuted(t, step.order)
follow(t::Tensor, ::Conjugate)::Tensor = unary(C.MF_CONJ, t)
follow(t::Tensor, step::Take)::Tensor = taken(t, step.indices, step.axis)
follow(t::Tensor, step::Mask)::Tensor = @tensor t.context mf_index_by(t, step.flags)

# C sends a write to this result on to `t`, at the cost of the part alone.
follow(t::Tensor, step::Select)::Tensor = @tensor t.context mf_index(t, step.selectors, length(step.selectors))

function follow(t::Tensor, steps::Vector{Step})::Tensor
    for step in steps
        t = follow(t, step)::Tensor
    end
    return t
end

# Each writes `t` so that following the step gives `part`.
put(t::Tensor, ::Reshape, part::Tensor)::Nothing = assign(t, reshaped(part, shape(t)))
put(t::Tensor, step::Permute, part::Tensor)::Nothing = assign(t, permuted(part, invperm(step.order)))
put(t::Tensor, ::Conjugate, part::Tensor)::Nothing = assign(t, unary(C.MF_CONJ, part))
put(t::Tensor, step::Mask, part::Tensor)::Nothing = @check t.context mf_assign_by(t, step.flags, part)

function put(t::Tensor, step::Select, part::Tensor)::Nothing
    @check t.context mf_assign_index(t, step.selectors, length(step.selectors), part)
end

function put(t::Tensor, step::Take, part::Tensor)::Nothing
    last = ndims(t)
    step.axis == last && return @check t.context mf_assign_by(t, step.indices, part)
    turned = swapped(t, step.axis, last)
    @check t.context mf_assign_by(turned, step.indices, swapped(part, step.axis, last))
    assign(t, swapped(turned, step.axis, last))
end

"Writes `value`, of the right shape and type, to where the steps from `position` on lead."
function write_through(t::Tensor, steps::Vector{Step}, value::Tensor, position::Int=1)::Nothing
    position > length(steps) && return assign(t, value)
    step = steps[position]
    position == length(steps) && return put(t, step, value)
    part = follow(t, step)::Tensor
    write_through(part, steps, value, position + 1)
    step isa Select || put(t, step, part)
    return nothing
end

function extended(steps::Vector{Step}, more::Vector{Step})::Vector{Step}
    result = copy(steps)
    for step in more
        step isa Reshape && !isempty(result) && result[end] isa Reshape && pop!(result)
        push!(result, step)
    end
    return result
end
