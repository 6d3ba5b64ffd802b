-- Devices, settings, counters and the clock.
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local collector = require "moonfuse.collector"
local contexts = require "moonfuse.contexts"
local entries = require "moonfuse.entries"
local errors = require "moonfuse.errors"
local settings = require "moonfuse.settings"

local report = errors.report

local runtime = {}

--- "cpu", then each usable GPU.
---@return string[]
function runtime.devices()
  local names = { "cpu" }
  for ordinal = 0, C.mf_cuda_device_count() - 1 do names[#names + 1] = "cuda:" .. ordinal end
  return names
end

--- Chooses where new tensors go.
---@param device mf.Device
function runtime.set_device(device) contexts.set_current(contexts.named(device)) end

--- The counters of the current device.
---@return table<string, integer>
function runtime.stats() return contexts.stats(contexts.current()) end

--- Monotonic wall-clock seconds.
---@return number
function runtime.clock() return (C.mf_clock()) end

local error_style = arguments.choice("errors", { "table", "string" })

local SETTING_CHECKS = {
  threads = arguments.integer,
  memory_limit = arguments.integer,
  cache_dir = arguments.string,
  cache_limit = arguments.integer,
  jit = arguments.string,
  tf32 = arguments.flag,
  gc = arguments.flag,
  errors = error_style,
}

local config_options =
  arguments.options("threads", "memory_limit", "cache_dir", "cache_limit", "jit", "tf32", "gc", "errors")

local default_threads, default_cache_limit

local function from_environment(variable)
  local value = os.getenv(variable)
  return value ~= "" and value or nil
end

---@return mf.Settings
local function current_settings()
  return {
    threads = tonumber(settings.threads or default_threads),
    memory_limit = tonumber(settings.memory_limit),
    cache_dir = settings.cache_dir or from_environment("MOONFUSE_CACHE_DIR"),
    cache_limit = tonumber(settings.cache_limit or default_cache_limit),
    jit = settings.jit or from_environment("MOONFUSE_JIT") or "auto",
    tf32 = settings.tf32,
    gc = settings.gc,
    errors = settings.errors,
  }
end

--- Lets C judge the changes on a context of their own, so that a bad one touches nothing, open or not.
local function rehearse(changes)
  local context = errors.check(C.mf_context_create("cpu", report))
  default_threads, default_cache_limit = C.mf_context_threads(context), C.mf_context_cache_limit(context)
  local accepted = contexts.apply(context, changes, report)
  C.mf_context_release(context)
  errors.check(accepted)
end

local function apply_to_open_contexts(changes)
  for _, context in ipairs(contexts.opened()) do
    if not contexts.apply(context, changes, report) then
      local previous = current_settings()
      for _, changed in ipairs(contexts.opened()) do contexts.apply(changed, previous, nil) end
      error(errors.reported())
    end
  end
end

--- Changes settings on every device, open now or later, and returns them all. A context keeps those that
--- `mf.context` gave it.
---@param options? mf.Settings
---@return mf.Settings
function runtime.config(options)
  local changes = config_options(options)
  for name, value in entries(changes) do SETTING_CHECKS[name](value, name) end
  rehearse(changes)
  apply_to_open_contexts(changes)
  for name, value in entries(changes) do settings[name] = value end
  collector.reconsider()
  return current_settings()
end

return call.define_all(runtime)
