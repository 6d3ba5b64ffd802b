-- What every part of a run shares: the device, the size, the cores, a folder, and the list of what went wrong.
local mf = require "moonfuse"
local process = require "driver.process"

local session = {}

local problems = {}

--- Notes a problem, which makes the run fail at its end.
function session.complain(format, ...) table.insert(problems, format:format(...)) end

---@return string? line the last of the command's output; nil if it failed
function session.run(...) return process.run(session.cores, { ... }) end

--- Runs a script of jobs/, with the environment's `setting` if there is one.
---@param setting string? as NAME=VALUE
---@return (string|number)[]? fields of its last line; nil, after a complaint, if it failed
function session.job_with(setting, name, ...)
  local script = ("%s/jobs/%s.lua"):format(session.here, name)
  local line = session.run("env", setting or "--", session.moonfuse, "--device", session.device, script, ...)
  if line then return process.fields(line) end
  session.complain("Moonfuse failed on %s %s", name, ... or "")
end

function session.job(name, ...) return session.job_with(nil, name, ...) end

--- The command that is running this script.
local function own_command()
  local first = 0
  while arg[first - 1] do first = first - 1 end
  return arg[first]
end

---@param options bench.Options
---@param here string the folder bench/
function session.open(options, here)
  if options.device then mf.set_device(options.device) end
  session.options, session.here, session.device = options, here, mf.device()
  session.kind, session.on_gpu = session.device:match("^%a+"), session.device ~= "cpu"
  session.moonfuse = os.getenv("MOONFUSE_COMMAND") or own_command()
  session.python = os.getenv("MOONFUSE_PYTHON") or "python3"

  session.cores = process.cores()
  while #session.cores > (options.threads or math.huge) do table.remove(session.cores) end
  session.card = table.concat(assert(session.job("card"), "the device gave no description"), " ")
  session.simulated = session.card:lower():find("simulated") ~= nil
  options.alone = options.alone or session.simulated -- the peers cannot use a simulator
  session.size = options.size or session.simulated and "small" or session.on_gpu and "large" or "standard"
  session.seconds = options.seconds or session.size == "small" and 0.05 or session.on_gpu and 0.3 or 0.6
  local parent = os.getenv("MOONFUSE_BENCH_FOLDER") or os.getenv("TMPDIR") or "/tmp"
  session.folder = assert(session.run("mktemp", "-d", parent .. "/bench.XXXXXX"))
end

---@return boolean succeeded
function session.close()
  session.run("rm", "-r", session.folder)
  io.flush()
  for _, problem in ipairs(problems) do io.stderr:write("bench: ", problem, "\n") end
  return #problems == 0
end

return session
