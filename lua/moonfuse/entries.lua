-- Walking tables safely under the LuaJIT of early 2022, which Debian 12 has. It compiles two things wrongly:
--
-- - Loops that are written with the names `pairs` or `next` get a special instruction, which can spin for ever inside
--   a finalizer, from which a script may well call Moonfuse. So every loop that a call can reach uses this module.
-- - When `next` reaches the end of a table and registers are scarce, a pointer can be cut to 32 bits, which crashes the
--   process. A call into C straight afterwards leaves registers free, and `ffi.errno` is the cheapest.
local ffi = require "ffi"

local builtin_next = next
---@type function
local free_registers = ffi.errno

local function safe_next(container, previous)
  local key, value = builtin_next(container, previous)
  if not key then free_registers() end
  return key, value
end

---@generic K, V
---@param container table<K, V>
---@return (fun(container: table<K, V>, key?: K): K, V), table<K, V>
local function entries(container) return safe_next, container end

-- These globals are the binding's own, and no host sees them.
rawset(_G, "next", safe_next)
rawset(_G, "pairs", entries)

return entries
