-- Random shapes, inputs and operands that suit other operands.
local array = require "support.reference.array"
local dtypes = require "support.dtypes"
local tangents = require "support.reference.tangents"
local values = require "support.values"

local operands = {}

local DTYPE_WEIGHTS = {
  f32 = 16, f64 = 3, f16 = 2, bf16 = 2, c64 = 2, c128 = 1, bool = 2,
  i8 = 1, i16 = 1, i32 = 4, i64 = 2, u8 = 2, u16 = 0.5, u32 = 0.5, u64 = 0.5,
}
local EXTENT_WEIGHTS = { empty = 1, one = 7, tiny = 22, small = 22, long = 8 }
local EXTENTS = { empty = { 0, 0 }, one = { 1, 1 }, tiny = { 2, 4 }, small = { 5, 9 }, long = { 10, 41 } }

function operands.dtype(program)
  local dtype = program.random:key(DTYPE_WEIGHTS)
  local kind = program.precision and dtypes.info[dtype].kind
  if kind == "complex" then return program.precision == "f32" and "c64" or "c128" end
  return kind == "float" and program.precision or dtype
end

function operands.extent(program)
  return program.random:integer(unpack(EXTENTS[program.random:key(EXTENT_WEIGHTS)]))
end

function operands.shape(program, rank)
  rank = rank or program.random:choice{ 0, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4 }
  while true do
    local shape = {}
    -- Equal extents let transposes meet their sources.
    for axis = 1, rank do
      shape[axis] = axis > 1 and program.random:chance(0.25) and shape[axis - 1] or operands.extent(program)
    end
    if values.numel(shape) <= 700 then return shape end
  end
end

--- A small value that every dtype of its kind holds exactly.
function operands.element(program, dtype)
  local info, random = dtypes.info[dtype], program.random
  if info.kind == "bool" then return random:integer(0, 1) end
  if info.kind == "integer" then return random:integer(math.max(info.min, -12), 12) end
  if info.kind == "float" then return random:integer(-24, 24) / 4 end
  return values.complex(random:integer(-8, 8) / 2, random:integer(-8, 8) / 2)
end

--- A Lua number beside `dtype`, and the rank-0 array that it becomes.
function operands.number(program, dtype)
  array.require(dtype ~= "bool")
  local number = operands.element(program, dtype)
  if values.is_complex(number) and program.random:chance(0.5) then number = number.re end
  return number, array.new(dtype, {}, function() return number end)
end

local function define_argument(program, value)
  local dtype = program.precision and tangents.dtype(value)
  value.tangent = dtype and array.new(dtype, value.shape, function() return operands.element(program, dtype) end)
  local variable = program:define(value, "%s.t%s", dtype and "moving" or "fixed", #program.variables + 1)
  variable.input = value
  return variable
end

function operands.define_data(program, value)
  if program.has_inputs then return define_argument(program, value) end
  local options = { dtype = value.dtype }
  if #value.data == 0 then return program:define(value, "mf.zeros(%s, %s)", value.shape, options) end
  return program:define(value, "mf.tensor(%s, %s)", values.nest(array.elements(value), value.shape), options)
end

--- A new tensor: mostly stored data, sometimes a constant or a sequence that has no buffer.
function operands.input(program, shape, dtype)
  local count, options = values.numel(shape), { dtype = dtype }
  if dtype ~= "bool" and program.random:chance(0.06) then
    local number, scalar = operands.number(program, dtype)
    return program:define(array.new(dtype, shape, function() return scalar.data[1] end),
      "mf.full(%s, %s, %s)", shape, number, options)
  end
  if (dtype == "f32" or dtype == "i32") and count > 0 and program.random:chance(0.08) then
    return program:define(array.new(dtype, shape, function(_, position) return position - 3 end),
      "mf.range(-2, %s, 1, %s):reshape(%s)", count - 3, options, shape)
  end
  return operands.define_data(program, array.new(dtype, shape, function() return operands.element(program, dtype) end))
end

function operands.as_dtype(program, variable, dtype)
  if variable.value.dtype == dtype then return variable end
  return program:define(array.cast(variable.value, dtype), "%s:astype(%q)", variable, dtype)
end

--- `shape` with some leading axes dropped and some sizes made 1.
function operands.narrowed(program, shape)
  local narrow = {}
  for axis = program.random:chance(0.3) and program.random:integer(1, #shape + 1) or 1, #shape do
    narrow[#narrow + 1] = program.random:chance(0.25) and 1 or shape[axis]
  end
  return narrow
end

local function existing_or_new(program, like, accept)
  local found = program.random:chance(0.75) and program:find(accept)
  local dtype = program.random:chance(0.75) and like.dtype or operands.dtype(program)
  return found or operands.input(program, operands.narrowed(program, like.shape), dtype)
end

--- An operand that broadcasts with the variable, and is seldom the variable itself.
function operands.partner(program, variable)
  local itself = program.random:chance(0.1)
  return existing_or_new(program, variable.value, function(value, other)
    return (itself or other ~= variable) and array.broadcast(value.shape, variable.value.shape)
  end)
end

--- An operand that broadcasts to the shape of `like`, which is `{shape=, dtype=}`.
function operands.filling(program, like)
  return existing_or_new(program, like, function(value)
    local joint = array.broadcast(value.shape, like.shape)
    return joint and array.same_shape(joint, like.shape)
  end)
end

--- An operand of exactly this shape and dtype.
function operands.matching(program, shape, dtype)
  local found = program.random:chance(0.7)
    and program:find(function(value) return array.same_shape(value.shape, shape) end)
  return found and operands.as_dtype(program, found, dtype) or operands.input(program, shape, dtype)
end

return operands
