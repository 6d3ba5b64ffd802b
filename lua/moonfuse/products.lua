-- Matrix and vector products.
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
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

---@param spec string NumPy's subscripts, such as "ij,jk->ik"
---@param ... mf.Operand
local function einsum(spec, ...)
  arguments.string(spec, "spec")
  local list = { ... }
  for i = 1, select("#", ...) do
    if not arguments.given(list[i]) then arguments.reject("operand " .. i, nil, "a tensor") end
  end
  local pointers, count = operands.list(list, "operands")
  return call.result(C.mf_einsum(spec, pointers, count, errors.report))
end

return call.define_all {
  matmul = product(C.mf_matmul),
  dot = product(C.mf_dot),
  outer = product(C.mf_outer),
  einsum = einsum,
}
