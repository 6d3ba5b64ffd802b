-- The options of `mf.load` and `mf.save` for .csv and .tsv files.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local errors = require "moonfuse.errors"
local operands = require "moonfuse.operands"

local given, report = arguments.given, errors.report

local csv = {}

csv.load_options = arguments.options("dtype", "device", "nested", "header", "columns", "delimiter", "decimal", "skip")
local save_options = arguments.options("header", "columns", "delimiter")

---@return integer
local function character(value, param)
  if not given(value) then return 0 end
  if #arguments.string(value, param) ~= 1 then arguments.reject(param, value, "one character") end
  return value:byte()
end

--- The names in it point into the strings of `list`.
local function chosen_columns(list)
  local count = arguments.length(list, "columns", "a list of names or positions")
  ---@type any
  local columns = ffi.new("mf_csv_column[?]", count + 1)
  for i = 1, count do
    if type(rawget(list, i)) == "string" then
      columns[i - 1].name = arguments.string(list[i], "columns")
    else
      columns[i - 1].index = arguments.integer(rawget(list, i), "columns")
    end
  end
  return columns, count
end

--- The tensor and, if the file has a header, the names of its columns, as a list.
---@param file any an open `mf_file *`
---@param context mf.Context
---@param dtype integer
---@param options mf.LoadOptions
---@return [mf.Tensor, string[]?]
function csv.read(file, context, dtype, options)
  ---@type any
  local settings = ffi.new("mf_csv_options")
  settings.delimiter = character(options.delimiter, "delimiter")
  settings.decimal = character(options.decimal, "decimal")
  settings.skip = arguments.integer(options.skip, "skip", 0)
  if given(options.header) then
    settings.header = arguments.flag(options.header, "header") and C.MF_CSV_HEADER or C.MF_CSV_NO_HEADER
  end
  -- The table keeps the array alive during the call.
  local results = {}
  if given(options.columns) then
    results[1], settings.column_count = chosen_columns(options.columns)
    settings.columns = results[1]
  end
  results[1] = call.result(C.mf_file_read_csv(context, file, settings, dtype, report))

  local names = {}
  while C.mf_file_column(file, #names) ~= nil do names[#names + 1] = ffi.string(C.mf_file_column(file, #names)) end
  results[2] = names[1] and names
  return results
end

--- The names may come as `columns`, or as `header` itself.
local function header_names(header, columns)
  local is_list = type(header) == "table"
  if given(columns) and (is_list or rawequal(header, false)) then
    errors.fail("CONFLICTING_OPTIONS", { options = "header, columns" }, "give the names as header or as columns")
  end
  if is_list then return header end
  if arguments.flag(header, "header") and not given(columns) then
    arguments.reject("header", header, "a list of names")
  end
  return columns
end

---@param path string
---@param value mf.Operand
---@param options mf.SaveOptions?
function csv.save(path, value, options)
  options = save_options(options)
  local list, delimiter = header_names(options.header, options.columns), character(options.delimiter, "delimiter")
  local count = given(list) and arguments.length(list, "columns", "a list of names") or 0
  ---@type any
  local names = given(list) and ffi.new("const char *[?]", count + 1) or nil
  for i = 1, count do names[i - 1] = arguments.string(rawget(list, i), "columns") end
  errors.check(C.mf_save_csv(path, operands.settled(value, "value"), names, count, delimiter, report))
end

return csv
