-- `mf.context` and the methods of its result, and `mf.reclaim`.
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local busy = require "moonfuse.busy"
local call = require "moonfuse.call"
local collector = require "moonfuse.collector"
local contexts = require "moonfuse.contexts"
local errors = require "moonfuse.errors"

local given, report = arguments.given, errors.report

local functions, methods = {}, {}

--- A device with a pool, a stream, a limit and counters of its own.
---@class mf.ContextObject
---@field stats fun(self: mf.ContextObject): table<string, integer>
---@field device fun(self: mf.ContextObject): string
---@field sync fun(self: mf.ContextObject)
---@field reclaim fun(self: mf.ContextObject)
---@field close fun(self: mf.ContextObject)

---@alias mf.Device string|mf.ContextObject

local function context_of(self)
  return contexts.of_object(self) or arguments.reject("self", self, "a context")
end

local function open_context_of(self) return contexts.require_open(context_of(self)) end

function methods.stats(self) return contexts.stats(context_of(self)) end

function methods.device(self) return contexts.name(open_context_of(self)) end

function methods.sync(self) errors.check(C.mf_sync(context_of(self), report)) end

function methods.close(self) busy.when_idle(contexts.close, context_of(self)) end

local function text(self)
  local context = context_of(self)
  return ("context(device=%s%s)"):format(contexts.name(context), C.mf_context_is_closed(context) and ", closed" or "")
end

local function reclaim_one(self) errors.check(C.mf_reclaim(context_of(self), report)) end

local function reclaim_all()
  for _, context in ipairs(contexts.opened()) do errors.check(C.mf_reclaim(context, report)) end
end

-- Userdata, since an empty table would pass for options or for data. Every context shares its metatable.
local prototype = newproxy(true)
local metatable = getmetatable(prototype)
metatable.__index = call.define_all(methods)
metatable.__tostring = call.define("tostring", text)
metatable.__concat = function(a, b) return tostring(a) .. tostring(b) end

--- A public function that collects garbage once its arguments have passed `check`, and then runs `body`.
local function after_collecting(op, check, body)
  local checked = call.define(op, check)
  return function(...)
    checked(...)
    collector.reclaim()
    call.run(op, body, ...)
  end
end

metatable.__index.reclaim = after_collecting("reclaim", open_context_of, reclaim_one)

--- Releases dead tensors, and returns the cached memory of every context to the system.
---@type fun()
functions.reclaim = after_collecting("reclaim", function() end, reclaim_all)

local context_options = arguments.options("device", "threads", "memory_limit")

local create = call.define("context", function(options)
  options = context_options(options)
  local own = {}
  for _, name in ipairs { "threads", "memory_limit" } do
    if given(options[name]) then own[name] = arguments.integer(options[name], name) end
  end
  local object = newproxy(prototype) --[[@as mf.ContextObject]]
  contexts.create(object, options.device, own)
  return object
end)

-- A forgotten context holds threads, a stream and cached memory, which no counter shows to the collector.
local LEAST_TO_COLLECT = 8
local collect_at = LEAST_TO_COLLECT

--- A new context, by default on the current device. Settings that are left out follow `mf.config`.
---@param options? { device: mf.Device?, threads: mf.Integer?, memory_limit: mf.Integer? }
---@return mf.ContextObject
function functions.context(options, ...)
  local count = #contexts.opened()
  if count >= collect_at then collector.reclaim() end
  local enough = math.max(2 * #contexts.opened(), LEAST_TO_COLLECT)
  collect_at = count >= collect_at and enough or math.min(collect_at, enough)
  return create(options, ...)
end

return functions
