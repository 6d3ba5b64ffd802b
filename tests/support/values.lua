-- Lua values as tensors give them: numbers, booleans, complex and 64-bit cdata, and nested lists of those.
local ffi = require "ffi"

local values = {}

local complex = ffi.typeof("complex double")
local complex_float = ffi.typeof("complex float")

values.complex = complex

function values.is_complex(value)
  return type(value) == "cdata" and (ffi.istype(complex, value) or ffi.istype(complex_float, value))
end

function values.is_negative_zero(number)
  return number == 0 and 1 / number < 0
end

local function number_source(number)
  if number ~= number then return "0/0" end
  if math.abs(number) == math.huge then return number > 0 and "1/0" or "-1/0" end
  if values.is_negative_zero(number) then return "-0.0" end
  local short = ("%.9g"):format(number)
  return tonumber(short) == number and short or ("%.17g"):format(number)
end

--- Lua source for a value, exact to the bit. Complex numbers call a function named `complex`.
function values.source(value)
  if type(value) == "number" then return number_source(value) end
  if type(value) == "string" then return ("%q"):format(value) end
  if values.is_complex(value) then
    return ("complex(%s, %s)"):format(number_source(value.re), number_source(value.im))
  end
  if type(value) ~= "table" then return tostring(value) end
  local entries, named = {}, {}
  for i, entry in ipairs(value) do entries[i] = values.source(entry) end
  for key, entry in pairs(value) do
    if type(key) == "string" then named[#named + 1] = key .. " = " .. values.source(entry) end
  end
  table.sort(named)
  for _, entry in ipairs(named) do entries[#entries + 1] = entry end
  return "{" .. table.concat(entries, ", ") .. "}"
end

--- The leaves of a nested list, in row-major order.
function values.flatten(nested, flat)
  flat = flat or {}
  if type(nested) ~= "table" then
    flat[#flat + 1] = nested
  else
    for _, entry in ipairs(nested) do values.flatten(entry, flat) end
  end
  return flat
end

--- A nested list of this shape, whose leaf at row-major position i is `element(i)`.
function values.generate(shape, element)
  local position = 0
  local function build(axis)
    if axis > #shape then
      position = position + 1
      return element(position)
    end
    local list = {}
    for i = 1, shape[axis] do list[i] = build(axis + 1) end
    return list
  end
  return build(1)
end

function values.nest(flat, shape)
  return values.generate(shape, function(i) return flat[i] end)
end

function values.numel(shape)
  local count = 1
  for _, size in ipairs(shape) do count = count * size end
  return count
end

--- Userdata with the metatable of `object`, which is not one of its kind.
function values.lookalike(object)
  local proxy = newproxy()
  debug.setmetatable(proxy, getmetatable(object))
  return proxy
end

return values
