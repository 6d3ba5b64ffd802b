-- Draws an image as a figure in pixels: axes, labels and a colour bar around it.
local Axis = require "moonfuse.plot_axis"
local ffi = require "ffi"
local font = require "moonfuse.plot_font"
local mf = require "moonfuse"
local terminal = require "moonfuse.terminal"

-- In pixels. A font's size is that of its unit.
local SMALL, LARGE, TICK, BAR, LEAST_SIDE, USUAL_SIDE, MOST_SIDE = 4 / 3, 5 / 3, 5, 16, 64, 512, 2048
local INK, PAPER = 34, 255

local function round(x) return math.floor(x + 0.5) end

---@class mf.Canvas
---@field width integer
---@field height integer
---@field bytes mf.Array red, green and blue, by rows
local Canvas = {}
Canvas.__index = Canvas

local function new_canvas(width, height)
  local bytes = ffi.new("uint8_t[?]", 3 * width * height)
  ffi.fill(bytes, 3 * width * height, PAPER)
  return setmetatable({ width = width, height = height, bytes = bytes }, Canvas)
end

function Canvas:darken(x, y, coverage)
  if coverage <= 0 or x < 0 or y < 0 or x >= self.width or y >= self.height then return end
  local at, shade = 3 * (y * self.width + x), PAPER - (PAPER - INK) * math.min(coverage, 1)
  for i = at, at + 2 do self.bytes[i] = math.min(self.bytes[i], shade) end
end

--- A segment between the centres of pixels, with round ends and smooth edges.
function Canvas:line(x1, y1, x2, y2, thickness)
  local dx, dy, reach = x2 - x1, y2 - y1, ((thickness or 1) + 1) / 2
  for y = math.floor(math.min(y1, y2) - reach), math.max(y1, y2) + reach do
    for x = math.floor(math.min(x1, x2) - reach), math.max(x1, x2) + reach do
      local along = math.min(math.max(((x - x1) * dx + (y - y1) * dy) / (dx * dx + dy * dy + 1e-9), 0), 1)
      self:darken(x, y, reach - math.sqrt((x - x1 - along * dx) ^ 2 + (y - y1 - along * dy) ^ 2))
    end
  end
end

--- Lays out a label, cut to `room` pixels. Gives its segments and its width.
local function fit(label, size, room)
  local count = math.min(#label, math.floor(room / 2))
  while count > 0 do
    local segments, width = font.outline((terminal.clean(label, count, true)))
    if width * size <= room then return segments, width * size end
    count = math.floor(count * 0.95)
  end
  return {}, 0
end

--- Text whose middle is at y, and of which the fraction `anchor` lies before x. `is_upright` turns it to read upwards.
function Canvas:text(x, y, label, style)
  local size = style.size or SMALL
  local segments, width = fit(label, size, style.room or self.width)
  local start, baseline = -round(width * style.anchor), round(font.CAPITAL_HEIGHT * size / 2)
  local function place(across, up)
    across, up = start + across * size, baseline - up * size
    if style.is_upright then return round(x) + up, round(y) - across end
    return round(x) + across, round(y) + up
  end
  for _, segment in ipairs(segments) do
    local x1, y1 = place(segment[1], segment[2])
    local x2, y2 = place(segment[3], segment[4])
    self:line(x1, y1, x2, y2, x1 == x2 and y1 == y2 and 1.4 * size or size)
  end
end

--- Stretches a u8 picture [H, W, 3] over a box, and draws a line around it.
function Canvas:picture(picture, left, top, columns, rows)
  local height, width = picture:size(1), picture:size(2)
  local source = ffi.new("uint8_t[?]", 3 * width * height) --[[@as mf.Array]]
  picture:copy_to(source)
  for y = 0, rows - 1 do
    local row = math.floor((y + 0.5) / rows * height) * width
    for x = 0, columns - 1 do
      local from, to = 3 * (row + math.floor((x + 0.5) / columns * width)), 3 * ((top + y) * self.width + left + x)
      for c = 0, 2 do self.bytes[to + c] = source[from + c] end
    end
  end
  for _, y in ipairs { top - 1, top + rows } do self:line(left - 1, y, left + columns, y) end
  for _, x in ipairs { left - 1, left + columns } do self:line(x, top - 1, x, top + rows) end
end

local function width_of(text)
  return math.ceil(select(2, font.outline((terminal.clean(text, USUAL_SIDE, true)))) * SMALL)
end

local function widest(ticks)
  local most = 0
  for _, tick in ipairs(ticks) do most = math.max(most, width_of(tick.text)) end
  return most
end

--- The pixels across and down that an image gets. Elements are square, unless that would leave a mere strip.
local function extent(width, height, room_across, room_down)
  local most = math.max(MOST_SIDE, room_across or 0, room_down or 0)
  local zoom = math.min((room_across or most) / width, (room_down or most) / height)
  if not room_across and not room_down then
    zoom = math.min(zoom, math.max(math.floor(USUAL_SIDE / math.max(width, height)), 1))
  end
  local function side(size, room) return math.min(math.max(round(size * zoom), LEAST_SIDE), room or math.huge) end
  return side(width, room_across), side(height, room_down)
end

---@class mf.Figure
---@field width integer in elements
---@field height integer
---@field pixels fun(rows: integer, columns: integer): mf.Tensor a u8 picture, of about that size at most
---@field scale? mf.Axis
---@field palette? mf.Tensor the scale's colours, as a u8 picture one pixel wide, from high to low

---@param figure mf.Figure
---@param o mf.PlotOptions
---@return mf.Tensor picture
return function(figure, o)
  local scale = figure.scale
  local top, below = o.title and 44 or 16, o.xlabel and 58 or 34
  local left = width_of(tostring(figure.height)) + (o.ylabel and 44 or 20)
  local beside = scale and BAR + 38 + math.max(widest(scale:ticks(3)), widest(scale:ticks(8))) or 28
  local columns, rows = extent(figure.width, figure.height, o.width and math.max(o.width - left - beside, 1),
    o.height and o.height - top - below)
  -- A narrow image gets room for its labels.
  local least_width = math.min(math.max(width_of(o.title or "") * LARGE / SMALL, width_of(o.xlabel or "")), USUAL_SIDE)
  local canvas = new_canvas(o.width or left + math.max(columns, math.ceil(least_width)) + beside,
    o.height or top + rows + below)
  left = math.min(left + math.floor((canvas.width - left - columns - beside) / 2), canvas.width - columns)
  top = top + math.floor((canvas.height - top - rows - below) / 2)
  local right, bottom = left + columns, top + rows

  canvas:picture(figure.pixels(rows, columns), left, top, columns, rows)
  for _, tick in ipairs(Axis.index_ticks(figure.width, columns / (width_of(tostring(figure.width)) + 50))) do
    local x = left + math.floor((tick.value - 0.5) / figure.width * columns)
    canvas:line(x, bottom, x, bottom + TICK)
    canvas:text(x, bottom + TICK + 11, tick.text, { anchor = 0.5 })
  end
  for _, tick in ipairs(Axis.index_ticks(figure.height, rows / 60)) do
    local y = top + math.floor((tick.value - 0.5) / figure.height * rows)
    canvas:line(left - 1 - TICK, y, left - 1, y)
    canvas:text(left - TICK - 7, y, tick.text, { anchor = 1 })
  end
  if scale and right + 18 + BAR <= canvas.width then
    canvas:picture(figure.palette, right + 18, top, BAR, rows)
    for _, tick in ipairs(scale:ticks(math.min(rows / 60, 8))) do
      local x, y = right + 18 + BAR, round(bottom - 1 - scale:fraction(tick.value) * (rows - 1))
      canvas:line(x, y, x + TICK, y)
      canvas:text(x + TICK + 5, y, tick.text, { anchor = 0 })
    end
  end

  local across, down = (left + right) / 2, (top + bottom) / 2
  local room = 2 * math.min(across, canvas.width - across) - 8
  if o.title then canvas:text(across, top - 22, o.title, { anchor = 0.5, size = LARGE, room = room }) end
  if o.xlabel then canvas:text(across, bottom + 41, o.xlabel, { anchor = 0.5, room = room }) end
  if o.ylabel then
    canvas:text(left - width_of(tostring(figure.height)) - 28, down, o.ylabel,
      { anchor = 0.5, is_upright = true, room = 2 * math.min(down, canvas.height - down) - 8 })
  end
  return mf.from_pointer(canvas.bytes, { canvas.height, canvas.width, 3 }, { dtype = "u8", device = "cpu" })
end
