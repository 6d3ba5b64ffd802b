-- Keeps LuaJIT from giving the specs' `pairs` loops their special instruction. Its 2022 versions can swap that
-- instruction's two results in 32-bit registers, which cuts a pointer short and crashes the process.
local next = next

local function step(container, key) return next(container, key) end

rawset(_G, "pairs", function(container)
  if type(container) ~= "table" then error("bad argument #1 to 'pairs' (table expected)", 2) end
  return step, container
end)
