-- A number keeps every bit that its dtype has room for, by whichever way it reaches a kernel.
local catalogue = require "support.catalogue"
local dtypes = require "support.dtypes"
local expect = require "support.expect"
local mf = require "moonfuse"
local values = require "support.values"

-- The last few lie just off a tie of a narrow dtype, and are rounded wrongly by way of a wider one.
local FLOATS = {
  0.1, 1 / 3, -0.0, 1 + 2 ^ -52, 2 ^ -1074, 2 ^ -149, 2 ^ -24, 1.7976931348623157e308, 2 ^ 128 - 2 ^ 104, 65519.99,
  1 / 0, -1 / 0, 0 / 0, 1 + 2 ^ -24 + 2 ^ -50, 1 + 2 ^ -11 + 2 ^ -50, 1 + 2 ^ -8 + 2 ^ -50,
}
local INTEGERS = {
  i32 = { 2 ^ 24 + 1, 2 ^ 31 - 1, -2 ^ 31 },
  u32 = { 2 ^ 31 + 1, 2 ^ 32 - 1 },
  i64 = { 2 ^ 32 + 1, -2 ^ 53 + 1, 2LL ^ 53 + 1, 2LL ^ 63 - 1, -2LL ^ 63 + 1 },
  u64 = { 2ULL ^ 63 + 1, 0ULL - 1 },
}

-- Each gives a tensor that holds `number`, from a stored 1 of the dtype.
local function ways(one, number)
  local options, written = { dtype = one:dtype() }, mf.concat { one, one, one, one, one }:eval()
  written[2] = number
  return {
    mul = one * number,
    full = mf.full({ 1 }, number, options) * one,
    fill_ = one:copy():fill_(number) * one,
    table = one * { number },
    where = mf.where(one:eq(0), one, number),
    clip = one:clip(number, number),
    pad = one:pad({ { 0, 1 } }, { value = number }):slice(1, 2, 2),
    scatter = one:scatter({ 1 }, number, 1),
    write = written:slice(1, 2, 2),
  }
end

local function check(dtype, numbers, rounded)
  local one = mf.tensor({ 1 }, { dtype = dtype })
  local traced = mf.compile(function(x, number) return x * number end)
  for _, number in ipairs(numbers) do
    local results = mf.eval(ways(one, number))
    results.traced = type(number) == "number" and traced(one, number) or nil
    for way, result in pairs(results) do
      expect.identical(result, { rounded(number) }, ("%s by %s"):format(values.source(number), way))
    end
  end
  traced:reset()
end

describe("a constant keeps its bits", function()
  for _, dtype in ipairs(catalogue.is_wide and { "f16", "bf16", "f32", "f64" } or { "f64" }) do
    it("in " .. dtype, function() check(dtype, FLOATS, function(number) return dtypes.round(number, dtype) end) end)
  end

  for _, dtype in ipairs(catalogue.is_wide and { "i32", "u32", "i64", "u64" } or { "i64" }) do
    it("in " .. dtype, function() check(dtype, INTEGERS[dtype], function(number) return number end) end)
  end

  it("as an option in f64", function()
    local x, third = mf.tensor({ -1 }, { dtype = "f64" }), 1 / 3
    expect.identical(mf.eval {
      mf.nn.leaky_relu(x, third), mf.range(third, 1, third, { dtype = "f64" }), x:var { ddof = third } + 1,
      mf.linspace(third, 0.1, 2, { dtype = "f64" }), mf.random.normal({ 1 }, { mean = third, std = 0, dtype = "f64" }),
    }, { { -third }, { third, 2 * third, 1 }, 1, { third, 0.1 }, { third } })
  end)
end)

describe("a 64-bit integer is rounded once", function()
  -- Just above a tie, by less than a double can show.
  for dtype, digits in pairs { f32 = 24, bf16 = 8 } do
    it("to " .. dtype, function()
      local number, want = 2LL ^ 60 + 2LL ^ (60 - digits) + 1, 2 ^ 60 + 2 ^ (61 - digits)
      local numbers = { number, -number }
      expect.equal(mf.full({ 1 }, number, { dtype = dtype }), { want })
      expect.equal(mf.tensor(numbers, { dtype = dtype }), { want, -want })
      -- As in PyTorch, a cast to bf16 goes by way of f32.
      expect.equal(mf.tensor(numbers):astype(dtype), mf.tensor(numbers, { dtype = "f32" }):astype(dtype))
    end)
  end
end)

describe("range", function()
  it("spans a distance that overflows", function()
    expect.equal(mf.range(-1e308, 1e308, 1e308, { dtype = "f64" }), { -1e308, 0, 1e308 })
    expect.equal(mf.range(1e308, -1e308, 1, { dtype = "f64" }), {})
  end)
end)
