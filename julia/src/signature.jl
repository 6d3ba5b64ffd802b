# A compiled function's arguments: what is an input of each call, and what is fixed by the trace.

"The arguments of one call. C compares the arrays' types, sizes and contexts, and `key` holds all else that is fixed."
struct Signature
    key::Vector{Any}
    arrays::Vector{MFArray}
    numbers::Vector{Float64}
end

"Ends the arguments of a call that has keywords, which come just before it in a named tuple."
struct HasKeywords <: Opaque end

with_keywords(arguments::Tuple, keywords)::Tuple =
    isempty(keywords) ? arguments : (arguments..., NamedTuple(keywords), HasKeywords())

function call_with(f, arguments::Tuple)
    (!isempty(arguments) && arguments[end] isa HasKeywords) || return f(arguments...)
    return f(arguments[1:end-2]...; arguments[end-1]...)
end

"C holds a number in a Float64."
function is_input_number(x, is_fixed::Bool)::Bool
    return !is_fixed && x isa Element && !(x isa Union{Bool,BFloat16}) && (!(x isa Integer) || -2^53 <= x <= 2^53)
end

function add!(signature::Signature, x, is_fixed::Bool, depth::Int)::Nothing
    if x isa MFArray
        push!(signature.arrays, x)
        push!(signature.key, MFArray)
    elseif is_input_number(x, is_fixed)
        x isa Complex ? push!(signature.numbers, real(x), imag(x)) : push!(signature.numbers, x)
        push!(signature.key, typeof(x), Signature)
    elseif x isa Union{Array{<:Element},BitArray,Wrapped}
        reject("an argument", x, "an MFArray, or else a tuple or a range")
    else
        entries = children(x)
        push!(signature.key, entries === nothing ? x : typeof(x))
        entries === nothing && return nothing
        push!(signature.key, x isa Array ? size(x) : length(entries))
        depth < MAX_NESTING || inside(Place(Vector{Any}(undef, MAX_NESTING), false), x, nothing)
        fixes = is_fixed || !(x isa Union{Tuple,NamedTuple,Array,AbstractDict})
        for (key, entry) in entries
            x isa AbstractDict && push!(signature.key, key)
            add!(signature, entry, fixes, depth + 1)
        end
    end
    return nothing
end

function Signature(arguments::Tuple, static::Vector{Int})
    signature = Signature(Any[length(arguments)], MFArray[], Float64[])
    for i in 1:length(arguments)
        add!(signature, arguments[i], i in static, 1)
    end
    return signature
end

is_same_key(a::Vector{Any}, b::Vector{Any})::Bool = length(a) == length(b) && all(i -> a[i] === b[i], eachindex(a))

"The entry of `shapes` for the leaf at `place`, or nothing."
function declared(shapes, place::Place)
    for key in place.path
        shapes isa Union{Tuple,NamedTuple,AbstractVector,AbstractDict} || return nothing
        shapes = shapes isa Union{Tuple,AbstractVector} && !(key isa Int) ? nothing : get(shapes, key, nothing)
    end
    return shapes isa Colon ? nothing : shapes
end

argument_name(place::Place)::String = "argument " * dotted(place)

"Each size that `shapes` declares for a leaf, with the one that it has."
function declared_sizes(shape, leaf, place::Place)::Vector{Pair{Any,Any}}
    shape === nothing && return Pair{Any,Any}[]
    leaf isa Real && number_type(leaf) <: Integer && shape isa Size && return Pair{Any,Any}[shape => leaf]
    is_size(n) = n isa Union{Size,Colon} || (n isa Integer && n >= 0)
    if !(leaf isa MFArray && shape isa Union{Tuple,AbstractVector} && all(is_size, shape))
        reject("the entry of shapes for $(argument_name(place))", shape,
               "a tuple of sizes, variables and `:` for an array, or a variable for an integer")
    end
    return Pair{Any,Any}[n => size(leaf, d) for (d, n) in enumerate(shape)]
end

function each_declared_size(f, shapes, arguments::Tuple)::Nothing
    map_leaves(arguments) do leaf, place
        foreach(((n, actual),) -> n isa Size && f(n, actual, place),
                declared_sizes(declared(shapes, place), leaf, place))
        return leaf
    end
    return nothing
end

"""
The variables' values for a call that runs as plain code. A size `a * n + b` gives `n` its value, which is found from
the sizes for 0 and 1.
"""
function solved_bindings(shapes, arguments::Tuple)::IdDict{Variable,Int}
    own = IdDict{Variable,Int}()
    each_declared_size(shapes, arguments) do n, actual, place
        unknown = unique!(objectid, filter!(variable -> !haskey(own, variable), variables(n)))
        (length(unknown) == 1 && actual isa Integer) || return nothing
        variable = unknown[1]
        at(guess) = with(() -> raw(n), BINDINGS => push!(copy(own), variable => guess))
        factor, rest = combine_sizes(-1, at(0), at(1)), combine_sizes(-1, at(0), raw(actual))
        (factor == 0 || is_symbolic(factor) || (is_symbolic(rest) && abs(factor) != 1)) && return nothing
        found = own[variable] = is_symbolic(rest) ? combine_sizes(factor, rest, 0) : fld(rest, factor)
        is_symbolic(found) || variable.min <= found <= variable.max ||
            fail(:VARIABLE_OUT_OF_RANGE, "$(argument_name(place)) makes the variable $variable equal $found, " *
                 "outside its bounds $(variable.min) to $(variable.max)", :name => variable.name, :value => found,
                 :min => variable.min, :max => variable.max)
    end
    return merge!(copy(BINDINGS[]), own)
end

# ---- What stands in for the arguments during a trace ----

function declare_variables(trace::Resource, shapes, arguments::Tuple)::IdDict{Variable,Int}
    bindings, size = IdDict{Variable,Int}(), Ref{Int}()
    each_declared_size(shapes, arguments) do n, _, _
        for variable in variables(n)
            haskey(bindings, variable) && continue
            @check trace.context mf_trace_variable(trace, variable.name, variable.min, variable.max, size)
            bindings[variable] = size[]
        end
    end
    return bindings
end

function array_stand_in(trace::Resource, x::MFArray, example::Tensor, sizes, place::Place)::MFArray
    listed = sizes === nothing ? C_NULL : Int[n isa Colon ? -1 : raw(n) for n in Iterators.reverse(sizes)]
    t = @tensor trace.context mf_trace_tensor(trace, example, listed, sizes === nothing ? 0 : length(sizes),
                                              argument_name(place))
    return typeof(x)(keep(t), NO_STEPS, shape(t))
end

function number_stand_in(trace::Resource, x::Number, size, place::Place)::Number
    context = trace.context
    if size !== nothing
        @check context mf_trace_integer(trace, raw(size), argument_name(place))
        return size
    end
    parts = Tensor[keep(@tensor context mf_trace_number(trace)) for _ in 1:(x isa Complex ? 2 : 1)]
    typed = Tensor[@tensor context mf_astype(t, dtype(real(typeof(x)))) for t in parts]
    return x isa Complex ? lift(keep(binary(C.MF_COMPLEX, typed...))) : TracedReal{typeof(x)}(keep(typed[1]), parts[1])
end
