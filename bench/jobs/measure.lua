-- Times one workload. It prints the median seconds of CALLS runs and a wait, the bytes of the inputs and of the
-- results, and the graph launches in a run. With "save" it leaves the inputs and the first run's results in the folder.
--
-- usage: measure.lua WORKLOAD SIZE SECONDS CALLS FOLDER [save]
local median_seconds = require "median"
local mf = require "moonfuse"

local name, size, seconds, calls, folder, save = ...
local workload = require("workloads").by_name[name]
calls = tonumber(calls)

local function save_all(prefix, tensors)
  for i, tensor in ipairs(tensors) do
    -- NumPy's files have no bf16.
    mf.save(("%s/%s-%02d.npy"):format(folder, prefix, i), workload.dtype and tensor:astype("f32") or tensor)
  end
end

local function bytes_of(tensors)
  local bytes = 0
  for _, tensor in ipairs(tensors) do bytes = bytes + tensor:numel() * (tensor:dtype():match("%d+") or 8) / 8 end
  return bytes
end

if not workload.default_jit and os.getenv("MOONFUSE_JIT") ~= "off" then mf.config { jit = "wait" } end
mf.config(workload.config or {})
mf.random.seed(1)
local inputs = mf.eval(workload.inputs(workload.sizes[size], folder))
for i, input in ipairs(workload.dtype and inputs or {}) do inputs[i] = input:astype(workload.dtype):eval() end
local run = workload.prepare and workload.prepare(inputs, folder) or workload.run

local function first_run()
  local before = mf.stats().graph_launches
  local results = mf.eval { run(unpack(inputs)) }
  local launches = mf.stats().graph_launches - before
  if not mf.is_tensor(results[1]) then results[1] = mf.tensor(results[1]) end
  if save then
    save_all("input", inputs)
    save_all("output", results)
  end
  return bytes_of(results), launches
end

local written, graph_launches = first_run()
local a, b, c = unpack(inputs)
local median = median_seconds(function()
  for _ = 2, calls do run(a, b, c) end
  mf.eval { run(unpack(inputs)) }
  mf.sync()
end, tonumber(seconds))
print(median, bytes_of(inputs), written, graph_launches)
