-- Prints the bytes that the driver's own copy within the GPU reads and writes in a second: the limit for a workload
-- that is bound by memory. It is timed as the workloads are, the wait included.
--
-- usage: copy.lua SIZE SECONDS
local cuda = require "cuda"
local ffi = require "ffi"
local median_seconds = require "median"
local mf = require "moonfuse"

ffi.cdef "int cuMemcpyDtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream);"

local size, seconds = ...
local bytes = ({ small = 2 ^ 16, standard = 2 ^ 26, large = 2 ^ 29 })[size]

-- Random, like the workloads' inputs, since constant data draws less power.
local source, target = mf.buffer(bytes / 4):write(mf.random.normal { bytes / 4 }), mf.buffer(bytes / 4)
local from, to = source:pointer(), target:pointer()
mf.sync()

local median = median_seconds(function()
  cuda.call(cuda.driver, "cuMemcpyDtoDAsync_v2", to, from, bytes, cuda.stream)
  cuda.wait()
end, tonumber(seconds))
assert(target:tensor { bytes / 4 }[-1] == source:tensor { bytes / 4 }[-1], "the copy fell short")
print(2 * bytes / median)
os.exit(0) -- with the context that cuda.lua holds
