-- Streams are truly asynchronous, and never race. A stalled simulator runs work only when the host waits for it, and
-- any simulator fails the process at a race or a leak.
local ffi = require "ffi"
local expect = require "support.expect"
local mf = require "moonfuse"
local simulator = require "support.simulator"
local values = require "support.values"

if not simulator.is_present() then return pending("work can be held back only under scripts/cudasim") end

local function filled(list, dtype, options) return mf.buffer(#list, dtype, options):write(list) end

--- The first element of a pinned buffer, without waiting.
local function peek(pinned) return ffi.cast("float *", pinned:pointer())[0] end

--- A pinned buffer that holds 0 until the stream has run as far as it has been given.
local function witness(stream)
  return mf.buffer(1, { pinned = true }):write(filled { 1 }, { stream = stream })
end

local function stalled(f, settings)
  settings = settings or {}
  settings.STALLED = 1
  simulator.run(settings, f)
end

describe("the host does not wait", function()
  it("for pinned transfers, small uploads, plans, events or frees", function()
    stalled(function()
      local stream = mf.stream()
      local options, own_ran, stream_ran = { stream = stream }, witness(), witness(stream)
      local input, output = filled({ 1, 2, 3 }, "f32", { pinned = true }), mf.buffer(1, { pinned = true })
      local a, b, spectrum, c = mf.buffer(3), mf.buffer(3), mf.buffer(2, "c64"), mf.buffer(1)
      a:write(input, options)
      b:write({ 5, 1, 1 }, options)
      mf.copy_range(b, 1, b, 2, 2, options)
      mf.plan.fft { shape = 3, type = "r2c" }:run(a, spectrum, options)
      mf.plan.fft { shape = 3, type = "c2r" }:run(spectrum, a, options)
      mf.plan.matmul { m = 1, n = 1, k = 3 }:run(a, b, c, options)
      output:write(c, options)
      local done, result = stream:record(), c:tensor()
      for _, object in ipairs { input, a, b, spectrum, c, stream } do object:free() end
      collectgarbage()
      assert(not done:ready() and peek(own_ran) == 0 and peek(stream_ran) == 0 and peek(output) == 0)
      done:wait()
      assert(done:ready() and peek(stream_ran) == 1)
      expect.close({ peek(output), result[1] }, { 18, 18 }, 1e-5)
    end)
  end)

  it("for streams, or later work, that a read does not depend on", function()
    stalled(function()
      local busy, stream, shared = mf.stream(), mf.stream(), filled { 5 }
      local elsewhere = mf.buffer(1, { pinned = true }):write(shared, { stream = busy })
      local first = mf.buffer(1, { pinned = true }):write(shared, { stream = stream })
      local later = witness(stream)
      expect.equal({ first:read(), shared:read(), mf.tensor { 7 } }, { { 5 }, { 5 }, { 7 } })
      assert(peek(elsewhere) == 0 and peek(later) == 0)
      stream:sync()
      assert(peek(elsewhere) == 0 and peek(later) == 1)
    end)
  end)
end)

describe("the device waits", function()
  it("for an event, also of another GPU", function()
    stalled(function()
      for _, device in ipairs { "cuda:0", "cuda:1" } do
        local leader, follower = mf.stream(), mf.stream { device = device }
        local before = witness(leader)
        follower:wait(leader:record())
        local after = witness(leader)
        assert(peek(before) == 0)
        follower:sync()
        assert(peek(before) == 1 and peek(after) == 0)
      end
      expect.error("DEVICE_MISMATCH", { expected = "cuda:0", actual = "cuda:1" }, function()
        mf.stream():record():elapsed(mf.stream { device = "cuda:1" }:record())
      end)
    end, { DEVICES = 2 })
  end)

  it("for every stream in mf.sync and mf.reclaim", function()
    stalled(function()
      for _, wait in ipairs { mf.sync, mf.reclaim } do
        local witnesses = { witness(), witness(mf.stream()), witness(mf.stream()) }
        collectgarbage()
        wait()
        for _, each in ipairs(witnesses) do assert(peek(each) == 1) end
      end
    end)
  end)
end)

describe("memory that queued work uses", function()
  it("is neither reused nor freed until that work has run", function()
    stalled(function()
      local stream, target = mf.stream(), mf.buffer(1)
      for _, pinned in ipairs { false, true } do
        local source = filled({ 7 }, "f32", { pinned = pinned })
        local address, in_use = source:pointer(), mf.stats().bytes_in_use
        target:write(source, { stream = stream })
        source:free()
        assert(mf.stats().bytes_in_use == in_use)
        local other = filled({ 8 }, "f32", { pinned = pinned })
        assert(other:pointer() ~= address)
        expect.equal(other:read(), { 8 })
        other:free()
        stream:sync()
        assert(mf.stats().bytes_in_use < in_use)
        expect.equal(target:read(), { 7 })
      end
    end)
  end)

  it("is not overwritten by the host", function()
    stalled(function()
      local stream, host, targets = mf.stream(), mf.buffer(1, { pinned = true }), {}
      for i = 1, 3 do targets[i] = mf.buffer(1):write(host:write { i }, { stream = stream }) end
      for i = 1, 3 do expect.equal(targets[i]:read(), { i }) end
    end)
  end)

  it("is each stream's own where it is scratch, and does not grow with the queue", function()
    stalled(function()
      local forward, back = mf.plan.fft { shape = 3, type = "r2c" }, mf.plan.fft { shape = 3, type = "c2r" }
      local dot, lanes = mf.plan.matmul { m = 1, n = 1, k = 3 }, {}
      for i = 1, 3 do
        local options = { stream = i > 1 and mf.stream() or nil }
        lanes[i] = { options, mf.buffer(3), mf.buffer(2, "c64"), mf.buffer(1) }
      end
      local function round()
        for i, lane in ipairs(lanes) do
          local options, x, spectrum, sum = unpack(lane)
          x:write({ i, 0, 0 }, options)
          forward:run(x, spectrum, options)
          back:run(spectrum, x, options)
          dot:run(x, x, sum, options)
        end
      end
      round()
      round()
      local allocations = mf.stats().allocations
      for _ = 1, 20 do round() end
      assert(mf.stats().allocations == allocations)
      for i, lane in ipairs(lanes) do expect.close(lane[4]:read(), { 9 * i * i }, 1e-5) end
      round()
      rawset(_G, "still_queued", lanes)
    end)
  end)

  it("survives the end of its plan and of its context", function()
    stalled(function()
      local context = mf.context { device = "cuda" }
      local options, z = { stream = mf.stream { device = context } }, mf.buffer(3, "c64", { device = context })
      local plan = mf.plan.fft { shape = 3, device = context }
      for size = 4, 70 do mf.plan.fft { shape = size, device = context }:free() end
      plan:run(z, z, options)
      plan:free()
      local host = mf.buffer(3, "c64", { device = context, pinned = true }):write(z, options)
      rawset(_G, "outliving", { host, options.stream:record(), mf.plan.fft { shape = 5, device = context } })
      context:close()
    end)
  end)
end)

describe("plans", function()
  local function transform_tensor(size) mf.fft.fft(mf.buffer(size, "c64"):tensor()):eval() end

  it("are made at once, in the bounded cache that tensors use", function()
    -- cuFFT is asked for sizes 2 to 66, and then for whichever is first missing from the cache.
    simulator.run({ FAIL = "cufftMakePlanMany64:66:8" }, function()
      local oldest = mf.plan.fft { shape = 2 }
      for size = 3, 66 do
        if size % 2 == 0 then mf.plan.fft { shape = size } else transform_tensor(size) end
      end
      for size = 3, 66 do
        if size % 2 == 1 then mf.plan.fft { shape = size } else transform_tensor(size) end
      end
      local z = filled({ 1, 2 }, "c64")
      oldest:run(z, z)
      expect.equal(z:read(), { values.complex(3, 0), values.complex(-1, 0) })
      expect.error("FFT_ERROR", { op = "plan.fft", call = "cufftMakePlanMany64", status = 8 }, function()
        mf.plan.fft { shape = 2 }
      end)
    end)
  end)

  it("share cuBLAS's handle with tensors", function()
    simulator.run({ FAIL = "cublasCreate:1:1,cublasCreate:3:1" }, function()
      local description = { m = 2, n = 2, k = 2 }
      expect.error("BLAS_ERROR", { op = "plan.matmul", call = "cublasCreate" },
        function() mf.plan.matmul(description) end)
      local x, c = filled { 1, 2, 3, 4 }, mf.buffer(4)
      mf.plan.matmul(description):run(x, x, c)
      expect.equal(x:tensor(2, 2):matmul(x:tensor(2, 2)), c:tensor(2, 2))
    end)
  end)

  it("round to TF32 as they are told, or else as the settings say", function()
    simulator.run({}, function()
      local x, one, c = filled { 1 + 2 ^ -12 }, filled { 1 }, mf.buffer(1)
      local function rounds(tf32)
        mf.plan.matmul { m = 1, n = 1, k = 1, tf32 = tf32 }:run(x, one, c)
        return c:read()[1] == 1
      end
      expect.equal({ rounds(nil), rounds(true), rounds(false) }, { false, true, false })
      mf.config { tf32 = true }
      expect.equal({ rounds(nil), rounds(true), rounds(false) }, { true, true, false })
    end)
  end)
end)

describe("a failure", function()
  local function pipeline()
    local first, second = mf.stream(), mf.stream()
    local host, x, spectrum = filled({ 1, 2, 3 }, "f32", { pinned = true }), mf.buffer(3), mf.buffer(2, "c64")
    local start, sum = first:record(), mf.buffer(1, { pinned = true })
    x:write(host, { stream = first })
    mf.plan.fft { shape = 3, type = "r2c" }:run(x, spectrum, { stream = second })
    mf.plan.fft { shape = 3, type = "c2r" }:run(spectrum, x, { stream = first })
    mf.plan.matmul { m = 1, n = 1, k = 3 }:run(x, x, sum, { stream = second })
    local done = second:record()
    done:ready()
    done:elapsed(start)
    expect.close(sum:read(), { 126 }, 1e-5)
  end

  for _, call in ipairs {
    "cuStreamCreate", "cuEventCreate", "cuEventRecord", "cuStreamWaitEvent", "cuEventQuery", "cuEventSynchronize",
    "cuEventElapsedTime", "cuMemsetD8Async", "cuMemAllocHost", "cuMemcpyHtoDAsync", "cuMemcpyDtoDAsync",
    "cufftSetStream", "cublasSetStream",
  } do
    it("of " .. call .. " is reported or made up for, with no race or leak", function()
      local faults = {}
      for i, nth in ipairs { 1, 3, 6, 10, 15, 21, 28, 36 } do faults[i] = ("%s:%d:1"):format(call, nth) end
      stalled(function()
        local successes = 0
        for _ = 1, 12 do
          local succeeded, err = pcall(pipeline)
          assert(succeeded or (mf.is_error(err) and err.fields.call == call), tostring(err))
          successes = successes + (succeeded and 1 or 0)
        end
        assert(successes >= 4)
      end, { FAIL = table.concat(faults, ",") })
    end)
  end

  it("to allocate is followed by reclaiming and a retry, on any stream", function()
    for _, fault in ipairs {
      "cuMemAllocHost:1:2", "cufftMakePlanMany64:1:2", "cufftExecC2R:1:2", "cublasCreate:2:3",
    } do
      stalled(pipeline, { FAIL = fault })
    end
  end)

  it("of the GPU reaches buffers, streams and events", function()
    simulator.run({ FAIL = "cuEventSynchronize:1:700" }, function()
      local stream = mf.stream()
      local host, event = witness(stream), stream:record()
      for _, use in ipairs { event.wait, event.ready } do expect.error("DEVICE_LOST", {}, function() use(event) end) end
      expect.error("DEVICE_LOST", { op = "read", device = "cuda:0" }, function() host:read() end)
      expect.error("DEVICE_LOST", { op = "sync" }, function() stream:sync() end)
      expect.error("DEVICE_LOST", { op = "stream" }, mf.stream)
    end)
  end)
end)
