-- The limits on nested tables. A table that is reached by many paths is walked once for each, so a few tables can
-- stand for more values than memory holds. Counting them here takes one visit to each.
local entries = require "moonfuse.entries"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"

local nesting = {}

nesting.MAX_DEPTH, nesting.MAX_VALUES = 64, 2 ^ 20

--- The values under a table, as a walk by every path would meet them, and the depth of its deepest table.
local function measure(container, depth, walk)
  if walk.values[container] then return walk.values[container], depth + walk.heights[container] end
  errors.check_limit("nesting", depth, nesting.MAX_DEPTH)
  local values, deepest = 0, depth
  for _, value in entries(container) do
    if type(value) == "table" and not (walk.is_leaf and walk.is_leaf(value)) then
      local inner, reach = measure(value, depth + 1, walk)
      values, deepest = values + 1 + inner, math.max(deepest, reach)
    elseif walk.is_leaf or type(value) == "table" or handles.is_tensor(value) then
      values = values + 1
    end
  end
  errors.check_limit("nesting", deepest, nesting.MAX_DEPTH)
  errors.check_limit("values", values, nesting.MAX_VALUES)
  walk.values[container], walk.heights[container] = values, deepest - depth
  return values, deepest
end

--- Fails if tables nest too deep, as cyclic ones do, or hold too many tensors and tables.
---@param root table
---@param is_leaf? fun(container: table): boolean whether a table is one value; with it, numbers count too
function nesting.check(root, is_leaf) measure(root, 1, { values = {}, heights = {}, is_leaf = is_leaf }) end

return nesting
