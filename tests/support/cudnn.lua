-- For the specs of convolution on a GPU, with cuDNN and without.
local expect = require "support.expect"
local ffi = require "ffi"
local mf = require "moonfuse"
local shell = require "support.shell"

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

--- On the CPU. Sums of their products are exact in any order, and short ones even in halves.
function cudnn.small_integers(shape)
  return mf.floor(mf.random.uniform(shape, { device = "cpu" }) * 3 - 1):eval()
end

--- A convolution, and its gradients by `x` and `w` when the result's is `dy`.
function cudnn.three_forms(x, w, dy, options)
  local _, gradients, y = mf.value_and_grad(function(p)
    local result = mf.nn.conv2d(p.x, p.w, options)
    return (result * dy):sum(), result
  end) { x = x, w = w }
  return mf.eval(y, gradients.x, gradients.w)
end

--- Compares the three forms with the CPU's, exactly. `on` is `{dtype=, device=}`; `f` stands for `three_forms`.
function cudnn.check(images, kernel, options, on, f)
  local x, w = cudnn.small_integers(images), cudnn.small_integers(kernel)
  local dy = cudnn.small_integers(mf.nn.conv2d(x, w, options):shape())
  local dtype, device = on and on.dtype or "f32", on and on.device or mf.device()
  local function moved(tensor) return tensor:astype(dtype):to(device) end
  local got = { (f or cudnn.three_forms)(moved(x), moved(w), moved(dy), options) }
  for i, want in ipairs { cudnn.three_forms(x, w, dy, options) } do
    expect.equal(got[i]:to("cpu"), want:astype(dtype), ({ "y", "dx", "dw" })[i])
  end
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
