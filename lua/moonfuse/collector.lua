-- Tells Lua's collector about native memory. It sees only a handle's few bytes, and left alone would let
-- gigabytes of dead tensors pile up. These functions sweep, unless a call that holds raw pointers is under way.
local busy = require "moonfuse.busy"
local handles = require "moonfuse.handles"
local settings = require "moonfuse.settings"

local need_sweep = handles.need_sweep

local collector = {}

local MiB = 2 ^ 20

-- While the host is in charge of collecting, the growth after which to look whether it still is.
local RECHECK_BYTES = MiB

-- About 48 KiB for each operation.
local SMALL_DATA_PER_GRAPH_BYTE = 64

--- The garbage that may build up before a full collection. A small allowance reuses buffers while they are warm
--- in cache; the terms for live data and the heap keep the cost of collecting in proportion to the work done.
---@param live number native bytes that survived the last collection
---@param new_data number bytes of tensor data gained since
---@param new_graph number and those of nodes and handles
---@param heap number bytes of Lua heap
local function garbage_allowance(live, new_data, new_graph, heap)
  -- Small tensors have no huge pages, so cycling through more of them than the TLB covers costs more than collecting.
  local most = new_data < SMALL_DATA_PER_GRAPH_BYTE * new_graph and 8 * MiB or 64 * MiB
  -- Dead nodes are small and many. Once they outgrow the cache, making a new one takes up to twice as long.
  local least = math.min(math.max(4 * MiB, 2 * new_data), most)
  return math.max(live, least, 4 * heap)
end

--- One open context. Beside the allowance that all share, its garbage may take a quarter of its limit.
---@class mf.Account
---@field stats any its live `mf_stats`
---@field own mf.Settings those that `mf.config` does not change
---@field live_bytes number
---@field review_at number

---@type mf.Account[]
local watched = {}
local live_bytes, live_data_bytes, review_at = 0, 0, 0

---@type fun()[]
local sweep_listeners = {}

local function bytes_of(stats) return (tonumber(stats.bytes_in_use + stats.graph_bytes)) end

-- One context, the usual case, meets no loop, which would keep the caller's own loop from compiling.
local function is_past_threshold()
  local accounts = watched -- which a finalizer may replace
  local first = accounts[1]
  if not first then return false end
  local total = bytes_of(first.stats)
  if total > first.review_at then return true end
  if accounts[2] then
    for i = 2, #accounts do
      local bytes = bytes_of(accounts[i].stats)
      if bytes > accounts[i].review_at then return true end
      total = total + bytes
    end
  end
  return total > review_at
end

---@return number all, number data
local function native_bytes()
  local bytes, data_bytes = 0, 0
  for _, account in ipairs(watched) do
    bytes, data_bytes = bytes + bytes_of(account.stats), data_bytes + tonumber(account.stats.bytes_in_use)
  end
  return bytes, data_bytes
end

local function set_thresholds()
  local bytes, data_bytes = native_bytes()
  local new_data, heap = data_bytes - live_data_bytes, collectgarbage("count") * 1024
  review_at = live_bytes + garbage_allowance(live_bytes, new_data, bytes - live_bytes - new_data, heap)
  for _, account in ipairs(watched) do
    local limit = tonumber(account.own.memory_limit or settings.memory_limit) or 0
    account.review_at = limit > 0 and account.live_bytes + limit / 4 or math.huge
  end
end

--- Only a full collection shows how much is live. Any other can only lower the estimate.
local function estimate(before, now, is_full) return is_full and now or math.min(before, now) end

---@param is_full boolean
local function sweep(is_full)
  local token = busy.enter()
  if not token then return end
  handles.sweep()
  for _, listener in ipairs(sweep_listeners) do listener() end
  busy.leave(token)
  local bytes, data_bytes = native_bytes()
  live_bytes, live_data_bytes = estimate(live_bytes, bytes, is_full), estimate(live_data_bytes, data_bytes, is_full)
  for _, account in ipairs(watched) do
    account.live_bytes = estimate(account.live_bytes, bytes_of(account.stats), is_full)
  end
  set_thresholds()
end

local has_more_garbage = false

--- For the finalizer of an object that refers to tensors. Those outlive the collection that finalizes it.
function collector.expect_more_garbage() has_more_garbage = true end

local function collect()
  collectgarbage("collect")
  sweep(true)
end

--- Releases dead tensors, after a full collection unless the host is in charge of those.
function collector.reclaim()
  -- "collect" would restart a stopped collector.
  ---@diagnostic disable-next-line: param-type-mismatch -- LuaJIT has "isrunning"
  if settings.gc and collectgarbage("isrunning") then
    has_more_garbage = false
    collect()
    if has_more_garbage then collect() end
  else
    collector.sweep_if_collected()
    review_at = native_bytes() + RECHECK_BYTES
    for _, account in ipairs(watched) do account.review_at = math.huge end
  end
end

--- Releases the tensors that Lua's own collections have found dead.
function collector.sweep_if_collected()
  if need_sweep() then sweep(false) end
end

local function review()
  collector.sweep_if_collected()
  set_thresholds()
  if is_past_threshold() then collector.reclaim() end
end

--- Keeps garbage within its allowance. It follows every call that can allocate.
function collector.check()
  if is_past_threshold() or need_sweep() then review() end
end

--- Makes the next check take account of new settings.
function collector.reconsider() review_at = 0 end

---@param context_stats any
---@param own mf.Settings
---@return mf.Account
function collector.account(context_stats, own)
  return { stats = context_stats, own = own, live_bytes = 0, review_at = 0 }
end

--- Replaces the list of contexts whose bytes count.
---@param accounts mf.Account[]
function collector.watch(accounts) watched = accounts end

--- Has `listener` called after every sweep.
---@param listener fun()
function collector.after_sweep(listener) sweep_listeners[#sweep_listeners + 1] = listener end

return collector
