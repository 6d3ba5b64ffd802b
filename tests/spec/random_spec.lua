local dtypes = require "support.dtypes"
local expect = require "support.expect"
local mf = require "moonfuse"

local COUNT = 8192
-- The samples are seeded, so these five standard errors cannot flake.
local MARGIN = 5 / math.sqrt(COUNT)

local function mean_of(sample, f)
  local total = 0
  for i, value in ipairs(sample) do total = total + f(value, i) end
  return total / #sample
end

local function moment(sample, centre, power)
  return mean_of(sample, function(value) return (value - centre) ^ power end)
end

local function extremes(sample)
  local low, high = math.huge, -math.huge
  for _, value in ipairs(sample) do low, high = math.min(low, value), math.max(high, value) end
  return low, high
end

local function near(got, want, margin)
  expect.at_most(math.abs(got - want), margin, ("the distance from %s to %s"):format(got, want))
end

describe("random", function()
  before_each(function() mf.random.seed(7) end)

  for _, dtype in ipairs{ "f16", "bf16", "f32", "f64" } do
    local epsilon = dtypes.info[dtype].epsilon

    it("uniform " .. dtype .. " has its moments, and never reaches high", function()
      local x = mf.random.uniform({ COUNT }, { dtype = dtype })
      assert.equal(dtype, x:dtype())
      local sample = x:totable()
      local low, high = extremes(sample)
      assert.is_true(low >= 0 and low < 0.01 and high > 0.99 and high < 1)
      near(moment(sample, 0, 1), 1 / 2, 0.29 * MARGIN)
      near(moment(sample, 0.5, 2), 1 / 12, 0.075 * MARGIN)
    end)

    it("uniform " .. dtype .. " stays below a high that is two steps away", function()
      for _, low in ipairs{ 1, -1.5 } do
        local options = { low = low, high = low + 2 * epsilon, dtype = dtype }
        assert.same({ low, low + epsilon }, { extremes(mf.random.uniform({ 256 }, options):totable()) })
      end
    end)

    it("normal " .. dtype .. " has its moments and its tails", function()
      local sample = mf.random.normal({ COUNT }, { dtype = dtype }):totable()
      near(moment(sample, 0, 1), 0, MARGIN)
      near(moment(sample, 0, 2), 1, math.sqrt(2) * MARGIN)
      near(moment(sample, 0, 3), 0, math.sqrt(15) * MARGIN)
      near(moment(sample, 0, 4), 3, math.sqrt(96) * MARGIN)
      local low, high = extremes(sample)
      assert.is_true(low < -3 and low > -7 and high > 3 and high < 7)
    end)
  end

  it("takes a location and a scale", function()
    local uniform = mf.random.uniform({ COUNT }, { low = -3, high = 5 }):totable()
    expect.close({ extremes(uniform) }, { -3, 5 }, 0.01)
    local normal = mf.random.normal({ COUNT }, { mean = 10, std = 0.5 }):totable()
    near(moment(normal, 0, 1), 10, 0.5 * MARGIN)
    near(moment(normal, 10, 2), 0.25, 0.36 * MARGIN)
  end)

  it("gives f64 more digits than f32 has", function()
    local sample = mf.random.uniform({ 64 }, { dtype = "f64" }):totable()
    assert.equal(1, mean_of(sample, function(value) return value * 2 ^ 32 % 1 ~= 0 and 1 or 0 end))
  end)

  it("integers are i64, and even over both bounds", function()
    local x = mf.random.integers(-2, 3, { COUNT })
    assert.equal("i64", x:dtype())
    local sample = x:totable()
    assert.same({ -2, 3 }, { extremes(sample) })
    for face = -2, 3 do
      near(mean_of(sample, function(value) return value == face and 1 or 0 end), 1 / 6, 0.38 * MARGIN)
    end
  end)

  it("integers span a single value, a whole dtype, or a range that would bias a remainder", function()
    expect.equal(mf.random.integers(5, 5, { 3 }), { 5, 5, 5 })
    assert.same({ -128, 127 }, { extremes(mf.random.integers(-128, 127, { COUNT }, { dtype = "i8" }):totable()) })
    local function share_below(limit, x)
      return mean_of(x:totable(), function(value) return tonumber(value) < limit and 1 or 0 end)
    end
    local largest = 9223372036854775807LL
    near(share_below(0, mf.random.integers(-largest - 1, largest, { COUNT })), 1 / 2, 0.5 * MARGIN)
    near(share_below(2 ^ 30, mf.random.integers(0, 3 * 2 ^ 30, { COUNT })), 1 / 3, 0.5 * MARGIN)
    near(share_below(-2 ^ 62, mf.random.integers(-largest, 2 ^ 62, { COUNT })), 1 / 3, 0.5 * MARGIN)
  end)

  it("correlates neither neighbours, nor calls, nor seeds", function()
    local function correlation(a, b, lag)
      return mean_of(a, function(value, i) return value * b[(i - 1 + lag) % COUNT + 1] end)
    end
    local first, second = mf.random.normal{ COUNT }:totable(), mf.random.normal{ COUNT }:totable()
    mf.random.seed(8)
    local reseeded = mf.random.normal{ COUNT }:totable()
    for lag = 0, 4 do
      near(correlation(first, first, lag + 1), 0, MARGIN)
      near(correlation(first, second, lag), 0, MARGIN)
      near(correlation(first, reseeded, lag), 0, MARGIN)
    end
  end)

  it("repeats after a seed, in whatever order the results are read", function()
    local a, b = mf.random.uniform{ 9 }:totable(), mf.random.normal{ 9 }:totable()
    mf.random.seed(7)
    local lazy_a, lazy_b = mf.random.uniform{ 9 }, mf.random.normal{ 9 }
    mf.random.seed(99)
    expect.identical(lazy_b, b)
    expect.identical(lazy_a, a)
  end)

  it("gives the same values whatever they are fused into", function()
    local uses = {
      function(x) return x:t():reshape{ 5, 7 } end,
      function(x) return x:slice(2, 7, 1, -2):roll(1, 1) end,
      function(x) return x:unsqueeze(1):expand{ 2, 5, 7 }:max(3) end,
      function(x) return x - x:flip(2) end,
    }
    local stored = mf.random.normal{ 5, 7 }:eval()
    for _, use in ipairs(uses) do
      mf.random.seed(7)
      expect.identical(use(mf.random.normal{ 5, 7 }), use(stored))
    end
  end)

  it("is the same stream on the CPU as on the default device", function()
    local function draw(device)
      mf.random.seed(7)
      local options = { device = device }
      return mf.random.uniform({ 33 }, options), mf.random.integers(1, 1000, { 33 }, options),
        mf.random.normal({ 33 }, options)
    end
    local here, on_cpu = { draw(mf.device()) }, { draw("cpu") }
    expect.identical({ here[1], here[2] }, { on_cpu[1], on_cpu[2] })
    expect.close(here[3], on_cpu[3], 1e-6)
  end)

  it("makes rank 0 and size 0", function()
    assert.is_number(mf.random.uniform{}:item())
    assert.same({ {}, {} }, mf.random.normal{ 2, 0 }:totable())
  end)

  it("does not advance when a call fails", function()
    expect.error("INVALID_DIMENSION", { dim = -1 }, function() mf.random.uniform{ 4, -1 } end)
    local after_failure = mf.random.uniform{ 4 }
    mf.random.seed(7)
    expect.identical(after_failure, mf.random.uniform{ 4 })
  end)
end)
