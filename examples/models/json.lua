-- Reads JSON files with Jansson, which is installed wherever Moonfuse is.
local ffi = require "ffi"

ffi.cdef [[
  typedef struct { int type; size_t references; } json_t;
  typedef struct { int line, column, position; char source[80], text[160]; } json_error_t;
  json_t *json_load_file(const char *path, size_t flags, json_error_t *error);
  void json_delete(json_t *value);
  void *json_object_iter(json_t *object);
  void *json_object_iter_next(json_t *object, void *item);
  const char *json_object_iter_key(void *item);
  json_t *json_object_iter_value(void *item);
  size_t json_array_size(const json_t *array);
  json_t *json_array_get(const json_t *array, size_t index);
  const char *json_string_value(const json_t *string);
  double json_number_value(const json_t *number);
]]
local jansson = ffi.load("libjansson.so.4")

local OBJECT, ARRAY, STRING, INTEGER, REAL, TRUE, FALSE = 0, 1, 2, 3, 4, 5, 6

local function to_lua(value)
  local kind, result = value.type, nil
  if kind == OBJECT then
    result = {}
    local item = jansson.json_object_iter(value)
    while item ~= nil do
      result[ffi.string(jansson.json_object_iter_key(item))] = to_lua(jansson.json_object_iter_value(item))
      item = jansson.json_object_iter_next(value, item)
    end
  elseif kind == ARRAY then
    result = {}
    for i = 1, tonumber(jansson.json_array_size(value)) do result[i] = to_lua(jansson.json_array_get(value, i - 1)) end
  elseif kind == STRING then
    result = ffi.string(jansson.json_string_value(value))
  elseif kind == INTEGER or kind == REAL then
    result = jansson.json_number_value(value)
  elseif kind == TRUE or kind == FALSE then
    result = kind == TRUE
  end
  return result
end

local json = {}

--- The file's object or array, with null as nil.
---@param path string
---@return table
function json.read(path)
  local problem = ffi.new("json_error_t")
  local root = jansson.json_load_file(path, 0, problem)
  if root == nil then
    error((problem.line > 0 and ("%s:%d: "):format(path, problem.line) or "") .. ffi.string(problem.text), 0)
  end
  local result = to_lua(root)
  jansson.json_delete(root)
  return result
end

return json
