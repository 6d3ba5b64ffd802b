@testset "reading" begin
    @same (a=samples(Float32, 5, 6), c=samples(Float32, 5, 6, 7), i=[4, 1, 4, 2, 3], m=samples(Bool, 5, 6)) begin
        @allowscalar (a[2, 3], a[7], a[end], a[CartesianIndex(2, 3)], a[2, 3, 1], c[end, 2, end-1])
        a[:]
        a[4:17]
        a[:, 2]
        a[end:-2:1, 2:end]
        c[2, :, 3:4]
        a[:, :, 1]
        a[9:8, :]
        a[2:2, 1:0]
        a[CartesianIndices((2:3, 1:4))]
        a[i]
        a[i, i]
        a[[1 2; 3 4], 2:3]
        a[2, Int32[1, 6]]
        a[[]]
        a[m]
        a[a .> 0]
        a[vec(m)]
        a[collect(m)]
        a[m[:, 1], :]
        c[m, 2:3]
        a[[CartesianIndex(1, 2), CartesianIndex(5, 6)]]
        collect(a)[i] == collect(a[i])
        i'[2:3]
        (k -> a[k] + a[k, 2]).(i)
    end
end

@testset "writing" begin
    @same (a=samples(Float32, 5, 6), i=[4, 1, 4, 2, 3], m=samples(Bool, 5, 6)) begin
        (@allowscalar (a[2, 3] = 1; a[end] = 2; a[3] += 1); a)
        (a[:, 2] = i; a)
        (a[2:3, 1:3] = 1:6; a)
        (a[1, :] = ones(1, 6); a)
        (a[:] = 1:30; a)
        (a[i] = 1:5; a)
        (a[i, 2:3] = a[:, 5:6]; a)
        (a[:, [6, 1]] .= i; a)
        (a[3:2, :] .= 1; a)
        (a[m] .= 0; a)
        (a[m] .*= 2; a)
        (a[m] = 1:count(m); a)
        (a[m[:, 1], :] .= 1; a)
    end
    x, places = MFArray([1 2; 3 4; 5 6]), MFArray([3 1; 3 2])
    @test Moonfuse.gather(x, places; dims=1) == [5 2; 5 4]
    @test Moonfuse.scatter(x, places, [7 8; 9 0]; dims=1) == [1 8; 3 0; 9 6]
    @test Moonfuse.scatter_add(x, places, 10; dims=1) == [1 12; 3 14; 25 6]
end

@testset "bad indices" begin
    x = MFArray(samples(Int, 2, 3))
    before = Array(x)
    @test fails(() -> x[3, :], :INDEX_OUT_OF_BOUNDS, "index 3"; op="getindex", index=3, size=2)
    @test fails(() -> x[:, 2:4], :INDEX_OUT_OF_BOUNDS; index=4, size=3)
    @test fails(() -> x[0], :INDEX_OUT_OF_BOUNDS; index=0, size=6)
    @test fails(() -> x[-1, 1], :INDEX_OUT_OF_BOUNDS; index=-1, size=2)
    @test fails(() -> x[MFArray([1, 7])], :INDEX_OUT_OF_BOUNDS; index=7, size=6)
    @test fails(() -> x[[CartesianIndex(3, 1)]], :INDEX_OUT_OF_BOUNDS; index=3, size=2)
    @test fails(() -> view(x, :, :, 2), :INDEX_OUT_OF_BOUNDS; op="view", index=2, size=1)
    @test fails(() -> x[trues(3, 2)], :SHAPE_MISMATCH; expected=(2, 3), actual=(3, 2))
    @test fails(() -> x[[1.0]], :TYPE_MISMATCH; actual="Float64")
    @test fails(() -> x[1.0], :INVALID_ARGUMENT)
    @test fails(() -> Moonfuse.zeros(2, 3, 4)[1, :], :RANK_MISMATCH)
    @test fails(() -> x[:, :] = ones(3, 2), :SHAPE_MISMATCH; op="setindex!", expected=(2, 3), actual=(3, 2))
    @test fails(() -> x[:, 1] = 0, :INVALID_ARGUMENT, ".=")
    @test fails(() -> x[:, [1, 4]] = ones(2, 2), :INDEX_OUT_OF_BOUNDS; index=4)
    @test fails(() -> x[:, 1] = [1, 1.5], :INTEGER_CONVERSION; value=1.5)
    @test x == before
end

@testset "loops over elements" begin
    x = MFArray([3, 1, 3])
    @test fails(() -> x[1], :UNSUPPORTED, "@allowscalar"; op="getindex")
    @test fails(() -> x[1] = 2, :UNSUPPORTED; op="setindex!")
    @test fails(() -> foreach(identity, x), :UNSUPPORTED)
    @test fails(() -> unique(x), :UNSUPPORTED)
    @test Moonfuse.allowscalar(() -> unique(x)) == [3, 1]
    @allowscalar second = x[2]
    @test second == 1 && Moonfuse.fill(2)[] == 2
    Moonfuse.allowscalar(nothing)
    @test Moonfuse.device() == "cpu" ? x[1] == 3 : fails(() -> x[1], :UNSUPPORTED)
    Moonfuse.allowscalar(false)
end
