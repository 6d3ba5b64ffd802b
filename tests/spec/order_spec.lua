local expect = require "support.expect"
local fixtures = require "support.fixtures"
local mf = require "moonfuse"

describe("ordering matches NumPy:", function()
  fixtures.declare(it, "order")
end)

describe("in a compiled function", function()
  it("scans and sorts take rows of any length", function()
    local f = mf.compile(function(x) return x:cumsum(), x:argsort(), (x:topk(2)) end,
      { shapes = { { mf.variable("n", 2, 5000) } } })
    expect.equal({ f(mf.tensor { 3, 1, 2 }) }, { { 3, 4, 6 }, { 2, 3, 1 }, { 3, 2 } })
    local sums, order, top = f(mf.range(3000, 1, -1))
    expect.equal({ sums[3000], order[1], order[3000], top }, { 4501500, 3000, 1, { 3000, 2999 } })
  end)

  it("a permutation takes a variable, and is the one that plain calls would draw", function()
    local shuffle = mf.compile(mf.random.permutation, { shapes = { mf.variable("n", 0, 99) } })
    local function draws(f)
      mf.random.seed(4)
      return { f(20):totable(), f(0):totable(), f(30):totable() }
    end
    expect.equal(draws(shuffle), draws(mf.random.permutation))
  end)

  it("a size cannot depend on data", function()
    expect.error("NO_BUFFER", { op = "nonzero" }, function() mf.compile(mf.nonzero)(mf.ones(3)) end)
    local positive = mf.compile(function(x) return x[x:gt(0)] end)
    expect.error("NO_BUFFER", { op = "index" }, function() positive(mf.ones(3)) end)
  end)
end)
