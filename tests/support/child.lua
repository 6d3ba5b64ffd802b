-- Runs Lua code in a fresh `moonfuse` process, for behaviour that depends on a new or a closing state.
local child = {}

--- What `code` printed, on either stream. It is an error for the process to fail.
--- `environment` is a prefix for the shell, such as "MOONFUSE_THREADS=3".
function child.output(code, environment)
  local script = os.tmpname()
  local file = assert(io.open(script, "w"))
  file:write(code)
  file:close()
  local command = ('%s "$MOONFUSE_COMMAND" "%s" 2>&1; printf "\\n%%d" $?'):format(environment or "", script)
  local pipe = assert(io.popen(command))
  local output, status = pipe:read("*a"):match("^(.-)\n*(%d+)$")
  pipe:close()
  os.remove(script)
  if status ~= "0" then error(("the process ended with status %s:\n%s"):format(status, output), 2) end
  return output
end

return child
