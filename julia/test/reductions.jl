@testset "reductions" begin
    @same (a=samples(Float32, 5, 6), c=samples(Float32, 5, 6, 7), n=samples(Int8, 5, 6), m=samples(Bool, 5, 6)) begin
        (sum(a), prod(a), maximum(a), minimum(a), extrema(a), sum(abs2, a), sum(a; init=1.0))
        (sum(n), sum(abs.(n) .% UInt8), reduce(+, n), sum(m), maximum(m), count(m), count(>(0), a))
        (any(m), all(m), any(isnan, a), all(<(9), a), 3 in n, iszero(a))
        sum(a; dims=1)
        sum(a; dims=2)
        sum(c; dims=(1, 3))
        sum(a; dims=3)
        maximum(abs, a; dims=2)
        any(m; dims=1)
        count(m; dims=1)
        sum(a; dims=1, init=2.0f0)
        mapreduce(*, +, a, n)
        mapreduce(abs, max, a; dims=2, init=1.0f0)
        reduce(xor, n)
        reduce((x, y) -> ifelse(y > 0, y, x), a; dims=1, init=0.0f0)
        sum!(similar(a, 5), a)
        maximum!(similar(a, 1, 6), a)
        sum(vec(a)')
        extrema(n; dims=1) == extrema(collect(n); dims=1)
    end scale = 10
    @same (e=zeros(Float32, 0, 5), x=Float32[1, NaN, 3, -1, 3], z=samples(ComplexF32, 6), s=fill(3.0f0)) begin
        (sum(e), prod(e), maximum(e; init=-1.0f0), any(e .> 0), all(e .> 0), norm(e), sum(s))
        sum(e; dims=1)
        (maximum(x), minimum(x), findmax(x), argmin(x), median(x))
        (sum(z), mean(z), var(z), norm(z), dot(z, z))
    end scale = 10
    x = MFArray(samples(Float32, 2, 3))
    @test fails(() -> sum(x; dims=0), :AXIS_OUT_OF_RANGE; op="sum", axis=0, ndim=2)
    @test fails(() -> sum(x; dims=-1), :AXIS_OUT_OF_RANGE; axis=-1)
    @test fails(() -> maximum(x[:, 1:0]), :EMPTY_REDUCTION, "axis 2 of (2, 0)"; op="maximum", axis=2)
    @test fails(() -> any(x), :TYPE_MISMATCH; op="any", actual="Float32")
end

@testset "searching" begin
    @same (a=samples(Float32, 5, 6), v=samples(Int, 9)) begin
        (findmax(a), findmin(a), argmax(a), findmax(v), argmin(v), findmax(abs, a), argmax(abs, v))
        findmax(a; dims=1)
        argmin(a; dims=2)
        findall(v .> 0)
        findall(>(0), a)
        (findfirst(>(0), a), findlast(>(0), v), findfirst(v .> 99))
        filter(>(0), a)
    end
end

@testset "order" begin
    @same (a=samples(Float32, 5, 6), v=Float32[2, NaN, -1, 2, Inf, 0, NaN], n=samples(Int8, 9),
           m=samples(Bool, 9)) begin
        sort(v)
        sort(v; rev=true)
        sortperm(v)
        sortperm(v; rev=true)
        sort(n; by=abs, rev=true)
        sort!(a; dims=2)
        sortperm(a; dims=2)
        partialsort(v, 2:3)
        (issorted(v), issorted(sort(v)), partialsort(v, 2))
        cumsum(a; dims=1)
        cumsum(a; dims=2)
        cumsum(a; dims=3)
        cumprod(a; dims=1)
        cumsum(n)
        cumsum(m)
        accumulate(+, n; init=1)
        accumulate(max, n)
    end scale = 10
    @test Moonfuse.topk(MFArray(Float32[1 9; 5 2; 3 4]), 2) == ([5 9; 3 4], [2 1; 3 3])
    @test fails(() -> sort(Moonfuse.zeros(2, 3); dims=3), :AXIS_OUT_OF_RANGE, "no axis 3"; op="sort", axis=3, ndim=2)
    @test fails(() -> accumulate(-, Moonfuse.zeros(5)), :UNSUPPORTED; op="accumulate")
    @test fails(() -> sort(Moonfuse.zeros(2); lt=(a, b) -> a < b), :UNSUPPORTED)
end

@testset "Statistics" begin
    @same (a=samples(Float32, 5, 6), v=samples(Float32, 5; seed=2), n=samples(Int, 5, 6)) begin
        (mean(a), var(a), std(a), std(a; corrected=false), mean(abs, a), mean(n), var(n), median(a), median(v))
        mean(a; dims=2)
        std(a; dims=1)
        var(a; dims=1, mean=mean(a; dims=1))
        median(a; dims=1)
        (quantile(v, 0.3), cov(v, a[:, 1]), cor(v, a[:, 1]))
        cov(a)
        cor(a; dims=2)
    end
end
