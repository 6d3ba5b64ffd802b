-- The driver behind scripts/bench. It fails if a contender does or if results disagree, and never for speed.
--
-- usage: main.lua EXCHANGE_FOLDER [the arguments of scripts/bench]
local mf = require "moonfuse"
local process = require "process"

-- Of the largest difference between two results, over the largest magnitude in the peer's.
local TOLERANCE = 1e-4
local MEMORY_TARGET_MIB = 512
local ATTENTION_TARGET_MIB = 200
-- Ten times the length takes 10 times as long if the cost is linear, and 100 times if it is quadratic.
local FILLING_TARGET_RATIO = 20
local INTERPRETER_TARGET_RATIO = 3
local COPY_TARGET_PERCENT = 90
local CALL_TARGET_MICROSECONDS, SMALL_PARTICLES_TARGET_RATIO = 1, 5
local GRAPH_TARGET_RATIO = 5
local FLAT_MEMORY_KIB = 256
local TARGETS = { cpu = { mean = 3, each = 1 }, cuda = { mean = 1, each = 1 } }

local here, exchange = arg[0]:match("^(.*)/"), arg[1]
local options = require "options" { select(2, ...) }
local moonfuse, python = os.getenv("MOONFUSE_COMMAND"), os.getenv("MOONFUSE_PYTHON")

if options.device then mf.set_device(options.device) end
local device = mf.device()
local size = options.size or (device == "cpu" and "standard" or "large")
local on_gpu = device ~= "cpu"
local seconds = size == "small" and 0.05 or on_gpu and 0.3 or 1

local cores = process.cores()
while #cores > (options.threads or math.huge) do table.remove(cores) end

local problems, versions = {}, {}

local function run_moonfuse(script, ...)
  return process.run(cores, { moonfuse, "--device", device, here .. "/" .. script, ... })
end

local function run_python(...) return process.run(cores, { python, "-B", here .. "/measure.py", device, ... }) end

local card = on_gpu and table.concat(assert(run_moonfuse("card.lua"), "the GPU gave no description"), " ")
local simulated = card and card:lower():find("simulated")

--- A simulator's speed says nothing about a GPU's, so it is never shown.
local function figure(format, value)
  local text = format:format(value)
  return simulated and "simulated" or text
end

local function cell(text) io.write(("%15s"):format(text)) io.flush() end

local function failed(contender, name)
  cell("failed")
  table.insert(problems, ("%s failed on %s"):format(contender, name))
end

--- Writes the peer's cell. A peer whose results differ has no time.
---@param calls integer? how many are timed together
---@return number? median
local function time_peer(peer, name, folder, calls)
  local answer = run_python(peer, name, folder, #cores, seconds, calls or 1)
  if not answer then return failed(peer, name) end
  if answer[1] == "unavailable" then return cell("-") end

  local median, difference = tonumber(answer[1]), tonumber(answer[2])
  versions[peer] = answer[3]
  if difference > TOLERANCE then
    table.insert(problems, ("Moonfuse and %s differ by %.2g on %s"):format(peer, difference, name))
    return cell("differs")
  end
  cell(figure("%.3f", median * 1000))
  return median
end

-- On a GPU: the bytes a second of its own copy, and the lowest percentage of that among the workloads.
local copy_bandwidth, lowest_percent

local function measure_copy()
  local answer = run_moonfuse("copy.lua", size, seconds)
  if not answer then return table.insert(problems, "the GPU's own copy failed") end
  copy_bandwidth = tonumber(answer[1])
  print(("%s. Its own copy, in GB/s read and written: %s"):format(card, figure("%.0f", copy_bandwidth / 1e9)))
end

local function compare_with_copy(name, bandwidth)
  for _, workload in ipairs(require "workloads") do
    if workload.name == name and workload.bound_by_arithmetic then return cell("-") end
  end
  local percent = 100 * bandwidth / copy_bandwidth
  lowest_percent = math.min(lowest_percent or percent, percent)
  cell(figure("%.0f%%", percent))
end

--- Writes the workload's cells.
---@return number? ratio the fastest peer's time over ours
local function compare(name, peers)
  local folder = exchange .. "/" .. name
  process.run(cores, { "mkdir", "-p", folder })
  local answer = run_moonfuse("measure.lua", name, size, seconds, #peers > 0 and folder or nil)
  if not answer then return failed("Moonfuse", name) end
  local ours = tonumber(answer[1])
  cell(figure("%.3f", ours * 1000))
  if copy_bandwidth then compare_with_copy(name, answer[2] / ours) end

  local fastest = math.huge
  for _, peer in ipairs(peers) do fastest = math.min(fastest, time_peer(peer, name, folder) or math.huge) end
  process.run(cores, { "rm", "-r", folder })
  if fastest == math.huge then return nil end
  cell(figure("%.2f", fastest / ours))
  return fastest / ours
end

local function verdict(met) return met and "met" or "MISSED" end

local function summarise(ratios, peers)
  local log_sum, lowest = 0, math.huge
  for _, ratio in ipairs(ratios) do log_sum, lowest = log_sum + math.log(ratio), math.min(lowest, ratio) end
  local mean, target = math.exp(log_sum / #ratios), TARGETS[device:match("^%a+")]
  print(("\nThe ratio is the fastest peer's time over Moonfuse's. Timed results agree within %g of the largest value.")
    :format(TOLERANCE))
  print(("Geometric mean of %d: %.2f (target %g: %s). Lowest: %.2f (target %g: %s)."):format(
    #ratios, mean, target.mean, verdict(mean >= target.mean), lowest, target.each, verdict(lowest >= target.each)))

  local described = {}
  for _, peer in ipairs(peers) do described[#described + 1] = versions[peer] and peer .. " " .. versions[peer] end
  print("Peers: " .. table.concat(described, ", "))
end

local function summarise_bandwidth()
  print(("\n'of copy' counts each input and output once. Lowest: %.0f%% (target %d%%: %s)."):format(
    lowest_percent, COPY_TARGET_PERCENT, verdict(lowest_percent >= COPY_TARGET_PERCENT)))
end

local function find_peers()
  local peers = not options.alone and run_python() or {}
  if #peers == 0 and not options.alone then
    print(("%s has no peers for %s; see scripts/bench --help."):format(python, device))
  end
  return peers
end

local function compare_all()
  local peers = find_peers()
  if on_gpu then measure_copy() end
  print(("Medians in ms: f32, %s size, on %s, %d thread%s\n"):format(size, device, #cores, #cores > 1 and "s" or ""))

  io.write(("%-10s"):format("workload"))
  cell("Moonfuse")
  if copy_bandwidth then cell("of copy") end
  for _, peer in ipairs(peers) do cell(peer) end
  if #peers > 0 then cell("ratio") end
  print()

  local ratios = {}
  for _, name in ipairs(options.workloads) do
    io.write(("%-10s"):format(name))
    local ratio = compare(name, peers)
    ratios[#ratios + 1] = ratio
    print()
  end
  if simulated then return print("\nThe device is simulated, so there are no figures.") end
  if lowest_percent then summarise_bandwidth() end
  if #ratios > 0 then summarise(ratios, peers) end
end

local function measure_interpreter()
  print(("\nCompiled kernels and the interpreter: medians in ms, %s size\n"):format(size))
  print(("%-10s%15s%15s%15s"):format("workload", "compiled", "interpreted", "ratio"))
  local highest = 0
  for _, workload in ipairs(require "workloads") do
    local function time(jit)
      local answer = process.run(cores, {
        "env", "MOONFUSE_JIT=" .. jit, moonfuse, "--device", device, here .. "/measure.lua",
        workload.name, size, seconds,
      })
      if not answer then return failed("jit = " .. jit, workload.name) end
      cell(("%.3f"):format(answer[1] * 1000))
      return tonumber(answer[1])
    end
    io.write(("%-10s"):format(workload.name))
    local compiled, interpreted = time("wait"), time("off")
    local ratio = compiled and interpreted and interpreted / compiled or math.huge
    highest = math.max(highest, ratio)
    cell(("%.2f"):format(ratio))
    print()
  end
  print(("\nThe highest ratio is %.2f (target within %d: %s)."):format(
    highest, INTERPRETER_TARGET_RATIO, verdict(highest <= INTERPRETER_TARGET_RATIO)))
end

local function measure_memory()
  local steps = size == "small" and 100 or 10000
  local answer = run_moonfuse("memory.lua", steps)
  if not answer then return table.insert(problems, "Moonfuse failed on memory") end
  local resident, data = tonumber(answer[1]), tonumber(answer[2])
  print(("\n%d steps of u = (u + 1):eval() on 16 MiB: at most %.0f MiB of tensors, %.0f MiB resident (target %d: %s).")
    :format(steps, data, resident, MEMORY_TARGET_MIB, verdict(resident < MEMORY_TARGET_MIB)))
end

--- With a GPU, resident memory is mostly the driver's and the libraries', so the tensors are judged instead.
local function measure_attention_memory()
  local positions = (size == "small" or simulated) and 512 or 16384
  local answer = run_moonfuse("attention_memory.lua", positions)
  if not answer then return table.insert(problems, "Moonfuse failed on attention's memory") end
  local resident, data = tonumber(answer[1]), tonumber(answer[2])
  local peaks = ("at most %.0f MiB of tensors, %.0f MiB resident (target %d: %s)"):format(
    data, resident, ATTENTION_TARGET_MIB, verdict((on_gpu and data or resident) < ATTENTION_TARGET_MIB))
  print(("Attention and its gradient over %d positions of 64: %s."):format(positions, peaks))
end

local function measure_filling(kind, n, title)
  if size == "small" or simulated then n = n / 100 end
  local answer = run_moonfuse("filling.lua", kind, n, seconds)
  if not answer then return table.insert(problems, "Moonfuse failed on filling " .. kind) end
  local short, long = tonumber(answer[1]), tonumber(answer[2])
  local times = ("%.2f ms for %d, %.2f ms for %d. Ratio %.1f (linear is 10; target under %d: %s)"):format(
    short * 1000, n, long * 1000, 10 * n, long / short, FILLING_TARGET_RATIO,
    verdict(long / short < FILLING_TARGET_RATIO))
  print(("x[i] = x[i - 1] + 1, %s: %s."):format(title, figure("%s", times)))
end

local function measure_frames()
  local frames = simulated and 200 or size == "small" and 4000 or 100000
  local answer = run_moonfuse("frames.lua", frames)
  if not answer then return table.insert(problems, "Moonfuse failed on frames") end
  for i, word in ipairs(answer) do answer[i] = tonumber(word) end
  local fewest, most, allocations, compiles, garbage, first, last, median, high, worst = unpack(answer)
  print(("\n%d frames of a compiled step on %d to %d particles, and a copy to the host:"):format(frames, fewest, most))
  print("  " .. figure("%s", ("%d allocations, %d compiles, %d bytes of Lua garbage (target 0: %s)"):format(
    allocations, compiles, garbage, verdict(allocations + compiles + garbage == 0))))
  print("  " .. figure("%s", ("%d KiB resident, then %d (target within %d: %s)"):format(
    first, last, FLAT_MEMORY_KIB, verdict(last - first <= FLAT_MEMORY_KIB))))
  print("  " .. figure("%s", ("a frame in ms: median %.3f, 99th percentile %.3f, worst %.3f"):format(
    median * 1000, high * 1000, worst * 1000)))
end

--- Writes the workload's row. Milliseconds for a thousand calls are microseconds for one.
---@return string[]? medians as calls.lua prints them, number? ratio
local function compare_calls(name, peers)
  local folder, calls = exchange .. "/calls-" .. name, simulated and 2 or 1000
  process.run(cores, { "mkdir", "-p", folder })
  local medians = run_moonfuse("calls.lua", name, calls, seconds, folder)
  if not medians then return failed("Moonfuse", "calls of " .. name) end
  cell(figure("%.3f", medians[1] * 1000))
  local fastest = math.huge
  for _, peer in ipairs(peers) do fastest = math.min(fastest, time_peer(peer, name, folder, calls) or math.huge) end
  if fastest == math.huge then return medians end
  cell(figure("%.2f", fastest / medians[1]))
  return medians, fastest / medians[1]
end

local function summarise_calls(medians)
  local microseconds = {}
  for i, median in ipairs(medians) do microseconds[i] = median * 1000 end
  local slowest = math.max(unpack(microseconds))
  print(("tiny, returning, with into, and writing: %.3f, %.3f, %.3f; from an interpreted loop %.3f, %.3f, %.3f")
    :format(unpack(microseconds)))
  if on_gpu then return end
  print(("The slowest is %.3f (target under %d: %s)."):format(
    slowest, CALL_TARGET_MICROSECONDS, verdict(slowest < CALL_TARGET_MICROSECONDS)))
end

local function measure_calls()
  local peers = find_peers()
  print("\nMicroseconds a call, with results returned: x + 0.5 * y on 4 elements, and 1000 x 3 particles\n")
  io.write(("%-10s"):format("call"))
  cell("Moonfuse")
  for _, peer in ipairs(peers) do cell(peer) end
  if #peers > 0 then cell("ratio") end
  io.write(("\n%-10s"):format("tiny"))
  local medians = compare_calls("tiny", peers)
  io.write(("\n%-10s"):format("particles"))
  local _, ratio = compare_calls("particles", peers)
  print("\n")
  if simulated then return end
  if medians then summarise_calls(medians) end
  if ratio and not on_gpu then
    print(("The ratio for particles is %.2f (target %d: %s)."):format(
      ratio, SMALL_PARTICLES_TARGET_RATIO, verdict(ratio >= SMALL_PARTICLES_TARGET_RATIO)))
  end
end

--- The target is against PyTorch's eager mode, which launches each kernel by itself.
local function measure_graph()
  local folder, calls = exchange .. "/graph", simulated and 1 or 1000
  process.run(cores, { "mkdir", "-p", folder })
  local answer = run_moonfuse("graph.lua", calls, seconds, folder)
  if not answer then return table.insert(problems, "Moonfuse failed on graph") end
  print(("\nA compiled frame of %d kernels on 64 x 64 takes %d graph launch (target 1: %s). Microseconds for one:\n")
    :format(answer[2], answer[3], verdict(answer[3] == "1")))
  local peers, medians = find_peers(), {}
  cell("Moonfuse")
  for _, peer in ipairs(peers) do cell(peer) end
  print()
  cell(figure("%.3f", answer[1] * 1000))
  for _, peer in ipairs(peers) do medians[peer] = time_peer(peer, "graph", folder, calls) end
  print()
  if simulated or not medians.torch then return end
  local ratio = medians.torch / answer[1]
  print(("The ratio to eager PyTorch is %.2f (target %d: %s)."):format(
    ratio, GRAPH_TARGET_RATIO, verdict(ratio >= GRAPH_TARGET_RATIO)))
end

if #options.workloads > 0 then compare_all() end
if options.interpreter and not on_gpu then measure_interpreter() end
if options.memory then
  measure_memory()
  measure_attention_memory()
end
if options.filling then
  print()
  measure_filling("elements", on_gpu and 2000 or 20000, "element by element")
  measure_filling("rows", 2000, "by rows of 256")
end
if options.frames then measure_frames() end
if options.calls then measure_calls() end
if options.graph and on_gpu then measure_graph() end

io.flush()
for _, problem in ipairs(problems) do io.stderr:write("bench: ", problem, "\n") end
os.exit(#problems == 0 and 0 or 1)
