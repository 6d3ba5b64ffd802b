-- The least time that a workload could take: the larger of moving its bytes and doing its operations.
local session = require "driver.session"

local floor = {}

local limits, peak, copy_bandwidth

--- On the CPU the probe needs a C compiler with OpenMP; without one there are no floors.
local function build_probe()
  local program = session.folder .. "/limits"
  local built = session.run(os.getenv("MOONFUSE_CC") or "cc", "-O3", "-march=native", "-ffp-contract=fast", "-fopenmp",
    "-o", program, session.here .. "/jobs/limits.c")
  return built and program or false
end

local function probe(...)
  return tonumber(session.run("env", "OMP_PROC_BIND=true", limits, session.seconds / 3, ...))
end

--- The bytes that a GPU's own copy reads and writes in a second.
---@return number?
function floor.copy_bandwidth()
  if copy_bandwidth == nil then
    copy_bandwidth = (session.job("copy", session.size, session.seconds) or { false })[1]
  end
  return copy_bandwidth or nil
end

--- On the CPU, bytes are timed at the workload's own amounts, since bandwidth depends on the cache that they fit.
---@param read number bytes
---@param written number
---@param operations number?
---@return number? seconds, string? limit what sets it
function floor.of(read, written, operations)
  if session.on_gpu then
    if operations or not floor.copy_bandwidth() then return nil end
    return (read + written) / copy_bandwidth, ("%.0f GB/s"):format(copy_bandwidth / 1e9)
  end
  if session.options.alone then return nil end
  if limits == nil then limits = build_probe() end
  local moving = limits and probe(read, written)
  if not moving then return nil end
  if operations then peak = math.max(peak or 0, probe() or 0) end
  if operations and operations / peak > moving then return operations / peak, ("%.0f GFLOP/s"):format(peak / 1e9) end
  return moving, ("%.0f GB/s"):format((read + written) / moving / 1e9)
end

return floor
