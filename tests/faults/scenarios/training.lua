-- Gradients and optimisers.
local mf = require "moonfuse"

local ROWS = { { 1, -2, 3 }, { 0.5, 5, -6 } }

--- The gradient of `f` by a tensor of this shape.
local function gradient(name, shape, f, cuda)
  return { name = "the gradient of " .. name, cuda = cuda or "", body = function(step)
    return step(mf.grad(f), mf.tensor(ROWS):reshape(shape))
  end }
end

local function optimiser(name, options, cuda)
  return { name = name, cuda = cuda, body = function(step)
    local params = { w = mf.tensor(ROWS), b = mf.tensor { 1, 2 } }
    local gradients = { w = mf.tensor(ROWS), b = mf.tensor { 3, -1 } }
    local optimizer = step(mf.optim[name], params, options)
    step(optimizer.step, optimizer, gradients)
    step(optimizer.load_state, optimizer, step(optimizer.state, optimizer))
    step(optimizer.step, optimizer, gradients, { lr = 0.5 })
    return { params.w, params.b }
  end }
end

return {
  gradient("arithmetic", { 2, 3 }, function(x)
    return (x:tanh() * x:abs() ^ 1.5 / x:max()):matmul(x:t()):prod(1):sum()
  end),
  gradient("views", { 2, 3 }, function(x)
    local padded, stepped = x:t():flip(1):flatten():pad { { 1, 1 } }, x:slice(2, 1, 3, 2):flatten()
    return mf.concat { x[1] * x[2], padded, stepped }:square():sum()
  end),
  gradient("indexing and writes", { 2, 3 }, function(x)
    local y = x:take({ 2, 2 }):scatter({ { 1 }, { 3 } }, x[1][1], 2)
    y[1] = x[2]
    return (y * y):sum()
  end),
  gradient("order and transforms", { 6 }, function(x) return mf.fft.rfft(x:sort():cumprod():cumsum()):abs():sum() end),
  gradient("windows", { 1, 2, 3, 1 }, function(x)
    return mf.nn.avg_pool2d(mf.nn.conv2d(x, x:reshape { 2, 3, 1, 1 }, { padding = 1 }), { kernel = 2 }):sum()
  end, "gpu gpu_memory"),
  gradient("attention", { 2, 3 }, function(x) return mf.nn.attention(x, x, x):sum() end),
  gradient("a gradient", { 6 }, function(x)
    return mf.grad(function(y) return (y:sin():eval() * y):sum() end)(x):sum()
  end),
  optimiser("sgd", { lr = 0.1, momentum = 0.9 }, ""),
  optimiser("adam", { lr = 0.1 }, ""),
}
