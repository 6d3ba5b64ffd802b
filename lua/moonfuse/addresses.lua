-- Checks the raw pointers that a script passes: cdata pointers and arrays, and light userdata. Each value is examined
-- once, so that a frame loop that keeps its pointers makes no garbage here, compiled or not.
local ffi = require "ffi"
local arguments = require "moonfuse.arguments"

local cast, typeof = ffi.cast, ffi.typeof

local addresses = {}

--- The size of memory that has no known end.
local UNBOUNDED = 2 ^ 62
addresses.UNBOUNDED = UNBOUNDED

local EXPECTED = "a pointer or an array: cdata, or light userdata"
local Integer, Address, ReadAddress = typeof("uintptr_t"), typeof("void *"), typeof("const void *")

---@class mf.Memory
---@field address ffi.cdata* a `void *`, which does not keep an array alive
---@field bytes number how far it reaches, or `UNBOUNDED`
---@field is_writable boolean

---@type table<number, "pointer"|"array"|"other"> by the number of a C type
local kinds = {}

--- The FFI describes a type only by its declaration, where the derivation nearest the missing name is the outermost.
local function classify(value)
  local name = tostring(typeof(value))
  if name:find("()", 1, true) then return "other" end
  return name:find("%*[%a ]*[)>]") and "pointer" or name:find("[", 1, true) and "array" or "other"
end

local function memory_at(value, param, bytes, is_writable)
  local address = cast(Address, value)
  if address == nil then arguments.reject(param, "NULL", EXPECTED, param .. " must not be NULL") end
  return { address = address, bytes = bytes or UNBOUNDED, is_writable = is_writable }
end

local function examine_cdata(value, param)
  local number = tonumber(typeof(value)) --[[@as number]]
  kinds[number] = kinds[number] or classify(value)
  -- The cast of a ctype, which passes for its instances, gives its number.
  if kinds[number] == "other" or tonumber(cast(Integer, value)) == number then
    arguments.reject(param, value, EXPECTED)
  end
  local is_writable = pcall(ffi.new, Address, value)
  if not (is_writable or pcall(ffi.new, ReadAddress, value)) then
    arguments.reject(param, value, "a pointer to memory that is not volatile")
  end
  return memory_at(value, param, kinds[number] == "array" and ffi.sizeof(value), is_writable)
end

local WEAK_KEYS = { __mode = "k" }

---@type table<any, mf.Memory?>
local known = setmetatable({}, WEAK_KEYS)

-- Light userdata is never collected, so the table starts afresh after this many.
local MOST_LIGHT = 256
local light_count = 0

--- Only full userdata has an environment.
local function examine_light(value, param)
  if type(value) ~= "userdata" or debug.getfenv(value) then arguments.reject(param, value, EXPECTED) end
  light_count = light_count % MOST_LIGHT + 1
  if light_count == MOST_LIGHT then known = setmetatable({}, WEAK_KEYS) end
  return memory_at(value, param, UNBOUNDED, true)
end

--- Fails unless the value is an address other than NULL. The caller keeps the value alive.
---@param value any
---@param param string
---@param writes boolean whether the memory will be written
---@return ffi.cdata* address a `void *`
---@return number bytes how far the memory reaches, or `UNBOUNDED`
function addresses.check(value, param, writes)
  local memory = known[value]
  if not memory then
    memory = (type(value) == "cdata" and examine_cdata or examine_light)(value, param)
    known[value] = memory
  end
  if writes and not memory.is_writable then arguments.reject(param, value, "a pointer to memory that is not const") end
  return memory.address, memory.bytes
end

return addresses
