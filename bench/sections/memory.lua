-- The peak memory of a long loop, and of long attention.
local report = require "driver.report"
local session = require "driver.session"

local STEPS_TARGET_MIB, ATTENTION_TARGET_MIB = 512, 200

local function judge(title, target, answer, by_tensors)
  if not answer then return end
  local resident, data = unpack(answer)
  report.say("%s: at most %.0f MiB of tensors, %.0f MiB resident (target %d: %s).", title, data, resident, target,
    report.verdict((by_tensors and data or resident) < target))
end

return function()
  local is_small = session.size == "small" or session.simulated
  local steps, positions = is_small and 100 or 10000, is_small and 512 or 16384
  report.heading("Memory")
  judge(("%d steps of `u = (u + 1):eval()` on 16 MiB"):format(steps), STEPS_TARGET_MIB, session.job("memory", steps))
  -- With a GPU's libraries loaded, resident memory is mostly theirs.
  judge(("Attention and its gradient over %d positions of 64"):format(positions), ATTENTION_TARGET_MIB,
    session.job("attention_memory", positions), session.on_gpu)
end
