-- NVIDIA's driver and libraries without Moonfuse in between, on the current device and a stream of their own.
-- Loading this leaves the device's context current. What it makes lasts until the process ends.
local ffi = require "ffi"
local mf = require "moonfuse"

ffi.cdef [[
int cuDeviceGet(int *device, int ordinal);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxPushCurrent_v2(void *context);
int cuStreamCreate(void **stream, unsigned flags);
int cuStreamSynchronize(void *stream);
]]
local NON_BLOCKING = 1

local cuda = {}

--- Calls a function whose status is 0 on success.
function cuda.call(library, name, ...)
  local status = library[name](...)
  if status ~= 0 then error(("%s gave status %d"):format(name, status), 2) end
end

--- The same for one that answers through its first argument.
function cuda.ask(type, library, name, ...)
  local answer = ffi.new(type .. "[1]")
  cuda.call(library, name, answer, ...)
  return answer[0]
end

--- The very file that Moonfuse has opened, wherever it found it.
---@param name string such as "libcublas"
function cuda.library(name)
  for line in io.lines("/proc/self/maps") do
    local path = line:match(" (/.*/" .. name .. "%.so[%d.]*)$")
    if path then return ffi.load(path) end
  end
  error(name .. " is not loaded")
end

mf.sync() -- starts the driver
cuda.driver = ffi.load("libcuda.so.1")
local device = cuda.ask("int", cuda.driver, "cuDeviceGet", tonumber(mf.device():match("%d+$")))
cuda.call(cuda.driver, "cuCtxPushCurrent_v2", cuda.ask("void *", cuda.driver, "cuDevicePrimaryCtxRetain", device))
cuda.stream = cuda.ask("void *", cuda.driver, "cuStreamCreate", NON_BLOCKING)

function cuda.wait() cuda.call(cuda.driver, "cuStreamSynchronize", cuda.stream) end

return cuda
