-- The metamethods of a tensor: arithmetic, `x[...]`, `#x`, comparison and text.
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local contents = require "moonfuse.contents"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local operands = require "moonfuse.operands"
local printing = require "moonfuse.printing"
local selectors = require "moonfuse.selectors"
local tracing = require "moonfuse.tracing"

local check, report, is_tensor = errors.check, errors.report, handles.is_tensor

local operators = {}

local function read_at(x, key)
  local source = operands.handle(x, "x")
  if is_tensor(key) then return call.result(C.mf_index_by(source, operands.handle(key, "index"), report)) end
  local is_recorded = tracing.depth > 0 and tracing.is_inside()
  if not is_recorded and selectors.pick_one_element(key, C.mf_tensor_ndim(source)) then
    return contents.element(source, arguments.integers(key, "index"))
  end
  local array, count = selectors.of_key(key)
  return call.result(C.mf_index(source, array, count, report))
end

local function write_at(x, key, value)
  local target = operands.handle(x, "x")
  if is_tensor(key) then
    check(C.mf_assign_by(target, operands.handle(key, "index"), operands.beside(target, value, "value"), report))
  else
    local array, count = selectors.of_key(key)
    check(C.mf_assign_index(target, array, count, operands.beside(target, value, "value"), report))
  end
end

local function length(x)
  local pointer = operands.handle(x, "x")
  local size = C.mf_size(pointer, 1, report)
  check(size >= 0)
  return contents.size(pointer, size)
end

-- Lua makes a boolean of whatever a comparison returns, and rewrites `a > b` as `b < a`.
local function reject_comparison(symbols, methods, a, b)
  arguments.reject("operand", is_tensor(a) and b or a, methods,
    ("%s cannot compare a tensor's elements: use %s, or :item() for one value"):format(symbols, methods))
end

local function reject_call(x)
  arguments.reject("function", x, "a function", "a tensor cannot be called; index it with x[i] or x[{i, j}]")
end

local function is_number(value) return type(value) == "number" or arguments.cdata_kind(value) end

local function equal(a, b)
  if is_number(a) or is_number(b) then call.run("eq", reject_comparison, "== and ~=", ":eq() or :ne()", a, b) end
  return rawequal(a, b)
end

--- The metatable for handles.
---@param methods table<string, function>
---@return table
function operators.metatable(methods)
  local neg = methods.neg
  return {
    __add = methods.add,
    __sub = methods.sub,
    __mul = methods.mul,
    __div = methods.div,
    __mod = methods.mod,
    __pow = methods.pow,
    __unm = function(x) return neg(x) end,
    __index = function(x, key)
      if type(key) == "string" then return methods[key] end
      return call.run("index", read_at, x, key)
    end,
    __newindex = function(x, key, value) call.run("index", write_at, x, key, value) end,
    __len = function(x) return call.run("len", length, x) end,
    __call = function(x) call.run("call", reject_call, x) end,
    __eq = equal,
    __lt = function(a, b) call.run("lt", reject_comparison, "< and >", ":lt() or :gt()", a, b) end,
    __le = function(a, b) call.run("le", reject_comparison, "<= and >=", ":le() or :ge()", a, b) end,
    __tostring = function(x) return call.run("tostring", printing.text, x) end,
    __concat = function(a, b) return tostring(a) .. tostring(b) end,
  }
end

return operators
