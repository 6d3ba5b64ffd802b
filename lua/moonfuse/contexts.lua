-- One context for each device, opened on first use, and the choice of the current one.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local collector = require "moonfuse.collector"
local errors = require "moonfuse.errors"
local settings = require "moonfuse.settings"

local check, report = errors.check, errors.report

local contexts = {}

---@type mf.Context[]
local opened = {}
---@type table<string, mf.Context>
local by_name = {}
---@type mf.Context?
local current

-- The settings that C keeps, each set by mf_context_set_NAME. cache_dir is last because it creates a folder.
local SETTING_NAMES = { "memory_limit", "tf32", "jit", "threads", "cache_dir" }

--- Applies those of `values` that are a context's, stopping at the first that fails.
---@param context mf.Context
---@param values mf.Settings
---@param failure_report any an `mf_error`, or nil
---@return boolean
function contexts.apply(context, values, failure_report)
  for _, name in ipairs(SETTING_NAMES) do
    local value = values[name]
    if value ~= nil and not C["mf_context_set_" .. name](context, value, failure_report) then return false end
  end
  return true
end

---@param context mf.Context
---@return string
function contexts.name(context) return ffi.string(C.mf_context_device(context)) end

local function watch_opened()
  local counters = {}
  for i, context in ipairs(opened) do counters[i] = C.mf_context_stats(context) end
  collector.watch(counters)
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
  if not (C.mf_context_set_origin(context, 1, report) and contexts.apply(context, settings, report)) then
    C.mf_context_release(context)
    error(errors.reported())
  end
  opened[#opened + 1], by_name[name] = context, context
  watch_opened()
  return context
end

--- The context of a device as the user named it.
---@param device any
---@return mf.Context
function contexts.named(device)
  local name = arguments.string(device, "device")
  by_name[name] = by_name[name] or open(name)
  return by_name[name]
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

---@param context mf.Context
function contexts.set_current(context) current = context end

--- The open contexts. The list is borrowed.
---@return mf.Context[]
function contexts.opened() return opened end

function contexts.release_all()
  collector.watch {}
  for _, context in ipairs(opened) do C.mf_context_release(context) end
  opened, by_name, current = {}, {}, nil
end

return contexts
