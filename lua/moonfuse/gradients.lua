-- mf.grad and its relatives. `f` runs outside any call into C, so it may do all that a script may.
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local entries = require "moonfuse.entries"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local operands = require "moonfuse.operands"
local tracing = require "moonfuse.tracing"
local trees = require "moonfuse.trees"
local unwind = require "moonfuse.unwind"

local check, report, result = errors.check, errors.report, call.result

local gradients = {}

--- One call of a differentiated function.
---@class mf.Recording
---@field tape mf.Pointer[] holds C's tape while it is open
---@field guard userdata closes it if a coroutine is dropped inside `f`
---@field watched mf.Tree what `f` is given
---@field places any the same tree, with each tensor's place on the tape
---@field count integer

-- Runaway recursion meets this before the end of Lua's stack.
local MAX_DEPTH = 200

local end_tape = C.mf_tape_end

local function close(holder)
  tracing.mark(holder, false)
  unwind.release(holder, end_tape)
end

--- Numbers, and lists of them, are one tensor.
local function as_tree(params)
  local first = trees.first(params, "params")
  if first then return params, first end
  if type(params) == "table" and not arguments.given(rawget(params, 1)) then
    arguments.reject("params", params, "a tensor or a table that holds tensors")
  end
  local tensor = result(C.mf_copy(operands.settled(params, "params"), report))
  return tensor, tensor
end

local function open(recording, params)
  close(recording.tape)
  if tracing.depth >= MAX_DEPTH then errors.check_limit("nested gradients", tracing.depth_here() + 1, MAX_DEPTH) end
  local tree, first = as_tree(params)
  unwind.acquire(recording.tape, C.mf_tape_begin, operands.context_of(first, "params"), report)
  local tape = check(recording.tape[1])
  recording.count = 0
  tracing.mark(recording.tape, true)
  recording.places = trees.map(tree, "params", function()
    recording.count = recording.count + 1
    return recording.count
  end)
  recording.watched = trees.substitute(tree, "params", function(tensor)
    return result(C.mf_tape_watch(tape, operands.handle(tensor, "params"), report))
  end)
end

local function filled(places, tensors)
  if type(places) == "number" then return tensors[places] end
  local tree = {}
  for key, inner in entries(places) do tree[key] = filled(inner, tensors) end
  return tree
end

local function differentiate(recording, value)
  if not handles.is_tensor(value) then
    arguments.reject("value", value, "a tensor of rank 0",
      ("f must return a tensor of rank 0, not %s: a Lua value has no gradient"):format(type(value)))
  end
  local pointers = handles.PointerArray(recording.count)
  check(C.mf_tape_gradients(recording.tape[1], operands.handle(value, "value"), pointers, recording.count, report))
  return filled(recording.places, call.results(pointers, recording.count))
end

local function with_gradients(op, recording, value, ...)
  return value, call.run(op, differentiate, recording, value), ...
end

local function record(op, recording, f, params, ...)
  call.run(op, open, recording, params)
  return with_gradients(op, recording, f(recording.watched, ...))
end

local function value_and_gradients(op, f, ...)
  local holder = {}
  local function clean_up() close(holder) end
  local recording = { tape = holder, guard = unwind.guard(clean_up) }
  return unwind.rethrow(unwind.pcall(clean_up, record, op, recording, f, ...))
end

--- The function that gives the gradient of a scalar `f` by its first argument, in that argument's structure.
---@param f fun(params: any, ...: any): mf.Tensor
---@return fun(params: mf.Tree|mf.Operand, ...: any): any
function gradients.grad(f)
  arguments.callable(f, "f")
  return function(...) return (select(2, value_and_gradients("grad", f, ...))) end
end

--- As `grad`, but the function gives the value, the gradients, and then the other results of `f`.
---@param f fun(params: any, ...: any): mf.Tensor, ...
---@return fun(params: mf.Tree|mf.Operand, ...: any): mf.Tensor, any, ...
function gradients.value_and_grad(f)
  arguments.callable(f, "f")
  return function(...) return value_and_gradients("value_and_grad", f, ...) end
end

--- The same value, through which no gradient flows.
---@param x mf.Operand
function gradients.stop_gradient(x) return result(C.mf_stop_gradient(operands.settled(x, "x"), report)) end

return call.define_all(gradients)
