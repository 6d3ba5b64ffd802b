# Base's mathematical functions, on traced numbers.

const UNARY_OPS = IdDict{Any,C.mf_unary_op}(
    (-) => C.MF_NEG, abs => C.MF_ABS, sign => C.MF_SIGN, sqrt => C.MF_SQRT, exp => C.MF_EXP, exp2 => C.MF_EXP2,
    expm1 => C.MF_EXPM1, log => C.MF_LOG, log2 => C.MF_LOG2, log10 => C.MF_LOG10, log1p => C.MF_LOG1P, sin => C.MF_SIN,
    cos => C.MF_COS, tan => C.MF_TAN, asin => C.MF_ASIN, acos => C.MF_ACOS, atan => C.MF_ATAN, sinh => C.MF_SINH,
    cosh => C.MF_COSH, tanh => C.MF_TANH, isnan => C.MF_ISNAN, isinf => C.MF_ISINF, isfinite => C.MF_ISFINITE,
    (~) => C.MF_BIT_NOT, (!) => C.MF_LOGICAL_NOT, real => C.MF_REAL, imag => C.MF_IMAG, conj => C.MF_CONJ,
    angle => C.MF_ANGLE)

function unary_rule(context::Context, f, x::Number)::Tensor
    t = tensor(context, x)
    T = result_type(f, eltype(t) <: Complex ? zero(eltype(t)) : eltype(t))
    return unary(UNARY_OPS[f], eltype(t) <: Integer && T !== Bool ? cast(t, T) : t)
end

for f in keys(UNARY_OPS), Kind in (TracedReal, TracedComplex)
    @eval (f::typeof($f))(x::$Kind) = elementwise(unary_rule, f, x)
end

"""
    erf(x)

The error function of a real number, as in `erf.(x)`.
"""
erf(x::Real)::Real = scalar_function(t -> unary(C.MF_ERF, floating(t)), :erf, x)

"Applies a function that only C has. A plain number goes to the CPU for it."
function scalar_function(rule, op::Symbol, x::Number)::Number
    is_plain = !is_traced(x) && current_tracing() === nothing
    context = is_plain ? resolve_device("cpu") : context_of(x)
    return @operation op context (is_plain ? item : scalar)(rule(tensor(context, x)))
end

# ---- Rounding ----

const ROUNDINGS = IdDict{RoundingMode,C.mf_unary_op}(RoundNearest => C.MF_ROUND, RoundDown => C.MF_FLOOR,
                                                     RoundUp => C.MF_CEIL, RoundToZero => C.MF_TRUNC)

function rounded(x::Real, mode::RoundingMode)::Real
    x isa Traced && x.value isa Tensor || return round(folded(x), mode)
    number_type(x) <: Integer && return x
    haskey(ROUNDINGS, mode) && return scalar_function(t -> unary(ROUNDINGS[mode], t), :round, x)
    mode === RoundFromZero && return ifelse(x < 0, floor(x), ceil(x))
    mode === RoundNearestTiesUp && return ifelse(x - floor(x) >= 0.5, ceil(x), floor(x))
    return ifelse(abs(x - trunc(x)) >= 0.5, trunc(x) + sign(x), trunc(x))
end

function Base.round(x::TracedReal, mode::RoundingMode=RoundNearest; digits::Union{Integer,Nothing}=nothing,
                    base::Integer=10)
    digits === nothing && return rounded(x, mode)
    y = float(x)
    scale = number_type(y)(base)^abs(digits)
    result = digits >= 0 ? rounded(y * scale, mode) / scale : rounded(y / scale, mode) * scale
    return ifelse(isfinite(result), result, y)
end

Base.round(z::TracedComplex) = complex(round(real(z)), round(imag(z)))

# ---- Signs and tests ----

Base.signbit(x::TracedReal) = number_type(x) <: Integer ? x < 0 : (x < 0) | (inv(x) < 0)
Base.iszero(x::Traced) = x == 0
Base.isone(x::Traced) = x == 1
Base.isreal(x::TracedComplex) = iszero(imag(x))
Base.isinteger(x::TracedReal) = x - trunc(x) == 0
Base.iseven(x::TracedReal) = mod(x, 2) == 0
Base.isodd(x::TracedReal) = mod(x, 2) == 1

define_binary(flipsign, :(ifelse(signbit(b), -a, a)), Signed, Float32, Float64)
define_binary(copysign, :(ifelse(signbit(a) != signbit(b), -a, a)), Signed, Float32, Float64, Rational)
define_binary(minmax, :((min(a, b), max(a, b))))
define_binary(hypot, :(abs(complex(float(a), float(b))) |> r -> converted_like(r, hypot, a, b)))
define_binary(complex, :(elementwise(complex_rule, f, a, b)))

"Undoes the widening of halves, which have no complex type."
converted_like(x::Real, f, a::Real, b::Real)::Real = convert(result_type(f, sample(a), sample(b)), x)

function complex_rule(context::Context, _, re::Real, im::Real)::Tensor
    T = result_type(first ∘ promote, sample(re), sample(im))
    T <: Integer && dtype(Complex{T})
    return binary(C.MF_COMPLEX, operand(context, re, T), operand(context, im, T))
end

Base.complex(x::TracedReal) = complex(x, false)
Base.complex(z::TracedComplex) = z

for X in (Real, TracedReal), Low in (Real, TracedReal), High in (Real, TracedReal)
    TracedReal in (X, Low, High) &&
        @eval Base.clamp(x::$X, low::$Low, high::$High) = ifelse(x > high, high, ifelse(x < low, low, x))
end

Base.hypot(a::TracedReal, b::Real, c::Real, others::Real...) = hypot(hypot(a, b), c, others...)
Base.modf(x::TracedReal) = (ifelse(isinf(x), flipsign(zero(x), x), rem(x, one(x))), trunc(x))
Base.ispow2(x::TracedReal{<:Integer}) = (x > 0) & iszero(x & (x - one(x)))

define_binary(cmp, :(isless(b, a) - isless(a, b)))

for Choices in (Tuple, Base.Any32, Array, Set)
    @eval Base.in(x::Traced, choices::$Choices) = mapfoldl(==(x), |, choices; init=false)
end

Base.in(x::TracedReal, range::AbstractUnitRange{<:Integer}) = (first(range) <= x) & (x <= last(range)) & isinteger(x)
Base.mod(x::TracedReal, range::AbstractUnitRange{<:Integer}) = mod(x - first(range), length(range)) + first(range)

function Base.isapprox(a::Traced, b::Number; atol::Real=0,
                       rtol::Real=Base.rtoldefault(number_type(a), number_type(b), atol), nans::Bool=false)
    is_near = isfinite(a) & isfinite(b) & (abs(a - b) <= max(atol, rtol * max(abs(a), abs(b))))
    return (a == b) | is_near | (nans & isnan(a) & isnan(b))
end

# ---- Formulas ----

"A constant in the precision of `x`."
like(x::Traced, c::Real)::Real = real(float_type(number_type(x))) |> T -> T === BFloat16 ? Float16(c) : T(c)

Base.:+(x::TracedReal{Bool}) = x + false
Base.inv(x::Traced) = 1 / x
Base.abs2(x::TracedReal) = x * x
Base.abs2(z::TracedComplex) = abs2(real(z)) + abs2(imag(z))
Base.exp10(x::Traced) = like(x, 10)^x
Base.sincos(x::Traced) = (sin(x), cos(x))
Base.cis(x::TracedReal) = complex(cos(x), sin(x))
Base.cispi(x::TracedReal) = complex(cospi(x), sinpi(x))
Base.deg2rad(x::TracedReal) = x * (like(x, π) / 180)
Base.rad2deg(x::TracedReal) = x * (180 / like(x, π))
Base.mod2pi(x::TracedReal) = atan(sin(x), cos(x)) |> turn -> ifelse(turn < 0, turn + like(x, 2π), turn)
Base.fma(a::TracedReal{T}, b::TracedReal{T}, c::TracedReal{T}) where {T} = a * b + c

# One step of Newton's method mends the rounding of a third.
function Base.cbrt(x::TracedReal)
    root = flipsign(abs(float(x))^like(x, 1 / 3), x)
    return ifelse(iszero(x) | isinf(x), root, root - (root - x / (root * root)) / 3)
end

"The sine of x / half_turn half turns, reduced exactly, so that whole ones give 0."
function sine_of_turns(x::TracedReal, half_turn::Int)::TracedReal
    turns = round(x / half_turn)
    sine = sin((x - turns * half_turn) * like(x, π / half_turn))
    return ifelse(isodd(turns), 0 - sine, sine)
end

Base.sinpi(x::TracedReal) = sine_of_turns(float(x), 1)
Base.cospi(x::TracedReal) = sine_of_turns(like(x, 0.5) - abs(x - 2 * round(x / 2)), 1)
Base.sincospi(x::TracedReal) = (sinpi(x), cospi(x))
Base.tanpi(x::TracedReal) = sinpi(x) / cospi(x)
Base.sind(x::TracedReal) = sine_of_turns(float(x), 180)
Base.cosd(x::TracedReal) = sine_of_turns(90 - abs(x - 360 * round(x / 360)), 180)
Base.sinc(x::TracedReal) = ifelse(iszero(x), like(x, 1), sinpi(x) / (like(x, π) * ifelse(iszero(x), like(x, 1), x)))

# Past this, a square may overflow, and 1 beside it is lost.
is_huge(x::TracedReal)::Real = abs(x) > (sizeof(number_type(float(x))) == 2 ? 128 : 2^28)

function Base.asinh(x::TracedReal)
    size = flipsign(float(x), x)
    near = log1p(size + size^2 / (1 + sqrt(1 + size^2)))
    return flipsign(ifelse(is_huge(x), log(max(size, 1)) + like(x, log(2)), near), x)
end

function Base.acosh(x::TracedReal)
    excess = float(x) - 1
    near = ifelse(excess < 0, like(x, NaN), log1p(excess + sqrt(excess * (excess + 2))))
    return ifelse(is_huge(x), log(x) + like(x, log(2)), near)
end

Base.atanh(x::TracedReal) = (log1p(x) - log1p(-float(x))) / 2
