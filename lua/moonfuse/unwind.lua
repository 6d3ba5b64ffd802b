-- Cleaning up when a host's debug hook, such as a budget of instructions, may raise an error at any instruction,
-- those of the clean-up included. Hooks are off inside the message handler for their own error, so the clean-up
-- runs again there. It must therefore be safe to repeat from any point.
local handover = require "moonfuse.handover"

local unwind = {}

--- `holder[1] = f(...)`, with no instruction between the two.
---@type fun(holder: table, f: function, ...)
unwind.acquire = handover.acquire

--- Gives `holder[1]`, if there is one, to `f` and removes it, likewise.
---@type fun(holder: table, f: function)
unwind.release = handover.release

local function clean_and_return(clean_up, ...)
  clean_up()
  return ...
end

local function run(clean_up, f, ...) return clean_and_return(clean_up, pcall(f, ...)) end

local function outcome(was_clean, ...)
  if was_clean then return ... end
  return false, ...
end

--- As `pcall(f, ...)`, followed by `clean_up()`.
---@param clean_up function
---@param f function
---@return boolean succeeded, any ...
function unwind.pcall(clean_up, f, ...)
  return outcome(xpcall(run, function(caught) return clean_and_return(clean_up, caught) end, clean_up, f, ...))
end

--- The results of a `pcall`, or its error thrown on.
---@param succeeded boolean
---@return any ...
function unwind.rethrow(succeeded, ...)
  if not succeeded then error((...), 0) end
  return ...
end

local function do_nothing() end

--- Runs all of `f`, or none of it.
---@param f function
function unwind.complete(f) unwind.rethrow(unwind.pcall(f, do_nothing)) end

--- An object that calls `clean_up` once it is garbage: for a coroutine that is dropped, or a state that closes.
---@param clean_up function
---@return userdata
function unwind.guard(clean_up)
  local guard = newproxy(true)
  getmetatable(guard).__gc = clean_up
  return guard
end

return unwind
