-- The cost of a compiled call, in each way to make one.
local report = require "driver.report"
local session = require "driver.session"

local TARGET_MICROSECONDS = 1

return function()
  local calls, slowest = session.simulated and 2 or 1000, nil
  report.heading("Compiled calls")
  report.columns { "Workload", "Lua loop is", "Returning", "With into", "Writing" }
  for _, name in ipairs { "small_call", "small_particles" } do
    local medians = session.job("calls", name, calls, session.seconds)
    if not medians then return end
    slowest = slowest or math.max(unpack(medians)) / calls
    for i, median in ipairs(medians) do medians[i] = report.time(median / calls) end
    report.row { name, "compiled", unpack(medians, 1, 3) }
    report.row { name, "interpreted", unpack(medians, 4, 6) }
  end
  if session.on_gpu then return end
  report.say("The slowest small_call takes %s (target under %d µs: %s).", report.time(slowest), TARGET_MICROSECONDS,
    report.verdict(slowest * 1e6 < TARGET_MICROSECONDS))
end
