-- A compiled function's arguments: the pattern that one call's have, and a function that tells whether another's
-- match it while it gathers their tensors and numbers. That is generated as straight-line code, which LuaJIT
-- compiles well and which makes no garbage.
local ffi = require "ffi"
local arguments = require "moonfuse.arguments"
local entries = require "moonfuse.entries"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local key_order = require "moonfuse.key_order"
local sizes = require "moonfuse.sizes"

local given, is_tensor, loadstring = arguments.given, handles.is_tensor, loadstring

local signature = {}

---@class mf.Pattern
---@field kind "tensor"|"number"|"constant"|"table"
---@field name string for errors
---@field value any what the first call gave
---@field shape any its entry in `shapes`
---@field keys? any[]
---@field entries? mf.Pattern[]
---@field has_inputs? boolean

local MAX_ARGUMENTS, MAX_NESTING, MAX_VALUES = 100, 64, 16384

local function entry_name(name, key)
  return type(key) == "string" and name .. "." .. key or ("%s[%s]"):format(name, type(key) == "number" and key or "?")
end

local function pattern_of(value, name, shape, is_static, depth, budget)
  budget.used = budget.used + 1
  errors.check_limit("values in the arguments", budget.used, MAX_VALUES)
  local kind = type(value) == "table" and "table"
    or not is_static and (is_tensor(value) and "tensor" or type(value) == "number" and "number") or "constant"
  local pattern = { kind = kind, name = name, value = value, shape = shape, has_inputs = kind ~= "constant" }
  if shape and (kind == "constant" or (kind == "number") ~= (sizes.formula(shape) ~= nil)
      or (kind ~= "number" and type(shape) ~= "table")) then
    arguments.reject("shapes", shape, "a list of sizes for a tensor, a variable for a number, or a table for a table",
      ("the entry of shapes for %s does not suit what that is"):format(name))
  end
  if kind ~= "table" then return pattern end
  errors.check_limit("nesting", depth, MAX_NESTING)
  pattern.keys, pattern.entries, pattern.has_inputs = {}, {}, false
  for key in entries(value) do pattern.keys[#pattern.keys + 1] = key end
  table.sort(pattern.keys, key_order)
  for i, key in ipairs(pattern.keys) do
    local entry = pattern_of(rawget(value, key), entry_name(name, key), shape and rawget(shape, key), is_static,
      depth + 1, budget)
    pattern.entries[i], pattern.has_inputs = entry, pattern.has_inputs or entry.has_inputs
  end
  return pattern
end

--- One pattern for each argument.
---@param shapes table
---@param static table<integer, true?>
---@return mf.Pattern[]
function signature.patterns(shapes, static, ...)
  errors.check_limit("arguments", select("#", ...), MAX_ARGUMENTS)
  local patterns, budget = {}, { used = 0 }
  for i = 1, select("#", ...) do
    local value = select(i, ...)
    patterns[i] = pattern_of(value, "argument " .. i, given(value) and rawget(shapes, i), static[i], 1, budget)
  end
  return patterns
end

--- Calls `visit` on each tensor's and number's pattern, in order.
---@param patterns mf.Pattern[]
---@param visit fun(pattern: mf.Pattern)
function signature.each_input(patterns, visit)
  for _, pattern in ipairs(patterns) do
    if pattern.entries then
      signature.each_input(pattern.entries, visit)
    elseif pattern.has_inputs then
      visit(pattern)
    end
  end
end

local function size_of(container)
  local count = 0
  for _ in entries(container) do count = count + 1 end
  return count
end

-- A loop would keep the check from being compiled as one piece, so a small table's keys are counted without one.
local MAX_UNROLLED_KEYS = 64

--- For NaN, zeros and cdata numbers, which `rawequal` does not compare by value.
local function same(value, constant)
  if type(value) ~= "number" and not arguments.cdata_kind(value) then return false end
  return type(value) == type(constant) and tostring(value) == tostring(constant)
    and (value == constant or value ~= value)
end

local function write_check(pattern, variable, out)
  local function add(format, ...) out.lines[#out.lines + 1] = format:format(...) end
  local function constant(value)
    out.count = out.count + 1
    out.constants[out.count] = value
    return ("K[%d]"):format(out.count)
  end
  local value = pattern.value
  if pattern.kind == "tensor" then
    add("if not is_tensor(%s) or %s._pointer == nil then return false end T[%d] = %s._pointer",
      variable, variable, out.tensors, variable)
    out.tensors = out.tensors + 1
  elseif pattern.kind == "number" then
    add("if type(%s) ~= 'number' then return false end N[%d] = %s", variable, out.numbers, variable)
    out.numbers = out.numbers + 1
  elseif pattern.kind == "constant" then
    local by_value = arguments.cdata_kind(value) or (type(value) == "number" and (value == 0 or value ~= value))
    add("if not %s(%s, %s) then return false end", by_value and "same" or "rawequal", variable, constant(value))
  else
    -- An object with nothing to trace may keep its state elsewhere, so only it will do.
    local metatable = debug.getmetatable(value)
    if metatable and not pattern.has_inputs then
      add("if not rawequal(%s, %s) then return false end", variable, constant(value))
    end
    add("if type(%s) ~= 'table' or not rawequal(getmetatable(%s), %s) then return false end",
      variable, variable, constant(getmetatable(value)))
    for i, key in ipairs(pattern.keys) do
      add("do local %sv = rawget(%s, %s)", variable, variable, constant(key))
      write_check(pattern.entries[i], variable .. "v", out)
      add("end")
    end
    if #pattern.keys > MAX_UNROLLED_KEYS then
      add("if size_of(%s) ~= %d then return false end", variable, #pattern.keys)
    else
      add("do local key %s if key ~= nil then return false end end",
        ("key = next(%s, key) "):format(variable):rep(#pattern.keys + 1))
    end
  end
end

---@class mf.Gatherer
---@field gather fun(...): boolean whether the arguments match; if so they are in `arguments`
---@field arguments any an `mf_call_arguments`
---@field anchors table what that points to

---@param patterns mf.Pattern[]
---@return mf.Gatherer
function signature.gatherer(patterns)
  local out, names = { lines = {}, constants = {}, count = 0, tensors = 0, numbers = 0 }, {}
  for i, pattern in ipairs(patterns) do
    names[i] = "a" .. i
    write_check(pattern, names[i], out)
  end
  local tensors, numbers = handles.PointerArray(out.tensors), ffi.new("double[?]", out.numbers)
  local source = "local T, N, K, is_tensor, size_of, same, type, rawequal, rawget, getmetatable, next = ...\n"
    .. ("return function(%s)\n%s\nreturn true end"):format(table.concat(names, ", "), table.concat(out.lines, "\n"))
  return {
    gather = assert(loadstring(source, "=moonfuse signature"))(tensors, numbers, out.constants, is_tensor, size_of,
      same, type, rawequal, rawget, getmetatable, next),
    arguments = ffi.new("mf_call_arguments", tensors, out.tensors, numbers, out.numbers),
    anchors = { tensors, numbers },
  }
end

return signature
