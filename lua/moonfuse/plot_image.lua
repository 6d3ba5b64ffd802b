-- `mf.plot.image`: a matrix through a colour scale, or a picture as it is.
local Axis = require "moonfuse.plot_axis"
local arguments = require "moonfuse.arguments"
local data = require "moonfuse.plot_data"
local errors = require "moonfuse.errors"
local mf = require "moonfuse"
local terminal = require "moonfuse.terminal"
local text = require "moonfuse.plot_text"

local image_options = data.options(".png", "low", "high", "axes")

-- Ever lighter, so that it also reads in grey.
local SCALE = {
  { 0.2, 0.02, 0.33 }, { 0.22, 0.32, 0.55 }, { 0.13, 0.57, 0.55 }, { 0.37, 0.79, 0.38 }, { 1, 0.92, 0.2 },
}
local MISSING, SHADES, LEVELS = { 0.5, 0.5, 0.5 }, " .:-=+*#%@", 256

local function scale_colour(level)
  if level ~= level then return MISSING end
  local below = math.min(math.floor(level * (#SCALE - 1)), #SCALE - 2)
  local blend, colour = level * (#SCALE - 1) - below, {}
  for c = 1, 3 do colour[c] = SCALE[below + 1][c] * (1 - blend) + SCALE[below + 2][c] * blend end
  return colour
end

local function limit(value, param)
  if not arguments.given(value) then return nil end
  local number = arguments.number(value, param)
  if number ~= number or math.abs(number) == math.huge then arguments.reject(param, value, "finite") end
  return number
end

local function scale_of(x, options)
  local low, high = limit(options.low, "low"), limit(options.high, "high")
  if low and high and low >= high then arguments.reject("high", high, "above low") end
  local least, greatest = data.bounds(x)
  return Axis.new(low or math.min(least, high or least), high or math.max(greatest, low or greatest))
end

--- A picture of [H, W] levels.
local function paint(levels)
  local palette = { [LEVELS + 1] = MISSING }
  for i = 1, LEVELS do palette[i] = scale_colour((i - 1) / (LEVELS - 1)) end
  local indices = mf.where(levels:isnan(), LEVELS, (levels * (LEVELS - 1)):round()):astype("i64") + 1
  return mf.tensor(palette, { device = levels:device() }):take(indices, 1)
end

--- The means of [H, W, C] over blocks, leaving NaN out.
local function shrink(x, down, across)
  if down == 1 and across == 1 then return x end
  local height, width, channels = unpack(x:shape())
  x = x:pad({ { 0, -height % down }, { 0, -width % across }, { 0, 0 } }, { value = 0 / 0 })
  x = x:reshape(math.ceil(height / down), down, -1, across, channels)
  return mf.where(x:isnan(), 0, x):sum { 2, 4 } / x:eq(x):sum { 2, 4 }
end

--- Red, green and blue in u8, on white where a picture is transparent.
local function flatten(x)
  local channels = x:size(3)
  x = mf.where(x:isnan(), 0, x)
  if channels % 2 == 0 then x = 1 + (x:slice(3, 1, channels - 1) - 1) * x:slice(3, channels, channels) end
  return (x * 255):round():astype("u8"):expand(x:size(1), x:size(2), 3)
end

---@param x mf.Tensor [H, W, C], from 0 to 1
---@param scale mf.Axis? for a matrix
local function save_figure(x, scale, options)
  local height, width = x:size(1), x:size(2)
  local function colours(levels) return flatten(scale and paint(levels:squeeze(3)) or levels) end
  mf.save(options.path, require("moonfuse.plot_png")({
    height = height, width = width, scale = scale,
    palette = scale and colours(mf.linspace(1, 0, LEVELS, { dtype = "f64", device = x:device() }):reshape(-1, 1, 1)),
    pixels = function(rows, columns)
      return colours(shrink(x, math.ceil(height / rows), math.ceil(width / columns)))
    end,
  }, options))
end

--- The parameters that select a colour. A pixel has one level, or red, green and blue.
local function colour_code(pixel, is_scaled, screen)
  local rgb, colour = {}, is_scaled and scale_colour(pixel[1]) or pixel
  for c = 1, 3 do
    local value = colour[c] or colour[1]
    value = value == value and 255 * value or 0
    -- The levels of the 256-colour cube are 0, then 95 to 255 in steps of 40.
    rgb[c] = math.floor(screen.has_true_colour and value + 0.5 or value < 48 and 0 or math.max((value - 35) / 40, 1))
  end
  if screen.has_true_colour then return "2;" .. table.concat(rgb, ";") end
  return "5;" .. 16 + 36 * rgb[1] + 6 * rgb[2] + rgb[3]
end

--- A character shows two pixels, one above the other.
local function cell(upper, lower, is_scaled, screen)
  if screen.has_colour and screen.is_graphic then
    return ("\27[38;%s;48;%sm▀"):format(colour_code(upper, is_scaled, screen), colour_code(lower, is_scaled, screen))
  end
  local level = 0
  for c = 1, #upper do level = level + (upper[c] + lower[c]) / 2 / #upper end
  local shade = math.min(math.floor(level * #SHADES), #SHADES - 1) + 1
  return level == level and SHADES:sub(shade, shade) or "?"
end

---@param x mf.Tensor [H, W, 1 or 3], from 0 to 1
---@param scale mf.Axis?
local function draw(x, scale, options)
  local screen = terminal.describe(1)
  local height, width = x:size(1), x:size(2)
  local gutter, reset = #tostring(height), screen.has_colour and screen.is_graphic and "\27[0m" or ""
  local room = math.max((options.width or math.min(screen.columns, 100)) - gutter - 2, 8)
  local zoom = math.min(room / width, 2 * (options.height or math.max(math.min(screen.rows - 7, 32), 3)) / height)
  if zoom > 1 then zoom = math.floor(zoom) end
  local columns, rows = math.max(math.floor(width * zoom + 0.5), 1), math.max(math.floor(height * zoom / 2 + 0.5), 1)
  local side = math.max(math.floor(1 / zoom + 0.5), 1)
  local pixels, lines = shrink(x, side, side):totable(), {}
  local function source(position, count, size) return math.floor((position - 0.5) / count * size / side) + 1 end
  for row = 1, rows do
    local upper, lower = pixels[source(2 * row - 1, 2 * rows, height)], pixels[source(2 * row, 2 * rows, height)]
    local line = {}
    for column = 1, columns do
      local i = source(column, columns, width)
      line[column] = cell(upper[i], lower[i], scale, screen)
    end
    lines[row] = table.concat(line) .. reset
  end
  if options.axes == false then return io.write(table.concat(lines, "\n"), "\n") end

  local function marks(size, cells, spacing)
    local ticks = Axis.index_ticks(size, cells / spacing)
    return (text.place(ticks, function(index) return math.floor((index - 0.5) / size * cells) + 1 end))
  end
  local key = {}
  for i = 1, #SHADES do key[i] = cell({ (i - 0.5) / #SHADES }, { (i - 0.5) / #SHADES }, true, screen) end
  local footer = { scale and ("%.4g [%s%s] %.4g"):format(scale.low, table.concat(key), reset, scale.high) }
  local parts = { rows = lines, columns = columns, gutter = gutter, footer = footer }
  parts.x, parts.y = marks(width, columns, 10), marks(height, rows, 4)
  io.write(text.frame(parts, options, screen))
end

local function image(value, options)
  options = image_options(options)
  arguments.flag(options.axes, "axes")
  local x = data.tensor(value, "x", 2, 3)
  local height, width, channels = unpack(x:shape())
  if x:numel() == 0 then
    errors.fail("INVALID_DIMENSION", { dim = 0 }, "an image needs at least one pixel, and x is empty")
  elseif channels and channels > 4 then
    errors.fail("SHAPE_MISMATCH", { operand = "x", expected = { height, width, 4 }, actual = x:shape() },
      ("a picture is [H, W, C] with 1 to 4 channels, got %d"):format(channels))
  end

  local levels, scale = x:astype("f64"), nil
  if not channels or arguments.given(options.low) or arguments.given(options.high) then
    scale = scale_of(levels, options)
    levels = scale:fraction(levels)
  elseif x:dtype() == "u8" then
    levels = levels / 255
  end
  levels = levels:clip(0, 1)
  if options.path and options.axes == false then return mf.save(options.path, channels and levels or paint(levels)) end
  if not channels then return (options.path and save_figure or draw)(levels:unsqueeze(3), scale, options) end
  if options.path then return save_figure(levels, nil, options) end
  draw(levels:slice(3, 1, channels < 3 and 1 or 3), nil, options)
end

return { image = image }
