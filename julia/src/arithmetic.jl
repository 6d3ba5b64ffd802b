# Operators on traced numbers. Base says what type a result has, the operands are cast to that, and C does the rest.

const FORMULA_OPS = IdDict{Any,C.mf_binary_op}((+) => C.MF_ADD, (-) => C.MF_SUB, (*) => C.MF_MUL, (/) => C.MF_DIV,
                                               (^) => C.MF_POW, min => C.MF_MINIMUM, max => C.MF_MAXIMUM,
                                               fld => C.MF_FLOOR_DIV, mod => C.MF_MOD)

function formula(context::Context, x)::Union{Tensor,Nothing}
    return x isa Traced ? x.formula : x isa Size ? size_number(context, x) : x isa Real ? literal(context, x) : nothing
end

"Carries on the formula of a compiled function's numbers, where `f` allows."
function formula(context::Context, f, operands::Vector{Any})::Union{Tensor,Nothing}
    any(x -> x isa Traced && x.formula === nothing, operands) && return nothing
    terms = Any[formula(context, x) for x in operands]
    nothing in terms && return nothing
    length(terms) == 2 && haskey(FORMULA_OPS, f) && return binary(FORMULA_OPS[f], terms[1], terms[2])
    length(terms) == 1 && haskey(UNARY_OPS, f) && return unary(UNARY_OPS[f], terms[1])
    return f isa Type && f <: AbstractFloat ? terms[1] : nothing
end

"What a number is known to be, or the number itself."
function folded(x)
    x isa Traced && x.value isa Number && return x.value
    return x isa Size && !is_symbolic(raw(x)) ? raw(x) : x
end

"`f(operands...)`, which `rule(context, f, operands...)` builds unless they are all known."
function elementwise(rule, f, given...)::Number
    operands = Any[folded(x) for x in given]
    any(is_traced, operands) || return f(operands...)
    context = context_of(operands...)
    return @operation (f isa Type ? :convert : f) context begin
        result = scalar(rule(context, f, operands...)::Tensor)
        terms = result isa TracedReal && context.depth == 1 ? formula(context, f, operands) : nothing
        terms === nothing ? result : typeof(result)(result.value, keep(terms))
    end
end

sample(x::Number) =
    x isa AbstractIrrational ? x : is_traced_pair(x) ? Complex{number_type(real(x))} : number_type(x)

"`x` as an operand of arithmetic in `T`. An integer wraps, and a real number stays real."
function operand(context::Context, x::Number, T::DataType)::Tensor
    x isa Real && T <: Complex && (T = real(T))
    is_traced(x) && return cast(tensor(context, x)::Tensor, T)
    return constant(context, T <: Base.BitInteger64 && x isa Integer ? x % T : x, T)
end

const BINARY_OPS = merge(FORMULA_OPS, IdDict{Any,C.mf_binary_op}(atan => C.MF_ATAN2, (&) => C.MF_BIT_AND,
                                                                 (|) => C.MF_BIT_OR, xor => C.MF_BIT_XOR))

function arithmetic(context::Context, f, a::Number, b::Number)::Tensor
    T = result_type(f, sample(a), sample(b))
    return binary(BINARY_OPS[f], operand(context, a, T), operand(context, b, T))
end

"`false` is a strong zero: it times NaN is 0."
function multiplication(context::Context, f, a::Number, b::Number)::Tensor
    number_type(b) === Bool && ((a, b) = (b, a))
    T = result_type(f, sample(a), sample(b))
    (number_type(a) === Bool && !(T <: Integer)) || return arithmetic(context, f, a, b)
    return choose(tensor(context, a), operand(context, b, T), constant(context, 0, T))
end

# A negative operand keeps its sign beside an unsigned one.
function division(context::Context, f, a::Real, b::Real)::Tensor
    A, B = number_type(a), number_type(b)
    T = result_type(f, sample(a), sample(b))
    working = T === Bool || (T <: Integer && (A <: Signed) != (B <: Signed)) ? Int64 : T
    x, y = lift(operand(context, a, working)), lift(operand(context, b, working))
    return cast(tensor(context, f in (fld, mod) ? lift(binary(BINARY_OPS[f], x.value, y.value)) : derived(f, x, y)), T)
end

function derived(::typeof(div), x::TracedReal, y::TracedReal)::TracedReal
    number_type(x) <: Integer || return copysign(fld(abs(x), abs(y)), x / y)
    return fld(x, y) + ((mod(x, y) != 0) & ((x < 0) != (y < 0)))
end

function derived(::typeof(rem), x::TracedReal, y::TracedReal)::TracedReal
    return number_type(x) <: Integer ? x - div(x, y) * y : flipsign(mod(flipsign(x, x), abs(y)), x)
end

derived(::typeof(cld), x::TracedReal, y::TracedReal)::TracedReal =
    number_type(x) <: Integer ? fld(x, y) + (mod(x, y) != 0) : -fld(-x, y)

# A known exponent stays a literal, so that C can unroll it. An integer's power wraps alike in any width.
function power(context::Context, f, base::Number, exponent::Number)::Tensor
    base === ℯ && return tensor(context, exp(exponent))
    T = result_type(f, sample(base), sample(exponent))
    working = T <: Integer ? Int64 : T
    is_known = !is_traced(exponent) && exponent isa Real
    T <: Integer && is_known && exponent < 0 && reject("the exponent of an integer", exponent, "0 or more")
    b = is_known ? literal(context, exponent) : operand(context, exponent, working)
    return cast(binary(C.MF_POW, cast(operand(context, base, working), working), b), T)
end

# A negative count shifts the other way.
function shift(context::Context, f, a::Real, count::Real)::Tensor
    T = result_type(f, sample(a), sample(count))
    working = f === (>>>) ? unsigned(T) : T
    bits, places = operand(context, a, working), operand(context, abs(clamp(count, -64, 64)), working)
    ops = f === (<<) ? (C.MF_SHIFT_LEFT, C.MF_SHIFT_RIGHT) : (C.MF_SHIFT_RIGHT, C.MF_SHIFT_LEFT)
    shifted = ifelse(count < 0, lift(binary(ops[2], bits, places)), lift(binary(ops[1], bits, places)))
    return cast(tensor(context, shifted), T)
end

# ---- Comparisons, which are exact whatever the two types are ----

const COMPARISONS = IdDict{Any,C.mf_binary_op}((==) => C.MF_EQ, (<) => C.MF_LT, (<=) => C.MF_LE)

"A known number in the type `T`, if that changes nothing. It keeps `x .> 0` in the type of `x`."
function narrowed(x::Number, T::Type)::Number
    (is_traced(x) || !(x isa Real) || !(T <: Union{Base.IEEEFloat,Base.BitInteger64})) && return x
    fits = T <: Integer ? isinteger(x) && typemin(T) <= x <= typemax(T) : convert(T, x) == x
    return fits ? convert(T, x) : x
end

"An irrational or a rational as the Float64 on the side that gives the same answer for every float."
function comparable(x::Number, f, is_left::Bool)::Number
    (x isa Union{Element,Complex} || is_traced(x)) && return x
    Float64(x) == x && return Float64(x)
    return f === (==) ? NaN : Float64(big(x), is_left == (f === (<)) ? RoundDown : RoundUp)
end

function comparison(context::Context, f, a::Number, b::Number)::Tensor
    a, b = comparable(a, f, true), comparable(b, f, false)
    a, b = narrowed(a, number_type(b)), narrowed(b, number_type(a))
    A, B = sample(a), sample(b)
    f === (==) || result_type(f, A, B)
    A <: Integer && B <: Integer && return binary(COMPARISONS[f], tensor(context, a), tensor(context, b))
    T = A <: Integer || B <: Integer || A <: Complex{<:Integer} || B <: Complex{<:Integer} ?
        common_type(common_type(A, B), Float64) : common_type(A, B)
    x, y = operand(context, a, T), operand(context, b, T)
    rounded = binary(COMPARISONS[f], x, y)
    Wide = A <: Union{Int64,UInt64} ? A : B
    (Wide <: Union{Int64,UInt64} && T <: Real) || return rounded
    # Float64 rounds a 64-bit integer, so a tie is settled among integers.
    is_tie = (lift(x) == lift(y)) & (lift(x) < Float64(typemax(Wide)))
    exact = binary(COMPARISONS[f], cast(tensor(context, a), Wide), cast(tensor(context, b), Wide))
    at_top = f !== (==) && Wide === A
    return tensor(context, ifelse(is_tie, lift(exact), ifelse(lift(x) == lift(y), at_top, lift(rounded))))
end

function selection(context::Context, _, condition::Real, a::Number, b::Number)::Tensor
    T = result_type(first ∘ promote, sample(a), sample(b))
    return choose(tensor(context, condition), cast(operand(context, a, T), T), cast(operand(context, b, T), T))
end

Base.ifelse(condition::TracedReal{Bool}, a::Number, b::Number) = elementwise(selection, ifelse, condition, a, b)

# ---- Methods. `others` are the types for which Base has a method that would be as specific. ----

function define_binary(f::Function, body::Expr, others::Type...; takes_complex::Bool=false)::Nothing
    kinds = takes_complex ? (TracedReal, TracedComplex) : (TracedReal,)
    plain = takes_complex ? (Real, Complex, others...) : (Real, others...)
    for A in kinds, B in (kinds..., plain...)
        @eval (f::typeof($f))(a::$A, b::$B) = $body
        B in kinds || @eval (f::typeof($f))(a::$B, b::$A) = $body
    end
end

for f in (+, -, /)
    define_binary(f, :(elementwise(arithmetic, f, a, b)), Complex{Bool}; takes_complex=true)
end

for f in (min, max, atan, &, |, xor)
    define_binary(f, :(elementwise(arithmetic, f, a, b)))
end

for f in (fld, mod, div, rem, cld)
    define_binary(f, :(elementwise(division, f, a, b)))
    @eval (f::typeof($f))(a::Size, b::Base.BitInteger64) = elementwise(division, f, a, b)
end

for f in (<<, >>, >>>)
    define_binary(f, :(elementwise(shift, f, a, b)))
end

define_binary(*, :(elementwise(multiplication, f, a, b)), Complex{Bool}; takes_complex=true)
define_binary(^, :(elementwise(power, f, a, b)), Integer, Rational, Irrational{:ℯ}; takes_complex=true)
define_binary(==, :(elementwise(comparison, f, a, b)), AbstractIrrational; takes_complex=true)
define_binary(<, :(elementwise(comparison, f, a, b)))
define_binary(<=, :(elementwise(comparison, f, a, b)))

define_binary(isless, :((a < b) | (isnan(b) & !isnan(a)) | ((a == b) & signbit(a) & !signbit(b))), AbstractFloat)
define_binary(isequal, :(is_same(real(a), real(b)) & is_same(imag(a), imag(b))), AbstractFloat; takes_complex=true)

is_same(a::Real, b::Real)::Real = ((a == b) & (signbit(a) == signbit(b))) | (isnan(a) & isnan(b))

for (Mode, f) in ((:Down, fld), (:Up, cld), (:ToZero, div))
    @eval Base.div(a::TracedReal, b::Real, ::RoundingMode{$(QuoteNode(Mode))}) = $f(a, b)
end
