-- Lines, scatter plots and histograms: from tensors to a chart of plain numbers, which is then drawn.
local Axis = require "moonfuse.plot_axis"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local data = require "moonfuse.plot_data"
local errors = require "moonfuse.errors"

local charts = {}

---@class mf.Chart
---@field kind "line"|"scatter"|"hist"
---@field series { x: number[], y: number[], label: string? }[] a histogram has only y; a gap has NaN in y
---@field x mf.Axis
---@field y mf.Axis
---@field options mf.PlotOptions

local point_options, hist_options = data.options(".svg", "labels", "logy"), data.options(".svg", "labels", "bins")

local function save(path, text) errors.check(C.mf_save_bytes(path, text, #text, errors.report)) end

---@param chart mf.Chart
local function show(chart)
  for i, series in ipairs(chart.series) do series.label = series.label or #chart.series > 1 and tostring(i) or nil end
  if chart.options.path then
    call.run("save", save, chart.options.path, require("moonfuse.plot_svg")(chart))
  else
    io.write(require("moonfuse.plot_text").chart(chart))
  end
end

local function plot_points(kind, value, options)
  options = point_options(options)
  local is_log = arguments.flag(options.logy, "logy")
  local list = data.series(value, options.labels)
  local left, right, bottom, top = math.huge, -math.huge, math.huge, -math.huge
  for _, series in ipairs(list) do
    series.x, series.y = data[kind](series.x, is_log and series.y:log10() or series.y)
    for i, x in ipairs(series.x) do
      local y = series.y[i]
      if math.abs(x) < math.huge and math.abs(y) < math.huge then
        left, right, bottom, top = math.min(left, x), math.max(right, x), math.min(bottom, y), math.max(top, y)
      else
        series.y[i] = 0 / 0
      end
    end
  end
  show { kind = kind, series = list, options = options, x = Axis.new(left, right), y = Axis.new(bottom, top, is_log) }
end

function charts.line(value, options) plot_points("line", value, options) end

function charts.scatter(value, options) plot_points("scatter", value, options) end

local MOST_USUAL_BINS = 50

function charts.hist(value, options)
  options = hist_options(options)
  local bins, list = data.count(options.bins, "bins", 1, 10000), data.series(value, options.labels, true)
  local low, high, count = math.huge, -math.huge, 1
  for _, series in ipairs(list) do
    local least, greatest = data.bounds(series.y)
    low, high, count = math.min(low, least), math.max(high, greatest), math.max(count, #series.y)
  end

  -- A few whole numbers get a bin each, since other bins would hold unequal numbers of them.
  local are_few = not bins and low <= high and high - low < MOST_USUAL_BINS and math.abs(high) < 1e12
  for _, series in ipairs(list) do
    are_few = are_few and low % 1 == 0 and high % 1 == 0 and not (series.y % 1):gt(0):any()
  end
  if are_few then low, high, bins = low - 0.5, high + 0.5, high - low + 1 end

  local axis, tallest = Axis.new(low, high), 1
  for _, series in ipairs(list) do
    series.y = data.histogram(series.y, axis, bins or math.min(math.ceil(math.sqrt(count)), MOST_USUAL_BINS))
    for _, height in ipairs(series.y) do tallest = math.max(tallest, height) end
  end
  show { kind = "hist", series = list, options = options, x = axis, y = Axis.new(0, tallest) }
end

return charts
