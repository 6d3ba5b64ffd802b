-- The library's own list of error codes, and the check of an error table against it.
local ffi = require "ffi"
local mf = require "moonfuse"
local C = require "moonfuse.library"

local codes = {}

--- The fields of each code, beside `op`.
codes.fields = {}
for value = 1, C.MF_CODE_COUNT - 1 do
  local fields = {}
  for field in ffi.string(C.mf_code_fields(value)):gmatch("%S+") do fields[#fields + 1] = field end
  codes.fields[ffi.string(C.mf_code_name(value))] = fields
end

local function may_lack(err, field)
  if err.code == "FORMAT_ERROR" then return field == "line" end
  return err.code == "RANK_MISMATCH" and err.fields[({ expected = "min", min = "expected" })[field]] ~= nil
end

local function is_plain(value)
  if type(value) ~= "table" then return type(value) == "number" or type(value) == "string" end
  for _, entry in pairs(value) do
    if not is_plain(entry) then return false end
  end
  return true
end

--- Words for how a raised value falls short of an error table with the fields of its code, or nil.
function codes.flaw(err)
  if not (mf.is_error(err) and codes.fields[err.code]) then return "it is not an error table" end
  local declared = { op = true }
  for _, field in ipairs(codes.fields[err.code]) do
    declared[field] = true
    if err.fields[field] == nil and not may_lack(err, field) then return "it lacks the field " .. field end
  end
  for field, value in pairs(err.fields) do
    if not declared[field] then return "its code has no field " .. field end
    if not is_plain(value) then return ("its field %s is not plain data"):format(field) end
  end
  local start = tostring(err.fields.op) .. ": "
  if err.message:sub(1, #start) ~= start or err.message == start then return "its message is not `op: words`" end
end

return codes
