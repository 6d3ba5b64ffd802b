# MoonfuseError, and C's reports put in Julia's terms.

"""
    MoonfuseError <: Exception

A failure, with a `code::Symbol`, a `message::String` and `fields::NamedTuple`. `fields.op` names the call that was
made. Shapes are tuples in Julia's order, and axes and indices are as the caller wrote them.
"""
struct MoonfuseError <: Exception
    code::Symbol
    message::String
    fields::NamedTuple
end

Base.showerror(io::IO, failure::MoonfuseError) = print(io, "MoonfuseError: ", failure.code, ": ", failure.message)

function failure(code::Symbol, op::String, text::String, fields::Vector{Pair{Symbol,Any}})::MoonfuseError
    names = (:op, Symbol[field.first for field in fields]...)
    return MoonfuseError(code, "$op: $text", NamedTuple{names}((op, Any[field.second for field in fields]...)))
end

"Throws a failure that `@operation` or `@named` will give its name."
fail(code::Symbol, text::String, fields::Pair...) = throw(failure(code, "Moonfuse", text, Pair{Symbol,Any}[fields...]))

unsupported(reason::String) = fail(:UNSUPPORTED, reason, :reason => reason)

function reject(param::String, value, expected::String)
    shown = value isa Union{Real,Symbol,AbstractString,Tuple{Vararg{Real}},Nothing} ? repr(value) : summary(value)
    fail(:INVALID_ARGUMENT, "$param must be $expected, not $shown", :param => param,
         :value => value isa Union{Element,String} ? value : shown, :expected => expected)
end

shape_text(sizes)::String = "(" * join(sizes, ", ") * (length(sizes) == 1 ? ",)" : ")")

function renamed(caught::MoonfuseError, op::String)::MoonfuseError
    fields = Pair{Symbol,Any}[name => getfield(caught.fields, name) for name in keys(caught.fields) if name !== :op]
    return failure(caught.code, op, String(chopprefix(caught.message, "$(get(caught.fields, :op, "")): ")), fields)
end

"Evaluates `body`, whose failures become those of the public call `op`."
macro named(op, body)
    return quote
        try
            $(esc(body))
        catch caught
            caught isa MoonfuseError ? rethrow(renamed(caught, string($(esc(op))))) : rethrow()
        end
    end
end

# ---- Reports ----

"Room for an `mf_error`."
struct Report
    words::Memory{UInt64}
    Report() = new(Memory{UInt64}(undef, cld(sizeof(C.mf_error), 8)))
end

Base.cconvert(::Type{Ptr{C.mf_error}}, report::Report) = report
Base.unsafe_convert(::Type{Ptr{C.mf_error}}, report::Report) = Ptr{C.mf_error}(pointer(report.words))

member(report::Report, name::Symbol)::Ptr{UInt8} =
    pointer(report.words) + fieldoffset(C.mf_error, Base.fieldindex(C.mf_error, name))

function size_text(context::Ptr{C.mf_context}, size::Int)::String
    text = Vector{UInt8}(undef, 128)
    C.mf_size_text(context, size, text, length(text))
    return GC.@preserve text unsafe_string(pointer(text))
end

"A symbolic size is given as text."
integer_field(context::Ptr{C.mf_context}, integer::Int)::Union{Int,String} =
    context != C_NULL && C.mf_size_is_symbolic(integer) ? size_text(context, integer) : integer

function field_value(report::Report, field::C.mf_field, context::Ptr{C.mf_context})
    field.kind == C.MF_FIELD_NUMBER && return field.number
    field.kind == C.MF_FIELD_STRING && return unsafe_string(member(report, :strings) + field.integer)
    field.kind == C.MF_FIELD_SHAPE || return integer_field(context, field.integer)
    return Any[integer_field(context, field.shape[d]) for d in 1:field.integer]
end

# C sees an array with its axes reversed, and is given Julia's axis d as -d. Only these codes show either.
const SHAPE_CODES = (:INVALID_DIMENSION, :EMPTY_REDUCTION, :AXIS_OUT_OF_RANGE, :INVALID_PERMUTATION, :RESHAPE_MISMATCH,
                     :MULTIPLE_INFERRED_DIMS, :SQUEEZE_NOT_ONE, :BROADCAST_MISMATCH, :SHAPE_MISMATCH,
                     :MATMUL_SHAPE_MISMATCH, :KERNEL_LARGER_THAN_INPUT, :ALLOCATION_OVERFLOW)
const TYPE_CODES = (:TYPE_MISMATCH, :FLOAT_REQUIRED, :INTEGER_CONVERSION)

function reverse_axes!(fields::Vector{Pair{Symbol,Any}}, text::String)::String
    for (i, (name, value)) in enumerate(fields)
        value isa Vector{Any} && (value = reverse(name === :axes ? Any[-axis for axis in value] : value))
        fields[i] = name => name === :axis ? max(-value, 1) : value
    end
    lists_axes = any(field -> field.first === :axes, fields)
    function reversed(list::AbstractString)::String
        entries = reverse(split(chop(list; head=1), ", "; keepempty=false))
        return shape_text(lists_axes ? [chopprefix(entry, "-") for entry in entries] : entries)
    end
    return replace(replace(text, r"\[[^\]]*\]" => reversed), "axis -" => "axis ")
end

"`a * b` is the product of `b` and `a` in C."
function swap_factors!(fields::Vector{Pair{Symbol,Any}}, text::String)::String
    fields[1], fields[2] = fields[1].first => fields[2].second, fields[2].first => fields[1].second
    return replace(replace(text, r"(\(.*?\)) by (\(.*?\))" => s"\2 by \1"),
                   r"sizes (\S+) and (\S+)" => s"sizes \2 and \1")
end

function name_types(text::String)::String
    for T in ELEMENT_TYPES
        text = replace(text, Regex("\\b$(unsafe_string(C.mf_dtype_name(DTYPES[T])))\\b") => string(T))
    end
    return replace(text, r",? with astype" => "")
end

function name_types!(fields::Vector{Pair{Symbol,Any}}, text::String)::String
    for (i, (name, value)) in enumerate(fields)
        name in (:expected, :actual, :dtype) && (fields[i] = name => name_types(value))
    end
    return name_types(text)
end

"What the last call that failed with `report` said."
function reported(report::Report, context::Ptr{C.mf_context}=Ptr{C.mf_context}(C_NULL))::MoonfuseError
    GC.@preserve report begin
        code = Symbol(unsafe_string(C.mf_code_name(unsafe_load(Ptr{C.mf_code}(member(report, :code))))))
        op = unsafe_string(member(report, :op))
        text = String(chopprefix(unsafe_string(member(report, :message)), "$op: "))
        fields = Pair{Symbol,Any}[]
        for i in 1:unsafe_load(Ptr{Cint}(member(report, :field_count)))
            field = unsafe_load(Ptr{C.mf_field}(member(report, :fields)), i)
            push!(fields, Symbol(unsafe_string(field.name)) => field_value(report, field, context))
        end
    end
    code in SHAPE_CODES && !startswith(op, "save") && (text = reverse_axes!(fields, text))
    code === :MATMUL_SHAPE_MISMATCH && (text = swap_factors!(fields, text))
    code === :NO_BUFFER && (text = replace(text, "`where`" => "`ifelse`"))
    code in TYPE_CODES && (text = name_types!(fields, text))
    return failure(code, op, text, Pair{Symbol,Any}[name => v isa Vector{Any} ? (v...,) : v for (name, v) in fields])
end

"Passes on the result of a call into C, or throws its failure if that is NULL or false."
check(report::Report, result) =
    result === false || (result isa Ptr && result == C_NULL) ? throw(reported(report)) : result
