-- Times a compiled function on little data. It prints the median seconds of CALLS calls and a wait, for each way to
-- call: returning results, `into`, and writing the arguments; first from a compiled loop, then from an interpreted
-- one. With a folder, it also saves the inputs and outputs there for the peers.
--
-- usage: calls.lua tiny|particles CALLS SECONDS [FOLDER]
local median_seconds = require "median"
local mf = require "moonfuse"

local name, calls, seconds, folder = ...
calls, seconds = tonumber(calls), tonumber(seconds)

local workload = {
  sizes = { small = 4 },
  inputs = function(n) return { mf.random.normal { n }, mf.random.normal { n } } end,
  run = function(x, y) return x + 0.5 * y end,
}
for _, candidate in ipairs(require "workloads") do
  if candidate.name == name then workload = candidate end
end

mf.random.seed(1)
local inputs = mf.eval(workload.inputs(workload.sizes.small))
local a, b, c = unpack(inputs)

local returning = mf.compile(workload.run)
local writing = mf.compile(function(...)
  for i, result in ipairs { workload.run(...) } do select(i, ...):assign_(result) end
end)
local outputs = { returning(a, b, c) }

if folder then
  for prefix, tensors in pairs { input = inputs, output = outputs } do
    for i, tensor in ipairs(tensors) do mf.save(("%s/%s-%02d.npy"):format(folder, prefix, i), tensor) end
  end
end

local LOOPS = {
  function() for _ = 1, calls do returning(a, b, c) end end,
  function() for _ = 1, calls do returning:into(outputs, a, b, c) end end,
  function() for _ = 1, calls do writing(a, b, c) end end,
}

local medians = {}
for _, switch in ipairs { jit.on, jit.off } do
  for _, loop in ipairs(LOOPS) do
    jit.flush()
    switch(loop)
    local function batch()
      loop()
      mf.sync()
    end
    median_seconds(batch, seconds / 4) -- warms up
    medians[#medians + 1] = median_seconds(batch, seconds / 2)
  end
end
print(unpack(medians))
