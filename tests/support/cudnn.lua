-- For the specs of convolution on a GPU, with cuDNN and without.
local expect = require "support.expect"
local ffi = require "ffi"
local mf = require "moonfuse"
local shell = require "support.shell"
local values = require "support.values"
local windows = require "support.reference.windows"

ffi.cdef [[
  int setenv(const char *name, const char *value, int overwrite);
  long sim_calls_of(const char *function);
]]

local cudnn = {}

--- A new context, which opens with this value of MOONFUSE_CUDNN.
function cudnn.context(value, settings)
  local before = os.getenv("MOONFUSE_CUDNN") or ""
  ffi.C.setenv("MOONFUSE_CUDNN", value, 1)
  local opened, context = pcall(mf.context, settings)
  ffi.C.setenv("MOONFUSE_CUDNN", before, 1)
  if not opened then error(context, 0) end
  return context
end

--- A tensor of `draw()`s, which takes no kernel to make, and their list. `on` is `{dtype=, device=}`.
function cudnn.drawn(shape, draw, on)
  local list = {}
  for i = 1, values.numel(shape) do list[i] = draw() end
  return mf.tensor(list, on):reshape(shape), list
end

--- Sums of their products are exact in any order, and short ones even in halves.
local function small_integer() return math.random(-1, 1) end

--- An option as a list of `length`.
local function spread(option, length)
  local given, list = type(option) == "table" and option or { option }, {}
  for i = 1, length do list[i] = given[(i - 1) % #given + 1] end
  return list
end

--- A convolution, and its gradients by `x` and `w` when the result's is `dy`.
function cudnn.three_forms(x, w, dy, options)
  local _, gradients, y = mf.value_and_grad(function(p)
    local result = mf.nn.conv2d(p.x, p.w, options)
    return (result * dy):sum(), result
  end) { x = x, w = w }
  return mf.eval(y, gradients.x, gradients.w)
end

--- Compares the three forms with plain loops, exactly. `f` stands for `three_forms`.
function cudnn.check(images, kernel, options, on, f)
  options = options or {}
  local case = {
    images = images, kernel = kernel, groups = options.groups or 1, stride = spread(options.stride or 1, 2),
    dilation = spread(options.dilation or 1, 2), padding = spread(options.padding or 0, 4),
  }
  local tensors, lists = {}, {}
  for i, shape in ipairs { images, kernel, windows.result_shape(case) } do
    tensors[i], lists[i] = cudnn.drawn(shape, small_integer, on)
  end
  local got = { (f or cudnn.three_forms)(tensors[1], tensors[2], tensors[3], options) }
  local want = windows.convolve(case, unpack(lists))
  for i, key in ipairs { "y", "x", "w" } do expect.equal(got[i]:flatten(), want[key], key) end
end

local COUNTED = {
  forward = "cudnnConvolutionForward",
  by_images = "cudnnConvolutionBackwardData",
  by_kernel = "cudnnConvolutionBackwardFilter",
  choices = "cudnnGetConvolutionForwardAlgorithm",
  handles = "cudnnCreate",
  products = "cublasGemmEx",
  captures = "cuStreamBeginCapture",
  graphs = "cuGraphLaunch",
}

--- Under the simulator: `f(...)` makes as many calls of each kind as `want` says. Gives the counts of all.
function cudnn.expect_calls(want, f, ...)
  local driver, counts = ffi.load("libcuda.so.1"), {}
  for key, name in pairs(COUNTED) do counts[key] = driver.sim_calls_of(name) end
  f(...)
  for key, name in pairs(COUNTED) do counts[key] = tonumber(driver.sim_calls_of(name) - counts[key]) end
  for key, count in pairs(want) do expect.equal(counts[key], count, key) end
  return counts
end

--- The row of `moonfuse --info`.
function cudnn.info(environment)
  local report = shell.run(("env %s %s"):format(environment or "", shell.moonfuse("--info"))).stdout
  return report:match("\n  cuDNN +([^\n]*)")
end

return cudnn
