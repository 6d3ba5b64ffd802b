mutable struct Particles
    position::MFVector{Float32}
    drag::Float32
end

@testset "traces and replay" begin
    traces, offset = Ref(0), Moonfuse.ones(5)
    f = compile() do x, options
        traces[] += 1
        return (y=x .* options.scale .+ offset, total=sum(x), name=options.name)
    end
    x = MFArray(Float32[1, 2, 3, 4, 5])
    @test f(x, (scale=2, name="a")) == (y=2x .+ 1, total=15, name="a")
    offset .= 0
    result = f(2x, (scale=3, name="a"))
    @test agrees((result.y, result.total), (Float32[6, 12, 18, 24, 30], 30.0f0)) && traces[] == 1
    @test eltype(f(x, (scale=0.5, name="a")).y) == Float64 && traces[] == 2
    @test f(x[1:4] |> v -> [v; 0.0f0], (scale=1, name="b")).name == "b" && traces[] == 3
    Moonfuse.prepare!(Moonfuse.reset!(f), x, (scale=2, name="a"))
    @test f(x, (scale=2, name="a")).y == 2x && traces[] == 4
    @test compile((v, k) -> v[1:k]; static=2)(x, 2) == [1, 2]
    @test gradient(v -> f(v, (scale=2, name="a")).total, x) == (ones(5),)
    traces[] = 0
    shifted = compile((v; by=0) -> (traces[] += 1; (v .+ by)'))
    @test (shifted(x; by=1) * x, shifted(x; by=2) * x, shifted(x) * x) == (70, 85, 55) && traces[] == 2
    noise = compile(() -> Moonfuse.rand(5))
    @test noise() != noise()
end

@testset "writes" begin
    double! = compile(v -> v .*= 2)
    x, m = Moonfuse.ones(5), Moonfuse.ones(5, 3)
    @test double!(x) === x == fill(2, 5)
    foreach(double!, (view(m, :, 1), view(m, :, 3), view(m, :, 3)))
    @test m == repeat([2 1 4], 5)
    move! = compile((p, dt) -> (p.position .+= p.drag * dt; p.position[p.position .> 3] .= 0; nothing))
    particles = Particles(MFArray(Float32[0, 1, 2, 3, 4]), 2)
    move!(particles, 0.25f0)
    @test particles.position == [0.5, 1.5, 2.5, 0, 0]
    @test fails(() -> compile(p -> (p.position = p.position .+ 1; nothing))(particles), :UNSUPPORTED, "container")
    @test fails(() -> compile((a, b) -> a .+= b)(m, view(m, :, 1)), :UNSUPPORTED, "view")
    @test fails(() -> compile(a -> a .+= sum(m))(view(m, :, 1)), :UNSUPPORTED, "view")
end

@testset "variables" begin
    n, traces = Moonfuse.variable(:n, 2:100), Ref(0)
    body(x) = (sum(x; dims=2) ./ size(x, 2), x[:, 2:end] .- x[:, 1:end-1], vec(x) .* (1:length(x)), zero(x), size(x, 2))
    f = compile(x -> (traces[] += 1; body(x)); shapes=((5, n),))
    for columns in (7, 2, 30)
        a = samples(Float32, 5, columns)
        @test agrees(f(MFArray(a)), body(a))
    end
    @test traces[] == 1
    @test fails(() -> f(Moonfuse.zeros(5, 101)), :VARIABLE_OUT_OF_RANGE; op="compile", name="n", value=101, min=2,
                max=100)
    @test fails(() -> f(Moonfuse.zeros(4, 7)), :SHAPE_MISMATCH, "(5, n)"; expected=(5, "n"), actual=(4, 7))
    t, cache = Moonfuse.variable(:t, 1:6), Moonfuse.zeros(5, 6)
    append = compile((column, at) -> (cache[:, at] = column; sum(cache[:, 1:at]) / t); shapes=(nothing, t))
    @test [append(Moonfuse.fill(Float32(at), 5), at) for at in 1:3] == [5, 7.5, 10]
    halve = compile(v -> v[1:n] ./ n; shapes=((2n,),))
    @test gradient(v -> sum(halve(v)), Moonfuse.ones(8)) == ([0.25, 0.25, 0.25, 0.25, 0, 0, 0, 0],)
    varying(g) = () -> compile(g; shapes=((n,),))(Moonfuse.ones(5))
    @test fails(varying(size), :SYMBOLIC_SHAPE, "size(x, d)"; name="n")
    @test fails(varying(v -> length(v) > 3), :SYMBOLIC_SHAPE; name="n")
    @test fails(varying(fft), :SYMBOLIC_SHAPE_UNSUPPORTED; op="fft", name="n")
    @test fails(() -> Moonfuse.zeros(n), :SYMBOLIC_SHAPE; name="n")
    @test fails(() -> Moonfuse.variable(:n, -1:3), :INVALID_ARGUMENT; op="variable")
end

@testset "what a trace cannot do" begin
    x = MFArray(Float32[1, 2, 3, 4, 5])
    @test fails(() -> compile(v -> sum(v) > 0 ? v : -v)(x), :UNSUPPORTED, "use ifelse"; op="compile")
    @test fails(() -> compile(Array)(x), :NO_BUFFER; op="Array")
    @test fails(() -> compile(v -> v[v .> 0])(x), :NO_BUFFER, "ifelse")
    @test fails(() -> compile((v, k) -> v[1:k])(x, 2), :UNSUPPORTED, "static")
    @test fails(() -> compile(identity)([1.0]), :INVALID_ARGUMENT, "MFArray")
    @test_throws TaskFailedException compile(v -> fetch(Threads.@spawn v .+ 1))(x)
    @test compile(repr)(x) == "5-element MFVector{Float32} on $(Moonfuse.device()), with no data"
    pick = compile((v, i) -> v[i])
    @test pick(x, 2) == 2
    @test fails(() -> pick(x, 6), :INDEX_OUT_OF_BOUNDS; op="getindex", index=6, size=5)
    whole = compile(v -> Int32.(v))
    @test whole(x) == 1:5
    @test fails(() -> whole(x ./ 2), :INTEGER_CONVERSION; op="convert", value=0.5)
end

@testset "custom kernels" begin
    saxpy = Moonfuse.Kernel(:saxpy, "float a, const float *x, float *y"; body="y[i] += a * x[i];")
    x, y = MFArray(Float32[1 2 3; 4 5 6]), Moonfuse.zeros(2, 3)
    Moonfuse.launch!(Moonfuse.prepare!(saxpy), 2, x, y; n=3)
    @test y == [2 4 0; 8 0 0]
    Moonfuse.launch!(saxpy, 1, view(y, :, 1), view(y, :, 3); n=2)
    @test y == [2 4 2; 8 0 8]
    step! = compile((from, to, dt) -> Moonfuse.launch!(saxpy, -dt / 2, from, to; n=length(to)))
    step!(copy(y), y, 1.0f0)
    @test y == [1 2 1; 4 0 4]
    count = Moonfuse.Kernel("count", "int *y"; body="y[i] = i;",
                            cuda="__global__ void count(int *y) { y[threadIdx.x] = threadIdx.x; }")
    counted = Moonfuse.zeros(Int32, 4)
    Moonfuse.launch!(count, counted; grid=1, block=(4, 1))
    @test counted == 0:3
    @test fails(() -> Moonfuse.launch!(count, y; n=1), :TYPE_MISMATCH; op="launch!", expected="Int32", actual="Float32")
    @test fails(() -> Moonfuse.launch!(count, Int32[0]; n=1), :INVALID_ARGUMENT)
    @test fails(() -> Moonfuse.launch!(count, counted), :INVALID_ARGUMENT; param="n")
    @test fails(() -> Moonfuse.launch!(count, counted; n=1, grid=1), :CONFLICTING_OPTIONS)
    @test fails(() -> Moonfuse.prepare!(Moonfuse.Kernel("bad", "int *y"; body="y[i] = z;")), :COMPILE_FAILED;
                kernel="bad")
end
