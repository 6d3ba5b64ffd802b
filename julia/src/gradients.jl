# gradient. The function runs outside any operation, so it may do all that other code may.

"Stands in a tree for the gradient by the tape's parameter at this position."
struct Slot <: Opaque
    position::Int
    is_number::Bool
end

function is_parameter(leaf, place::Place)::Bool
    leaf isa AnyMFArray && return !(eltype(leaf) <: Integer) && (leaf isa MFArray || !place.is_in_struct)
    place.is_in_struct && return false
    leaf isa Array && return eltype(leaf) <: Element && !(eltype(leaf) <: Integer)
    is_argument = length(place.path) == 1
    return leaf isa Union{Element,Traced} && number_type(leaf) !== Bool &&
           (is_argument || !(number_type(leaf) <: Integer))
end

function watch(context::Context, tape::Ptr{C.mf_tape}, leaf)
    return @operation :gradient context begin
        t = @tensor context mf_tape_watch(tape, floating(tensor(context, leaf)))
        leaf isa Number ? lift(keep(t)) : leaf isa Row{MFVector} ? rewrap_row(leaf, t) : array(t)
    end
end

rewrap_row(row::Wrapped, t::Tensor)::Wrapped =
    LinearAlgebra.wrapperop(row)(array(flattened(row isa Adjoint ? unary(C.MF_CONJ, t) : t)))

function loss_of(result)::Union{Traced,MFArray}
    loss = result isa Union{Tuple,NamedTuple} && !isempty(result) ? first(result) : result
    loss isa Union{Traced,MFArray} && return loss
    reject("the result of f", loss, "a number that is computed on a device, from arguments that have gradients")
end

function differentiate(op::Symbol, f, arguments::Tuple)::Tuple{Any,Tuple}
    context = @named op context_of(leaves(DevicePart, arguments))
    is_open, count = Threads.Atomic{Bool}(true), Ref(0)
    tape = @operation op context begin
        begun = C.mf_tape_begin(context, context.report)
        check(context, begun != C_NULL)
        context.open_tapes += 1
        begun
    end
    result, gradients = try
        watched = @named op map_leaves((leaf, place) -> is_parameter(leaf, place) ? watch(context, tape, leaf) : leaf,
                                       arguments)
        slots = map_leaves(arguments, Place(Any[], false), true) do leaf, place
            is_parameter(leaf, place) ? Slot(count[] += 1, leaf isa Number) : nothing
        end
        result = with(() -> call_traced(op, f, Any[watched...]), DIFFERENTIATING => is_open)
        found = Vector{Ptr{C.mf_tensor}}(undef, count[])
        result, @operation op context begin
            @check context mf_tape_gradients(tape, tensor(context, loss_of(result)), found, length(found))
            tensors = temporaries(context, found)
            # Each slot becomes its gradient. The numbers among them are read once the tape has ended.
            map_leaves(slots) do slot, _
                slot isa Slot ? (slot.is_number ? lift ∘ keep : array)(tensors[slot.position]) : slot
            end
        end
    finally
        is_open[] = false
        @lock context.lock begin
            C.mf_tape_end(tape)
            context.open_tapes -= 1
        end
    end
    op === :gradient && return (nothing, settled(op, gradients))
    evaluate(result, gradients)
    return (settled(op, result), settled(op, gradients))
end

"The tree with plain numbers in place of traced ones, unless an outer call needs those."
function settled(op::Symbol, tree)
    return map_leaves(tree) do leaf, _
        leaf isa Traced && leaf.value isa Tensor ? @operation(op, context_of(leaf), scalar(leaf.value)) : folded(leaf)
    end
end

"""
    gradient(f, arguments...)

A tuple of the gradients of the real number `f(arguments...)`, one for each argument. An argument is an array, a number,
or nested tuples, named tuples, vectors, dictionaries and structs of those. Its gradient has the same form, with a named
tuple for a struct and `nothing` for what has no gradient. `f` may write to arrays, and its arguments are copies.
"""
gradient(f, arguments...)::Tuple = differentiate(:gradient, f, arguments)[2]

"""
    withgradient(f, arguments...)

`(; val, grad)`: the result of `f`, and what [`gradient`](@ref) gives, from one forward pass. `f` may also return a
tuple or a named tuple, whose first entry is differentiated.
"""
withgradient(f, arguments...)::NamedTuple = NamedTuple{(:val, :grad)}(differentiate(:withgradient, f, arguments))

"""
    stop_gradient(x)

The value of an array or a number, through which no gradient flows.
"""
function stop_gradient(x::Union{AnyMFArray,Number})::Union{MFArray,Number}
    x isa Number && !(x isa Traced) && return x
    context = context_of(x)
    return @operation :stop_gradient context begin
        (x isa Number ? scalar : array)(@tensor context mf_stop_gradient(tensor(context, x)))
    end
end
