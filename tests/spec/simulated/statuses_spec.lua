-- Each status of the driver and its libraries becomes an error with fields and words, and work goes on.
local expect = require "support.expect"
local mf = require "moonfuse"
local simulator = require "support.simulator"
local values = require "support.values"

if not simulator.is_present() then return pending("statuses are injected only under scripts/cudasim") end

local function arithmetic() expect.equal(mf.tensor{ 1, 2, 3 } * 2, { 2, 4, 6 }) end

local function product()
  expect.equal(mf.tensor{ { 1, 2 }, { 3, 4 } }:matmul{ { 0, 1 }, { 1, 0 } }, { { 2, 1 }, { 4, 3 } })
end

local function batched_product()
  local swap = { { 0, 1 }, { 1, 0 } }
  expect.equal(mf.tensor{ swap, swap }:matmul{ swap, swap }:sum(1), { { 2, 0 }, { 0, 2 } })
end

-- Of a length that needs a work area.
local function transform()
  local zero = values.complex(0, 0)
  expect.close(mf.fft.fft(mf.tensor({ 1, 1, 1 }, { dtype = "c64" })), { values.complex(3, 0), zero, zero }, 1e-6)
end

local function says(err, words)
  assert(err.message:find(words, 1, true), ("want '%s' in: %s"):format(words, err.message))
end

-- Successive calls of `call` give the status of each row, which is `{status, name, words}`.
local function check_statuses(code, call, rows, work)
  local faults = {}
  for i, row in ipairs(rows) do faults[i] = ("%s:%d:%d"):format(call, i, row[1]) end
  simulator.run({ FAIL = table.concat(faults, ",") }, function()
    for _, row in ipairs(rows) do
      local err = expect.error(code, { call = call, status = row[1], name = row[2] }, work)
      says(err, call .. " failed: ")
      says(err, row[3])
    end
    work()
  end)
end

describe("CUDA_ERROR", function()
  local invalid = { 1, "CUDA_ERROR_INVALID_VALUE", "invalid argument" }

  it("has the driver's name and words for a status", function()
    local rows = { invalid, { 999, "CUDA_ERROR_UNKNOWN", "unknown error" }, { 12345, "unknown", "does not know" } }
    check_statuses("CUDA_ERROR", "cuMemcpyDtoHAsync", rows, arithmetic)
  end)

  for _, call in ipairs{
    "cuDeviceGet", "cuDeviceGetName", "cuDeviceTotalMem", "cuDeviceGetAttribute", "cuDevicePrimaryCtxRetain",
    "cuCtxPushCurrent", "cuStreamCreate", "cuMemPoolCreate", "cuMemPoolSetAttribute", "cuMemAllocFromPoolAsync",
    "cuMemcpyHtoDAsync", "cuStreamSynchronize",
  } do
    it("comes from " .. call, function() check_statuses("CUDA_ERROR", call, { invalid }, arithmetic) end)
  end

  it("names the script's own call", function()
    simulator.run({ FAIL = "cuMemcpyDtoHAsync:1:1" }, function()
      local x = mf.tensor{ 1, 2, 3 } * 2
      expect.error("CUDA_ERROR", { op = "totable" }, function() x:totable() end)
      expect.equal(x, { 2, 4, 6 })
    end)
  end)
end)

describe("BLAS_ERROR", function()
  local rows = {
    { 1, "CUBLAS_STATUS_NOT_INITIALIZED", "could not start" },
    { 7, "CUBLAS_STATUS_INVALID_VALUE", "an argument is not valid" },
    { 8, "CUBLAS_STATUS_ARCH_MISMATCH", "lacks a feature" },
    { 11, "CUBLAS_STATUS_MAPPING_ERROR", "could not be accessed" },
    { 13, "CUBLAS_STATUS_EXECUTION_FAILED", "could not run" },
    { 14, "CUBLAS_STATUS_INTERNAL_ERROR", "failed internally" },
    { 15, "CUBLAS_STATUS_NOT_SUPPORTED", "does not support" },
    { 16, "CUBLAS_STATUS_LICENSE_ERROR", "licence" },
    { 99, "unknown", "does not know" },
  }

  it("describes every status", function() check_statuses("BLAS_ERROR", "cublasGemmEx", rows, product) end)

  for _, call in ipairs{
    "cublasCreate", "cublasSetMathMode", "cublasSetStream", "cublasSetWorkspace", "cublasGemmStridedBatchedEx",
  } do
    it("comes from " .. call, function() check_statuses("BLAS_ERROR", call, { rows[1] }, batched_product) end)
  end
end)

describe("FFT_ERROR", function()
  local rows = {
    { 0x1, "CUFFT_INVALID_PLAN", "handle is not valid" },
    { 0x3, "CUFFT_INVALID_TYPE", "type of transform" },
    { 0x4, "CUFFT_INVALID_VALUE", "a pointer or a parameter" },
    { 0x5, "CUFFT_INTERNAL_ERROR", "failed internally" },
    { 0x6, "CUFFT_EXEC_FAILED", "could not run" },
    { 0x7, "CUFFT_SETUP_FAILED", "could not start" },
    { 0x8, "CUFFT_INVALID_SIZE", "size" },
    { 0x9, "CUFFT_UNALIGNED_DATA", "not aligned" },
    { 0xA, "CUFFT_INCOMPLETE_PARAMETER_LIST", "a parameter is missing" },
    { 0xB, "CUFFT_INVALID_DEVICE", "another GPU" },
    { 0xC, "CUFFT_PARSE_ERROR", "database of plans" },
    { 0xD, "CUFFT_NO_WORKSPACE", "no work area" },
    { 0xE, "CUFFT_NOT_IMPLEMENTED", "does not implement" },
    { 0xF, "CUFFT_LICENSE_ERROR", "licence" },
    { 0x10, "CUFFT_NOT_SUPPORTED", "does not support" },
    { 0x11, "CUFFT_MISSING_DEPENDENCY", "is missing or does not match" },
    { 0x12, "CUFFT_NVRTC_FAILURE", "could not compile" },
    { 0x13, "CUFFT_NVJITLINK_FAILURE", "could not link" },
    { 0x14, "CUFFT_NVSHMEM_FAILURE", "call to NVSHMEM" },
    { 0x63, "unknown", "does not know" },
  }

  it("describes every result, old and new", function()
    check_statuses("FFT_ERROR", "cufftExecC2C", rows, transform)
  end)

  for _, call in ipairs{
    "cufftCreate", "cufftSetAutoAllocation", "cufftMakePlanMany64", "cufftSetStream", "cufftSetWorkArea",
  } do
    it("comes from " .. call, function() check_statuses("FFT_ERROR", call, { rows[4] }, transform) end)
  end
end)

describe("LAUNCH_FAILED", function()
  it("names the kernel and the reason, and the same tensor runs afterwards", function()
    simulator.run({ FAIL = "cuLaunchKernel:1:701" }, function()
      local x = mf.tensor{ 1, 2, 3 } * 2
      local err = expect.error("LAUNCH_FAILED", { op = "eval" }, function() x:eval() end)
      assert(err.fields.reason:find("CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", 1, true), err.fields.reason)
      assert(#err.fields.kernel > 0)
      says(err, ("kernel %s did not launch: %s"):format(err.fields.kernel, err.fields.reason))
      expect.equal(x, { 2, 4, 6 })
    end)
  end)

  it("in the second half of a reduction leaves no partial result", function()
    simulator.run({ FAIL = "cuLaunchKernel:2:1" }, function()
      local total = mf.range(1, 2 ^ 17, 1, { dtype = "i64" }):sum()
      expect.error("LAUNCH_FAILED", { op = "item" }, function() total:item() end)
      expect.equal(total, 2 ^ 16 * (2 ^ 17 + 1))
    end)
  end)
end)

describe("a status that says memory ran out", function()
  for call, case in pairs{
    cuMemAllocFromPoolAsync = { 2, arithmetic },
    cuModuleLoadData = { 2, arithmetic },
    cuLaunchKernel = { 2, arithmetic },
    cublasCreate = { 3, product },
    cublasGemmEx = { 3, product },
    cufftMakePlanMany64 = { 2, transform },
    cufftExecC2C = { 2, transform },
  } do
    local status, work = case[1], case[2]

    it("is retried, from " .. call, function() simulator.run({ FAIL = call .. ":1:" .. status }, work) end)

    it("is OUT_OF_MEMORY if it persists, from " .. call, function()
      local faults = {}
      for i = 1, 8 do faults[i] = ("%s:%d:%d"):format(call, i, status) end
      simulator.run({ FAIL = table.concat(faults, ",") }, function()
        expect.error("OUT_OF_MEMORY", { device = "cuda:0" }, work)
        for _ = 1, 3 do pcall(work) end -- each tries at least twice
        work()
      end)
    end)
  end
end)
