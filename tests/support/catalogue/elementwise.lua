-- Elementwise operations, by the C library's functions on doubles.
local bit = require "bit"
local ffi = require "ffi"
local matrix = require "support.catalogue.matrix"
local mf = require "moonfuse"

ffi.cdef [[
  double exp2(double), expm1(double), log2(double), log1p(double), erf(double), erfc(double), rint(double);
  double trunc(double), pow(double, double), fmod(double, double), copysign(double, double);
]]
local libm = ffi.load("libm.so.6")

local cases = {}

local function add(name, f, case)
  case = case or {}
  case.name, case.define = name, matrix.by_element(f)
  cases[#cases + 1] = case
end

local function unary(name, f, case)
  local op = name:find("^nn%.") and mf.nn[name:sub(4)] or mf[name]
  add(name, function(a) return f(a) end, case)
  cases[#cases].run = function(x) return op(x) end
end

local function binary(name, f, case)
  add(name, f, case)
  cases[#cases].run = mf[name]
end

for name in ("abs sqrt exp log log10 sin cos tan asin acos atan sinh cosh tanh floor ceil"):gmatch("%S+") do
  unary(name, math[name], { is_sample = name == "sin" })
end
for name in ("exp2 expm1 log2 log1p erf trunc"):gmatch("%S+") do unary(name, libm[name]) end
unary("round", libm.rint)
unary("neg", function(a) return -a end)
unary("sign", function(a) return a > 0 and 1 or a < 0 and -1 or math.abs(a) end)
unary("square", function(a) return a * a end)
unary("rsqrt", function(a) return 1 / math.sqrt(a) end)
unary("isnan", function(a) return a ~= a end)
unary("isinf", function(a) return math.abs(a) == math.huge end)
unary("isfinite", function(a) return math.abs(a) < math.huge end)
unary("logical_not", function(a) return a == 0 end)
for _, name in ipairs { "copy", "stop_gradient", "eval" } do unary(name, function(a) return a end) end
unary("zeros_like", function() return 0 end)
unary("ones_like", function() return 1 end)

local function sigmoid(a) return 1 / (1 + math.exp(-a)) end

unary("nn.relu", function(a) return matrix.max(a, 0) end, { has_any_zero = true })
unary("nn.sigmoid", sigmoid)
unary("nn.silu", function(a) return a == -math.huge and -0.0 or a * sigmoid(a) end)
unary("nn.softplus", function(a) return libm.log1p(math.exp(a)) end)
unary("nn.gelu", function(a) return a == -math.huge and -0.0 or a * libm.erfc(-a / math.sqrt(2)) / 2 end)
add("nn.leaky_relu", function(a) return a > 0 and a or a / 4 end,
  { run = function(x) return mf.nn.leaky_relu(x, 0.25) end })
add("nn.dropout", function(a) return a end, { run = function(x) return mf.nn.dropout(x, 0) end })

-- As Python's divmod, but with IEEE's results for a divisor of 0.
local function divide(a, b)
  local rest = libm.fmod(a, b)
  if b == 0 then return a / b, rest end
  local quotient = libm.rint((a - rest) / b)
  if rest ~= 0 and (rest < 0) ~= (b < 0) then quotient, rest = quotient - 1, rest + b end
  return libm.copysign(quotient, a / b), libm.copysign(rest, b)
end

local ARITHMETIC = {
  { "add", function(a, b) return a + b end },
  { "sub", function(a, b) return a - b end },
  { "mul", function(a, b) return a * b end },
  { "div", function(a, b) return a / b end },
}
for _, row in ipairs(ARITHMETIC) do
  local write = mf[row[1] .. "_"]
  binary(row[1], row[2], { is_sample = row[1] == "div" })
  add(row[1] .. "_", row[2], { run = function(x, y) return write(x:copy(), y) end })
end
binary("floor_div", divide)
binary("mod", function(a, b) return select(2, divide(a, b)) end, { is_sample = true })
binary("pow", libm.pow)
binary("atan2", math.atan2)
binary("minimum", matrix.min)
binary("maximum", matrix.max, { is_sample = true })
binary("eq", function(a, b) return a == b end)
binary("ne", function(a, b) return a ~= b end)
binary("lt", function(a, b) return a < b end, { is_sample = true })
binary("le", function(a, b) return a <= b end)
binary("gt", function(a, b) return a > b end)
binary("ge", function(a, b) return a >= b end)
binary("logical_and", function(a, b) return a ~= 0 and b ~= 0 end)
binary("logical_or", function(a, b) return a ~= 0 or b ~= 0 end)
binary("logical_xor", function(a, b) return (a ~= 0) ~= (b ~= 0) end)

local function composed(name, run, f) add(name, f, { run = run }) end

composed("assign_", function(x, y) return x:copy():assign_(y) end, function(_, b) return b end)
composed("fill_", function(x) return x:copy():fill_(3) end, function() return 3 end)
composed("full_like", function(x) return x:full_like(3) end, function() return 3 end)
composed("to", function(x) return x:to("cpu"):to(x:device()) end, function(a) return a end)
composed("tensor", function(x) return mf.tensor(x) end, function(a) return a end)
composed("where", function(x, y) return mf.where(x:lt(y), x, y) end, function(a, b) return a < b and a or b end)
composed("clip", function(x, y) return x:clip(y, 2) end, function(a, b) return matrix.min(matrix.max(a, b), 2) end)

local function widened(x) return x:dtype() == "f64" and x or x:astype("f32") end
local function joined(x, y) return mf.complex(widened(x), widened(y)) end

composed("complex", function(x, y) return joined(x, y):eval():real() end, function(a) return a end)
composed("real", function(x, y) return joined(x, y):real() end, function(a) return a end)
composed("imag", function(x, y) return joined(x, y):imag() end, function(_, b) return b end)
composed("conj", function(x, y) return joined(x, y):conj():imag() end, function(_, b) return -b end)
composed("angle", function(x, y) return joined(x, y):angle() end, function(a, b) return math.atan2(b, a) end)

local function whole(a)
  if a ~= a then return 0 end
  return math.max(-2 ^ 31, math.min(2 ^ 31 - 1, libm.trunc(a))) + 0
end

local function on_integers(name, f)
  composed(name, function(x, y) return mf[name](x:astype("i32"), y:astype("i32")) end,
    function(a, b) return f(whole(a), whole(b)) end)
end

composed("astype", function(x) return x:astype("i32") end, whole)
composed("bit_not", function(x) return x:astype("i32"):bit_not() end, function(a) return bit.bnot(whole(a)) end)
on_integers("bit_and", bit.band)
on_integers("bit_or", bit.bor)
on_integers("bit_xor", bit.bxor)
on_integers("shift_left", function(a, b) return b >= 0 and b < 32 and bit.lshift(a, b) or 0 end)
on_integers("shift_right", function(a, b) return bit.arshift(a, b >= 0 and b < 32 and b or 31) end)

return cases
