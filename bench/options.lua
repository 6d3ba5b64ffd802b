-- The command line of scripts/bench.
local workloads = require "workloads"

---@class bench.Options
---@field workloads string[]
---@field interpreter boolean? only on the CPU
---@field memory boolean
---@field filling boolean?
---@field frames boolean?
---@field calls boolean?
---@field graph boolean? only on a GPU
---@field alone boolean?
---@field device string?
---@field size string?
---@field threads integer?

local names = {}
for i, workload in ipairs(workloads) do names[i] = workload.name end

local SECTIONS = { "interpreter", "memory", "filling", "frames", "calls", "graph" }

local USAGE = [[
usage: scripts/bench [options] [workload...]
       scripts/bench --install-peers [package...]

Workloads, all by default: %s %s

  --device NAME  cpu, cuda or cuda:N; the default is Moonfuse's
  --size SIZE    small, standard (the default on the CPU) or large (the default on a GPU)
  --threads N    the number of cores that every contender gets; all by default
  --alone        time Moonfuse only

The peers are those installed for MOONFUSE_PYTHON; else those that --install-peers put in the build folder
(NumPy, PyTorch, JAX and any further packages, several GB); else those of python3.
]]

local function refuse(problem)
  io.stderr:write("bench: ", problem, "\nTry 'scripts/bench --help'.\n")
  os.exit(1)
end

local function contains(list, value)
  for _, entry in ipairs(list) do
    if entry == value then return true end
  end
  return false
end

--- Exits after --help, or on a mistake.
---@param arguments string[] consumed
---@return bench.Options
return function(arguments)
  local options, has_section = { workloads = {}, memory = false }, false
  while #arguments > 0 do
    local word = table.remove(arguments, 1)
    if word == "--help" or word == "-h" then
      io.write(USAGE:format(table.concat(names, " "), table.concat(SECTIONS, " ")))
      os.exit(0)
    elseif word == "--device" or word == "--size" or word == "--threads" then
      options[word:sub(3)] = table.remove(arguments, 1) or refuse("a value must follow " .. word)
    elseif word == "--alone" then
      options.alone = true
    elseif contains(SECTIONS, word) then
      options[word], has_section = true, true
    elseif contains(names, word) then
      table.insert(options.workloads, word)
    else
      refuse(("there is no option or workload '%s'"):format(word))
    end
  end

  if options.size and not workloads[1].sizes[options.size] then refuse("--size is small, standard or large") end
  if options.threads then
    options.threads = tonumber(options.threads:match("^[1-9]%d*$")) or refuse("--threads is a positive integer")
  end
  if #options.workloads == 0 and not has_section then
    options.workloads = names
    for _, section in ipairs(SECTIONS) do options[section] = true end
  end
  return options
end
