-- Typed, mutable memory on a device or pinned on the host, and the transfers between.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local contents = require "moonfuse.contents"
local contexts = require "moonfuse.contexts"
local dtypes = require "moonfuse.dtypes"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local objects = require "moonfuse.objects"
local operands = require "moonfuse.operands"
local streams = require "moonfuse.streams"

local check, report = errors.check, errors.report

local buffers = {}

---@type mf.Class
local Buffer

--- The pointer of a buffer whose memory still exists.
local function open_pointer(value)
  local pointer = Buffer.pointer(value, "self")
  if C.mf_context_is_closed(C.mf_buffer_context(pointer)) then
    errors.fail("USE_AFTER_FREE", {}, "the buffer's context has been closed")
  end
  return pointer
end

local function length_of(pointer) return tonumber(C.mf_buffer_length(pointer)) --[[@as integer]] end
local function dtype_of(pointer) return ffi.string(C.mf_dtype_name(C.mf_buffer_dtype(pointer))) end
local function device_of(pointer) return contexts.name(C.mf_buffer_context(pointer)) end

---@class mf.Buffer
local buffer = {}

---@return integer
function buffer:bytes() return tonumber(C.mf_buffer_bytes(open_pointer(self))) --[[@as integer]] end

---@return mf.Dtype
function buffer:dtype() return dtype_of(open_pointer(self)) end

---@return string
function buffer:device() return device_of(open_pointer(self)) end

---@return boolean
function buffer:is_pinned() return (C.mf_buffer_is_pinned(open_pointer(self))) end

--- Its address, as a `void *`. This neither waits for queued work nor keeps the buffer alive.
---@return ffi.cdata*
function buffer:pointer() return (C.mf_buffer_data(open_pointer(self))) end

--- Replaces every element.
---@param source table|mf.Tensor|mf.Buffer with as many elements
---@param options? { stream: mf.Stream? }
---@return mf.Buffer self
function buffer:write(source, options)
  local pointer, stream = open_pointer(self), streams.from_options(options)
  if Buffer.is(source) then
    check(C.mf_buffer_write_buffer(pointer, Buffer.pointer(source, "source"), stream, report))
  elseif type(source) == "table" or handles.is_tensor(source) then
    local tensor = operands.one(source, "source", C.mf_buffer_context(pointer))
    check(C.mf_buffer_write_tensor(pointer, tensor, stream, report))
  else
    arguments.reject("source", source, "a table, a tensor or a buffer")
  end
  return self
end

--- Every element, once all queued writes have finished.
---@return mf.Value[]
function buffer:read()
  local pointer = open_pointer(self)
  return contents.list(C.mf_buffer_read, pointer, C.mf_buffer_dtype(pointer), length_of(pointer))
end

--- A copy of the first elements. The shape may be plain numbers, and by default is the buffer's length.
---@param ... integer|integer[]
---@return mf.Tensor
function buffer:tensor(...)
  local pointer, sizes = open_pointer(self), arguments.trailing_list(1, false, self, ...)
  if not arguments.given(sizes) then sizes = length_of(pointer) end
  local shape, ndim = arguments.integers(sizes, "shape")
  return call.result(C.mf_buffer_tensor(pointer, shape, ndim, report))
end

Buffer = objects.class {
  name = "buffer",
  release = C.mf_buffer_release,
  methods = buffer,
  length = function(value) return length_of(open_pointer(value)) end,
  describe = function(pointer)
    return ("of %d %s, %s %s"):format(length_of(pointer), dtype_of(pointer),
      C.mf_buffer_is_pinned(pointer) and "pinned for" or "on", device_of(pointer))
  end,
}

buffers.is_buffer, buffers.pointer = Buffer.is, Buffer.pointer

local functions = {}

---@param value any
---@return boolean
function functions.is_buffer(value) return (Buffer.is(value)) end

local buffer_options = arguments.options("device", "pinned")

--- A buffer of zeros.
---@param count integer
---@param dtype? mf.Dtype
---@param options? { device: mf.Device?, pinned: boolean? }
---@return mf.Buffer
function functions.buffer(count, dtype, options)
  dtype, options = arguments.shift_options(dtype, options)
  options = buffer_options(options)
  local length, pinned = arguments.integer(count, "count"), arguments.flag(options.pinned, "pinned")
  local context = contexts.chosen(options.device)
  return Buffer.adopt(C.mf_buffer_create(context, length, dtypes.optional(dtype), pinned, report))
end

--- Copies `count` elements. The ranges may overlap, and the buffers may be on different devices.
---@param target mf.Buffer
---@param at integer
---@param source mf.Buffer
---@param from integer
---@param count integer
---@param options? { stream: mf.Stream? }
function functions.copy_range(target, at, source, from, count, options)
  check(C.mf_copy_range(Buffer.pointer(target, "target"), arguments.integer(at, "at"),
    Buffer.pointer(source, "source"), arguments.integer(from, "from"), arguments.integer(count, "count"),
    streams.from_options(options), report))
end

buffers.functions = call.define_all(functions)

return buffers
