# Numbers that stand for work on a device.

struct TracedReal{T} <: Real
    value::Union{Tensor,Number}
    formula::Union{Tensor,Nothing}  # the same as arithmetic on a compiled function's numbers, which a kernel can take
    TracedReal{T}(value::Union{Tensor,Number}, formula::Union{Tensor,Nothing}) where {T} = new{T}(value, formula)
end

struct TracedComplex{T} <: Number
    value::Union{Tensor,Number}
    formula::Nothing
    TracedComplex{T}(value::Union{Tensor,Number}, ::Nothing) where {T} = new{T}(value, nothing)
end

"""
    Traced <: Number

Stands for a number that is computed on a device. A broadcast function is called once, with one of these for all the
elements of each array. Inside [`gradient`](@ref) and [`compile`](@ref), they are also what reductions and scalar
indexing give. A real one is a `Real`.
"""
const Traced = Union{TracedReal,TracedComplex}

traced_type(T::Type)::DataType = T <: Complex ? TracedComplex{T} : TracedReal{T}

"The type that a number has, or stands for."
number_type(x::Number)::DataType = x isa Traced ? typeof(x).parameters[1] : x isa Size ? Int : typeof(x)

"Every element of `t`, as one number."
lift(t::Tensor)::Traced = traced_type(eltype(t))(t, nothing)

"A result of rank 0, or of elementwise work, as the caller should see it: a plain number wherever nothing is lost."
function scalar(t::Tensor)::Number
    t.context.depth > 1 && return lift(t)
    ndims(t) == 0 || fail(:USE_AFTER_FREE, "the value comes from a broadcast that has ended")
    is_needed = current_tracing() !== nothing || (is_differentiating() && !(eltype(t) <: Integer))
    return is_needed ? lift(keep(duplicate(t))) : item(t)
end

"""
    value(x::Number)

The plain number that a [`Traced`](@ref) one stands for, through which no gradient flows. Inside a compiled function it
has none.
"""
function value(x::Number)::Number
    x isa Traced || return x
    t = x.value
    t isa Tensor || return t
    return @operation :value t.context begin
        ndims(t) == 0 ? item(t) : unsupported("an element in a broadcast has no one value")
    end
end

mentions_traced(x)::Bool = x isa Traced || (x isa Tuple && any(mentions_traced, x))

function call_text(f, arguments::Tuple, keywords::String="")::String
    f === Core.kwcall && return call_text(arguments[2], arguments[3:end], "; " * join(keys(arguments[1]), ", "))
    types = join((x isa Number ? number_type(x) : typeof(x) for x in arguments), ", ")
    return startswith(string(f), '#') ? "an anonymous function of ($types$keywords)" : "$f($types$keywords)"
end

"Says what is wrong, if a user's function failed because it was given traced numbers."
function explain_failure(op, caught)::Nothing
    if caught isa TypeError && caught.got isa TracedReal{Bool}
        unsupported("`if`, `?:`, `&&`, `||` and `while` cannot branch on a traced value, nor a range end at one; " *
                    "use ifelse, & and |" * (op === :compile ? ", or list the argument in `static`" : ""))
    elseif caught isa TypeError && caught.got isa Traced
        unsupported("a traced value cannot become a plain $(caught.expected), in a typed variable, field or Array")
    elseif caught isa MethodError && mentions_traced(caught.args)
        unsupported("$(call_text(caught.f, caught.args)) cannot run on a device: it is not a supported operation, or " *
                    "its arguments are declared more narrowly than Real or Number")
    end
end

"Calls a user's function, whose arguments may be traced."
function call_traced(op, f, arguments::Vector{Any})
    try
        return f(arguments...)
    catch caught
        @named op explain_failure(op, caught)
        rethrow()
    end
end

# ---- Types ----

for Kind in (TracedReal, TracedComplex)
    @eval begin
        Base.promote_rule(::Type{$Kind{T}}, ::Type{S}) where {T,S<:Number} = traced_type(promote_type(T, plain_type(S)))
        (::Type{$Kind{T}})(x::Number) where {T} = as_traced(T, x)
        (::Type{$Kind{T}})(x::Complex) where {T} = as_traced(T, x)
        Base.float(::Type{$Kind{T}}) where {T} = $Kind{float_type(T)}
        Base.widen(::Type{$Kind{T}}) where {T} = $Kind{widen(T)}
        Base.real(::Type{$Kind{T}}) where {T} = TracedReal{real(T)}
    end
    for f in (:zero, :one, :oneunit, :typemin, :typemax, :floatmin, :floatmax, :eps)
        @eval Base.$f(::Type{$Kind{T}}) where {T} = $f(T)
        f === :eps || @eval Base.$f(x::$Kind) = $f(number_type(x))
    end
end

plain_type(T::Type)::Type = T <: Traced ? T.parameters[1] : T <: Size ? Int : T

Base.promote_rule(::Type{<:Size}, ::Type{S}) where {S<:Union{AbstractFloat,Size,Base.BitInteger64}} =
    TracedReal{promote_type(Int, plain_type(S))}

function as_traced(T::Type, x::Number)::Traced
    converted = x isa Union{Traced,Size} ? converted_to(T, x) : convert(T, x)
    return converted isa Traced ? converted : traced_type(T)(converted, nothing)
end

function converted_to(T::Type, x::Number)::Number
    x isa Traced && number_type(x) === T && return x
    return elementwise((context, _, x) -> cast_exactly(tensor(context, x), T), T, x)
end

for T in ELEMENT_TYPES, Kind in (TracedReal, TracedComplex)
    @eval (::Type{$T})(x::$Kind) = converted_to($T, x)
    @eval Base.convert(::Type{$T}, x::$Kind) = converted_to($T, x)
end

for T in (Float16, Float32, Float64)
    @eval (::Type{$T})(n::Size) = converted_to($T, n)
end

Base.float(x::Union{Traced,Size}) = converted_to(float_type(number_type(x)), x)
Base.AbstractFloat(x::Union{TracedReal,Size}) = float(x)

"Wraps into an integer type, or saturates from a float."
cast_number(T::Type, x::Number)::Number =
    x isa Traced ? elementwise((context, _, x) -> cast(tensor(context, x), T), x -> unsafe_trunc(T, x), x) : x % T

Base.rem(x::TracedReal{<:Integer}, T::Type{<:Base.BitInteger64}) = cast_number(T, x)
Base.unsafe_trunc(T::Type{<:Base.BitInteger64}, x::TracedReal) = cast_number(T, x)

function Base.show(io::IO, x::Traced)
    t = x.value
    t isa Tensor || return show(io, t)
    is_readable = @lock t.context.lock t.pointer != C_NULL && ndims(t) == 0 && C.mf_tensor_check_readable(t, C_NULL)
    print(io, "Traced{", number_type(x), "}", is_readable ? "($(value(x)))" : "")
end

# Base's methods for any number would recurse for ever, or look at the stand-in itself.
Base.ispow2(x::Traced) = throw(MethodError(ispow2, (x,)))
Base.hash(x::Traced, ::UInt) = throw(MethodError(hash, (x,)))
Base.reinterpret(::Type, x::Traced) = throw(MethodError(reinterpret, (x,)))
Base.Char(x::Traced) = throw(MethodError(Char, (x,)))
