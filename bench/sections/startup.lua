-- The time from starting a process to its first result.
local comparison = require "driver.comparison"
local peers = require "driver.peers"
local report = require "driver.report"
local session = require "driver.session"

local GROUP = { title = "Start-up" }
local WORKLOAD = { name = "startup", title = "from starting the process to a first result", target = 10 }

local EXPECTED = 48
local OURS = "print((mf.ones(16) * 2 + 1):sum():item()) io.flush()"
local THEIRS = "import %s as xp; print((xp.ones(16%s) * 2 + 1).sum().item(), flush=True)"
local PROGRAMS = {
  numpy = THEIRS:format("numpy", ""),
  cupy = THEIRS:format("cupy", ""),
  torch = THEIRS:format("torch", (", device=%q"):format(session.device)),
  ["jax.jit"] = THEIRS:format("jax.numpy", ""),
}

local function time(contender, ...)
  local answer = session.job("startup", session.seconds, ...)
  if not answer then return "failed" end
  if answer[2] == EXPECTED then return answer[1] end
  session.complain("the first result of %s is %s", contender, answer[2])
  return "differs"
end

return function()
  local outcome = { ours = time("Moonfuse", session.moonfuse, "--device", session.device, "-e", OURS), peers = {} }
  if type(outcome.ours) ~= "number" then return end
  for _, peer in ipairs(peers.names()) do
    -- On a GPU, only a peer that has answered is known to be built for it.
    if PROGRAMS[peer] and (peers.versions[peer] or not session.on_gpu) then
      outcome.peers[peer] = time(peer, session.python, "-c", PROGRAMS[peer])
    end
  end
  report.heading(GROUP.title)
  comparison.columns()
  comparison.row(GROUP, WORKLOAD, outcome)
end
