-- Compiled functions and custom kernels.
local mf = require "moonfuse"

local ROWS = { { 1, 2 }, { 3, 4 }, { 5, 6 } }

local SAXPY = { name = "saxpy", params = "float a, const float *x, float *y", body = "y[i] += a * x[i];" }

return {
  { name = "a compiled function", body = function(step)
    local x, target = mf.tensor(ROWS), mf.tensor { 0, 0 }
    local f = mf.compile(function(a, scale) return (a * scale):sum(1) end)
    local first = step(f, x, 2)
    step(f.into, f, { target }, x, 3)
    return { first, target, step(f, x, 4) }
  end },

  { name = "a compiled function that writes", may_stop_midway = true, body = function(step)
    local n, total = mf.variable("n", 1, 100), mf.tensor { 0, 0 }
    local f = mf.compile(function(x, at)
      x:mul_(2)
      total[at] = total[at] + x:sum()
      return x:sum(2)
    end, { shapes = { { n, 2 } } })
    local x, y = mf.tensor(ROWS), mf.tensor { { 7, 8 } }
    step(f.prepare, f, x, 1)
    return { step(f, x, 1), step(f, y, 2), x, y, total }
  end },

  { name = "a compiled function that needs scratch memory after a write", may_stop_midway = true, cuda = "",
    threads = 2, cpu = "memory thread", body = function(step)
    local x = mf.ones(2 ^ 10):eval()
    local f = mf.compile(function()
      x[1] = x[1] + 1
      return mf.fft.rfft(x:expand { 32, 2 ^ 10 }):abs():sum()
    end)
    return { step(f), x[1] }
  end },

  { name = "a compiled function with libraries", cuda = "memory gpu gpu_memory gpu_loss", body = function(step)
    local n = mf.variable("n", 1, 8)
    local f = mf.compile(function(x) return mf.fft.rfft(x:matmul(x[{ { 1, 2 } }])) end, { shapes = { { n + 1, 2 } } })
    local x, y = mf.tensor(ROWS), mf.tensor { { 7, 8 }, { 9, 1 } }
    return { step(f, x), step(f, y), step(f, y) }
  end },

  { name = "a compiled function whose work may be empty", cuda = "memory gpu", body = function(step)
    local x, n = mf.tensor { 1, 2, 3 }, mf.variable("n", 0, 5)
    local f = mf.compile(function(count) return x[{ { 1, count } }] * 2, x * 2 end, { shapes = { n } })
    return { { step(f, 2) }, { step(f, 0) } }
  end },

  { name = "a compiled step of training", cuda = "", body = function(step)
    local params = { w = mf.tensor { 1, 2 } }
    local optimizer = mf.optim.sgd(params, { lr = 0.01, momentum = 0.5 })
    local loss_and_gradients = mf.value_and_grad(function(p, x) return (x * p.w + mf.random.uniform { 2 }):sum() end)
    local f = mf.compile(function(x)
      local loss, gradients = loss_and_gradients(params, x)
      optimizer:step(gradients)
      return loss
    end)
    local x = mf.tensor(ROWS)
    return { step(f, x[1]), step(f, x[2]), params.w }
  end },

  { name = "compiled writes to rows", cuda = "gpu_memory", body = function(step)
    local x, f = mf.tensor(ROWS), mf.compile(function(row) row:add_(1) end)
    step(f, x[1])
    local into_row, total = mf.compile(function(a, b) b:add_(a) return a * 2 end), mf.tensor { 0, 0 }
    step(into_row.into, into_row, { x[2] }, x[3], total)
    return { x, total }
  end },

  { name = "a profile of a compiled function", cuda = "gpu_memory", body = function(step)
    local x, f = mf.tensor(ROWS), mf.compile(mf.exp)
    return { #step(mf.profile, function() return f(x) end) }
  end },

  { name = "a custom kernel", body = function(step)
    local saxpy, x, y = step(mf.kernel, SAXPY), mf.tensor { 1, 2 }, mf.tensor(ROWS)
    local before = y:copy()
    step(saxpy.launch, saxpy, 2, 10, x, y[2])
    step(saxpy.launch, saxpy, 2, 10, { 3, 4 }, x)
    step(saxpy.launch, saxpy, 2, 10, x, x)
    return { x, y, before }
  end },

  { name = "a custom kernel in a compiled function", body = function(step)
    local saxpy, x, y = mf.kernel(SAXPY), mf.tensor { 1, 2 }, mf.tensor { 3, 4 }
    local f = mf.compile(function(a) saxpy:launch(2, a, x + 1, y) end)
    step(f, 2)
    step(f, 3)
    return y
  end },

  { name = "a custom kernel that does not compile", cuda = "memory", body = function(step)
    local broken = mf.kernel { name = "broken", params = "float *y", body = "y[i] = missing;" }
    return { step(function()
      local _, err = pcall(broken.prepare, broken)
      return err.code == "COMPILE_FAILED" or error(err)
    end) }
  end },

  { name = "raw CUDA", cuda = "memory gpu gpu_memory gpu_loss", cpu = "", body = function(step)
    local twice = step(mf.kernel, { name = "twice", params = "float *y", cuda = [[
      __global__ void twice(float *y) { y[threadIdx.x] *= 2; }]] })
    local y, stream = mf.tensor { 1, 2 }, mf.stream()
    step(twice.launch, twice, { grid = 1, block = 2, shared = 65536 }, y, { stream = stream })
    return y
  end },
}
