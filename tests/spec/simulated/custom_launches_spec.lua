-- Custom kernels against a driver that fails, a second GPU, and the simulator's count of leaks.
local expect = require "support.expect"
local mf = require "moonfuse"
local simulator = require "support.simulator"

if not simulator.is_present() then return pending("failures are injected only under scripts/cudasim") end

local SAXPY = { name = "saxpy", params = "float a, const float *x, float *y", body = "y[i] = a * x[i] + y[i];" }
local RAW = { name = "bump", params = "float *y", cuda = "__global__ void bump(float *y) { y[threadIdx.x] += 1; }" }

describe("a custom kernel", function()
  it("that the driver refuses is LAUNCH_FAILED, by its own name, and changes nothing", function()
    simulator.run({ FAIL = "cuLaunchKernel:1:701" }, function()
      local kernel, y = mf.kernel(SAXPY), mf.tensor{ 1, 2 }
      local err = expect.error("LAUNCH_FAILED", { op = "launch", kernel = "saxpy" }, function()
        kernel:launch(2, 3, y, y)
      end)
      assert(err.fields.reason:find("CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"))
      expect.equal({ y, mf.stats().launches }, { { 1, 2 }, 0 })
      kernel:launch(2, 3, y, y)
      expect.equal(y, { 4, 8 })
    end)
  end)

  it("leaks nothing when loading or sizing it fails", function()
    simulator.run({ FAIL = "cuFuncGetAttribute:1:1,cuFuncSetAttribute:1:1" }, function()
      local kernel, y = mf.kernel(RAW), mf.tensor{ 1, 2 }
      local function launch() kernel:launch({ grid = 1, block = 2, shared = 100000 }, y) end
      expect.error("CUDA_ERROR", { call = "cuFuncGetAttribute" }, launch)
      expect.error("CUDA_ERROR", { call = "cuFuncSetAttribute" }, launch)
      launch()
      expect.equal(y, { 2, 3 })
    end)
  end)

  it("runs where its arguments are, and refuses a mixture", function()
    simulator.run({ DEVICES = 2 }, function()
      local kernel, tensors = mf.kernel(SAXPY), {}
      for _, device in ipairs{ "cuda:1", "cpu", "cuda:0" } do
        tensors[device] = mf.tensor({ 1, 2 }, { device = device })
        kernel:launch(2, 10, { 1, 1 }, tensors[device])
        expect.equal(tensors[device], { 11, 12 })
      end
      expect.error("DEVICE_MISMATCH", { expected = "cuda:1", actual = "cpu" }, function()
        kernel:launch(2, 1, tensors["cuda:1"], tensors.cpu)
      end)
    end)
  end)

  it("may still be queued on a stream when it is freed and its context closes", function()
    simulator.run({}, function()
      local context, kernel = mf.context{ device = "cuda" }, mf.kernel(RAW)
      local stream, buffer = mf.stream{ device = context }, mf.buffer(2, "f32", { device = context })
      kernel:launch({ grid = 1, block = 2 }, buffer, { stream = stream })
      kernel:free()
      context:close()
      expect.equal(mf.tensor{ 1 }, { 1 })
    end)
  end)

  it("strides over more than one grid", function()
    local n = 132 * 64 * 256 + 3
    local x, y = mf.buffer(1, "i64"), mf.buffer(1, "i64")
    x:write{ 0 }
    y:write{ 0 }
    mf.kernel{
      name = "count", params = "int64_t *runs, int64_t *total",
      body = "mf_atomic_add(runs, 1); mf_atomic_add(total, i);",
    }:launch(n, x, y)
    expect.equal({ x:read(), y:read() }, { { n }, { n * (n - 1) / 2 } })
  end)

  it("may include the toolkit's headers, which only the real NVRTC can compile", function()
    local err = expect.error("COMPILE_FAILED", {}, function()
      mf.kernel{
        name = "halve", params = "__half *y",
        cuda = '#include <cuda_fp16.h>\n__global__ void halve(half *y) { *y = *y * __float2half(0.5f); }',
      }:prepare()
    end)
    assert.matches("NVRTC accepts this source", err.fields.log)
  end)
end)
