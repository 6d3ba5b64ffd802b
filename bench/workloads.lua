-- The workloads, as a user would write them. To add one, add an entry here, and a function of the same name and
-- arguments to workloads.py; the peers get their inputs from here.
local mf = require "moonfuse"

---@class bench.Workload
---@field name string
---@field sizes {small: integer, standard: integer, large: integer} `large` is several times a GPU's L2 cache
---@field bound_by_arithmetic boolean? rather than by memory
---@field inputs fun(n: integer): table a list of tensors
---@field run function from the inputs to one or more tensors

local function two_vectors(n) return { mf.random.normal { n }, mf.random.normal { n } } end

local function laplacian(z) return z:roll(1, 1) + z:roll(-1, 1) + z:roll(1, 2) + z:roll(-1, 2) - 4 * z end

---@type bench.Workload[]
return {
  {
    name = "chain",
    sizes = { small = 2 ^ 14, standard = 2 ^ 24, large = 2 ^ 27 },
    inputs = two_vectors,
    run = function(a, b) return 0.5 * a * (1 + mf.tanh(0.79788456 * (a + 0.044715 * a * a * a))) + b end,
  },
  {
    name = "sumsq",
    sizes = { small = 2 ^ 14, standard = 2 ^ 24, large = 2 ^ 27 },
    inputs = two_vectors,
    run = function(a, b) return ((a - b) * (a - b)):sum() end,
  },
  {
    name = "softmax",
    sizes = { small = 128, standard = 4096, large = 8192 },
    inputs = function(n) return { mf.random.normal { n, n } } end,
    run = function(x)
      local e = mf.exp(x - x:max(2, { keepdim = true }))
      return e / e:sum(2, { keepdim = true })
    end,
  },
  {
    name = "grayscott",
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
    name = "nbody",
    bound_by_arithmetic = true,
    sizes = { small = 128, standard = 4096, large = 16384 },
    inputs = function(n) return { mf.random.normal { n, 3 }, mf.random.uniform { n } } end,
    run = function(position, mass)
      local offset = position:unsqueeze(1) - position:unsqueeze(2) -- [i, j, 3]: from body i to body j
      local inverse = mf.rsqrt((offset * offset):sum(3) + 0.01)
      return (offset * (mass * inverse * inverse * inverse):unsqueeze(3)):sum(2)
    end,
  },
  {
    name = "particles",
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
