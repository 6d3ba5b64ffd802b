-- Making tensors, and converting them to another dtype or device.
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local contexts = require "moonfuse.contexts"
local dtypes = require "moonfuse.dtypes"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local operands = require "moonfuse.operands"
local sizes = require "moonfuse.sizes"

local integer, number, report, result = arguments.integer, arguments.number, errors.report, call.result

local create = {}

---@alias mf.Shape mf.Integer[]|mf.Integer

---@class mf.CreateOptions
---@field dtype? mf.Dtype
---@field device? mf.Device

local creation_options = arguments.options("dtype", "device")

--- The dtype that the options ask for, and the context if they name a device.
local function placement(options)
  options = creation_options(options)
  return dtypes.optional(options.dtype), contexts.optional(options.device)
end

--- A tensor with the values of a number, nested lists or another tensor, whose device it keeps by default.
---@param data mf.Operand
---@param options? mf.CreateOptions
function create.tensor(data, options)
  local dtype, context = placement(options)
  local source = operands.one(data, "data", context)
  return result(C.mf_convert(context or C.mf_tensor_context(source), source, dtype, report))
end

---@param shape mf.Shape
---@param value mf.Operand
---@param options? mf.CreateOptions
function create.full(shape, value, options)
  local listed, ndim = arguments.sizes(shape, "shape")
  local dtype, context = placement(options)
  local source = operands.one(value, "value", context)
  return result(C.mf_full(context or C.mf_tensor_context(source), listed, ndim, source, dtype, report))
end

---@param ... mf.Shape|mf.CreateOptions
function create.zeros(...)
  local shape, options = arguments.trailing_list(0, true, ...)
  return create.full(shape, 0, options)
end

---@param ... mf.Shape|mf.CreateOptions
function create.ones(...)
  local shape, options = arguments.trailing_list(0, true, ...)
  return create.full(shape, 1, options)
end

--- A tensor of one value with the shape of `x`, and by default its dtype and device.
---@param x mf.Operand
---@param value mf.Operand
---@param options? mf.CreateOptions
function create.full_like(x, value, options)
  local dtype, context = placement(options)
  local model = operands.settled(x, "x")
  context = context or C.mf_tensor_context(model)
  if dtype == C.MF_DEFAULT_DTYPE then dtype = C.mf_tensor_dtype(model) end
  local source = operands.one(value, "value", context)
  return result(C.mf_full(context, C.mf_tensor_shape(model), C.mf_tensor_ndim(model), source, dtype, report))
end

---@param x mf.Operand
---@param options? mf.CreateOptions
function create.zeros_like(x, options) return create.full_like(x, 0, options) end

---@param x mf.Operand
---@param options? mf.CreateOptions
function create.ones_like(x, options) return create.full_like(x, 1, options) end

---@param n mf.Integer
---@param options? mf.CreateOptions
function create.eye(n, options)
  local dtype, context = placement(options)
  return result(C.mf_eye(context or contexts.current(), arguments.size(n, "n"), dtype, report))
end

--- The values of a numeric `for` loop. With 64-bit cdata among them, they are exact and `i64` by default.
---@param from any a number, 64-bit cdata or a symbolic size
---@param to any
---@param step? number|ffi.cdata*
---@param options? mf.CreateOptions
function create.range(from, to, step, options)
  step, options = arguments.shift_options(step, options)
  local dtype, context = placement(options)
  context = context or contexts.current()
  if sizes.formula(from) or sizes.formula(to) then
    from, to, step = arguments.size(from, "from"), arguments.size(to, "to"), integer(step, "step", 1)
    return result(C.mf_range_integers(context, from, to, step, dtype, report))
  end
  if arguments.is_integer_cdata(from) or arguments.is_integer_cdata(to) or arguments.is_integer_cdata(step) then
    if dtype == C.MF_DEFAULT_DTYPE then dtype = C.MF_I64 end
    from, to, step = integer(from, "from"), integer(to, "to"), integer(step, "step", 1)
    return result(C.mf_range_integers(context, from, to, step, dtype, report))
  end
  return result(C.mf_range(context, number(from, "from"), number(to, "to"), number(step, "step", 1), dtype, report))
end

---@param from number
---@param to number
---@param n mf.Integer
---@param options? mf.CreateOptions
function create.linspace(from, to, n, options)
  local dtype, context = placement(options)
  context = context or contexts.current()
  return result(C.mf_linspace(context, number(from, "from"), number(to, "to"), integer(n, "n"), dtype, report))
end

---@param x mf.Operand
---@param dtype mf.Dtype
function create.astype(x, dtype) return result(C.mf_astype(operands.one(x, "x"), dtypes.required(dtype), report)) end

---@param x mf.Operand
---@param device mf.Device
function create.to(x, device)
  local context = contexts.named(device)
  return result(C.mf_convert(context, operands.one(x, "x", context), C.MF_DEFAULT_DTYPE, report))
end

---@param x mf.Operand
function create.copy(x) return result(C.mf_copy(operands.settled(x, "x"), report)) end

local public = call.define_all(create)

local function grids(vectors)
  local pointers, count = operands.list(vectors, "vectors")
  local results = handles.PointerArray(count)
  errors.check(C.mf_meshgrid(pointers, count, results, report))
  return call.results(results, count)
end

--- One grid for each vector, with matrix indexing.
---@param ... mf.Operand
---@return mf.Tensor ...
function public.meshgrid(...) return unpack(call.run("meshgrid", grids, { ... })) end

return public
