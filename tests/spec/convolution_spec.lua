-- The edges of convolutions and pools: errors, empty and extreme sizes, special values, memory and derivatives.
local mf = require "moonfuse"
local expect = require "support.expect"
local gradients = require "support.gradients"

local nn, ones = mf.nn, mf.ones
local NAN, INF, LIMIT = 0 / 0, math.huge, 2 ^ 31 - 1

local function refuses(op, code, fields, ...)
  local arguments = { ... }
  fields.op = op
  expect.error(code, fields, function() nn[op](unpack(arguments)) end)
end

--- Calls `check(op, arguments)` for every operation. `arguments(images, size, options)` has a window of that size.
local function each_operation(check)
  local function pool(x, size, options)
    options.kernel = size
    return x, options
  end
  for op, arguments in pairs {
    conv2d = function(x, size, options) return x, ones(size[1], size[2], 6, 2), options end,
    depthwise_conv2d = function(x, size, options) return x, ones(size[1], size[2], 6, 1), options end,
    separable_conv2d = function(x, size, options) return x, ones(size[1], size[2], 6, 1), ones(1, 1, 6, 2), options end,
    deformable_conv2d = function(x, size, options)
      return x, ones(size[1], size[2], 6, 2), ones(0, 3, 3, 8), options
    end,
    max_pool2d = pool,
    avg_pool2d = pool,
  } do
    check(op, arguments)
  end
end

describe("a bad argument names itself:", function()
  local x, w, size = ones(1, 4, 4, 6), ones(2, 2, 6, 2), { 2, 2 }

  it("the images, in every operation", function()
    each_operation(function(op, arguments)
      refuses(op, "RANK_MISMATCH", { operand = "x", expected = 4, actual = 3 }, arguments(ones(4, 4, 6), size, {}))
    end)
    refuses("conv2d", "FLOAT_REQUIRED", { operand = "x", dtype = "i32" }, x:astype("i32"), w:astype("u8"))
    refuses("max_pool2d", "FLOAT_REQUIRED", { dtype = "c64" }, x:astype("c64"), { kernel = 2 })
  end)

  it("the window, in every operation", function()
    each_operation(function(op, arguments)
      local function invalid(param, value, window, options)
        refuses(op, "INVALID_ARGUMENT", { param = param, value = value }, arguments(x, window, options))
      end
      invalid("kernel", 0, { 2, 0 }, {})
      invalid("stride", 0, size, { stride = 0 })
      invalid("stride", -1, size, { stride = { 1, -1 } })
      invalid("stride", nil, size, { stride = { 1, 1, 1 } })
      invalid("padding", -1, size, { padding = { 0, 0, 0, -1 } })
      invalid("padding", "full", size, { padding = "full" })
      invalid("dilation", nil, size, { dilation = 0 })
      refuses(op, "INTEGER_CONVERSION", { param = "stride", value = 1.5 }, arguments(x, size, { stride = 1.5 }))
      refuses(op, "KERNEL_LARGER_THAN_INPUT", { input = { 4, 4 }, kernel = { 2, 5 } }, arguments(x, { 2, 5 }, {}))
      refuses(op, "KERNEL_LARGER_THAN_INPUT", { input = { 6, 4 }, kernel = { 7, 2 } },
        arguments(x, { 7, 2 }, { padding = { 1, 0 } }))
      for _, what in ipairs { "padding", "stride" } do
        refuses(op, "LIMIT_EXCEEDED", { what = what, limit = LIMIT, actual = 2 ^ 62 },
          arguments(x, size, { [what] = 2 ^ 62 }))
      end
    end)
  end)

  it("sizes that would overflow", function()
    refuses("conv2d", "KERNEL_LARGER_THAN_INPUT", { kernel = { 5, 3 } }, x, w, { dilation = { 4, 2 } })
    refuses("conv2d", "LIMIT_EXCEEDED", { what = "dilation" }, x, w, { dilation = 2 ^ 62 })
    refuses("conv2d", "KERNEL_LARGER_THAN_INPUT", {}, x, ones(2 ^ 40, 1, 6, 1), { dilation = LIMIT })
    refuses("conv2d", "LIMIT_EXCEEDED", { what = "padding" }, x, ones(2 ^ 40, 1, 6, 1),
      { dilation = LIMIT, padding = "same" })
    refuses("conv2d", "ALLOCATION_OVERFLOW", {}, x, w, { padding = LIMIT })
    refuses("conv2d", "LIMIT_EXCEEDED", { actual = 2 ^ 32 }, ones(1, 2, 2, 2 ^ 30), ones(2, 2, 2 ^ 30, 1))
    refuses("conv2d", "LIMIT_EXCEEDED", { actual = 2 ^ 31 }, x, ones(1, 1, 6, 2 ^ 31))
    refuses("max_pool2d", "LIMIT_EXCEEDED", { what = "kernel" }, ones(1, 1, 2 ^ 32, 1),
      { kernel = { 1, 2 ^ 31 }, stride = 1 })
    refuses("max_pool2d", "KERNEL_LARGER_THAN_INPUT", {}, x, { kernel = 2 ^ 62 })
  end)

  it("kernels, channels and groups", function()
    local channels = { input_channels = 6, kernel_channels = 5 }
    refuses("conv2d", "RANK_MISMATCH", { operand = "w", expected = 4, actual = 2 }, x, ones(6, 2))
    refuses("conv2d", "CHANNEL_MISMATCH", channels, x, ones(1, 1, 5, 1))
    refuses("depthwise_conv2d", "CHANNEL_MISMATCH", channels, x, ones(1, 1, 5, 1))
    refuses("separable_conv2d", "CHANNEL_MISMATCH", channels, x, ones(1, 1, 5, 1), ones(1, 1, 5, 1))
    refuses("deformable_conv2d", "CHANNEL_MISMATCH", channels, x, ones(1, 1, 5, 1), ones(1, 4, 4, 2))
    refuses("conv2d", "CHANNEL_MISMATCH", { input_channels = 6, kernel_channels = 12 }, x, w, { groups = 2 })
    refuses("conv2d", "INVALID_ARGUMENT", { param = "groups", value = 0 }, x, w, { groups = 0 })
    refuses("conv2d", "NOT_DIVISIBLE", { param = "groups", value = 6, divisor = 4 }, x, w, { groups = 4 })
    refuses("conv2d", "NOT_DIVISIBLE", { value = 2, divisor = 3 }, x, ones(1, 1, 2, 2), { groups = 3 })
  end)

  it("the other operands", function()
    local function mismatch(op, operand, expected, actual, ...)
      refuses(op, "SHAPE_MISMATCH", { operand = operand, expected = expected, actual = actual }, x, w, ...)
    end
    local pointwise, offsets = ones(1, 1, 12, 3), ones(1, 3, 3, 8)
    mismatch("conv2d", "bias", { 2 }, { 1, 2 }, { bias = ones(1, 2) })
    mismatch("depthwise_conv2d", "bias", { 12 }, { 6 }, { bias = ones(6) })
    mismatch("separable_conv2d", "pointwise", { 1, 1, 12, 3 }, { 1, 1, 6, 3 }, ones(1, 1, 6, 3))
    mismatch("separable_conv2d", "depthwise_bias", { 12 }, { 3 }, pointwise, { depthwise_bias = ones(3) })
    mismatch("separable_conv2d", "bias", { 3 }, { 12 }, pointwise, { bias = ones(12) })
    mismatch("deformable_conv2d", "offsets", { 1, 3, 3, 8 }, { 3, 3, 8 }, ones(3, 3, 8))
    mismatch("deformable_conv2d", "mask", { 1, 3, 3, 4 }, { 1, 3, 3, 8 }, offsets, { mask = offsets })
    mismatch("deformable_conv2d", "bias", { 2 }, {}, offsets, { bias = 1 })
    refuses("separable_conv2d", "RANK_MISMATCH", { operand = "pointwise", actual = 2 }, x, w, ones(12, 3))
  end)

  it("a pool with a window that holds no pixel", function()
    refuses("max_pool2d", "INVALID_ARGUMENT", { param = "kernel" }, x)
    refuses("avg_pool2d", "INVALID_ARGUMENT", { param = "padding", value = 2 }, x,
      { kernel = { 3, 2 }, padding = { 2, 0, 0, 2 } })
    refuses("max_pool2d", "INVALID_DIMENSION", { dim = 0 }, ones(1, 0, 4, 1), { kernel = 2, padding = 1 })
  end)
end)

describe("convolutions and pools", function()
  it("take an empty batch", function()
    each_operation(function(op, arguments)
      local y = nn[op](arguments(ones(0, 4, 4, 6), { 2, 2 }, { stride = 1 }))
      expect.equal({ y:size(1), y:size(2), y:size(3), y:totable() }, { 0, 3, 3, {} }, op)
    end)
    local gradient = mf.grad(function(w) return nn.conv2d(ones(0, 2, 2, 1), w):sum() end)
    expect.equal(gradient(ones(1, 1, 1, 2)):flatten(), { 0, 0 })
  end)

  it("give the bias where there is nothing to sum", function()
    expect.equal(nn.conv2d(ones(1, 1, 2, 0), ones(1, 1, 0, 2), { bias = { 3, 4 } }):flatten(), { 3, 4, 3, 4 })
    expect.equal(nn.conv2d(ones(1, 0, 0, 1), ones(2, 2, 1, 1), { bias = { 3 }, padding = 1 }):flatten(), { 3 })
    expect.equal(nn.depthwise_conv2d(ones(1, 2, 2, 3), ones(2, 2, 3, 0)):shape(), { 1, 1, 1, 0 })
  end)

  it("take the largest strides, paddings and dilations", function()
    local x, far = mf.range(1, 2):reshape { 1, 1, 1, 2 }, { padding = LIMIT, stride = LIMIT, dilation = LIMIT }
    for _, op in ipairs { nn.conv2d, nn.depthwise_conv2d } do
      local value, gradient = mf.value_and_grad(function(p) return op(p, ones(2, 2, 2, 1), far):sum() end)(x)
      expect.equal({ value, gradient:flatten() }, { 12, { 4, 4 } })
    end
  end)

  it("promote their operands, and read views", function()
    local x = mf.range(1, 8, { dtype = "u8" }):reshape { 1, 2, 2, 2 }:permute { 1, 3, 4, 2 }
    local y = nn.conv2d(x, ones({ 2, 2, 2, 1 }, { dtype = "f64" }):slice(1, 2, 2))
    expect.tensor(y, { dtype = "f64", shape = { 1, 2, 1, 1 }, data = { 14, 22 } })
    local unaligned = mf.range(0, 8):eval():slice(1, 2, 9):reshape { 1, 1, 2, 4 }
    expect.equal(nn.max_pool2d(unaligned, { kernel = { 1, 2 } }):flatten(), { 5, 6, 7, 8 })
  end)

  it("send a maximum's gradient inside the image, and to a NaN", function()
    local x = mf.tensor { -INF, 1, NAN, 2, 2 }:reshape { 1, 1, 5, 1 }
    local function total(p) return nn.max_pool2d(p, { kernel = { 1, 2 }, padding = { 0, 1 } }):sum() end
    expect.equal(mf.grad(total)(x):flatten(), { 1, 0, 1, 1, 0 })
  end)

  it("sample nothing at an offset that is NaN or huge", function()
    local moves = { NAN, 0, 0, NAN, INF, 0, 0, -INF, 1e30, -1e30, 2 ^ 63, 0, 0, -2 ^ 32, 0, 0 }
    local p = { x = ones(1, 1, 8, 1), w = ones(1, 1, 1, 1), offsets = mf.tensor(moves):reshape { 1, 1, 8, 2 } }
    local value, got = mf.value_and_grad(function(q) return nn.deformable_conv2d(q.x, q.w, q.offsets):sum() end)(p)
    expect.equal({ value, got.w:flatten(), got.x:flatten() }, { 1, { 1 }, { 0, 0, 0, 0, 0, 0, 0, 1 } })
    expect.equal(got.offsets:flatten(), { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, -1 })
  end)

  it("sum a half kernel's gradient in f32, across pieces", function()
    local context = mf.context { device = mf.device(), memory_limit = 2 ^ 20 }
    finally(function() context:close() end)
    local half = { dtype = "bf16", device = context }
    -- The first piece brings the sum to where bf16 can no longer count what each later one adds.
    local dy = mf.zeros({ 1, 40, 40, 1 }, half)
    dy[{ 1, {}, 40 }] = 0.25
    dy[{ 1, 1, 1 }] = 256
    local function loss(w) return (nn.conv2d(ones({ 1, 47, 47, 8 }, half), w) * dy):sum() end
    expect.equal(mf.grad(loss)(ones({ 8, 8, 8, 1 }, half)):min(), 266)
  end)

  it("take any batch in one compiled function, but only fixed images", function()
    local n, w = mf.variable("n", 0, 8), ones(2, 2, 2, 3):eval()
    local function f(x)
      local y = nn.max_pool2d(nn.depthwise_conv2d(x, w, { padding = 1 }), { kernel = 2 })
      return nn.deformable_conv2d(y, ones(1, 1, 6, 1), y:slice(4, 1, 2) * 0):sum()
    end
    local gradient = mf.grad(f)
    local compiled = mf.compile(gradient, { shapes = { { n, 3, 3, 2 } } })
    for _, batch in ipairs { 3, 1, 0, 8 } do
      local x = mf.range(1, batch * 18):reshape { batch, 3, 3, 2 }:eval()
      expect.equal(compiled(x), gradient(x))
    end
    expect.error("SYMBOLIC_SHAPE_UNSUPPORTED", { op = "depthwise_conv2d", name = "n" },
      function() mf.compile(f, { shapes = { { 1, n, 3, 2 } } })(ones(1, 3, 3, 2)) end)
  end)

  it("need one launch for single pixels, for depthwise and for a pool", function()
    local x, mixing, spatial = mf.eval(ones(2, 5, 5, 3), ones(1, 1, 3, 2), ones(2, 2, 3, 1))
    expect.equal(expect.count("launches", function() nn.conv2d(x, mixing):eval() end), 1)
    expect.equal(expect.count("launches", function() nn.depthwise_conv2d(x, spatial):eval() end), 1)
    expect.equal(expect.count("launches", function() nn.avg_pool2d(x, { kernel = 5 }):eval() end), 1)
  end)
end)

describe("derivatives match finite differences, to second order:", function()
  local function samples(...)
    local list = {}
    for i, shape in ipairs { ... } do list[i] = gradients.sample(shape, { seed = i }) end
    return list
  end
  local window = { stride = { 2, 1 }, padding = { 1, 0, 0, 1 } }
  local function merged(options)
    for key, value in pairs(window) do options[key] = value end
    return options
  end

  it("conv2d", function()
    gradients.check(function(x, w, bias) return nn.conv2d(x, w, merged { bias = bias, groups = 2, dilation = 2 }) end,
      samples({ 1, 4, 3, 4 }, { 2, 2, 2, 2 }, { 2 }))
  end)

  it("separable_conv2d, and so depthwise_conv2d", function()
    gradients.check(function(x, w, mixing) return nn.separable_conv2d(x, w, mixing, window) end,
      samples({ 1, 3, 3, 2 }, { 2, 2, 2, 2 }, { 1, 1, 4, 2 }))
  end)

  it("deformable_conv2d", function()
    gradients.check(function(x, w, offsets, mask, bias)
      return nn.deformable_conv2d(x, w, offsets, merged { mask = mask, bias = bias })
    end, samples({ 1, 3, 2, 2 }, { 2, 2, 2, 2 }, { 1, 2, 2, 8 }, { 1, 2, 2, 4 }, { 2 }))
  end)

  for _, op in ipairs { "max_pool2d", "avg_pool2d" } do
    it(op, function()
      gradients.check(function(x) return mf.square(nn[op](x, merged { kernel = 3 })) end, samples { 1, 4, 4, 2 })
    end)
  end
end)
