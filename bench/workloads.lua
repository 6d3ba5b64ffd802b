-- The workloads, in groups. Each is the plain array code that a user would write. To add one, add an entry to a group
-- in workloads/, and a function of the same name to the Python file beside it; the peers get their inputs from here.

---@class bench.Workload
---@field name string
---@field title string
---@field sizes {small: integer, standard: integer, large: integer} `large` is several times a GPU's L2 cache
---@field inputs fun(n: integer, folder: string): mf.Tensor[] integers among them are indices
---@field run function? from the inputs to one or more tensors, or a number
---@field prepare (fun(inputs: mf.Tensor[], folder: string): function)? gives `run`, where that has state
---@field calls integer? how many runs are timed together, if one is too short; each must leave no lazy work
---@field steps integer? that one run takes; the times shown are for one
---@field target number|table<string, number>|nil the ratio to the fastest peer, or to each of those named
---@field peers string[]? the only ones that apply
---@field direct table<string, string>? for each kind of device, the module in direct/ that calls the library itself
---@field tolerance number? of the largest difference between two results, over the largest magnitude
---@field operations (fun(n: integer): number)? for the floor; a multiply-add is two
---@field traffic (fun(n: integer): number, number)? the bytes read and written, if not those of the inputs and results
---@field of_copy boolean? on a GPU, it should run at the speed of a copy
---@field graph_launches integer? the target for one run
---@field dtype string? to which the inputs are cast, if not f32
---@field config table? for mf.config
---@field environment string? a variable for Moonfuse, as NAME=VALUE
---@field only "cpu"|"cuda"|nil
---@field default_jit boolean? leaves `jit` as a script finds it; otherwise every kernel is compiled

---@class bench.Group
---@field name string
---@field title string
---@field mean_target number? for the geometric mean of its ratios on the CPU
---@field target number? for each workload that has none of its own
---@field has_floor boolean?
---@field [integer] bench.Workload

local workloads = { groups = {}, by_name = {} }

for i, name in ipairs { "fused", "kindred", "single", "libraries", "small", "models" } do
  workloads.groups[i] = require("workloads." .. name)
  for _, workload in ipairs(workloads.groups[i]) do workloads.by_name[workload.name] = workload end
end

--- Those that have a target on a GPU, or explain one; the name "gpu" chooses them.
workloads.for_gpu = {
  "chain", "sumsq", "softmax", "grayscott", "particles", "layernorm", "matmul", "matmul_tf32", "matmul_bf16", "rfft2",
  "conv", "conv_patches", "attention", "graph",
}

return workloads
