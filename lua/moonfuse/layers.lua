-- The layers and losses of mf.nn.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local errors = require "moonfuse.errors"
local operands = require "moonfuse.operands"

local beside, optional, report, result = operands.beside, operands.optional, errors.report, call.result

local layers = {}

---@param x mf.Operand
---@param w mf.Operand
---@param bias? mf.Operand
function layers.linear(x, w, bias)
  local input = operands.one(x, "x", operands.context_of(w, "w"))
  return result(C.mf_linear(input, beside(input, w, "w"), optional(input, bias, "bias"), report))
end

---@param weight mf.Operand
---@param indices mf.Operand
function layers.embedding(weight, indices)
  local rows = operands.one(weight, "weight", operands.context_of(indices, "indices"))
  return result(C.mf_embedding(rows, beside(rows, indices, "indices"), report))
end

local attention_options = arguments.options("mask", "causal", "scale")

local Scale = ffi.typeof("double[1]")

---@param q mf.Operand
---@param k mf.Operand
---@param v mf.Operand
---@param options? { mask: mf.Operand?, causal: boolean?, scale: number? }
function layers.attention(q, k, v, options)
  options = attention_options(options)
  -- `wanted and mask` gives false, which would hide every key.
  if type(options.mask) == "boolean" then arguments.reject("mask", options.mask, "a tensor, a table or nil") end
  local scale = arguments.given(options.scale) and Scale(arguments.number(options.scale, "scale")) or nil
  local queries = operands.one(q, "q", operands.context_of(k, "k") or operands.context_of(v, "v"))
  return result(C.mf_attention(queries, beside(queries, k, "k"), beside(queries, v, "v"),
    optional(queries, options.mask, "mask"), arguments.flag(options.causal, "causal"), scale, report))
end

---@param logits mf.Operand
---@param labels mf.Operand
function layers.cross_entropy(logits, labels)
  local scores = operands.one(logits, "logits", operands.context_of(labels, "labels"))
  return result(C.mf_cross_entropy(scores, beside(scores, labels, "labels"), report))
end

---@param a mf.Operand
---@param b mf.Operand
function layers.mse(a, b)
  local left, right = operands.pair(a, b)
  return result(C.mf_mse(left, right, report))
end

return call.define_all(layers)
