-- The convolutions and pools of mf.nn.
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local errors = require "moonfuse.errors"
local operands = require "moonfuse.operands"
local windows = require "moonfuse.windows"

local beside, report, result = operands.beside, errors.report, call.result

---@class mf.ConvolutionOptions
---@field bias mf.Operand?
---@field stride mf.Pair?
---@field padding mf.Padding?
---@field dilation mf.Pair?

---@class mf.PoolOptions
---@field kernel mf.Pair
---@field stride mf.Pair?
---@field padding mf.Padding?

local convolution = {}

local function images_and_kernel(x, w, kernel_name)
  local images = operands.one(x, "x", operands.context_of(w, kernel_name))
  return images, beside(images, w, kernel_name)
end

local function optional(images, options, key) return operands.optional(images, options[key], key) end

local conv_options = arguments.options("bias", "stride", "padding", "dilation", "groups")

---@param x mf.Operand [N,H,W,C]
---@param w mf.Operand [KH,KW,C/groups,OC]
---@param options (mf.ConvolutionOptions|{ groups: mf.Integer? })?
---@return mf.Tensor
function convolution.conv2d(x, w, options)
  local checked = conv_options(options)
  local images, kernel = images_and_kernel(x, w, "w")
  return result(C.mf_conv2d(images, kernel, optional(images, checked, "bias"), windows.options(checked, 1),
    arguments.integer(checked.groups, "groups", 1), report))
end

local depthwise_options = arguments.options("bias", "stride", "padding", "dilation")

---@param x mf.Operand [N,H,W,C]
---@param w mf.Operand [KH,KW,C,M]
---@param options mf.ConvolutionOptions?
---@return mf.Tensor
function convolution.depthwise_conv2d(x, w, options)
  local checked = depthwise_options(options)
  local images, kernel = images_and_kernel(x, w, "w")
  return result(
    C.mf_depthwise_conv2d(images, kernel, optional(images, checked, "bias"), windows.options(checked, 1), report))
end

local separable_options = arguments.options("depthwise_bias", "bias", "stride", "padding", "dilation")

---@param x mf.Operand [N,H,W,C]
---@param depthwise mf.Operand [KH,KW,C,M]
---@param pointwise mf.Operand [1,1,C*M,OC]
---@param options (mf.ConvolutionOptions|{ depthwise_bias: mf.Operand? })?
---@return mf.Tensor
function convolution.separable_conv2d(x, depthwise, pointwise, options)
  local checked = separable_options(options)
  local images, kernel = images_and_kernel(x, depthwise, "depthwise")
  return result(C.mf_separable_conv2d(images, kernel, beside(images, pointwise, "pointwise"),
    optional(images, checked, "depthwise_bias"), optional(images, checked, "bias"), windows.options(checked, 1),
    report))
end

local deformable_options = arguments.options("mask", "bias", "stride", "padding", "dilation")

---@param x mf.Operand [N,H,W,C]
---@param w mf.Operand [KH,KW,C,OC]
---@param offsets mf.Operand [N,OH,OW,2*KH*KW]
---@param options (mf.ConvolutionOptions|{ mask: mf.Operand? })?
---@return mf.Tensor
function convolution.deformable_conv2d(x, w, offsets, options)
  local checked = deformable_options(options)
  local images, kernel = images_and_kernel(x, w, "w")
  return result(C.mf_deformable_conv2d(images, kernel, beside(images, offsets, "offsets"),
    optional(images, checked, "mask"), optional(images, checked, "bias"), windows.options(checked, 1), report))
end

local max_options = arguments.options("kernel", "stride", "padding")

---@param x mf.Operand [N,H,W,C]
---@param options mf.PoolOptions
---@return mf.Tensor
function convolution.max_pool2d(x, options)
  local checked = max_options(options)
  return result(C.mf_max_pool2d(operands.one(x, "x"), windows.pair(checked.kernel, "kernel"),
    windows.options(checked, checked.kernel), report))
end

local average_options = arguments.options("kernel", "stride", "padding", "count_padding")

---@param x mf.Operand [N,H,W,C]
---@param options mf.PoolOptions|{ count_padding: boolean? }
---@return mf.Tensor
function convolution.avg_pool2d(x, options)
  local checked = average_options(options)
  return result(C.mf_avg_pool2d(operands.one(x, "x"), windows.pair(checked.kernel, "kernel"),
    windows.options(checked, checked.kernel), arguments.flag(checked.count_padding, "count_padding"), report))
end

return call.define_all(convolution)
