-- Streams, on which explicit work overlaps, and the events that mark points in them.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local contexts = require "moonfuse.contexts"
local errors = require "moonfuse.errors"
local objects = require "moonfuse.objects"

local check, report = errors.check, errors.report

local streams = {}

---@type any, any
local Flag, Seconds = ffi.typeof("bool[1]"), ffi.typeof("double[1]")

---@type mf.Class, mf.Class
local Stream, Event

---@class mf.Event
local event = {}

--- Whether all that came before it on its stream has finished. It never waits.
---@return boolean
function event:ready()
  local ready = Flag()
  check(C.mf_event_ready(Event.pointer(self, "self"), ready, report))
  return ready[0]
end

--- Waits until it is ready.
function event:wait() check(C.mf_event_wait(Event.pointer(self, "self"), report)) end

--- The seconds since another event on the same device. It waits for both.
---@param earlier mf.Event
---@return number
function event:elapsed(earlier)
  local seconds = Seconds()
  check(C.mf_event_elapsed(Event.pointer(self, "self"), Event.pointer(earlier, "earlier"), seconds, report))
  return seconds[0]
end

Event = objects.class {
  name = "event",
  release = C.mf_event_release,
  methods = event,
  describe = function(pointer) return "on " .. contexts.name(C.mf_event_context(pointer)) end,
}

---@class mf.Stream
local stream = {}

--- An event after all that the stream has been given.
---@return mf.Event
function stream:record() return Event.adopt(C.mf_stream_record(Stream.pointer(self, "self"), report)) end

--- Makes the stream's later work wait for an event.
---@param awaited mf.Event
function stream:wait(awaited)
  check(C.mf_stream_wait(Stream.pointer(self, "self"), Event.pointer(awaited, "event"), report))
end

--- Waits until the stream has finished.
function stream:sync() check(C.mf_stream_sync(Stream.pointer(self, "self"), report)) end

---@return string
function stream:device() return contexts.name(C.mf_stream_context(Stream.pointer(self, "self"))) end

Stream = objects.class {
  name = "stream",
  release = C.mf_stream_release,
  methods = stream,
  describe = function(pointer) return "on " .. contexts.name(C.mf_stream_context(pointer)) end,
}

--- The `mf_stream *` of a `stream` option, or nil if it was left out.
---@param value any
---@return any
function streams.optional(value) return arguments.given(value) and Stream.pointer(value, "stream") or nil end

local only_stream = arguments.options("stream")

--- The same, from a table of options that may hold nothing else.
---@param options any
---@return any
function streams.from_options(options) return streams.optional(only_stream(options).stream) end

local stream_options = arguments.options("device")

streams.functions = call.define_all {
  ---@param options? { device: mf.Device? }
  ---@return mf.Stream
  stream = function(options)
    local context = contexts.chosen(stream_options(options).device)
    return Stream.adopt(C.mf_stream_create(context, report))
  end,
}

return streams
