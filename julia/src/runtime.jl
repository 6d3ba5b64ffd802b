# Running work, and looking at what runs.

function apply_settings(device::Device, threads, memory_limit, cache_dir, cache_limit, jit, tf32)::Nothing
    context = @named :configure! resolve_device(device)
    @operation :configure! context begin
        threads === nothing || @check context mf_context_set_threads(context, raw(threads))
        cache_dir === nothing || @check context mf_context_set_cache_dir(context, c_string("cache_dir", cache_dir))
        cache_limit === nothing || @check context mf_context_set_cache_limit(context, raw(cache_limit))
        jit === nothing || @check context mf_context_set_jit(context, c_string("jit", jit))
        tf32 === nothing || @check context mf_context_set_tf32(context, tf32)
        if memory_limit !== nothing
            @check context mf_context_set_memory_limit(context, raw(memory_limit))
            context.memory_limit = memory_limit
            context.collect_at = threshold(context, native_bytes(context), LEAST_GARBAGE)
            context.collect_all_at = threshold(context, native_bytes(context), LEAST_OLD_GARBAGE)
        end
    end
    return nothing
end

"What holds the data of the arrays and traced numbers in a tree."
function stores(tree)::Vector{Tensor}
    tree isa MFArray && return Tensor[storage(tree)]
    tree isa Tuple && return foldl((found, x) -> append!(found, stores(x)), Any[tree...]; init=Tensor[])
    found = Any[x isa Traced ? x.value : storage(x isa MFArray ? x : parent(x)) for x in leaves(DevicePart, tree)]
    return Tensor[t for t in found if t isa Tensor]
end

"""
    evaluate(x)
    evaluate(xs...)

Runs the pending work of these arrays, or containers of them, together, so that they share kernels. It returns its
argument, or a tuple of several, and does not wait for a GPU.
"""
function evaluate(xs...)
    tensors = @named :evaluate stores(xs)
    for context in unique!(Context[t.context for t in tensors])
        @operation :evaluate context run_together(context, filter(t -> t.context === context, tensors))
    end
    return length(xs) == 1 ? xs[1] : xs
end

"""
    synchronize(; device)

Waits for the device to finish what has been evaluated.
"""
function synchronize(; device::Device=nothing)::Nothing
    context = @named :synchronize resolve_device(device)
    @operation :synchronize context @check context mf_sync(context)
end

"""
    reclaim(; device)

Collects dead arrays, and returns the device's cached memory to the system.
"""
function reclaim(; device::Device=nothing)::Nothing
    context = @named :reclaim resolve_device(device)
    collect_garbage(true)
    @operation :reclaim context @check context mf_reclaim(context)
end

"""
    stats(; device)

The device's counters, as a named tuple: `kernels`, `compiles`, `launches`, `allocations`, `bytes_in_use`,
`bytes_cached`, `peak_bytes`, `graph_bytes` and `graph_launches`.
"""
function stats(; device::Device=nothing)::NamedTuple
    context = @named :stats resolve_device(device)
    live = @operation :stats context counters(context)
    return NamedTuple{fieldnames(C.mf_stats)}(ntuple(i -> getfield(live, i), fieldcount(C.mf_stats)))
end

"""
    explain(xs...; target)

The steps that [`evaluate`](@ref) would run, with the source of each kernel for `target`, which is `:cpu` or `:cuda`. It
needs no GPU.
"""
function explain(xs::AnyMFArray...; target::Union{Symbol,AbstractString,Nothing}=nothing)::String
    context = @named :explain context_of(xs)
    return @operation :explain context begin
        list = pointers(Tensor[tensor(context, x) for x in xs])
        source = C.mf_explain(list, length(list), c_string("target", target), context.report)
        check(context, source != C_NULL)
        text = unsafe_string(source)
        C.mf_string_release(source)
        text
    end
end

"""
    profile(f; device)

Runs `f()` and evaluates its result. Gives `(; name, calls, seconds, bytes_read, bytes_written)` for each kernel or
library call that the device ran meanwhile, the slowest first.
"""
function profile(f; device::Device=nothing)::Vector{<:NamedTuple}
    context = @named :profile resolve_device(device)
    recording = @operation :profile context begin
        resource(context, C.mf_profile_start(context, context.report), C.mf_profile_release)
    end
    rows = @NamedTuple{name::String, calls::Int, seconds::Float64, bytes_read::Int, bytes_written::Int}[]
    try
        evaluate(f())
        @operation :profile context begin
            @check context mf_profile_stop(address(recording))
            while (found = C.mf_profile_row_at(address(recording), length(rows))) != C_NULL
                row = unsafe_load(found)
                push!(rows, (; name=unsafe_string(row.name), row.calls, row.seconds, row.bytes_read, row.bytes_written))
            end
        end
    finally
        @lock context.lock release(recording)
    end
    return rows
end
