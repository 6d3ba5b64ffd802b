-- Elementwise operations of the plain evaluator.
local array = require "support.reference.array"
local bit = require "bit"
local dtypes = require "support.dtypes"
local promotion = require("support.fixtures").load("promotion")
local values = require "support.values"

local complex = values.complex
local elementwise = {}

local function truth(condition) return condition and 1 or 0 end

local function nonzero(value) return array.magnitude(value) ~= 0 end

local function round_to_even(x)
  local nearest = math.floor(x + 0.5)
  return (nearest - x == 0.5 and nearest % 2 == 1) and nearest - 1 or nearest
end

local function bitwise(name)
  return function(a, b) return tonumber(bit[name](0LL + a, 0LL + b)) end
end

-- A row holds a function for `bool`, `integer`, `float` or `complex` operands, where the operation takes them.
-- `result` is "bool", "part" (the real dtype) or "float" (f32 from integers); otherwise the dtype is kept.
local function on(kinds, f, row)
  row = row or {}
  for kind in kinds:gmatch("%a+") do row[kind] = f end
  return row
end

local function transcendental(f)
  return on("bool integer float", f, { result = "float", inexact = true })
end

local function comparison(f, for_complex)
  return on("bool integer float", function(a, b) return truth(f(a, b)) end, { result = "bool", complex = for_complex })
end

local function logical(f)
  return on("bool integer float complex", function(a, b) return truth(f(nonzero(a), b and nonzero(b))) end,
    { result = "bool" })
end

elementwise.unary_ops = {
  neg = on("integer float", function(x) return -x end, { complex = function(z) return complex(-z.re, -z.im) end }),
  abs = on("integer float", math.abs),
  sign = on("integer float", function(x) return truth(x > 0) - truth(x < 0) end),
  square = on("integer float", function(x) return x * x end),
  floor = on("float", math.floor),
  ceil = on("float", math.ceil),
  round = on("float", round_to_even),
  trunc = on("float", math.modf),
  sqrt = on("integer float", math.sqrt, { result = "float" }),
  exp = transcendental(math.exp),
  sin = transcendental(math.sin),
  tanh = transcendental(math.tanh),
  logical_not = logical(function(a) return not a end),
  bit_not = on("integer", function(x) return -x - 1 end, { bool = function(x) return 1 - x end }),
  real = on("complex", function(z) return z.re end, { result = "part" }),
  imag = on("complex", function(z) return z.im end, { result = "part" }),
  conj = on("complex", function(z) return complex(z.re, -z.im) end),
}

elementwise.binary_ops = {
  add = on("bool integer float", function(a, b) return a + b end,
    { complex = function(a, b) return complex(a.re + b.re, a.im + b.im) end }),
  sub = on("integer float", function(a, b) return a - b end,
    { complex = function(a, b) return complex(a.re - b.re, a.im - b.im) end }),
  mul = on("bool integer float", function(a, b) return a * b end,
    { complex = function(a, b) return complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re) end }),
  div = on("integer float", function(a, b) return a / b end, { result = "float" }),
  floor_div = on("integer", function(a, b) return b == 0 and 0 or (a - a % b) / b end),
  mod = on("integer", function(a, b) return b == 0 and 0 or a % b end),
  minimum = on("bool integer float", math.min),
  maximum = on("bool integer float", math.max),
  eq = comparison(function(a, b) return a == b end, function(a, b) return truth(a.re == b.re and a.im == b.im) end),
  ne = comparison(function(a, b) return a ~= b end),
  lt = comparison(function(a, b) return a < b end),
  ge = comparison(function(a, b) return a >= b end),
  logical_and = on("bool", function(a, b) return a * b end),
  logical_xor = on("bool", function(a, b) return truth(a ~= b) end),
  bit_and = on("bool integer", bitwise("band")),
  bit_or = on("bool integer", bitwise("bor")),
  bit_xor = on("bool integer", bitwise("bxor")),
}

function elementwise.promote(a, b)
  if #a.shape > 0 and #b.shape == 0 then return promotion.beside_rank_0[a.dtype][b.dtype] end
  if #a.shape == 0 and #b.shape > 0 then return promotion.beside_rank_0[b.dtype][a.dtype] end
  return promotion.alike[a.dtype][b.dtype]
end

-- Applies a row to one or two operands, which it first converts to `dtype`.
local function apply(row, dtype, a, b)
  local kind = dtypes.info[dtype].kind
  local f = row[kind]
  local shape = array.broadcast(a.shape, b and b.shape or {})
  array.require(f and shape)
  if row.result == "float" and kind ~= "float" then dtype = "f32" end
  a, b = array.cast(a, dtype), b and array.cast(b, dtype)
  local result_dtype = (row.result == "bool" and "bool") or (row.result == "part" and dtypes.info[dtype].part) or dtype
  local result = array.new(result_dtype, shape, function(index)
    return (f(array.at(a, index), b and array.at(b, index)))
  end)
  if row.inexact then array.approximate(result, dtypes.is_half(dtype) and 1 or 4) end
  return result, a, b
end

function elementwise.unary(name, x)
  return (apply(elementwise.unary_ops[name], x.dtype, x))
end

function elementwise.binary(name, left, right)
  local row, dtype = elementwise.binary_ops[name], elementwise.promote(left, right)
  if row.result == "bool" and array.kind(left) == "integer" and array.kind(right) == "integer" then
    dtype = promotion.alike[left.dtype][right.dtype]
  end
  local result, a, b = apply(row, dtype, left, right)
  if name == "mul" and array.kind(result) == "complex" then
    -- The partial products may or may not be rounded.
    local info, bound = dtypes.info[dtype], array.largest(a) * array.largest(b)
    local exact = bound <= array.grain(a) * array.grain(b) * 2 ^ info.digits
    if not exact then array.approximate(result, 1, 2 * info.epsilon * bound) end
  end
  return result
end

function elementwise.where(condition, a, b)
  local dtype, shape = elementwise.promote(a, b), array.broadcast(a.shape, b.shape)
  shape = shape and array.broadcast(condition.shape, shape)
  array.require(shape)
  a, b = array.cast(a, dtype), array.cast(b, dtype)
  return array.new(dtype, shape, function(index) return array.at(array.at(condition, index) == 1 and a or b, index) end)
end

--- Both parts are f32, or both f64.
function elementwise.complex(re, im)
  return array.new(re.dtype == "f32" and "c64" or "c128", array.broadcast(re.shape, im.shape), function(index)
    return complex(array.at(re, index), array.at(im, index))
  end)
end

--- `floor(x * scale + offset)` of an approximate array, which is exact if all within the tolerance agree.
function elementwise.snap(x, scale, offset)
  local function snapped(value)
    return math.floor(array.fit(array.fit(array.fit(value, x.dtype) * scale, x.dtype) + offset, x.dtype))
  end
  return array.new(x.dtype, x.shape, function(_, position)
    local value = x.data[position]
    array.require(snapped(value - x.tolerance) == snapped(value + x.tolerance))
    return snapped(value)
  end)
end

return elementwise
