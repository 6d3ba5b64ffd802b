-- Work that goes to a library or to precompiled loops, and to threads.
local mf = require "moonfuse"

--- Distinct values that need no kernel.
local function filled(shape, dtype)
  local count, list = 1, {}
  for _, size in ipairs(shape) do count = count * size end
  for i = 1, count do list[i] = math.sin(i) end
  return mf.tensor(list, { dtype = dtype }):reshape(shape)
end

local function threaded(name, faults, f)
  return { name = name .. " on threads", threads = 3, cpu = faults, cuda = "", body = function(step)
    return { step(function() return f():flatten()[-1] end) }
  end }
end

local function ones(...) return mf.ones(...):eval() end

return {
  { name = "products", cuda = "memory gpu gpu_memory gpu_loss", body = function(step)
    local a, batch = filled { 3, 4 }, filled { 2, 4, 4 }
    return step(function() return { a:matmul(a:t()), batch:matmul(batch) } end)
  end },

  { name = "products by other names", cuda = "", body = function(step)
    local a, z = filled { 3, 4 }, filled({ 8, 8 }, "c64")
    return step(function()
      return { mf.einsum("ij,kj,k->i", a, a, a:t()[1]), mf.outer(a[1], a[2]), mf.dot(a[1], a[2]), z:matmul(z),
        a:astype("f16"):matmul(a:astype("f16"):t()) }
    end)
  end },

  { name = "transforms", cuda = "memory gpu gpu_memory gpu_loss", body = function(step)
    local x = filled { 3, 6 }
    return step(function() return mf.fft.irfft2(mf.fft.rfft2(x)) end)
  end },

  { name = "transforms of awkward lengths", cuda = "", body = function(step)
    local x = filled({ 5 }, "f64")
    return step(function()
      return { mf.fft.fft(x, { n = 34 })[2], mf.fft.fft(x, { n = 127 })[2], mf.fft.rfft(x, { n = 33 })[2],
        mf.fft.fftshift(mf.fft.fftfreq(4)), mf.fft.rfft(x, { n = 16384 })[2] }
    end)
  end },

  { name = "sorts and scans", body = function(step)
    local x = filled { 2, 5 }
    return step(function() return { x:sort(), x:cumsum(1), { x:topk(2) } } end)
  end },

  { name = "long sorts and scans", cpu = "", cuda = "gpu_memory", body = function(step)
    local x = filled { 5000 }
    return step(function() return { x:argsort()[1], x:cumsum()[-1] } end)
  end },

  { name = "convolution", cuda = "memory gpu gpu_memory gpu_loss", body = function(step)
    local x, w = filled { 1, 4, 4, 2 }, filled { 3, 3, 2, 2 }
    return step(mf.nn.conv2d, x, w, { padding = { 1, 0, 0, 1 }, stride = 2 })
  end },

  { name = "other windows", cuda = "gpu_memory", body = function(step)
    local x, w, pointwise = filled { 1, 3, 3, 2 }, filled { 2, 2, 2, 1 }, filled { 1, 1, 2, 2 }
    local offsets = filled { 1, 2, 2, 8 }
    return step(function()
      return { mf.nn.max_pool2d(x, { kernel = 2 }), mf.nn.separable_conv2d(x, w, pointwise, { bias = { 1, 2 } }),
        mf.nn.deformable_conv2d(x, w, offsets) }
    end)
  end },

  { name = "attention", body = function(step)
    local x = filled { 2, 3, 4 }
    return step(mf.nn.attention, x, x, x, { causal = true })
  end },

  { name = "norms", cuda = "", body = function(step)
    local x, v = filled { 1, 2, 1, 2 }, mf.tensor { 1, 2 }
    return step(function()
      return mf.nn.batch_norm(mf.nn.group_norm(mf.nn.rms_norm(mf.nn.layer_norm(x, v, v), v), 1, v, v), v, v, v, v)
    end)
  end },

  { name = "layers and losses", cuda = "", body = function(step)
    local w = filled { 3, 3 }
    local hidden = step(function() return mf.nn.gelu(mf.nn.linear(mf.nn.embedding(w, { 3, 1 }), w, w[1])) end)
    local dropped = step(mf.nn.dropout, hidden, 0.25)
    return step(function()
      return mf.nn.cross_entropy(dropped, { 1, 2 }) + mf.nn.mse(hidden:softmax(), mf.nn.softplus(hidden))
    end)
  end },

  threaded("a kernel", "memory thread", function() return mf.range(1, 2 ^ 18):sin():eval() end),
  threaded("a product", "thread", function() return ones(320, 320):matmul(ones(320, 320)) end),
  threaded("a long product", "memory thread", function() return ones(4, 2 ^ 17):matmul(ones(2 ^ 17, 4)) end),
  threaded("a transform", "memory thread", function() return mf.fft.rfft(ones(128, 1024)):abs() end),
  threaded("a sort", "thread", function() return mf.range(2 ^ 19, 1, -1):argsort() end),
  threaded("a scan", "thread", function() return ones(2 ^ 21):cumsum() end),
  threaded("a convolution", "thread", function() return mf.nn.conv2d(ones(8, 32, 32, 32), ones(3, 3, 32, 32)) end),
  threaded("attention", "thread", function()
    local x = ones(8, 256, 32)
    return mf.nn.attention(x, x, x)
  end),
}
