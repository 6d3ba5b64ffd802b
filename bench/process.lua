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

--- Runs a command on these cores, with a thread for each. Its standard error stays the caller's.
---@param cores integer[]
---@param command (string|number)[]
---@return string[]? words of its last line of output; nil if it failed
function process.run(cores, command)
  local words = {}
  for i, word in ipairs(command) do words[i] = quote(word) end
  -- LuaJIT's close() does not give the exit status, so the shell reports success.
  local pipe = assert(io.popen(("MOONFUSE_THREADS=%d OMP_NUM_THREADS=%d taskset -c %s %s && echo succeeded"):format(
    #cores, #cores, table.concat(cores, ","), table.concat(words, " "))))
  local last_line = pipe:read("*a"):match("([^\n]*)\nsucceeded\n$")
  pipe:close()
  if not last_line then return nil end

  local fields = {}
  for field in last_line:gmatch("%S+") do fields[#fields + 1] = field end
  return fields
end

return process
