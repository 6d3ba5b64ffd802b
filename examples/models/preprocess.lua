-- What timm does to a picture before a model sees it: resize the shorter side, crop the centre, and normalise.
-- Resizing is a matrix product on each axis, with Pillow's bicubic weights and rounding.
local mf = require "moonfuse"

-- Pillow's weights are multiples of the inverse of this, so sums of them are exact in f64.
local PRECISION = 2 ^ 22

local function cubic(distance)
  local x = math.abs(distance)
  if x < 1 then return (1.5 * x - 2.5) * x * x + 1 end
  return x < 2 and (((x - 5) * x + 8) * x - 4) * -0.5 or 0
end

--- Half of a margin, rounded to even as in Python.
local function half(margin) return math.floor(margin / 2) + (margin % 4 == 3 and 1 or 0) end

--- The weights [cropped, size] that scale an axis to `resized`, and keep the middle.
local function resampling(size, resized, cropped, device)
  local scale, rows = size / resized, {}
  -- Shrinking widens the filter, which averages away detail that would alias.
  local width = math.max(scale, 1)
  for i = 1, cropped do
    local centre, row, total = (half(resized - cropped) + i - 0.5) * scale, {}, 0
    for j = 1, size do
      row[j] = cubic((j - 0.5 - centre) / width)
      total = total + row[j]
    end
    for j = 1, size do row[j] = math.floor(row[j] / total * PRECISION + 0.5) / PRECISION end
    rows[i] = row
  end
  return mf.tensor(rows, { dtype = "f64", device = device })
end

local function to_levels(x) return (x + 0.5):floor():clip(0, 255) end

--- The input of a model, for one picture.
---@param picture mf.Tensor u8 [H, W, C]; grey becomes colour, and alpha is dropped
---@param settings table the pretrained_cfg of a timm model
---@return mf.Tensor input f32 [side, side, 3]
local function preprocess(picture, settings)
  local side, device = settings.input_size[2], picture:device()
  if settings.interpolation ~= "bicubic" or (settings.crop_mode or "center") ~= "center" or settings.crop_pct > 1
    or settings.input_size[3] ~= side then
    error("the model needs preprocessing other than a bicubic resize and a square crop of the centre", 0)
  end
  local height, width, channels = unpack(picture:shape())
  local function weights(size)
    local resized = math.floor(math.floor(side / settings.crop_pct) * size / math.min(height, width))
    return resampling(size, resized, side, device)
  end

  local planes = picture:slice(3, 1, channels < 3 and 1 or 3):permute { 3, 1, 2 }:astype("f64")
  planes = to_levels(planes:matmul(weights(width):t()))
  planes = to_levels(weights(height):matmul(planes))
  return (planes:permute { 2, 3, 1 }:astype("f32") / 255 - settings.mean) / settings.std
end

return preprocess
