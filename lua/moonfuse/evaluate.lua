-- Running lazy work, waiting for it, timing it and showing what it would run.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local contexts = require "moonfuse.contexts"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local nested = require "moonfuse.nested"
local operands = require "moonfuse.operands"

local check, report, is_tensor = errors.check, errors.report, handles.is_tensor
local evaluate_list, tensors_in = nested.evaluate, nested.tensors_in

local evaluate = {}

local function evaluate_one(x)
  local pointers = operands.PointerArray(1)
  pointers[0] = operands.handle(x, "x")
  check(C.mf_eval(pointers, 1, report))
end

local function evaluate_arguments(values, count)
  local only_tensors = true
  for position = 1, count do
    if not is_tensor(values[position]) then
      arguments.tensors(values[position], position)
      only_tensors = false
    end
  end
  evaluate_list(only_tensors and values or tensors_in(values))
end

--- Schedules tensors, or tables of them, together, and returns its arguments.
---@param ... mf.Operand
---@return any ...
function evaluate.eval(...)
  if select("#", ...) == 1 and is_tensor((...)) then
    call.run("eval", evaluate_one, ...)
  else
    call.run("eval", evaluate_arguments, { ... }, select("#", ...))
  end
  return ...
end

local function wait_for_devices()
  for _, context in ipairs(contexts.opened()) do check(C.mf_sync(context, report)) end
end

--- Waits until every open device has finished what was evaluated.
evaluate.sync = call.define("sync", wait_for_devices)

local explain_options = arguments.options("target")

--- The steps that `mf.eval(x)` would run, with each kernel's source.
---@param x mf.Operand a tensor or a table of them
---@param options? { target: "cpu"|"cuda"|nil }
---@return string
local function explain(x, options)
  local target = explain_options(options).target
  target = arguments.given(target) and arguments.string(target, "target") or nil
  local tensors = tensors_in { x }
  local pointers, count = operands.PointerArray(1), 1
  if #tensors > 0 then
    pointers, count = operands.list(tensors, "x")
  else
    pointers[0] = operands.settled(x, "x")
  end
  local text = check(C.mf_explain(pointers, count, target, report))
  local copy = ffi.string(text)
  C.mf_string_release(text)
  return copy
end
evaluate.explain = call.define("explain", explain)

-- mf.timeit takes at least MIN_RUNS, and more until it has spent SECONDS or made MAX_RUNS.
local MIN_RUNS, MAX_RUNS, SECONDS = 5, 1000, 0.2

local check_timed = call.define("timeit", function(f)
  arguments.callable(f, "f")
end)

local function finish_results(results)
  evaluate_list(tensors_in(results))
  wait_for_devices()
end

local function time_once(f)
  local start = C.mf_clock()
  call.run("timeit", finish_results, { f() })
  return C.mf_clock() - start
end

--- The median seconds that `f` takes, with its results evaluated and waited for. The first run, which compiles,
--- is not counted.
---@param f function
---@return number
function evaluate.timeit(f, ...)
  check_timed(f, ...)
  time_once(f)
  local times, total = {}, 0
  while #times < MIN_RUNS or (total < SECONDS and #times < MAX_RUNS) do
    times[#times + 1] = time_once(f)
    total = total + times[#times]
  end
  table.sort(times)
  local middle = (#times + 1) / 2
  return (times[math.floor(middle)] + times[math.ceil(middle)]) / 2
end

return evaluate
