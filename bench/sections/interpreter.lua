-- The CPU's interpreter against its compiled kernels.
local report = require "driver.report"
local session = require "driver.session"

local TARGET_RATIO = 3

local function time(workload, jit)
  local answer = session.job_with("MOONFUSE_JIT=" .. jit, "measure", workload.name, session.size, session.seconds, 1,
    session.folder)
  return answer and answer[1]
end

return function()
  if session.on_gpu then return end
  report.heading("The interpreter")
  report.columns { "Workload", "Compiled", "Interpreted", "Ratio", "Target under" }
  for _, workload in ipairs(require "workloads.fused") do
    local compiled, interpreted = time(workload, "wait"), time(workload, "off")
    if compiled and interpreted then
      local ratio = interpreted / compiled
      report.row { workload.name, report.time(compiled), report.time(interpreted), ("%.2f"):format(ratio),
        ("%d: %s"):format(TARGET_RATIO, report.verdict(ratio <= TARGET_RATIO)) }
    end
  end
end
