-- The open contexts: one for each device that is used by name, and those that a script creates. Also the choice of
-- the current one. An `mf.Context` from here owns a reference, so it is safe for as long as it is held.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local collector = require "moonfuse.collector"
local entries = require "moonfuse.entries"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local settings = require "moonfuse.settings"
local unwind = require "moonfuse.unwind"

local check, report = errors.check, errors.report

local contexts = {}

---@type mf.Context[]
local opened = {}
---@type table<string, mf.Context>
local by_name = {}
---@type mf.Context?
local current

local WEAK_KEYS = { __mode = "k" }

---@type table<mf.ContextObject, mf.Context?>
local by_object = setmetatable({}, WEAK_KEYS)
---@type table<mf.Context, mf.Account?>
local accounts = {}
---@type table<fun(context: mf.Context), true>
local open_listeners = setmetatable({}, WEAK_KEYS)
---@type table<mf.Context, true?>
local created = {} -- of the open contexts, those that a script created

-- For each closed context, a copy of its pointer and a weak link to the original. `ffi.gc` would not do: a closing
-- state runs those finalizers before a script's own.
---@type table<mf.Context, table<mf.Context, true>?>
local closed = {}

-- The settings that C keeps, each set by mf_context_set_NAME. cache_dir is last because it creates a folder.
local SETTING_NAMES = { "memory_limit", "tf32", "jit", "threads", "cache_limit", "cache_dir" }

--- Applies those of `values` that are a context's and that it was not given itself, stopping at the first that
--- fails.
---@param context mf.Context
---@param values mf.Settings
---@param failure_report any an `mf_error`, or nil
---@return boolean
function contexts.apply(context, values, failure_report)
  local own = accounts[context] and accounts[context].own or {}
  for _, name in ipairs(SETTING_NAMES) do
    local value = values[name]
    if value ~= nil and own[name] == nil and not C["mf_context_set_" .. name](context, value, failure_report) then
      return false
    end
  end
  return true
end

---@param context mf.Context
---@return string
function contexts.name(context) return ffi.string(C.mf_context_device(context)) end

---@param context mf.Context
---@return mf.Context
function contexts.require_open(context)
  if C.mf_context_is_closed(context) then
    errors.fail("USE_AFTER_FREE", {}, ("the context on %s has been closed"):format(contexts.name(context)))
  end
  return context
end

local COUNTERS = {
  "kernels", "compiles", "launches", "allocations", "bytes_in_use", "bytes_cached", "peak_bytes", "graph_bytes",
  "graph_launches",
}

---@param context mf.Context
---@return table<string, integer>
function contexts.stats(context)
  local live, stats = C.mf_context_stats(contexts.require_open(context)), {}
  for _, name in ipairs(COUNTERS) do stats[name] = tonumber(live[name]) end
  return stats
end

--- Makes a new list of the open contexts, since the old one may be on loan.
---@param added mf.Context?
local function relist(added)
  local list, watched = {}, {}
  for _, context in ipairs(opened) do list[#list + 1] = accounts[context] and context or nil end
  list[#list + 1] = added
  for i, context in ipairs(list) do watched[i] = accounts[context] end
  collector.watch(watched)
  opened = list
end

--- Gives a new context its settings and lists it, or releases it.
---@param context mf.Context
---@param own mf.Settings
local function admit(context, own)
  if not (C.mf_context_set_origin(context, 1, report) and contexts.apply(context, settings, report)
      and contexts.apply(context, own, report)) then
    C.mf_context_release(context)
    error(errors.reported())
  end
  accounts[context] = collector.account(C.mf_context_stats(context), own)
  relist(context)
  for listener in entries(open_listeners) do listener(context) end
end

---@param device string? nil for the default device
---@return mf.Context
local function open(device)
  local context = check(C.mf_context_create(device, report))
  local name = contexts.name(context)
  if by_name[name] then
    C.mf_context_release(context)
    return by_name[name]
  end
  admit(context, {})
  by_name[name] = context
  return context
end

--- The context, open or closed, behind a result of `mf.context`; nil for any other value.
---@param value any
---@return mf.Context?
function contexts.of_object(value) return by_object[value] end

local function device_name(device)
  if type(device) ~= "string" then arguments.reject("device", device, "a device's name or a context") end
  return arguments.string(device, "device")
end

--- The context of a device as the user gave it: by name, or as a result of `mf.context`.
---@param device any
---@return mf.Context
function contexts.named(device)
  if by_object[device] then return contexts.require_open(by_object[device]) end
  local name = device_name(device)
  by_name[name] = by_name[name] or open(name)
  return by_name[name]
end

--- Opens a context of its own for `object`, on the device given or else the current one.
---@param object mf.ContextObject
---@param device any
---@param own mf.Settings
function contexts.create(object, device, own)
  local name = current and contexts.name(current)
  if arguments.given(device) then
    name = by_object[device] and contexts.name(contexts.named(device)) or device_name(device)
  end
  local context = check(C.mf_context_create(name, report))
  admit(context, own)
  by_object[object], created[context] = context, true
end

---@param context mf.Context one that a script created
local function close(context)
  local copy = ffi.new("mf_context *", context) -- a cast to its own type would give the original
  unwind.complete(function()
    accounts[context], created[context] = nil, nil
    closed[copy] = setmetatable({ [context] = true }, WEAK_KEYS)
    relist()
    C.mf_context_close(context)
  end)
end

--- Closes a context that a script created, unless that has been done, and empties the handles of its tensors.
---@param context mf.Context
function contexts.close(context)
  if not created[context] then return end
  close(context)
  handles.disown(context)
end

collector.after_sweep(function()
  for copy, link in entries(closed) do
    if not next(link) then
      closed[copy] = nil
      C.mf_context_release(copy)
    end
  end
end)

-- A context that no script can name stays listed while it has tensors, so that its limit and its garbage count.
collector.after_sweep(function()
  if not next(created) then return end
  local reachable = {}
  for _, context in entries(by_object) do reachable[context] = true end
  for _, context in ipairs(opened) do
    if created[context] and not reachable[context] and not rawequal(context, current)
        and C.mf_context_references(context) == 1 then
      close(context)
    end
  end
end)

--- Has `listener` given each context that opens, until it is removed or is garbage.
---@param listener fun(context: mf.Context)
---@param is_wanted boolean
function contexts.listen(listener, is_wanted) open_listeners[listener] = is_wanted or nil end

--- The last step before giving up on an allocation: returns what any context on the device has cached, since a
--- call into C reclaims only from its own.
---@param shortage table<string, any> the fields of OUT_OF_MEMORY
---@return boolean whether another try may succeed
function contexts.make_room(shortage)
  if shortage.limit > 0 and shortage.in_use + shortage.requested > shortage.limit then return false end
  local neighbours, has_cache = {}, false
  for _, context in ipairs(opened) do
    if contexts.name(context) == shortage.device then
      neighbours[#neighbours + 1] = context
      has_cache = has_cache or C.mf_context_stats(context).bytes_cached > 0
    end
  end
  if not has_cache and #neighbours < 2 then return false end
  for _, context in ipairs(neighbours) do C.mf_reclaim(context, nil) end
  return true
end

--- The context of a `device` option, or nil if it was left out.
---@param device any
---@return mf.Context?
function contexts.optional(device) return arguments.given(device) and contexts.named(device) or nil end

---@return mf.Context
function contexts.current()
  current = current or open(nil)
  return current
end

--- The context of a `device` option, or the current one if it was left out.
---@param device any
---@return mf.Context
function contexts.chosen(device) return contexts.optional(device) or contexts.current() end

--- The open context that a borrowed pointer points to.
---@param borrowed mf.Context
---@return mf.Context
function contexts.owning(borrowed)
  for _, context in ipairs(opened) do
    if context == borrowed then return context end
  end
  return contexts.require_open(borrowed)
end

---@param context mf.Context
function contexts.set_current(context) current = context end

--- The open contexts. The list is borrowed.
---@return mf.Context[]
function contexts.opened() return opened end

function contexts.release_all()
  collector.watch {}
  for _, context in ipairs(opened) do C.mf_context_release(context) end
  for copy in entries(closed) do C.mf_context_release(copy) end
  opened, by_name, accounts, created, closed, current = {}, {}, {}, {}, {}, nil
end

return contexts
