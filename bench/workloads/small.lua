-- Work on so little data that the cost is all in the calls.
local mf = require "moonfuse"

local function at_every_size(n) return { small = n, standard = n, large = n } end

local function two_vectors(n) return { mf.random.uniform { n }, mf.random.uniform { n } } end

local particles
for _, workload in ipairs(require "workloads.fused") do
  if workload.name == "particles" then particles = workload end
end

local function axpy(x, y) return x + 0.5 * y end

--- Sinkhorn's iteration. Each step needs all of the one before, so no two fuse.
local function balance(x)
  for step = 1, 20 do x = x / x:sum(2 - step % 2, { keepdim = true }) end
  return x
end

local function compiled(f) return function() return mf.compile(f) end end

---@type bench.Group
return {
  name = "small", title = "Small work",
  {
    name = "small_ops", title = "20 operations on 16 elements and a read, not compiled",
    sizes = at_every_size(16), calls = 1000, default_jit = true,
    peers = { "numpy", "cupy", "torch" }, target = { torch = 3, numpy = 1 },
    inputs = two_vectors,
    run = function(a, b)
      local x = a
      for _ = 1, 10 do x = x * a + b end
      return x[1]
    end,
  },
  {
    name = "small_call", title = "x + 0.5 · y on 4 elements, compiled",
    sizes = at_every_size(4), calls = 1000,
    inputs = two_vectors, run = axpy, prepare = compiled(axpy),
  },
  {
    name = "small_particles", title = "1000 × 3, compiled", target = 5,
    sizes = at_every_size(1000), calls = 1000,
    inputs = particles.inputs, run = particles.run, prepare = compiled(particles.run),
  },
  {
    name = "graph", title = "a compiled frame of 20 kernels on 64 × 64", only = "cuda",
    sizes = at_every_size(64), calls = 1000, target = { torch = 5 }, graph_launches = 1,
    inputs = function(n) return { mf.random.uniform { n, n } } end,
    prepare = function(inputs)
      local frame = mf.compile(balance)
      local results = { frame(inputs[1]) }
      return function(x)
        frame:into(results, x)
        return results[1]
      end
    end,
  },
}
