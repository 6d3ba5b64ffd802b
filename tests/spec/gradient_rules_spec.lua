-- Gradients of real operations match finite differences. One check takes many operations, so that they share kernels.
local ffi = require "ffi"
local mf = require "moonfuse"
local C = require "moonfuse.library"
local expect = require "support.expect"
local fixtures = require "support.fixtures"
local gradients = require "support.gradients"

local check, check_formula, sample = gradients.check, gradients.check_formula, gradients.sample

local FIRST_ORDER = { order = 1 }

--- The function that applies each operation of one of C's lists that gives real numbers here.
local function all_of(name_of, count, ...)
  local operations = {}
  for op = 0, count - 1 do
    local operation = mf[ffi.string(name_of(op))]
    local accepted, result = pcall(operation, ...)
    if accepted and mf.is_tensor(result) and result:dtype() == "f64" then operations[#operations + 1] = operation end
  end
  return function(...)
    local results = {}
    for i, operation in ipairs(operations) do results[i] = operation(...) end
    return unpack(results)
  end, #operations
end

describe("gradients match finite differences for", function()
  it("every unary operation", function()
    local f, count = all_of(C.mf_unary_name, C.MF_UNARY_COUNT, sample {})
    assert.is_true(count >= 31)
    check_formula(f, { { 0.13 }, { 0.55 }, { 0.9 } })
  end)

  it("every binary operation", function()
    local f, count = all_of(C.mf_binary_name, C.MF_BINARY_COUNT, sample {}, sample {})
    assert.is_true(count >= 10)
    check_formula(f, { { 0.7, 1.9 }, { 2.6, 0.8 }, { 1.5, -1.3 } })
  end)

  it("choices, and powers of negative numbers", function()
    check_formula(function(x, y)
      return mf.where(x:gt(y), x * y, y:abs()), x:clip(y - 0.5, 0.6), x ^ 3, x ^ -2, x ^ 11, (x + 1) ^ 0.5
    end, { { -0.7, 0.4 }, { -0.3, -0.8 }, { 0.9, -0.2 } })
  end)

  it("every reduction", function()
    local x = sample { 5, 6 }
    local f, count = all_of(C.mf_reduction_name, C.MF_REDUCTION_COUNT, x, 2)
    assert.is_true(count >= 8)
    check(function(p) return p:norm(2, { p = 3 }), p:max(), f(p, 2) end, { x }, FIRST_ORDER)
  end)

  it("products with none, one, two and three zeros", function()
    local rows = { { 2, 3, 4, 5, 1 }, { 2, 0, 4, 5, 1 }, { 0, 3, 0, 5, 2 }, { 0, 0, 4, 0, 3 }, { 1, 2, 1, 2, 0 } }
    check(function(x) return x:prod(2) end, { mf.tensor(rows, { dtype = "f64" }) })
  end)

  it("broadcasts, steps, flips and reshapes", function()
    check(function(x, v)
      return x:t():reshape(5, 6) * v, x[{ { 5, 1, -2 }, { 2, 6, 3 } }]:flip(2), x:tril(1), x[2][{ { 3 } }]:expand { 5 }
    end, { sample { 5, 6 }, sample { 6 } }, FIRST_ORDER)
  end)

  it("each rule for the edges, within one period and over many", function()
    check(function(x)
      local results = { x:roll(2, 1), x:tile { 7 }, x:roll(-1, 1):slice(1, 5, 1, -2) }
      for _, mode in ipairs { "constant", "edge", "reflect", "wrap" } do
        results[#results + 1] = x:pad({ { 2, 1 } }, { mode = mode })
      end
      results[#results + 1] = x:pad({ { 17, 13 } }, { mode = "reflect" }):slice(1, 33, 2, -2)
      return unpack(results)
    end, { sample { 5 } }, FIRST_ORDER)
  end)

  it("joins and writes", function()
    check(function(x, v)
      local y = mf.concat { x, v, x * x }
      y[{ { 4, 9, 5 } }] = x[{ { 1, 2 } }] * 3
      y[{ { 15, 11, -1 } }]:mul_(v)
      y[y:lt(-0.5)] = v[{ { 2 } }]:sum()
      return y
    end, { sample { 5 }, sample({ 5 }, { seed = 2 }) }, FIRST_ORDER)
  end)

  it("gathers and scatters, with repeated indices", function()
    local places = mf.tensor({ 2, 5, 2, 1, 2, 5 }, { dtype = "i64" })
    check(function(x, v)
      return x:take(places) * v, x:scatter(places, v), x:scatter_add(places, v)
    end, { sample { 5 }, sample { 6 } }, FIRST_ORDER)
    local labels = mf.tensor({ { 2 }, { 6 }, { 2 }, { 1 }, { 3 } }, { dtype = "i64" })
    check(function(x) return x:gather(labels, 2) end, { sample { 5, 6 } }, FIRST_ORDER)
  end)

  it("matrix products", function()
    check(function(a, b, v)
      return a:matmul(b), v:matmul(b), v:matmul(a:t())
    end, { sample { 2, 3, 5 }, sample({ 5, 2 }, { seed = 2 }), sample { 5 } }, FIRST_ORDER)
  end)
end)

describe("where a function has no derivative, its gradient is PyTorch's:", function()
  local fixture = fixtures.load("gradients")
  local function flat(x) return x - x:stop_gradient() end
  local corners = {
    abs = function(x, y) return x:abs() + mf.complex(x, y):abs() end,
    angle = function(x, y) return mf.complex(x, y):angle() end,
    clip = function(x, y) return x:clip(0, 2) * y + x:clip(y) end,
    extremes = function(x, y) return x:maximum(y) + 3 * x:minimum(y) end,
    norm = function(x, y) return flat(x):norm() + flat(y):norm { p = 3 } + x:norm { p = 0.5 } end,
    pow = function(x, y) return x:abs() ^ y + x ^ 0 + x ^ 2 end,
    prod = function(x, y) return x:prod() + (y - 2):prod() + (y + 1):prod() end,
    std = function(x, y) return (flat(x) + 1):std() + y:std() end,
    ties = function(x, y) return x:abs():min() + (y * (3 - y)):max() end,
  }

  it("for abs, angle, clip, extremes, norms, powers, products and deviations", function()
    local options = { dtype = "f64", device = "cpu" }
    local point = { mf.tensor(fixture.point[1], options), mf.tensor(fixture.point[2], options) }
    for name, want in pairs(fixture.corners) do
      local got = mf.grad(function(p) return corners[name](p[1], p[2]):sum() end)(point)
      expect.close(mf.eval(got), want, 1e-12, name)
    end
  end)
end)
