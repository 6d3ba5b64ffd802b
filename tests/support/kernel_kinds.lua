-- One program of each kind that the CUDA back end shapes differently. The specs share them, and so their kernels.
local mf = require "moonfuse"

local kinds = {}

local function laplacian(z) return z:roll(1, 1) + z:roll(-1, 1) + z:roll(1, 2) + z:roll(-1, 2) - 4 * z end

function kinds.elementwise(a, b) return a * b + a end
function kinds.sliced(a, from) return a[{ { from, -1 } }] * 2 end
function kinds.biased(x, bias) return x + bias end
function kinds.rolled(x, shift) return x:roll(shift, 2):roll(3, 1) end
function kinds.joined(a, b) return mf.concat({ a, b }, 2) end
function kinds.transposed_load(a, b) return a + b:transpose(1, 2) end
function kinds.transposed_store(a, b) return (a * b):transpose(1, 2) end
function kinds.squares(a, b) return ((a - b) * (a - b)):sum() end
function kinds.row_sums(x) return x:sum(2) end
function kinds.column_sums(x) return x:sum(1) end
function kinds.middle_maxima(x) return x:max(2) end
function kinds.softmax(x) return mf.nn.softmax(x) end
function kinds.layer_norm(x, weight, bias) return mf.nn.layer_norm(x, weight, bias) end
function kinds.running_sums(x) return x:cumsum(2) end
function kinds.pooled(x) return mf.nn.max_pool2d(x, { kernel = 2 }) end
function kinds.diffusion(u) return u + 0.16 * laplacian(u) end

function kinds.particles(position, velocity, gravity)
  velocity = velocity + gravity * 0.125
  return position + velocity * 0.125, velocity
end

function kinds.stencil_3d(x)
  local low, middle, high = { 1, -3 }, { 2, -2 }, { 3, -1 }
  return x[{ low, middle, middle }] + x[{ high, middle, middle }] + x[{ middle, low, middle }]
    + x[{ middle, high, middle }] + x[{ middle, middle, low }] + x[{ middle, middle, high }]
end

--- Arguments for one of those, on the GPU and on the CPU. Each table becomes stored data of that shape.
function kinds.arguments(list, dtype)
  local on_gpu, on_cpu = {}, {}
  for i, item in ipairs(list) do
    on_gpu[i], on_cpu[i] = item, item
    if type(item) == "table" then
      on_cpu[i] = mf.random.uniform(item, { device = "cpu" }):astype(dtype or "f32"):eval()
      on_gpu[i] = on_cpu[i]:to("cuda"):eval()
    end
  end
  return on_gpu, on_cpu
end

--- It is an error for a list of results from the GPU to differ from the CPU's by more than a sum's order can make it.
function kinds.expect_agreement(got, want, label)
  assert(#got == #want)
  for i = 1, #want do
    assert(mf.allclose(got[i]:to("cpu"), want[i], { rtol = 1e-5, atol = 1e-5 }), "a wrong result for " .. label)
  end
end

return kinds
