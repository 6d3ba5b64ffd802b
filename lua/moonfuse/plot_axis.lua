-- An axis: where a value falls on it, and round values to mark.

---@class mf.Axis
---@field low number
---@field high number
---@field is_log boolean? whether values are given as their logarithms
local Axis = {}
Axis.__index = Axis

local LARGEST = 1.7976931348623157e308

--- A range that can be divided: nothing becomes 0..1, and a single value gets room on both sides.
---@param low number
---@param high number
---@param is_log boolean?
---@return mf.Axis
function Axis.new(low, high, is_log)
  if low > high then low, high = 0, 1 end
  local size = math.max(math.abs(low), math.abs(high))
  if high - low <= math.max(size * 1e-14, 1e-300) then
    local room = (size < 1e-290 or is_log) and 1 or size / 10
    low, high = math.max(low - room, -LARGEST), math.min(high + room, LARGEST)
  end
  return setmetatable({ low = low, high = high, is_log = is_log }, Axis)
end

--- From 0 at `low` to 1 at `high`. Halves, since the difference of two doubles may overflow.
---@param value any a number or a tensor
---@return any
function Axis:fraction(value) return (value / 2 - self.low / 2) / (self.high / 2 - self.low / 2) end

---@param fraction number
---@return number
function Axis:value(fraction) return self.low * (1 - fraction) + self.high * fraction end

local function round_ticks(low, high, count, least_step)
  local rough = math.max(high / count - low / count, least_step)
  local exponent = math.floor(math.log10(rough))
  local leading = rough / 10 ^ exponent
  if leading > 7 then exponent, leading = exponent + 1, 1 end
  local step = (leading > 3 and 5 or leading > 1.4 and 2 or 1) * 10 ^ exponent
  local magnitude = math.floor(math.log10(math.max(math.abs(low), math.abs(high))))
  local format = magnitude < 7 and magnitude > -5 and ("%%.%df"):format(math.max(-exponent, 0))
    or ("%%.%de"):format(math.max(magnitude - exponent, 0))
  -- Data that peaks at 0.9999 still gets a mark at 1.
  local ticks, slack, most = {}, (high / step - low / step) / 250, math.floor(LARGEST / step)
  for i = math.max(math.ceil(low / step - slack), -most), math.min(math.floor(high / step + slack), most) do
    ticks[#ticks + 1] = i == 0 and { value = 0, text = "0" }
      or { value = i * step, text = format:format(i * step):gsub("e%+?(%-?)0?", "e%1") }
  end
  return ticks
end

--- About `count` marks, in rising order.
---@param count number
---@param are_whole boolean?
---@return { value: number, text: string }[]
function Axis:ticks(count, are_whole)
  count = math.max(count, 3)
  if not self.is_log then return round_ticks(self.low, self.high, count, are_whole and 1 or 0) end
  local ticks
  if self.high - self.low >= 2 then
    ticks = round_ticks(self.low, self.high, count, 1)
    for _, tick in ipairs(ticks) do
      tick.text = math.abs(tick.value) > 3 and "1e" .. tick.text or tostring(10 ^ tick.value)
    end
  elseif self.high - self.low >= 1 then
    ticks = {}
    for exponent = math.floor(self.low), self.high do
      for _, leading in ipairs(count >= 2.5 * (self.high - self.low) and { 1, 2, 5 } or { 1, 3 }) do
        local value = exponent + math.log10(leading)
        local text = math.abs(exponent) > 3 and leading .. "e" .. exponent or tostring(leading * 10 ^ exponent)
        if value >= self.low and value <= self.high then ticks[#ticks + 1] = { value = value, text = text } end
      end
    end
  else
    local powers = Axis.new(10 ^ self.low, math.min(10 ^ self.high, LARGEST))
    ticks = {}
    for _, tick in ipairs(powers:ticks(count)) do
      tick.value = tick.value > 0 and math.log10(tick.value) or -math.huge
      if tick.value >= self.low and tick.value <= self.high then ticks[#ticks + 1] = tick end
    end
  end
  return ticks
end

--- About `count` marks among the indices from 1 to `size`.
---@param size integer
---@param count number
---@return { value: number, text: string }[]
function Axis.index_ticks(size, count)
  local ticks = size == 1 and {} or Axis.new(1, size):ticks(count, true)
  if ticks[1] and ticks[1].value < 1 then table.remove(ticks, 1) end
  if ticks[1] and ticks[#ticks].value > size then table.remove(ticks) end
  return ticks[1] and ticks or { { value = 1, text = "1" } }
end

return Axis
