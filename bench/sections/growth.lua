-- Time and memory at n and at 10n. Each job is linear, so a ratio far over 10 is a cost that grows faster than its job.
local report = require "driver.report"
local session = require "driver.session"

local TARGET_RATIO = 20
-- Less than this is lost among pages and arenas.
local LEAST_KIB = 256

-- A GPU compiles every kernel and launches every step, so it gets fewer.
local JOBS = {
  { "elements", "a fused expression and a sum", n = 1e7 },
  { "graph", "operations before one read", n = 1e5 },
  { "gradient", "operations under `mf.grad`", n = 1e4 },
  { "trace", "operations under `mf.compile`", n = 1e4 },
  { "captured", "tensors that one compiled function reads", n = 4000, on_gpu = 400 },
  { "tensors", "live at once, each made and used", n = 2e4, on_gpu = 2000 },
  { "kernels", "distinct, each run ten times", n = 400, on_gpu = 10 },
}

local function mebibytes(kib) return report.figure("%.1f MiB", kib / 1024) end

return function()
  report.heading("Growth")
  report.columns { "Job", "n", "Time at n", "At 10n", "Ratio", "Memory at n", "At 10n", "Ratio", "Target under" }
  for _, job in ipairs(JOBS) do
    local n = session.on_gpu and job.on_gpu or job.n
    if session.size == "small" or session.simulated then n = math.ceil(n / 100) end
    local short = session.job("growth", job[1], n, session.seconds / 2)
    local long = short and session.job("growth", job[1], 10 * n, session.seconds / 2)
    if long then
      local time, memory = long[1] / short[1], math.max(long[2], LEAST_KIB) / math.max(short[2], LEAST_KIB)
      report.row({
        job[1], ("%d"):format(n), report.time(short[1]), report.time(long[1]), report.figure("%.1f", time),
        mebibytes(short[2]), mebibytes(long[2]), report.figure("%.1f", memory),
        report.figure("%d: %s", TARGET_RATIO, report.verdict(math.max(time, memory) < TARGET_RATIO)),
      }, job[2])
    end
  end
end
