struct Dense{W,B}
    weight::W
    bias::B
    activation::Function
end

(layer::Dense)(x) = layer.activation.(layer.weight * x .+ layer.bias)

"By central differences of Base's own result."
function differences(f, a::Array{Float64})::Array{Float64}
    nudged(i, by) = f(setindex!(copy(a), a[i] + by, i))
    return reshape([(nudged(i, 1e-6) - nudged(i, -1e-6)) / 2e-6 for i in eachindex(a)], size(a))
end

@testset "gradients agree with differences" begin
    a = samples(Float64, 5, 6)
    for f in (x -> sum(tanh.(x) .* x), x -> norm(x * x') / mean(abs2, x),
              x -> maximum(x) * log(sum(exp, x[2:3, [1, 1, 4]])),
              x -> @allowscalar(x[1]^2 * x[2, 3]), x -> sum(x) > 0 ? std(x) : -std(x),
              x -> (y = copy(x); view(y, :, 2) .*= x[:, 3]; vec(y)[1:3] .= 0; sum(abs2, y)))
        @test isapprox(Array(only(gradient(f, MFArray(a)))), differences(f, a); atol=1e-6)
    end
end

@testset "forms of arguments and results" begin
    x = MFArray(Float32[1, 2, 3, 4, 5])
    @test gradient((a, b) -> a^2 * b, 3, 0.5f0) === (3.0, 9.0f0)
    @test gradient(a -> only(gradient(b -> b^3, a)), 2.0) === (12.0,)
    @test gradient(z -> abs2(z), 1.0 + 2im) === (2.0 + 4im,)
    tree = (w=x, more=[x, 2x], named=Dict(:k => 2.0f0), labels=MFArray([1]), name="a")
    found, unused = gradient((p, _) -> sum(p.w .* p.more[2]) * p.named[:k], tree, x)
    @test found.w == 4x && found.more == [0x0 * x, 2x] && found.named == Dict(:k => 110.0f0)
    @test found.labels === found.name === nothing && iszero(unused)
    layer = Dense(Moonfuse.ones(2, 5), Moonfuse.zeros(2), identity)
    @test only(gradient(l -> sum(l(x)), layer)) == (weight=[x'; x'], bias=[1, 1], activation=nothing)
    result = withgradient(v -> (loss=sum(abs2, v), top=argmax(v), half=v ./ 2), x)
    @test result.val == (loss=55, top=5, half=x ./ 2) && result.val.loss isa Float32 && result.grad == (2x,)
    @test gradient(v -> sum(v .* Moonfuse.stop_gradient(v)) + Moonfuse.value(sum(v)), x) == (x,)
    @test gradient(v -> sum(v .= 0), x) == (zero(x),) && x == 1:5
    @test fails(() -> gradient(v -> v, x), :RANK_MISMATCH; op="gradient")
    @test fails(() -> gradient(v -> sum(Array(v)), x), :INVALID_ARGUMENT, "computed on a device")
    @test fails(() -> gradient(v -> (zeros(1)[1] = sum(v)), x), :UNSUPPORTED)
    @test_throws ErrorException gradient(_ -> error("from f"), x)
    @test sum(x) === 15.0f0
end

@testset "optimisers" begin
    start, slope = samples(Float32, 6), samples(Float32, 6; seed=2)
    w = MFArray(start)
    sgd = Moonfuse.SGD((a=w, tied=w); lr=0.1, momentum=0.5)
    foreach(_ -> Moonfuse.step!(sgd, (a=MFArray(slope), tied=MFArray(slope))), 1:2)
    @test agrees(w, start .- 0.1f0 .* 2.5f0 .* 2slope)
    params = Dict("layer" => [MFArray(start)])
    adam = Moonfuse.Adam(params; lr=0.1)
    Moonfuse.step!(adam, Dict("layer" => [MFArray(slope)]); lr=0.5)
    @test agrees(params["layer"][1], start .- 0.5f0 .* sign.(slope))
    saved, resumed = Moonfuse.state(adam), deepcopy(params)
    @test keys(saved) == Set(["step", "first_moment.layer.1", "second_moment.layer.1"])
    for optimizer in (adam, Moonfuse.load_state!(Moonfuse.Adam(resumed; lr=0.1), saved))
        Moonfuse.step!(optimizer, Dict("layer" => [MFArray(start)]))
    end
    @test resumed == params
    @test fails(() -> Moonfuse.step!(adam, (other=w,)), :INVALID_ARGUMENT, "layer.1"; op="step!")
    @test fails(() -> Moonfuse.step!(sgd, (a=w[1:2], tied=w[1:2])), :SHAPE_MISMATCH; expected=(6,), actual=(2,))
    @test fails(() -> Moonfuse.SGD(view(w, 1:2)), :INVALID_ARGUMENT)
    @test fails(() -> Moonfuse.Adam(w; lr=-1), :INVALID_ARGUMENT; op="Adam", param="lr")
end

@testset "a compiled training step learns" begin
    Moonfuse.seed!(1)
    model = [Dense(Moonfuse.randn(8, 5) ./ 2, Moonfuse.zeros(8), relu),
             Dense(Moonfuse.zeros(5, 8), Moonfuse.zeros(5), identity)]
    optimizer, x = Moonfuse.Adam(model; lr=0.05), MFArray{Float32}(I, 5, 5)
    train! = compile() do inputs, labels
        loss, (gradients,) = withgradient(m -> cross_entropy(m[2](m[1](inputs)), labels), model)
        Moonfuse.step!(optimizer, gradients)
        return loss
    end
    losses = [train!(x, MFArray([2, 3, 4, 5, 1])) for _ in 1:60]
    @test losses[1] ≈ log(5.0f0) && losses[end] < 0.05
end
