-- The arrays of the plain evaluator: {dtype=, shape=, data=}, flat and row-major. Booleans are 0 and 1.
--
-- The evaluator rounds after each operation as the dtype does, so its results are exact. Where a correct
-- implementation may differ (a transcendental, a sum in another order), the array has an absolute `tolerance`.
-- What it cannot model, such as an integer past 2^53 or an infinity, it rejects.
local dtypes = require "support.dtypes"
local values = require "support.values"

local array = {}

array.rejection = {}

local LARGEST_EXACT, LARGEST_FLOAT = 2 ^ 52, 30000

--- Abandons the operation unless `condition` holds.
function array.require(condition)
  if not condition then error(array.rejection) end
end

function array.kind(x)
  return dtypes.info[x.dtype].kind
end

function array.magnitude(value)
  return values.is_complex(value) and math.abs(value.re) + math.abs(value.im) or math.abs(value)
end

function array.largest(x)
  local largest = 0
  for _, value in ipairs(x.data) do largest = math.max(largest, array.magnitude(value)) end
  return largest
end

--- The largest power of two, up to 1, of which every part of every element is a multiple.
function array.grain(x)
  local grain = 1
  for _, value in ipairs(x.data) do
    local z = values.complex(value)
    while z.re % grain ~= 0 or z.im % grain ~= 0 do
      grain = grain / 2
      if grain < 2 ^ -60 then return 0 end
    end
  end
  return grain
end

local function fit_float(number, dtype)
  array.require(math.abs(number) <= LARGEST_FLOAT)
  local rounded = dtypes.round(number, dtype)
  -- Halves may be rounded directly or by way of f32.
  array.require(not dtypes.is_half(dtype) or rounded == dtypes.round(dtypes.round(number, "f32"), dtype))
  return rounded
end

local function fit_integer(number, info)
  array.require(math.abs(number) <= LARGEST_EXACT)
  if info.bits < 64 then return (number - info.min) % 2 ^ info.bits + info.min end
  array.require(number >= info.min)
  return number + 0
end

--- A value wrapped or rounded into a dtype.
function array.fit(value, dtype)
  local info = dtypes.info[dtype]
  if info.kind == "bool" then return array.magnitude(value) ~= 0 and 1 or 0 end
  if info.kind == "integer" then return fit_integer(value, info) end
  if info.kind == "float" then return fit_float(value, dtype) end
  local z = values.complex(value)
  return values.complex(fit_float(z.re, info.part), fit_float(z.im, info.part))
end

--- Calls `visit(index, position)` for each place in row-major order. It must not keep or change `index`.
function array.each(shape, visit)
  local index = {}
  for axis = 1, #shape do index[axis] = 1 end
  for position = 1, values.numel(shape) do
    visit(index, position)
    for axis = #shape, 1, -1 do
      index[axis] = index[axis] % shape[axis] + 1
      if index[axis] > 1 then break end
    end
  end
end

--- The array whose elements are `element(index, position)`, fitted to the dtype.
function array.new(dtype, shape, element)
  local data = {}
  array.each(shape, function(index, position) data[position] = array.fit(element(index, position), dtype) end)
  return { dtype = dtype, shape = shape, data = data }
end

--- The position in `data` of an index, broadcasting: surplus leading axes and axes of size 1 are ignored.
function array.position(shape, index)
  local offset, surplus = 0, #index - #shape
  for axis, size in ipairs(shape) do offset = offset * size + (size == 1 and 0 or index[axis + surplus] - 1) end
  return offset + 1
end

function array.at(x, index)
  return x.data[array.position(x.shape, index)]
end

--- A copy of a shape or an index, optionally with one entry replaced.
function array.with(list, axis, entry)
  local copy = { unpack(list) }
  if axis then copy[axis] = entry end
  return copy
end

--- The shape to which two shapes broadcast, or nil.
function array.broadcast(left, right)
  local shape, rank = {}, math.max(#left, #right)
  for axis = 1, rank do
    local a, b = left[axis - rank + #left] or 1, right[axis - rank + #right] or 1
    if a ~= b and a ~= 1 and b ~= 1 then return nil end
    shape[axis] = a == 1 and b or a
  end
  return shape
end

function array.same_shape(left, right)
  return table.concat(left, " ") == table.concat(right, " ")
end

function array.cast(x, dtype)
  local target, from_float = dtypes.info[dtype], array.kind(x) == "float" or array.kind(x) == "complex"
  return array.new(dtype, x.shape, function(_, position)
    local value = x.data[position]
    if target.kind == "bool" or target.kind == "complex" then return value end
    value = values.complex(value).re
    if target.kind == "float" or not from_float then return value end
    return math.max(target.min, math.min(target.max, (math.modf(value))))
  end)
end

--- Marks `x` as right to within `absolute`, plus some last places of its largest element.
function array.approximate(x, places, absolute)
  local info = dtypes.info[x.dtype]
  x.tolerance = (absolute or 0) + places * (info.epsilon * array.largest(x) + 2 ^ info.lowest)
  return x
end

--- The elements as the library gives and takes them.
function array.elements(x)
  if x.dtype ~= "bool" then return x.data end
  local booleans = {}
  for position, value in ipairs(x.data) do booleans[position] = value == 1 end
  return booleans
end

return array
