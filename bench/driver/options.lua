-- The command line of scripts/bench.
local workloads = require "workloads"

---@class bench.Options
---@field chosen table<string, boolean> the workloads
---@field sections string[]
---@field alone boolean?
---@field device string?
---@field size string?
---@field threads integer?
---@field seconds number?
---@field peers string? names between commas
---@field report string?

local SECTIONS = { "startup", "calls", "frames", "interpreter", "memory", "filling", "growth" }
local WITH_VALUE = { device = true, size = true, threads = true, seconds = true, peers = true, report = true }

local USAGE = [[
usage: scripts/bench [options] [group, workload or section...]
       scripts/bench --install-peers [package...]

Everything runs by default. The groups and their workloads:
%s
The sections: %s

  --device NAME    cpu, cuda or cuda:N; the default is Moonfuse's
  --size SIZE      small, standard or large: the defaults on the simulator, on the CPU and on a GPU
  --threads N      the number of cores that every contender gets; all by default
  --seconds S      how long each contender repeats each workload
  --alone          time Moonfuse only
  --peers A,B      only these, of numpy, cupy, torch, torch.compile and jax.jit
  --report FOLDER  also write results.md and the chart ratios.svg there

The peers are those installed for MOONFUSE_PYTHON; else those that --install-peers put in the build folder
(NumPy, SciPy, PyTorch, JAX and any further packages, several GB); else those of python3.
]]

local function refuse(problem)
  io.stderr:write("bench: ", problem, "\nTry 'scripts/bench --help'.\n")
  os.exit(1)
end

local function names_in(group)
  local names = {}
  for i, workload in ipairs(group) do names[i] = workload.name end
  return names
end

local function print_usage()
  local lines = {}
  for i, group in ipairs(workloads.groups) do
    lines[i] = ("  %-10s %s\n"):format(group.name, table.concat(names_in(group), " "))
  end
  lines[#lines + 1] = ("  %-10s %s\n"):format("gpu", table.concat(workloads.for_gpu, " "))
  io.write(USAGE:format(table.concat(lines), table.concat(SECTIONS, " ")))
end

--- With no names, everything.
local function choose(options, names)
  local takes_all, unknown = next(names) == nil, {}
  for name in pairs(names) do unknown[name] = true end
  local function is_named(name)
    unknown[name] = nil
    return takes_all or names[name]
  end
  for _, group in ipairs(workloads.groups) do
    local takes_group = is_named(group.name)
    for _, name in ipairs(names_in(group)) do options.chosen[name] = is_named(name) or takes_group end
  end
  for _, name in ipairs(is_named("gpu") and workloads.for_gpu or {}) do options.chosen[name] = true end
  for _, name in ipairs(SECTIONS) do
    if is_named(name) then table.insert(options.sections, name) end
  end
  if next(unknown) then refuse(("there is no option, group, workload or section '%s'"):format((next(unknown)))) end
end

--- Exits after --help, or on a mistake.
---@param arguments string[] consumed
---@return bench.Options
return function(arguments)
  local options, names = { chosen = {}, sections = {} }, {}
  while #arguments > 0 do
    local word = table.remove(arguments, 1)
    if word == "--help" or word == "-h" then
      print_usage()
      os.exit(0)
    elseif WITH_VALUE[word:match("^%-%-(.*)")] then
      options[word:sub(3)] = table.remove(arguments, 1) or refuse("a value must follow " .. word)
    elseif word == "--alone" then
      options.alone = true
    else
      names[word] = true
    end
  end
  choose(options, names)

  if options.size and not workloads.groups[1][1].sizes[options.size] then
    refuse("--size is small, standard or large")
  end
  if options.threads then
    options.threads = tonumber(options.threads:match("^[1-9]%d*$")) or refuse("--threads is a positive integer")
  end
  if options.seconds then
    options.seconds = tonumber(options.seconds:match("^[%d.]*[1-9][%d.]*$")) or refuse("--seconds is a positive number")
  end
  return options
end
