-- Finding the tensors in nested tables, and evaluating them.
local C = require "moonfuse.library"
local entries = require "moonfuse.entries"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local key_order = require "moonfuse.key_order"
local operands = require "moonfuse.operands"

local is_tensor = handles.is_tensor

local nested = {}

--- The sorted keys under which a table holds tensors or tables.
local function keys_to_follow(container)
  local keys = {}
  for key, value in entries(container) do
    if type(value) == "table" or is_tensor(value) then keys[#keys + 1] = key end
  end
  table.sort(keys, key_order)
  return keys
end

--- The tensors in a table, at any depth. Other values are passed over, and a table met twice is walked once.
---@param root table
---@return mf.Tensor[]
function nested.tensors_in(root)
  local tensors, queue, seen = {}, { root }, { [root] = true }
  for _, container in ipairs(queue) do
    for _, key in ipairs(keys_to_follow(container)) do
      local value = container[key]
      if is_tensor(value) then
        tensors[#tensors + 1] = value
      elseif not seen[value] then
        queue[#queue + 1], seen[value] = value, true
      end
    end
  end
  return tensors
end

--- Schedules a list of tensors together.
---@param tensors mf.Tensor[]
function nested.evaluate(tensors)
  if #tensors == 0 then return end
  local pointers, count = operands.list(tensors, "x")
  errors.check(C.mf_eval(pointers, count, errors.report))
end

return nested
