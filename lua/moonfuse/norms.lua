-- The norms of mf.nn.
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local errors = require "moonfuse.errors"
local operands = require "moonfuse.operands"

local beside, optional, report, result = operands.beside, operands.optional, errors.report, call.result

---@alias mf.NormOptions { eps: number? }

local norms = {}

local norm_options = arguments.options("eps")

local function eps(options) return arguments.number(norm_options(options).eps, "eps", 1e-5) end

--- Converts the arguments that end most norms, of which `gamma` and `beta` may be left out.
---@return mf.Pointer x, mf.Pointer? gamma, mf.Pointer? beta, number eps
local function convert(x, gamma, beta, options)
  if not arguments.given(beta) then gamma, options = arguments.shift_options(gamma, options) end
  beta, options = arguments.shift_options(beta, options)
  local input = operands.one(x, "x", operands.context_of(gamma, "gamma"))
  return input, optional(input, gamma, "gamma"), optional(input, beta, "beta"), eps(options)
end

---@param x mf.Operand
---@param gamma? mf.Operand
---@param beta? mf.Operand
---@param options? mf.NormOptions
function norms.layer_norm(x, gamma, beta, options)
  local input, scale, shift, epsilon = convert(x, gamma, beta, options)
  return result(C.mf_layer_norm(input, scale, shift, epsilon, report))
end

---@param x mf.Operand
---@param gamma? mf.Operand
---@param options? mf.NormOptions
function norms.rms_norm(x, gamma, options)
  local input, scale, _, epsilon = convert(x, gamma, nil, options)
  return result(C.mf_rms_norm(input, scale, epsilon, report))
end

---@param x mf.Operand
---@param groups mf.Integer
---@param gamma? mf.Operand
---@param beta? mf.Operand
---@param options? mf.NormOptions
function norms.group_norm(x, groups, gamma, beta, options)
  local input, scale, shift, epsilon = convert(x, gamma, beta, options)
  return result(C.mf_group_norm(input, arguments.integer(groups, "groups"), scale, shift, epsilon, report))
end

---@param x mf.Operand
---@param gamma? mf.Operand
---@param beta? mf.Operand
---@param mean mf.Operand
---@param variance mf.Operand
---@param options? mf.NormOptions
function norms.batch_norm(x, gamma, beta, mean, variance, options)
  local input = operands.one(x, "x", operands.context_of(mean, "mean"))
  return result(C.mf_batch_norm(input, optional(input, gamma, "gamma"), optional(input, beta, "beta"),
    beside(input, mean, "mean"), beside(input, variance, "variance"), eps(options), report))
end

return call.define_all(norms)
