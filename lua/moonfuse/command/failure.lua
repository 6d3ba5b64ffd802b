-- The text of an error at the prompt.
local mf = require "moonfuse"
local show = require "moonfuse.command.show"

local failure = {}

local MAX_FRAMES = 10

--- The lines of the stack that are the user's, unless that is just the one line typed. For a message handler.
---@param source string of the chunk that was run
---@param is_one_line boolean
---@return string[]
function failure.frames(source, is_one_line)
  local lines, last_source = {}, nil
  for level = 2, math.huge do
    local frame = debug.getinfo(level, "Sln")
    if not frame then break end
    if frame.currentline > 0 and not frame.source:find("^@moonfuse/[^/]*$") then
      if #lines == MAX_FRAMES then
        lines[#lines + 1] = "..."
        break
      end
      local name = frame.what ~= "main" and frame.name
      lines[#lines + 1] = ("at %s:%d%s"):format(frame.short_src, frame.currentline, name and ", in " .. name or "")
      last_source = frame.source
    end
  end
  return #lines == 1 and is_one_line and last_source == source and {} or lines
end

local function field_lines(fields)
  local lines = {}
  for name, value in next, type(fields) == "table" and fields or {} do
    if type(name) == "string" then
      local block = type(value) == "string" and value:find("\n") and ("\n" .. value:gsub("\n$", ""))
      lines[#lines + 1] = name .. " =" .. (block and block:gsub("\n", "\n    ") or " " .. show.entry(value, math.huge))
    end
  end
  table.sort(lines)
  return lines
end

--- What to call the error, its message, and a line for each of its fields.
---@param caught any
---@param width integer
---@return string title, string message, string[] fields
function failure.parts(caught, width)
  if type(caught) == "table" then
    local code, message = rawget(caught, "code"), rawget(caught, "message")
    if type(code) == "string" and type(message) == "string" then
      return code, message, field_lines(rawget(caught, "fields"))
    end
  end
  local shown, text = pcall(show.value, caught, width)
  return "error", shown and text or "a " .. type(caught) .. " that cannot be shown", {}
end

--- Stands for whatever was raised after Ctrl-C, such as the failure of a compiler that got the signal too.
failure.INTERRUPTED = { code = "INTERRUPTED", message = mf.errors.INTERRUPTED }

return failure
