-- No random value leaves its bounds by rounding. The ranges are so narrow that many draws would.
local catalogue = require "support.catalogue"
local dtypes = require "support.dtypes"
local expect = require "support.expect"
local mf = require "moonfuse"

local DRAWS = 2000

-- The distinct values, in order.
local function distinct(x)
  local seen, list = {}, {}
  for _, value in ipairs(x:totable()) do
    if not seen[value] then seen[value], list[#list + 1] = true, value end
  end
  table.sort(list)
  return list
end

before_each(function() mf.random.seed(31) end)

for _, dtype in ipairs(catalogue.is_wide and { "f16", "bf16", "f32", "f64" } or { "bf16", "f32" }) do
  local info = dtypes.info[dtype]
  local step, tiny, highest = info.epsilon, 2 ^ info.lowest, 2 ^ info.highest * (2 - info.epsilon)
  local function draw(low, high)
    return distinct(mf.random.uniform({ DRAWS }, { low = low, high = high, dtype = dtype }))
  end

  describe("uniform " .. dtype, function()
    it("gives each value from low, and stops short of high", function()
      expect.equal(draw(1, 1 + step), { 1 })
      expect.equal(draw(1, 1 + 3 * step), { 1, 1 + step, 1 + 2 * step })
      expect.equal(draw(1 - step, 1), { 1 - step, 1 - step / 2 })
      expect.equal(draw(-1 - 2 * step, -1), { -1 - 2 * step, -1 - step })
      expect.equal(draw(-tiny, 0), { -tiny })
      expect.equal(draw(0, tiny), { 0 })
      expect.equal(draw(highest - 2 ^ info.highest * step, highest), { highest - 2 ^ info.highest * step })
    end)

    it("stays within bounds that are far apart, or that the dtype lacks", function()
      local ranges = { { 0, 1 }, { -1, 0 }, { -highest, highest }, { -4 * tiny, 4 * tiny }, { 0.1, 0.1 + step },
        { 100.1, 100.1 + 256 * step }, { -0.3 - step, -0.3 } }
      for _, range in ipairs(ranges) do
        local list = draw(unpack(range))
        assert(#list > 1 and list[1] >= range[1] and list[#list] < range[2], table.concat(range, " to "))
      end
    end)
  end)
end

local WHOLE = { "bool", "u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64" }
for _, dtype in ipairs(catalogue.is_wide and WHOLE or { "i64" }) do
  it("integers in " .. dtype .. " reach both bounds at each end of its range, and pass neither", function()
    local info = dtypes.info[dtype]
    local high = info.bits == 64 and 2LL ^ 63 - 1 or info.max or info.digits and 2 ^ info.digits or 1
    local low = dtype == "i64" and -high - 1 or info.min or info.digits and -high or 0
    for _, from in ipairs { low, high - 1 } do
      local x = mf.random.integers(from, from + 1, { DRAWS }, { dtype = dtype }):astype("i64")
      expect.equal(distinct(x - from), { 0, 1 })
    end
  end)
end

for _, dtype in ipairs(catalogue.is_wide and { "f16", "bf16", "f32", "f64" } or {}) do
  it("indices and masks drawn for " .. dtype .. " keep to their ranges", function()
    local logits = mf.tensor({ -1 / 0, 6e4, 6e4, -1 / 0 }, { dtype = dtype }):expand { DRAWS, 4 }
    expect.equal(distinct(mf.random.categorical(logits)), { 2, 3 })
    expect.equal(mf.random.permutation(256, { dtype = dtype }):sort(), mf.range(1, 256))
    local ones = mf.ones({ DRAWS }, { dtype = dtype })
    expect.equal({ distinct(mf.nn.dropout(ones, 0)), distinct(mf.nn.dropout(ones, 1)) }, { { 1 }, { 0 } })
  end)
end
