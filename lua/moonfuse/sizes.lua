-- Symbolic sizes as scripts hold them: variables, and formulas in those. Each is cdata, so that comparing one with a
-- number can raise. Inside a compiled function a formula has a value for C: a symbolic size, or a plain number.
local ffi = require "ffi"
local C = require "moonfuse.library"
local errors = require "moonfuse.errors"

local sizes = {}

---@class mf.Size
---@operator add(any): any
---@operator sub(any): any
---@operator mul(any): any

--- A variable; or a * b + c; or a size that C gave during one trace.
---@class mf.Formula
---@field name string of a variable in it
---@field text string
---@field min? number
---@field max? number
---@field terms? (number|mf.Size)[]
---@field depth integer
---@field value? mf.Integer
---@field trace? mf.SizeTrace

---@alias mf.SizeValues table<mf.Size, mf.Integer|false|nil> false hides an outer function's value

---@class mf.SizeTrace
---@field context mf.Context
---@field objects table<string, mf.Size> by their values, so that equal sizes are one object
---@field declare? fun(variable: mf.Formula): ffi.cdata* while the arguments are being declared

---@type any
sizes.Size = ffi.typeof("struct { char _unused; }")

---@type table<any, mf.Formula?>
local formulas = setmetatable({}, { __mode = "k" })

---@type mf.SizeTrace?
local trace
---@type mf.SizeValues
local values = {}

local TEXT_BYTES = 128
local text_buffer, size_buffer = ffi.new("char[?]", TEXT_BYTES), ffi.new("int64_t[1]") --[[@as mf.Array]]

---@param formula mf.Formula
---@return mf.Size
function sizes.new(formula)
  local object = sizes.Size()
  formulas[object] = formula
  return object
end

---@param value any
---@return mf.Formula?
function sizes.formula(value) return type(value) == "cdata" and formulas[value] or nil end

--- Makes a trace current, or none, with these values of variables. Gives what was current.
---@param new_trace mf.SizeTrace?
---@param new_values mf.SizeValues
---@return mf.SizeTrace?, mf.SizeValues
function sizes.switch(new_trace, new_values)
  local old_trace, old_values = trace, values
  trace, values = new_trace, new_values
  return old_trace, old_values
end

---@return mf.SizeTrace?, mf.SizeValues
function sizes.current() return trace, values end

---@param name string
---@param text string
function sizes.refuse(name, text)
  errors.fail("SYMBOLIC_SHAPE", { name = name },
    ("%s depends on the variable %s, and has no fixed value"):format(text, name))
end

local function text_of(context, size)
  C.mf_size_text(context, size, text_buffer, TEXT_BYTES)
  return ffi.string(text_buffer)
end

--- An error's field holds a symbolic size as text.
errors.integer_field = function(integer)
  return trace and C.mf_size_is_symbolic(integer) and text_of(trace.context, integer) or tonumber(integer)
end

--- A size from C as a number or an object.
---@param context mf.Context
---@param size mf.Integer
---@return any
function sizes.from_c(context, size)
  if not C.mf_size_is_symbolic(size) then return tonumber(size) end
  local key = tostring(size)
  local object = trace and trace.objects[key]
  -- A variable has another value while a nested function binds it.
  if object and sizes.value(object) == size then return object end
  local name = ffi.string(C.mf_size_variable(context, size))
  if not trace then return sizes.refuse(name, "the shape") end
  object = sizes.new { name = name, text = text_of(context, size), depth = 0, value = size, trace = trace }
  trace.objects[key] = object
  return object
end

--- a * b + c
---@param a mf.Integer
---@param b mf.Integer
---@param c mf.Integer
---@return mf.Integer
function sizes.combine(a, b, c)
  if not trace then return a * b + c end
  errors.check(C.mf_size_formula(trace.context, a, b, c, size_buffer, errors.report))
  return C.mf_size_is_symbolic(size_buffer[0]) and size_buffer[0] or tonumber(size_buffer[0]) --[[@as number]]
end

--- The value for C of a number or a size: 64-bit cdata if it is symbolic. Nil if a variable has none.
---@param value number|mf.Size
---@return mf.Integer?
function sizes.value(value)
  local formula = formulas[value]
  if not formula then return value --[[@as number]] end
  if formula.value then return formula.trace == trace and formula.value or nil end
  if formula.terms then
    local a, b, c = sizes.value(formula.terms[1]), sizes.value(formula.terms[2]), sizes.value(formula.terms[3])
    return a and b and c and sizes.combine(a, b, c)
  end
  if not values[value] and trace and trace.declare then
    values[value] = trace.declare(formula)
    trace.objects[tostring(values[value])] = value --[[@as mf.Size]]
  end
  return values[value] or nil
end

--- As `value`, but it fails if there is none.
---@param size mf.Size
---@return mf.Integer
function sizes.resolve(size)
  local value, formula = sizes.value(size), assert(formulas[size])
  if value then return value end
  errors.fail("SYMBOLIC_SHAPE", { name = formula.name },
    formula.text .. " has no value here: a variable has one only inside a compiled function whose `shapes` name it")
  return 0
end

return sizes
