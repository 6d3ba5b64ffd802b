-- Fused workloads of the same kinds as the six, with what a runtime tuned for those alone would miss: odd sizes, short
-- last axes, reductions over other axes, and other transcendental functions.
local mf = require "moonfuse"

local normal = mf.random.normal

local VECTOR = { small = 10007, standard = 5000011, large = 100000007 }
local ROWS = { small = 1009, standard = 1000003, large = 20000003 }

local function between(low, high, shape) return mf.random.uniform(shape, { low = low, high = high }) end

local function normal_cdf(x) return 0.5 * (1 + mf.erf(x * 0.70710678)) end

---@type bench.Group
return {
  name = "kindred", title = "Fused workloads of the same kinds", mean_target = 2, target = 1, has_floor = true,
  {
    name = "swish", title = "scale, shift and x · sigmoid(x), 3001 × 3331",
    sizes = { small = 101, standard = 3001, large = 10007 },
    inputs = function(n) return { normal { n, n + 330 }, normal { n + 330 }, normal { n, 1 } } end,
    run = function(x, scale, shift)
      local y = x * scale + shift
      return y * mf.nn.sigmoid(y)
    end,
  },
  {
    name = "waves", title = "sin and cos, 5,000,011",
    sizes = VECTOR,
    inputs = function(n) return { between(-20, 20, { n }), between(-20, 20, { n }) } end,
    run = function(x, y) return mf.sin(x) * mf.cos(y) + 0.5 * mf.sin(x + 2 * y) end,
  },
  {
    name = "divergence", title = "a sum of p · log(p / q), 5,000,011",
    sizes = VECTOR,
    inputs = function(n) return { between(0.01, 1, { n }), between(0.01, 1, { n }) } end,
    run = function(p, q) return (p * mf.log(p / q)):sum() end,
  },
  {
    name = "gamma", title = "a tone curve with pow, 5,000,011",
    sizes = VECTOR,
    inputs = function(n) return { between(0.01, 4, { n }) } end,
    run = function(x) return 1.055 * (x / (1 + x)) ^ 0.4167 - 0.055 end,
  },
  {
    name = "options", title = "Black-Scholes with erf, log and exp, 5,000,011",
    sizes = VECTOR,
    inputs = function(n) return { between(5, 30, { n }), between(1, 100, { n }), between(0.25, 10, { n }) } end,
    run = function(price, strike, years)
      local rate, volatility = 0.02, 0.3
      local spread = volatility * mf.sqrt(years)
      local d = (mf.log(price / strike) + (rate + volatility * volatility / 2) * years) / spread
      return price * normal_cdf(d) - strike * mf.exp(-rate * years) * normal_cdf(d - spread)
    end,
  },
  {
    name = "polar", title = "radius and atan2, 1,000,003 × 2",
    sizes = ROWS,
    inputs = function(n) return { normal { n, 2 } } end,
    run = function(points)
      local x, y = points[{ {}, 1 }], points[{ {}, 2 }]
      return mf.stack({ mf.sqrt(x * x + y * y), mf.atan2(y, x) }, 2)
    end,
  },
  {
    name = "unit5", title = "rows to unit length, 1,000,003 × 5",
    sizes = ROWS,
    inputs = function(n) return { normal { n, 5 } } end,
    run = function(x) return x / mf.sqrt((x * x):sum(2, { keepdim = true })) end,
  },
  {
    name = "softmax7", title = "rows of 1,000,003 × 7",
    sizes = ROWS,
    inputs = function(n) return { normal { n, 7 } } end,
    run = function(x) return x:softmax() end,
  },
  {
    name = "distance16", title = "distances between rows, 500,009 × 16",
    sizes = { small = 1009, standard = 500009, large = 8000009 },
    inputs = function(n) return { normal { n, 16 }, normal { n, 16 } } end,
    run = function(a, b) return mf.sqrt(((a - b) * (a - b)):sum(2)) end,
  },
  {
    name = "heat3d", title = "a 7-point stencil by slicing, 199 × 203 × 211",
    sizes = { small = 19, standard = 199, large = 499 },
    inputs = function(n) return { normal { n, n + 4, n + 12 } } end,
    run = function(u)
      local before, middle, after = { 1, -3 }, { 2, -2 }, { 3, -1 }
      local centre = u[{ middle, middle, middle }]
      local around = u[{ before, middle, middle }] + u[{ after, middle, middle }]
        + u[{ middle, before, middle }] + u[{ middle, after, middle }]
        + u[{ middle, middle, before }] + u[{ middle, middle, after }]
      return centre + 0.1 * (around - 6 * centre)
    end,
  },
  {
    name = "standardise", title = "mean and variance over the first axis, 8191 × 1021",
    sizes = { small = 31, standard = 8191, large = 131071 },
    inputs = function(n) return { normal { n, 1021 } } end,
    run = function(x) return (x - x:mean(1)) / mf.sqrt(x:var(1) + 1e-5) end,
  },
  {
    name = "logsumexp", title = "over the middle axis, 127 × 257 × 263",
    sizes = { small = 2, standard = 127, large = 2003 },
    inputs = function(n) return { normal { n, 257, 263 } } end,
    run = function(x) return x:logsumexp(2) end,
  },
}
