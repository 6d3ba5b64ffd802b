-- Filling a tensor part by part, which should not copy it at each write.
local report = require "driver.report"
local session = require "driver.session"

-- Ten times the length takes 10 times as long if the cost is linear, and 100 times if it is quadratic.
local TARGET_RATIO = 20

local function measure(kind, n)
  if session.size == "small" or session.simulated then n = n / 100 end
  local answer = session.job("filling", kind, n, session.seconds)
  if not answer then return end
  local ratio = answer[2] / answer[1]
  report.row { kind, tostring(n), report.time(answer[1]), report.time(answer[2]), report.figure("%.1f", ratio),
    report.figure("%d: %s", TARGET_RATIO, report.verdict(ratio < TARGET_RATIO)) }
end

return function()
  report.heading("Filling with `x[i] = x[i - 1] + 1`")
  report.columns { "Parts", "n", "Time at n", "At 10n", "Ratio", "Target under" }
  measure("elements", session.on_gpu and 2000 or 20000)
  measure("rows", 2000)
end
