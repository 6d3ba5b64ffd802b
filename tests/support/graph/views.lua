-- Moves that add movement to a program.
local arithmetic = require "support.graph.arithmetic"
local array = require "support.reference.array"
local movement = require "support.reference.movement"
local operands = require "support.graph.operands"

local views = { moves = {} }

-- Each takes the program and a variable, and returns the new variable.
local simple = {}

local function random_factors(random, count)
  local shape = {}
  for axis = 1, random:integer(count == 1 and 0 or 1, 4) do shape[axis] = count == 0 and random:integer(0, 3) or 1 end
  if count == 0 then shape[random:integer(1, #shape)] = 0 end
  for factor = 2, count do
    while count % factor == 0 do
      local axis = random:integer(1, #shape)
      shape[axis], count = shape[axis] * factor, count / factor
    end
  end
  return shape
end

function simple.reshape(program, x)
  local shape = random_factors(program.random, #x.value.data)
  local infer = #shape > 0 and #x.value.data > 0 and program.random:chance(0.3)
  local written = infer and array.with(shape, program.random:integer(1, #shape), -1) or shape
  return program:define(movement.reshape(x.value, shape), "%s:reshape(%s)", x, written)
end

function simple.permute(program, x)
  array.require(#x.value.shape >= 2)
  local axes = program.random:permutation(#x.value.shape)
  return program:define(movement.permute(x.value, axes), "%s:permute(%s)", x, axes)
end

function simple.transpose(program, x)
  local a, written_a = program:axis_of(x)
  local b = a % #x.value.shape + 1
  return program:define(movement.transpose(x.value, a, b), "%s:transpose(%s, %s)", x, written_a, b)
end

--- A range within `size`, seldom empty, and how the script writes it.
function views.range(program, size)
  array.require(size > 0)
  local random = program.random
  local step = random:choice{ 1, 1, 1, 1, 2, 3, -1, -1, -2 }
  local from = math.min(random:integer(1, size), random:integer(1, size))
  local to = math.max(random:integer(from, size), random:integer(from, size))
  if (step < 0) ~= random:chance(0.03) then from, to = to, from end
  return { from, to, step }, { program:written(from, size), program:written(to, size), step }
end

function simple.slice(program, x)
  local axis, written_axis = program:axis_of(x)
  local range, written = views.range(program, x.value.shape[axis])
  local value = movement.slice(x.value, axis, unpack(range))
  return program:define(value, "%s:slice(%s, %s, %s, %s)", x, written_axis, unpack(written))
end

function simple.flip(program, x)
  local axis, written = program:axis_of(x)
  return program:define(movement.flip(x.value, axis), "%s:flip(%s)", x, written)
end

function simple.roll(program, x)
  local axis, written = program:axis_of(x)
  local shift = program.random:choice{ 1, -1, 2, program.random:integer(-45, 45) }
  if program.random:chance(0.1) then
    local flat = movement.roll(movement.reshape(x.value, { #x.value.data }), shift, 1)
    return program:define(movement.reshape(flat, x.value.shape), "%s:roll(%s)", x, shift)
  end
  return program:define(movement.roll(x.value, shift, axis), "%s:roll(%s, %s)", x, shift, written)
end

function simple.unsqueeze(program, x)
  local rank = #x.value.shape + 1
  local axis = program.random:integer(1, rank)
  return program:define(movement.unsqueeze(x.value, axis), "%s:unsqueeze(%s)", x, program:written(axis, rank))
end

function simple.squeeze(program, x)
  local axis, written = program:axis_of(x)
  array.require(x.value.shape[axis] == 1)
  return program:define(movement.squeeze(x.value, axis), "%s:squeeze(%s)", x, written)
end

function simple.expand(program, x)
  local shape = array.with(x.value.shape)
  if program.random:chance(0.5) then table.insert(shape, 1, 1) end
  for axis, size in ipairs(shape) do shape[axis] = size == 1 and math.min(operands.extent(program), 9) or size end
  return program:define(movement.expand(x.value, shape), "%s:expand(%s)", x, shape)
end

function simple.tile(program, x)
  local counts = {}
  for axis = 1, #x.value.shape do counts[axis] = program.random:choice{ 1, 1, 2, 3 } end
  array.require(#counts > 0)
  return program:define(movement.tile(x.value, counts), "%s:tile(%s)", x, counts)
end

local function define_pad(program, x, widths)
  local options = { mode = program.random:choice{ "constant", "constant", "edge", "reflect", "wrap" } }
  if options.mode == "constant" and x.value.dtype ~= "bool" and program.random:chance(0.6) then
    options.value = operands.number(program, x.value.dtype)
  end
  local value = movement.pad(x.value, widths, options.mode, options.value or 0)
  return program:define(value, "%s:pad(%s, %s)", x, widths, options)
end

function simple.pad(program, x)
  local function width() return program.random:choice{ 0, 0, 0, 1, 1, 1, 2, 3, 6 } end
  local widths = {}
  for axis = 1, #x.value.shape do widths[axis] = { width(), width() } end
  array.require(#widths > 0 and #x.value.data <= 500)
  return define_pad(program, x, widths)
end

-- A neighbour along one axis, by padding and slicing back to the same shape.
function simple.shift(program, x)
  local axis, written = program:axis_of(x)
  local size, widths = x.value.shape[axis], {}
  array.require(size > 0)
  for other = 1, #x.value.shape do widths[other] = other == axis and { 1, 1 } or { 0, 0 } end
  local padded, from = define_pad(program, x, widths), program.random:choice{ 1, 3 }
  local value = movement.slice(padded.value, axis, from, from + size - 1, 1)
  return program:define(value, "%s:slice(%s, %s, %s)", padded, written, from, from + size - 1)
end

function simple.triangle(program, x)
  array.require(#x.value.shape >= 2)
  local name, k = program.random:choice{ "tril", "triu" }, program.random:integer(-2, 2)
  return program:define(movement.triangle(name, x.value, k), "%s:%s(%s)", x, name, k)
end

function simple.split(program, x)
  local axis, written = program:axis_of(x)
  local count = program.random:integer(2, 3)
  local length, part = x.value.shape[axis] / count, program.random:integer(1, count)
  array.require(length % 1 == 0)
  local value = movement.slice(x.value, axis, (part - 1) * length + 1, part * length, 1)
  return program:define(value, "%s:split(%s, %s)[%s]", x, count, written, part)
end

local function define_joined(program, value, call, parts, axis)
  local arguments = array.with(parts, #parts + 1, axis)
  return program:define(value, "mf." .. call .. "({" .. ("%s"):rep(#parts, ", ") .. "}, %s)", unpack(arguments))
end

function simple.concat(program, x)
  local axis, written = program:axis_of(x)
  local parts, arrays = { x }, {}
  for _ = 1, program.random:choice{ 1, 1, 2, 4 } do
    local size = program.random:chance(0.6) and x.value.shape[axis] or program.random:integer(0, 5)
    local part = operands.matching(program, array.with(x.value.shape, axis, size), x.value.dtype)
    table.insert(parts, program.random:integer(1, #parts + 1), part)
  end
  for i, part in ipairs(parts) do arrays[i] = part.value end
  return define_joined(program, movement.concat(arrays, axis), "concat", parts, written)
end

function simple.stack(program, x)
  local axis = program.random:integer(1, #x.value.shape + 1)
  local other = operands.matching(program, x.value.shape, x.value.dtype)
  local value = movement.concat({ movement.unsqueeze(other.value, axis), movement.unsqueeze(x.value, axis) }, axis)
  return define_joined(program, value, "stack", { other, x }, axis)
end

local VIEW_WEIGHTS = {
  reshape = 4, permute = 3, transpose = 3, slice = 4, flip = 2, roll = 4, unsqueeze = 1, squeeze = 2, expand = 2,
  tile = 1.5, pad = 4, triangle = 1, split = 1, concat = 3, stack = 1,
}

--- A view of the variable that usually has its shape.
function views.neighbour(program, x)
  return simple[program.random:choice{ "roll", "roll", "shift", "flip", "transpose" }](program, x)
end

function views.moves.view(program)
  simple[program.random:key(VIEW_WEIGHTS)](program, program:pick())
end

function views.moves.reshaped_transpose(program)
  simple.reshape(program, simple.permute(program, program:pick_with_rank(2)))
end

function views.moves.stencil(program)
  local x = program:pick_with_rank(1)
  local total = x
  for _ = 1, program.random:integer(1, 3) do total = arithmetic.combine(program, total, views.neighbour(program, x)) end
end

function views.moves.all_pairs(program)
  local x = program:pick_with_rank(1)
  local axis = program:axis_of(x)
  local rows = program:define(movement.unsqueeze(x.value, axis), "%s:unsqueeze(%s)", x, axis)
  local columns = program:define(movement.unsqueeze(x.value, axis + 1), "%s:unsqueeze(%s)", x, axis + 1)
  array.require(#x.value.data * x.value.shape[axis] <= 2000)
  arithmetic.combine(program, rows, columns)
end

views.weights = { view = 16, reshaped_transpose = 1.5, stencil = 3, all_pairs = 1 }

return views
