-- Times one workload in Moonfuse, and prints the median in seconds and the bytes of its inputs and outputs. With a
-- folder, it also saves those there for the peers. Kernels are compiled, unless MOONFUSE_JIT is off.
--
-- usage: measure.lua WORKLOAD SIZE SECONDS [FOLDER]
local median_seconds = require "median"
local mf = require "moonfuse"

local name, size, seconds, folder = ...

local function save_all(prefix, tensors)
  for i, tensor in ipairs(tensors) do mf.save(("%s/%s-%02d.npy"):format(folder, prefix, i), tensor) end
end

--- Every workload is f32.
local function bytes_of(tensors)
  local bytes = 0
  for _, tensor in ipairs(tensors) do bytes = bytes + 4 * tensor:numel() end
  return bytes
end

local workload
for _, candidate in ipairs(require "workloads") do
  if candidate.name == name then workload = candidate end
end

mf.config { jit = os.getenv("MOONFUSE_JIT") == "off" and "off" or "wait" }
mf.random.seed(1)
local inputs = mf.eval(workload.inputs(workload.sizes[size]))

local function call()
  local outputs = mf.eval { workload.run(unpack(inputs)) }
  mf.sync()
  return outputs
end

local bytes = bytes_of(inputs) + bytes_of(call()) -- compiles
median_seconds(call, seconds / 2) -- warms up
print(median_seconds(call, tonumber(seconds)), bytes)

if folder then
  save_all("input", inputs)
  save_all("output", call())
end
