-- What a stream can show, and text that is safe to show anywhere.
local ffi = require "ffi"
local C = require "moonfuse.library"

local terminal = {}

local function setting(name)
  local value = os.getenv(name)
  return value ~= "" and value or nil
end

---@class mf.Screen
---@field is_terminal boolean
---@field takes_utf8 boolean
---@field is_graphic boolean whether to draw with more than ASCII
---@field has_colour boolean
---@field has_true_colour boolean
---@field columns integer
---@field rows integer

---@param descriptor integer 1 for `io.output()`, 2 for standard error
---@return mf.Screen
function terminal.describe(descriptor)
  ---@type any
  local size = ffi.new("int[2]")
  local is_terminal = C.mf_terminal_size(descriptor, size, size + 1) and setting("TERM") ~= "dumb"
    and (descriptor ~= 1 or io.output() == io.stdout)
  local locale = setting("LC_ALL") or setting("LC_CTYPE") or setting("LANG") or ""
  local takes_utf8 = locale:find("[Uu][Tt][Ff]%-?8") ~= nil
  return {
    is_terminal = is_terminal,
    takes_utf8 = takes_utf8,
    is_graphic = is_terminal and takes_utf8,
    has_colour = is_terminal and not setting("NO_COLOR"),
    has_true_colour = setting("COLORTERM") == "truecolor" or setting("COLORTERM") == "24bit",
    columns = size[0] > 0 and size[0] or 80,
    rows = size[1] > 0 and size[1] or 24,
  }
end

-- Pairs of first and last code points. Hidden: controls, changes of direction, and what XML forbids.
local HIDDEN = { 0, 0x1f, 0x7f, 0x9f, 0x2028, 0x202e, 0x2066, 0x2069, 0xd800, 0xdfff, 0xfffe, 0xffff, 0x110000, 2 ^ 21 }
local COMBINING = { 0x300, 0x36f, 0x200b, 0x200f, 0xfe00, 0xfe0f }
local WIDE = { 0x1100, 0x115f, 0x2e80, 0xa4cf, 0xac00, 0xd7a3, 0xf900, 0xfaff, 0xff00, 0xff60, 0x1f300, 0x3ffff }
local LEAST_CODE = { 0, 0x80, 0x800, 0x10000 }

local function is_among(code, ranges)
  for i = 1, #ranges, 2 do
    if code >= ranges[i] and code <= ranges[i + 1] then return true end
  end
  return false
end

--- The code point at a byte and its length; for a byte that is not valid UTF-8, 0 and 1.
local function decode(text, at)
  local first = text:byte(at)
  if first < 0x80 then return first, 1 end
  local length = first >= 0xf0 and 4 or first >= 0xe0 and 3 or 2
  local code = first % 2 ^ (7 - length)
  for i = 1, length - 1 do
    local byte = text:byte(at + i) or 0
    if byte < 0x80 or byte >= 0xc0 then return 0, 1 end
    code = code * 64 + byte % 64
  end
  if first < 0xc0 or first >= 0xf8 or code < LEAST_CODE[length] then return 0, 1 end
  return code, length
end

--- One line of valid, printable text, cut to `room` columns, and the columns that it takes.
---@param text string
---@param room number
---@param takes_utf8 boolean if not, the result is ASCII
---@return string, integer
function terminal.clean(text, room, takes_utf8)
  text = text:gsub("[\t\r\n]", " ")
  local parts, widths, total, at = {}, {}, 0, 1
  while at <= #text and total <= room do
    local code, length = decode(text, at)
    local part = text:sub(at, at + length - 1)
    local width = is_among(code, WIDE) and 2 or is_among(code, COMBINING) and 0 or 1
    if is_among(code, HIDDEN) or code >= 0x80 and not takes_utf8 then part, width = takes_utf8 and "�" or "?", 1 end
    parts[#parts + 1], widths[#widths + 1], total, at = part, width, total + width, at + length
  end
  if total > room then
    while total > room - 1 and #parts > 0 do parts[#parts], total = nil, total - widths[#parts] end
    parts[#parts + 1], total = takes_utf8 and "…" or "~", total + 1
  end
  return table.concat(parts), total
end

return terminal
