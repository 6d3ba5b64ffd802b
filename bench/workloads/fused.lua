-- The six workloads of the headline.
local mf = require "moonfuse"

local function two_vectors(n) return { mf.random.normal { n }, mf.random.normal { n } } end

local function laplacian(z) return z:roll(1, 1) + z:roll(-1, 1) + z:roll(1, 2) + z:roll(-1, 2) - 4 * z end

---@type bench.Group
return {
  name = "fused", title = "Fused workloads", mean_target = 3, target = 1, has_floor = true,
  {
    name = "chain", title = "a GELU and an add, 2²⁴ elements", of_copy = true,
    sizes = { small = 2 ^ 14, standard = 2 ^ 24, large = 2 ^ 27 },
    inputs = two_vectors,
    run = function(a, b) return 0.5 * a * (1 + mf.tanh(0.79788456 * (a + 0.044715 * a * a * a))) + b end,
  },
  {
    name = "sumsq", title = "a sum of squared differences, 2²⁴", of_copy = true,
    sizes = { small = 2 ^ 14, standard = 2 ^ 24, large = 2 ^ 27 },
    inputs = two_vectors,
    run = function(a, b) return ((a - b) * (a - b)):sum() end,
  },
  {
    name = "softmax", title = "rows of 4096²", of_copy = true,
    sizes = { small = 128, standard = 4096, large = 8192 },
    inputs = function(n) return { mf.random.normal { n, n } } end,
    run = function(x)
      local e = mf.exp(x - x:max(2, { keepdim = true }))
      return e / e:sum(2, { keepdim = true })
    end,
  },
  {
    name = "grayscott", title = "one step of two 1024² fields", of_copy = true,
    sizes = { small = 64, standard = 1024, large = 8192 },
    inputs = function(n) return { mf.random.uniform { n, n }, mf.random.uniform { n, n } } end,
    run = function(u, v)
      local feed, kill = 0.035, 0.065
      local reaction = u * v * v
      return u + 0.16 * laplacian(u) - reaction + feed * (1 - u),
        v + 0.08 * laplacian(v) + reaction - (feed + kill) * v
    end,
  },
  {
    name = "nbody", title = "all pairs of 4096 bodies",
    operations = function(n) return 19 * n * n end,
    sizes = { small = 128, standard = 4096, large = 16384 },
    inputs = function(n) return { mf.random.normal { n, 3 }, mf.random.uniform { n } } end,
    run = function(position, mass)
      local offset = position:unsqueeze(1) - position:unsqueeze(2) -- [i, j, 3]: from body i to body j
      local inverse = mf.rsqrt((offset * offset):sum(3) + 0.01)
      return (offset * (mass * inverse * inverse * inverse):unsqueeze(3)):sum(2)
    end,
  },
  {
    name = "particles", title = "integrate, clip and bounce, 10⁶ × 3", of_copy = true,
    sizes = { small = 1000, standard = 1e6, large = 2e7 },
    inputs = function(n)
      local position = mf.random.uniform({ n, 3 }, { low = -1, high = 1 })
      return { position, mf.random.normal { n, 3 }, mf.tensor { 0, -9.8, 0 } }
    end,
    run = function(position, velocity, gravity)
      -- A power of two, so that a peer that contracts to fma bounces the same particles.
      local dt = 1 / 64
      velocity = velocity + gravity * dt
      position = position + velocity * dt
      return position:clip(-1, 1), mf.where(position:abs():gt(1), -0.9 * velocity, velocity)
    end,
  },
}
