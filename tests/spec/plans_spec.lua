-- Plans for products and transforms, against sums written out in Lua.
local dtypes = require "support.dtypes"
local expect = require "support.expect"
local mf = require "moonfuse"
local values = require "support.values"

local complex = values.complex

local function filled(list, dtype, options) return mf.buffer(#list, dtype, options):write(list) end

local function is_complex(dtype) return dtypes.info[dtype].kind == "complex" end

--- Small whole numbers, which every dtype holds and multiplies exactly.
local function draw(count, dtype)
  local list = {}
  for i = 1, count do
    list[i] = is_complex(dtype) and complex(math.random(-3, 3), math.random(-3, 3)) or math.random(-3, 3)
  end
  return list
end

local function parts(z)
  if type(z) == "number" then return z, 0 end
  return z.re, z.im
end

--- sum + x * y
local function add_product(sum, x, y)
  local re, im = parts(sum)
  local a, b = parts(x)
  local c, d = parts(y)
  return complex(re + a * c - b * d, im + a * d + b * c)
end

local function product(o, a, b, c, alpha, beta)
  local result = {}
  for at = 0, #c - 1 do
    local matrix, row, column = math.floor(at / (o.m * o.n)), math.floor(at / o.n) % o.m, at % o.n
    local sum = 0
    for i = 0, o.k - 1 do
      sum = add_product(sum, a[1 + matrix * o.m * o.k + (o.transpose_a and i * o.m + row or row * o.k + i)],
        b[1 + matrix * o.k * o.n + (o.transpose_b and column * o.k + i or i * o.n + column)])
    end
    sum = add_product(add_product(0, alpha, sum), beta, c[at + 1])
    result[at + 1] = is_complex(o.dtype) and sum or sum.re
  end
  return result
end

describe("a matmul plan", function()
  for _, dtype in ipairs { "f16", "bf16", "f32", "f64", "c64", "c128" } do
    it("multiplies " .. dtype .. " in every layout, with and without factors", function()
      math.randomseed(1)
      local stream = mf.stream()
      local alpha, beta = is_complex(dtype) and complex(1, -2) or 2, is_complex(dtype) and complex(0, 3) or -3
      for _, sizes in ipairs { { 3, 5, 4, 1 }, { 2, 3, 7, 3 }, { 1, 4, 3, 2 }, { 4, 1, 3, 1 }, { 1, 1, 1, 1 } } do
        for layout = 0, 3 do
          local m, n, k, batch = unpack(sizes)
          local o = { m = m, n = n, k = k, batch = batch, dtype = dtype }
          o.transpose_a, o.transpose_b = layout % 2 == 1, layout >= 2
          local a, b, c = draw(batch * m * k, dtype), draw(batch * k * n, dtype), draw(batch * m * n, dtype)
          local plan, left, right, result = mf.plan.matmul(o), filled(a, dtype), filled(b, dtype), filled(c, dtype)
          plan:run(left, right, result, { alpha = alpha, beta = beta, stream = stream })
          expect.equal(result:read(), product(o, a, b, c, alpha, beta), tostring(plan))
          plan:run(left, right, result, { alpha = alpha })
          expect.equal(result:read(), product(o, a, b, c, alpha, 0), tostring(plan))
          plan:run(left, right, result)
          expect.equal(result:read(), product(o, a, b, c, 1, 0), tostring(plan))
        end
      end
    end)
  end

  it("accumulates halves in f32, and does not read c without a beta", function()
    local ones = {}
    for i = 1, 4096 do ones[i] = 1 end
    for _, dtype in ipairs { "f16", "bf16", "f32" } do
      local x, c = filled(ones, dtype), filled({ 0 / 0 }, dtype)
      mf.plan.matmul { m = 1, n = 1, k = #ones, dtype = dtype }:run(x, x, c)
      expect.equal(c:read(), { #ones })
    end
  end)

  it("takes pinned buffers, counts a launch and appears in a profile", function()
    local plan = mf.plan.matmul { m = 1, n = 1, k = 2 }
    local x, c = filled({ 3, 4 }, "f32", { pinned = true }), mf.buffer(1, { pinned = true })
    assert.equal(1, expect.count("launches", function() plan:run(x, x, c) end))
    expect.equal(c:read(), { 25 })
    assert.matches("matmul", tostring(mf.profile(function() plan:run(x, x, c, { stream = mf.stream() }) end)))
    assert.equal("matmul plan [1, 2] by [2, 1] f32, batch 1, on " .. mf.device(), tostring(plan))
  end)

  it("refuses impossible descriptions", function()
    local function refuses(code, fields, changes)
      local options = { m = 2, n = 2, k = 2 }
      for key, value in pairs(changes) do options[key] = value end
      fields.op = "plan.matmul"
      expect.error(code, fields, function() mf.plan.matmul(options) end)
    end
    for _, size in ipairs { "m", "n", "k", "batch" } do refuses("INVALID_DIMENSION", { dim = 0 }, { [size] = 0 }) end
    refuses("LIMIT_EXCEEDED", { what = "k", limit = 2 ^ 31 - 1, actual = 2 ^ 31 }, { k = 2 ^ 31 })
    refuses("ALLOCATION_OVERFLOW", { elements = 2 ^ 62, element_bytes = 4 }, { batch = 2 ^ 60 })
    refuses("FLOAT_REQUIRED", { operand = "dtype", dtype = "i32" }, { dtype = "i32" })
    refuses("INVALID_ARGUMENT", { param = "tf32" }, { tf32 = 1 })
  end)

  it("refuses operands that do not fit, and leaves c alone", function()
    local plan, other = mf.plan.matmul { m = 2, n = 2, k = 2 }, mf.context { device = "cpu" }
    local x, c = mf.buffer(4), filled { 1, 2, 3, 4 }
    for position, operand in ipairs { "a", "b", "c" } do
      local function run_with(buffer)
        local operands = { x, x, c }
        operands[position] = buffer
        return function() plan:run(unpack(operands)) end
      end
      expect.error("LENGTH_MISMATCH", { op = "run", operand = operand, expected = 4, actual = 5 },
        run_with(mf.buffer(5)))
      expect.error("TYPE_MISMATCH", { operand = operand, expected = "f32", actual = "f64" },
        run_with(mf.buffer(4, "f64")))
      expect.error("DEVICE_MISMATCH", { expected = mf.device(), actual = "cpu" },
        run_with(mf.buffer(4, { device = other })))
      expect.error("INVALID_ARGUMENT", { param = operand, expected = "a buffer" }, run_with(mf.ones(4)))
    end
    expect.error("INVALID_ARGUMENT", { param = "c", value = "a" }, function() plan:run(c, x, c) end)
    expect.error("INVALID_ARGUMENT", { param = "c", value = "b" }, function() plan:run(x, c, c) end)
    expect.error("TYPE_MISMATCH", { operand = "beta" }, function() plan:run(x, x, c, { beta = complex(0, 1) }) end)
    expect.error("DEVICE_MISMATCH", {}, function() plan:run(x, x, c, { stream = mf.stream { device = other } }) end)
    expect.equal(c:read(), { 1, 2, 3, 4 })
    other:close()
  end)
end)

--- The discrete Fourier transform of each signal in a flat list, with `kept` values on the last axis.
local function dft(list, shape, sign, kept)
  local volume, result = 1, {}
  for _, size in ipairs(shape) do volume = volume * size end
  for at = 0, #list - 1 do
    local sum, first = 0, at - at % volume
    for i = 0, volume - 1 do
      local turns, stride = 0, 1
      for axis = #shape, 1, -1 do
        local size = shape[axis]
        turns, stride = turns + (math.floor(at / stride) % size) * (math.floor(i / stride) % size) / size, stride * size
      end
      local angle = sign * 2 * math.pi * turns
      sum = add_product(sum, list[first + i + 1], complex(math.cos(angle), math.sin(angle)))
    end
    if at % shape[#shape] < (kept or math.huge) then result[#result + 1] = sum end
  end
  return result
end

describe("an FFT plan", function()
  for real, spectral in pairs { f32 = "c64", f64 = "c128" } do
    it("transforms " .. real .. " in every way, and keeps its input", function()
      math.randomseed(2)
      local tolerance = 1000 * dtypes.info[real].epsilon
      for case, sizes in ipairs { { 1, 1 }, { 1, 8 }, { 3, 7 }, { 2, 3, 4 }, { 2, 2, 3, 5 } } do
        local batch, shape, volume = sizes[1], { unpack(sizes, 2) }, 1
        for _, size in ipairs(shape) do volume = volume * size end
        local options = { stream = case % 2 == 1 and mf.stream() or nil }
        local function check(kind, inverse, input, input_dtype, want, output_dtype)
          local plan = mf.plan.fft { shape = shape, batch = batch, type = kind, dtype = real, inverse = inverse }
          local source, target = filled(input, input_dtype), mf.buffer(#want, output_dtype)
          local before = source:read()
          plan:run(source, target, options)
          expect.close(target:read(), want, tolerance, tostring(plan))
          expect.equal(source:read(), before, "the input of " .. tostring(plan))
          if kind ~= "c2c" then return end
          plan:run(source, source, options)
          expect.close(source:read(), want, tolerance, "in place, " .. tostring(plan))
        end
        local z, x, scaled = draw(batch * volume, spectral), draw(batch * volume, real), {}
        for i, value in ipairs(x) do scaled[i] = value * volume end
        local half = dft(x, shape, -1, math.floor(shape[#shape] / 2) + 1)
        check("c2c", false, z, spectral, dft(z, shape, -1), spectral)
        check("c2c", true, z, spectral, dft(z, shape, 1), spectral)
        check("r2c", nil, x, real, half, spectral)
        check("c2r", true, half, spectral, scaled, real)
      end
    end)
  end

  it("keeps the input of an inverse real transform that takes several passes", function()
    local x = mf.random.normal { 48, 50 }
    local spectrum, copy, signal = mf.buffer(48 * 26, "c64"), mf.buffer(48 * 26, "c64"), mf.buffer(48 * 50):write(x)
    mf.plan.fft { shape = { 48, 50 }, type = "r2c" }:run(signal, spectrum)
    copy:write(spectrum)
    mf.plan.fft { shape = { 48, 50 }, type = "c2r" }:run(spectrum, signal)
    expect.equal(spectrum:read(), copy:read())
    expect.close(signal:tensor(48, 50) / (48 * 50), x, 1e-4)
  end)

  it("outlasts its place in the cache, and a reclaim", function()
    local plan, z = mf.plan.fft { shape = 2 }, filled({ 1, 2 }, "c64")
    for size = 3, 80 do mf.plan.fft { shape = size }:free() end
    mf.reclaim()
    plan:run(z, z)
    expect.equal(z:read(), { complex(3, 0), complex(-1, 0) })
    assert.matches("fft", tostring(mf.profile(function() plan:run(z, z) end)))
    assert.equal("FFT plan c2c [2] f32, batch 1, on " .. mf.device(), tostring(plan))
  end)

  it("refuses impossible descriptions", function()
    for _, case in ipairs {
      { "INVALID_DIMENSION", { dim = 0 }, { shape = { 4, 0 } } },
      { "INVALID_DIMENSION", { dim = -1 }, { shape = 4, batch = -1 } },
      { "RANK_MISMATCH", { operand = "shape", min = 1, actual = 0 }, { shape = {} } },
      { "LIMIT_EXCEEDED", { what = "rank", limit = 3, actual = 4 }, { shape = { 2, 2, 2, 2 } } },
      { "ALLOCATION_OVERFLOW", { elements = 2 ^ 80, element_bytes = 8 }, { shape = { 2 ^ 40, 2 ^ 40 } } },
      { "OUT_OF_MEMORY", { device = "cpu" }, { shape = 2 ^ 53, device = "cpu" } },
      { "FLOAT_REQUIRED", { operand = "dtype", dtype = "i32" }, { shape = 4, dtype = "i32" } },
      { "FLOAT_REQUIRED", { operand = "dtype", dtype = "c64" }, { shape = 4, dtype = "c64" } },
      { "INVALID_ARGUMENT", { param = "type", value = "r2r" }, { shape = 4, type = "r2r" } },
      { "CONFLICTING_OPTIONS", { options = "type, inverse" }, { shape = 4, type = "r2c", inverse = true } },
    } do
      case[2].op = "plan.fft"
      expect.error(case[1], case[2], function() mf.plan.fft(case[3]) end)
    end
  end)

  it("refuses operands that do not fit", function()
    local plan, signal = mf.plan.fft { shape = 4, batch = 2, type = "r2c" }, mf.buffer(8)
    expect.error("LENGTH_MISMATCH", { operand = "input", expected = 8, actual = 4 },
      function() plan:run(mf.buffer(4), mf.buffer(6, "c64")) end)
    expect.error("LENGTH_MISMATCH", { operand = "output", expected = 6, actual = 8 },
      function() plan:run(signal, mf.buffer(8, "c64")) end)
    expect.error("TYPE_MISMATCH", { operand = "output", expected = "c64", actual = "f32" },
      function() plan:run(signal, signal) end)
  end)
end)
