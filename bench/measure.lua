-- Times one workload in Moonfuse, and prints the median in seconds. With a folder, it also saves the inputs and
-- outputs there for the peers.
--
-- usage: measure.lua WORKLOAD SIZE SECONDS [FOLDER]
local mf = require "moonfuse"

local name, size, seconds, folder = ...
local MIN_RUNS = 5

--- As in measure.py.
---@param call function
---@param duration number
---@return number
local function median_seconds(call, duration)
  local times, deadline = {}, mf.clock() + duration
  while #times < MIN_RUNS or mf.clock() < deadline do
    local start = mf.clock()
    call()
    times[#times + 1] = mf.clock() - start
  end
  table.sort(times)
  return times[math.floor(#times / 2) + 1]
end

local function save_all(prefix, tensors)
  for i, tensor in ipairs(tensors) do mf.save(("%s/%s-%02d.npy"):format(folder, prefix, i), tensor) end
end

local workload
for _, candidate in ipairs(require "workloads") do
  if candidate.name == name then workload = candidate end
end

mf.random.seed(1)
local inputs = mf.eval(workload.inputs(workload.sizes[size]))

local function call()
  local outputs = mf.eval { workload.run(unpack(inputs)) }
  mf.sync()
  return outputs
end

call() -- compiles
median_seconds(call, seconds / 2) -- warms up
print(median_seconds(call, tonumber(seconds)))

if folder then
  save_all("input", inputs)
  save_all("output", call())
end
