-- NaN, infinities and signed zeros give what the definitions do, so the same on every device, fused or not.
local catalogue = require "support.catalogue"

local NAN, INF = 0 / 0, math.huge
local SPECIALS = { 0, -0.0, INF, -INF, NAN, 1, -1, 2.5, -0.5 }

local function every_pair(i, j, operand) return SPECIALS[operand == 1 and i or j] end

-- Each gives a row's special element from its column and the length, or nil for an ordinary one.
local ROWS = {
  function() end,
  function() return -0.0 end,
  function(j) return j % 2 == 0 and 0 or -0.0 end,
  function(j) return j == 1 and NAN or nil end,
  function(j, n) return j == n and NAN or nil end,
  function(j, n) return j == n and INF or nil end,
  function(j) return j == 2 and -INF or nil end,
  function(j, n) return j == 1 and INF or j == n and -INF or nil end,
  function() return -INF end,
  function() return NAN end,
}

local function special_rows(length, special_operand)
  return function(i, j, operand)
    return operand == special_operand and ROWS[(i - 1) % #ROWS + 1](j, length) or catalogue.ordinary(i, j, operand)
  end
end

-- Multiplying by 1 changes nothing, but puts the operation in the middle of a kernel.
local function fused(case, x, y)
  local result = case.run(x * 1, y * 1)
  return result:dtype() == "bool" and result or result * 1
end

local function check(cases, dtype, shape, element)
  for _, run in ipairs(catalogue.is_wide and { false, fused } or { false }) do
    catalogue.check(cases, { dtype = dtype, shape = shape, element = element, run = run, has_signed_zeros = true })
  end
end

for _, family in ipairs(catalogue.families) do
  local cases = catalogue.select(family)
  for _, dtype in ipairs(#cases == 0 and {} or catalogue.is_wide and { "f16", "bf16", "f32", "f64" } or { "f32" }) do
    describe(("%s in %s match their definitions"):format(family, dtype), function()
      it("on every pair of special values", function() check(cases, dtype, { #SPECIALS, #SPECIALS }, every_pair) end)
      if family == "elementwise" then return end
      -- Each takes other loops.
      for _, shape in ipairs(catalogue.is_wide and { { 10, 3 }, { 70, 7 }, { 10, 70 } } or { { 10, 70 } }) do
        it(("on %d rows of %d with a few"):format(unpack(shape)), function()
          for operand = 1, 2 do check(cases, dtype, shape, special_rows(shape[2], operand)) end
        end)
      end
    end)
  end
end
