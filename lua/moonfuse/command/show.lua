-- The text of a result. Tables are laid out as Lua would write them, within bounds on depth and length.
local lexer = require "moonfuse.command.lexer"
local mf = require "moonfuse"

local show = {}

local INDENT = "  "
local MAX_DEPTH, MAX_ENTRIES, MAX_VALUES = 5, 100, 600
local MAX_STRING = 200 -- inside a table
local MAX_ELEMENTS = 12 -- of a tensor inside a table; a larger one is only described, and so not computed
local ESCAPES = { ["\n"] = "\\n", ["\t"] = "\\t", ["\r"] = "\\r", ["\\"] = "\\\\", ['"'] = '\\"' }

local function escape(character) return ESCAPES[character] or ("\\%03d"):format(character:byte()) end

local function quoted(text)
  local escaped = text:sub(1, MAX_STRING):gsub('[%c\\"]', escape)
  return ('"%s"%s'):format(escaped, #text > MAX_STRING and ("... (%d bytes)"):format(#text) or "")
end

local function brief_tensor(x)
  local count = x:numel()
  if type(count) == "number" and count <= MAX_ELEMENTS then return (tostring(x):gsub("%s+", " ")) end
  local sizes = x:shape()
  for axis, size in ipairs(sizes) do sizes[axis] = tostring(size) end
  return ("tensor(shape=[%s], dtype=%s, device=%s)"):format(table.concat(sizes, ", "), x:dtype(), x:device())
end

--- One bad entry, such as a freed tensor, does not hide the rest.
local function leaf(value)
  if type(value) == "string" then return quoted(value) end
  local succeeded, text = pcall(mf.is_tensor(value) and brief_tensor or tostring, value)
  if succeeded and type(text) == "string" then return text end
  local code = type(text) == "table" and rawget(text, "code")
  if code == "INTERRUPTED" then error(text, 0) end
  return ("<%s>"):format(mf.is_error(text) and code or "__tostring failed")
end

local function is_plain_table(value)
  local metatable = debug.getmetatable(value)
  return type(value) == "table" and not (metatable and rawget(metatable, "__tostring"))
end

local function comes_first(a, b)
  if type(a) ~= type(b) then return type(a) < type(b) end
  if type(a) == "number" or type(a) == "string" then return a < b end
  return ("%p"):format(a) < ("%p"):format(b)
end

--- The length of the list part, and the other keys in order.
local function keys_of(value)
  local length, others = 0, {}
  while type(rawget(value, length + 1)) ~= "nil" do length = length + 1 end
  for key in next, value do
    if type(key) ~= "number" or key % 1 ~= 0 or key < 1 or key > length then others[#others + 1] = key end
  end
  table.sort(others, comes_first)
  return length, others
end

local function label(key)
  local is_name = type(key) == "string" and key:find("^" .. lexer.NAME .. "$") and not lexer.KEYWORDS[key]
  return (is_name and key or "[" .. leaf(key) .. "]") .. " = "
end

--- Short entries of a list share lines. Others have one each.
local function lay_out(entries, is_list, width)
  local line = table.concat(entries, ", ")
  if #line + #"{  }" <= width and not line:find("\n") then return "{ " .. line .. " }" end
  local lines, share = {}, is_list and not line:find("[\n{(]")
  for _, entry in ipairs(entries) do
    if share and lines[1] and #INDENT + #lines[#lines] + #entry + #" ," <= width then
      lines[#lines] = lines[#lines] .. " " .. entry .. ","
    else
      lines[#lines + 1] = entry .. ","
    end
  end
  return "{\n" .. INDENT .. table.concat(lines, "\n"):gsub("\n", "\n" .. INDENT) .. "\n}"
end

local function nested(value, walk, depth, width)
  walk.values = walk.values + 1
  if not is_plain_table(value) then return leaf(value) end
  if walk.open[value] then return "<cycle>" end
  if type((next(value))) == "nil" then return "{}" end
  if depth > MAX_DEPTH or walk.values >= MAX_VALUES then return "{...}" end
  walk.open[value] = true
  local length, others = keys_of(value)
  local entries, count = {}, length + #others
  while #entries < math.min(count, MAX_ENTRIES) and walk.values < MAX_VALUES do
    local i = #entries + 1
    local key, prefix = i, ""
    if i > length then key, prefix = others[i - length], label(others[i - length]) end
    entries[i] = prefix .. nested(rawget(value, key), walk, depth + 1, width - #INDENT - #prefix)
  end
  if #entries < count then entries[#entries + 1] = ("... %d more"):format(count - #entries) end
  walk.open[value] = nil
  return lay_out(entries, #others == 0, width)
end

--- A value as it appears inside a table.
---@param value any
---@param width number
---@return string
function show.entry(value, width) return nested(value, { open = {}, values = 0 }, 1, width) end

--- A result. All but plain tables appear as `print` has them.
---@param value any
---@param width number
---@return string
function show.value(value, width)
  if is_plain_table(value) then return show.entry(value, width) end
  local text = tostring(value)
  return type(text) == "string" and text or leaf(text)
end

return show
