-- Runs every example of the help under the command, in the current folder. Prints each failure, then the count.
local mf = require "moonfuse"
local manual = require "moonfuse.help.manual"

local function is_near(actual, expected)
  if mf.is_tensor(actual) then actual = actual:totable() end
  if type(actual) ~= type(expected) then return false end
  if type(expected) == "number" then return math.abs(actual - expected) < 1e-3 end
  if type(expected) ~= "table" then return actual == expected end
  for i = 1, math.max(#actual, #expected) do
    if not is_near(actual[i], expected[i]) then return false end
  end
  return true
end

local function check(actual, expected)
  if not is_near(actual, expected) then error("the value is " .. tostring(actual), 2) end
end

local function run(entry)
  local lines = {}
  for i, line in ipairs(entry.example) do lines[i] = line:gsub("^(.*) %-%-> (.*)$", "check((%1), %2);") end
  local environment = setmetatable({ check = check }, { __index = _G })
  setfenv(assert(load(table.concat(lines, "\n"), "=example")), environment)()
end

io.output("plots.txt")
local count, device = 0, mf.device()
for _, topic in ipairs(manual.topics) do
  for _, entry in ipairs(topic.entries) do
    local succeeded, failure = pcall(run, entry)
    if not succeeded then io.stderr:write(entry.name, ": ", tostring(failure), "\n") end
    mf.set_device(device)
    count = count + 1
  end
end
io.stdout:write(count, " examples\n")
