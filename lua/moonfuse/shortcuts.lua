-- The usual ways to call a trace, each generated as one function with fixed parameters and no loop. LuaJIT never
-- starts compiling at a vararg function, so only such code runs as machine code, and makes no garbage, when its
-- caller is interpreted, as an engine's callback is.
local C = require "moonfuse.library"
local busy = require "moonfuse.busy"
local call = require "moonfuse.call"
local collector = require "moonfuse.collector"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local tracing = require "moonfuse.tracing"

local loadstring = loadstring

-- A Lua function has 250 slots, for up to 100 arguments twice over and these.
local MAX_RESULTS = 32

-- A trace cannot end in a tail call to a built-in function, so there is none here.
local TEMPLATE = [[
local found, ways, C, report, tracing, enter, leave, is_tensor, adopt, adopt_all, check, type, rawget = ...
local gather, arguments, R, CALLED = found.gather, found.arguments, found.results, C.MF_CALLED

local function call($ARGUMENTS)
  local token = tracing.depth == 0 and enter()
  if token and found.pointer and gather($ARGUMENTS) then
    local outcome = C.mf_function_call(found.pointer, arguments, R, $COUNT, report)
    if outcome == CALLED then $RETURN end
    leave(token)
    ways.refused("compile", outcome)
  else
    leave(token)
  end
  return ways.call($ARGUMENTS)
end

local function gather_targets(list)
  if type(list) ~= "table" or #list ~= $COUNT then return false end
  $TARGETS
end

local function into(list $MORE)
  local token = tracing.depth == 0 and enter()
  if token and found.pointer and gather_targets(list) and gather($ARGUMENTS) then
    local outcome = C.mf_function_call_into(found.pointer, arguments, R, $COUNT, report)
    leave(token)
    if outcome == CALLED then return end
    ways.refused("into", outcome)
  else
    leave(token)
  end
  return ways.into(list $MORE)
end

return call, into
]]

local TARGET = [[do
    local target = rawget(list, $I)
    if not is_tensor(target) or target._pointer == nil then return false end
    R[$I - 1] = target._pointer
  end ]]

--- `text` once for each $I from 1 to `count`.
local function repeated(text, count, separator)
  local parts = {}
  for i = 1, count do parts[i] = text:gsub("$I", i) end
  return table.concat(parts, separator)
end

local function return_statement(found)
  local count = found.result_count
  if found.returned.n == 0 then return "leave(token) return" end
  if not found.is_flat or count > MAX_RESULTS then
    return ("local all = adopt_all(R, %d) leave(token) return ways.results(found, all)"):format(count)
  end
  local names, adopted = repeated("r$I", count, ", "), repeated("adopt(R[$I - 1])", count, ", ")
  return ("local %s = %s leave(token) check() return %s"):format(names, adopted, names)
end

--- What a shortcut leaves to general code.
---@class mf.LongWays
---@field call function takes the arguments of a call that was not made
---@field into function likewise, after the list of targets
---@field refused fun(op: string, outcome: any) raises, unless the call is worth trying again
---@field results fun(found: mf.Trace, tensors: mf.Tensor[]): ...

---@param found mf.Trace
---@param ways mf.LongWays
---@return function call, function into
return function(found, ways)
  local count = found.result_count
  local source = TEMPLATE:gsub("$(%u+)", {
    ARGUMENTS = repeated("a$I", found.argument_count, ", "),
    MORE = repeated(", a$I", found.argument_count, ""),
    COUNT = count,
    RETURN = return_statement(found),
    TARGETS = count > 0 and count <= MAX_RESULTS and repeated(TARGET, count, "") .. "return true" or "return false",
  })
  return assert(loadstring(source, "@moonfuse/shortcuts.lua"))(found, ways, C, errors.report, tracing,
    busy.enter, busy.leave, handles.is_tensor, handles.adopt, call.results, collector.check, type, rawget)
end
