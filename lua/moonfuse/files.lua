-- Loading and saving tensors, in the format of the path's extension.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local contexts = require "moonfuse.contexts"
local dtypes = require "moonfuse.dtypes"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local names = require "moonfuse.names"
local operands = require "moonfuse.operands"

local check, report = errors.check, errors.report

local files = {}

---@class mf.LoadOptions
---@field dtype? mf.Dtype
---@field device? string
---@field nested? boolean

local load_options = arguments.options("dtype", "device", "nested")

--- Every tensor of a file. If one fails, those before it are released at once.
local function read_all(file, context, dtype)
  local count = tonumber(C.mf_file_count(file)) --[[@as integer]]
  local pointers = handles.PointerArray(count)
  for i = 0, count - 1 do
    pointers[i] = C.mf_file_read(context, file, i, dtype, report)
    if pointers[i] == nil then
      for earlier = 0, i - 1 do C.mf_tensor_release(pointers[earlier]) end
      error(errors.reported())
    end
  end
  return call.results(pointers, count)
end

local function read_file(file, path, context, dtype, nested)
  if not C.mf_file_has_names(file) then return read_all(file, context, dtype)[1] end
  local list = {}
  for i = 1, tonumber(C.mf_file_count(file)) do list[i] = ffi.string(C.mf_file_name(file, i - 1)) end
  local tree, branches, keys = {}, {}, list
  if nested then tree, branches, keys = names.nest(list, path) end
  for i, tensor in ipairs(read_all(file, context, dtype)) do (branches[i] or tree)[keys[i]] = tensor end
  return tree
end

--- A tensor, or from a format with names a table of them.
---@param path string
---@param options? mf.LoadOptions
---@return any
function files.load(path, options)
  arguments.string(path, "path")
  options = load_options(options)
  local dtype, nested = dtypes.optional(options.dtype), arguments.flag(options.nested, "nested")
  local context = contexts.optional(options.device) or contexts.current()
  local file = check(C.mf_file_open(path, report))
  local succeeded, result = pcall(read_file, file, path, context, dtype, nested)
  C.mf_file_close(file)
  if not succeeded then error(result, 0) end
  return result
end

--- A lone number, such as a count of steps or a learning rate, keeps all of its digits.
local function named_operand(value, name)
  if type(value) ~= "number" then return operands.settled(value, name) end
  local literal = operands.one(value, name)
  return operands.temporary(C.mf_convert(C.mf_tensor_context(literal), literal, C.MF_F64, report))
end

local function save_named(path, tree)
  if type(tree) ~= "table" then arguments.reject("value", tree, "a table of tensors by name") end
  local list, values = names.flatten(tree)
  ---@type any, any
  local strings, pointers = ffi.new("const char *[?]", #list), operands.PointerArray(#list)
  for i, name in ipairs(list) do strings[i - 1], pointers[i - 1] = name, named_operand(values[i], name) end
  check(C.mf_save_named(path, strings, pointers, #list, report))
end

--- Saves atomically: a tensor, or in a format with names a table of them, which may be nested.
---@param path string
---@param value mf.Operand|table
function files.save(path, value)
  if C.mf_path_takes_names(arguments.string(path, "path")) then
    save_named(path, value)
  else
    check(C.mf_save(path, operands.settled(value, "value"), report))
  end
end

return call.define_all(files)
