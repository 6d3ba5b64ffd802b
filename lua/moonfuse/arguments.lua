-- Turns what a script passed into what C takes, or fails. The FFI alone would truncate 1.9 to 1, end a string at
-- a zero byte and throw plain strings. What a value means, such as whether an axis exists, is for C to judge.
-- Nothing here runs an argument's metamethods.
local ffi = require "ffi"
local C = require "moonfuse.library"
local entries = require "moonfuse.entries"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local sizes = require "moonfuse.sizes"

local istype = ffi.istype

local arguments = {}

local Int64, Uint64 = ffi.typeof("int64_t"), ffi.typeof("uint64_t")
local Complex64, Complex128 = ffi.typeof("complex float"), ffi.typeof("complex double")
---@type any
local IntegerArray = ffi.typeof("int64_t[$]", C.MF_MAX_RANK)

local LONGEST_SHOWN_STRING = 60

--- Whether an argument is not nil. `~= nil` would call a tensor's `__eq`, and take a NULL pointer for nil.
---@param value any
---@return boolean
local function given(value) return type(value) ~= "nil" end
arguments.given = given

--- Which kind of number a value is, if it is 64-bit or complex cdata.
---@param value any
---@return "signed"|"unsigned"|"complex"|nil
function arguments.cdata_kind(value)
  if type(value) ~= "cdata" then return nil end
  local kind = istype(Int64, value) and "signed"
    or istype(Uint64, value) and "unsigned"
    or (istype(Complex128, value) or istype(Complex64, value)) and "complex"
  -- istype also accepts the ctype itself and an array of two floats, which print as "ctype<" and "cdata<".
  return kind and not tostring(value):find("<", 1, true) and kind or nil
end

---@param value any
---@return boolean
function arguments.is_integer_cdata(value)
  local kind = arguments.cdata_kind(value)
  return kind == "signed" or kind == "unsigned"
end

--- A value in words, for a message.
local function describe(value)
  local kind = type(value)
  if kind == "string" then
    local shown = #value > LONGEST_SHOWN_STRING and value:sub(1, LONGEST_SHOWN_STRING) .. "..." or value
    return (("%q"):format(shown):gsub("\n", "n"))
  end
  if kind == "number" then
    return tonumber(tostring(value)) == value and tostring(value) or ("%.17g"):format(value)
  end
  if kind == "nil" or kind == "boolean" or arguments.cdata_kind(value) or sizes.formula(value) then
    return tostring(value)
  end
  local metatable = kind == "userdata" and debug.getmetatable(value)
  local in_words = metatable and rawget(metatable, "in_words") -- see objects.lua
  if type(in_words) == "string" then return in_words end
  return handles.is_tensor(value) and "a tensor" or "a " .. kind
end

local function as_field(value)
  if type(value) == "number" or type(value) == "string" then return value end
  return arguments.is_integer_cdata(value) and tonumber(value) or describe(value)
end

--- Fails with INVALID_ARGUMENT.
---@param param string
---@param value any
---@param expected string
---@param message string? in place of "PARAM must be EXPECTED, got VALUE"
local function reject(param, value, expected, message)
  errors.fail("INVALID_ARGUMENT", { param = param, value = as_field(value), expected = expected },
    message or ("%s must be %s, got %s"):format(param, expected, describe(value)))
end
arguments.reject = reject

--- Fails if any argument after the first `arity` is not nil.
---@param arity integer
function arguments.reject_surplus(arity, ...)
  local values = { ... }
  for position = arity + 1, select("#", ...) do
    if given(values[position]) then
      local expected = arity == 0 and "no arguments" or ("at most %d argument%s"):format(arity, arity > 1 and "s" or "")
      reject("argument " .. position, values[position], expected,
        ("takes %s, got %s as argument %d"):format(expected, describe(values[position]), position))
    end
  end
end

--- The number that a size stands for, where only a number will do. Any other value is refused.
local function fixed_number(value, param, expected)
  local formula = sizes.formula(value)
  if formula then
    local number = sizes.resolve(value)
    if type(number) == "number" then return number end
    errors.fail("SYMBOLIC_SHAPE_UNSUPPORTED", { name = formula.name },
      ("%s must be a fixed number, and %s depends on the variable %s"):format(param, formula.text, formula.name))
  elseif handles.is_tensor(value) and C.mf_tensor_is_traced(value._pointer) then
    errors.fail("NO_BUFFER", {}, ("%s must be a fixed number, and this one is traced; list its argument in `static`, "
      .. "or give it a variable in `shapes`"):format(param))
  end
  reject(param, value, expected)
  return 0
end

--- Whether a value is a number, 64-bit cdata or a symbolic size.
---@param value any
---@return boolean
function arguments.is_size(value)
  return type(value) == "number" or arguments.is_integer_cdata(value) or sizes.formula(value) ~= nil
end

--- A value that int64_t holds exactly.
---@param value any
---@param param string
---@param default integer? without one, the argument is required
---@return mf.Integer
function arguments.integer(value, param, default)
  if type(value) == "number" then
    if value == math.floor(value) and value >= -2 ^ 63 and value < 2 ^ 63 then return value end
  elseif default and not given(value) then
    return default
  elseif not arguments.is_integer_cdata(value) then
    return fixed_number(value, param, "an integer")
  elseif istype(Int64, value) or value < 2 ^ 63 then
    return value
  end
  errors.fail("INTEGER_CONVERSION", { param = param, value = as_field(value) },
    ("%s must be a whole number that fits 64 bits, got %s"):format(param, describe(value)))
  return 0
end

--- As `integer`, where a symbolic size may stand too.
---@param value any
---@param param string
---@param default integer?
---@return mf.Integer
function arguments.size(value, param, default)
  if type(value) == "cdata" and sizes.formula(value) then return sizes.resolve(value) end
  return arguments.integer(value, param, default)
end

---@param value any
---@param param string
function arguments.callable(value, param)
  local metatable = (type(value) == "table" or type(value) == "userdata") and debug.getmetatable(value)
  if type(value) ~= "function" and not (metatable and rawget(metatable, "__call")) then
    reject(param, value, "a function")
  end
end

--- An argument of `mf.eval` or `mf.keep`, which pass over numbers and booleans.
---@param value any
---@param position integer
function arguments.tensors(value, position)
  local kind = type(value)
  if kind == "table" or kind == "number" or kind == "boolean" then return end
  if not (handles.is_tensor(value) or arguments.cdata_kind(value)) then
    reject("argument " .. position, value, "a tensor or a table of tensors")
  end
end

---@param value any
---@param param string
---@param default number? without one, the argument is required
---@return number
function arguments.number(value, param, default)
  if type(value) == "number" then return value end
  if default and not given(value) then return default end
  if not arguments.is_integer_cdata(value) then return fixed_number(value, param, "a number") end
  return tonumber(value) --[[@as number]]
end

--- A boolean, false when left out.
---@param value any
---@param param string
---@return boolean
function arguments.flag(value, param)
  if given(value) and type(value) ~= "boolean" then reject(param, value, "true or false") end
  return value or false
end

---@param value any
---@param param string
---@return string
function arguments.string(value, param)
  if type(value) ~= "string" then reject(param, value, "a string") end
  if value:find("\0", 1, true) then reject(param, value, "a string without zero bytes") end
  return value
end

--- A function that gives the position of its argument among `names`, from 0 as in a C enum.
---@param param string
---@param names string[]
---@param default integer? without one, the argument is required
---@return fun(value: any): integer
function arguments.choice(param, names, default)
  local positions, expected = {}, "one of " .. table.concat(names, ", ")
  for i, name in ipairs(names) do positions[name] = i - 1 end
  return function(value)
    if default and not given(value) then return default end
    if not positions[value] then reject(param, value, expected) end
    return positions[value]
  end
end

local function reject_list(param, value, expected, flaw)
  reject(param, value, expected, ("%s must be %s, got a table with %s"):format(param, expected, flaw))
end

--- The length of a table whose keys are exactly 1 to n.
---@param value any
---@param param string
---@param expected string
---@return integer
function arguments.length(value, param, expected)
  if type(value) ~= "table" then reject(param, value, expected) end
  local length, keys = #value, 0
  for key in entries(value) do
    if type(key) ~= "number" or key < 1 or key > length or key % 1 ~= 0 then
      reject_list(param, value, expected, "the key " .. describe(key))
    end
    keys = keys + 1
  end
  if keys < length then reject_list(param, value, expected, "holes") end
  return length
end

local function integer_list(value, param, convert)
  local integers = IntegerArray()
  if arguments.is_size(value) or (handles.is_tensor(value) and C.mf_tensor_is_traced(value._pointer)) then
    integers[0] = convert(value, param)
    return integers, 1
  end
  local count = arguments.length(value, param, "an integer or a list of integers")
  errors.check_limit("rank", count, C.MF_MAX_RANK)
  for i = 1, count do integers[i - 1] = convert(value[i], param) end
  return integers, count
end

--- One integer, or a list with at most one for each possible axis.
---@param value any
---@param param string
---@return mf.Array integers, integer count
function arguments.integers(value, param) return integer_list(value, param, arguments.integer) end

--- As `integers`, where symbolic sizes may stand too.
---@param value any
---@param param string
---@return mf.Array sizes, integer count
function arguments.sizes(value, param) return integer_list(value, param, arguments.size) end

--- As `integers`, with nil for all axes.
---@param value any
---@param param string
---@return mf.Array? axes, integer count
function arguments.axes(value, param)
  if not given(value) then return nil, C.MF_ALL_AXES end
  return arguments.integers(value, param)
end

--- For a call that ends in a list of integers and then perhaps options, where the list may be plain numbers.
---@param leading integer how many arguments come before the list
---@param takes_options boolean
---@return any list, any options
function arguments.trailing_list(leading, takes_options, ...)
  local first, options = select(leading + 1, ...)
  if not arguments.is_size(first) then
    local arity = leading + (takes_options and 2 or 1)
    if select("#", ...) > arity then arguments.reject_surplus(arity, ...) end
    return first, options
  end
  local list, count = { select(leading + 1, ...) }, select("#", ...) - leading
  while not given(list[count]) do count = count - 1 end
  if not (takes_options and type(list[count]) == "table") then return list, nil end
  options, list[count] = list[count], nil
  return list, options
end

--- Moves options that stand in the place of an optional argument, as in `x:sum{keepdim=true}`.
---@param value any
---@param options any
---@param takes_list boolean? whether `{}` is a value of the optional argument
---@return any value, any options
function arguments.shift_options(value, options, takes_list)
  if type(value) ~= "table" or given(options) then return value, options end
  if not takes_list and not given(next(value)) then return nil, value end
  for key in entries(value) do
    if type(key) == "string" then return nil, value end
  end
  return value, nil
end

local NO_OPTIONS = {}

--- A function that checks a table of options against these keys. It returns a plain table, not to be changed.
---@param ... string
---@return fun(options: any): table<string, any>
function arguments.options(...)
  local known, expected = {}, "one of the options " .. table.concat({ ... }, ", ")
  for _, key in ipairs { ... } do known[key] = true end
  return function(options)
    if not given(options) then return NO_OPTIONS end
    if type(options) ~= "table" then reject("options", options, "a table") end
    local plain = {}
    for key, value in entries(options) do
      if not known[key] then
        reject(type(key) == "string" and key or "options", value, expected,
          ("expected %s, got the key %s"):format(expected, describe(key)))
      end
      plain[key] = value
    end
    return plain
  end
end

return arguments
