-- Times a group's workloads in Moonfuse and in the peers, and holds the ratios against their targets.
local floor = require "driver.floor"
local peers = require "driver.peers"
local report = require "driver.report"
local session = require "driver.session"

local comparison = {}

-- Of the largest difference between two results, over the largest magnitude in the peer's.
local TOLERANCE = 1e-4
local DIRECT_TARGET_PERCENT, COPY_TARGET_PERCENT = 103, 90
local GPU_MEAN_TARGET = 1

---@class bench.Outcome
---@field ours number seconds
---@field peers table<string, number|string> seconds, or why there are none
---@field floor number?
---@field limit string? what sets the floor

local function contains(list, value)
  for _, entry in ipairs(list) do
    if entry == value then return true end
  end
  return false
end

--- A contender whose results differ has no time.
local function checked(contender, workload, median, difference)
  if median == "unavailable" then return "-" end
  if median == "failed" then
    session.complain("%s failed on %s", contender, workload.name)
    return median
  end
  if tonumber(difference) and difference <= (workload.tolerance or TOLERANCE) then return median end
  session.complain("Moonfuse and %s differ by %s on %s", contender, difference, workload.name)
  return "differs"
end

local function time_directly(workload, folder, ours, notes)
  local module = workload.direct[session.kind]
  local answer = session.job("direct", module, workload.name, session.seconds, #session.cores, folder)
  local median = answer and checked(module, workload, unpack(answer))
  if type(median) ~= "number" then return end
  local percent = 100 * ours / median
  notes[#notes + 1] = ("%s against %s called directly: %s."):format(workload.name, module, report.figure(
    "%.0f%% of its %s (target at most %d%%: %s)", percent, report.time(median), DIRECT_TARGET_PERCENT,
    report.verdict(percent <= DIRECT_TARGET_PERCENT)))
end

local function note_gpu_targets(workload, outcome, graph_launches, notes)
  if workload.of_copy and outcome.floor then
    local percent = 100 * outcome.floor / outcome.ours
    notes[#notes + 1] = ("%s against a copy's bandwidth: %s."):format(workload.name, report.figure(
      "%.0f%% (target %d%%: %s)", percent, COPY_TARGET_PERCENT, report.verdict(percent >= COPY_TARGET_PERCENT)))
  end
  if workload.graph_launches then
    notes[#notes + 1] = ("%s takes %d graph launch (target %d: %s)."):format(
      workload.name, graph_launches, workload.graph_launches, report.verdict(graph_launches == workload.graph_launches))
  end
end

---@return bench.Outcome?
local function measure(group, workload, folder, notes)
  local calls = session.simulated and math.min(workload.calls or 1, 2) or workload.calls or 1
  local runs = calls * (workload.steps or 1)
  local is_direct = workload.direct and workload.direct[session.kind]
  local has_peers = #peers.names() > 0 and (not workload.peers or #workload.peers > 0)
  local answer = session.job_with(workload.environment, "measure", workload.name, session.size, session.seconds, calls,
    folder, (has_peers or is_direct) and "save" or nil)
  if not answer then return nil end
  local median, read, written, graph_launches = unpack(answer)
  local outcome = { ours = median / runs, peers = {} }

  if is_direct then time_directly(workload, folder, outcome.ours, notes) end
  if group.has_floor then
    local n = workload.sizes[session.size]
    if workload.traffic then read, written = workload.traffic(n) end
    outcome.floor, outcome.limit = floor.of(read, written, workload.operations and workload.operations(n))
  end
  for _, peer in ipairs(peers.names()) do
    if not workload.peers or contains(workload.peers, peer) then
      local time = checked(peer, workload, peers.time(peer, workload.name, calls, folder))
      outcome.peers[peer] = type(time) == "number" and time / runs or time
    end
  end
  if session.on_gpu then note_gpu_targets(workload, outcome, graph_launches, notes) end
  return outcome
end

local function judge(target, ratio, outcome)
  if type(target) == "number" then return ("%g: %s"):format(target, report.verdict(ratio >= target)) end
  local parts = {}
  for _, peer in ipairs(peers.names()) do
    local own_ratio = target and target[peer] and tonumber(outcome.peers[peer]) and outcome.peers[peer] / outcome.ours
    if own_ratio then
      parts[#parts + 1] = ("%.2f to %s, %s"):format(own_ratio, peer, judge(target[peer], own_ratio))
    end
  end
  return #parts > 0 and table.concat(parts, "; ") or "-"
end

--- Starts a table of outcomes.
---@param has_floor boolean?
function comparison.columns(has_floor)
  local titles = { "Workload", "Moonfuse", unpack(peers.names()) }
  if #peers.names() > 0 then titles[#titles + 1], titles[#titles + 2] = "Ratio", "Target" end
  for _, title in ipairs(has_floor and { "Floor", "Floor set by", "Over floor" } or {}) do
    titles[#titles + 1] = title
  end
  report.columns(titles)
end

--- Writes a row of that table.
---@param outcome bench.Outcome
---@param has_floor boolean?
---@return number? ratio
function comparison.row(group, workload, outcome, has_floor)
  local cells, fastest = { workload.name, report.time(outcome.ours) }, math.huge
  local function add(cell) cells[#cells + 1] = cell or "-" end
  for _, peer in ipairs(peers.names()) do
    local time = outcome.peers[peer]
    if type(time) == "number" then fastest = math.min(fastest, time) end
    add(type(time) == "number" and report.time(time) or time)
  end
  local ratio, target = fastest < math.huge and fastest / outcome.ours or nil, workload.target or group.target
  if #peers.names() > 0 then
    add(ratio and report.figure("%.2f", ratio))
    add(ratio and report.figure("%s", judge(target, ratio, outcome)))
  end
  if has_floor then
    add(outcome.floor and report.time(outcome.floor))
    add(outcome.floor and report.figure("%s", outcome.limit))
    add(outcome.floor and report.figure("%.2f", outcome.ours / outcome.floor))
  end
  report.row(cells, session.size == "standard" and workload.title or nil)
  if ratio then report.chart { group = group.title, name = workload.name, ratio = ratio, target = tonumber(target) } end
  return ratio
end

local function summarise(group, ratios)
  local log_sum = 0
  for _, ratio in ipairs(ratios) do log_sum = log_sum + math.log(ratio) end
  local mean, target = math.exp(log_sum / #ratios), session.on_gpu and GPU_MEAN_TARGET or group.mean_target
  report.say("The geometric mean of these %d is **%.2f** (target %g: %s).", #ratios, mean, target,
    report.verdict(mean >= target))
  report.chart { group = group.title, name = "geometric mean", ratio = mean, target = target }
end

--- Runs those of the group's workloads that were chosen.
---@param group bench.Group
function comparison.run(group)
  local chosen = {}
  for _, workload in ipairs(group) do
    if session.options.chosen[workload.name] and (workload.only or session.kind) == session.kind then
      chosen[#chosen + 1] = workload
    end
  end
  if #chosen == 0 then return end

  local has_floor = group.has_floor and (session.on_gpu or not session.options.alone)
  local ratios, notes, folder = {}, {}, session.folder .. "/workload"
  report.heading(group.title)
  comparison.columns(has_floor)
  for _, workload in ipairs(chosen) do
    assert(session.run("mkdir", folder))
    local outcome = measure(group, workload, folder, notes)
    session.run("rm", "-r", folder)
    ratios[#ratios + 1] = outcome and comparison.row(group, workload, outcome, has_floor)
  end
  if group.mean_target and #ratios == #group and not session.simulated then summarise(group, ratios) end
  if #notes > 0 then report.say("- %s", table.concat(notes, "\n- ")) end
end

return comparison
