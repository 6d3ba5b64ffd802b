-- Whether a function is running whose dependence on its arguments is being recorded. Indexing one element then gives
-- a rank-0 tensor, since a Lua number would lose the dependence.
local entries = require "moonfuse.entries"

---@class mf.Tracing
---@field depth integer how many such functions have begun and not ended, in any coroutine
local tracing = { depth = 0 }

local running = {}

--- The coroutine of each run, or true for the main thread. Weak, so that an abandoned one can be collected.
local threads = setmetatable({}, { __mode = "kv" })

--- Marks the run that `key` stands for as begun or ended. Doing so twice is harmless.
---@param key table
---@param is_running boolean
function tracing.mark(key, is_running)
  running[key], threads[key] = is_running or nil, is_running and (coroutine.running() or true) or nil
  local depth = 0
  for _ in entries(running) do depth = depth + 1 end
  tracing.depth = depth
end

--- How many runs have begun in the caller's coroutine.
---@return integer
function tracing.depth_here()
  local here, depth = coroutine.running() or true, 0
  for _, thread in entries(threads) do depth = depth + (thread == here and 1 or 0) end
  return depth
end

--- Whether the caller is inside such a function, which it is not while that has yielded.
---@return boolean
function tracing.is_inside()
  for _, thread in entries(threads) do
    if thread == true or coroutine.status(thread) ~= "suspended" then return true end
  end
  return false
end

return tracing
