-- GPUs that are several, missing, full or lost.
local dtypes = require "support.dtypes"
local expect = require "support.expect"
local ffi = require "ffi"
local mf = require "moonfuse"
local simulator = require "support.simulator"

if not simulator.is_present() then return pending("GPUs are added and lost only under scripts/cudasim") end

local function works(device)
  expect.equal(mf.tensor({ 1, 2, 3 }, { device = device }) * 2, { 2, 4, 6 })
end

local function contains(text, words)
  assert(text:find(words, 1, true), ("want '%s' in: %s"):format(words, text))
end

describe("two GPUs", function()
  it("are listed, and say that they are simulated", function()
    simulator.run({ DEVICES = 2 }, function()
      expect.equal(mf.devices(), { "cpu", "cuda:0", "cuda:1" })
      contains(simulator.description("cuda:0"), "simulated")
      contains(simulator.description("cuda:1"), "simulated")
      assert(not simulator.description("cpu"):find("simulated"))
    end)
  end)

  it("exchange tensors of every dtype with each other and the CPU", function()
    simulator.run({ DEVICES = 2 }, function()
      for _, dtype in ipairs(dtypes.names) do
        local kind = dtypes.info[dtype].kind
        local x = mf.random.normal({ 3, 5 }, { dtype = "f64", device = "cpu" })
        if kind == "complex" then x = mf.complex(x, x * x) end
        if kind == "integer" then x = (x * 2 ^ 60):astype("i64") end
        x = (kind == "bool" and x:gt(0) or x):astype(dtype)
        local want = x:totable()
        for _, device in ipairs{ "cuda:0", "cuda:1", "cpu", "cuda:1", "cuda:0", "cpu" } do
          x = x:to(device)
          expect.equal({ x:device(), x:dtype() }, { device, dtype })
          expect.identical(x, want, dtype .. " on " .. device)
        end
      end
    end)
  end)

  it("exchange views, pending results, and tensors that are empty or large", function()
    simulator.run({ DEVICES = 2 }, function()
      local x = mf.tensor{ { 1, 2, 3 }, { 4, 5, 6 } }
      expect.equal((x:t() + 1):to("cuda:1"):flip(1):to("cpu"), { { 4, 7 }, { 3, 6 }, { 2, 5 } })
      expect.equal(mf.zeros(0, 3):to("cuda:1"):to("cpu"):shape(), { 0, 3 })
      local large = mf.range(1, 1e5, 1, { dtype = "i32", device = "cpu" })
      assert(large:to("cuda:1"):to("cuda:0"):to("cpu"):eq(large):all())
    end)
  end)

  it("take turns with their own handles and plans", function()
    simulator.run({ DEVICES = 2 }, function()
      local x = mf.tensor{ { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } }
      local want = x:totable()
      for _, device in ipairs{ "cuda:1", "cuda:0", "cuda:1", "cuda:0" } do
        x = mf.fft.irfft(mf.fft.rfft(x:to(device)), { n = 3 }):matmul(mf.eye(3, { device = device }))
        expect.equal(x:device(), device)
      end
      expect.close(x, want, 1e-5)
    end)
  end)
end)

describe("DEVICE_MISMATCH", function()
  it("names both devices, and changes neither operand", function()
    simulator.run({ DEVICES = 2 }, function()
      local mixtures = {
        add = function(a, b) return a + b end,
        matmul = mf.matmul,
        concat = function(a, b) return mf.concat{ a, b } end,
        assign_ = mf.assign_,
      }
      for _, pair in ipairs{ { "cpu", "cuda:0" }, { "cuda:0", "cpu" }, { "cuda:0", "cuda:1" } } do
        local a, b = mf.tensor({ 1, 2 }, { device = pair[1] }), mf.tensor({ 10, 20 }, { device = pair[2] })
        for op, mix in pairs(mixtures) do
          expect.error("DEVICE_MISMATCH", { op = op, expected = pair[1], actual = pair[2] }, function() mix(a, b) end)
        end
        expect.equal(a + b:to(pair[1]), { 11, 22 })
      end
    end)
  end)
end)

describe("DEVICE_UNAVAILABLE", function()
  for _, case in ipairs{
    { "past the last GPU", { DEVICES = 2 }, "cuda:2", "the last is cuda:1" },
    { "with no GPU", { DEVICES = 0 }, "cuda:0", "NVIDIA's driver" },
    { "for the toolkit's stub", { FAIL = "cuInit:1:34" }, "cuda:0", "the toolkit's stub" },
    { "for a driver that does not start", { FAIL = "cuInit:1:803" }, "cuda:0", "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH" },
    { "for a reserved GPU", { FAIL = "cuDevicePrimaryCtxRetain:1:46" }, "cuda:0", "compute mode" },
  } do
    local name, settings, device, reason = unpack(case)
    it("gives the reason " .. name .. ", and the CPU works", function()
      simulator.run(settings, function()
        local err = expect.error("DEVICE_UNAVAILABLE", { op = "set_device", device = device }, function()
          mf.set_device(device)
        end)
        contains(err.fields.reason, reason)
        works("cpu")
      end)
    end)
  end
end)

describe("OUT_OF_MEMORY", function()
  local MIB = 2 ^ 20

  local function filled(mebibytes, value) return mf.full({ mebibytes * MIB / 8 }, value, { dtype = "f64" }):eval() end

  it("says what was asked for and what is in use, and harms nothing", function()
    simulator.run({ MEMORY = 8 * MIB }, function()
      local kept = filled(4, 7)
      for _, mebibytes in ipairs{ 6, 1024 } do
        local fields = { op = "eval", device = "cuda:0", requested = mebibytes * MIB, in_use = 4 * MIB, limit = 0 }
        expect.error("OUT_OF_MEMORY", fields, function() filled(mebibytes, 1) end)
      end
      expect.equal({ filled(2, 1)[-1], kept[-1] }, { 1, 7 })
    end)
  end)

  it("is not raised while garbage or idle blocks can make room", function()
    simulator.run({ MEMORY = 8 * MIB }, function()
      for mebibytes = 3, 6 do expect.equal(filled(mebibytes, mebibytes)[-1], mebibytes) end
    end)
  end)

  it("is raised for a workspace of cuBLAS that does not fit", function()
    simulator.run({ MEMORY = 8 * MIB }, function()
      expect.error("OUT_OF_MEMORY", { device = "cuda:0" }, function() mf.ones(2, 2):matmul(mf.ones(2, 2)):eval() end)
      works("cuda:0")
    end)
  end)
end)

describe("DEVICE_LOST", function()
  local function lost(cause, f)
    local err = expect.error("DEVICE_LOST", { device = "cuda:0" }, f)
    contains(err.fields.reason, cause)
    return err.fields.reason
  end

  it("repeats the first cause, while the CPU and the other GPU work", function()
    simulator.run({ DEVICES = 2, FAIL = "cuStreamSynchronize:1:716" }, function()
      local x = mf.tensor{ 1, 2, 3 }
      local reason = lost("CUDA_ERROR_MISALIGNED_ADDRESS", mf.sync)
      for _, use in ipairs{
        function() return x:totable() end,
        function() return x:to("cpu"):totable() end,
        function() return (x + 1):eval() end,
        function() return x:outer(x):matmul(x):eval() end,
        function() return mf.fft.fft(x):eval() end,
      } do
        expect.equal(lost("CUDA_ERROR_MISALIGNED_ADDRESS", use), reason)
      end
      works("cpu")
      works("cuda:1")
    end)
  end)

  it("surfaces at the read that follows a kernel's fault", function()
    simulator.run({ FAULT_AT_LAUNCH = 1 }, function()
      local x = (mf.tensor{ 1, 2, 3 } * 2):eval()
      lost("CUDA_ERROR_ILLEGAL_ADDRESS", function() x:totable() end)
      works("cpu")
    end)
  end)

  for call, work in pairs{
    ["cublasGemmEx:1:13"] = function(x) return x:matmul(x) end,
    ["cufftExecR2C:1:6"] = function(x) return mf.fft.rfft(x) end,
  } do
    it("is seen behind the failure of " .. call:match("%w+"), function()
      simulator.run({ FAULT_AT_LAUNCH = "1:715", FAIL = call }, function()
        lost("CUDA_ERROR_ILLEGAL_INSTRUCTION", function() work(mf.tensor{ { 1, 2 }, { 3, 4 } } * 2):eval() end)
      end)
    end)
  end

  it("is raised in a forked child, and not in its parent", function()
    simulator.run({}, function()
      ffi.cdef "int fork(void); int waitpid(int, int *, int); void _exit(int);"
      works("cuda:0")
      local child, status = ffi.C.fork(), ffi.new("int[1]", -1)
      if child == 0 then ffi.C._exit(pcall(lost, "forked", function() works("cuda:0") end) and 0 or 1) end
      expect.equal({ ffi.C.waitpid(child, status, 0), status[0] }, { child, 0 })
      works("cuda:0")
    end)
  end)
end)
