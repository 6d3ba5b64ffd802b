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

local function csv() return (require "moonfuse.csv") end

---@class mf.LoadOptions
---@field dtype? mf.Dtype
---@field device? mf.Device
---@field nested? boolean
---@field header? boolean
---@field columns? (string|integer)[]
---@field delimiter? string
---@field decimal? string
---@field skip? integer

---@class mf.SaveOptions
---@field compress? boolean
---@field columns? string[]
---@field header? string[]|boolean
---@field delimiter? string

local load_options = arguments.options("dtype", "device", "nested")
local named_options = arguments.options("compress")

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

--- The results of `mf.load`, as a list.
local load = call.define("load", function(path, options)
  local is_csv = C.mf_path_is_csv(arguments.string(path, "path"))
  options = (is_csv and csv().load_options or load_options)(options)
  local dtype, nested = dtypes.optional(options.dtype), arguments.flag(options.nested, "nested")
  local context = contexts.chosen(options.device)
  local file = check(C.mf_file_open(path, report))
  local succeeded, result = pcall(function()
    return is_csv and csv().read(file, context, dtype, options) or { read_file(file, path, context, dtype, nested) }
  end)
  C.mf_file_close(file)
  if not succeeded then error(result, 0) end
  return result
end)

--- A tensor, or from a format with names a table of them. The names of a header are a second result.
---@type fun(path: string, options?: mf.LoadOptions): any, string[]?
files.load = function(...) return unpack(load(...)) end

--- A lone number, such as a count of steps or a learning rate, keeps all of its digits.
local function named_operand(value, name)
  if type(value) ~= "number" then return operands.settled(value, name) end
  local literal = operands.one(value, name)
  return operands.temporary(C.mf_convert(C.mf_tensor_context(literal), literal, C.MF_F64, report))
end

local function save_named(path, tree, compress)
  if type(tree) ~= "table" then arguments.reject("value", tree, "a table of tensors by name") end
  local list, values = names.flatten(tree)
  ---@type any, any
  local strings, pointers = ffi.new("const char *[?]", #list), operands.PointerArray(#list)
  for i, name in ipairs(list) do strings[i - 1], pointers[i - 1] = name, named_operand(values[i], name) end
  check((compress and C.mf_save_compressed or C.mf_save_named)(path, strings, pointers, #list, report))
end

--- Saves atomically: a tensor, or in a format with names a table of them, which may be nested.
---@type fun(path: string, value: mf.Operand|table, options?: mf.SaveOptions)
files.save = call.define("save", function(path, value, options)
  if C.mf_path_takes_names(arguments.string(path, "path")) then
    save_named(path, value, arguments.flag(named_options(options).compress, "compress"))
  elseif C.mf_path_is_csv(path) then
    csv().save(path, value, options)
  else
    local is_empty = not arguments.given(options) or type(options) == "table" and not arguments.given(next(options))
    if not is_empty then arguments.reject("options", options, "left out for this format") end
    check(C.mf_save(path, operands.settled(value, "value"), report))
  end
end)

return files
