"Calls `f` with the arrays on a device."
on_device(f, arguments...; options...) = f(map(to_device, arguments)...; map(to_device, NamedTuple(options))...)

host_softmax(x; dims=1) = exp.(x) ./ sum(exp.(x); dims)
standardised(x, dims) = (x .- mean(x; dims)) ./ sqrt.(var(x; dims, corrected=false) .+ 1.0f-5)

@testset "activations, norms and losses" begin
    a, g, b = samples(Float32, 6, 5), samples(Float32, 6; seed=2), samples(Float32, 6; seed=3)
    x, logistic = MFArray(a), @. 1 / (1 + exp(-a))
    @test agrees(Moonfuse.evaluate(relu(x), relu.(x .- 1), sigmoid.(x), silu(x), softplus(x), leaky_relu.(x, 0.1),
                                   gelu(x), gelu_tanh(x)),
                 (max.(a, 0), max.(a .- 1, 0), logistic, a .* logistic, log1p.(exp.(a)), max.(a, 0.1f0a),
                  a .* (1 .+ Moonfuse.erf.(a ./ sqrt(2.0f0))) ./ 2,
                  @. a * (1 + tanh(sqrt(2.0f0 / π) * (a + 0.044715f0a^3))) / 2))
    @test (relu(-2), sigmoid(0)) === (0, 0.5)
    cube = samples(Float32, 2, 3, 4)
    @test agrees(softmax(MFArray(cube); dims=(3, 1)), host_softmax(cube; dims=(1, 3)))
    @test agrees((softmax(x), log_softmax(x; dims=2)), (host_softmax(a), log.(host_softmax(a; dims=2))))
    @test agrees((logsumexp(x), logsumexp(x; dims=1)), (log(sum(exp, a)), log.(sum(exp, a; dims=1))))
    @test agrees(on_device(layer_norm, a, g, b), standardised(a, 1) .* g .+ b)
    @test agrees(on_device(rms_norm, a, g), a ./ sqrt.(mean(abs2, a; dims=1) .+ 1.0f-5) .* g)
    images = samples(Float32, 6, 5, 7, 2)
    @test agrees(on_device(group_norm, images, 2, g, b),
                 reshape(standardised(reshape(images, 3, 2, 35, 2), (1, 3)), size(images)) .* g .+ b)
    @test agrees(on_device(batch_norm, images, g, b, b, g .^ 2), @. (images - b) / sqrt(g^2 + 1.0f-5) * g + b)
    w, labels = samples(Float32, 6, 6), [1, 6, 2, 2, 3]
    @test agrees(on_device(linear, a, w, b), w * a .+ b; scale=10)
    @test on_device(embedding, w, [1 2; 6 1]) == w[:, [1 2; 6 1]]
    @test agrees(on_device(cross_entropy, a, labels), -mean(log(host_softmax(a)[labels[i], i]) for i in 1:5))
    @test agrees(on_device(mse, a, g), mean(abs2, a .- g))
    kept = Array(dropout(Moonfuse.ones(4000), 0.25))
    @test Set(kept) == Set([0, 1 / 0.75f0]) && 850 < count(iszero, kept) < 1150
    @test fails(() -> layer_norm(x, g[1:5]), :SHAPE_MISMATCH; op="layer_norm", operand="gamma", expected=(6,),
                actual=(5,))
    @test fails(() -> linear(x, w[:, 1:4]), :MATMUL_SHAPE_MISMATCH, "(6, 4) by (6, 5)"; op="linear", left=(6, 4),
                right=(6, 5))
    @test fails(() -> cross_entropy(x, labels .- 1), :INDEX_OUT_OF_BOUNDS; index=0, size=6)
    @test fails(() -> layer_norm(MFArray([1, 2])), :FLOAT_REQUIRED; dtype="Int64")
end

@testset "attention" begin
    q, k, v = samples(Float32, 8, 5, 2), samples(Float32, 8, 7, 2; seed=2), samples(Float32, 6, 7, 2; seed=3)
    expected(mask, scale) =
        stack(v[:, :, h] * host_softmax(ifelse.(mask, scale * k[:, :, h]' * q[:, :, h], -Inf32)) for h in 1:2)
    mask = (1:7) .<= (1:5)' .+ 2
    @test agrees(on_device(attention, q, k, v; causal=true), expected(mask, 1 / sqrt(8.0f0)))
    @test agrees(on_device(attention, q, k, v; mask, scale=0.5), expected(mask, 0.5f0))
end

"Each window of (C, W, H, N) images goes to `f`, with `border` outside them."
function windows(f, x::Array, kernel; stride=(1, 1), padding=(0, 0, 0, 0), dilation=(1, 1), border=0.0f0)::Array
    wide = fill(border, size(x) .+ (0, padding[1] + padding[2], padding[3] + padding[4], 0))
    wide[:, padding[1] .+ axes(x, 2), padding[3] .+ axes(x, 3), :] = x
    taps(d) =
        (start:dilation[d]:start+dilation[d]*(kernel[d]-1)
         for start in 1:stride[d]:size(wide, d + 1)-dilation[d]*(kernel[d]-1))
    return stack([f(wide[:, across, down, n]) for across in taps(1), down in taps(2), n in axes(x, 4)])
end

host_conv(x, w; options...) = windows(patch -> reshape(w, size(w, 1), :) * vec(patch), x, size(w)[3:4]; options...)

@testset "convolution and pooling" begin
    x, w, bias = samples(Float32, 4, 7, 6, 2), samples(Float32, 6, 4, 3, 2; seed=2), samples(Float32, 6)
    options = (stride=(2, 1), padding=(1, 0, 2, 1), dilation=(1, 2))
    @test agrees(on_device(conv2d, x, w; bias, options...), host_conv(x, w; options...) .+ bias; scale=30)
    @test agrees(on_device(conv2d, x, w; padding=:same), host_conv(x, w; padding=(1, 1, 0, 1)); scale=30)
    @test agrees(on_device(conv2d, x, w[:, 1:2, :, :]; groups=2, padding=(1, 0)),
                 vcat((host_conv(x[2g-1:2g, :, :, :], w[3g-2:3g, 1:2, :, :]; padding=(1, 1, 0, 0)) for g in 1:2)...);
                 scale=30)
    depthwise, pointwise = w[1:2, :, :, :], samples(Float32, 5, 8, 1, 1)
    each_channel = vcat((host_conv(x[c:c, :, :, :], depthwise[:, c:c, :, :]) for c in 1:4)...)
    @test agrees(on_device(depthwise_conv2d, x, depthwise), each_channel; scale=30)
    @test agrees(on_device(separable_conv2d, x, depthwise, pointwise), host_conv(each_channel, pointwise); scale=30)
    one_down = repeat(Float32[1, 0], 6, 5, 5, 2)
    @test agrees(on_device(deformable_conv2d, x, w, one_down), host_conv(x[:, :, 2:end, :], w; padding=(0, 0, 0, 1));
                 scale=30)
    pooled(f) = patch -> vec(f(patch; dims=(2, 3)))
    @test on_device(max_pool2d, x, (3, 2); stride=2, padding=1) ==
          windows(pooled(maximum), x, (3, 2); stride=(2, 2), padding=(1, 1, 1, 1), border=-Inf32)
    @test agrees(on_device(avg_pool2d, x, (3, 2)), windows(pooled(mean), x, (3, 2); stride=(3, 2)))
    @test fails(() -> on_device(max_pool2d, x, (8, 2)), :KERNEL_LARGER_THAN_INPUT; op="max_pool2d", kernel=(8, 2),
                input=(7, 6))
    @test fails(() -> on_device(conv2d, x, w[:, 1:3, :, :]), :CHANNEL_MISMATCH; input_channels=4, kernel_channels=3)
    @test fails(() -> on_device(conv2d, x, w; padding=:full), :INVALID_ARGUMENT; param="padding")
end
