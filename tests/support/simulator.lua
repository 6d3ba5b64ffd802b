-- Running part of a spec in a fresh process on simulated GPUs, since the simulator reads its settings once
-- and a lost GPU stays lost.
local ffi = require "ffi"
local mf = require "moonfuse"
local shell = require "support.shell"
local values = require "support.values"

local simulator = {}

--- What the library says that a device is.
function simulator.description(device)
  local context = require("moonfuse.contexts").named(device)
  return ffi.string(require("moonfuse.library").mf_context_description(context))
end

--- Whether this process's GPUs are simulated, so that its children's will be.
function simulator.is_present()
  return mf.devices()[2] ~= nil and simulator.description("cuda:0"):find("simulated", 1, true) ~= nil
end

-- Lua source for a module, for plain data, or for a function with its upvalues.
local function source(value)
  for name, module in pairs(package.loaded) do
    if rawequal(module, value) then return ("require(%q)"):format(name) end
  end
  if type(value) ~= "function" then return values.source(value) end
  local lines = { ("local f = assert(loadstring(%q))"):format(string.dump(value)) }
  for index = 1, debug.getinfo(value, "u").nups do
    local _, upvalue = debug.getupvalue(value, index)
    lines[#lines + 1] = ("debug.setupvalue(f, %d, %s)"):format(index, source(upvalue))
  end
  return ("(function() %s return f end)()"):format(table.concat(lines, "\n"))
end

--- Runs `f` in a new process whose default device is cuda:0, with copies of the modules, data and functions
--- that it refers to; `assert` is Lua's own there. `{FAIL = x}` sets CUDASIM_FAIL. Gives what `shell.run` does.
function simulator.spawn(settings, f)
  local script = os.tmpname()
  shell.write(script, ("package.path = %q\nlocal f = %s\nf()"):format(package.path, source(f)))
  local line = "MOONFUSE_DEVICE=cuda CUDASIM_STRICT_EXIT=1 "
  for name, value in pairs(settings) do line = ("%sCUDASIM_%s=%s "):format(line, name, shell.quote(value)) end
  local result = shell.run(line .. shell.moonfuse(script))
  os.remove(script)
  return result
end

--- The same, and it is an error for the process to fail, to leak, or to draw a report from the simulator.
function simulator.run(settings, f)
  local result = simulator.spawn(settings, f)
  if result.status ~= 0 or result.stderr ~= "" then
    error(("the process ended with status %d:\n%s"):format(result.status, result.stderr), 2)
  end
end

return simulator
