-- Moves that read through ranges and index tensors.
local array = require "support.reference.array"
local elementwise = require "support.reference.elementwise"
local operands = require "support.graph.operands"
local reference = require "support.reference.indexing"
local views = require "support.graph.views"

local indexing = { moves = {} }
local moves = indexing.moves

--- Selectors for the first axes of a variable, and the key that the script writes.
function indexing.selectors(program, x)
  local selectors, key = {}, {}
  for axis = 1, program.random:integer(1, #x.value.shape) do
    local size = x.value.shape[axis]
    if size == 0 or program.random:chance(0.3) then
      selectors[axis], key[axis] = {}, {}
    elseif program.random:chance(0.45) then
      selectors[axis] = program.random:integer(1, size)
      key[axis] = program:written(selectors[axis], size)
    else
      selectors[axis], key[axis] = views.range(program, size)
    end
  end
  return selectors, key
end

--- An integer variable with values in 1..size: stored, or computed from another variable of that shape.
function indexing.indices(program, shape, size)
  array.require(size > 0)
  local source = program.random:chance(0.6)
    and program:find(function(value) return array.same_shape(value.shape, shape) end)
  if source then
    local function constant(number) return array.new("i64", {}, function() return number end) end
    local remainder = elementwise.binary("mod", array.cast(source.value, "i64"), constant(size))
    local value = elementwise.binary("add", remainder, constant(1))
    return program:define(value, '%s:astype("i64") %% %s + 1', source, size)
  end
  local dtype = program.random:choice{ "i64", "i64", "i32", "u16" }
  return operands.define_data(program, array.new(dtype, shape, function() return program.random:integer(1, size) end))
end

-- Indices as gather and scatter take them, with the axis and how the script writes it.
local function aligned_indices(program, x)
  local axis, written = program:axis_of(x)
  local shape = array.with(x.value.shape)
  if program.random:chance(0.6) then
    for other, size in ipairs(shape) do
      if size > 1 and program.random:chance(0.2) then shape[other] = size - 1 end
    end
    shape[axis] = math.min(operands.extent(program), 9)
  end
  return indexing.indices(program, shape, x.value.shape[axis]), axis, written
end

function moves.select(program)
  local x = program:pick_with_rank(1)
  local selectors, key = indexing.selectors(program, x)
  local value = reference.select(x.value, selectors)
  array.require(#value.shape > 0)
  program:define(value, "%s[%s]", x, key).writes_through = true
end

function moves.take(program)
  local x = program:pick_with_rank(1)
  local axis, written = program:axis_of(x)
  local shape = operands.shape(program, program.random:choice{ 0, 1, 1, 1, 2 })
  local indices = indexing.indices(program, shape, x.value.shape[axis])
  array.require(#x.value.data / x.value.shape[axis] * #indices.value.data <= 2000)
  program:define(reference.take(x.value, indices.value, axis), "%s:take(%s, %s)", x, indices, written)
end

function moves.gather(program)
  local x = program:pick_with_rank(1)
  local indices, axis, written = aligned_indices(program, x)
  program:define(reference.gather(x.value, indices.value, axis), "%s:gather(%s, %s)", x, indices, written)
end

function moves.scatter(program)
  local x = program:pick_with_rank(1)
  local indices, axis, written = aligned_indices(program, x)
  local source = operands.filling(program, { shape = indices.value.shape, dtype = x.value.dtype })
  source = operands.as_dtype(program, source, x.value.dtype)
  if program.random:chance(0.5) then
    local value = reference.scatter_add(x.value, indices.value, source.value, axis)
    program:define(value, "%s:scatter_add(%s, %s, %s)", x, indices, source, written)
  else
    local places = reference.gather(reference.places(x.value), indices.value, axis)
    local value = reference.write(x.value, places, source.value)
    program:define(value, "%s:scatter(%s, %s, %s)", x, indices, source, written)
  end
end

indexing.weights = { select = 3, take = 2, gather = 2, scatter = 2 }

return indexing
