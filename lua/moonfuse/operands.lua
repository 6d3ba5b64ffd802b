-- Gives C a tensor for each operand. A handle lends its own; other values become temporaries, which are released
-- when the call that made them ends.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local contexts = require "moonfuse.contexts"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local literals = require "moonfuse.literals"
local nesting = require "moonfuse.nesting"
local sizes = require "moonfuse.sizes"

local check, report, is_tensor = errors.check, errors.report, handles.is_tensor

local operands = {}

---@alias mf.Operand mf.Tensor|number|boolean|ffi.cdata*|table

--- A list of tensors for C to read.
---@type any
operands.PointerArray = ffi.typeof("const mf_tensor *[?]")

---@type mf.Pointer[]
local temporaries, temporary_count = {}, 0

--- Checks the result of a call into C, and keeps it until the current call ends.
---@param pointer mf.Pointer
---@return mf.Pointer
local function temporary(pointer)
  check(pointer)
  temporaries[temporary_count + 1] = pointer
  temporary_count = temporary_count + 1
  return pointer
end
operands.temporary = temporary

---@return integer mark for `release_since`
function operands.mark() return temporary_count end

---@param mark integer
function operands.release_since(mark)
  while temporary_count > mark do
    local pointer = temporaries[temporary_count]
    temporary_count = temporary_count - 1
    temporaries[temporary_count + 1] = nil
    C.mf_tensor_release(pointer)
  end
end

--- The tensor of a value that must be a handle, such as the target of a write.
---@param value any
---@param param string
---@return mf.Pointer
local function handle(value, param)
  if not is_tensor(value) then arguments.reject(param, value, "a tensor") end
  local pointer = value._pointer
  if pointer == nil then
    errors.fail("USE_AFTER_FREE", {}, param .. " has been freed, by free, a scope or the closing of its context")
  end
  return pointer
end
operands.handle = handle

--- The context of a value that is a tensor. Literals made there, beside it, open no other device.
---@param value any
---@param param string
---@return mf.Context?
function operands.context_of(value, param)
  return is_tensor(value) and C.mf_tensor_context(handle(value, param)) or nil
end

--- A new tensor, or NULL, for a symbolic size as a number.
---@param size mf.Size
---@return mf.Pointer
function operands.size_number(size)
  local value, trace = sizes.resolve(size), sizes.current()
  return C.mf_size_number(trace and trace.context or contexts.current(), value, report)
end

local convert

local function convert_list(list, param, context, depth)
  local pointers = operands.PointerArray(#list)
  for i = 1, #list do pointers[i - 1] = convert(list[i], param, context, depth) end
  return pointers, #list
end

---@param depth integer how many lists of tensors enclose `value`
function convert(value, param, context, depth)
  if is_tensor(value) then return handle(value, param) end
  if type(value) == "number" then return temporary(C.mf_number(context or contexts.current(), value, report)) end
  if sizes.formula(value) then return temporary(operands.size_number(value)) end
  local survey, elements = literals.survey(value, param)
  if not survey.tensor then return temporary(literals.make(context or contexts.current(), survey, elements)) end
  errors.check_limit("nesting", depth + 1, C.MF_MAX_RANK)
  if depth == 0 then nesting.check(value) end
  local parts, count = convert_list(value, param, operands.context_of(survey.tensor, param), depth + 1)
  return temporary(C.mf_list(parts, count, report))
end

--- The tensor or literal for an operand. A table that holds tensors is stacked.
---@param value any
---@param param string
---@param context mf.Context? where a literal lives if no tensor is beside it; by default the current device
---@return mf.Pointer
function operands.one(value, param, context) return convert(value, param, context, 0) end

--- As `one`, for an operand that goes with a tensor already converted.
---@param pointer mf.Pointer
---@param value any
---@param param string
---@return mf.Pointer
function operands.beside(pointer, value, param) return convert(value, param, C.mf_tensor_context(pointer), 0) end

--- As `beside`, for an operand that may be left out.
---@param pointer mf.Pointer
---@param value any
---@param param string
---@return mf.Pointer?
function operands.optional(pointer, value, param)
  return arguments.given(value) and operands.beside(pointer, value, param) or nil
end

--- The operands `a` and `b`, either of which may be the tensor.
---@param a any
---@param b any
---@return mf.Pointer a, mf.Pointer b
function operands.pair(a, b)
  local first = convert(a, "a", operands.context_of(b, "b"), 0)
  return first, operands.beside(first, b, "b")
end

--- As `one`, with a literal given the dtype and device that it has alone.
---@param value any
---@param param string
---@return mf.Pointer
function operands.settled(value, param)
  if is_tensor(value) then return handle(value, param) end
  local pointer = convert(value, param, nil, 0)
  return temporary(C.mf_convert(C.mf_tensor_context(pointer), pointer, C.MF_DEFAULT_DTYPE, report))
end

--- A C array of the operands in a list.
---@param list any
---@param param string
---@return mf.Array pointers, integer count
function operands.list(list, param)
  local context
  for i = 1, arguments.length(list, param, "a list of tensors") do
    context = context or operands.context_of(list[i], param)
  end
  return convert_list(list, param, context, 0)
end

return operands
