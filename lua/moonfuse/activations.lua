-- The elementwise members of mf.nn: activations and dropout.
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local errors = require "moonfuse.errors"
local operands = require "moonfuse.operands"
local random = require "moonfuse.random"

local report, result = errors.report, call.result

---@return fun(x: mf.Operand): mf.Tensor
local function activation(op)
  return function(x) return result(C.mf_activate(op, operands.one(x, "x"), report)) end
end

local activations = {
  relu = activation(C.MF_RELU),
  sigmoid = activation(C.MF_SIGMOID),
  silu = activation(C.MF_SILU),
  softplus = activation(C.MF_SOFTPLUS),
}

local gelu_options = arguments.options("approximate")

---@param x mf.Operand
---@param options? { approximate: boolean? }
function activations.gelu(x, options)
  local op = arguments.flag(gelu_options(options).approximate, "approximate") and C.MF_GELU_TANH or C.MF_GELU
  return result(C.mf_activate(op, operands.one(x, "x"), report))
end

---@param x mf.Operand
---@param slope? mf.Operand
function activations.leaky_relu(x, slope)
  local input = operands.one(x, "x", operands.context_of(slope, "slope"))
  return result(C.mf_leaky_relu(input, operands.optional(input, slope, "slope"), report))
end

---@param x mf.Operand
---@param p? number|mf.Tensor
function activations.dropout(x, p)
  if not arguments.given(p) then p = 0.5 end
  local input = operands.one(x, "x", operands.context_of(p, "p"))
  return result(C.mf_dropout(random.generator(), input, operands.beside(input, p, "p"), report))
end

return call.define_all(activations)
