-- Tries one thing that the stages need of the device, and prints one line about it, or fails.
--
-- usage: moonfuse probe.lua driver|kernels|products|transforms
local ffi = require "ffi"
local mf = require "moonfuse"

--- The file of the first library in this process whose name has one of these starts.
local function loaded(...)
  for _, name in ipairs { ... } do
    for line in io.lines("/proc/self/maps") do
      local path = line:match("/.*")
      if path and path:match("[^/]*$"):sub(1, #name) == name then return path end
    end
  end
  return "works"
end

local function check(got, want) assert(got == want, ("the result is %s, and should be %s"):format(got, want)) end

local probes = {}

function probes.driver()
  ffi.cdef "int cuDriverGetVersion(int *version);"
  local version = ffi.new("int[1]")
  check(ffi.load("libcuda.so.1").cuDriverGetVersion(version), 0)
  return ("CUDA %d.%d, %s"):format(version[0] / 1000, version[0] % 1000 / 10, loaded("libcuda.so"))
end

function probes.kernels()
  check((mf.range(1, 1000):eval() * 2):sum():item(), 1001000)
  return loaded("libnvrtc.so")
end

function probes.products()
  local x = mf.ones(64, 64):eval()
  check(x:matmul(x)[{ 1, 1 }], 64)
  return loaded("libcublas.so", "libopenblas.so")
end

function probes.transforms()
  check(mf.fft.rfft(mf.ones(64):eval())[1].re, 64)
  return loaded("libcufft.so", "libfftw3f.so")
end

print(probes[...]())
