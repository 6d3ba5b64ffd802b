-- The f32 functions as a script reaches them, composed ones included, over the whole range of f32. Each is held
-- to the same function of f64. tests/c/math_sweep_test.c sweeps the primitives far more densely.
local expect = require "support.expect"
local ffi = require "ffi"
local mf = require "moonfuse"

local COUNT, ALLOWED_ULPS = 8191, 4

--- Evenly spaced bit patterns, in which neighbours have like sizes, and then some that are special.
local function every_size()
  local bits = ffi.new("uint32_t[?]", COUNT)
  for i = 0, COUNT - 1 do bits[i] = math.floor(i * 2 ^ 32 / COUNT) end
  local floats = ffi.cast("float *", bits)
  for i, special in ipairs { -1 / math.huge, math.huge, -math.huge, 2 ^ -149, 1, -1, 88.7, -103.9, 2 ^ 17 } do
    floats[i] = special
  end
  return mf.from_pointer(bits, { COUNT }, { dtype = "f32" }):eval()
end

local function ulp_of(size)
  local _, exponent = math.frexp(math.max(size, 2 ^ -126))
  return 2 ^ (exponent - 24)
end

local function error_in_ulps(got, want, least_size)
  if got ~= got or want ~= want then return (got ~= got and want ~= want) and 0 or math.huge end
  if want == 0 and got == 0 then return 1 / got == 1 / want and 0 or math.huge end
  local function bounded(value) return math.max(math.min(value, 2 ^ 128), -2 ^ 128) end
  return math.abs(bounded(got) - bounded(want)) / ulp_of(math.max(math.abs(bounded(want)), least_size))
end

--- One kernel for each dtype computes all of `functions`. `floor(x)` is a size below which errors are absolute.
local function check(functions, floor)
  local x, names, narrow, wide = every_size(), {}, {}, {}
  for name in pairs(functions) do names[#names + 1] = name end
  table.sort(names)
  for i, name in ipairs(names) do narrow[i], wide[i] = functions[name](x), functions[name](x:astype("f64")) end
  mf.eval(narrow)
  mf.eval(wide)
  local inputs = x:totable()
  for i, name in ipairs(names) do
    local got, want = narrow[i]:totable(), wide[i]:totable()
    for j, input in ipairs(inputs) do
      local ulps = error_in_ulps(got[j], want[j], floor and floor(input) or 0)
      if ulps > ALLOWED_ULPS then error(("%s of %a is %a, not %a"):format(name, input, got[j], want[j])) end
    end
  end
end

describe("within 4 ulp over all of f32", function()
  it("are the primitives", function()
    local functions = {}
    local names = "exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh erf rsqrt"
    for name in names:gmatch("%S+") do
      functions[name] = mf[name]
    end
    check(functions)
  end)

  it("are powers, however they are spelt out", function()
    local functions = {}
    for _, exponent in ipairs { -8, -3, -2, -1, -0.5, 0.5, 3, 4, 5, 7, 8, 9, 1.75, -30.5 } do
      functions["power " .. exponent] = function(x) return x ^ exponent end
    end
    check(functions)
  end)

  it("are sigmoid and softplus", function()
    check { sigmoid = mf.nn.sigmoid, softplus = mf.nn.softplus }
  end)

  it("is silu, unless its gate is subnormal", function()
    check({ silu = mf.nn.silu }, function(x) return x < -87 and 2 ^ -119 or 0 end)
  end)

  it("is gelu, as a part of its input", function()
    check({ exact = mf.nn.gelu, approximate = function(x) return mf.nn.gelu(x, { approximate = true }) end },
      function(x) return x < 0 and math.min(-x, 40) / 2 or 0 end)
  end)
end)

describe("a result with a shortcut", function()
  local cases = {
    f32 = function(x) return { x:sin(), x:cos(), x:tan(), x ^ 1.75, x % 0.75, x:floor_div(-0.75) } end,
    f64 = function(x) return { x:sin(), x % 0.75 } end,
    i64 = function(x) return { x % 7, x:floor_div(-7) } end,
  }
  for dtype, results_of in pairs(cases) do
    it("does not depend on whether its neighbours are rare, in " .. dtype, function()
      local usual, mixed = {}, {}
      for i = 1, 203 do
        usual[i] = i * i * 1.37
        mixed[i] = i % 3 == 0 and -2 ^ 60 or usual[i]
      end
      local function run(data) return mf.eval(results_of(mf.tensor(data, { dtype = "f64" }):astype(dtype):eval())) end
      local alone, beside = run(usual), run(mixed)
      for i = 1, #alone do
        local want, got = alone[i]:totable(), beside[i]:totable()
        for j = 3, #want, 3 do want[j] = got[3] end
        expect.identical(got, want)
      end
    end)
  end
end)
