-- One run of a scenario, in a fresh context, with one planned fault.
--
-- A scenario is `function(step)`. Faults strike only inside `step(f, ...)`, which gives the results of `f(...)`. If
-- that raises a fitting error, the fault is lifted and `f` is called again, and the scenario must still return what it
-- does with no fault. So a step either is pure, or ends in its one call that changes something.
local ffi = require "ffi"
local injector = require "faults.injector"
local mf = require "moonfuse"

local plan = injector.faults_plan

local run = {
  -- Whether the latest run met no fault before it closed its context.
  struck_while_closing = false,
}

---@class faults.Scenario
---@field name string
---@field body fun(step: function): any
---@field threads integer? 1 by default
---@field jit string? "off" by default
---@field cpu string? the kinds of fault to try there, if not the usual
---@field cuda string? likewise
---@field prefix string? of the only functions to fail
---@field needs_new_process boolean? each run is a child's first, and checks its own values
---@field may_stop_midway boolean? it has a compiled function that writes in place
---@field parses_json boolean?
---@field after_failure function? checks that a failed step has changed nothing outside the process

---@class faults.Fault
---@field kind string a `fault_kind`
---@field codes table<string, true> the errors that it may cause
---@field persists boolean

-- What a run gives if the library has said that it cannot go on.
local GIVEN_UP = {}

local function pack(...) return { n = select("#", ...), ... } end

local function armed(f, ...)
  plan.is_armed = true
  local outcome = pack(pcall(f, ...))
  plan.is_armed = false
  return outcome
end

local function require_fitting(err, fault)
  if not mf.is_error(err) then error("the error is no error table: " .. tostring(err), 0) end
  if plan.struck == nil or not fault.codes[err.code] then error("unexpected " .. tostring(err), 0) end
end

local function stepper(scenario, fault)
  return function(f, ...)
    local outcome = armed(f, ...)
    if not outcome[1] then
      local has_written = tostring(outcome[2]):find("writes in place have been made")
      if has_written and scenario.may_stop_midway then error(GIVEN_UP) end
      require_fitting(outcome[2], fault)
      plan.persists = false
      if scenario.after_failure then scenario.after_failure() end
      outcome = pack(pcall(f, ...))
      if not outcome[1] and fault.codes.DEVICE_LOST and outcome[2].code == "DEVICE_LOST" then error(GIVEN_UP) end
      if not outcome[1] then error("the next call fails: " .. tostring(outcome[2]), 0) end
    end
    return unpack(outcome, 2, outcome.n)
  end
end

--- Appends the numbers, strings and booleans in a result, reading its tensors in steps.
local function flatten(value, step, list)
  if mf.is_tensor(value) then return flatten(step(mf.totable, value), step, list) end
  if ffi.istype("complex", value) then return flatten({ value.re, value.im }, step, list) end
  if type(value) ~= "table" then
    list[#list + 1] = value
    return list
  end
  for _, item in ipairs(value) do flatten(item, step, list) end
  return list
end

-- A fallback may sum in another order.
local function is_close(a, b)
  return a == b or type(a) == "number" and type(b) == "number" and math.abs(a - b) <= 1e-5 * (1 + math.abs(b))
end

local function compare(actual, expected)
  if #actual ~= #expected then return ("it gives %d values, not %d"):format(#actual, #expected) end
  for i, value in ipairs(expected) do
    if not is_close(actual[i], value) then return ("value %d is %s, not %s"):format(i, actual[i], value) end
  end
end

local resting = mf.context { device = "cpu" }

--- The values that the scenario gives, or GIVEN_UP; or else nil and what went wrong.
local function play(scenario, device, fault)
  local step, context = stepper(scenario, fault), mf.context { device = device, threads = scenario.threads or 1 }
  mf.set_device(context)
  mf.random.seed(1)
  local succeeded, result = pcall(function() return flatten(scenario.body(step), step, {}) end)
  mf.set_device(resting)
  run.struck_while_closing = plan.struck == nil
  local closing = armed(context.close, context)
  if not closing[1] then return nil, "closing fails: " .. tostring(closing[2]) end
  if succeeded or result == GIVEN_UP then return result end
  return nil, tostring(result)
end

--- What is held once garbage is gone. An object's finalizer may leave more for the next collection.
local function held_at_rest(expected)
  for _ = 1, 4 do
    resting:reclaim()
    if injector.faults_held() == expected then break end
  end
  return injector.faults_held()
end

--- Runs the scenario with no fault, and gives its values. Whatever lasts as long as the process is then in place.
function run.rehearse(scenario, device)
  mf.config { jit = scenario.jit or "off" }
  plan.countdown, plan.struck = -1, nil
  local expected = assert(play(scenario, device, { codes = {} }))
  assert(#expected > 0, "the scenario gives nothing to check")
  held_at_rest()
  return expected
end

--- Fails the `nth` call. Gives the function that failed, or nil if there were fewer calls; and what is wrong.
---@param expected table? the scenario's values, if they are known
function run.with_fault(scenario, device, fault, nth, expected)
  local before = injector.faults_held()
  plan.kind, plan.countdown, plan.persists, plan.struck = fault.kind, nth, fault.persists, nil
  ffi.copy(plan.prefix, scenario.prefix or "")
  local actual, problem = play(scenario, device, fault)
  if actual and actual ~= GIVEN_UP and expected then problem = compare(actual, expected) end
  local leaked = tonumber(held_at_rest(before) - before)
  if leaked > 0 then problem = problem or ("%d blocks, files or threads are leaked"):format(leaked) end
  return plan.struck ~= nil and ffi.string(plan.struck) or nil, problem
end

return run
