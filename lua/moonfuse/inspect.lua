-- A tensor's shape, dtype and device, and reading its values.
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local contents = require "moonfuse.contents"
local contexts = require "moonfuse.contexts"
local dtypes = require "moonfuse.dtypes"
local errors = require "moonfuse.errors"
local operands = require "moonfuse.operands"

local settled = operands.settled

local inspect = {}

---@param x mf.Operand
function inspect.shape(x) return contents.shape(settled(x, "x")) end

---@param x mf.Operand
---@param axis mf.Integer
function inspect.size(x, axis)
  local pointer = settled(x, "x")
  local size = C.mf_size(pointer, arguments.integer(axis, "axis"), errors.report)
  errors.check(size >= 0)
  return contents.size(pointer, size)
end

---@param x mf.Operand
---@return integer
function inspect.ndim(x) return (C.mf_tensor_ndim(settled(x, "x"))) end

---@param x mf.Operand
function inspect.numel(x) return contents.numel(settled(x, "x")) end

---@param x mf.Operand
function inspect.dtype(x) return dtypes.name_of(settled(x, "x")) end

--- The device of a tensor or, with no argument, the current device.
---@param x? mf.Operand
function inspect.device(x)
  return contexts.name(arguments.given(x) and C.mf_tensor_context(settled(x, "x")) or contexts.current())
end

---@param x mf.Operand
function inspect.item(x) return contents.only_element(settled(x, "x")) end

---@param x mf.Operand
function inspect.totable(x) return contents.elements(settled(x, "x")) end

return call.define_all(inspect)
