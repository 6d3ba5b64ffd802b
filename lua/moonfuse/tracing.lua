-- Whether a function is running whose dependence on its arguments is being recorded. Indexing one element then gives
-- a rank-0 tensor, since a Lua number would lose the dependence.
local entries = require "moonfuse.entries"

---@class mf.Tracing
---@field depth integer how many such functions are running
local tracing = { depth = 0 }

local running = {}

--- Marks the run that `key` stands for as begun or ended. Doing so twice is harmless.
---@param key table
---@param is_running boolean
function tracing.mark(key, is_running)
  running[key] = is_running or nil
  local depth = 0
  for _ in entries(running) do depth = depth + 1 end
  tracing.depth = depth
end

return tracing
