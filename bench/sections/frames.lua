-- A game's loop, which should allocate nothing.
local report = require "driver.report"
local session = require "driver.session"

local FLAT_MEMORY_KIB = 256

return function()
  local frames = session.simulated and 200 or session.size == "small" and 4000 or 100000
  local answer = session.job("frames", frames)
  if not answer then return end
  local fewest, most, allocations, compiles, garbage, first, last, median, high, worst = unpack(answer)
  report.heading("Frames")
  report.say("%d frames of a compiled step on %d to %d particles, and a copy to the host:", frames, fewest, most)
  report.say("- %s\n- %s\n- %s",
    report.figure("%d allocations, %d compiles, %d bytes of Lua garbage (target 0: %s)",
      allocations, compiles, garbage, report.verdict(allocations + compiles + garbage == 0)),
    report.figure("%d KiB resident, then %d (target within %d: %s)",
      first, last, FLAT_MEMORY_KIB, report.verdict(last - first <= FLAT_MEMORY_KIB)),
    report.figure("a frame: median %s, 99th percentile %s, worst %s",
      report.time(median), report.time(high), report.time(worst)))
end
