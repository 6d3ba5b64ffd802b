-- Tracing a function for one signature: what stands in for its arguments, running it, and the form of its results.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local contexts = require "moonfuse.contexts"
local entries = require "moonfuse.entries"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local nesting = require "moonfuse.nesting"
local operands = require "moonfuse.operands"
local signature = require "moonfuse.signature"
local sizes = require "moonfuse.sizes"
local tracing = require "moonfuse.tracing"
local trees = require "moonfuse.trees"
local unwind = require "moonfuse.unwind"

local check, report = errors.check, errors.report

local trace = {}

---@class mf.Trace: mf.Gatherer
---@field pointer any an `mf_function *`, or nil once it is dropped
---@field context mf.Context
---@field argument_count integer
---@field returned table what the function returned, with `n`; each tensor in it marks a place for a result
---@field is_flat boolean whether it returned tensors alone
---@field result_count integer
---@field results mf.Array
---@field call? function its shortcuts
---@field into? function

local function pack(...) return { n = select("#", ...), ... } end

-- ---- Arguments ----

local EXPECTED_SHAPE = "a list of sizes, variables and false"

local function declared_shape(shape)
  local count = arguments.length(shape, "shapes", EXPECTED_SHAPE)
  local list = {}
  for d = 1, count do
    list[d] = rawequal(shape[d], false) and -1 or shape[d]
    if type(shape[d]) == "number" and shape[d] < 0 then arguments.reject("shapes", shape[d], EXPECTED_SHAPE) end
  end
  return arguments.sizes(list, "shapes")
end

local function tensor_stand_in(pointer, pattern, seen)
  local shape, ndim = nil, 0
  if pattern.shape then shape, ndim = declared_shape(pattern.shape) end
  local example = operands.handle(pattern.value, pattern.name)
  local handle = call.result(C.mf_trace_tensor(pointer, example, shape, ndim, pattern.name, report))
  seen[pattern.value] = seen[pattern.value] or handle
  return seen[pattern.value]
end

--- What the function is given for a pattern. `copies` gets each table that is made, with a copy of its own.
local function stand_in(pointer, pattern, seen, copies)
  if not pattern.has_inputs then return pattern.value end
  if pattern.kind == "tensor" then return tensor_stand_in(pointer, pattern, seen) end
  if pattern.kind == "number" then
    if not pattern.shape then return call.result(C.mf_trace_number(pointer, report)) end
    check(C.mf_trace_integer(pointer, sizes.resolve(pattern.shape), pattern.name, report))
    return pattern.shape
  end
  local copy, before = {}, {}
  for i, key in ipairs(pattern.keys) do
    copy[key] = stand_in(pointer, pattern.entries[i], seen, copies)
    before[key] = copy[key]
  end
  copies[copy] = { name = pattern.name, before = before }
  return setmetatable(copy, debug.getmetatable(pattern.value))
end

local function check_unchanged(copies)
  for copy, made in entries(copies) do
    for _, side in ipairs { copy, made.before } do
      for key in entries(side) do
        if not rawequal(rawget(copy, key), made.before[key]) then
          local reason = "a compiled function cannot change a table that it is given"
          errors.fail("UNSUPPORTED", { reason = reason },
            ("%s, as it did %s; write to the tensor with assign_, or return the new one"):format(reason, made.name))
        end
      end
    end
  end
end

-- ---- Results ----

--- Puts tensors in place of the sizes in tables that are the trace's own.
local function replace_sizes(container)
  for key, value in entries(container) do
    if sizes.formula(value) then rawset(container, key, call.result(operands.size_number(value))) end
    if type(value) == "table" then replace_sizes(value) end
  end
end

local function finish(pointer, returned, copies)
  check_unchanged(copies)
  nesting.check(returned)
  local tensors, is_flat = {}, true
  returned = trees.substitute(returned, "result", function(tensor) return tensor end)
  replace_sizes(returned)
  for i = 1, returned.n do is_flat = is_flat and handles.is_tensor(returned[i]) end
  returned = trees.substitute(returned, "result", function(tensor)
    tensors[#tensors + 1] = tensor
    return handles.Handle()
  end)
  local pointers, count = operands.list(tensors, "result")
  check(C.mf_trace_end(pointer, pointers, count, report))
  return { returned = returned, is_flat = is_flat, result_count = count, results = handles.PointerArray(count) }
end

-- ---- Running the function ----

--- As pcall, but a yield is an error too: other code would run inside the trace.
local function without_yield(f, values)
  local outcome
  string.gsub(".", ".", function() outcome = pack(pcall(f, unpack(values, 1, values.n))) end)
  return outcome[1], outcome[1] and pack(unpack(outcome, 2, outcome.n)) or outcome[2]
end

local function declare_arguments(pointer, patterns, state, copies)
  local size = ffi.new("int64_t[1]") --[[@as mf.Array]]
  state.declare = function(variable)
    check(C.mf_trace_variable(pointer, variable.name, variable.min, variable.max, size, report))
    return size[0]
  end
  local values, seen = { n = #patterns }, {}
  for i, pattern in ipairs(patterns) do values[i] = stand_in(pointer, pattern, seen, copies) end
  state.declare = nil
  return values
end

local function record(op, f, pointer, patterns, state)
  local copies = {}
  local succeeded, returned = without_yield(f, call.once(op, declare_arguments, pointer, patterns, state, copies))
  if not succeeded then error(returned, 0) end
  return call.once(op, finish, pointer, returned, copies)
end

local function begin(holder, context)
  unwind.acquire(holder, C.mf_trace_begin, context, report)
  check(holder[1])
end

--- The trace; or nil, the error, and another context if the function turned out to work in that.
local function trace_in(op, context, f, patterns)
  local previous, outer_trace, outer_values = call.run(op, contexts.current), sizes.current()
  local holder, state, wanted = {}, { context = context, objects = {} }, nil
  local function abandon() unwind.release(holder, C.mf_function_release) end
  local function exclude(other)
    if other ~= context then C.mf_trace_exclude(holder[1], other, nil) end
  end
  local function restore()
    tracing.mark(holder, false)
    sizes.switch(outer_trace, outer_values)
    contexts.set_current(previous)
    contexts.listen(exclude, false)
    if holder[1] == nil then return end
    for _, other in ipairs(contexts.opened()) do wanted = C.mf_trace_wanted(holder[1], other) and other or wanted end
    abandon()
  end
  -- The state may close inside `f`.
  holder.guard = unwind.guard(abandon)
  local succeeded, result = unwind.pcall(restore, function()
    call.run(op, begin, holder, context)
    for _, other in ipairs(contexts.opened()) do exclude(other) end
    contexts.listen(exclude, true)
    contexts.set_current(context)
    sizes.switch(state, {})
    tracing.mark(holder, true)
    local made = record(op, f, holder[1], patterns, state)
    made.context = context
    made.pointer, holder[1] = holder[1], nil
    return made
  end)
  if succeeded then return result end
  return nil, result, wanted
end

local function context_of_arguments(patterns)
  local context
  signature.each_input(patterns, function(pattern)
    if pattern.kind == "tensor" then context = context or operands.context_of(pattern.value, pattern.name) end
  end)
  return context and contexts.owning(context)
end

--- Traces `f` in the context of its first tensor argument; without one, in that of the tensors that it captures.
---@param op string
---@param f function
---@param patterns mf.Pattern[]
---@return mf.Trace
function trace.create(op, f, patterns)
  local gatherer = call.run(op, signature.gatherer, patterns)
  local context = call.run(op, context_of_arguments, patterns)
  local made, failure, wanted = trace_in(op, context or call.run(op, contexts.current), f, patterns)
  if wanted and not context then made, failure = trace_in(op, wanted, f, patterns) end
  if not made then error(failure, 0) end
  made.gather, made.arguments, made.anchors = gatherer.gather, gatherer.arguments, gatherer.anchors
  made.argument_count = #patterns
  return made
end

return trace
