-- Turns the numbers and ranges of `x[...]` and `slice` into C's selectors.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local entries = require "moonfuse.entries"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"

local given, integer, size, is_number = arguments.given, arguments.integer, arguments.size, arguments.is_size

local selectors = {}

---@type any
local SelectorArray = ffi.typeof("mf_selector[?]")

local EXPECTED_KEY = "a number, a tensor or a list of numbers and ranges"
local EXPECTED_ENTRY = "a number or a range {from, to, step}"

--- An end that is left out is the one that `step` starts from or heads for.
local function set_range(selector, from, to, step)
  selector.step = integer(step, "step", 1)
  selector.from = size(from, "from", selector.step < 0 and -1 or 1)
  selector.to = size(to, "to", 0)
  selector.kind = given(to) and C.MF_SELECT_RANGE or given(from) and C.MF_SELECT_REST or C.MF_SELECT_ALL
end

local function set_entry(selector, entry)
  if is_number(entry) or handles.is_tensor(entry) and C.mf_tensor_is_traced(entry._pointer) then
    selector.kind, selector.from, selector.step = C.MF_SELECT_POINT, size(entry, "index"), 1
    return
  end
  if type(entry) ~= "table" then arguments.reject("index", entry, EXPECTED_ENTRY) end
  for key in entries(entry) do
    if not (rawequal(key, 1) or rawequal(key, 2) or rawequal(key, 3)) then
      arguments.reject("index", entry, EXPECTED_ENTRY, "a range has only the entries {from, to, step}")
    end
  end
  local from, to, step = rawget(entry, 1), rawget(entry, 2), rawget(entry, 3)
  if not (given(to) or given(step)) then to = from end
  set_range(selector, from, to, step)
end

--- An array of one range.
---@param from any
---@param to any
---@param step any
---@return mf.Array
function selectors.range(from, to, step)
  local array = SelectorArray(1)
  set_range(array[0], from, to, step)
  return array
end

--- The selectors of a key that is a number, or a list with one entry for each axis.
---@param key any
---@return mf.Array selectors, integer count
function selectors.of_key(key)
  if is_number(key) then
    local array = SelectorArray(1)
    set_entry(array[0], key)
    return array, 1
  end
  local count = arguments.length(key, "index", EXPECTED_KEY)
  errors.check_limit("rank", count, C.MF_MAX_RANK)
  local array = SelectorArray(count)
  for i = 1, count do set_entry(array[i - 1], key[i]) end
  return array, count
end

--- Whether a key has one plain number for each of `ndim` axes.
---@param key any
---@param ndim integer
---@return boolean
function selectors.pick_one_element(key, ndim)
  if type(key) ~= "table" then return ndim == 1 and is_number(key) end
  for i = 1, ndim do
    if not is_number(rawget(key, i)) then return false end
  end
  return #key == ndim
end

return selectors
