-- Gives the specs the `next` and `pairs` of lua/moonfuse/entries.lua, which says how LuaJIT's own can crash.
local builtin_next, free_registers = next, require("ffi").errno

local function safe_next(container, previous)
  local key, value = builtin_next(container, previous)
  if not key then free_registers() end
  return key, value
end

rawset(_G, "next", safe_next)
rawset(_G, "pairs", function(container)
  if type(container) ~= "table" then error("bad argument #1 to 'pairs' (table expected)", 2) end
  return safe_next, container
end)
