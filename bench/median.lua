-- The median seconds of a call, repeated for a duration after a third as long to warm up; as in measure.py.
local mf = require "moonfuse"

local MIN_RUNS, MIN_SLOW_RUNS, SLOW_SECONDS = 5, 3, 1.5

---@param call fun(): number? may give its own seconds, if it does more than is to be timed
---@param duration number
---@return number
return function(call, duration)
  local warm = mf.clock() + duration / 3
  while mf.clock() < warm do call() end
  local times, total = {}, 0
  while total < duration or #times < (total < SLOW_SECONDS and MIN_RUNS or MIN_SLOW_RUNS) do
    local start = mf.clock()
    local own = call()
    local elapsed = mf.clock() - start
    times[#times + 1], total = own or elapsed, total + elapsed
  end
  table.sort(times)
  return times[math.floor(#times / 2) + 1]
end
