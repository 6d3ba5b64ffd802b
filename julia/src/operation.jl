# What surrounds every public call: the context's lock, the release of temporaries, the retries when memory runs out,
# and the name on an error.

"One run of a function that is being compiled. Its task holds the context's lock throughout."
mutable struct Tracing
    const context::Context
    const task::Task
    const used::IdSet{Tensor}        # the storage of each array that the function read or wrote
    const written::IdSet{Tensor}
    const created::IdSet{Tensor}
    wanted::Union{Context,Nothing}   # another context, in which it tried to work
    @atomic is_open::Bool
end

# Tasks inherit these, and may outlive what they describe.
const TRACING = ScopedValue{Union{Tracing,Nothing}}(nothing)
const DIFFERENTIATING = ScopedValue{Union{Threads.Atomic{Bool},Nothing}}(nothing)

function current_tracing()::Union{Tracing,Nothing}
    tracing = TRACING[]
    return tracing !== nothing && (@atomic tracing.is_open) ? tracing : nothing
end

function is_differentiating()::Bool
    is_open = DIFFERENTIATING[]
    return is_open !== nothing && is_open[]
end

function refuse_context(expected::Context, actual::Context)
    text = expected.name == actual.name ? "the operands belong to different contexts on $(actual.name)" :
           "the operands are on different devices, $(expected.name) and $(actual.name)"
    fail(:DEVICE_MISMATCH, "$text; move one with MFArray(x; device)", :expected => expected.name,
         :actual => actual.name)
end

function admit(tracing::Tracing, context::Context)::Nothing
    tracing.task === current_task() || unsupported("a function that is being compiled cannot give work to another task")
    tracing.context === context && return nothing
    tracing.wanted = context
    refuse_context(tracing.context, context)
end

function enter(context::Context, op)::Nothing
    tracing = current_tracing()
    tracing === nothing || @named op admit(tracing, context)
    lock(context.lock)
    (context.depth += 1) == 1 && release_garbage(context)
    return nothing
end

"Says whether the operation was the outermost."
function leave(context::Context)::Bool
    is_outermost = (context.depth -= 1) == 0
    is_outermost && release_temporaries(context)
    is_due = is_outermost && context.lock.reentrancy_cnt == 1 && native_bytes(context) > context.collect_at
    is_due && (context.collect_at = threshold(context, native_bytes(context), LEAST_GARBAGE))
    unlock(context.lock)
    is_due && relieve(context)
    return is_outermost
end

"Returns if the operation should be tried again."
function recover(context::Context, op, caught, attempt::Int)::Nothing
    is_outermost = leave(context)
    caught isa MoonfuseError || rethrow()
    is_outermost && caught.code === :OUT_OF_MEMORY && make_room(context, attempt) && return nothing
    op === nothing ? rethrow() : rethrow(renamed(caught, string(op)))
end

"""
    @operation op context body

Evaluates `body` as the public call `op`. It must not `return`, and must be safe to run again after it fails. This is a
macro because a closure would be compiled anew for each type of array that it captures.
"""
macro operation(op, context, body)
    return quote
        local context::Context, attempt, result = $(esc(context)), 0, nothing
        while true
            enter(context, $(esc(op)))
            try
                result = $(esc(body))
                break
            catch caught
                recover(context, $(esc(op)), caught, attempt += 1)
            end
        end
        leave(context)
        result
    end
end
