local mf = require "moonfuse"

local function images() return mf.ones(1, 3, 3, 2) end
local function kernel() return mf.ones(2, 2, 2, 1) end
local function convolution(OPTIONS) return images(), kernel(), OPTIONS end
local function pool() return images(), { kernel = 2 } end

return {
  option_keys = { "bias", "depthwise_bias", "mask", "stride", "padding", "dilation", "groups" },
  calls = {
    ["mf.nn.conv2d"] = convolution,
    ["mf.nn.depthwise_conv2d"] = convolution,
    ["mf.nn.separable_conv2d"] = function(OPTIONS) return images(), kernel(), mf.ones(1, 1, 2, 1), OPTIONS end,
    ["mf.nn.deformable_conv2d"] = function(OPTIONS) return images(), kernel(), mf.ones(1, 2, 2, 8), OPTIONS end,
    ["mf.nn.max_pool2d"] = pool,
    ["mf.nn.avg_pool2d"] = pool,
    ["mf.plan.conv2d"] = function() return { input = { 1, 3, 3, 2 }, kernel = { 2, 2, 2, 1 } } end,
  },
}
