@testset "errors" begin
    x = Moonfuse.zeros(2, 3)
    caught = attempt(reshape, x, 4, 5)
    @test caught.fields == (op="reshape", shape=(2, 3), target=(4, 5))
    @test sprint(showerror, caught) ==
          "MoonfuseError: RESHAPE_MISMATCH: reshape: cannot reshape (2, 3), of 6 elements, to (4, 5)"
    @test fails(() -> reshape(x, :, :), :MULTIPLE_INFERRED_DIMS)
    @test fails(() -> reshape(x, -1, 2), :INVALID_DIMENSION; dim=-1)
    @test fails(() -> permutedims(x, (1, 1, 2)), :INVALID_PERMUTATION, "(1, 1, 2)"; op="permutedims", axes=(1, 1, 2),
                ndim=2)
    @test fails(() -> permutedims(x, (1, 3)), :AXIS_OUT_OF_RANGE; axis=3)
    @test fails(() -> dropdims(x; dims=2), :SQUEEZE_NOT_ONE, "axis 2 has size 3"; axis=2, size=3)
    @test fails(() -> vcat(x, x'), :SHAPE_MISMATCH; op="vcat", expected=(3, 3), actual=(3, 2))
    @test fails(() -> Moonfuse.zeros(2^40, 2^41), :ALLOCATION_OVERFLOW)
end

@testset "devices and contexts" begin
    @test Moonfuse.device() in Moonfuse.devices() && Moonfuse.devices()[1] == "cpu"
    x = MFArray(samples(Float32, 5, 6))
    @test Moonfuse.device(MFArray(x; device="cpu")) == "cpu" && MFArray(x; device=:cpu) == x
    @test fails(() -> Moonfuse.device!("cuda:99"), :DEVICE_UNAVAILABLE; op="device!")
    @test fails(() -> Moonfuse.configure!(; threads=0), :INVALID_ARGUMENT; op="configure!")
    @test fails(() -> Moonfuse.Context(; cache_limit=-1), :INVALID_ARGUMENT; op="Context")
    context = Moonfuse.Context(; cache_limit=0)
    @test Moonfuse.C.mf_context_cache_limit(context) == 0
    y = Moonfuse.device!(() -> Moonfuse.ones(5, 6), context)
    @test fails(() -> x .+ y, :DEVICE_MISMATCH)
    @test copyto!(y, x) == x && compile(() -> 2y)() == 2x
    close(context)
    @test !isopen(context) && fails(() -> sum(y), :USE_AFTER_FREE; op="sum")
    pending = x .+ 1
    expected = Array(x) .+ 1
    Moonfuse.unsafe_free!(x)
    @test fails(() -> x .+ 1, :USE_AFTER_FREE) && pending == expected
    @test occursin("__global__", Moonfuse.explain(2pending; target=:cuda))
    Moonfuse.evaluate(pending)
    row = only(Moonfuse.profile(() -> 2pending))
    @test (row.calls, row.bytes_written) == (1, 120)
    Moonfuse.synchronize()
end

@testset "random numbers" begin
    Moonfuse.seed!(7)
    first_draw, saved, second_draw = Moonfuse.rand(50, 60), Moonfuse.random_state(), Moonfuse.randn(3000)
    @test 0 <= minimum(first_draw) && maximum(first_draw) < 1 && abs(mean(first_draw) - 0.5) < 0.03
    @test abs(std(second_draw) - 1) < 0.05
    Moonfuse.random_state!(saved)
    @test randn!(similar(second_draw)) == second_draw
    Moonfuse.seed!(7; device="cpu")
    @test Array(Moonfuse.rand(3000; device="cpu")) == vec(Array(first_draw))
    @test Set(Array(Moonfuse.rand(2:4, 100))) == Set(2:4) && Set(Array(Moonfuse.rand(Bool, 100))) == Set([true, false])
    @test extrema(Moonfuse.rand(UInt8, 9000)) == (0, 255)
    @test sort(Array(Moonfuse.randperm(50))) == 1:50 != Array(shuffle(MFArray(1:50)))
    @test length(Set(Array(first_draw .= rand.(Float32)))) > 2900
    @test Moonfuse.categorical(MFArray(Float32[0 -Inf; -Inf -Inf; -Inf 0])) == [1, 3]
end

# Functions, so that nothing at the top level keeps their arrays alive.
allocate(context::Moonfuse.Context, bytes::Int) = (Moonfuse.evaluate(Moonfuse.ones(bytes ÷ 4; device=context)); nothing)
churn(context::Moonfuse.Context, count::Int, bytes::Int) = foreach(_ -> allocate(context, bytes), 1:count)

@testset "memory" begin
    context = Moonfuse.Context("cpu")
    churn(context, 100, 8 << 20)
    @test Moonfuse.stats(; device=context).peak_bytes < 256 << 20
    Moonfuse.reclaim(; device=context)
    after = Moonfuse.stats(; device=context)
    @test (after.bytes_in_use, after.bytes_cached, after.graph_bytes) == (0, 0, 0)
    close(context)

    # Each array is too small to prompt a collection, and two do not fit.
    context = Moonfuse.Context(; memory_limit=1 << 20)
    churn(context, 4, 600 << 10)
    @test Moonfuse.stats(; device=context).peak_bytes < 1 << 20
    kept = Moonfuse.evaluate(Moonfuse.ones(10; device=context))
    @test fails(() -> churn(context, 1, 2 << 20), :OUT_OF_MEMORY; op="evaluate", limit=1 << 20)
    @test kept == ones(10)
    close(context)
end

@testset "tasks and threads" begin
    context = Moonfuse.Context()
    x = MFArray(Float32[1, 2, 3, 4, 5]; device=context)
    triple = compile(v -> (yield(); 3v))
    function work(id::Int)::Bool
        return all(1:20) do i
            i == 4id && GC.gc(false)
            scale = Float32(id + i)
            sum(x .* scale) == 15scale && triple(x) == [3, 6, 9, 12, 15] &&
                gradient(v -> (yield(); sum(v) * scale), x) == (fill(scale, 5),)
        end
    end
    @test all(fetch, [Threads.@spawn work(id) for id in 1:4])
    Moonfuse.reset!(triple)
    Moonfuse.reclaim(; device=context)
    @test Moonfuse.stats(; device=context).bytes_in_use <= 1024 && x == 1:5
    close(context)
end
