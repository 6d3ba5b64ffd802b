-- The median seconds of a call, repeated for a duration; as in measure.py.
local mf = require "moonfuse"

local MIN_RUNS = 5

---@param call function
---@param duration number
---@return number
return function(call, duration)
  local times, deadline = {}, mf.clock() + duration
  while #times < MIN_RUNS or mf.clock() < deadline do
    local start = mf.clock()
    call()
    times[#times + 1] = mf.clock() - start
  end
  table.sort(times)
  return times[math.floor(#times / 2) + 1]
end
