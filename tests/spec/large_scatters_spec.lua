-- Scatters that are large enough for the CPU to share, vectorise or prefetch. Repeats must still land in order.
local expect = require "support.expect"
local mf = require "moonfuse"
local rows = require "support.rows"

local CPU = { device = "cpu", dtype = "f64" }

--- Adds in order, in Lua. `x`, `indices` and `values` are matrices.
local function added(x, indices, values, axis)
  local sums, places, terms = x:totable(), indices:totable(), values:totable()
  for i, row in ipairs(places) do
    for j, place in ipairs(row) do
      local r, c = axis == 1 and place or i, axis == 1 and j or place
      sums[r][c] = sums[r][c] + terms[i][j]
    end
  end
  return sums
end

local function check(shape, index_shape, value_shape, axis)
  local x, values = mf.eval(mf.random.normal(shape, CPU), mf.random.normal(value_shape, CPU))
  local indices = mf.random.integers(1, shape[axis], index_shape, { device = "cpu" }):eval():expand(value_shape)
  local want = mf.tensor(added(x, indices, values, axis), CPU)
  rows.with_threads({ 1, 3 }, function() assert.is_true(x:scatter_add(indices, values, axis):eq(want):all()) end)
end

describe("a large scatter_add on the CPU", function()
  before_each(function() mf.random.seed(11) end)

  it("adds in order within each row", function() check({ 37, 50 }, { 37, 6001 }, { 37, 6001 }, 2) end)
  it("adds in order within each column", function() check({ 50, 37 }, { 6001, 37 }, { 6001, 37 }, 1) end)
  it("adds whole rows in order", function() check({ 50, 37 }, { 6001, 1 }, { 6001, 37 }, 1) end)
  it("adds in order into more than the cache holds", function() check({ 1, 2 ^ 18 }, { 1, 9001 }, { 1, 9001 }, 2) end)
end)

describe("the check of many indices", function()
  it("finds one that is out at either end, however far", function()
    local x = mf.ones(5)
    for _, case in ipairs { { "i64", 0 }, { "i64", 6 }, { "i64", -2 ^ 63 }, { "u64", 2 ^ 63 }, { "i64", -1 } } do
      local indices = mf.full({ 3000 }, 5, { dtype = case[1] }):eval()
      expect.equal(x:take(indices):sum(), 3000)
      indices[2999] = case[2]
      expect.error("INDEX_OUT_OF_BOUNDS", { size = 5 }, function() x:take(indices) end)
    end
  end)
end)
