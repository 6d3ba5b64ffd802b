-- Matrix and vector products.
local C = require "moonfuse.library"
local call = require "moonfuse.call"
local errors = require "moonfuse.errors"
local operands = require "moonfuse.operands"

---@return fun(a: mf.Operand, b: mf.Operand): mf.Tensor
local function product(operation)
  return function(a, b)
    local left, right = operands.pair(a, b)
    return call.result(operation(left, right, errors.report))
  end
end

return call.define_all { matmul = product(C.mf_matmul), dot = product(C.mf_dot), outer = product(C.mf_outer) }
