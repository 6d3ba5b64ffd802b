# Tells Julia's collector about native memory. It sees only a handle's few bytes, and left alone would let gigabytes of
# dead arrays pile up.

const LEAST_GARBAGE = 64 << 20
const LEAST_OLD_GARBAGE = 256 << 20

counters(context::Context)::C.mf_stats = unsafe_load(C.mf_context_stats(context))

function native_bytes(context::Context)::Int
    context.pointer == C_NULL && return 0
    stats = counters(context)
    return stats.bytes_in_use + stats.graph_bytes
end

"How far `live` bytes may grow before a collection. Doubling keeps its cost in proportion to the work done."
function threshold(context::Context, live::Int, least::Int)::Int
    allowance = max(live, least)
    return live + (context.memory_limit > 0 ? min(allowance, max(context.memory_limit ÷ 4, 1 << 20)) : allowance)
end

"Runs `f` on each context that is free now. Waiting for one could deadlock."
function each_idle_context(f)::Nothing
    for context in @atomic REGISTRY.contexts
        trylock(context.lock) || continue
        try
            context.depth == 0 && context.pointer != C_NULL && f(context)
        finally
            unlock(context.lock)
        end
    end
end

function collect_garbage(is_full::Bool)::Nothing
    GC.gc(is_full)
    each_idle_context() do context
        release_garbage(context)
        live = native_bytes(context)
        context.collect_at = threshold(context, live, LEAST_GARBAGE)
        is_full && (context.collect_all_at = threshold(context, live, LEAST_OLD_GARBAGE))
        retire_if_unused(context)
    end
end

"A quick collection finds temporaries. Arrays that lived through one need a full collection, which takes far longer."
function relieve(context::Context)::Nothing
    collect_garbage(false)
    (@lock context.lock native_bytes(context) > context.collect_all_at) && collect_garbage(true)
    return nothing
end

"Frees what it can after OUT_OF_MEMORY, the cheapest first, and says whether there was anything left to try."
function make_room(context::Context, attempt::Int)::Bool
    attempt <= 2 || return false
    # A trace holds the lock, and Julia runs no finalizer in a task that holds one.
    is_tracing = context.lock.locked_by === current_task()
    is_tracing && GC.enable_finalizers(true)
    try
        collect_garbage(attempt == 2)
    finally
        is_tracing && GC.enable_finalizers(false)
    end
    attempt == 2 && each_idle_context() do other
        other !== context && other.name == context.name && C.mf_reclaim(other, C_NULL)
    end
    return true
end
