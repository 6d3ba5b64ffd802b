return [==[
# Neural networks
| Images are `[N,H,W,C]`. `kernel`, `stride` and `dilation` are a number or `{h, w}`; `padding` may also be
| `{top, left, bottom, right}`, `"valid"` or `"same"`. [Neural networks](nn.md) and
| [Convolution and pooling](convolution.md) have more.

mf.nn.relu(x)
  `maximum(x, 0)`, with a gradient of 0 at 0.
  > mf.nn.relu{-1, 2} --> {0, 2}

mf.nn.leaky_relu(x, slope)
  `x` where it is positive, and `slope * x` elsewhere. `slope` is 0.01 by default, and may be a tensor.
  > mf.nn.leaky_relu({-10, 2}, 0.1) --> {-1, 2}

mf.nn.sigmoid(x)
  `1 / (1 + exp(-x))`.
  > mf.nn.sigmoid{0, 2} --> {0.5, 0.881}

mf.nn.silu(x)
  `x * sigmoid(x)`.
  > mf.nn.silu{0, 2} --> {0, 1.762}

mf.nn.softplus(x)
  `log(1 + exp(x))`, without overflow.
  > mf.nn.softplus{0, 1000} --> {0.693, 1000}

mf.nn.gelu(x, {approximate=false})
  `x` times the normal distribution function of `x`; `approximate` takes the `tanh` formula.
  > mf.nn.gelu{0, 1} --> {0, 0.841}

mf.nn.dropout(x, p)
  Zeroes each element with probability `p`, by default 0.5, and divides the rest by `1 - p`. To evaluate a model,
  leave the call out.
  > mf.nn.dropout(mf.ones(100), 0.5):max() --> 2

mf.softmax(x, axis)
  Weights in proportion to `exp(x)` that sum to 1 along `axis`, by default the last.
  > mf.tensor{0, math.log(3)}:softmax() --> {0.25, 0.75}

mf.log_softmax(x, axis)
  The logarithm of `softmax`, without underflow.
  > mf.log_softmax{0, 1000} --> {-1000, 0}

mf.logsumexp(x, axis, {keepdim=})
  `log(sum(exp(x)))` without overflow, along an axis or a list of them, by default the last.
  > mf.logsumexp{1000, 0} --> 1000

mf.nn.softmax(x, axis)
  The same as `mf.softmax`.
  > mf.nn.softmax{1, 1} --> {0.5, 0.5}

mf.nn.log_softmax(x, axis)
  The same as `mf.log_softmax`.
  > mf.nn.log_softmax{1, 1} --> {-0.693, -0.693}

mf.nn.logsumexp(x, axis, {keepdim=})
  The same as `mf.logsumexp`.
  > mf.nn.logsumexp{0, 0} --> 0.693

mf.nn.layer_norm(x, gamma, beta, {eps=1e-5})
  Gives the last axis a mean of 0 and a variance of 1, then scales by `gamma` and adds `beta`, either of which may be
  nil.
  > mf.nn.layer_norm{1, 3} --> {-1, 1}

mf.nn.rms_norm(x, gamma, {eps=1e-5})
  Divides the last axis by its root mean square, then scales by `gamma`, which may be nil.
  > mf.nn.rms_norm{2, -2} --> {1, -1}

mf.nn.group_norm(x, groups, gamma, beta, {eps=1e-5})
  Normalises each image's groups of adjacent channels. `gamma` and `beta` are `[C]` or nil.
  > mf.nn.group_norm({{{{1, 3, 10, 30}}}}, 2):flatten() --> {-1, 1, -1, 1}

mf.nn.batch_norm(x, gamma, beta, mean, variance, {eps=1e-5})
  Normalises each channel of images by the statistics given. Gradients flow to those too, so training passes the
  batch's own.
  > mf.nn.batch_norm({{{{5}}}}, {1}, {0}, {1}, {4}):item() --> 2

mf.nn.linear(x, w, bias)
  `x:matmul(w) + bias`, where `w` is `[in, out]` and `bias` is `[out]` or nil.
  > mf.nn.linear({{1, 2}}, {{1}, {1}}, {10}) --> {{13}}

mf.nn.embedding(weight, indices)
  The rows of `weight`, which is `[V, D]`. Token ids from other tools need `+ 1`.
  > mf.nn.embedding({{1, 2}, {3, 4}}, {2, 2}) --> {{3, 4}, {3, 4}}

mf.nn.cross_entropy(logits, labels)
  The mean loss of `[..., C]` logits, against classes from 1 to `C` or against float probabilities.
  > mf.nn.cross_entropy(mf.zeros(1, 2), mf.tensor({2}, {dtype = "i64"})) --> 0.693

mf.nn.mse(a, b)
  The mean of the squared differences.
  > mf.nn.mse({1, 2}, {1, 4}) --> 2

mf.nn.attention(q, k, v, {mask=, causal=, scale=})
  `softmax(scale * q:matmul(k:t()) + mask):matmul(v)` on `[..., S, D]`, in memory linear in `S`. A `bool` mask keeps
  where it is true. `causal` lets query `i` see keys 1 to `i + Sk - Sq`. `scale` defaults to `1 / sqrt(D)`.
  > mf.nn.attention(mf.zeros(2, 1), mf.zeros(2, 1), {{2}, {4}}, {causal = true}) --> {{2}, {3}}

mf.nn.conv2d(x, w, {bias=, stride=1, padding=0, dilation=1, groups=1})
  The cross-correlation of `[N,H,W,C]` images with `w`, which is `[KH,KW,C/groups,OC]`. `padding` is a number, `{h, w}`,
  `{top, left, bottom, right}` or `"same"`.
  > local x, w = mf.ones(1, 8, 8, 3), mf.ones(3, 3, 3, 16)
  > mf.nn.conv2d(x, w, {stride = 2, padding = "same"}):shape() --> {1, 4, 4, 16}

mf.nn.depthwise_conv2d(x, w, {bias=, stride=, padding=, dilation=})
  Convolves each channel by itself. `w` is `[KH,KW,C,M]`, and the `M` results of a channel are adjacent.
  > mf.nn.depthwise_conv2d(mf.ones(1, 4, 4, 3), mf.ones(3, 3, 3, 2)):shape() --> {1, 2, 2, 6}

mf.nn.separable_conv2d(x, depthwise, pointwise, {depthwise_bias=, bias=, stride=, padding=, dilation=})
  `depthwise_conv2d`, and then `conv2d` with `pointwise`, which is `[1,1,C*M,OC]`.
  > mf.nn.separable_conv2d(mf.ones(1, 3, 3, 2), mf.ones(3, 3, 2, 1), mf.ones(1, 1, 2, 1)):item() --> 18

mf.nn.deformable_conv2d(x, w, offsets, {mask=, bias=, stride=, padding=, dilation=})
  A convolution whose taps move by the (dy, dx) pairs of `offsets`, `[N,OH,OW,2*KH*KW]`, are read bilinearly, and are
  scaled by `mask`.
  > mf.nn.deformable_conv2d(mf.ones(1, 2, 2, 1), mf.ones(2, 2, 1, 1), mf.zeros(1, 1, 1, 8)):item() --> 4

mf.nn.max_pool2d(x, {kernel=, stride=kernel, padding=0})
  The maximum of each window. Sizes round down.
  > mf.nn.max_pool2d(mf.range(1, 4):reshape(1, 2, 2, 1), {kernel = 2}):item() --> 4

mf.nn.avg_pool2d(x, {kernel=, stride=kernel, padding=0, count_padding=false})
  The mean of each window. Padding is left out of the divisor unless `count_padding` is set.
  > mf.nn.avg_pool2d(mf.range(1, 4):reshape(1, 2, 2, 1), {kernel = 2}):item() --> 2.5
]==]
