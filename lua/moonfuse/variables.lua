-- mf.variable, and arithmetic on sizes. Sums and products with whole numbers stay sizes; all else is a traced number.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local elementwise = require "moonfuse.elementwise"
local errors = require "moonfuse.errors"
local sizes = require "moonfuse.sizes"

local formula_of = sizes.formula

local MAX_FORMULA_DEPTH, LARGEST_TERM = 16, 2 ^ 53

local function is_term(value)
  return formula_of(value) or (type(value) == "number" and value % 1 == 0 and math.abs(value) < LARGEST_TERM)
end

local function as_result(value)
  local trace = sizes.current()
  return trace and sizes.from_c(trace.context, value) or value
end

--- a * b + c, which is worked out at once if its variables have values.
local function formula(a, b, c, text)
  local x, y, z = sizes.value(a), sizes.value(b), sizes.value(c)
  if x and y and z then return as_result(sizes.combine(x, y, z)) end
  local depth, name = 0, ""
  for _, term in ipairs { c, b, a } do
    local inner = formula_of(term)
    if inner then depth, name = math.max(depth, inner.depth + 1), inner.name end
  end
  errors.check_limit("nesting", depth, MAX_FORMULA_DEPTH)
  return sizes.new { name = name, text = text, terms = { a, b, c }, depth = depth }
end

local function operand_text(value)
  local inner = formula_of(value)
  return inner and inner.terms and "(" .. inner.text .. ")" or tostring(value)
end

local COMBINATIONS = {
  add = function(a, b) return formula(1, a, b, tostring(a) .. "+" .. tostring(b)) end,
  sub = function(a, b) return formula(-1, b, a, tostring(a) .. "-" .. operand_text(b)) end,
  mul = function(a, b) return formula(a, b, 0, operand_text(a) .. "*" .. operand_text(b)) end,
}

local PLAIN = {
  add = function(a, b) return a + b end,
  sub = function(a, b) return a - b end,
  mul = function(a, b) return a * b end,
  div = function(a, b) return a / b end,
  mod = function(a, b) return a % b end,
  pow = function(a, b) return a ^ b end,
}

--- The plain number that a value is or stands for, if any.
local function plain(value)
  if formula_of(value) then value = sizes.value(value) end
  return type(value) == "number" and value or nil
end

local function operator(op)
  return function(a, b)
    if COMBINATIONS[op] and is_term(a) and is_term(b) then return call.run(op, COMBINATIONS[op], a, b) end
    local x, y = call.run(op, plain, a), call.run(op, plain, b)
    if x and y then return PLAIN[op](x, y) end
    return elementwise[op](a, b)
  end
end

local function fixed(value)
  local number, inner = plain(value), formula_of(value)
  if inner and not number then sizes.refuse(inner.name, inner.text) end
  return number or arguments.number(value, "operand")
end

local function is_equal(a, b)
  if not (formula_of(a) and formula_of(b)) then return fixed(a) == fixed(b) end
  local x, y = sizes.value(a), sizes.value(b)
  if not (x and y) then return tostring(a) == tostring(b) and formula_of(a).terms ~= nil end
  if type(sizes.combine(-1, x, y)) ~= "number" then
    local inner = assert(formula_of(type(x) == "number" and b or a))
    sizes.refuse(inner.name, ("%s == %s"):format(tostring(a), tostring(b)))
  end
  return x == y
end

local function describe(size)
  local inner = formula_of(size)
  return inner and inner.text or "size"
end

--- A metamethod for what a number does not allow either.
local function refusal(op, expected)
  return function(size) call.run(op, arguments.reject, "operand", size, expected) end
end

local subtract = operator("sub")

ffi.metatype(sizes.Size, {
  __add = operator("add"),
  __sub = subtract,
  __mul = operator("mul"),
  __div = operator("div"),
  __mod = operator("mod"),
  __pow = operator("pow"),
  __unm = function(size) return subtract(0, size) end,
  __eq = function(a, b)
    if rawequal(a, b) then return true end
    local comparable = (formula_of(a) or type(a) == "number") and (formula_of(b) or type(b) == "number")
    return comparable and call.run("eq", is_equal, a, b) or false
  end,
  __lt = function(a, b) return call.run("lt", fixed, a) < call.run("lt", fixed, b) end,
  __le = function(a, b) return call.run("le", fixed, a) <= call.run("le", fixed, b) end,
  __index = function() return nil end,
  __newindex = refusal("index", "a tensor"),
  __len = refusal("len", "a tensor"),
  __call = refusal("call", "a function"),
  __tostring = describe,
  __concat = function(a, b) return tostring(a) .. tostring(b) end,
})

local variables = {}

--- A size that each call of a compiled function may choose, from `min` to `max`.
---@param name string
---@param min mf.Integer
---@param max mf.Integer
---@return mf.Size
function variables.variable(name, min, max)
  name, min, max = arguments.string(name, "name"), arguments.integer(min, "min"), arguments.integer(max, "max")
  errors.check(C.mf_variable_check(name, min, max, errors.report))
  return sizes.new { name = name, text = name, min = tonumber(min), max = tonumber(max), depth = 0 }
end

return call.define_all(variables)
