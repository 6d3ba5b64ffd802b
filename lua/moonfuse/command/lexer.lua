-- Lua's tokens, as far as the prompt needs them. Unfinished strings and comments run to the end of the text.
local lexer = {}

lexer.NAME = "[%a_\128-\255][%w_\128-\255]*"

---@type table<string, true>
lexer.KEYWORDS = {}
for word in ([[and break do else elseif end false for function goto if in local nil not or repeat return then true
  until while]]):gmatch("%a+") do
  lexer.KEYWORDS[word] = true
end

---@class mf.Token
---@field kind "name"|"keyword"|"number"|"string"|"symbol"
---@field text string
---@field first integer its place in the source
---@field last integer

local function end_of_long_bracket(source, at)
  local level = source:match("^%[(=*)%[", at)
  if not level then return nil end
  return select(2, source:find("]" .. level .. "]", at, true)) or #source + 1
end

local function end_of_quoted(source, at)
  local quote = source:sub(at, at)
  repeat
    at = at + (source:sub(at, at) == "\\" and 2 or 1)
  until at > #source or source:sub(at, at) == quote
  return at
end

--- The kind of what starts at `at`, or nil for a comment, and where it ends: past the text if it is unfinished.
local function scan(source, at)
  if source:find("^%-%-", at) then
    return nil, end_of_long_bracket(source, at + 2) or source:find("\n", at, true) or #source + 1
  end
  local last = source:find("^[\"']", at) and end_of_quoted(source, at) or end_of_long_bracket(source, at)
  if last then return "string", last end
  local word = source:match("^" .. lexer.NAME, at)
  if word then return lexer.KEYWORDS[word] and "keyword" or "name", at + #word - 1 end
  local number = source:match("^%d[%w.]*", at)
  if number then return "number", at + #number - 1 end
  return "symbol", at + #(source:match("^%.+", at) or source:match("^::", at) or ".") - 1
end

--- The tokens without comments, and whether the text ends inside a string or a comment.
---@param source string
---@return mf.Token[], boolean
function lexer.tokens(source)
  local tokens, at, is_open = {}, source:find("%S"), false
  while at do
    local kind, last = scan(source, at)
    if kind then tokens[#tokens + 1] = { kind = kind, text = source:sub(at, last), first = at, last = last } end
    at, is_open = source:find("%S", last + 1), last > #source
  end
  return tokens, is_open
end

return lexer
