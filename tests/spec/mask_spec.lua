local expect = require "support.expect"
local mf = require "moonfuse"
local rows = require "support.rows"

local function check_positions(length, is_true)
  local mask, flags = rows.make({ length }, "bool", is_true)
  local want = {}
  for i, flag in ipairs(flags) do want[#want + 1] = flag and i or nil end
  expect.equal(rows.flat(mask:nonzero()), want, length .. " flags")
end

local function coin() return math.random(3) == 1 end

describe("masks", function()
  before_each(function() math.randomseed(8) end)

  it("give their positions on both sides of each step of a scan", function()
    for _, length in ipairs { 1, 4, 5, 127, 128, 129, 1024, 1025, 3000 } do
      check_positions(length, coin)
      check_positions(length, function() return true end)
      check_positions(length, function(i) return i == 1 end)
      check_positions(length, function(i) return i == length end)
    end
  end)

  it("give their positions across the CPU's chunks, alone and on several threads", function()
    rows.with_threads(mf.device() == "cpu" and { 1, 4 } or { 1 }, function()
      check_positions(2 * 65536 + 1, coin)
      check_positions(3 * 65536, function(i) return i == 65536 or i == 2 * 65536 + 1 end)
    end)
  end)

  it("select values that no later write changes", function()
    local x = mf.tensor { 1, -2, 3, -4, 5, 6 }
    local mask = x:gt(0)
    local positive = x[mask]
    mask[1], x[3] = false, 0
    expect.equal(positive, { 1, 3, 5, 6 })
    positive[1] = 9
    expect.equal(x, { 1, -2, 0, -4, 5, 6 })
  end)

  it("read and write in the same order, also through a transpose", function()
    local x = mf.tensor { { 1, -2, 3 }, { -4, 5, -6 } }:t()
    local mask = x:lt(0)
    expect.equal(x[mask], { -4, -2, -6 })
    x[mask] = x[mask] * -10
    expect.equal(x, { { 1, 40 }, { 20, 5 }, { 3, 60 } })
  end)

  it("must have the shape of the first axes", function()
    local x = mf.ones(2, 3)
    local function read(shape) return function() return x[mf.ones(shape, { dtype = "bool" })] end end
    expect.error("SHAPE_MISMATCH", { op = "index", operand = "mask", expected = { 2 }, actual = { 3 } }, read { 3 })
    expect.error("SHAPE_MISMATCH", { expected = { 2, 3 }, actual = { 2, 1 } }, read { 2, 1 })
    expect.error("SHAPE_MISMATCH", { expected = { 2, 3 }, actual = { 2, 3, 1 } }, read { 2, 3, 1 })
    expect.error("LIMIT_EXCEEDED", { what = "rank", limit = 8, actual = 9 },
      function() return mf.ones(1, 1, 1, 1, 1, 1, 1, 1)[mf.tensor(true)] end)
  end)
end)
