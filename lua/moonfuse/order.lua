-- Scans, sorting, and finding the elements that are not zero.
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local operands = require "moonfuse.operands"

local integer, report, result = arguments.integer, errors.report, call.result

local LAST_AXIS = -1

---@return fun(x: mf.Operand, axis?: mf.Integer): mf.Tensor
local function scan(operation)
  return function(x, axis) return result(operation(operands.one(x, "x"), integer(axis, "axis", LAST_AXIS), report)) end
end

local sort_options = arguments.options("descending")

---@return fun(x: mf.Operand, axis?: mf.Integer, options?: { descending: boolean? }): mf.Tensor
local function sorting(operation)
  return function(x, axis, options)
    axis, options = arguments.shift_options(axis, options)
    local descending = arguments.flag(sort_options(options).descending, "descending")
    return result(operation(operands.one(x, "x"), integer(axis, "axis", LAST_AXIS), descending, report))
  end
end

local topk_options = arguments.options("largest")

local function top_pair(x, k, axis, options)
  axis, options = arguments.shift_options(axis, options)
  local largest = topk_options(options).largest
  largest = not arguments.given(largest) or arguments.flag(largest, "largest")
  local source, pair = operands.one(x, "x"), handles.PointerArray(2)
  errors.check(C.mf_topk(source, integer(k, "k"), integer(axis, "axis", LAST_AXIS), largest, pair, pair + 1, report))
  return call.results(pair, 2)
end

local order = call.define_all {
  cumsum = scan(C.mf_cumsum),
  cumprod = scan(C.mf_cumprod),
  sort = sorting(C.mf_sort),
  argsort = sorting(C.mf_argsort),
  nonzero = function(x) return result(C.mf_nonzero(operands.one(x, "x"), report)) end,
  topk = top_pair,
}

local topk = order.topk

--- `x:topk(k, axis, {largest=true})` gives the first `k` of the sorted values, and their indices.
---@return mf.Tensor values, mf.Tensor indices
function order.topk(...)
  local pair = topk(...)
  return pair[1], pair[2]
end

return order
