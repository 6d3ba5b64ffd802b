-- The peers. Each is one process that stays for the whole run and sleeps between its turns, so that it is imported
-- once, and yet every contender is timed on a workload within seconds of the others.
local process = require "driver.process"
local session = require "driver.session"

local peers = { versions = {} }

local script = session.here .. "/measure.py"
local names, servers = nil, {}

--- Those that are installed, and that the options allow.
---@return string[]
function peers.names()
  if names then return names end
  names = {}
  if session.options.alone then return names end
  local wanted = session.options.peers
  for name in (session.run(session.python, "-B", script, session.device) or ""):gmatch("%S+") do
    if not wanted or ("," .. wanted .. ","):find("," .. name .. ",", 1, true) then names[#names + 1] = name end
  end
  if #names == 0 then
    print(("\n%s has no peers for %s; see scripts/bench --help."):format(session.python, session.device))
  end
  return names
end

local function start(name)
  local fifo, log = ("%s/%s.answers"):format(session.folder, name), ("%s/%s.log"):format(session.folder, name)
  assert(session.run("mkfifo", fifo))
  local command = process.line(session.cores, { session.python, "-B", script, session.device, name, #session.cores })
  -- If the peer dies, cat takes the next request, which would otherwise end the driver with SIGPIPE.
  local line = ("%s 3>%s >>%s 2>&1; cat >/dev/null"):format(command, process.quote(fifo), process.quote(log))
  local server = { requests = assert(io.popen(line, "w")), answers = assert(io.open(fifo)), log = log }
  os.remove(fifo)
  return server
end

local function stop(name)
  servers[name].requests:close()
  servers[name].answers:close()
  servers[name] = nil
end

--- The median seconds of `calls` runs, and the difference from Moonfuse's results.
---@return number|"failed"|"unavailable" median, number? difference
function peers.time(name, workload, calls, folder)
  servers[name] = servers[name] or start(name)
  local server = servers[name]
  assert(io.open(server.log, "w")):close()
  server.requests:write(("%s %g %d %s\n"):format(workload, session.seconds, calls, folder))
  server.requests:flush()
  local line = server.answers:read("*l")
  if not line then stop(name) end
  if not line or line == "failed" then
    process.show_log(server.log)
    return "failed"
  end
  peers.versions[name] = line:match(" (%S+)$") or peers.versions[name]
  local median, difference = unpack(process.fields(line))
  return median, difference
end

function peers.stop()
  for name in pairs(servers) do stop(name) end
end

return peers
