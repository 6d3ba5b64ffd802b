-- Convolution on a GPU against the CPU, in the shapes of real networks, for which cuDNN has kernels of their own.
local cudnn = require "support.cudnn"
local expect = require "support.expect"
local mf = require "moonfuse"

if mf.device() == "cpu" then return end

local LAYERS = {
  { { 2, 14, 14, 32 }, { 3, 3, 32, 64 }, { padding = 1 } },
  { { 2, 23, 24, 3 }, { 7, 7, 3, 16 }, { stride = 2, padding = 3 } },
  { { 3, 14, 14, 16 }, { 3, 3, 16, 40 }, { stride = 2, padding = "same" } },
  { { 2, 14, 14, 32 }, { 1, 1, 32, 64 }, { stride = 2 } },
  { { 2, 9, 12, 32 }, { 3, 3, 8, 32 }, { groups = 4, padding = { 2, 1 }, dilation = { 2, 1 } } },
}

describe("with cuDNN, if it is installed,", function()
  for _, dtype in ipairs { "f32", "f16", "bf16", "f64" } do
    it("layers and their gradients are exact on small integers in " .. dtype, function()
      for _, layer in ipairs(LAYERS) do cudnn.check(layer[1], layer[2], layer[3], { dtype = dtype }) end
    end)
  end

  it("f32 keeps the digits that TF32 would lose", function()
    local fine = 1 + 2 ^ -12
    local x, w = mf.full({ 4, 16, 16, 64 }, fine), mf.ones(3, 3, 64, 64)
    local y = mf.nn.conv2d(x, w):to("cpu")
    expect.equal({ y:min():item(), y:max():item() }, { 576 * fine, 576 * fine })
  end)

  it("a NaN reaches only the windows that hold it", function()
    local x = cudnn.small_integers { 1, 16, 16, 16 }
    x[{ 1, 8, 8, 1 }] = 0 / 0
    local y = mf.nn.conv2d(x:to(mf.device()), mf.ones(3, 3, 16, 16)):to("cpu")
    expect.equal(y:isnan():sum():item(), 3 * 3 * 16)
  end)

  it("a run repeats to the bit", function()
    local function draw(shape) return mf.random.normal(shape, { device = "cpu" }):to(mf.device()) end
    local x, w, dy = draw { 8, 14, 14, 16 }, draw { 3, 3, 16, 16 }, draw { 8, 12, 12, 16 }
    local first = { cudnn.three_forms(x, w, dy) }
    for i, again in ipairs { cudnn.three_forms(x, w, dy) } do expect.equal(again, first[i]) end
  end)

  it("a compiled function follows its batch", function()
    local options, n = { stride = 2, padding = "same" }, mf.variable("n", 1, 64)
    local step = mf.compile(function(x, w, dy) return cudnn.three_forms(x, w, dy, options) end,
      { shapes = { { n, 6, 6, 8 }, { 3, 3, 8, 8 }, { n, 3, 3, 8 } } })
    for _, batch in ipairs { 2, 2, 5, 40, 1, 2 } do
      cudnn.check({ batch, 6, 6, 8 }, { 3, 3, 8, 8 }, options, nil, function(x, w, dy) return step(x, w, dy) end)
    end
  end)
end)

describe("MOONFUSE_CUDNN", function()
  it("turns cuDNN off, with the same results", function()
    local context = cudnn.context("off")
    finally(function() context:close() end)
    for _, layer in ipairs(LAYERS) do cudnn.check(layer[1], layer[2], layer[3], { device = context }) end
    assert.equal("missing: MOONFUSE_CUDNN is off", cudnn.info("MOONFUSE_CUDNN=off"))
  end)

  it("takes nothing else but auto", function()
    cudnn.context("auto"):close()
    expect.error("INVALID_ARGUMENT", { param = "MOONFUSE_CUDNN", value = "0" }, function() cudnn.context("0") end)
  end)
end)
