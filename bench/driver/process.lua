-- Each contender runs in a process of its own, so that none inherits another's memory or threads.
local process = {}

function process.quote(word) return "'" .. tostring(word):gsub("'", [['\'']]) .. "'" end

--- The numbers of the cores that this process may use.
---@return integer[]
function process.cores()
  local status = assert(io.open("/proc/self/status"))
  local ranges = status:read("*a"):match("Cpus_allowed_list:%s*(%S+)")
  status:close()
  local cores = {}
  for first, last in ranges:gmatch("(%d+)%-?(%d*)") do
    for core = tonumber(first), tonumber(last) or tonumber(first) do cores[#cores + 1] = core end
  end
  return cores
end

--- The shell's line for a command on these cores, with a thread for each.
---@param cores integer[]
---@param command (string|number)[]
---@return string
function process.line(cores, command)
  local words = {}
  for i, word in ipairs(command) do words[i] = process.quote(word) end
  local line = "LUA_PATH=%s MOONFUSE_THREADS=%d OMP_NUM_THREADS=%d taskset -c %s %s"
  return line:format(process.quote(package.path), #cores, #cores, table.concat(cores, ","), table.concat(words, " "))
end

--- The words of a line, as numbers where they are.
---@param line string
---@return (string|number)[]
function process.fields(line)
  local fields = {}
  for field in line:gmatch("%S+") do fields[#fields + 1] = tonumber(field) or field end
  return fields
end

--- Copies a log to standard error.
function process.show_log(path)
  local log = assert(io.open(path))
  io.stderr:write("\n", log:read("*a"))
  log:close()
end

--- Runs a command to its end. Its standard error is shown only if it fails.
---@param cores integer[]
---@param command (string|number)[]
---@return string? line the last of its output; nil if it failed
function process.run(cores, command)
  local log = os.tmpname()
  -- Not every LuaJIT's close() gives the exit status, so the shell reports success.
  local pipe = assert(io.popen(("%s 2>%s && echo succeeded"):format(process.line(cores, command), process.quote(log))))
  local line = pipe:read("*a"):match("([^\n]*)\n?succeeded\n$")
  pipe:close()
  if not line then process.show_log(log) end
  os.remove(log)
  return line
end

return process
