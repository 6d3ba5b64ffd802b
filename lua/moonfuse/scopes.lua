-- Freeing tensors without the collector: `mf.scope`, `mf.keep` and `x:free()`.
--
-- A scope belongs to the coroutine that opened it, so one that yields does not take the tensors that others make
-- meanwhile. It lists its handles weakly, so the collector still works inside a long one.
local arguments = require "moonfuse.arguments"
local busy = require "moonfuse.busy"
local call = require "moonfuse.call"
local collector = require "moonfuse.collector"
local entries = require "moonfuse.entries"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local operands = require "moonfuse.operands"

local is_tensor, running = handles.is_tensor, coroutine.running

local scopes = {}

---@class mf.Scope
---@field [integer] mf.Tensor? from 1 to `count`, with holes where handles have died
---@field count integer
---@field compact_at integer
---@field depth integer

-- Runaway recursion meets this before the end of Lua's stack.
local MAX_DEPTH = 1000

local WEAK_VALUES, MAIN_THREAD, LEAST_TO_COMPACT = { __mode = "v" }, {}, 1024

---@type table<thread|table, mf.Scope?>
local innermost = setmetatable({}, { __mode = "k" })

-- Reused, because a stopped collector would leave a new list behind at every call.
---@type mf.Scope[]
local spare = {}
local MOST_SPARE = 8

---@param scope mf.Scope
local function compact(scope)
  local count = 0
  for i = 1, scope.count do
    local handle = scope[i]
    scope[i] = nil
    if handle then
      count = count + 1
      scope[count] = handle
    end
  end
  scope.count, scope.compact_at = count, math.max(2 * count, LEAST_TO_COMPACT)
end

---@param scope mf.Scope
---@param handle mf.Tensor
local function enlist(scope, handle)
  if scope.count >= scope.compact_at then compact(scope) end
  scope.count = scope.count + 1
  scope[scope.count] = handle
end

-- A coroutine that is abandoned inside a scope never ends it, so only the weak table knows whether any is open.
local function stop_observing_if_idle()
  if not next(innermost) then handles.observe(nil) end
end

local function on_new_handle(handle)
  local scope = innermost[running() or MAIN_THREAD]
  if scope then enlist(scope, handle) end
end

collector.after_sweep(stop_observing_if_idle)

--- The set of the tensors among the values, and in the keys and values of tables among them at any depth.
---@return table<mf.Tensor, true>
local function reachable(...)
  local found, seen, queue = {}, {}, { { ... } }
  local function visit(value)
    if is_tensor(value) then
      found[value] = true
    elseif type(value) == "table" and not seen[value] then
      queue[#queue + 1], seen[value] = value, true
    end
  end
  for _, container in ipairs(queue) do
    for key, value in entries(container) do
      visit(key)
      visit(value)
    end
  end
  return found
end

--- Frees the scope's tensors, except those that its results lead to, which pass to the enclosing scope.
---@param scope mf.Scope
---@param outer mf.Scope?
local function empty(scope, outer, ...)
  local first = ...
  local results = (select("#", ...) > 1 or type(first) == "table") and scope.count > 0 and reachable(...)
  for i = 1, scope.count do
    local handle = scope[i]
    scope[i] = nil
    if handle and handle._pointer ~= nil and not handles.is_kept(handle) then
      if not (rawequal(handle, first) or results and results[handle]) then
        handles.free(handle)
      elseif outer then
        enlist(outer, handle)
      end
    end
  end
  scope.count = 0
  if #spare < MOST_SPARE and scope.compact_at == LEAST_TO_COMPACT then spare[#spare + 1] = scope end
end

local function leave(thread, scope, outer, succeeded, ...)
  innermost[thread] = outer
  if not outer then stop_observing_if_idle() end
  local token = busy.enter()
  empty(scope, outer, ...)
  busy.leave(token)
  collector.sweep_if_collected()
  if not succeeded then error((...), 0) end
  return ...
end

local function check_opening(f, depth)
  arguments.callable(f, "f")
  errors.check_limit("nested scopes", depth, MAX_DEPTH)
end

--- Calls `f(...)` and returns its results. Then, or if it fails, frees the tensors that it made, except those in
--- its results or its error and those given to `mf.keep`.
---@param f function
---@return any ...
function scopes.scope(f, ...)
  local thread = running() or MAIN_THREAD
  local outer = innermost[thread]
  local depth = outer and outer.depth + 1 or 1
  call.run("scope", check_opening, f, depth)
  local scope = table.remove(spare) or setmetatable({ count = 0, compact_at = LEAST_TO_COMPACT }, WEAK_VALUES)
  scope.depth = depth
  innermost[thread] = scope
  handles.observe(on_new_handle)
  return leave(thread, scope, outer, pcall(f, ...))
end

local function keep_all(...)
  for position = 1, select("#", ...) do arguments.tensors(select(position, ...), position) end
  local tensors = reachable(...)
  for tensor in entries(tensors) do operands.handle(tensor, "x") end
  for tensor in entries(tensors) do handles.keep(tensor) end
end

--- Exempts tensors, or the tensors now in tables, from every scope, and returns its arguments.
---@param ... mf.Operand
---@return any ...
function scopes.keep(...)
  call.run("keep", keep_all, ...)
  return ...
end

--- Lets go of a tensor now. Tensors that were computed from it keep their values, and freeing twice is harmless.
---@type fun(x: mf.Tensor)
scopes.free = call.define("free", function(x)
  if not is_tensor(x) then arguments.reject("x", x, "a tensor") end
  busy.when_idle(handles.free, x)
end)

return scopes
