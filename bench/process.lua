-- Each measurement runs in a process of its own, so that none inherits another's memory or spinning threads.
local process = {}

local function quote(word) return "'" .. tostring(word):gsub("'", [['\'']]) .. "'" end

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

--- Runs a command on these cores, with a thread for each. Its standard error is shown only if it fails.
---@param cores integer[]
---@param command (string|number)[]
---@return string[]? words of its last line of output; nil if it failed
function process.run(cores, command)
  local words = {}
  for i, word in ipairs(command) do words[i] = quote(word) end
  local log_path = os.tmpname()
  -- Not every LuaJIT's close() gives the exit status, so the shell reports success.
  local line = "MOONFUSE_THREADS=%d OMP_NUM_THREADS=%d taskset -c %s %s 2>%s && echo succeeded"
  line = line:format(#cores, #cores, table.concat(cores, ","), table.concat(words, " "), quote(log_path))
  local pipe = assert(io.popen(line))
  local output = pipe:read("*a")
  pipe:close()
  local log = assert(io.open(log_path))
  os.remove(log_path)
  local succeeded = output:find("succeeded\n$")
  if not succeeded then io.stderr:write("\n", log:read("*a")) end
  log:close()
  if not succeeded then return nil end

  local fields = {}
  for field in output:match("([^\n]*)\n?succeeded\n$"):gmatch("%S+") do fields[#fields + 1] = field end
  return fields
end

return process
