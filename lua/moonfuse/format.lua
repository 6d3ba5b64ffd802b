-- The text of single elements. LuaJIT formats and parses numbers itself, so the C locale has no effect here.
local format = {}

local SIGNIFICAND_BITS = { f16 = 11, bf16 = 8, f32 = 24, f64 = 53, c64 = 24, c128 = 53 }

-- Whole numbers below this are written out, whatever their dtype's precision.
local WRITTEN_OUT_BELOW = 1e9

--- Whether `value`, which has `bits` significant bits, is the nearest such number to `candidate`.
local function rounds_to(candidate, value, bits)
  local fraction, exponent = math.frexp(candidate)
  return candidate == value or math.abs(fraction - math.ldexp(value, -exponent)) < 2 ^ (-bits - 1)
end

--- The fewest digits that identify the value in its dtype, up to `max_digits`.
local function float_text(value, bits, max_digits)
  if value ~= value then return "nan" end
  if value == math.floor(value) and math.abs(value) < math.max(WRITTEN_OUT_BELOW, 2 ^ bits) then
    return ("%.0f"):format(value)
  end
  for digits = 1, max_digits - 1 do
    local text = ("%." .. digits .. "g"):format(value)
    if rounds_to(tonumber(text), value, bits) then return text end
  end
  return ("%." .. max_digits .. "g"):format(value)
end

---@param value any as `item` gives it
---@param dtype mf.Dtype
---@param max_digits integer significant digits of a float
---@return string
function format.element(value, dtype, max_digits)
  local bits = SIGNIFICAND_BITS[dtype]
  if not bits then
    return type(value) == "number" and ("%.0f"):format(value) or (tostring(value):gsub("U?LL$", ""))
  end
  if type(value) == "number" then return float_text(value, bits, max_digits) end
  local imaginary = float_text(value.im, bits, max_digits)
  return float_text(value.re, bits, max_digits) .. (imaginary:find("^%-") and "" or "+") .. imaginary .. "i"
end

--- Pads the texts of real numbers to one width, with their decimal points in line; others are aligned right.
---@param texts string[]
---@param dtype mf.Dtype
function format.align(texts, dtype)
  local is_real = SIGNIFICAND_BITS[dtype] and not dtype:find("^c")
  local heads, widest_head, widest_tail = {}, 0, 0
  for i, text in ipairs(texts) do
    heads[i] = is_real and #text:match("^[^.e]*") or #text
    widest_head, widest_tail = math.max(widest_head, heads[i]), math.max(widest_tail, #text - heads[i])
  end
  for i, text in ipairs(texts) do
    texts[i] = (" "):rep(widest_head - heads[i]) .. text .. (" "):rep(widest_tail - (#text - heads[i]))
  end
end

return format
