-- mf.kernel: kernels that a script writes, in portable C or in raw CUDA.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local buffers = require "moonfuse.buffers"
local call = require "moonfuse.call"
local contexts = require "moonfuse.contexts"
local errors = require "moonfuse.errors"
local literals = require "moonfuse.literals"
local objects = require "moonfuse.objects"
local operands = require "moonfuse.operands"
local streams = require "moonfuse.streams"

local check, given, report = errors.check, arguments.given, errors.report

---@type any, any
local ArgumentArray, Geometry = ffi.typeof("mf_argument[?]"), ffi.typeof("mf_geometry")

---@type mf.Class
local Kernel

--- The names of each kernel's parameters.
---@type table<mf.Kernel, string[]>
local param_names = setmetatable({}, { __mode = "k" })

--- Fills x, y and z. An empty list gives a size of 0, for C to refuse.
---@param sizes mf.Array
---@param value any
---@param param string
local function fill_sizes(sizes, value, param)
  local expected = "an integer, or a list of up to 3"
  if type(value) == "table" and arguments.length(value, param, expected) > 3 then
    arguments.reject(param, value, expected, ("%s must be %s, got a list of %d"):format(param, expected, #value))
  end
  local listed, count = arguments.sizes(value, param)
  for d = 0, 2 do sizes[d] = (d < count or d == 0) and listed[d] or 1 end
end

local geometry_options = arguments.options("grid", "block", "shared")

---@param value any a table
---@return any
local function geometry_of(value)
  local options, geometry = geometry_options(value), Geometry()
  fill_sizes(geometry.grid, options.grid, "grid")
  fill_sizes(geometry.block, options.block, "block")
  geometry.shared = arguments.size(options.shared, "shared", 0)
  return geometry
end

--- How many of a launch's values are arguments, and the options that follow them.
---@param values any[]
---@param count integer
---@param wanted integer
---@return integer count, any options
local function split_options(values, count, wanted)
  while count > wanted and not given(values[count]) do count = count - 1 end
  local last = values[count]
  if type(last) ~= "table" then return count, nil end
  local key = next(last)
  if type(key) == "string" or (not given(key) and count > wanted) then return count - 1, last end
  return count, nil
end

--- That of the first tensor or buffer, else of the stream, else the current one.
---@return mf.Context
local function context_of(values, names, stream)
  for i, name in ipairs(names) do
    if buffers.is_buffer(values[i]) then return C.mf_buffer_context(buffers.pointer(values[i], name)) end
    local context = operands.context_of(values[i], name)
    if context then return context end
  end
  return stream and C.mf_stream_context(stream) or contexts.current()
end

--- Unlike other operands, it may hold no tensors: a write would go to their stack, and be lost.
---@return mf.Pointer
local function literal_list(list, param, context)
  local survey, elements = literals.survey(list, param)
  if survey.tensor then arguments.reject(param, list, "a tensor, a buffer or a list of numbers") end
  return operands.temporary(literals.make(context, survey, elements))
end

---@return mf.Array
local function convert_arguments(values, names, context)
  local converted = ArgumentArray(#names)
  for i, name in ipairs(names) do
    local value, argument = values[i], converted[i - 1]
    if type(value) == "number" then
      argument.number = value
    elseif buffers.is_buffer(value) then
      argument.buffer = buffers.pointer(value, name)
    elseif type(value) == "table" then
      argument.tensor = literal_list(value, name, context)
    else
      argument.tensor = operands.one(value, name, context)
    end
  end
  return converted
end

---@class mf.Kernel
local kernel = {}

--- Takes an argument for each parameter, and then perhaps `{stream=}`.
---@param extent integer|{ grid: integer|integer[], block: integer|integer[], shared: integer? }
---@param ... mf.Operand|mf.Buffer
function kernel:launch(extent, ...)
  local pointer, names, values = Kernel.pointer(self, "self"), param_names[self], { ... }
  local is_grid = type(extent) == "table"
  local size = is_grid and geometry_of(extent) or arguments.size(extent, "n")
  local count, options = split_options(values, select("#", ...), #names)
  local stream = streams.from_options(options)
  local context = context_of(values, names, stream)
  local converted = count == #names and convert_arguments(values, names, context) or nil
  local launch = is_grid and C.mf_custom_kernel_launch_grid or C.mf_custom_kernel_launch
  check(launch(context, pointer, size, converted, count, stream, report))
end

local prepare_options = arguments.options("device")

--- Compiles now what the first launch would.
---@param options? { device: mf.Device? }
---@return mf.Kernel
function kernel:prepare(options)
  local pointer = Kernel.pointer(self, "self")
  local context = contexts.chosen(prepare_options(options).device)
  check(C.mf_custom_kernel_prepare(context, pointer, report))
  return self
end

---@return string
function kernel:name() return (ffi.string(C.mf_custom_kernel_name(Kernel.pointer(self, "self")))) end

Kernel = objects.class {
  name = "kernel",
  release = C.mf_custom_kernel_release,
  methods = kernel,
  describe = function(pointer) return (ffi.string(C.mf_custom_kernel_name(pointer))) end,
}

local definition_options = arguments.options("name", "params", "body", "header", "cuda")

---@return string?
local function optional_text(value, param) return given(value) and arguments.string(value, param) or nil end

return call.define_all {
  ---@param definition { name: string, params: string, body: string?, header: string?, cuda: string? }
  ---@return mf.Kernel
  kernel = function(definition)
    local text = definition_options(definition)
    local pointer = C.mf_custom_kernel_create(
      arguments.string(text.name, "name"), arguments.string(text.params, "params"),
      optional_text(text.header, "header"), optional_text(text.body, "body"), optional_text(text.cuda, "cuda"), report)
    local created, names = Kernel.adopt(pointer), {}
    while C.mf_custom_kernel_param(pointer, #names) ~= nil do
      names[#names + 1] = ffi.string(C.mf_custom_kernel_param(pointer, #names))
    end
    param_names[created] = names
    return created
  end,
}
