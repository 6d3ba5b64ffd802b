# compile: a function's traces, and calling the one that suits the arguments.

const MAX_TRACES = 32

"Where a result comes from: one of those that C gives, or an argument that the function returned."
struct Result <: Opaque
    position::Int
    kind::Symbol  # :array, :number or :argument; or :adjoint or :transpose, of a vector
end

struct Trace
    handle::Resource
    key::Vector{Any}
    returned::Any
    sources::Vector{Any}                # of the leaves of `returned`
    result_count::Int
    writes::Vector{Bool}                # for each array argument
    captured::IdDict{Tensor,Bool}       # the storage of each captured array, and whether it is written
end

"""
    Compiled

What [`compile`](@ref) gives. It is called as its function is.
"""
mutable struct Compiled <: Function
    const f::Any
    const shapes::Any
    const static::Vector{Int}
    @atomic traces::Vector{Trace}  # the latest used first; replaced and never changed
end

"""
    compile(f; shapes=(), static=())

A function that runs `f` once for each signature, and later replays its kernels with one call into C.

`MFArray`s and numbers, also inside containers, are inputs of each call, and so are the contents of the arrays that `f`
captures. Writes to either are replayed. All else is fixed by the trace, as are the numbers at the positions in
`static`.

`shapes` mirrors the arguments. It has a tuple of sizes for an array, in which a [`variable`](@ref) or `:` may stand; a
variable for an integer; or `nothing`.
"""
function compile(f; shapes::Union{Tuple,AbstractVector}=(), static=())::Compiled
    positions = @named :compile raws("static", static)
    all(>(0), positions) || @named :compile reject("static", static, "positions from 1")
    return Compiled(f, shapes, positions, Trace[])
end

Base.show(io::IO, compiled::Compiled) = print(io, "compile(", compiled.f, ")")
Base.show(io::IO, ::MIME"text/plain", compiled::Compiled) = show(io, compiled)
Base.print(io::IO, compiled::Compiled) = show(io, compiled)

# ---- Tracing ----

"C takes each argument as one tensor, so that of a view is a copy."
function argument_tensors(context::Context, arrays::Vector{MFArray})::Vector{Tensor}
    copies = IdDict{MFArray,Tensor}()
    copied(x) = get!(() -> duplicate(tensor(context, x)), copies, x)
    return Tensor[isempty(x.steps) ? local_tensor(context, x.storage) : copied(x) for x in arrays]
end

function stand_ins(compiled::Compiled, trace::Resource, arguments::Tuple, examples::Vector{Tensor})::Tuple
    seen, count = IdDict{MFArray,MFArray}(), Ref(0)
    return map_leaves(arguments) do leaf, place
        shape = declared(compiled.shapes, place)
        if leaf isa MFArray
            made = array_stand_in(trace, leaf, examples[count[] += 1], shape, place)
            return get!(seen, leaf, made)
        end
        is_input_number(leaf, place.is_in_struct || place.path[1] in compiled.static) &&
            return number_stand_in(trace, leaf, shape, place)
        shape === nothing ||
            reject("the entry of shapes for $(argument_name(place))", shape, "nothing, since that is fixed")
        return leaf
    end
end

contents(tree)::Vector{Any} = Any[part for entry in named_leaves(Any, tree) for part in entry]

"Ends the trace. Gives a `Result` or a fixed value for each leaf of what was returned, and how many come from C."
function finish(trace::Resource, tracing::Tracing, returned, inputs::Vector{Any})::Tuple{Vector{Any},Int}
    context, tensors = trace.context, Tensor[]
    function source(leaf)
        leaf isa Union{AnyMFArray,Traced,Size} || return leaf
        argument = findfirst(x -> x === leaf, inputs)
        argument === nothing || return Result(argument, :argument)
        is_captured = leaf isa MFArray && !(leaf.storage in tracing.created) && isempty(leaf.steps)
        is_captured && return leaf
        if leaf isa Row{MFVector}
            push!(tensors, tensor(context, parent(leaf)))
            return Result(length(tensors), leaf isa Adjoint ? :adjoint : :transpose)
        end
        return Result(length(push!(tensors, tensor(context, leaf))), leaf isa Number ? :number : :array)
    end
    sources = Any[source(leaf) for leaf in leaves(Any, returned)]
    @check context mf_trace_end(trace, pointers(tensors), length(tensors))
    return (sources, length(tensors))
end

function record(compiled::Compiled, trace::Resource, tracing::Tracing, arguments::Tuple, signature::Signature,
                examples::Vector{Tensor})::Trace
    context = trace.context
    bindings = @operation :compile context declare_variables(trace, compiled.shapes, arguments)
    return with(BINDINGS => bindings) do
        given = @operation :compile context stand_ins(compiled, trace, arguments, examples)
        inputs, before = leaves(MFArray, given), contents(given)
        returned = call_traced(:compile, call_with, Any[compiled.f, given])
        sources, count = @operation :compile context begin
            is_same_key(before, contents(given)) ||
                unsupported("a compiled function cannot change a container that it is given; write with .=")
            finish(trace, tracing, returned, inputs)
        end
        own = Tensor[x.storage for x in inputs]
        captured = IdDict{Tensor,Bool}(t => t in tracing.written
                                       for t in tracing.used if !(t in tracing.created || t in own))
        Trace(trace, signature.key, returned, sources, count, Bool[t in tracing.written for t in own], captured)
    end
end

"The trace; or else another context, if a function with no array argument turned out to work in that."
function trace_in(context::Context, compiled::Compiled, arguments::Tuple, signature::Signature)::Union{Trace,Context}
    tracing = Tracing(context, current_task(), IdSet{Tensor}(), IdSet{Tensor}(), IdSet{Tensor}(), nothing, true)
    examples, trace = @operation :compile context begin
        (map(keep, argument_tensors(context, signature.arrays)),
         resource(context, C.mf_trace_begin(context, context.report), C.mf_function_release))
    end
    try
        return with(() -> record(compiled, trace, tracing, arguments, signature, examples),
                    TRACING => tracing, SCOPED_DEVICE => context)
    catch
        release(trace)
        tracing.wanted !== nothing && isempty(signature.arrays) && isempty(tracing.used) || rethrow()
        return tracing.wanted
    finally
        @atomic tracing.is_open = false
    end
end

"Nothing while another task takes gradients in the context, since C cannot trace meanwhile."
function make_trace(compiled::Compiled, arguments::Tuple, signature::Signature)::Union{Trace,Nothing}
    made = @named :compile context_of(signature.arrays)
    for _ in 1:2
        context = made::Context
        made = @lock context.lock context.open_tapes > 0 ? nothing : trace_in(context, compiled, arguments, signature)
        made isa Context || return made
    end
    @named :compile refuse_context(context_of(), made)
end

# ---- Calling ----

"A view goes in as a copy and is written back, which is right only if nothing else in the call has its data."
function check_overlap(trace::Trace, arrays::Vector{MFArray})::Nothing
    for (i, x) in enumerate(arrays)
        isempty(x.steps) && continue
        others = Int[j for (j, other) in enumerate(arrays) if other.storage === x.storage && other !== x]
        is_shared = !isempty(others) || haskey(trace.captured, x.storage)
        is_written = trace.writes[i] || any(trace.writes[others]) || get(trace.captured, x.storage, false)
        is_shared && is_written &&
            unsupported("an argument is a view of an array that the function also has in another way, and one of " *
                        "them is written; pass the whole array, and take the views inside")
    end
end

const JULIA_NAMES = Dict("function_call" => "compile", "take" => "getindex", "index" => "getindex",
                         "slice" => "getindex", "assign_index" => "setindex!", "assign_by" => "setindex!",
                         "astype_exact" => "convert")

"The results, or nothing if the arguments need another trace."
function run_trace(trace::Trace, signature::Signature, only_matches::Bool)::Union{Vector{Tensor},Nothing}
    context, arrays = trace.handle.context, signature.arrays
    (trace.handle.pointer == C_NULL || context.open_tapes > 0 || !isopen(context)) && return nothing
    tensors = @named :compile argument_tensors(context, arrays)
    @named :compile check_overlap(trace, arrays)
    list, numbers = @named(:compile, pointers(tensors)), signature.numbers
    results = Vector{Ptr{C.mf_tensor}}(undef, trace.result_count)
    outcome = GC.@preserve list numbers begin
        given = Ref(C.mf_call_arguments(pointer(list), length(list), pointer(numbers), length(numbers)))
        only_matches ? C.mf_function_match(trace.handle, given, context.report) :
        C.mf_function_call(trace.handle, given, results, length(results), context.report)
    end
    if outcome == C.MF_CALL_FAILED
        caught = reported(context.report, context.pointer)
        throw(renamed(caught, get(JULIA_NAMES, caught.fields.op, caught.fields.op)))
    end
    outcome == C.MF_OTHER_SIGNATURE && return nothing
    only_matches && return Tensor[]
    made = temporaries(context, results)
    for (x, t, is_written) in zip(arrays, tensors, trace.writes)
        is_written && !isempty(x.steps) && write_through(x.storage, x.steps, t)
    end
    return made
end

"`Some` result, or nothing if the trace does not suit."
function offer(trace::Trace, signature::Signature, only_matches::Bool)::Union{Some,Nothing}
    context = trace.handle.context
    (is_same_key(trace.key, signature.key) && all(x -> x.storage.context === context, signature.arrays)) ||
        return nothing
    return @operation nothing context begin
        results = run_trace(trace, signature, only_matches)
        results === nothing ? nothing : Some{Any}(only_matches ? nothing : outcome(trace, signature, results))
    end
end

function produced(source::Result, signature::Signature, results::Vector{Tensor})
    source.kind === :argument && return signature.arrays[source.position]
    source.kind === :number && return item(results[source.position])
    x = array(results[source.position])
    return source.kind === :array ? x : source.kind === :adjoint ? x' : transpose(x)
end

function outcome(trace::Trace, signature::Signature, results::Vector{Tensor})
    values = Any[source isa Result ? produced(source, signature, results) : source for source in trace.sources]
    return map_leaves((_, _) -> popfirst!(values), trace.returned)
end

function drop(trace::Trace)::Nothing
    @operation :reset! trace.handle.context release(trace.handle)
end

function remember(compiled::Compiled, trace::Trace)::Nothing
    while true
        known = @atomic compiled.traces
        !isempty(known) && known[1] === trace && return nothing
        ordered = pushfirst!(filter(other -> other !== trace, known), trace)
        (@atomicreplace compiled.traces known => ordered[1:min(end, MAX_TRACES)]).success &&
            return foreach(drop, ordered[MAX_TRACES+1:end])
    end
end

function run_inline(compiled::Compiled, arguments::Tuple)
    isempty(compiled.shapes) && return call_with(compiled.f, arguments)
    given = map_leaves((leaf, _) -> leaf isa Size ? outward(context_of(), raw(leaf)) : leaf, arguments)
    return with(BINDINGS => @named :compile solved_bindings(compiled.shapes, given)) do
        map_leaves((leaf, _) -> leaf isa Size ? outward(context_of(), raw(leaf)) : leaf, call_with(compiled.f, given))
    end
end

function dispatch(compiled::Compiled, arguments::Tuple, only_matches::Bool)
    if current_tracing() === nothing && !is_differentiating() && !any(x -> x isa Traced, arguments)
        signature = @named :compile Signature(arguments, compiled.static)
        for trace in @atomic compiled.traces
            result = offer(trace, signature, only_matches)
            result === nothing || (remember(compiled, trace); return something(result))
        end
        trace = make_trace(compiled, arguments, signature)
        if trace !== nothing
            remember(compiled, trace)
            result = offer(trace, signature, only_matches)
            result === nothing || return something(result)
        end
    end
    return only_matches ? nothing : run_inline(compiled, arguments)
end

(compiled::Compiled)(arguments...; keywords...) = dispatch(compiled, with_keywords(arguments, keywords), false)

"""
    prepare!(compiled, arguments...; keywords...)

Traces and compiles for these arguments, and runs nothing.
"""
function prepare!(compiled::Compiled, arguments...; keywords...)::Compiled
    dispatch(compiled, with_keywords(arguments, keywords), true)
    return compiled
end

"""
    reset!(compiled)

Forgets every trace, and so the values and arrays that they captured.
"""
reset!(compiled::Compiled)::Compiled = (foreach(drop, @atomicswap compiled.traces = Trace[]); compiled)
