-- Error tables. Code inside the binding throws a failure, which knows only what went wrong. The call that the
-- user made catches it, and raises it with its own name and the script's line.
local ffi = require "ffi"
local C = require "moonfuse.library"

local errors = {}

---@class mf.Failure
---@field code string
---@field message string
---@field fields table<string, number|string|table>
local Failure = {}

---@class mf.Error: mf.Failure
---@field location string the script's "file:line"
---@field traceback string
local Error = {}

function Error:__tostring() return ("%s: %s: %s"):format(self.location, self.code, self.message) end

function Error.__concat(left, right) return tostring(left) .. tostring(right) end

--- The `mf_error` that every call into C is given.
---@type any
errors.report = ffi.new("mf_error")

--- The description of each code.
---@type table<string, string>
errors.descriptions = {}
for code = 1, C.MF_CODE_COUNT - 1 do
  errors.descriptions[ffi.string(C.mf_code_name(code))] = ffi.string(C.mf_code_description(code))
end

---@param value any
---@return boolean
function errors.is_error(value) return type(value) == "table" and rawequal(getmetatable(value), Error) end

---@param code string
---@param fields table<string, number|string|table>
---@param message string
function errors.fail(code, fields, message)
  error(setmetatable({ code = code, message = message, fields = fields }, Failure))
end

--- Fails with LIMIT_EXCEEDED when `actual` is above `limit`.
---@param what string
---@param actual number
---@param limit number
function errors.check_limit(what, actual, limit)
  if actual <= limit then return end
  errors.fail("LIMIT_EXCEEDED", { what = what, limit = limit, actual = actual },
    ("%s must be at most %.17g, got %.17g"):format(what, limit, actual))
end

--- Turns an integer of a field into its value there.
---@type fun(integer: any): any
errors.integer_field = tonumber

local function field_value(report, field)
  if field.kind == C.MF_FIELD_NUMBER then return field.number end
  if field.kind == C.MF_FIELD_STRING then return ffi.string(report.strings + field.integer) end
  if field.kind ~= C.MF_FIELD_SHAPE then return errors.integer_field(field.integer) end
  local shape = {}
  for axis = 1, math.min(tonumber(field.integer) or 0, C.MF_MAX_RANK) do
    shape[axis] = errors.integer_field(field.shape[axis - 1])
  end
  return shape
end

--- What the last failed call into C reported.
---@return mf.Failure
function errors.reported()
  local report = errors.report
  local fields = {}
  for i = 0, report.field_count - 1 do
    fields[ffi.string(report.fields[i].name)] = field_value(report, report.fields[i])
  end
  local message, prefix = ffi.string(report.message), ffi.string(report.op) .. ": "
  if message:sub(1, #prefix) == prefix then message = message:sub(#prefix + 1) end
  return setmetatable({ code = ffi.string(C.mf_code_name(report.code)), message = message, fields = fields }, Failure)
end

--- Passes on the result of a call into C, or throws its failure if that is NULL or false.
---@generic T
---@param result T
---@return T
function errors.check(result)
  if result == nil or not result then error(errors.reported()) end
  return result
end

--- The failure that a caught value stands for. Anything else, such as the error of a host's hook, is thrown on.
---@param caught any
---@return mf.Failure
function errors.as_failure(caught)
  if rawequal(getmetatable(caught), Failure) then return caught end
  if not rawequal(caught, "not enough memory") then error(caught, 0) end
  local fields = { device = "cpu", requested = 0, in_use = collectgarbage("count") * 1024, limit = 0 }
  return { code = "OUT_OF_MEMORY", message = "the Lua heap cannot grow", fields = fields }
end

--- Whether a chunk is an embedded module. A script's path may start with "moonfuse/" too.
local function is_binding(source)
  local name = source:match("^@moonfuse/(.*)%.lua$")
  return name and debug.getregistry()._PRELOAD["moonfuse." .. name:gsub("/", ".")]
end

--- The innermost Lua frame outside the binding: its level as the caller counts, and its "file:line".
local function script_frame()
  for level = 2, math.huge do
    local frame = debug.getinfo(level, "Sl")
    if not frame then break end
    if frame.currentline > 0 and not is_binding(frame.source) then
      return level - 1, ("%s:%d"):format(frame.short_src, frame.currentline)
    end
  end
  return 1, "?"
end

--- Raises a failure to the script.
---@param op string the call that the user made
---@param failure mf.Failure
---@param as_string boolean for hosts that cannot show tables
function errors.raise(op, failure, as_string)
  local level, location = script_frame()
  failure.fields.op = op
  local raised = setmetatable({
    code = failure.code,
    message = op .. ": " .. failure.message,
    fields = failure.fields,
    location = location,
    traceback = debug.traceback("", level):sub(2),
  }, Error)
  error(as_string and tostring(raised) or raised, 0)
end

return errors
