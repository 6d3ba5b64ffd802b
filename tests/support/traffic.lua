-- How kernels use memory on the simulated GPU. tests/cudasim/traffic.h says what each count means.
local ffi = require "ffi"
local mf = require "moonfuse"

ffi.cdef[[
typedef struct sim_flow { double bytes, wide_bytes, request_bytes, block_bytes; } sim_flow;
typedef struct sim_traffic {
  double blocks, threads, dynamic_shared_bytes;
  sim_flow loads, stores;
  double shared_cycles, conflict_cycles;
} sim_traffic;
int sim_count_traffic(sim_traffic *launches, int room, bool only_grids);
]]

local ROOM = 64

local traffic = {}

local function flow_of(flow)
  return { bytes = flow.bytes, wide_bytes = flow.wide_bytes, request_bytes = flow.request_bytes,
    block_bytes = flow.block_bytes }
end

local function count_launches(only_grids, f, ...)
  local driver, counts = ffi.load("libcuda.so.1"), ffi.new("sim_traffic[?]", ROOM)
  mf.sync()
  driver.sim_count_traffic(counts, ROOM, only_grids)
  local ok, results = pcall(function(...)
    local evaluated = mf.eval{ f(...) }
    mf.sync()
    return evaluated
  end, ...)
  local count = driver.sim_count_traffic(nil, 0, false)
  assert(ok, results)
  assert(count <= ROOM, "too many kernels ran")
  local launches = {}
  for i = 1, count do
    local launch = counts[i - 1]
    launches[i] = { blocks = launch.blocks, threads = launch.threads, loads = flow_of(launch.loads),
      stores = flow_of(launch.stores), dynamic_shared_bytes = launch.dynamic_shared_bytes,
      shared_cycles = launch.shared_cycles, conflict_cycles = launch.conflict_cycles }
  end
  return launches, results
end

--- The counts of each kernel that runs when `f` is called and its results are evaluated; and those results.
function traffic.of(f, ...) return count_launches(false, f, ...) end

--- The same with only the grids, which is much quicker.
function traffic.grids(f, ...) return count_launches(true, f, ...) end

return traffic
