local expect = require "support.expect"
local mf = require "moonfuse"
local rows = require "support.rows"

local function running(combine)
  return function(row)
    for i = 2, #row do row[i] = combine(row[i - 1], row[i]) end
    return row
  end
end

local function random_sign() return math.random(0, 1) * 2 - 1 end

-- Every partial result of these elements is exact, whatever the order.
local SCANS = {
  cumsum = { element = function() return math.random(-9, 9) end, want = running(function(a, b) return a + b end) },
  cumprod = { element = random_sign, want = running(function(a, b) return a * b end) },
}

local function check(name, shape, axis, dtype)
  local x, flat = rows.make(shape, dtype or "f32", SCANS[name].element)
  local got = x[name](x, axis)
  expect.equal(got:shape(), shape)
  expect.equal(rows.flat(got), rows.map(flat, shape, axis, SCANS[name].want), table.concat(shape, "x"))
end

describe("scans", function()
  before_each(function() math.randomseed(5) end)

  -- A GPU takes runs of 4, steps of 128 and chunks of 1,024. The CPU takes chunks of 65,536, strips of 512
  -- columns, and chunks of 256 such rows.
  for name in pairs(SCANS) do
    it(name .. " is right on both sides of each step along a row", function()
      for _, length in ipairs { 2, 3, 4, 5, 8, 9, 127, 128, 129, 1023, 1024, 1025, 2049 } do
        check(name, { length }, 1)
        check(name, { 3, length }, 2)
      end
      check(name, { 700, 5 }, 2)
    end)

    it(name .. " is right on both sides of each width across columns", function()
      for _, inner in ipairs { 2, 3, 16, 17, 32, 33, 511, 512, 513 } do check(name, { 2, 33, inner }, 2) end
      for _, length in ipairs { 31, 32, 256, 257, 1100 } do check(name, { length, 33 }, 1) end
    end)
  end

  it("carry from chunk to chunk, alone and on several threads", function()
    rows.with_threads({ 1, 4 }, function(threads)
      if threads > 1 and mf.device() ~= "cpu" then return end
      check("cumsum", { 65536 }, 1)
      check("cumsum", { 2 * 65536 + 1 }, 1, "i64")
      check("cumsum", { 2, 22000, 6 }, 2)
      if mf.device() == "cpu" then check("cumsum", { 513, 515 }, 1) end
    end)
  end)

  it("give the same bits at any number of threads", function()
    local x = mf.random.normal({ 5 * 65536 + 3 }, { dtype = "f64", device = "cpu" }):eval()
    local columns, alone = x[{ { 1, 5 * 65536 } }]:reshape(-1, 4), nil
    rows.with_threads({ 1, 2, 3, 7 }, function(threads)
      local sums = mf.eval { x:cumsum(), columns:cumsum(1):flatten() }
      alone = alone or sums
      for i = 1, 2 do assert(sums[i]:eq(alone[i]):all(), threads .. " threads") end
    end)
  end)

  it("do not drift", function()
    local count = 100000
    local tenth = mf.tensor(0.1):item()
    expect.close(mf.full({ count }, 0.1):cumsum():eval()[count] / (count * tenth), 1, 2 ^ -25)
    local sums = mf.ones({ 8192 }, { dtype = "f16" }):cumsum():eval()
    expect.equal({ sums:dtype(), sums[2048], sums[4096], sums[8192] }, { "f16", 2048, 4096, 8192 })
  end)

  it("keep a product right where a part of it would overflow", function()
    local x, flat = rows.make({ 3000 }, "f64", function(i) return i == 2 and 0 or 1e200 end)
    expect.equal(x:cumprod(), SCANS.cumprod.want(flat))
    local swing = { 2 ^ -1000, 1, 1, 1, 2 ^ 900, 2 ^ 900, 2 ^ -900, 2 ^ -900, 2 ^ -900, 3 }
    expect.equal(mf.tensor(swing, { dtype = "f64" }):cumprod(), SCANS.cumprod.want(swing))
  end)

  it("take views, tables and the last axis by default", function()
    local x = mf.tensor { { 1, 2, 3 }, { 4, 5, 6 } }
    expect.equal(x:cumsum(), { { 1, 3, 6 }, { 4, 9, 15 } })
    expect.equal(x:t():cumsum(), { { 1, 5 }, { 2, 7 }, { 3, 9 } })
    expect.equal(x[2]:cumprod(), { 4, 20, 120 })
    expect.equal(mf.cumsum { 1, 2 }, { 1, 3 })
  end)

  it("read any axis where it lies", function()
    local x = mf.ones(6, 7, 8):eval()
    for axis = 1, 3 do expect.equal(expect.count("launches", function() x:cumsum(axis):eval() end), 1) end
  end)

  it("refuse what they cannot do", function()
    local x = mf.ones(2, 3)
    expect.error("AXIS_OUT_OF_RANGE", { op = "cumsum", axis = 3, ndim = 2 }, function() x:cumsum(3) end)
    expect.error("AXIS_OUT_OF_RANGE", { op = "cumprod", axis = 0, ndim = 2 }, function() x:cumprod(0) end)
    expect.error("AXIS_OUT_OF_RANGE", { axis = -1, ndim = 0 }, function() mf.tensor(1):cumsum() end)
    expect.error("INTEGER_CONVERSION", { param = "axis", value = 1.5 }, function() x:cumsum(1.5) end)
    expect.error("INVALID_ARGUMENT", { param = "argument 3" }, function() x:cumsum(1, 1) end)
  end)
end)
