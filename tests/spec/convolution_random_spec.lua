-- Windows of random geometry, and their gradients, against plain loops. The values are small multiples of a
-- quarter, so that every sum is exact in any order.
local mf = require "moonfuse"
local cudnn = require "support.cudnn"
local expect = require "support.expect"
local values = require "support.values"
local windows = require "support.reference.windows"

local nn, random = mf.nn, math.random

local function pick(...) return (select(random(select("#", ...)), ...)) end

local function random_case(channels, outputs, groups, sizes)
  while true do
    local case = {
      images = { random(2, 3), random(sizes or 2, 13), random(sizes or 2, 13), channels },
      kernel = { random(4), random(4), channels / groups, outputs },
      stride = { pick(1, 1, 2, 3, 4), pick(1, 1, 2, 3, 6) },
      dilation = { pick(1, 1, 2, 3, 4), pick(1, 1, 2, 3, 4) },
      padding = { random(0, 4), random(0, 4), random(0, 4), random(0, 4) },
      groups = groups,
    }
    if windows.result_shape(case) then return case end
  end
end

local function plain_case(images, kernel)
  local unit = { 1, 1 }
  return { images = images, kernel = kernel, stride = unit, dilation = unit, padding = { 1, 1, 1, 1 }, groups = 1 }
end

local function sample(shape, largest, unit)
  local list = {}
  for i = 1, values.numel(shape) do list[i] = random(-largest, largest) * (unit or 1) end
  return list
end

--- Compares `f(tensors)` and its gradients with `want`. `lists` and `shapes` have the keys of the gradients.
local function compare(case, f, lists, shapes, dy, want, creation, tolerance)
  local function tensor(list, shape) return mf.tensor(list, creation):reshape(shape) end
  local tensors, weights = {}, tensor(dy, windows.result_shape(case))
  for key, list in pairs(lists) do tensors[key] = tensor(list, shapes[key]) end
  local _, got, y = mf.value_and_grad(function(p)
    local result = f(p)
    return (result * weights):sum(), result
  end)(tensors)
  got.y = y
  expect.equal(y:shape(), windows.result_shape(case))
  for key, list in pairs(want) do
    expect.close(mf.eval(got[key]):flatten(), list, tolerance or 0, values.source(case) .. " " .. key)
  end
end

local function check_convolution(case, creation, deforms, tolerance)
  local result = windows.result_shape(case)
  local shapes = { x = case.images, w = case.kernel }
  local lists, dy = { x = sample(shapes.x, 3), w = sample(shapes.w, 3) }, sample(result, 3)
  local options = { stride = case.stride, dilation = case.dilation, padding = case.padding }
  if deforms then
    shapes.offsets = { result[1], result[2], result[3], 2 * case.kernel[1] * case.kernel[2] }
    lists.offsets = sample(shapes.offsets, pick(6, 40), 0.25)
  else
    options.groups = case.groups
  end
  local function f(p)
    return deforms and nn.deformable_conv2d(p.x, p.w, p.offsets, options) or nn.conv2d(p.x, p.w, options)
  end
  compare(case, f, lists, shapes, dy, windows.convolve(case, lists.x, lists.w, dy, lists.offsets), creation, tolerance)
end

local function check_pools(case, creation, tolerance)
  case.dilation, case.kernel[4] = { 1, 1 }, case.images[4]
  for side = 1, 4 do case.padding[side] = case.padding[side] % case.kernel[2 - side % 2] end
  if not windows.result_shape(case) then return end
  local x, dy = sample(case.images, 2), sample(windows.result_shape(case), 3)
  local options = { kernel = { case.kernel[1], case.kernel[2] }, stride = case.stride, padding = case.padding }
  local function check(pool, want, error)
    compare(case, function(p) return pool(p.x, options) end, { x = x }, { x = case.images }, dy, want, creation, error)
  end
  check(nn.max_pool2d, windows.max_pool(case, x, dy))
  options.count_padding = pick(true, false)
  check(nn.avg_pool2d, windows.avg_pool(case, x, dy, options.count_padding), tolerance or 1e-6)
end

--- Calls `f` with the options that create tensors in a context of its own, which does without cuDNN.
local function in_context(settings, f)
  settings.device = mf.device()
  local context = cudnn.context("off", settings)
  finally(function() context:close() end)
  f { device = context }
end

describe("a random window matches plain loops, gradients included:", function()
  before_each(function() math.randomseed(7) end)

  it("conv2d", function()
    for _ = 1, 25 do check_convolution(random_case(pick(2, 3, 12), random(2, 5), 1)) end
    check_convolution(plain_case({ 1, 3, 2, 41 }, { 3, 3, 41, 37 }))
  end)

  it("conv2d in groups, and with one channel in each", function()
    for _ = 1, 8 do
      local groups, channels = random(2, 3), pick(3, 12, 43)
      check_convolution(random_case(groups * pick(1, 2, 4), groups * random(2, 3), groups))
      check_convolution(random_case(channels, channels, channels))
    end
  end)

  if mf.device() ~= "cpu" then
    it("conv2d without cuDNN", function()
      in_context({}, function(creation)
        for _ = 1, 25 do
          local groups = pick(1, 1, 2, 3)
          check_convolution(random_case(groups * pick(2, 3, 12), groups * random(2, 5), groups), creation)
        end
        creation.dtype = "f16"
        check_convolution(plain_case({ 2, 4, 5, 8 }, { 2, 3, 8, 3 }), creation)
      end)
    end)
  end

  it("conv2d of single pixels", function()
    for groups = 1, 3 do
      local case = plain_case({ 2, 5, 3, 6 }, { 1, 1, 6 / groups, 12 })
      case.padding, case.groups = { 0, 0, 0, 0 }, groups
      check_convolution(case)
    end
  end)

  it("pools, where the first of equal maxima takes the gradient", function()
    for _ = 1, 16 do check_pools(random_case(pick(3, 12, 43), 1, 1)) end
  end)

  it("pools with large windows", function()
    for _ = 1, 4 do
      local case = random_case(3, 1, 1, 11)
      case.kernel = { random(9, 11), random(8, 11) }
      check_pools(case)
    end
  end)

  it("in many pieces, under a memory limit and on three threads", function()
    in_context({ memory_limit = 2 ^ 21, threads = 3 }, function(creation)
      local function check(case, deforms) mf.scope(check_convolution, case, creation, deforms) end
      -- A piece is a sixteenth of the limit, which is 227 of these patches, and so ends within a line.
      check(plain_case({ 3, 21, 23, 16 }, { 3, 3, 16, 16 }))
      local strided = plain_case({ 2, 37, 29, 16 }, { 3, 4, 8, 4 })
      strided.groups, strided.stride, strided.dilation, strided.padding = 2, { 2, 1 }, { 3, 2 }, { 9, 0, 2, 3 }
      check(strided)
      local depthwise = plain_case({ 3, 91, 2, 40 }, { 3, 3, 1, 40 })
      depthwise.groups = 40
      check(depthwise)
      check(plain_case({ 2, 17, 15, 16 }, { 3, 3, 16, 2 }), true)
    end)
  end)

  it("deformable_conv2d", function()
    for _ = 1, 8 do
      local case = random_case(pick(3, 12, 43), 2, 1, 6)
      case.kernel[1], case.kernel[2], case.stride, case.dilation = 3, 2, { random(2), 2 }, { 1, random(2) }
      check_convolution(case, nil, true)
    end
  end)

  it("in f16", function()
    local creation, depthwise = { dtype = "f16" }, plain_case({ 2, 4, 5, 8 }, { 2, 3, 1, 8 })
    depthwise.groups = 8
    check_convolution(plain_case({ 2, 4, 5, 8 }, { 2, 3, 8, 3 }), creation)
    check_convolution(depthwise, creation)
    check_pools(depthwise, creation, 2e-3)
  end)
end)
