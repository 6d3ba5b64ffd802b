-- Every operation that adds up a row stays as accurate on a long one as on a short one. The terms are positive and
-- nearly alike, which is the worst case: their rounding errors all lean one way.
local catalogue = require "support.catalogue"
local dtypes = require "support.dtypes"
local expect = require "support.expect"
local matrix = require "support.catalogue.matrix"
local mf = require "moonfuse"

local LENGTH = catalogue.is_thorough and 2 ^ 20 or 2 ^ 15

local function element(_, j) return j % 16 == 0 and 0.2 or 0.1 end

-- A running total in f32 would be off by 3e-4 at the shorter length, and one in a half by half.
local function tolerance(case, dtype)
  if dtypes.is_half(dtype) then return dtypes.info[dtype].epsilon end
  return case.sums == "in f32" and 1e-4 or 4e-6
end

local function by_columns(m, dtype) return catalogue.tensor(matrix.transposed(m), dtype):t() end

for _, family in ipairs(catalogue.families) do
  local cases = catalogue.select(family, function(case) return case.sums end)
  for _, dtype in ipairs(#cases == 0 and {} or catalogue.is_wide and { "f16", "bf16", "f32" } or { "f16" }) do
    for name, tensor in pairs { ["along memory"] = catalogue.tensor, ["across memory"] = by_columns } do
      it(("%s in %s do not drift %s"):format(family, dtype, name), function()
        local floor = 2 ^ dtypes.info[dtype].lowest / dtypes.info[dtype].epsilon
        catalogue.check(cases, {
          shape = { 2, LENGTH }, dtype = dtype, element = element, tensor = tensor,
          tolerance = tolerance, floor = floor,
        })
      end)
    end
  end
end

-- Each adds 4,096 ones into one place, where a total in half precision would stop at 2,048 or 256.
local COUNT = 4096
local function gradient_of(f) return function(one) return mf.grad(function(x) return f(x):sum() end)(one) end end
local function firsts() return mf.ones({ COUNT }, { dtype = "i64" }) end
local function images(x, count, width) return mf.ones({ count, 1, width, 1 }, { dtype = x:dtype() }) end

local GATHERINGS = {
  { "scatter_add", function(one) return (one * 0):scatter_add(firsts(), one, 1) end, is_sample = true },
  { "the gradient of take", gradient_of(function(x) return x:take(firsts()) end) },
  { "the gradient of expand", gradient_of(function(x) return x:expand { COUNT } end) },
  { "the gradient of tile", gradient_of(function(x) return x:tile { COUNT } end) },
  { "the gradient of pad", gradient_of(function(x) return x:pad({ { 0, COUNT - 1 } }, { mode = "edge" }) end) },
  { "the gradient of a kernel", gradient_of(function(x)
    return mf.nn.conv2d(images(x, COUNT / 2, 3), x:expand { 1, 2, 1, 1 }) / 2
  end), is_sample = true },
  { "the gradient of a depthwise kernel", gradient_of(function(x)
    return mf.nn.depthwise_conv2d(images(x, 2, COUNT / 2), x:expand { 1, 1, 1, 1 })
  end) },
  { "the gradient of attention's values", gradient_of(function(x)
    local queries = mf.ones({ COUNT, 1 }, { dtype = x:dtype() })
    return mf.nn.attention(queries, queries:slice(1, 1, 1), x:unsqueeze(1))
  end) },
}

for _, gathering in ipairs(GATHERINGS) do
  if catalogue.is_wide or gathering.is_sample then
    it(gathering[1] .. " totals halves in f32", function()
      for _, dtype in ipairs(catalogue.is_wide and { "f16", "bf16" } or { "bf16" }) do
        expect.equal(gathering[2](mf.ones({ 1 }, { dtype = dtype })), { COUNT }, dtype)
      end
    end)
  end
end
