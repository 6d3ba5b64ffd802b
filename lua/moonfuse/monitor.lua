-- The monitor that all of a state's contexts share, through which a C host interrupts them and hears their messages.
-- mf_lua_monitor finds it in the registry.
local ffi = require "ffi"
local C = require "moonfuse.library"
local contexts = require "moonfuse.contexts"
local errors = require "moonfuse.errors"

local REGISTRY_KEY = "moonfuse.monitor"

local registry = debug.getregistry()
local shared = errors.check(C.mf_monitor_create(errors.report))
registry[REGISTRY_KEY] = ffi.string(ffi.new("mf_monitor *[1]", shared), ffi.sizeof("mf_monitor *"))

local monitor = {}

--- Gives the monitor to a context that has opened.
---@param context mf.Context
function monitor.watch(context) C.mf_context_set_monitor(context, shared) end

--- Gives up the state's reference, as the state closes.
function monitor.release()
  C.mf_monitor_release(shared)
  shared, registry[REGISTRY_KEY] = nil, nil
end

contexts.listen(monitor.watch, true)

return monitor
