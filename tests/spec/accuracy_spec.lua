-- Results that must not drift with length, nor vary with threads or fusion.
local dtypes = require "support.dtypes"
local expect = require "support.expect"
local mf = require "moonfuse"
local values = require "support.values"

local TENTH = dtypes.round(0.1, "f32")

describe("a long reduction", function()
  it("does not drift over everything, along rows or down columns", function()
    local tenths = mf.full({ 2 ^ 20 }, 0.1):eval()
    expect.close(tenths:sum(), 2 ^ 20 * TENTH, 2e-6)
    expect.close(tenths:mean() * 10, 1, 2e-6)
    expect.close(tenths:reshape{ 2, -1 }:sum(2)[2], 2 ^ 19 * TENTH, 2e-6)
    expect.close(tenths:reshape{ -1, 8 }:sum(1)[8], 2 ^ 17 * TENTH, 2e-6)
    expect.close(tenths:reshape{ -1, 2 }:sum(1)[1], 2 ^ 19 * TENTH, 2e-6)
  end)

  it("of halves accumulates in f32", function()
    for _, dtype in ipairs{ "f16", "bf16" } do
      local ones = mf.ones({ 8192, 5 }, { dtype = dtype }):eval()
      expect.equal({ ones:sum(), ones:sum(1)[5], ones:mean() }, { 40960, 8192, 1 }, dtype)
      expect.equal(ones:t():matmul(ones)[5][1], 8192, dtype)
    end
  end)

  it("of halves has a mean though the sum is out of range", function()
    expect.equal(mf.full({ 3000 }, 1000, { dtype = "f16" }):eval():mean(), 1000)
  end)

  it("counts bytes and booleans past their own range", function()
    local bytes = mf.full({ 70000 }, 255, { dtype = "u8" }):eval()
    expect.equal({ bytes:sum(), bytes:gt(0):sum() }, { 255 * 70000, 70000 })
  end)

  it("finds a small variance beside a large mean", function()
    local x = mf.tensor(values.generate({ 9000 }, function(i) return 30000 + i % 3 end))
    expect.close({ x:var(), x:std{ ddof = 1 } }, { 2 / 3, math.sqrt(6000 / 8999) }, 1e-4)
  end)

  it("gives the first of tied extremes, and the first NaN", function()
    local data = values.generate({ 70000 }, function() return 0 end)
    data[40001], data[40009], data[69999] = 5, 5, 5
    local x = mf.tensor(data)
    expect.equal(mf.eval{ x:argmax(), x:argmin(), x:max(), x:min() }, { 40001, 1, 5, 0 })
    data[50003], data[66000] = 0 / 0, 0 / 0
    x = mf.tensor(data)
    expect.equal(mf.eval{ x:argmax(), x:argmin(), x:max(), x:min() }, { 50003, 50003, 0 / 0, 0 / 0 })
  end)
end)

describe("the bits of a result on the CPU", function()
  it("are the same at any thread count", function()
    local original = mf.config().threads
    finally(function() mf.config{ threads = original } end)
    local function results(threads)
      mf.config{ threads = threads }
      mf.random.seed(3)
      local x = mf.random.normal({ 701, 523 }, { device = "cpu" }):eval()
      local places = mf.random.integers(1, 5, { x:numel() }, { device = "cpu" })
      local tensors = {
        x:sum(), x:var(), x:sum(1), x:tanh():sum(2), x:reshape{ 1, -1 }:sum(2), (x:exp() * x:roll(1, 2)):eval()[-1],
        mf.zeros({ 5 }, { device = "cpu" }):scatter_add(places, x:flatten(), 1),
        mf.zeros({ 5 }, { device = "cpu" }):scatter(places, x:flatten(), 1),
      }
      for i, tensor in ipairs(tensors) do tensors[i] = tensor:flatten():totable() end
      return tensors
    end
    local alone = results(1)
    for _, threads in ipairs{ 2, 3, 7 } do expect.identical(results(threads), alone, threads .. " threads") end
  end)
end)

describe("fusion", function()
  local nan, inf = 0 / 0, math.huge

  for _, dtype in ipairs{ "f16", "bf16", "f32", "f64" } do
    it("changes no bit of " .. dtype, function()
      local data = values.generate({ 37 }, function(i) return math.sin(i) * 3 end)
      data[1], data[2], data[3], data[4] = -0.0, inf, nan, 6e-8
      local x = mf.tensor(data, { dtype = dtype })
      local function compute(stage) return stage(stage(stage(stage(x * x) - x):tanh()) / 3) + x end
      expect.identical(compute(function(y) return y end), compute(mf.eval))
    end)
  end

  it("contracts no product and sum", function()
    local x, y = mf.tensor{ 1 + 2 ^ -12 }, mf.tensor{ 1 + 2 ^ -11 }
    expect.equal(x * x - y, { 0 })
  end)

  it("keeps the IEEE result of what looks like an identity", function()
    local x = mf.tensor{ -0.0, -inf, nan, -3 }
    local results = mf.eval{ x + 0, x * 0, 0 - x, x - x, x / x, x:eq(x), (x + 2 ^ 30) - 2 ^ 30 }
    expect.identical(results, {
      { 0, -inf, nan, -3 }, { -0.0, nan, nan, -0.0 }, { 0, inf, nan, 3 }, { 0, nan, nan, 0 }, { nan, nan, nan, 1 },
      { true, true, false, true }, { 0, -inf, nan, 0 },
    })
  end)

  it("divides by a number, and does not multiply by its reciprocal", function()
    local data = values.generate({ 64 }, function(i) return i end)
    expect.equal(mf.tensor(data, { dtype = "f64" }) / 49, values.generate({ 64 }, function(i) return i / 49 end))
  end)

  it("keeps each cast of a chain", function()
    local x = mf.tensor{ 2049, -1.75, 300 }
    expect.equal(x:astype("f16"):astype("f32"), { 2048, -1.75, 300 })
    expect.equal(x:astype("i32"):astype("u8"):astype("f32"), { 1, 255, 44 })
  end)

  it("applies a function to the padding only if the padding came first", function()
    local x = mf.tensor{ 1, 2 }
    expect.equal({ (1 / x):pad{ { 1, 1 } }, 1 / x:pad{ { 1, 1 } } }, { { 0, 1, 0.5, 0 }, { inf, 1, 0.5, inf } })
  end)
end)
