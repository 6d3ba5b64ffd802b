-- What surrounds every public call: the count of arguments, the release of temporaries, the retries when memory runs
-- out, the error table and the collector's turn.
--
-- The body of a call converts its arguments, calls C and returns at most one value. It holds raw pointers, so it
-- must not sweep or make a public call, and it must be safe to run again after it fails.
local arguments = require "moonfuse.arguments"
local busy = require "moonfuse.busy"
local collector = require "moonfuse.collector"
local contexts = require "moonfuse.contexts"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local operands = require "moonfuse.operands"
local settings = require "moonfuse.settings"

local call = {}

local closed = false

--- Makes every later call fail. A script's finalizer may run after the library's namespace is unloaded.
function call.close() closed = true end

---@return boolean
function call.is_closed() return closed end

local function refuse() errors.fail("USE_AFTER_FREE", {}, "the Lua state is closing") end

local function attempt(body, ...)
  local token, mark = busy.enter(), operands.mark()
  local succeeded, result = pcall(closed and refuse or body, ...)
  operands.release_since(mark)
  busy.leave(token)
  return succeeded, result
end

--- Raises a failure to the script, as that of the public call `op`.
---@param op string
---@param failure mf.Failure
function call.raise(op, failure) errors.raise(op, failure, settings.errors == "string") end

--- Finishes a call that has failed once.
---@param op string
---@param failure mf.Failure
---@param body function
---@return any
function call.recover(op, failure, body, ...)
  if failure.code == "OUT_OF_MEMORY" then
    collector.reclaim()
    local succeeded, result = attempt(body, ...)
    if succeeded then return result end
    failure = errors.as_failure(result)
  end
  if failure.code == "OUT_OF_MEMORY" and contexts.make_room(failure.fields) then
    local succeeded, result = attempt(body, ...)
    if succeeded then return result end
    failure = errors.as_failure(result)
  end
  call.raise(op, failure)
end

--- Runs `body` as the public call `op`.
---@param op string
---@param body function
---@return any
function call.run(op, body, ...)
  -- Dead tensors go first, so that this call can reuse their memory.
  collector.sweep_if_collected()
  local succeeded, result = attempt(body, ...)
  if not succeeded then result = call.recover(op, errors.as_failure(result), body, ...) end
  collector.check()
  if arguments.given(result) then return result end
end

--- As `run`, for a body that cannot be run again if memory runs out.
---@param op string
---@param body function
---@return any
function call.once(op, body, ...)
  local succeeded, result = attempt(body, ...)
  if not succeeded then call.raise(op, errors.as_failure(result)) end
  return result
end

--- The public function for a body, whose parameter list says how many arguments it takes.
---@param op string
---@param body function
---@return function
function call.define(op, body)
  local signature = debug.getinfo(body, "u")
  local arity = signature.isvararg and math.huge or signature.nparams
  return function(...)
    if select("#", ...) > arity then call.run(op, arguments.reject_surplus, arity, ...) end
    return call.run(op, body, ...)
  end
end

--- The public functions for a table of bodies, each named by its key.
---@generic T: table
---@param bodies T
---@return T
function call.define_all(bodies)
  local functions = {}
  for op, body in pairs(bodies) do functions[op] = call.define(op, body) end
  return functions
end

--- The handle for a tensor that C returned, or its failure.
---@param pointer mf.Pointer
---@return mf.Tensor
function call.result(pointer) return handles.adopt(errors.check(pointer)) end

--- The handles for the tensors that C wrote to an array.
---@param pointers mf.Array
---@param count integer
---@return mf.Tensor[]
function call.results(pointers, count)
  local tensors = {}
  for i = 1, count do tensors[i] = handles.adopt(pointers[i - 1]) end
  return tensors
end

return call
