-- Operations that rearrange elements.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local operands = require "moonfuse.operands"
local selectors = require "moonfuse.selectors"

local integer, operand, report, result = arguments.integer, operands.one, errors.report, call.result
local size = arguments.size

local move = {}

---@alias mf.Axes mf.Integer|mf.Integer[]

-- Each part takes a handle, and a lazy axis can be longer than the host has memory.
local MAX_SPLIT_PARTS = 2 ^ 20

--- Calls a C function of a tensor and a list of integers, which the script may give as plain numbers.
local function with_list(operation, param, x, ...)
  local source = operand(x, "x")
  local convert = param == "axes" and arguments.integers or arguments.sizes
  local list, count = convert((arguments.trailing_list(1, false, x, ...)), param)
  return result(operation(source, list, count, report))
end

---@param x mf.Operand
---@param ... mf.Shape one size may be -1
function move.reshape(x, ...) return with_list(C.mf_reshape, "shape", x, ...) end

---@param x mf.Operand
---@param ... mf.Axes
function move.permute(x, ...) return with_list(C.mf_permute, "axes", x, ...) end

---@param x mf.Operand
---@param ... mf.Shape
function move.expand(x, ...) return with_list(C.mf_expand, "shape", x, ...) end

---@param x mf.Operand
---@param ... mf.Integer|mf.Integer[]
function move.tile(x, ...) return with_list(C.mf_tile, "counts", x, ...) end

---@param x mf.Operand
function move.flatten(x) return result(C.mf_flatten(operand(x, "x"), report)) end

---@param x mf.Operand
---@param a mf.Integer
---@param b mf.Integer
function move.transpose(x, a, b)
  return result(C.mf_transpose(operand(x, "x"), integer(a, "axis"), integer(b, "axis"), report))
end

--- Swaps the last two axes.
---@param x mf.Operand
function move.t(x) return result(C.mf_t(operand(x, "x"), report)) end

---@param x mf.Operand
---@param axis? mf.Axes by default every axis of size 1
function move.squeeze(x, axis)
  local axes, count = arguments.axes(axis, "axis")
  return result(C.mf_squeeze(operand(x, "x"), axes, count, report))
end

---@param x mf.Operand
---@param axis mf.Integer
function move.unsqueeze(x, axis) return result(C.mf_unsqueeze(operand(x, "x"), integer(axis, "axis"), report)) end

---@param x mf.Operand
---@param axis mf.Integer
---@param from? mf.Integer
---@param to? mf.Integer by default the end that `step` heads for
---@param step? mf.Integer
function move.slice(x, axis, from, to, step)
  return result(C.mf_slice(operand(x, "x"), integer(axis, "axis"), selectors.range(from, to, step), report))
end

---@param x mf.Operand
---@param axis? mf.Axes by default all
function move.flip(x, axis)
  local axes, count = arguments.axes(axis, "axis")
  return result(C.mf_flip(operand(x, "x"), axes, count, report))
end

---@param x mf.Operand
---@param shift mf.Integer|mf.Integer[] one for all the axes, or one for each
---@param axis? mf.Axes by default the elements roll in row-major order
function move.roll(x, shift, axis)
  local shifts, shift_count = arguments.sizes(shift, "shift")
  local axes, count = arguments.axes(axis, "axis")
  if shift_count == 1 then
    if count > 1 then
      for i = 1, count - 1 do shifts[i] = shifts[0] end
    end
  elseif shift_count ~= count then
    local expected = "one number, or one for each axis given"
    arguments.reject("shift", shift, expected, ("shift must be %s, got %d"):format(expected, shift_count))
  end
  return result(C.mf_roll(operand(x, "x"), shifts, axes, count, report))
end

local EXPECTED_WIDTHS = "a number, {before, after} or a list of such pairs"
local pad_options = arguments.options("mode", "value")
local pad_mode = arguments.choice("mode", { "constant", "edge", "reflect", "wrap" }, C.MF_PAD_CONSTANT)

local function pad_widths(widths)
  if type(widths) ~= "table" then widths = { widths, widths } end
  if #widths > 0 and type(rawget(widths, 1)) ~= "table" then widths = { widths } end
  local count = arguments.length(widths, "widths", EXPECTED_WIDTHS)
  errors.check_limit("rank", count, C.MF_MAX_RANK)
  local array = ffi.new("int64_t[?]", 2 * count)
  for i = 1, count do
    local pair = widths[i]
    if arguments.length(pair, "widths", EXPECTED_WIDTHS) ~= 2 then arguments.reject("widths", pair, EXPECTED_WIDTHS) end
    array[2 * i - 2], array[2 * i - 1] = size(pair[1], "widths"), size(pair[2], "widths")
  end
  return array, count
end

---@param x mf.Operand
---@param widths mf.Integer[][]|mf.Integer[]|mf.Integer `{before, after}` for each axis, or one width or pair for all
---@param options? { mode: "constant"|"edge"|"reflect"|"wrap"|nil, value: mf.Operand? }
function move.pad(x, widths, options)
  options = pad_options(options)
  if not arguments.given(widths) then arguments.reject("widths", widths, EXPECTED_WIDTHS) end
  local source = operand(x, "x")
  local array, count = pad_widths(widths)
  local value = operands.optional(source, options.value, "value")
  return result(C.mf_pad(source, array, count, pad_mode(options.mode), value, report))
end

---@param list mf.Operand[]
---@param axis? mf.Integer by default 1
function move.concat(list, axis)
  local parts, count = operands.list(list, "list")
  return result(C.mf_concat(parts, count, integer(axis, "axis", 1), report))
end

---@param list mf.Operand[]
---@param axis? mf.Integer by default 1
function move.stack(list, axis)
  local parts, count = operands.list(list, "list")
  return result(C.mf_stack(parts, count, integer(axis, "axis", 1), report))
end

--- A list of `count` equal parts.
---@param x mf.Operand
---@param count mf.Integer
---@param axis? mf.Integer by default 1
function move.split(x, count, axis)
  local source = operand(x, "x")
  count, axis = integer(count, "count"), integer(axis, "axis", 1)
  errors.check(C.mf_split(source, count, axis, nil, report))
  local length = tonumber(count) --[[@as integer]]
  errors.check_limit("parts", length, MAX_SPLIT_PARTS)
  local parts = handles.PointerArray(length)
  errors.check(C.mf_split(source, count, axis, parts, report))
  return call.results(parts, length)
end

---@param x mf.Operand
---@param k? mf.Integer the last diagonal kept, by default 0
function move.tril(x, k) return result(C.mf_tril(operand(x, "x"), size(k, "k", 0), report)) end

---@param x mf.Operand
---@param k? mf.Integer the first diagonal kept, by default 0
function move.triu(x, k) return result(C.mf_triu(operand(x, "x"), size(k, "k", 0), report)) end

return call.define_all(move)
