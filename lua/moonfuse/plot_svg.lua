-- Draws a chart as SVG.
local terminal = require "moonfuse.terminal"

local COLOURS = { "#2470b8", "#e8770e", "#2a9a52", "#d03a3a", "#8a5cc2", "#14a0ad", "#c9549c", "#7a6a4f" }
local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;" }
-- In pixels. The width of a character is an estimate.
local CHARACTER, LINE, INSET = 7.5, 18, 8

local function colour(i) return COLOURS[(i - 1) % #COLOURS + 1] end

local function widest(list, key)
  local most = 0
  for _, item in ipairs(list) do most = math.max(most, (select(2, terminal.clean(item[key] or "", 30, true)))) end
  return most * CHARACTER
end

local function text(x, y, label, room, attributes)
  local escaped = terminal.clean(label, math.floor(room / CHARACTER), true):gsub('[&<>"]', ENTITIES)
  return ('<text x="%.1f" y="%.1f" %s>%s</text>'):format(x, y, attributes, escaped)
end

--- A point with no neighbour is a segment of no length, which a round cap shows.
local function points(series, is_joined, across, up)
  local path = {}
  for i, y in ipairs(series.y) do
    local previous = series.y[i - 1]
    local continues = is_joined and previous and previous == previous
    local command = continues and "L%.1f %.1f" or "M%.1f %.1fh0"
    if y == y then path[#path + 1] = command:format(across(series.x[i]), up(y)) end
  end
  return table.concat(path)
end

local function bars(series, axis, across, up)
  local path = {}
  for i, count in ipairs(series.y) do
    local from, to = across(axis:value((i - 1) / #series.y)), across(axis:value(i / #series.y))
    if count > 0 then path[#path + 1] = ("M%.2f %.1fV%.1fH%.2fV%.1fz"):format(from, up(0), up(count), to, up(0)) end
  end
  return table.concat(path)
end

local function mark(chart, i, across, up)
  local series = chart.series[i]
  if chart.kind == "hist" then
    return ('<path class="series" fill="%s" fill-opacity="%g" stroke="%s" stroke-width="0.6" d="%s"/>'):format(
      colour(i), #chart.series > 1 and 0.45 or 0.75, colour(i), bars(series, chart.x, across, up))
  end
  local is_line = chart.kind == "line"
  local width = (not is_line or #series.y == 1) and (#series.y > 1000 and 3 or 6) or 1.6
  return ('<path class="series" fill="none" stroke="%s" stroke-opacity="%g" stroke-width="%g" stroke-linecap="round" '
    .. 'stroke-linejoin="round" d="%s"/>'):format(colour(i), is_line and 1 or 0.7, width,
    points(series, is_line, across, up))
end

---@param chart mf.Chart
---@return string
return function(chart)
  local o, is_hist = chart.options, chart.kind == "hist"
  local width, height = o.width or 720, o.height or 440
  local top, bottom = o.title and 42 or 16, height - (o.xlabel and 52 or 32)
  local y_ticks = chart.y:ticks((bottom - top) / 60, is_hist)
  local legend = math.min(widest(chart.series, "label"), width / 4)
  local left = math.min(widest(y_ticks, "text") + (o.ylabel and 42 or 18), width / 3)
  local right = width - (legend > 0 and legend + 44 or 24)
  local floor = is_hist and bottom or bottom - INSET
  local function across(x) return left + INSET + chart.x:fraction(x) * (right - left - 2 * INSET) end
  local function up(y) return floor - chart.y:fraction(y) * (floor - top - INSET) end

  local out = {
    ('<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %d %d" font-family="sans-serif" '
      .. 'font-size="12" fill="#222">'):format(width, height, width, height),
    '<rect width="100%" height="100%" fill="#fff"/>',
  }
  local function add(element) out[#out + 1] = element end
  for _, tick in ipairs(y_ticks) do
    add(('<path stroke="#e6e6e6" d="M%.1f %.1fH%.1f"/>'):format(left - 4, up(tick.value), right))
    add(text(left - 7, up(tick.value) + 4, tick.text, width, 'text-anchor="end"'))
  end
  for _, tick in ipairs(chart.x:ticks((right - left) / math.max(90, 1.6 * widest(chart.x:ticks(6), "text")))) do
    add(('<path stroke="#e6e6e6" d="M%.1f %.1fV%.1f"/>'):format(across(tick.value), top, bottom + 4))
    add(text(across(tick.value), bottom + LINE, tick.text, width, 'text-anchor="middle"'))
  end
  add(('<path fill="none" stroke="#666" d="M%.1f %.1fV%.1fH%.1f"/>'):format(left, top, bottom, right))

  for i, series in ipairs(chart.series) do
    add(mark(chart, i, across, up))
    if series.label then
      local y = top + (i - 1) * math.min(LINE, (height - top - LINE) / #chart.series)
      add(('<rect x="%.1f" y="%.1f" width="10" height="10" fill="%s"/>'):format(right + 14, y, colour(i)))
      add(text(right + 30, y + 9.5, series.label, legend, 'text-anchor="start"'))
    end
  end

  local middle, span = (left + right) / 2, right - left
  if o.title then add(text(middle, 26, o.title, span * 0.85, 'text-anchor="middle" font-size="16"')) end
  if o.xlabel then add(text(middle, height - 12, o.xlabel, span, 'text-anchor="middle"')) end
  if o.ylabel then
    add(text(-(top + bottom) / 2, 20, o.ylabel, bottom - top, 'text-anchor="middle" transform="rotate(-90)"'))
  end
  add("</svg>\n")
  return table.concat(out, "\n")
end
