-- The driver behind scripts/bench. It fails if a contender does or if results disagree, and never for speed.
--
-- usage: main.lua [the arguments of scripts/bench]
local here = arg[0]:match("^(.*)/") or "."
package.path = ("%s/?.lua;%s/../examples/?.lua;%s"):format(here, here, package.path)

local options = require "driver.options" { ... }
local session = require "driver.session"
session.open(options, here)

local comparison, peers, report = require "driver.comparison", require "driver.peers", require "driver.report"

local function run()
  report.describe_machine()
  for _, group in ipairs(require("workloads").groups) do comparison.run(group) end
  for _, name in ipairs(options.sections) do require("sections." .. name)() end
  report.describe_peers()
  if options.report then report.save(options.report) end
end

local finished, problem = xpcall(run, debug.traceback)
if not finished then session.complain("%s", tostring(problem)) end
peers.stop()
os.exit(session.close() and 0 or 1)
