-- Trees of tensors: a tensor, or nested tables that hold tensors among other values. Tables are walked in sorted key
-- order, numbers first, and no metamethod runs.
local arguments = require "moonfuse.arguments"
local entries = require "moonfuse.entries"
local handles = require "moonfuse.handles"
local key_order = require "moonfuse.key_order"
local nesting = require "moonfuse.nesting"

local is_tensor = handles.is_tensor

local trees = {}

---@alias mf.Tree mf.Tensor|table
---@alias mf.TreePath (string|number)[] the keys that lead to a tensor

--- The sorted keys under which a table holds tensors or tables.
local function branches(container, param)
  local keys = {}
  for key, value in entries(container) do
    if type(value) == "table" or is_tensor(value) then
      if type(key) ~= "string" and type(key) ~= "number" then
        arguments.reject(param, key, "a table whose keys are strings or numbers")
      end
      keys[#keys + 1] = key
    end
  end
  table.sort(keys, key_order)
  return keys
end

local function map(tree, param, visit, keeps_rest, path)
  if is_tensor(tree) then return visit(tree, path) end
  local copy, depth = {}, #path + 1
  if keeps_rest then
    for key, value in entries(tree) do copy[key] = value end
  end
  for _, key in ipairs(branches(tree, param)) do
    path[depth] = key
    copy[key] = map(rawget(tree, key), param, visit, keeps_rest, path)
  end
  path[depth] = nil
  return keeps_rest and setmetatable(copy, debug.getmetatable(tree)) or copy
end

--- New tables, with what `visit` gives in place of each tensor, and no other values. The path is not to be kept.
---@param tree mf.Tree
---@param param string
---@param visit fun(tensor: mf.Tensor, path: mf.TreePath): any
---@return any
function trees.map(tree, param, visit)
  if not is_tensor(tree) then nesting.check(tree --[[@as table]]) end
  return map(tree, param, visit, false, {})
end

--- As `map`, but the new tables keep the other values and the metatables. The tree has passed `nesting.check`.
---@param tree mf.Tree
---@param param string
---@param visit fun(tensor: mf.Tensor, path: mf.TreePath): any
---@return any
function trees.substitute(tree, param, visit) return map(tree, param, visit, true, {}) end

--- The first tensor, if the value is a tree that has one.
---@param value any
---@param param string
---@return mf.Tensor?
function trees.first(value, param)
  if type(value) ~= "table" then return is_tensor(value) and value or nil end
  local first
  trees.map(value, param, function(tensor) first = first or tensor end)
  return first
end

--- The value at a path, or nil.
---@param tree any
---@param path mf.TreePath
---@return any
function trees.at(tree, path)
  for _, key in ipairs(path) do
    if type(tree) ~= "table" then return nil end
    tree = rawget(tree, key)
  end
  return tree
end

return trees
