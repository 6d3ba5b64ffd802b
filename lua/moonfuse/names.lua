-- Between nested tables and the flat, dotted names that files hold: {layers = {{w = x}}} is "layers.1.w".
local arguments = require "moonfuse.arguments"
local entries = require "moonfuse.entries"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local nesting = require "moonfuse.nesting"

local names = {}

local MAX_NESTING, MAX_VALUES = nesting.MAX_DEPTH, nesting.MAX_VALUES
-- Up to 15 digits, which a double holds.
local MAX_INDEX = 1e15 - 1

--- Whether a table is the data of one tensor, as {1, 2} and {{1}, {2}} are, and not a list of values to name.
local function is_data(value)
  for key, item in entries(value) do
    if type(key) ~= "number" or handles.is_tensor(item) then return false end
  end
  for _ = 1, MAX_NESTING do
    value = rawget(value, 1)
    if type(value) ~= "table" then return arguments.given(value) and not handles.is_tensor(value) end
  end
  return false
end

local function key_text(key)
  if type(key) == "string" then return arguments.string(key, "name") end
  if type(key) ~= "number" or key % 1 ~= 0 or key < 0 or key > MAX_INDEX then
    arguments.reject("name", key, "a string, or a whole number from 0")
  end
  return ("%d"):format(key)
end

--- The leaves of nested tables, and the name of each.
---@param tree table
---@return string[] names, any[] values
function names.flatten(tree)
  nesting.check(tree, is_data)
  local found, values = {}, {}
  local function visit(branch, prefix)
    for key, value in entries(branch) do
      local name = prefix .. key_text(key)
      if type(value) == "table" and not is_data(value) then
        visit(value, name .. ".")
      else
        found[#found + 1] = name
        values[#found] = value
      end
    end
  end
  visit(tree, "")
  return found, values
end

local function key_of(text)
  local number = (text == "0" or text:find("^[1-9]%d*$")) and tonumber(text)
  return number and number <= MAX_INDEX and number or text
end

--- The nested tables that these names describe, and the table and key at which the value of each belongs.
---@param list string[] distinct
---@param path string the file that they are from
---@return table tree, table[] branches, (string|integer)[] keys
function names.nest(list, path)
  local tree, branches, keys, is_leaf, visited = {}, {}, {}, {}, 0
  for _, name in ipairs(list) do is_leaf[name] = true end
  for i, name in ipairs(list) do
    local branch, start, depth = tree, 1, 1
    for text, after in name:gmatch("([^.]*)%.()") do
      if is_leaf[name:sub(1, after - 2)] then
        local reason = ('"%s" is a tensor, and also the table that holds "%s"'):format(name:sub(1, after - 2), name)
        errors.fail("FORMAT_ERROR", { path = path, reason = reason }, ("cannot nest %s: %s"):format(path, reason))
      end
      local key = key_of(text)
      if not branch[key] then branch[key], visited = {}, visited + 1 end
      branch, start, depth = branch[key], after, depth + 1
      errors.check_limit("nesting", depth, MAX_NESTING)
      errors.check_limit("values", visited + i, MAX_VALUES)
    end
    branches[i], keys[i] = branch, key_of(name:sub(start))
  end
  return tree, branches, keys
end

return names
