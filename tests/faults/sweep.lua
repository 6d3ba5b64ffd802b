-- Fails the Nth call of each kind in each scenario, for every N. scripts/test-faults runs it.
--
-- usage: moonfuse sweep.lua DEVICE FILE_OF_SCENARIOS [PART_OF_A_NAME]
local ffi = require "ffi"
local injector = require "faults.injector"

local device, file, wanted = ...

ffi.cdef [[
int fork(void);
int waitpid(int child, int *status, int options);
void _exit(int status);
]]

-- Compiled code and collections could come at other moments in each run, and change which call is the Nth.
jit.off()
collectgarbage("setpause", 10000)

io.stdout:setvbuf("line")
injector.faults_report_crashes()
for _, name in ipairs { "libmoonfuse", "libpng", "libjpeg", "libjansson", "libz.so" } do
  assert(injector.faults_watch(name, true), name .. " is not loaded")
end

local run = require "faults.run"
local gpu = device == "cuda" and require "faults.gpu"

local function set(words)
  local members = {}
  for word in words:gmatch("%S+") do members[word] = true end
  return members
end

local GPU_CODES = "CUDA_ERROR BLAS_ERROR FFT_ERROR DNN_ERROR LAUNCH_FAILED COMPILE_FAILED"

local FAULTS = {
  memory = { kind = "FAULT_MEMORY", codes = set "OUT_OF_MEMORY", may_persist = true },
  thread = { kind = "FAULT_THREAD", codes = set "THREAD_POOL_FAILED", may_persist = true },
  file = { kind = "FAULT_FILE", codes = set "IO_ERROR COMPILE_FAILED DEVICE_UNAVAILABLE", may_persist = true },
  interruption = { kind = "FAULT_INTERRUPTION", codes = {}, may_persist = true },
  gpu = { kind = "FAULT_GPU", codes = set(GPU_CODES) },
  gpu_memory = { kind = "FAULT_GPU_MEMORY", codes = set "OUT_OF_MEMORY", may_persist = true },
  gpu_loss = { kind = "FAULT_GPU_LOSS", codes = set "DEVICE_LOST", is_final = true },
}

local MOST_REPORTS = 3
local RIGHT, NOT_REACHED, WRONG = 0, 10, 11

local function judge(scenario, fault, nth, expected)
  local label = ("  %s, call %d%s"):format(scenario.name, nth, fault.persists and " and those after" or "")
  ffi.copy(injector.faults_plan.label, label)
  local audit = gpu and not fault.is_final and gpu.audit()
  local struck, problem = run.with_fault(scenario, device, fault, nth, expected)
  local gpu_problem = audit and audit(struck or "", run.struck_while_closing)
  problem = problem or gpu_problem
  if not problem then return struck and RIGHT or NOT_REACHED end
  io.stderr:write(("%s (%s): %s\n"):format(label, struck or "not reached", problem))
  injector.faults_print_stack()
  return WRONG
end

--- For faults that last as long as the process, and for what it does only once.
local function judge_in_child(...)
  io.stdout:flush()
  local child, status = ffi.C.fork(), ffi.new("int[1]")
  if child == 0 then
    local succeeded, verdict = pcall(judge, ...)
    if not succeeded then io.stderr:write(tostring(verdict), "\n") end
    ffi.C._exit(succeeded and verdict or WRONG)
  end
  assert(child > 0 and ffi.C.waitpid(child, status, 0) == child)
  return status[0] % 256 == 0 and status[0] / 256 or WRONG
end

--- Gives how many calls there are to fail, and how many of the runs went wrong.
local function sweep(judge_one, scenario, fault, expected)
  local wrong = 0
  for nth = 1, math.huge do
    local verdict = judge_one(scenario, fault, nth, expected)
    if verdict == NOT_REACHED then return nth - 1, wrong end
    if verdict ~= RIGHT then wrong = wrong + 1 end
    if wrong == MOST_REPORTS then return nth, wrong end
  end
end

local passed, failed = 0, 0

local function sweep_both_ways(judge_one, scenario, name, expected)
  local fault = FAULTS[name]
  for _, persists in ipairs(fault.may_persist and { false, true } or { false }) do
    fault.persists = persists
    local calls, wrong = sweep(judge_one, scenario, fault, expected)
    if calls == 0 then
      print(("  %s makes no call that %s can strike"):format(scenario.name, name))
      calls, wrong = 1, 1
    end
    if os.getenv("MOONFUSE_FAULTS_VERBOSE") then
      print(("  %5d calls by %5.1f s  %s: %s"):format(calls, os.clock(), name, scenario.name))
    end
    passed, failed = passed + calls - wrong, failed + wrong
  end
end

local function faults_of(scenario)
  return (scenario[device] or device == "cpu" and "memory" or "gpu gpu_memory"):gmatch("%S+")
end

local scenarios = {}
for _, scenario in ipairs(dofile(file)) do
  if scenario.name:find(wanted or "", 1, true) and faults_of(scenario)() then scenarios[#scenarios + 1] = scenario end
end

-- Children come first, since one that is forked after CUDA has started cannot use it.
run.rehearse({ body = function() return { true } end }, "cpu")
for _, scenario in ipairs(scenarios) do
  for name in faults_of(scenario) do
    if FAULTS[name].is_final or scenario.needs_new_process then sweep_both_ways(judge_in_child, scenario, name) end
  end
end

-- FFTW, libzip and Jansson's parser do not survive a failed allocation. The library looks for room before it calls
-- them, and that is what fails.
if not gpu then
  debug.getregistry()["faults.fftw"] = { ffi.load("libfftw3f.so.3"), ffi.load("libfftw3.so.3") }
  assert(injector.faults_watch("libfftw3", false))
end

local function sweep_here(scenario)
  local expected = run.rehearse(scenario, device)
  injector.faults_watch("libzip", false)
  injector.faults_watch("libjansson", not scenario.parses_json)
  for name in faults_of(scenario) do
    if not FAULTS[name].is_final then sweep_both_ways(judge, scenario, name, expected) end
  end
end

for _, scenario in ipairs(scenarios) do
  if not scenario.needs_new_process then sweep_here(scenario) end
end

print(("%d passed, %d failed"):format(passed, failed))
os.exit(failed == 0 and 0 or 1, true)
