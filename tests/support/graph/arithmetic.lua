-- Moves that add elementwise work to a program.
local array = require "support.reference.array"
local elementwise = require "support.reference.elementwise"
local operands = require "support.graph.operands"

local arithmetic = { moves = {} }
local moves = arithmetic.moves

local OPERATORS = { add = "+", sub = "-", mul = "*", div = "/", mod = "%%" }

--- Makes an approximate variable exact where that is safe, so that later moves can build on it.
function arithmetic.settle(program, variable)
  if not variable.value.tolerance or array.kind(variable.value) ~= "float" then return variable end
  local settled = variable
  for _, grid in ipairs{ { 8, 0.28125 }, { 4, 0.59375 }, { 1, 0.28125 }, { 1, 0.59375 } } do
    local done = program:attempt(function()
      local value = elementwise.snap(variable.value, grid[1], grid[2])
      settled = program:define(value, "(%s * %s + %s):floor()", variable, grid[1], grid[2])
    end)
    if done then break end
  end
  return settled
end

local function binary_name(program, dtype)
  if dtype ~= "bool" and program.random:chance(0.65) then return program.random:choice{ "add", "sub", "mul", "add" } end
  return program.random:key(elementwise.binary_ops)
end

local function define_binary(program, name, value, left, right)
  local template = OPERATORS[name] and "%s " .. OPERATORS[name] .. " %s" or "mf." .. name .. "(%s, %s)"
  return arithmetic.settle(program, program:define(value, template, left, right))
end

--- Joins two variables, in either order, with a random binary operation.
function arithmetic.combine(program, a, b)
  array.require(not a.value.tolerance and not b.value.tolerance)
  if program.random:chance(0.5) then a, b = b, a end
  local name = binary_name(program, elementwise.promote(a.value, b.value))
  return define_binary(program, name, elementwise.binary(name, a.value, b.value), a, b)
end

function moves.binary(program)
  local x = program:pick()
  arithmetic.combine(program, x, operands.partner(program, x))
end

function moves.with_number(program)
  local x = program:pick()
  local name = binary_name(program, x.value.dtype)
  local number, scalar = operands.number(program, x.value.dtype)
  if program.random:chance(0.3) then
    define_binary(program, name, elementwise.binary(name, scalar, x.value), number, x)
  else
    define_binary(program, name, elementwise.binary(name, x.value, scalar), x, number)
  end
end

function moves.unary(program)
  local x, name = program:pick(), program.random:key(elementwise.unary_ops)
  arithmetic.settle(program, program:define(elementwise.unary(name, x.value), "%s:%s()", x, name))
end

function moves.cast(program)
  local x, dtype = program:pick(), operands.dtype(program)
  program:define(array.cast(x.value, dtype), "%s:astype(%q)", x, dtype)
end

--- A bool variable of the variable's shape.
function arithmetic.condition(program, x)
  if x.value.dtype == "bool" then return x end
  local number, scalar = operands.number(program, x.value.dtype)
  return program:define(elementwise.binary("lt", x.value, scalar), "%s:lt(%s)", x, number)
end

function moves.where(program)
  local a = program:pick()
  local condition = arithmetic.condition(program, operands.partner(program, a))
  local b = operands.partner(program, a)
  program:define(elementwise.where(condition.value, a.value, b.value), "mf.where(%s, %s, %s)", condition, a, b)
end

function moves.complex(program)
  local re = program:pick(function(value) return value.dtype == "f32" or value.dtype == "f64" end)
  local im = operands.as_dtype(program, operands.partner(program, re), re.value.dtype)
  program:define(elementwise.complex(re.value, im.value), "mf.complex(%s, %s)", re, im)
end

arithmetic.weights = { binary = 12, with_number = 5, unary = 6, cast = 2, where = 2, complex = 0.3 }

return arithmetic
