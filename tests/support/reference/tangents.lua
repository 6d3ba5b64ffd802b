-- Forward-mode derivatives for the plain evaluator, against which random programs' gradients are checked.
--
-- An array may have a `tangent`: an f64 or c128 array that says how fast its elements move. Loading this module makes
-- each operation pass tangents on. It rejects an infinite slope, and a moving value in half precision.
local array = require "support.reference.array"
local dtypes = require "support.dtypes"
local elementwise = require "support.reference.elementwise"
local indexing = require "support.reference.indexing"
local movement = require "support.reference.movement"
local reduce = require "support.reference.reduce"
local values = require "support.values"

local complex = values.complex
local tangents = {}

--- The dtype of an array's tangent, or nil if it can have none.
function tangents.dtype(x)
  return ({ float = "f64", complex = "c128" })[array.kind(x)]
end

local function of(x)
  return x.tangent or array.new(tangents.dtype(x) or "f64", x.shape, function() return 0 end)
end

local function moves(argument)
  if type(argument) ~= "table" then return false end
  for _, entry in ipairs(argument) do
    if moves(entry) then return true end
  end
  return argument.tangent ~= nil
end

-- `rule(operation, result, ...)` gives the result's tangent from the operation's arguments.
local function differentiate(module, name, rule)
  local operation = module[name]
  module[name] = function(...)
    local result = operation(...)
    if not moves { ... } or not tangents.dtype(result) then return result end
    array.require(not dtypes.is_half(result.dtype))
    result.tangent = result.tangent or array.cast(rule(operation, result, ...), tangents.dtype(result))
    return result
  end
end

local function linear(operation, _, x, ...) return operation(of(x), ...) end

for _, name in ipairs { "reshape", "expand", "permute", "slice", "roll", "tile" } do
  differentiate(movement, name, linear)
end
differentiate(indexing, "take", linear)
differentiate(indexing, "gather", linear)
differentiate(array, "cast", function(_, _, x) return x.tangent end)
differentiate(movement, "pad", function(pad, _, x, widths, mode) return pad(x.tangent, widths, mode, 0) end)
differentiate(movement, "triangle", function(triangle, _, name, x, k) return triangle(name, x.tangent, k) end)
differentiate(movement, "concat", function(concat, _, parts, axis)
  local moving = {}
  for i, part in ipairs(parts) do moving[i] = of(part) end
  return concat(moving, axis)
end)
differentiate(indexing, "write", function(write, _, x, places, value, combine)
  return write(of(x), places, of(value), combine)
end)
differentiate(elementwise, "where", function(where, result, condition, a, b)
  return where(condition, array.cast(of(a), tangents.dtype(result)), array.cast(of(b), tangents.dtype(result)))
end)
differentiate(elementwise, "complex", function(join, _, re, im) return join(of(re), of(im)) end)

local function flat() return 0 end
local function sign(x) return x > 0 and 1 or x < 0 and -1 or 0 end

local LINEAR = { neg = true, real = true, imag = true, conj = true, add = true, sub = true }
local SLOPES = {
  abs = sign, sign = flat, floor = flat, ceil = flat, round = flat, trunc = flat, exp = math.exp, sin = math.cos,
  square = function(x) return 2 * x end,
  sqrt = function(x) return 0.5 / math.sqrt(x) end,
  tanh = function(x) return 1 - math.tanh(x) ^ 2 end,
}
-- By the left operand, and by the right.
local PARTIALS = {
  div = function(a, b) return 1 / b, -a / b ^ 2 end,
  maximum = function(a, b) return (1 + sign(a - b)) / 2, (1 - sign(a - b)) / 2 end,
  minimum = function(a, b) return (1 - sign(a - b)) / 2, (1 + sign(a - b)) / 2 end,
}

local function plus(a, b)
  return complex(complex(a).re + complex(b).re, complex(a).im + complex(b).im)
end

local function times(a, b)
  return elementwise.binary_ops.mul.complex(complex(a), complex(b))
end

differentiate(elementwise, "unary", function(unary, _, name, x)
  if LINEAR[name] then return unary(name, x.tangent) end
  return array.new("f64", x.shape, function(_, at) return SLOPES[name](x.data[at]) * x.tangent.data[at] end)
end)

differentiate(elementwise, "binary", function(binary, result, name, left, right)
  left, right = array.cast(left, result.dtype), array.cast(right, result.dtype)
  local of_left, of_right = of(left), of(right)
  if LINEAR[name] then return binary(name, of_left, of_right) end
  return array.new("c128", result.shape, function(index)
    local a, b = array.at(left, index), array.at(right, index)
    local by_left, by_right = b, a
    if name ~= "mul" then by_left, by_right = PARTIALS[name](a, b) end
    return plus(times(by_left, array.at(of_left, index)), times(by_right, array.at(of_right, index)))
  end)
end)

differentiate(reduce, "matmul", function(_, result, a, b)
  local of_a, of_b = of(a), of(b)
  return array.new("c128", result.shape, function(index)
    local total = 0
    for k = 1, a.shape[#a.shape] do
      local in_a, in_b = array.with(index, #index, k), array.with(index, #index - 1, k)
      total = plus(total, times(array.at(of_a, in_a), array.at(b, in_b)))
      total = plus(total, times(array.at(a, in_a), array.at(of_b, in_b)))
    end
    return total
  end)
end)

local function extreme(terms, i, value)
  for earlier = 1, i - 1 do
    if terms[earlier] == value then return 0 end
  end
  return terms[i] == value and 1 or 0
end

-- By the term `i`, of a reduction that gave `value`.
local TERM_SLOPES = {
  min = extreme, max = extreme,
  sum = function() return 1 end,
  mean = function(terms) return 1 / #terms end,
  prod = function(terms, i)
    local product = 1
    for j, term in ipairs(terms) do product = product * (j == i and 1 or term) end
    return product
  end,
  var = function(terms, i)
    local total = 0
    for _, term in ipairs(terms) do total = total + term end
    return 2 * (terms[i] - total / #terms) / #terms
  end,
}

differentiate(reduce, "reduce", function(_, result, name, x, axes)
  local groups, speeds = reduce.collect_terms(x, axes), reduce.collect_terms(x.tangent, axes)
  return array.new("c128", result.shape, function(_, at)
    local total = 0
    for i, speed in ipairs(speeds[at]) do
      total = plus(total, times(TERM_SLOPES[name](groups[at], i, result.data[at]), speed))
    end
    return total
  end)
end)

return tangents
