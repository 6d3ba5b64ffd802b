-- Single operations, for which each peer has a routine written by hand.
local mf = require "moonfuse"

local normal = mf.random.normal

local SQUARE = { small = 128, standard = 4096, large = 8192 }
local INDICES = { small = 1000, standard = 1e6, large = 5e7 }

---@type bench.Group
return {
  name = "single", title = "Single operations", target = 1, has_floor = true,
  {
    name = "layernorm", title = "rows of 4096²", of_copy = true,
    sizes = SQUARE,
    inputs = function(n) return { normal { n, n }, normal { n }, normal { n } } end,
    run = function(x, gamma, beta) return mf.nn.layer_norm(x, gamma, beta) end,
  },
  {
    name = "colsum", title = "column sums of 4096²",
    sizes = SQUARE,
    inputs = function(n) return { normal { n, n } } end,
    run = function(x) return x:sum(1) end,
  },
  {
    name = "transposed", title = "a + bᵀ, 4096²",
    sizes = SQUARE,
    inputs = function(n) return { normal { n, n }, normal { n, n } } end,
    run = function(a, b) return a + b:t() end,
  },
  {
    name = "cumsum", title = "2²⁴ elements",
    sizes = { small = 2 ^ 14, standard = 2 ^ 24, large = 2 ^ 27 },
    tolerance = 1e-3, -- NumPy keeps its running total in f32
    inputs = function(n) return { normal { n } } end,
    run = function(x) return x:cumsum() end,
  },
  {
    name = "gather", title = "10⁶ random elements of 10⁶",
    sizes = INDICES,
    inputs = function(n) return { normal { n }, mf.random.integers(1, n, { n }) } end,
    run = function(x, indices) return x:take(indices) end,
  },
  {
    name = "scatter_add", title = "10⁶ values to random places in 10⁶",
    sizes = INDICES,
    inputs = function(n) return { normal { n }, mf.random.integers(1, n, { n }), normal { n } } end,
    run = function(x, indices, values) return x:scatter_add(indices, values, 1) end,
  },
}
