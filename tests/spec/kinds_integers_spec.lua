-- Every integer operation on every pair of awkward values: overflow, over-long shifts, and division by 0 and -1.
local bit = require "bit"
local catalogue = require "support.catalogue"
local dtypes = require "support.dtypes"
local expect = require "support.expect"
local ffi = require "ffi"
local mf = require "moonfuse"

-- The definitions are on 64-bit cdata of the dtype's signedness, and their results are wrapped afterwards.
local function floor_div(a, b)
  if b == 0 then return 0 end
  if b < 0 and b == -1 then return -a end
  return a / b - ((a % b ~= 0 and (a < 0) ~= (b < 0)) and 1 or 0)
end

local function power(a, b)
  if b < 0 and a ~= 1 and a ~= -1 then return 0 end
  local result = 1
  for place = 63, 0, -1 do result = result * result * (bit.band(bit.rshift(b, place), 1) == 1 and a or 1) end
  return result
end

local BINARY = {
  add = function(a, b) return a + b end,
  sub = function(a, b) return a - b end,
  mul = function(a, b) return a * b end,
  floor_div = floor_div,
  mod = function(a, b) return b == 0 and 0 or a - floor_div(a, b) * b end,
  pow = power,
  minimum = function(a, b) return a < b and a or b end,
  maximum = function(a, b) return a > b and a or b end,
  lt = function(a, b) return a < b end,
  ge = function(a, b) return a >= b end,
  shift_left = function(a, b, bits) return b >= 0 and b < bits and bit.lshift(a, tonumber(b)) or 0 end,
  shift_right = function(a, b, bits)
    if b < 0 or b >= bits then return a < 0 and -1 or 0 end
    return (a < 0 and bit.arshift or bit.rshift)(a, tonumber(b))
  end,
}
local UNARY = {
  neg = function(a) return -a end,
  abs = function(a) return a < 0 and -a or a end,
  sign = function(a) return a < 0 and -1 or a > 0 and 1 or 0 end,
  square = function(a) return a * a end,
}

-- The definitions must not depend on how LuaJIT compiles 64-bit division and shifts.
jit.off(true, true)

local function wrapped(value, info)
  if type(value) == "boolean" then return value end
  local top = bit.lshift(0LL + value, 64 - info.bits)
  return info.min < 0 and bit.arshift(ffi.cast("int64_t", top), 64 - info.bits)
    or bit.rshift(0ULL + top, 64 - info.bits)
end

local function awkward_values(info)
  local list, half = {}, bit.lshift(1LL, info.bits - 1)
  -- Wide integers below 2^49 are divided as doubles.
  for i, value in ipairs { 0, 1, 2, 3, 7, -1, -2, -7, info.bits - 1, info.bits, info.bits + 1, 2 ^ (info.bits / 2) + 1,
    half, half - 1, half + 1, unpack(info.bits == 64 and { 2 ^ 49 - 1, 2 ^ 49, -2 ^ 49, 2 ^ 50 - 1, 2 ^ 53 } or {}) } do
    list[i] = wrapped(value, info)
  end
  return list
end

-- Each element in decimal, since a tensor gives numbers where it can.
local function spelt(list)
  local words = {}
  for i, value in ipairs(list) do
    words[i] = type(value) == "number" and ("%.0f"):format(value) or tostring(value):gsub("U?LL", "")
  end
  return words
end

local function check(results, definitions, left, right, info)
  mf.eval(results)
  for name, define in pairs(definitions) do
    local wanted = {}
    for i, a in ipairs(left) do wanted[i] = wrapped(define(a, right[i], info.bits), info) end
    wanted = spelt(wanted)
    for i, got in ipairs(spelt(results[name]:totable())) do
      if got ~= wanted[i] then error(("%s(%s, %s) is %s, want %s"):format(name, left[i], right[i], got, wanted[i])) end
    end
  end
end

local function each(definitions, ...)
  local results = {}
  for name in pairs(definitions) do results[name] = mf[name](...) end
  return results
end

local DTYPES = catalogue.is_wide and { "u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64" } or { "i32", "i64" }
for _, dtype in ipairs(DTYPES) do
  local info = dtypes.info[dtype]
  local awkward = awkward_values(info)

  describe(dtype, function()
    it("wraps, and never traps, between tensors", function()
      local left, right = {}, {}
      for _, a in ipairs(awkward) do
        for _, b in ipairs(awkward) do left[#left + 1], right[#right + 1] = a, b end
      end
      local x, y = mf.tensor(left, { dtype = dtype }), mf.tensor(right, { dtype = dtype })
      check(each(BINARY, x, y), BINARY, left, right, info)
      check(each(UNARY, x), UNARY, left, right, info)
    end)

    if not catalogue.is_wide then return end
    it("does the same with a number on either side", function()
      local x = mf.tensor(awkward, { dtype = dtype })
      for _, number in ipairs(awkward) do
        local repeated = {}
        for i = 1, #awkward do repeated[i] = number end
        check(each(BINARY, x, number), BINARY, awkward, repeated, info)
        check(each(BINARY, number, x), BINARY, repeated, awkward, info)
      end
    end)

    it("is totalled modulo 2^64, and multiplied as matrices modulo its own range", function()
      local x, total, product, dot = mf.tensor(awkward, { dtype = dtype }), 0, 1, 0
      for _, a in ipairs(awkward) do total, product, dot = total + a, product * bit.bor(a, 1), dot + a * a end
      local wide, odd = dtypes.info[dtype == "u64" and dtype or "i64"], x:bit_or(1)
      local got = { x:sum():item(), x:cumsum()[-1], odd:prod():item(), odd:cumprod()[-1], x:dot(x):item() }
      expect.equal(spelt(got), spelt {
        wrapped(total, wide), wrapped(total, wide), wrapped(product, wide), wrapped(product, wide), wrapped(dot, info),
      })
    end)
  end)
end

describe("64-bit integers that doubles cannot tell apart", function()
  local ODD, HIGHEST = 2LL ^ 53 + 1, 2LL ^ 63 - 1
  local signed = mf.tensor({ ODD, ODD - 1, -ODD, HIGHEST, 3, 3 }, { dtype = "i64" })

  it("are compared exactly with a table that holds a fraction", function()
    local numbers = { 2 ^ 53, 2 ^ 53, -2 ^ 53, 2 ^ 63, 3.5, 0 / 0 }
    expect.equal(mf.eval { signed:eq(numbers), signed:ne(numbers), signed:lt(numbers), mf.le(numbers, signed) }, {
      { false, true, false, false, false, false }, { true, false, true, true, true, true },
      { false, false, true, true, true, false }, { true, true, false, false, false, false },
    })
  end)

  it("are compared exactly with numbers beyond their dtype", function()
    local natural = mf.tensor({ 0ULL - 1, ODD }, { dtype = "u64" })
    expect.equal(mf.eval { natural:lt(2 ^ 64), natural:eq { -1LL, ODD - 1 }, natural:gt { -1LL, ODD - 1 } },
      { { true, true }, { false, false }, { true, true } })
    expect.equal(signed:lt(2ULL ^ 63), { true, true, true, true, true, true })
  end)

  it("are compared exactly with a traced number", function()
    expect.equal(mf.compile(function(x, number) return x:gt(number) end)(signed, 2 ^ 53), signed:gt(2 ^ 53))
  end)

  it("are close only within the tolerance", function()
    local function close(a, b, atol) return mf.allclose(mf.tensor { a }, mf.tensor { b }, { rtol = 0, atol = atol }) end
    assert.same({ false, true, false, true },
      { close(ODD, ODD - 1, 0), close(ODD, ODD - 1, 1), close(HIGHEST, -HIGHEST, 2), close(HIGHEST, -HIGHEST, 2 ^ 64) })
  end)
end)
