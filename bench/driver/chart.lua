-- The ratios as an SVG chart: bars from 1 on a logarithmic axis, so that a loss looks as large as the same gain.

---@class bench.Bar
---@field group string
---@field name string
---@field ratio number
---@field target number?

local WIDTH, LEFT, RIGHT, TOP, ROW, BAR = 760, 140, 20, 64, 18, 12
local GAIN, LOSS, GRID = "#2b6cb0", "#dd6b20", "#d5dbe3"

---@param bars bench.Bar[]
---@return string
return function(bars)
  local lowest, highest = -1, 2
  for _, bar in ipairs(bars) do
    local octave = math.log(bar.ratio, 2)
    lowest, highest = math.min(lowest, math.floor(octave - 0.6)), math.max(highest, math.ceil(octave + 0.6))
  end
  local octave_width = (WIDTH - LEFT - RIGHT) / (highest - lowest)
  local function x_of(ratio) return LEFT + octave_width * (math.log(ratio, 2) - lowest) end

  local behind, front = {}, {}
  local function text(x, y, anchor, words, weight)
    front[#front + 1] = ('<text x="%.1f" y="%d" text-anchor="%s" font-weight="%s">%s</text>')
      :format(x, y, anchor, weight or "normal", words)
  end
  local function rectangle(layer, left, right, y, height, colour)
    layer[#layer + 1] = ('<rect x="%.1f" y="%d" width="%.1f" height="%d" fill="%s"/>')
      :format(math.min(left, right), y, math.abs(right - left), height, colour)
  end

  local y, group = TOP, nil
  for _, bar in ipairs(bars) do
    if bar.group ~= group then
      text(10, y + ROW, "start", bar.group, "bold")
      y, group = y + ROW + 8, bar.group
    end
    local gains, tip = bar.ratio >= 1, x_of(bar.ratio)
    rectangle(front, x_of(1), tip, y, BAR, gains and GAIN or LOSS)
    local mark = bar.target and x_of(bar.target)
    if mark then rectangle(front, mark - 1, mark + 1, y - 2, BAR + 4, "black") end
    local edge = (gains and math.max or math.min)(tip, mark or tip)
    text(edge + (gains and 5 or -5), y + BAR - 2, gains and "start" or "end", ("%.2f"):format(bar.ratio))
    text(LEFT - 10, y + BAR - 2, "end", bar.name)
    y = y + ROW
  end

  text(10, 20, "start", "The fastest peer's time over Moonfuse's", "bold")
  text(10, 37, "start", "Blue is a gain, orange a loss, and a black mark the target.")
  for octave = lowest, highest do
    local x = x_of(2 ^ octave)
    rectangle(behind, x - 0.5, x + 0.5, TOP, y - TOP, GRID)
    text(x, TOP - 5, "middle", octave < 0 and "1/" .. 2 ^ -octave or 2 ^ octave)
  end
  return table.concat({
    ('<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">')
      :format(WIDTH, y + 10),
    '<rect width="100%" height="100%" fill="white"/>',
    table.concat(behind, "\n"), table.concat(front, "\n"), "</svg>\n",
  }, "\n")
end
