-- The simulator's side of a run: where its faults come from, and what a run has left in it.
local ffi = require "ffi"
local injector = require "faults.injector"

ffi.cdef [[
void sim_set_fault_source(int (*source)(const char *function));
long sim_unreleased(void);
long sim_violations(void);
int cuCtxPopCurrent_v2(void **context);
int nvrtcVersion(int *major, int *minor);
int cuCtxGetCurrent(void **context);
int cuDevicePrimaryCtxRelease_v2(int device);
]]

local driver = ffi.load("libcuda.so.1")
driver.sim_set_fault_source(injector.faults_gpu_status)

-- Loaded once, and not in each child.
local libraries = { ffi.load("libcublas.so.13"), ffi.load("libcufft.so.12"), nvrtc = ffi.load("libnvrtc.so.13") }
assert(libraries.nvrtc.nvrtcVersion(ffi.new("int[1]"), ffi.new("int[1]")) == 0)

local gpu = {}

-- What may be needed to give something back.
local RELEASING = { "Free", "Destroy", "Unload", "Release", "CtxPush" }

local function is_releasing(name)
  for _, word in ipairs(RELEASING) do
    if name:find(word, 1, true) then return true end
  end
  return false
end

local function pop_contexts()
  local current, count = ffi.new("void *[1]"), 0
  while driver.cuCtxGetCurrent(current) == 0 and current[0] ~= nil do
    driver.cuCtxPopCurrent_v2(current)
    count = count + 1
  end
  return count
end

--- Starts a run. The result is called with the function that failed, once the run has closed its contexts, and
--- gives what is wrong, if anything.
function gpu.audit()
  local unreleased, violations = driver.sim_unreleased(), driver.sim_violations()
  return function(struck, while_closing)
    if driver.sim_violations() > violations then return "the simulator reports a violation" end
    if struck:find("^cuDevicePrimaryCtxRelease") then driver.cuDevicePrimaryCtxRelease_v2(0) end
    if pop_contexts() > 0 and not struck:find("^cuCtxPop") then return "a CUDA context is left current" end
    local leaked = tonumber(driver.sim_unreleased() - unreleased)
    local is_excused = is_releasing(struck) or while_closing and struck ~= ""
    if leaked > 0 and not is_excused then return ("%d objects of the GPU are leaked"):format(leaked) end
  end
end

return gpu
