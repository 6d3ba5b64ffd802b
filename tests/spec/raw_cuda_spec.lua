-- Custom kernels in raw CUDA.
local expect = require "support.expect"
local mf = require "moonfuse"

local MIRROR = [[
extern "C" __global__ void mirror(const float *__restrict__ x, float *y) {
  extern __shared__ float staged[];
  int64_t start = (int64_t)blockIdx.x * blockDim.x;
  staged[threadIdx.x] = x[start + threadIdx.x];
  __syncthreads();
  y[start + threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}]]
local mirror = mf.kernel{ name = "mirror", params = "const float *x, float *y", cuda = MIRROR }

describe("raw CUDA", function()
  it("is UNSUPPORTED on the CPU", function()
    local x = mf.ones({ 1 }, { device = "cpu" })
    local reason = "it has CUDA source but no body"
    for _, extent in ipairs{ 1, { grid = 1, block = 1 } } do
      expect.error("UNSUPPORTED", { op = "launch", reason = reason }, function() mirror:launch(extent, x, x) end)
    end
    expect.error("UNSUPPORTED", { op = "prepare", reason = reason }, function() mirror:prepare{ device = "cpu" } end)
  end)

  it("gives way to a body on the CPU, and wherever a count is given", function()
    local kernel = mf.kernel{
      name = "either", params = "float *y", header = "static float twice(float x) { return 2 * x; }",
      body = "y[i] = twice(i);",
      cuda = "__global__ void either(float *y) { y[blockIdx.x * 2 + threadIdx.y] = twice(-1); }",
    }
    local by_count, by_grid = mf.ones(5), mf.ones(5)
    kernel:launch(3, by_count)
    kernel:launch({ grid = 2, block = { 1, 2 } }, by_grid)
    expect.equal(by_count, { 0, 2, 4, 1, 1 })
    expect.equal(by_grid, mf.device() == "cpu" and { 0, 2, 4, 6, 1 } or { -2, -2, -2, -2, 1 })
    expect.error("INVALID_LAUNCH", {}, function() kernel:launch({ grid = { 2 ^ 62, 2 }, block = 1 }, by_grid) end)
  end)

  it("needs a whole geometry that is not empty", function()
    local x = mf.ones(1)
    for _, case in ipairs{
      { "INVALID_LAUNCH", { reason = "every size of the grid must be at least 1" }, { grid = { 1, 0 }, block = 1 } },
      { "INVALID_LAUNCH", { reason = "every size of the grid must be at least 1" }, { grid = {}, block = 1 } },
      { "INVALID_LAUNCH", { reason = "every size of the block must be at least 1" }, { grid = 1, block = -1 } },
      { "INVALID_LAUNCH", { reason = "shared must be 0 or more bytes" }, { grid = 1, block = 1, shared = -4 } },
      { "INVALID_ARGUMENT", { param = "block" }, { grid = 1 } },
      { "INVALID_ARGUMENT", { param = "grid" }, { grid = { 1, 1, 1, 1 }, block = 1 } },
      { "INVALID_ARGUMENT", { param = "blocks" }, { grid = 1, blocks = 1 } },
      { "INTEGER_CONVERSION", { param = "grid", value = 1.5 }, { grid = { 1.5 }, block = 1 } },
    } do
      expect.error(case[1], case[2], function() mirror:launch(case[3], x, x) end)
    end
  end)
end)

if mf.device() == "cpu" then return end

describe("raw CUDA on a GPU", function()
  it("has its grid, block and shared memory", function()
    local y = mf.zeros(6)
    mirror:launch({ grid = { 2 }, block = { 3 }, shared = 12 }, mf.range(1, 6), y)
    expect.equal(y, { 3, 2, 1, 6, 5, 4 })
  end)

  it("may be a template in a namespace, take vectors, and use over 48 KiB of shared memory", function()
    local kernel = mf.kernel{
      name = "tiles::place<float, 3>", params = "int n, mf_c128 z, float *y",
      cuda = [[
        namespace tiles {
        template <typename T, int K> __global__ void __launch_bounds__(64) place(int n, double2 z, float4 *y) {
          extern __shared__ char bytes[];
          T *last = (T *)(bytes + n) - 1;
          if (threadIdx.z == 1) *last = K * z.y;
          __syncthreads();
          if (threadIdx.z == 0) y[blockIdx.y + 2 * blockIdx.z] = make_float4(blockIdx.y, blockIdx.z, blockDim.z, *last);
        }
        }]],
    }
    local y = mf.zeros(4, 4)
    for _, bytes in ipairs{ 16, 60000, 50000 } do
      kernel:launch({ grid = { 1, 2, 2 }, block = { 1, 1, 2 }, shared = bytes }, bytes, 5i, y:fill_(-1))
      expect.equal(y, { { 0, 0, 2, 15 }, { 1, 0, 2, 15 }, { 0, 1, 2, 15 }, { 1, 1, 2, 15 } })
    end
    local reason = "this kernel's threads in a block must be at most 64, not 65"
    expect.error("INVALID_LAUNCH", { reason = reason }, function()
      kernel:launch({ grid = 1, block = 65, shared = 4 }, 4, 0, y)
    end)
  end)

  it("is checked against the device's limits", function()
    local y = mf.tensor{ 7 }
    for reason, extent in pairs{
      ["the grid's x must be at most 2147483647, not 4294967297"] = { grid = 2 ^ 32 + 1, block = 1 },
      ["the grid's z must be at most 65535, not 65536"] = { grid = { 1, 1, 65536 }, block = 1 },
      ["the block's x must be at most 1024, not 1025"] = { grid = 1, block = 1025 },
      ["the block's z must be at most 64, not 65"] = { grid = 1, block = { 1, 1, 65 } },
      ["threads in a block must be at most 1024, not 2048"] = { grid = 1, block = { 64, 32 } },
      ["dynamic shared bytes must be at most %d+, not 4294967300"] = { grid = 1, block = 1, shared = 2 ^ 32 + 4 },
      ["takes a grid and a block"] = 1,
    } do
      local err = expect.error("INVALID_LAUNCH", { op = "launch" }, function() mirror:launch(extent, { 1 }, y) end)
      assert.matches(reason, err.fields.reason)
    end
    expect.equal(y, { 7 })
  end)

  local function log_of(name, params, source)
    return expect.error("COMPILE_FAILED", { kernel = name }, function()
      mf.kernel{ name = name, params = params, cuda = source }:prepare()
    end).fields.log
  end

  it("must have the parameters that params lists", function()
    assert.equal("params: error: mirror does not take 1 parameter", log_of("mirror", "float *y", MIRROR))
    local source = "__global__ void k(float a, long long b, const float *c, int *d, int e, unsigned *f, void *g) {}"
    assert.equal(table.concat({
      "params: error: parameter 1 of k does not match int32_t a",
      "params: error: parameter 2 of k does not match float *b",
      "params: error: parameter 3 of k does not match const double *c",
      "params: error: parameter 4 of k does not match float *d",
      "params: error: parameter 5 of k does not match int64_t e",
    }, "\n"), log_of("k", "int a, float *b, const double *c, float *d, int64_t e, int *f, bool *g", source))
  end)

  it("reports its own lines, and a name that it lacks", function()
    assert.matches("^cuda:3: error: [^\n]*missing[^\n]*\n    missing%(%);$",
      log_of("k", "", "__global__ void k() {\n  int unused;\n  missing();\n}"))
    assert.matches("^name: error: [^\n]*other[^\n]*$", log_of("other", "const float *x, float *y", MIRROR))
  end)
end)
