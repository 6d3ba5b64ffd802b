-- Softmax and its relatives, which are methods as well as members of mf.nn.
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local errors = require "moonfuse.errors"
local operands = require "moonfuse.operands"

local report, result = errors.report, call.result

---@return fun(x: mf.Operand, axis?: mf.Integer): mf.Tensor
local function along_axis(operation)
  return function(x, axis)
    return result(operation(operands.one(x, "x"), arguments.integer(axis, "axis", -1), report))
  end
end

local softmax = { softmax = along_axis(C.mf_softmax), log_softmax = along_axis(C.mf_log_softmax) }

local logsumexp_options = arguments.options("keepdim")

---@param x mf.Operand
---@param axis? mf.Axes
---@param options? { keepdim: boolean? }
function softmax.logsumexp(x, axis, options)
  axis, options = arguments.shift_options(axis, options, true)
  if not arguments.given(axis) then axis = -1 end
  local axes, count = arguments.integers(axis, "axis")
  local keepdim = arguments.flag(logsumexp_options(options).keepdim, "keepdim")
  return result(C.mf_logsumexp(operands.one(x, "x"), axes, count, keepdim, report))
end

return call.define_all(softmax)
