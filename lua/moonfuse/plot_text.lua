-- Draws a chart in characters, and the frame of axes and labels that an image shares.
local bit = require "bit"
local terminal = require "moonfuse.terminal"

local text = {}

local COLOURS, MARKERS = { 34, 33, 32, 31, 35, 36 }, { "*", "o", "x", "#", "@", "%", "=", "~" }
local EIGHTHS = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }
-- The bit of each of a braille cell's dots, by row and column.
local DOTS = { 1, 8, 2, 16, 4, 32, 64, 128 }

local function round(x) return math.floor(x + 0.5) end

--- The marks of an axis by the cell that they fall in, from 1, and the width of the longest.
---@param ticks { value: number, text: string }[]
---@param cell_of fun(value: number): integer
---@return table<integer, string>, integer
function text.place(ticks, cell_of)
  local marks, widest = {}, 0
  for _, tick in ipairs(ticks) do marks[cell_of(tick.value)], widest = tick.text, math.max(widest, #tick.text) end
  return marks, widest
end

--- Puts axes and labels around `rows`, which are `columns` wide. The gutter is the width of the marks on the left.
---@param parts { rows: string[], columns: integer, gutter: integer, x: string[], y: string[], footer: string[] }
---@param options mf.PlotOptions
---@param screen mf.Screen
---@return string
function text.frame(parts, options, screen)
  local lines, margin, columns = {}, (" "):rep(parts.gutter + 2), parts.columns
  local function glyph(graphic, plain) return screen.is_graphic and graphic or plain end
  local function centre(label)
    if not label then return end
    local shown, width = terminal.clean(label, math.max(columns, screen.columns - #margin), screen.takes_utf8)
    lines[#lines + 1] = margin .. (" "):rep(math.floor((columns - width) / 2)) .. shown
  end
  centre(options.title)
  if options.ylabel then lines[#lines + 1] = terminal.clean(options.ylabel, screen.columns, screen.takes_utf8) end
  for i, row in ipairs(parts.rows) do
    local mark = parts.y[i] or ""
    local edge = parts.y[i] and glyph(" ┤", " +") or glyph(" │", " |")
    lines[#lines + 1] = (" "):rep(parts.gutter - #mark) .. mark .. edge .. row:gsub(" +$", "")
  end

  local rule, marks = { margin:sub(2), glyph("└", "+") }, ""
  for column = 1, columns do
    local mark = parts.x[column]
    local start = mark and math.min(#margin + column - math.ceil(#mark / 2), #margin + columns - #mark)
    local fits = mark and (start > #marks or marks == "")
    if fits then marks = marks .. (" "):rep(start - #marks) .. mark end
    rule[#rule + 1] = fits and glyph("┬", "+") or glyph("─", "-")
  end
  lines[#lines + 1] = table.concat(rule)
  lines[#lines + 1] = marks
  centre(options.xlabel)
  for _, line in ipairs(parts.footer) do lines[#lines + 1] = margin .. line end
  return table.concat(lines, "\n") .. "\n"
end

--- Calls `dot(x, y)` along a series, whose values `across` and `up` turn into whole numbers.
local function trace(series, is_joined, across, up, dot)
  local last_x, last_y
  for i, value in ipairs(series.y) do
    local x, y
    if value == value then
      x, y = across(series.x[i]), up(value)
      local steps = is_joined and last_x and math.max(math.abs(x - last_x), math.abs(y - last_y)) or 0
      for step = 1, steps - 1 do dot(round(x + (last_x - x) * step / steps), round(y + (last_y - y) * step / steps)) end
      dot(x, y)
    end
    last_x, last_y = x, y
  end
end

--- The tops of a histogram's bars as a line, so that several can be seen at once.
local function outline(counts, axis)
  local x, y = {}, {}
  for i, count in ipairs(counts) do
    x[2 * i - 1], x[2 * i] = axis:value((i - 1) / #counts), axis:value(i / #counts)
    y[2 * i - 1], y[2 * i] = count, count
  end
  return { x = x, y = y }
end

--- Each column shows the tallest bin in it. A bin with anything in it is never blank.
local function draw_bars(chart, columns, rows, is_graphic, put)
  local counts, levels = chart.series[1].y, is_graphic and 8 or 1
  for column = 1, columns do
    local first, count = math.floor((column - 1) * #counts / columns) + 1, 0
    for bin = first, math.max(first, math.floor(column * #counts / columns)) do count = math.max(count, counts[bin]) end
    local height = math.ceil(chart.y:fraction(count) * rows * levels)
    for row = 1, math.ceil(height / levels) do
      put(column, rows + 1 - row, is_graphic and EIGHTHS[math.min(height - (row - 1) * 8, 8)] or "#")
    end
  end
end

---@param chart mf.Chart
---@return string
function text.chart(chart)
  local screen, options = terminal.describe(1), chart.options
  -- Dots are finer than markers, but only colour tells those of two series apart.
  local has_dots = screen.is_graphic and (#chart.series == 1 or screen.has_colour and #chart.series <= #COLOURS)
  local has_bars = chart.kind == "hist" and #chart.series == 1
  local wide, tall = has_dots and 2 or 1, has_dots and 4 or 1
  local rows = options.height or math.max(math.min(screen.rows - 8, 16), 3)
  local function up(y) return round((1 - chart.y:fraction(y)) * (rows * tall - 1)) end
  local y_marks, gutter = text.place(chart.y:ticks(rows / 3.5, chart.kind == "hist"), function(y)
    return has_bars and math.min(rows + 1 - math.ceil(chart.y:fraction(y) * rows), rows) or math.floor(up(y) / tall) + 1
  end)
  local columns = math.max((options.width or math.min(screen.columns, 100)) - gutter - 2, 8)
  local function across(x) return round(chart.x:fraction(x) * (columns * wide - 1)) end

  local function paint(i, glyph)
    return screen.has_colour and ("\27[%dm%s\27[0m"):format(COLOURS[(i - 1) % #COLOURS + 1], glyph) or glyph
  end
  local cells, dots, legend = {}, {}, {}
  for i, series in ipairs(chart.series) do
    local marker = MARKERS[(i - 1) % #MARKERS + 1]
    local function put(column, row, glyph) cells[(row - 1) * columns + column] = paint(i, glyph) end
    local function dot(x, y)
      if not has_dots then return put(x + 1, y + 1, marker) end
      local column, row = math.floor(x / 2) + 1, math.floor(y / 4) + 1
      local bits = bit.bor(dots[row * columns + column] or 0, DOTS[y % 4 * 2 + x % 2 + 1])
      dots[row * columns + column] = bits
      put(column, row, string.char(0xe2, 0xa0 + math.floor(bits / 64), 0x80 + bits % 64))
    end
    if has_bars then
      draw_bars(chart, columns, rows, screen.is_graphic, put)
    else
      trace(chart.kind == "hist" and outline(series.y, chart.x) or series, chart.kind ~= "scatter", across, up, dot)
    end
    if series.label then
      legend[#legend + 1] = paint(i, has_dots and "●" or has_bars and "#" or marker) .. " "
        .. terminal.clean(series.label, columns - 2, screen.takes_utf8)
    end
  end

  local lines = {}
  for row = 1, rows do
    local line = {}
    for column = 1, columns do line[column] = cells[(row - 1) * columns + column] or " " end
    lines[row] = table.concat(line)
  end
  local x_marks = text.place(chart.x:ticks(columns / 12), function(x) return math.floor(across(x) / wide) + 1 end)
  local parts = { rows = lines, columns = columns, gutter = gutter, x = x_marks, y = y_marks, footer = legend }
  return text.frame(parts, options, screen)
end

return text
