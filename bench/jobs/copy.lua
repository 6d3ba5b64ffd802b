-- Prints the bytes that the driver's own copy within the GPU reads and writes in a second: the limit for a workload
-- that is bound by memory. It is timed as the workloads are, the wait included.
--
-- usage: copy.lua SIZE SECONDS
local ffi = require "ffi"
local median_seconds = require "median"
local mf = require "moonfuse"

local size, seconds = ...
local bytes = ({ small = 2 ^ 16, standard = 2 ^ 26, large = 2 ^ 29 })[size]

ffi.cdef [[
int cuDeviceGet(int *device, int ordinal);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuDevicePrimaryCtxRelease_v2(int device);
int cuCtxPushCurrent_v2(void *context);
int cuCtxPopCurrent_v2(void **context);
int cuStreamCreate(void **stream, unsigned flags);
int cuStreamSynchronize(void *stream);
int cuStreamDestroy_v2(void *stream);
int cuMemAlloc_v2(uint64_t *address, size_t bytes);
int cuMemFree_v2(uint64_t address);
int cuMemcpyHtoDAsync_v2(uint64_t to, const void *from, size_t bytes, void *stream);
int cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t bytes, void *stream);
]]
local NON_BLOCKING = 1
local driver = ffi.load("libcuda.so.1")

local function call(name, ...)
  local status = driver[name](...)
  if status ~= 0 then error(("%s gave status %d"):format(name, status), 2) end
end

local function ask(type, name, ...)
  local answer = ffi.new(type .. "[1]")
  call(name, answer, ...)
  return answer[0]
end

-- Opening the device has started the driver.
local device = ask("int", "cuDeviceGet", tonumber(mf.device():match("%d+$") or 0))
call("cuCtxPushCurrent_v2", ask("void *", "cuDevicePrimaryCtxRetain", device))
local stream = ask("void *", "cuStreamCreate", NON_BLOCKING)
local from, to = ask("uint64_t", "cuMemAlloc_v2", bytes), ask("uint64_t", "cuMemAlloc_v2", bytes)

-- Random, like the workloads' inputs, since constant data draws less power.
local noise = ffi.new("float[?]", bytes / 4)
for i = 0, bytes / 4 - 1 do noise[i] = math.random() end
call("cuMemcpyHtoDAsync_v2", from, noise, bytes, stream)

local function copy()
  call("cuMemcpyDtoDAsync_v2", to, from, bytes, stream)
  call("cuStreamSynchronize", stream)
end

print(2 * ffi.sizeof(noise) / median_seconds(copy, tonumber(seconds)))

call("cuMemFree_v2", from)
call("cuMemFree_v2", to)
call("cuStreamDestroy_v2", stream)
ask("void *", "cuCtxPopCurrent_v2")
call("cuDevicePrimaryCtxRelease_v2", device)
