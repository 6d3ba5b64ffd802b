"Compares each function, broadcast over the inputs, with Base."
compare_each(functions, inputs...; options...) =
    compare(Any[string(f) => (arrays...) -> f.(arrays...) for f in functions], Any[inputs...]; options...)

const EDGES = Float32[-Inf, -2.5, -1.5, -0.5, -0.0, 0, 0.5, 1, 2.5, 7, Inf, NaN]

@testset "functions of one number" begin
    compare_each((sqrt, cbrt, exp, exp2, exp10, expm1, log, log2, log10, log1p, sin, cos, tan, asin, acos, atan, sinh,
                  cosh, tanh, asinh, atanh, x -> acosh(1 + x), sec, sinpi, cospi, sind, cosd, sinc, deg2rad, rad2deg,
                  inv, cis, x -> log(2, x), x -> sum(sincos(x)), x -> evalpoly(x, (1, 2, 3)), x -> mod2pi(-9x)),
                 Float32[0.01, 0.1, 0.25, 0.5, 0.75, 0.9])
    compare_each((-, +, abs, abs2, sign, signbit, round, floor, ceil, trunc, isnan, isinf, isfinite, iszero, isone,
                  isinteger, real, imag, conj, float, one, zero, Float64, Float16, cbrt, asinh,
                  x -> round(x, RoundNearestTiesAway), x -> round(x / 3; digits=2), x -> clamp(x, -1, 2),
                  x -> oftype(x, 2) * x, x -> convert(Float64, x)), EDGES)
    compare_each((-, abs, abs2, sign, ~, iseven, isodd, float, exp, round, inv, Int64, x -> x % UInt8, x -> x^2,
                  x -> x^-1, x -> 2^(x & 7), x -> x << 5, x -> x >> 1, x -> x >>> 1, x -> x << -1, x -> 1 << x),
                 Int8[-128, -7, -1, 0, 1, 2, 9, 127])
    compare_each((!, ~, -, +, abs, sqrt, Int, x -> x + x, x -> x * x, x -> x - true, x -> x / 2, x -> x * NaN32),
                 samples(Bool, 9))
    compare_each((-, abs, abs2, conj, real, imag, angle, sqrt, exp, log, sin, inv, isnan, z -> z^2, z -> 2z / (z + im),
                  z -> z == conj(z), ComplexF64), samples(ComplexF32, 9))
    @test agrees(Moonfuse.erf.(MFArray(Float32[0, 1])), Float32[0, 0.8427008])
end

@testset "functions of two" begin
    compare_each((+, -, *, /, min, max, ==, !=, <, <=, >, >=, isless, isequal, copysign, hypot, atan, isapprox),
                 vec(EDGES .* ones(Float32, 1, 12)), vec(ones(Float32, 12) .* EDGES'))
    a, b = [-7, 7, -7, 7, 6, 0, 100], [2, -2, -2, 2, 3, 5, 7]
    compare_each((+, *, /, \, div, rem, mod, fld, cld, mod1, &, |, xor, min, flipsign), Int8.(a), Int32.(b))
    compare_each((div, rem, mod, fld, cld, (x, y) -> abs(x)^y, complex, (x, y) -> muladd(x, y, 1)), a .+ 0.5f0,
                 Float32.(b))
    compare_each((+, div, rem, mod, ==, <), Int8.(a), UInt8.(abs.(b)))
    compare_each((==, <, >=), [2^53 + 1, typemax(Int), -3, 2^53, typemin(Int)], [2.0^53, 2.0^63, -2.5, 2.0^53, -2.0^63])
    compare_each((==, <), [-1, 1, 5, 0, 2], [typemax(UInt), 1, 4, 0, 3])
end

@testset "promotion" begin
    @same (f=samples(Float32, 9), h=samples(Float16, 9), n=samples(Int32, 9), u=samples(UInt8, 9),
           m=samples(Bool, 9)) begin
        f .* 0.1
        f .* 2
        f .* π
        f .+ 1 // 3
        f .* im
        ℯ .^ f
        f .^ 2
        abs.(f) .^ 0.5
        f .+ n
        h .* h .+ 1
        h .+ f
        n .+ 1
        n ./ 2
        n .* 0.5f0
        u .- 0x10
        u .- 16
        u .+ n
        m .+ u
        m .* f
        (f .> 0.1, n .< 2.5, u .== 300, u .> -1, f .< π, n .<= 7 // 2)
        round.(Int, f)
        floor.(Int8, f)
        unsafe_trunc.(Int32, f)
    end
    # Each pair has the type that Base gives it. Nothing is computed for this.
    types = (Bool, UInt8, Int16, UInt32, Int64, UInt64, Float16, Float32, Float64, ComplexF32)
    for f in (+, *, /)
        pairs = [(A, B) for A in types for B in types]
        @test all(pairs) do (A, B)
            eltype(map(f, Moonfuse.ones(A, 1), Moonfuse.ones(B, 1))) == typeof(f(one(A), one(B)))
        end
    end
end

soft_clip(x::Real, limit::Real) = ifelse(abs(x) > limit, sign(x) * limit, x - x^3 / 3)

struct Affine
    slope::Float32
end

(line::Affine)(x) = line.slope * x + 1

@testset "shapes and forms" begin
    @same (a=samples(Float32, 5, 6), v=samples(Float32, 5), c=samples(Float32, 1, 6, 7), s=fill(2.0f0)) begin
        a .+ v
        v .* v'
        a .- c
        a .* s
        s .+ 1
        a .+ (1:5) .+ (1:6)'
        v .+ (1, 2, 3, 4, 5) .+ Ref(2)
        v .* parse.(Float32, ["1", "2", "3", "4", "5"])
        (_ -> 1).(a)
        ((x, _) -> x).(v, a)
        soft_clip.(a, 1.0f0)
        Affine(2).(a)
        ifelse.(a .> 0, a, v)
        (a .> 0) .&& (v .< 0) .|| (a .< -1)
        @. sqrt(a^2 + 1) / 2
        a .= v
        a .+= a .* v
        a .= 1:5
        a .= ones(5, 6, 1)
        (zeros(5, 6) .= a .+ 1) == collect(a .+ 1)
        a + a - collect(a)
        -a * 2 / 3
        -s
        map(abs, a)
        map(max, a, -a, 2a)
        map!(abs, a, a)
        clamp!(a, 0, 1)
        clamp.(0.5f0, a, a .+ 1)
        (round.(a) .∈ Ref((0, 2)), round.(a) .∈ Ref(1:3), hypot.(a, v, 1), cmp.(a, v))
        (a .=== copy(a), a .!== v, round.(a) .=== 1, cmp.(0, a), (e -> modf(e)[1] + modf(3e)[2]).(a))
        replace(round.(a), 1 => 5, -1 => 6)
        zeros(0, 6) .+ a[1:1, :]
    end
end

@testset "tables" begin
    @same (i=[3, 1, 4, 1, 2], table=samples(Float32, 4, 5)) begin
        (j -> table[j, 2] + table[2, j] + table[j]).(i)
        (j -> [10 20; 30 40; 50 60; 70 80][j, 2] + [1 2 3 4][1, j]).(i)
        (j -> (10, 20, 30, 40)[j] * (2:5)[j]).(i)
        ispow2.(i .- 1)
    end
    @test fails(() -> (j -> (10, 20)[j]).(MFArray([1, 3])), :INDEX_OUT_OF_BOUNDS; index=3, size=2)
    @test fails(() -> (j -> length(["a", "bc"][j])).(MFArray([1, 2])), :UNSUPPORTED, "numbers")
end

@testset "fusion" begin
    a, v, out = MFArray(samples(Float32, 50, 60)), MFArray(samples(Float32, 50)), Moonfuse.zeros(50, 60)
    @test launches(() -> @. tanh(soft_clip(a, 1) * 2 + v) - a) == 1
    @test launches(() -> out .= a .* v .+ circshift(a, (0, 1))) == 1
    @test launches(() -> sum(abs2, a .- v; dims=1)) == 1
    @test launches(() -> vec(a)) == 0
end

@testset "what cannot be broadcast" begin
    x, n = MFArray(samples(Float32, 2, 3)), MFArray([1, 2])
    @test fails(() -> x .+ ones(3), :BROADCAST_MISMATCH, "(2, 3) with (3,)"; op="broadcast", left=(2, 3), right=(3,))
    @test fails(() -> n .= x .> 0, :BROADCAST_MISMATCH; left=(2, 3), right=(2,))
    @test fails(() -> x + n, :SHAPE_MISMATCH; op="+", expected=(2, 3), actual=(2,))
    @test fails(() -> (e -> e > 0 ? e : -e).(x), :UNSUPPORTED, "use ifelse"; op="broadcast")
    @test fails(() -> ((e::Float32) -> e).(x), :UNSUPPORTED, "Float32")
    @test fails(() -> count_ones.(n), :UNSUPPORTED, "count_ones(Int64)")
    @test fails(() -> round.(x; sigdigits=2), :UNSUPPORTED, "round(Float32, RoundingMode{:Nearest}; sigdigits)")
    for f in (ispow2, Char, hash ∘ complex, e -> reinterpret(UInt32, e))
        @test fails(() -> f.(x), :UNSUPPORTED, "cannot run on a device")
    end
    @test fails(() -> tuple.(x), :UNSUPPORTED, "must give a number")
    @test fails(() -> (e -> e + rand()).(x), :UNSUPPORTED, "random")
    @test fails(() -> n .// 2, :UNSUPPORTED)
    @test fails(() -> n .* im, :TYPE_MISMATCH; actual="Complex{Int64}")
    @test fails(() -> n .= n ./ 2, :INTEGER_CONVERSION; value=0.5)
    @test fails(() -> x .= im .* x, :TYPE_MISMATCH; expected="Float32", actual="ComplexF32")
    @test fails(() -> UInt64.(-n), :INTEGER_CONVERSION; value=-1)
    @test fails(() -> Int8.(100n), :INTEGER_CONVERSION; value=200)
    @test fails(() -> Int32.(MFArray([2.0f0^31])), :INTEGER_CONVERSION)
    @test fails(() -> round.(Int, n ./ 0 .* 0), :INTEGER_CONVERSION; value=NaN)
    @test n == [1, 2]
    escaped = []
    (e -> (push!(escaped, e); e)).(x)
    @test fails(() -> escaped[1] + 1, :USE_AFTER_FREE)
end
