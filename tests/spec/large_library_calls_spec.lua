-- Products and transforms against their definitions in plain Lua, at sizes that threads share, that a GPU
-- takes in several batches, and that fixtures would be too large for.
local mf = require "moonfuse"
local expect = require "support.expect"
local values = require "support.values"

-- An array is `{shape=, re=, im=}` with flat row-major parts. Its values are small whole numbers, so that
-- products add up exactly in any order.
local state = 1
local function random_array(shape, is_complex)
  local array = { shape = shape, re = {}, im = {} }
  for i = 1, values.numel(shape) do
    state = state * 48271 % 2147483647
    array.re[i] = state % 7 - 3
    array.im[i] = is_complex and state % 5 - 2 or 0
  end
  return array
end

local PARTS = { c64 = "f32", c128 = "f64" }

local function tensor_of(array, dtype)
  local options = { dtype = PARTS[dtype] or dtype }
  local flat = mf.tensor(array.re, options)
  if PARTS[dtype] then flat = mf.complex(flat, mf.tensor(array.im, options)) end
  return flat:reshape(array.shape):eval()
end

local function expect_array(got, want, dtype, tolerance)
  expect.equal(got:dtype(), dtype, "dtype")
  expect.equal(got:shape(), want.shape, "shape")
  local flat = got:flatten()
  for part, tensor in pairs(PARTS[dtype] and { re = flat:real(), im = flat:imag() } or { re = flat }) do
    for i, value in ipairs(tensor:totable()) do
      local distance = math.abs(value - want[part][i])
      if distance ~= distance or distance > tolerance then
        error(("%s %s[%d] is %s, want %s"):format(dtype, part, i, value, want[part][i]), 2)
      end
    end
  end
end

describe("a large product", function()
  -- a is [batch, m, k], and b is [batch, k, n] or [k, n].
  local function multiply(a, b)
    local batch, m, k, n = a.shape[1], a.shape[2], a.shape[3], b.shape[#b.shape]
    local c = { shape = { batch, m, n }, re = {}, im = {} }
    for row = 0, batch * m - 1 do
      local b_start = #b.shape == 3 and math.floor(row / m) * k * n or 0
      for column = 1, n do
        local re, im = 0, 0
        for i = 1, k do
          local x, y = row * k + i, b_start + (i - 1) * n + column
          re = re + a.re[x] * b.re[y] - a.im[x] * b.im[y]
          im = im + a.re[x] * b.im[y] + a.im[x] * b.re[y]
        end
        c.re[row * n + column], c.im[row * n + column] = re, im
      end
    end
    return c
  end

  -- The same values, as views of memory that is laid out otherwise.
  local function transposed(x)
    return x:t():copy():flatten():eval():reshape(x:t():shape()):t()
  end

  local function inside_a_border(x)
    local widths = {}
    for axis = 1, x:ndim() do widths[axis] = { 1, 2 } end
    local view = x:pad(widths, { value = 99 }):eval()
    for axis = 1, x:ndim() do view = view:slice(axis, 2, -3) end
    return view
  end

  local function check(a_shape, b_shape, dtypes)
    for _, dtype in ipairs(dtypes) do
      local a, b = random_array(a_shape, PARTS[dtype]), random_array(b_shape, PARTS[dtype])
      local want, x, y = multiply(a, b), tensor_of(a, dtype), tensor_of(b, dtype)
      expect_array(x:matmul(y), want, dtype, 0)
      expect_array(transposed(x):matmul(inside_a_border(y)), want, dtype, 0)
      expect_array(inside_a_border(x):matmul(transposed(y)), want, dtype, 0)
    end
  end

  it("of two matrices is exact in every layout", function()
    check({ 1, 141, 110 }, { 110, 127 }, { "f32", "f64", "c64", "c128" })
  end)

  it("of a batch is exact, against its own matrices or one for all", function()
    check({ 3, 70, 120 }, { 3, 120, 69 }, { "f32", "c128" })
    check({ 3, 70, 120 }, { 120, 69 }, { "f32" })
  end)

  it("of more matrices than a GPU's grid holds is exact", function()
    local a, b = random_array { 65540, 1, 9 }, random_array { 65540, 9, 2 }
    expect_array(tensor_of(a, "f32"):matmul(tensor_of(b, "f32")), multiply(a, b), "f32", 0)
  end)

  it("with a vector on either side is exact", function()
    check({ 1, 601, 350 }, { 350, 1 }, { "f32", "c64" })
    check({ 1, 1, 350 }, { 350, 601 }, { "f32", "c64" })
    check({ 1, 1, 20001 }, { 20001, 1 }, { "f64" })
  end)

  it("of halves accumulates in f32", function()
    for _, dtype in ipairs { "f16", "bf16" } do
      local x = mf.ones({ 17, 8192 }, { dtype = dtype }):eval()
      expect.equal(x:matmul(x:t()), values.generate({ 17, 17 }, function() return 8192 end), dtype)
    end
  end)
end)

describe("a large transform", function()
  -- The first `kept` frequencies along one axis.
  local function transform_axis(x, axis, kept)
    local n, inner = x.shape[axis], values.numel { unpack(x.shape, axis + 1) }
    local y, cos, sin = { shape = { unpack(x.shape) }, re = {}, im = {} }, {}, {}
    y.shape[axis] = kept
    for i = 0, n - 1 do cos[i], sin[i] = math.cos(2 * math.pi * i / n), -math.sin(2 * math.pi * i / n) end
    for place = 0, values.numel(y.shape) - 1 do
      local frequency = math.floor(place / inner) % kept
      local first = math.floor(place / inner / kept) * n * inner + place % inner + 1
      local re, im, phase = 0, 0, 0
      for i = first, first + (n - 1) * inner, inner do
        re = re + x.re[i] * cos[phase] - x.im[i] * sin[phase]
        im = im + x.re[i] * sin[phase] + x.im[i] * cos[phase]
        phase = (phase + frequency) % n
      end
      y.re[place + 1], y.im[place + 1] = re, im
    end
    return y
  end

  -- Over every axis but the first, which is the batch.
  local function check(shape, is_complex)
    local signal, axes, sizes = random_array(shape, is_complex), {}, { unpack(shape, 2) }
    local spectrum = signal
    for axis = #shape, 2, -1 do
      local is_halved = axis == #shape and not is_complex
      spectrum = transform_axis(spectrum, axis, is_halved and math.floor(shape[axis] / 2) + 1 or shape[axis])
      axes[axis - 1] = axis
    end
    local forward = is_complex and mf.fft.fftn or mf.fft.rfftn
    local inverse = is_complex and mf.fft.ifftn or mf.fft.irfftn
    for dtype, tolerance in pairs { c64 = 2e-5, c128 = 1e-11 } do
      local signal_dtype = is_complex and dtype or PARTS[dtype]
      local scaled = tolerance * math.sqrt(values.numel(sizes))
      expect_array(forward(tensor_of(signal, signal_dtype), { axes = axes }), spectrum, dtype, scaled)
      local given = tensor_of(spectrum, dtype)
      expect_array(inverse(given, { axes = axes, shape = sizes }), signal, signal_dtype, tolerance)
      expect_array(given, spectrum, dtype, scaled) -- the libraries destroy the input of a real inverse
    end
  end

  for _, shape in ipairs { { 2301, 15 }, { 1, 1031 }, { 1, 256, 256 }, { 3, 131, 101 }, { 2, 37, 18, 35 } } do
    it("of shape " .. table.concat(shape, "x") .. " matches the defining sums, both ways", function()
      check(shape, true)
      check(shape, false)
    end)
  end
end)
