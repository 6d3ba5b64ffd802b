-- Tells Lua's collector about native memory. It sees only a handle's few bytes, and left alone would let
-- gigabytes of dead tensors pile up. These functions sweep, so no raw pointer may be in use when they are called.
local handles = require "moonfuse.handles"
local settings = require "moonfuse.settings"

local need_sweep = handles.need_sweep

local collector = {}

local MiB = 2 ^ 20

-- While the host is in charge of collecting, the growth after which to look whether it still is.
local RECHECK_BYTES = MiB

--- The garbage that may build up before a full collection. A small allowance reuses buffers while they are warm
--- in cache; the terms for live data and the heap keep the cost of collecting in proportion to the work done.
---@param live number native bytes that survived the last collection
---@param new_data number bytes of tensor data gained since; the rest of the growth is in nodes and handles
---@param heap number bytes of Lua heap
---@param memory_limit number 0 for none
local function garbage_allowance(live, new_data, heap, memory_limit)
  -- Dead nodes are small and many. Once they outgrow the cache, making a new one takes up to twice as long.
  local least = math.min(math.max(4 * MiB, 2 * new_data), 64 * MiB)
  local allowance = math.max(live, least, 4 * heap)
  return memory_limit > 0 and math.min(allowance, memory_limit / 4) or allowance
end

local watched = {} -- the live mf_stats of each open context
local live_bytes, live_data_bytes, review_at = 0, 0, 0

local function bytes_of(stats) return (tonumber(stats.bytes_in_use + stats.graph_bytes)) end

-- One context, the usual case, meets no loop, which would keep the caller's own loop from compiling.
local function native_bytes()
  local bytes = watched[1] and bytes_of(watched[1]) or 0
  if watched[2] then
    for i = 2, #watched do bytes = bytes + bytes_of(watched[i]) end
  end
  return bytes
end

local function data_bytes()
  local bytes = 0
  for _, stats in ipairs(watched) do bytes = bytes + tonumber(stats.bytes_in_use) end
  return bytes
end

local function collection_threshold()
  local heap, memory_limit = collectgarbage("count") * 1024, tonumber(settings.memory_limit) or 0
  return live_bytes + garbage_allowance(live_bytes, data_bytes() - live_data_bytes, heap, memory_limit)
end

--- Releases dead tensors, after a full collection unless the host is in charge of those.
function collector.reclaim()
  -- "collect" would restart a stopped collector.
  ---@diagnostic disable-next-line: param-type-mismatch -- LuaJIT has "isrunning"
  if settings.gc and collectgarbage("isrunning") then
    collectgarbage("collect")
    handles.sweep()
    live_bytes, live_data_bytes = native_bytes(), data_bytes()
    review_at = collection_threshold()
  else
    collector.sweep_if_collected()
    review_at = native_bytes() + RECHECK_BYTES
  end
end

--- Releases the tensors that Lua's own collections have found dead.
function collector.sweep_if_collected()
  if not need_sweep() then return end
  handles.sweep()
  live_bytes, live_data_bytes = math.min(live_bytes, native_bytes()), math.min(live_data_bytes, data_bytes())
  review_at = collection_threshold()
end

local function review()
  collector.sweep_if_collected()
  review_at = collection_threshold()
  if native_bytes() > review_at then collector.reclaim() end
end

--- Keeps garbage within its allowance. It follows every call that can allocate.
function collector.check()
  if native_bytes() > review_at or need_sweep() then review() end
end

--- Makes the next check take account of new settings.
function collector.reconsider() review_at = 0 end

--- Replaces the list of `mf_stats` whose bytes count.
---@param counters any[]
function collector.watch(counters) watched = counters end

return collector
