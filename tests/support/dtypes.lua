-- What each dtype can hold, stated without the library.
local dtypes = {}

dtypes.names = {
  "bool", "u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64", "c64", "c128",
}

-- `digits` is the precision in bits, and 2^`lowest` the smallest subnormal.
local function float(digits, lowest, highest)
  return { kind = "float", digits = digits, epsilon = 2 ^ (1 - digits), lowest = lowest, highest = highest }
end

local function complex(part_name, part)
  return { kind = "complex", part = part_name, digits = part.digits, epsilon = part.epsilon, lowest = part.lowest }
end

local info = {
  bool = { kind = "bool" },
  f16 = float(11, -24, 15),
  bf16 = float(8, -133, 127),
  f32 = float(24, -149, 127),
  f64 = float(53, -1074, 1023),
}
info.c64, info.c128 = complex("f32", info.f32), complex("f64", info.f64)
for _, bits in ipairs{ 8, 16, 32, 64 } do
  info["u" .. bits] = { kind = "integer", bits = bits, min = 0, max = 2 ^ bits - 1 }
  info["i" .. bits] = { kind = "integer", bits = bits, min = -2 ^ (bits - 1), max = 2 ^ (bits - 1) - 1 }
end
dtypes.info = info

function dtypes.is_half(dtype)
  return dtype == "f16" or dtype == "bf16"
end

--- The nearest value of a float dtype, with ties to even.
function dtypes.round(number, dtype)
  if dtype == "f64" or number == 0 or number ~= number or math.abs(number) == math.huge then return number end
  local format = info[dtype]
  local _, exponent = math.frexp(number)
  local step = 2 ^ math.max(exponent - format.digits, format.lowest)
  local steps = math.abs(number) / step
  local nearest = math.floor(steps + 0.5)
  if nearest - steps == 0.5 and nearest % 2 == 1 then nearest = nearest - 1 end
  local size = nearest * step
  if size >= 2 ^ (format.highest + 1) then size = math.huge end
  return number < 0 and -size or size
end

return dtypes
