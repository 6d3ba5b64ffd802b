-- Convolutions and pools in plain loops, on flat lists, with their gradients for a given gradient `dy` of the result.
--
-- A case is `{images = {N,H,W,C}, kernel = {KH,KW,C/groups,OC}, stride = {h,w}, dilation = {h,w},
-- padding = {top,left,bottom,right}, groups =}`.
local windows = {}

--- The shape of the result, or nil if the window does not fit.
function windows.result_shape(case)
  local shape = { case.images[1], 0, 0, case.kernel[4] }
  for d = 1, 2 do
    local room = case.images[d + 1] + case.padding[d] + case.padding[d + 2] - (case.kernel[d] - 1) * case.dilation[d]
    if room < 1 then return nil end
    shape[d + 1] = math.ceil(room / case.stride[d])
  end
  return shape
end

local function zeros(count)
  local list = {}
  for i = 1, count do list[i] = 0 end
  return list
end

--- Calls `visit(pixel, tap, image, y, x)` for each tap of each pixel of the result, all counted from 0.
local function each_tap(case, visit)
  local shape, pixel = windows.result_shape(case), 0
  for image = 0, shape[1] - 1 do
    for row = 0, shape[2] - 1 do
      for column = 0, shape[3] - 1 do
        for tap = 0, case.kernel[1] * case.kernel[2] - 1 do
          visit(pixel, tap, image,
            row * case.stride[1] - case.padding[1] + math.floor(tap / case.kernel[2]) * case.dilation[1],
            column * case.stride[2] - case.padding[2] + tap % case.kernel[2] * case.dilation[2])
        end
        pixel = pixel + 1
      end
    end
  end
end

--- What comes before a pixel's channels in the images, or nil outside them.
local function place_of(case, image, y, x)
  local _, height, width, channels = unpack(case.images)
  if y >= 0 and y < height and x >= 0 and x < width then return ((image * height + y) * width + x) * channels end
end

--- Gives `{y =, x =, w =, offsets =}`: the result and the gradients. `offsets` is optional.
function windows.convolve(case, x, w, dy, offsets)
  local out = { y = zeros(#dy), x = zeros(#x), w = zeros(#w), offsets = offsets and zeros(#offsets) }
  local inputs, outputs = case.kernel[3], case.kernel[4]
  -- Gives the gradient by `weight`.
  local function add_terms(pixel, tap, place, weight)
    local slope = 0
    for o = 1, place and outputs or 0 do
      local first, k = place + math.floor((o - 1) / (outputs / case.groups)) * inputs, pixel * outputs + o
      for c = 1, inputs do
        local i, j = first + c, (tap * inputs + c - 1) * outputs + o
        out.y[k] = out.y[k] + weight * x[i] * w[j]
        out.x[i] = out.x[i] + weight * w[j] * dy[k]
        out.w[j] = out.w[j] + weight * x[i] * dy[k]
        slope = slope + x[i] * w[j] * dy[k]
      end
    end
    return slope
  end
  each_tap(case, function(pixel, tap, image, row, column)
    if not offsets then return add_terms(pixel, tap, place_of(case, image, row, column), 1) end
    local pair = 2 * (pixel * case.kernel[1] * case.kernel[2] + tap)
    local at_y, at_x = row + offsets[pair + 1], column + offsets[pair + 2]
    for lower = 0, 1 do
      for right = 0, 1 do
        local down, across = math.abs(1 - lower - at_y % 1), math.abs(1 - right - at_x % 1)
        local place = place_of(case, image, math.floor(at_y) + lower, math.floor(at_x) + right)
        local slope = add_terms(pixel, tap, place, down * across)
        out.offsets[pair + 1] = out.offsets[pair + 1] + slope * across * (2 * lower - 1)
        out.offsets[pair + 2] = out.offsets[pair + 2] + slope * down * (2 * right - 1)
      end
    end
  end)
  return out
end

--- For each element of the result, the positions in the images under its window, in row-major order.
local function members(case)
  local lists, channels = {}, case.images[4]
  each_tap(case, function(pixel, _, image, y, x)
    local place = place_of(case, image, y, x)
    for c = 1, channels do
      local list = lists[pixel * channels + c] or {}
      list[#list + 1] = place and place + c
      lists[pixel * channels + c] = list
    end
  end)
  return lists
end

function windows.max_pool(case, x, dy)
  local out = { y = {}, x = zeros(#x) }
  for k, list in ipairs(members(case)) do
    local best = list[1]
    for _, i in ipairs(list) do best = x[i] > x[best] and i or best end
    out.y[k], out.x[best] = x[best], out.x[best] + dy[k]
  end
  return out
end

function windows.avg_pool(case, x, dy, count_padding)
  local out = { y = zeros(#dy), x = zeros(#x) }
  for k, list in ipairs(members(case)) do
    local divisor = count_padding and case.kernel[1] * case.kernel[2] or #list
    for _, i in ipairs(list) do
      out.y[k], out.x[i] = out.y[k] + x[i] / divisor, out.x[i] + dy[k] / divisor
    end
  end
  return out
end

return windows
