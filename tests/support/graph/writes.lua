-- Moves that change a variable. Everything computed from it earlier must keep its old value.
local arithmetic = require "support.graph.arithmetic"
local array = require "support.reference.array"
local elementwise = require "support.reference.elementwise"
local indexing = require "support.graph.indexing"
local operands = require "support.graph.operands"
local reference = require "support.reference.indexing"
local views = require "support.graph.views"

local writes = { moves = {} }
local moves = writes.moves

local KIND_ORDER = { bool = 1, integer = 2, float = 3, complex = 4 }

-- Favours variables that were read or written before, since those have something to lose.
local function pick_target(program, least_rank)
  local used = program.random:chance(0.7)
  return program:pick(function(value, variable)
    return #value.shape >= least_rank and not variable.writes_through and (not used or variable.last_use)
  end)
end

-- What the script writes, and its value, for these places of the target.
local function pick_source(program, target, places)
  local dtype = target.value.dtype
  if dtype ~= "bool" and program.random:chance(0.25) then return operands.number(program, dtype) end
  local source = operands.filling(program, { shape = places.shape, dtype = dtype })
  array.require(array.kind(source.value) ~= "complex" or array.kind(target.value) == "complex")
  return source, source.value
end

local function commit(program, target, places, value, template, ...)
  array.require(not value.tolerance)
  program:emit(template, ...)
  target.value, target.written = reference.write(target.value, places, value), true
end

-- The name of a method such as add_, and the values that it leaves.
local function update(program, old, operand)
  local name = program.random:choice{ "add", "sub", "mul" }
  local value = elementwise.binary(name, old, operand)
  array.require(KIND_ORDER[array.kind(value)] == KIND_ORDER[array.kind(old)])
  array.require(array.same_shape(value.shape, old.shape))
  return name .. "_", value
end

function moves.assign(program)
  local x = pick_target(program, 0)
  local places = reference.places(x.value)
  local source, value = pick_source(program, x, places)
  commit(program, x, places, value, type(source) == "number" and "%s:fill_(%s)" or "%s:assign_(%s)", x, source)
end

function moves.update(program)
  local x = pick_target(program, 0)
  local places = reference.places(x.value)
  local source, operand
  if program.random:chance(0.4) then
    source = views.neighbour(program, x)
    operand = source.value
  else
    source, operand = pick_source(program, x, places)
  end
  local method, value = update(program, x.value, operand)
  commit(program, x, places, value, "%s:%s(%s)", x, method, source)
end

function moves.assign_part(program)
  local x = pick_target(program, 1)
  local selectors, key = indexing.selectors(program, x)
  local places = reference.select(reference.places(x.value), selectors)
  local source, value = pick_source(program, x, places)
  if #key == 2 and type(key[1]) == "number" then
    commit(program, x, places, value, "%s[%s][%s] = %s", x, key[1], { key[2] }, source)
  else
    commit(program, x, places, value, "%s[%s] = %s", x, key, source)
  end
end

function moves.update_part(program)
  local x = pick_target(program, 1)
  local selectors, key = indexing.selectors(program, x)
  local places = reference.select(reference.places(x.value), selectors)
  array.require(#places.shape > 0)
  local source, operand = pick_source(program, x, places)
  local method, value = update(program, reference.select(x.value, selectors), operand)
  commit(program, x, places, value, "%s[%s]:%s(%s)", x, key, method, source)
end

-- One part from another that overlaps it.
function moves.shift_part(program)
  local x = pick_target(program, 1)
  local axis = program:axis_of(x)
  local size, lower, upper = x.value.shape[axis], {}, {}
  array.require(size >= 2)
  for earlier = 1, axis - 1 do lower[earlier], upper[earlier] = {}, {} end
  lower[axis], upper[axis] = { 1, size - 1, 1 }, { 2, size, 1 }
  if program.random:chance(0.5) then lower, upper = upper, lower end
  local places = reference.select(reference.places(x.value), lower)
  commit(program, x, places, reference.select(x.value, upper), "%s[%s] = %s[%s]", x, lower, x, upper)
end

function moves.assign_by_mask(program)
  local x = pick_target(program, 1)
  local mask = arithmetic.condition(program, operands.matching(program, x.value.shape, x.value.dtype))
  local number, scalar = operands.number(program, x.value.dtype)
  local value = elementwise.where(mask.value, scalar, x.value)
  commit(program, x, reference.places(x.value), value, "%s[%s] = %s", x, mask, number)
end

function moves.assign_by_indices(program)
  local x = pick_target(program, 1)
  local indices = indexing.indices(program, { program.random:integer(1, 6) }, x.value.shape[1])
  local places = reference.take(reference.places(x.value), indices.value, 1)
  local source, value = pick_source(program, x, places)
  commit(program, x, places, value, "%s[%s] = %s", x, indices, source)
end

function moves.copy(program)
  local x = program:pick()
  program:define(x.value, "%s:copy()", x)
end

writes.weights = {
  assign = 1, update = 4, assign_part = 5, update_part = 3, shift_part = 2, assign_by_mask = 1, assign_by_indices = 1.5,
  copy = 1,
}

return writes
