-- Convolution on a GPU against plain loops, in the shapes of real networks, for which cuDNN has special kernels.
local cudnn = require "support.cudnn"
local expect = require "support.expect"
local mf = require "moonfuse"

if mf.device() == "cpu" then return end

local LAYERS = {
  { { 2, 14, 14, 32 }, { 3, 3, 32, 64 }, { padding = 1 } },
  { { 2, 23, 24, 3 }, { 7, 7, 3, 16 }, { stride = 2, padding = 3 } },
  { { 3, 14, 14, 16 }, { 3, 3, 16, 40 }, { stride = 2, padding = { 0, 0, 1, 1 } } },
  { { 2, 14, 14, 32 }, { 1, 1, 32, 64 }, { stride = 2 } },
  { { 2, 9, 12, 32 }, { 3, 3, 8, 32 }, { groups = 4, padding = { 2, 1 }, dilation = { 2, 1 } } },
}

local function filled(shape, value) return (cudnn.drawn(shape, function() return value end)) end

describe("with cuDNN, if it is installed,", function()
  before_each(function() math.randomseed(7) end)

  for _, dtype in ipairs { "f32", "f16", "bf16", "f64" } do
    it("layers and their gradients are exact on small integers in " .. dtype, function()
      for _, layer in ipairs(LAYERS) do cudnn.check(layer[1], layer[2], layer[3], { dtype = dtype }) end
    end)
  end

  it("f32 keeps the digits that TF32 would lose", function()
    local fine = 1 + 2 ^ -12
    local y = mf.nn.conv2d(filled({ 4, 16, 16, 64 }, fine), filled({ 3, 3, 64, 64 }, 1))
    expect.equal(y, filled({ 4, 14, 14, 64 }, 576 * fine))
  end)

  it("a NaN reaches only the windows that hold it", function()
    local pixels, spoilt = filled({ 1, 16, 16, 16 }, 1):totable(), 0
    pixels[1][8][8][1] = 0 / 0
    local y = mf.nn.conv2d(mf.tensor(pixels), filled({ 3, 3, 16, 16 }, 1)):eval()
    for _, value in ipairs(y:flatten():totable()) do spoilt = spoilt + (value ~= value and 1 or 0) end
    expect.equal(spoilt, 3 * 3 * 16)
  end)

  it("a run repeats to the bit", function()
    local function draw(shape) return (cudnn.drawn(shape, math.random)) end
    local x, w, dy = draw { 8, 14, 14, 16 }, draw { 3, 3, 16, 16 }, draw { 8, 12, 12, 16 }
    local first = { cudnn.three_forms(x, w, dy) }
    for i, again in ipairs { cudnn.three_forms(x, w, dy) } do expect.equal(again, first[i]) end
  end)

  it("a compiled function follows its batch", function()
    local options, n = { stride = 2, padding = { 0, 0, 1, 1 } }, mf.variable("n", 1, 64)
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
