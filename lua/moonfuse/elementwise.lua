-- Elementwise operations, one for each that C names.
--
-- These are the hot paths of a script. With tensors and plain numbers they go straight to C, in code that compiles
-- into the caller's trace and allocates only the handle. Any other argument takes the general path of a call.
-- LuaJIT never starts compiling at a vararg function, so for interpreted callers the work is in one of fixed arity.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local collector = require "moonfuse.collector"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local operands = require "moonfuse.operands"

local type = type
local is_tensor, adopt, check_garbage = handles.is_tensor, handles.adopt, collector.check
local report, result = errors.report, call.result

local elementwise = {}

---@param x mf.Operand
---@param low? mf.Operand
---@param high? mf.Operand
function elementwise.clip(x, low, high)
  local source = operands.one(x, "x", operands.context_of(low, "low") or operands.context_of(high, "high"))
  local lower, upper = operands.optional(source, low, "low"), operands.optional(source, high, "high")
  return result(C.mf_clip(source, lower, upper, report))
end

---@param condition mf.Operand
---@param a mf.Operand
---@param b mf.Operand
function elementwise.where(condition, a, b)
  local mask = operands.one(condition, "condition", operands.context_of(a, "a") or operands.context_of(b, "b"))
  return result(C.mf_where(mask, operands.beside(mask, a, "a"), operands.beside(mask, b, "b"), report))
end

local allclose_options = arguments.options("rtol", "atol")

--- Whether |a - b| <= atol + rtol * |b| everywhere.
---@param a mf.Operand
---@param b mf.Operand
---@param options? { rtol: number?, atol: number? }
---@return boolean
function elementwise.allclose(a, b, options)
  options = allclose_options(options)
  local rtol, atol = arguments.number(options.rtol, "rtol", 1e-5), arguments.number(options.atol, "atol", 1e-8)
  local left, right = operands.pair(a, b)
  local close = ffi.new("bool[1]")
  errors.check(C.mf_allclose(left, right, rtol, atol, close, report))
  return close[0]
end

local function is_usable(value) return is_tensor(value) and value._pointer ~= nil end

--- Ends a direct call. `body` is its general form, for a retry.
local function finish(pointer, name, body, a, b)
  local tensor = pointer ~= nil and adopt(pointer) or call.recover(name, errors.reported(), body, a, b)
  check_garbage()
  return tensor
end

---@return fun(x: mf.Operand, ...: nil): mf.Tensor
local function define_unary(op, name)
  local function body(x) return result(C.mf_unary(op, operands.one(x, "x"), report)) end
  local general = call.define(name, body)
  local function direct(x)
    if not is_usable(x) then return general(x) end
    return finish(C.mf_unary(op, x._pointer, report), name, body, x)
  end
  return function(x, ...)
    if select("#", ...) > 0 then return general(x, ...) end
    return direct(x)
  end
end

local function with_number(op, tensor, value, number_first)
  local number = C.mf_number(C.mf_tensor_context(tensor), value, report)
  if number == nil then return nil end
  local pointer = number_first and C.mf_binary(op, number, tensor, report) or C.mf_binary(op, tensor, number, report)
  C.mf_tensor_release(number)
  return pointer
end

---@return fun(a: mf.Operand, b: mf.Operand, ...: nil): mf.Tensor
local function define_binary(op, name)
  local function body(a, b)
    local left, right = operands.pair(a, b)
    return result(C.mf_binary(op, left, right, report))
  end
  local general = call.define(name, body)
  local function direct(a, b)
    local pointer
    if type(b) == "number" and is_usable(a) then
      pointer = with_number(op, a._pointer, b, false)
    elseif type(a) == "number" and is_usable(b) then
      pointer = with_number(op, b._pointer, a, true)
    elseif is_usable(a) and is_usable(b) then
      pointer = C.mf_binary(op, a._pointer, b._pointer, report)
    else
      return general(a, b)
    end
    return finish(pointer, name, body, a, b)
  end
  return function(a, b, ...)
    if select("#", ...) > 0 then return general(a, b, ...) end
    return direct(a, b)
  end
end

---@type table<string, function>
local public = call.define_all(elementwise)

for op = 0, C.MF_UNARY_COUNT - 1 do
  local name = ffi.string(C.mf_unary_name(op))
  public[name] = define_unary(op, name)
end

for op = 0, C.MF_BINARY_COUNT - 1 do
  local name = ffi.string(C.mf_binary_name(op))
  public[name] = define_binary(op, name)
end

return public
