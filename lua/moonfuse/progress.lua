-- `mf.progress`: a counting loop with a bar on standard error, if that is a terminal.
local arguments = require "moonfuse.arguments"
local terminal = require "moonfuse.terminal"

local clock = require("moonfuse").clock

local REDRAW_SECONDS, LONGEST_STRIDE, LONGEST_BAR = 0.1, 256, 30

local progress_options = arguments.options("label")

local function count_up(last, i)
  if i < last then return i + 1 end
end

local function duration(seconds)
  seconds = math.floor(math.min(seconds, 1e9) + 0.5)
  if seconds < 3600 then return ("%d:%02d"):format(seconds / 60, seconds % 60) end
  return ("%d:%02d:%02d"):format(seconds / 3600, seconds / 60 % 60, seconds % 60)
end

local function draw(label, done, last, seconds)
  local screen = terminal.describe(2)
  local name, name_width = terminal.clean(label, screen.columns / 3, screen.takes_utf8)
  local figures = (" %3d%% %d/%d, %s left "):format(100 * done / last, done, last,
    duration(seconds / done * (last - done)))
  local width = math.max(math.min(screen.columns - name_width - #figures - 2, LONGEST_BAR), 0)
  local filled = math.floor(width * done / last)
  local bar = (screen.is_graphic and "█" or "#"):rep(filled) .. (screen.is_graphic and "░" or "."):rep(width - filled)
  local line = (name == "" and "" or name .. " ") .. bar .. figures
  io.stderr:write("\r" .. terminal.clean(line, screen.columns - 1, screen.takes_utf8) .. "\27[K")
end

--- A quick loop reads the clock only every few turns, and one that ends soon shows nothing.
local function with_bar(label)
  local start = clock()
  local checked_at, drawn_at, stride, next_check = start, start, 1, 1
  return function(last, i)
    if i >= last then
      if drawn_at > start then io.stderr:write("\r\27[K") end
      return nil
    end
    if i >= next_check then
      local now = clock()
      stride = now - checked_at < 1e-4 and math.min(2 * stride, LONGEST_STRIDE) or 1
      checked_at, next_check = now, i + stride
      if now - drawn_at >= REDRAW_SECONDS then
        draw(label, i, last, now - start)
        drawn_at = now
      end
    end
    return i + 1
  end
end

--- The iterator and its limit, as a list.
---@param n integer
---@param options? { label: string? }
---@return [function, integer]
return function(n, options)
  local last = tonumber(arguments.integer(n, "n"))
  if last < 0 or last > 2 ^ 53 then arguments.reject("n", n, "from 0 to 2^53") end
  local label = progress_options(options).label
  if arguments.given(label) and type(label) ~= "string" then arguments.reject("label", label, "a string") end
  return { terminal.describe(2).is_terminal and with_bar(label or "") or count_up, last }
end
