-- What Tab does.
local lexer = require "moonfuse.command.lexer"
local members = require "moonfuse.command.members"

local complete = {}

local MAX_LISTED = 300
local INDENT, GAP = "  ", 2

--- What may follow ":" at the start of a line.
complete.COMMANDS = { help = true, quit = true, time = true }

--- The names that may follow `tokens[last]`, as keys.
local function choices_after(tokens, last, variables)
  local separator = tokens[last] and tokens[last].text
  if separator ~= "." and separator ~= ":" then
    local choices = members.of(variables)
    for word in pairs(lexer.KEYWORDS) do choices[word] = true end
    return choices
  end
  if last == 1 then return separator == ":" and complete.COMMANDS or {} end
  local keys = members.path_ending_at(tokens, last - 1)
  -- Only running the code would tell what a call gives, and here it is most often a tensor.
  if not keys and separator == ":" then return members.of_tensors end
  local choices = {}
  for name, value in pairs(members.of(keys and members.follow(variables, keys))) do
    if separator == "." or type(value) == "function" then choices[name] = true end
  end
  return choices
end

local function common_start(first, last)
  local length = 0
  while length < #first and first:byte(length + 1) == last:byte(length + 1) do length = length + 1 end
  -- Not half of a UTF-8 character.
  while length > 0 and first:find("^[\128-\191]", length + 1) do length = length - 1 end
  return first:sub(1, length)
end

--- Names in columns, to be read downwards.
---@param names string[]
---@param width integer
---@return string
function complete.columns(names, width)
  local count, widest, lines = math.min(#names, MAX_LISTED), 0, {}
  for i = 1, count do widest = math.max(widest, #names[i]) end
  local rows = math.ceil(count / math.max(math.floor(width / (widest + GAP)), 1))
  for i = 1, count do
    local row = (i - 1) % rows + 1
    lines[row] = (lines[row] or "") .. names[i] .. (" "):rep(i + rows <= count and widest + GAP - #names[i] or 0)
  end
  if count < #names then lines[#lines + 1] = ("and %d more"):format(#names - count) end
  return table.concat(lines, "\n")
end

--- Text to insert at the end of `line`; or else nil, and the choices to show if there are any.
---@param line string
---@param variables table<string, any>
---@param width integer
---@return string? insertion, string? listing
function complete.line(line, variables, width)
  -- Pasted code is indented with tabs.
  if not line:find("%S$") then return INDENT end
  local tokens, is_open = lexer.tokens((line:gsub("^%s*:time%s", "")))
  if is_open or #tokens == 0 then return " " end
  local last = tokens[#tokens]
  local start = (last.kind == "name" or last.kind == "keyword") and last.text or ""
  if start == "" and not last.text:find("^[.:?]$") then return " " end

  local names = {}
  for name in pairs(choices_after(tokens, #tokens - (start == "" and 0 or 1), variables)) do
    local is_hidden = name:find("^__") and not start:find("^_")
    if name:sub(1, #start) == start and name:find("^" .. lexer.NAME .. "$") and not is_hidden then
      names[#names + 1] = name
    end
  end
  if #names == 0 then return nil end
  table.sort(names)
  local insertion = common_start(names[1], names[#names]):sub(#start + 1)
  if insertion ~= "" or #names == 1 then return insertion end
  return nil, complete.columns(names, width)
end

return complete
