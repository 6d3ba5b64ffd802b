-- Times a compiled function on little data. It prints the median seconds of CALLS calls and a wait, for each way to
-- call: returning results, `into`, and writing the arguments; first from a compiled loop, then from an interpreted one.
--
-- usage: calls.lua WORKLOAD CALLS SECONDS
local median_seconds = require "median"
local mf = require "moonfuse"

local name, calls, seconds = ...
calls, seconds = tonumber(calls), tonumber(seconds)
local workload = require("workloads").by_name[name]

mf.random.seed(1)
local a, b, c = unpack(mf.eval(workload.inputs(workload.sizes.small)))

local returning = mf.compile(workload.run)
local writing = mf.compile(function(...)
  for i, result in ipairs { workload.run(...) } do select(i, ...):assign_(result) end
end)
local outputs = { returning(a, b, c) }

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
    medians[#medians + 1] = median_seconds(function()
      loop()
      mf.sync()
    end, seconds / 2)
  end
end
print(unpack(medians))
