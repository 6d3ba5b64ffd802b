-- Checks the raw pointers that a script passes: cdata pointers and arrays, and light userdata. What is slow or does not
-- compile is done once for each C type or value, so that a frame loop makes no garbage here.
local ffi = require "ffi"
local arguments = require "moonfuse.arguments"

local cast, typeof = ffi.cast, ffi.typeof

local addresses = {}

--- The size of memory that has no known end.
local UNBOUNDED = 2 ^ 62
addresses.UNBOUNDED = UNBOUNDED

local EXPECTED = "a pointer or an array: cdata, or light userdata"
local Integer = typeof("uintptr_t")

---@class mf.AddressKind
---@field bytes number? nil where each value has its own size
---@field is_readable boolean? nil until a value has been tried
---@field is_writable boolean?

---@type table<number, mf.AddressKind|false> by the number of a C type
local kinds = {}
local array_bytes = setmetatable({}, { __mode = "k" })

--- Makes LuaJIT give up a trace, since it cannot compile the making of a closure. One that went through a value's
--- first use would leave every later use to the interpreter, which makes garbage.
local function stop_tracing() return function() end end

--- The FFI describes a type only by its declaration, where the derivation nearest the missing name is the outermost.
local function classify(value)
  stop_tracing()
  local name = tostring(typeof(value))
  if name:find("()", 1, true) then return false end
  if name:find("%*[%a ]*[)>]") then return { bytes = UNBOUNDED } end
  if not name:find("[", 1, true) then return false end
  if name:find("[?]", 1, true) and not name:find("&", 1, true) then return {} end
  return { bytes = ffi.sizeof(typeof(value)) or UNBOUNDED }
end

local function converts(value, pointer_type) return (pcall(ffi.new, pointer_type, value)) end

local function check_cdata(value, param, writes)
  local number = tonumber(typeof(value)) --[[@as number]]
  local kind = kinds[number]
  if kind == nil then
    kind = classify(value)
    kinds[number] = kind
  end
  -- The cast of a ctype, which passes for its instances, gives its number.
  local address = kind and tonumber(cast(Integer, value))
  if not kind or address == number then return arguments.reject(param, value, EXPECTED) end
  if address == 0 then arguments.reject(param, "NULL", EXPECTED, param .. " must not be NULL") end
  if kind.is_readable == nil then
    kind.is_readable, kind.is_writable = converts(value, "const void *"), converts(value, "void *")
  end
  if not kind.is_readable then arguments.reject(param, value, "a pointer to memory that is not volatile") end
  if writes and not kind.is_writable then arguments.reject(param, value, "a pointer to memory that is not const") end
  if kind.bytes then return kind.bytes end
  if not array_bytes[value] then array_bytes[value] = ffi.sizeof(value) end
  return array_bytes[value]
end

-- Light userdata is never collected, so this is emptied when it is full.
local MOST_KNOWN = 256
local known_light, known_count = {}, 0

--- Only full userdata has an environment.
local function admit_light(value, param)
  stop_tracing()
  if type(value) ~= "userdata" or debug.getfenv(value) then arguments.reject(param, value, EXPECTED) end
  if cast(Integer, cast("void *", value)) == 0 then
    arguments.reject(param, "NULL", EXPECTED, param .. " must not be NULL")
  end
  if known_count == MOST_KNOWN then known_light, known_count = {}, 0 end
  known_light[value], known_count = true, known_count + 1
end

--- Fails unless C can take the value as an address other than NULL.
---@param value any
---@param param string
---@param writes boolean whether the memory will be written
---@return number bytes how far the memory reaches, or `UNBOUNDED`
function addresses.check(value, param, writes)
  if type(value) == "cdata" then return (check_cdata(value, param, writes)) end
  if not known_light[value] then admit_light(value, param) end
  return UNBOUNDED
end

return addresses
