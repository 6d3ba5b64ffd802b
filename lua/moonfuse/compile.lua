-- mf.compile: a function's traces, and calling the one that suits the arguments.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local busy = require "moonfuse.busy"
local call = require "moonfuse.call"
local collector = require "moonfuse.collector"
local contexts = require "moonfuse.contexts"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local inline = require "moonfuse.inline"
local operands = require "moonfuse.operands"
local shortcuts = require "moonfuse.shortcuts"
local signature = require "moonfuse.signature"
local trace = require "moonfuse.trace"
local tracing = require "moonfuse.tracing"
local trees = require "moonfuse.trees"
local unwind = require "moonfuse.unwind"

local report, is_tensor, select = errors.report, handles.is_tensor, select
local CALLED, OTHER_SIGNATURE, BAD_TARGETS = C.MF_CALLED, C.MF_OTHER_SIGNATURE, -1

local MAX_TRACES = 32

---@class mf.CompiledState
---@field f function
---@field shapes table
---@field static table<integer, true?>
---@field traces mf.Trace[] the latest used first
---@field ways mf.LongWays
---@field guard userdata drops the traces once the state is garbage, which during a call it is not

---@class mf.Compiled
---@overload fun(...): ...

local methods = {}

local function find_state(self)
  local metatable = type(self) == "userdata" and debug.getmetatable(self)
  return metatable and rawequal(rawget(metatable, "__index"), methods) and metatable.state
end

---@return mf.CompiledState
local function state_of(self)
  local state = find_state(self)
  if not state then arguments.reject("self", self, "a compiled function; call its methods with a colon") end
  return state --[[@as mf.CompiledState]]
end

local function drop_traces(traces, keep)
  while #traces > keep do
    local dropped = table.remove(traces)
    local pointer = dropped.pointer
    dropped.pointer = nil
    C.mf_function_release(pointer)
  end
end

local function drop_all(traces) drop_traces(traces, 0) end

local function drop_oldest(traces) drop_traces(traces, MAX_TRACES) end

--- A finalizer must leave alone the lists that the call which it interrupts has filled.
local function runs_inline() return tracing.depth > 0 or busy.is_interrupted() end

-- ---- The three ways to use a trace, each one call into C ----

local function run(found)
  local count = found.result_count
  local outcome = tonumber(C.mf_function_call(found.pointer, found.arguments, found.results, count, report))
  return outcome, outcome == CALLED and call.results(found.results, count)
end

local function only_match(found) return tonumber(C.mf_function_match(found.pointer, found.arguments, report)) end

local function run_into(found, targets)
  return tonumber(C.mf_function_call_into(found.pointer, found.arguments, targets.pointers, targets.count, report))
end

-- ---- Finding or making the trace ----

local LUA_NAMES = { index_by = "index", assign_by = "index", assign_index = "index", range_integers = "range" }

--- A failed check is the error of the operation that asked for it.
local function raise(op)
  local failure, blamed = errors.reported(), ffi.string(report.op)
  call.raise(blamed == "function_call" and op or LUA_NAMES[blamed] or blamed:gsub("^random_", ""), failure)
end

--- Nothing has happened in a call that found another signature, no memory or a closed context.
local function refused(op, outcome)
  local may_retry = outcome == OTHER_SIGNATURE or report.code == C.MF_OUT_OF_MEMORY
    or report.code == C.MF_USE_AFTER_FREE
  if not may_retry then raise(op) end
end

--- Gives the arguments to a trace. The outcome comes with any results.
local function offer(found, action, targets, ...)
  local token, outcome, results = busy.enter(), OTHER_SIGNATURE, nil
  local is_usable = found.pointer and not C.mf_context_is_closed(found.context)
  if is_usable and found.argument_count == select("#", ...) and found.gather(...) then
    outcome, results = action(found, targets)
  end
  busy.leave(token)
  if outcome == BAD_TARGETS then call.raise("into", errors.as_failure(results)) end
  return outcome, results
end

--- Whether the trace took the call, which is tried again if memory ran out; and any results.
local function attempt(op, found, action, targets, ...)
  local outcome, results = offer(found, action, targets, ...)
  if outcome == C.MF_CALL_FAILED and report.code == C.MF_OUT_OF_MEMORY then
    local shortage = errors.reported().fields
    collector.reclaim()
    contexts.make_room(shortage)
    outcome, results = offer(found, action, targets, ...)
  end
  if outcome == C.MF_CALL_FAILED then raise(op) end
  return outcome == CALLED, results
end

---@return mf.Trace, any results
local function dispatch(op, state, action, targets, ...)
  if call.is_closed() then call.run(op, error) end
  local traces = state.traces
  for i, found in ipairs(traces) do
    local is_taken, results = attempt(op, found, action, targets, ...)
    if is_taken then
      if traces[i] == found then table.insert(traces, 1, table.remove(traces, i)) end
      return found, results
    end
  end
  local made = trace.create(op, state.f, call.run(op, signature.patterns, state.shapes, state.static, ...))
  made.call, made.into = shortcuts(made, state.ways)
  table.insert(traces, 1, made)
  busy.when_idle(drop_oldest, traces)
  local is_taken, results = attempt(op, made, action, targets, ...)
  if is_taken then return made, results end
  call.run(op, errors.fail, "INVALID_ARGUMENT",
    { param = "arguments", value = "changed", expected = "arguments that last through the call" },
    "an argument was changed or freed while the function was being traced")
  return made
end

-- ---- Calls ----

local function all_results(found, tensors)
  local taken = 0
  local returned = found.is_flat and tensors or trees.substitute(found.returned, "result", function()
    taken = taken + 1
    return tensors[taken]
  end)
  collector.check()
  return unpack(returned, 1, found.returned.n)
end

local function invoke(state, ...)
  if runs_inline() then return inline("compile", state.f, state.shapes, ...) end
  return all_results(dispatch("compile", state, run, nil, ...))
end

-- One list serves every `into`.
local targets = { pointers = handles.PointerArray(0), capacity = 0, count = 0 }

local function gather_flat(list)
  local count = #list
  if count > targets.capacity then return false end
  for i = 1, count do
    local target = rawget(list, i)
    if not is_tensor(target) or target._pointer == nil then return false end
    targets.pointers[i - 1] = target._pointer
  end
  targets.count = count
  return count > 0
end

local function tensors_of(list, param)
  if type(list) ~= "table" then arguments.reject(param, list, "a list of tensors") end
  local tensors = {}
  trees.map(list, param, function(tensor) tensors[#tensors + 1] = tensor end)
  for i = 1, #list do
    local entry = rawget(list, i)
    if type(entry) ~= "table" and param == "targets" then operands.handle(entry, param) end
  end
  return tensors
end

local function gather_nested(list)
  local tensors = tensors_of(list, "targets")
  if #tensors > targets.capacity then
    targets.pointers = handles.PointerArray(#tensors)
    targets.capacity = #tensors
  end
  for i, tensor in ipairs(tensors) do targets.pointers[i - 1] = operands.handle(tensor, "targets") end
  targets.count = #tensors
end

local function gather_and_run(found, list)
  if type(list) ~= "table" or not gather_flat(list) then
    local succeeded, failure = pcall(gather_nested, list)
    if not succeeded then return BAD_TARGETS, failure end
  end
  return run_into(found, targets)
end

local function assign_all(list, returned)
  local tensors, results = tensors_of(list, "targets"), tensors_of(returned, "result")
  if #tensors ~= #results then
    errors.fail("OUTPUT_COUNT_MISMATCH", { expected = #results, actual = #tensors },
      ("the function returns %d tensors, and %d places came for them"):format(#results, #tensors))
  end
  -- A result may be one of the targets, so all are read first.
  local values = {}
  for i, result in ipairs(results) do
    values[i] = operands.temporary(C.mf_copy(operands.handle(result, "result"), report))
  end
  for i, tensor in ipairs(tensors) do
    errors.check(C.mf_assign(operands.handle(tensor, "targets"), values[i], report))
  end
end

local function invoke_into(state, list, ...)
  if runs_inline() then
    call.run("into", assign_all, list, { inline("into", state.f, state.shapes, ...) })
  else
    dispatch("into", state, gather_and_run, list, ...)
  end
end

--- Calls the function, and writes the tensors that it returns, in order, into those of `list`.
---@param list mf.Tree[]
function methods:into(list, ...)
  local state = find_state(self) or call.run("into", state_of, self)
  local latest = state.traces[1]
  if latest and latest.argument_count == select("#", ...) then return latest.into(list, ...) end
  return invoke_into(state, list, ...)
end

--- Traces and compiles for these arguments, and runs nothing.
function methods:prepare(...)
  local state = call.run("prepare", state_of, self)
  if not runs_inline() then dispatch("prepare", state, only_match, nil, ...) end
end

--- Forgets every trace, and so the values and tensors that they captured.
methods.reset = call.define("reset", function(compiled)
  local traces, forgotten = state_of(compiled).traces, {}
  for i = 1, #traces do forgotten[i] = table.remove(traces) end
  busy.when_idle(drop_all, forgotten)
end)

local compile_options = arguments.options("shapes", "static")

local function static_positions(list)
  local positions = {}
  for i = 1, arguments.given(list) and arguments.length(list, "static", "a list of positions") or 0 do
    local position = tonumber(arguments.integer(list[i], "static")) --[[@as integer]]
    if position < 1 then arguments.reject("static", position, "positions from 1") end
    positions[position] = true
  end
  return positions
end

local compile = {}

--- A function that is traced once for each signature, and then replayed with one call into C.
---@param f function
---@param options? { shapes: table?, static: integer[]? }
---@return mf.Compiled
function compile.compile(f, options)
  arguments.callable(f, "f")
  options = compile_options(options)
  local shapes, traces = arguments.given(options.shapes) and options.shapes or {}, {}
  if type(shapes) ~= "table" or type(options.shapes) == "boolean" then
    arguments.reject("shapes", options.shapes, "a table with an entry for each argument")
  end
  local state = { f = f, shapes = shapes, static = static_positions(options.static), traces = traces }
  state.ways = {
    call = function(...) return invoke(state, ...) end,
    into = function(...) return invoke_into(state, ...) end,
    refused = refused,
    results = all_results,
  }
  state.guard = unwind.guard(function()
    busy.when_idle(drop_all, traces)
    collector.expect_more_garbage()
  end)
  -- Userdata, since walks over tables of tensors do not enter it.
  local compiled = newproxy(true)
  local metatable = getmetatable(compiled)
  metatable.state, metatable.__index = state, methods
  metatable.__call = function(_, ...)
    local latest = traces[1]
    if latest and latest.argument_count == select("#", ...) then return latest.call(...) end
    return invoke(state, ...)
  end
  metatable.__tostring = function() return "compiled function" end
  return compiled --[[@as mf.Compiled]]
end

return call.define_all(compile)
