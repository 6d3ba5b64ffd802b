-- Reading and placing elements by tensors of indices.
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local errors = require "moonfuse.errors"
local operands = require "moonfuse.operands"

local report, result = errors.report, call.result

local index = {}

local function indexed(x, indices, axis)
  local source = operands.one(x, "x", operands.context_of(indices, "indices"))
  return source, operands.beside(source, indices, "indices"), arguments.integer(axis, "axis", 1)
end

--- The shape of `indices` replaces the axis.
---@param x mf.Operand
---@param indices mf.Operand
---@param axis? mf.Integer by default 1
function index.take(x, indices, axis)
  local source, places, along = indexed(x, indices, axis)
  return result(C.mf_take(source, places, along, report))
end

--- One element along the axis for each entry of `indices`, which has the rank of `x`.
---@param x mf.Operand
---@param indices mf.Operand
---@param axis? mf.Integer by default 1
function index.gather(x, indices, axis)
  local source, places, along = indexed(x, indices, axis)
  return result(C.mf_gather(source, places, along, report))
end

--- `x` with `values` at the places that `gather` would read.
---@param x mf.Operand
---@param indices mf.Operand
---@param values mf.Operand
---@param axis? mf.Integer by default 1
function index.scatter(x, indices, values, axis)
  local source, places, along = indexed(x, indices, axis)
  return result(C.mf_scatter(source, places, operands.beside(source, values, "values"), along, report))
end

--- `x` with `values` added at the places that `gather` would read.
---@param x mf.Operand
---@param indices mf.Operand
---@param values mf.Operand
---@param axis? mf.Integer by default 1
function index.scatter_add(x, indices, values, axis)
  local source, places, along = indexed(x, indices, axis)
  return result(C.mf_scatter_add(source, places, operands.beside(source, values, "values"), along, report))
end

return call.define_all(index)
