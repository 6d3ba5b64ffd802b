-- The command line of the examples: sizes, options, and failures without a traceback.
local mf = require "moonfuse"

local command = {}

---@param usage string
---@param problem string
function command.refuse(usage, problem)
  io.stderr:write(problem, "\n", usage, "\n")
  os.exit(2, true)
end

--- The value of a positional argument, or nil if it was left out.
---@param usage string
---@param text string?
---@param name string
---@param least integer
---@param most? integer
---@return integer?
function command.whole_number(usage, text, name, least, most)
  local number = tonumber(text)
  if text and not (text:match("^%d+$") and number >= least and number <= (most or math.huge)) then
    local range = most and ("from %d to %d"):format(least, most) or ("from %d up"):format(least)
    command.refuse(usage, ("%s must be a whole number %s, not '%s'"):format(name, range, text))
  end
  return number
end

---@class examples.Option
---@field default? string|number
---@field least? number given for a number, and left out for text
---@field whole? boolean

---@param option examples.Option
local function convert(usage, flag, option, text)
  if not option.least then return text end
  local number = tonumber(text)
  if not (number and number >= option.least and number < 2 ^ 53 and (number % 1 == 0 or not option.whole)) then
    local kind = option.whole and "a whole number" or "a number"
    command.refuse(usage, ("%s must be %s from %g up, not '%s'"):format(flag, kind, option.least, text))
  end
  return number
end

--- Splits arguments into the values of `--name VALUE` options, and the rest.
---@param usage string
---@param known table<string, examples.Option>
---@param arguments string[]
---@return table<string, any> options, string[] operands
function command.parse(usage, known, arguments)
  local options, operands, waiting = {}, {}, { unpack(arguments) }
  for name, option in pairs(known) do options[name] = option.default end
  while waiting[1] and waiting[1] ~= "--" do
    local word = table.remove(waiting, 1)
    local name = word:match("^%-%-(.+)")
    if not name then
      operands[#operands + 1] = word
    elseif name == "help" then
      print(usage)
      os.exit(0, true)
    else
      if not known[name] then command.refuse(usage, "there is no option " .. word) end
      if not waiting[1] then command.refuse(usage, "a value must follow " .. word) end
      options[name] = convert(usage, word, known[name], table.remove(waiting, 1))
    end
  end
  for i = 2, #waiting do operands[#operands + 1] = waiting[i] end
  return options, operands
end

--- Runs `main`. If it fails, prints why and exits with 1.
---@param main function
function command.run(main)
  local succeeded, problem = pcall(main)
  if succeeded then return end
  io.stderr:write(mf.is_error(problem) and problem.code .. ": " .. problem.message or tostring(problem), "\n")
  os.exit(1, true)
end

return command
