-- Running out of memory on a GPU: in our allocations and the libraries', and among several contexts.
local expect = require "support.expect"
local mf = require "moonfuse"
local simulator = require "support.simulator"

if not simulator.is_present() then return pending("a GPU's memory can be set only under scripts/cudasim") end

local MiB = 2 ^ 20

local function stored(device, mebibytes)
  return mf.zeros({ mebibytes * MiB / 4 }, { device = "cpu" }):to(device)
end

local function transform()
  expect.close(mf.fft.rfft(mf.tensor { 1, 2, 3, 4 }):real(), { 10, -2, -2 }, 1e-6)
end

local function product()
  expect.equal(mf.tensor { { 1, 2 }, { 3, 4 } }:matmul { { 0, 1 }, { 1, 0 } }, { { 2, 1 }, { 4, 3 } })
end

describe("a library whose allocation fails", function()
  for call, case in pairs {
    cufftMakePlanMany64 = { 2, transform },
    cufftExecR2C = { 2, transform },
    cublasCreate = { 3, product },
    cublasGemmEx = { 3, product },
  } do
    local status, work = case[1], case[2]

    it("once succeeds after the pool is emptied, in " .. call, function()
      simulator.run({ FAIL = ("%s:1:%d"):format(call, status) }, function()
        collectgarbage("stop")
        stored("cuda", 1):free()
        assert(mf.stats().bytes_cached == MiB)
        work()
        assert(mf.stats().bytes_cached < MiB, "the pool was not emptied")
      end)
    end)

    it("until the last rung succeeds after collecting and reclaiming elsewhere, in " .. call, function()
      local faults = {}
      for i = 1, 4 do faults[i] = ("%s:%d:%d"):format(call, i, status) end
      simulator.run({ FAIL = table.concat(faults, ",") }, function()
        local other = mf.context()
        stored(other, 1)
        work()
        local stats = other:stats()
        assert(stats.peak_bytes == MiB and stats.bytes_in_use + stats.bytes_cached == 0)
      end)
    end)
  end
end)

describe("a library's vague status, on a card that is nearly full,", function()
  for fault, work in pairs { ["cublasCreate:1:1"] = product, ["cufftMakePlanMany64:1:5"] = transform } do
    it("is taken for exhaustion, in " .. fault, function() simulator.run({ MEMORY = 64 * MiB, FAIL = fault }, work) end)
  end
end)

describe("contexts that share a GPU", function()
  it("give up their cached memory for one another, but not their data", function()
    simulator.run({ MEMORY = 24 * MiB }, function()
      local a, b = mf.context(), mf.context()
      local live = mf.tensor({ 1, 2 }, { device = a })
      stored(a, 16):free()
      local x = stored(b, 16)
      assert(a:stats().bytes_cached == 0)
      expect.error("OUT_OF_MEMORY", { device = "cuda:0", requested = 16 * MiB, in_use = 256, limit = 0 }, function()
        stored(a, 16)
      end)
      assert(x[-1] == 0)
      expect.equal(live, { 1, 2 })
    end)
  end)

  it("are left alone by one that only reaches its own limit", function()
    simulator.run({}, function()
      local a, b = mf.context(), mf.context { memory_limit = MiB }
      stored(a, 1):free()
      expect.error("OUT_OF_MEMORY", { limit = MiB }, function() stored(b, 2) end)
      assert(a:stats().bytes_cached == MiB)
    end)
  end)

  it("get the memory of a closed one's live tensors at once", function()
    simulator.run({ MEMORY = 24 * MiB }, function()
      collectgarbage("stop")
      local context = mf.context()
      local x = stored(context, 16)
      local queued = (x[{ { 1, 4 } }] + 1):eval()
      context:close()
      assert(stored("cuda", 16)[1] == 0)
      expect.error("USE_AFTER_FREE", {}, function() return queued[1] end)
    end)
  end)

  it("can be closed after the GPU is lost", function()
    simulator.run({ FAULT_AT_LAUNCH = 1 }, function()
      local context = mf.context()
      local x = (mf.tensor({ 1, 2 }, { device = context }) + 1):eval()
      context:close()
      expect.error("USE_AFTER_FREE", {}, function() return x[1] end)
      expect.error("DEVICE_LOST", {}, mf.context)
    end)
  end)
end)
