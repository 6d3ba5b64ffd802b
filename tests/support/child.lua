-- Runs Lua code in a fresh `moonfuse` process, for behaviour that depends on a new or a closing state.
local shell = require "support.shell"

local child = {}

--- What `code` printed, on either stream. It is an error for the process to fail.
--- `environment` is a prefix for the shell, such as "MOONFUSE_THREADS=3".
function child.output(code, environment)
  local script = os.tmpname()
  shell.write(script, code)
  local result = shell.run(("%s %s 2>&1"):format(environment or "", shell.moonfuse(script)))
  os.remove(script)
  local output = result.stdout:gsub("\n+$", "")
  if result.status ~= 0 then error(("the process ended with status %d:\n%s"):format(result.status, output), 2) end
  return output
end

return child
