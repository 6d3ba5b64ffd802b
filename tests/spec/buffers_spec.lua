-- Buffers, transfers, streams and events, as they behave on every device.
local ffi = require "ffi"
local dtypes = require "support.dtypes"
local expect = require "support.expect"
local mf = require "moonfuse"
local values = require "support.values"

local KiB = 1024

local function filled(list, dtype, options) return mf.buffer(#list, dtype, options):write(list) end

local function counting(n)
  local list = {}
  for i = 1, n do list[i] = i end
  return list
end

describe("a buffer", function()
  it("describes itself", function()
    local buffer, pinned = mf.buffer(3, "c128"), mf.buffer(5, { pinned = true })
    assert.same({ 3, 48, "c128", mf.device(), false },
      { #buffer, buffer:bytes(), buffer:dtype(), buffer:device(), buffer:is_pinned() })
    assert.equal("buffer of 3 c128, on " .. mf.device(), tostring(buffer))
    assert.equal("buffer of 5 f32, pinned for " .. mf.device(), tostring(pinned))
    assert.same({ true, false, false }, { mf.is_buffer(buffer), mf.is_buffer(mf.ones(1)), mf.is_buffer(mf.stream()) })
  end)

  it("starts as zeros, even in memory that was just used", function()
    for _, pinned in ipairs { false, true } do
      filled({ 1, 2, 3 }, "i32", { pinned = pinned }):free()
      expect.equal(mf.buffer(3, "i32", { pinned = pinned }):read(), { 0, 0, 0 })
    end
  end)

  it("starts as zeros when it is large", function()
    local length = 2 ^ 22 + 3
    mf.buffer(length):write(mf.ones(length)):free()
    expect.equal(mf.buffer(length):tensor():max(), 0)
  end)

  it("holds the extremes of every dtype", function()
    for _, dtype in ipairs(dtypes.names) do
      local info = dtypes.info[dtype]
      local list = info.kind == "bool" and { true, false, true }
        or info.kind == "complex" and { values.complex(1.5, -2), values.complex(0, 1 / 0) }
        or info.kind == "float" and { 1 + info.epsilon, -2 ^ info.lowest, 0 / 0 }
        or dtype == "i64" and { -0x7fffffffffffffffLL, 0x7fffffffffffffffLL }
        or dtype == "u64" and { 0, 0xffffffffffffffffULL }
        or { info.min, info.max }
      for _, pinned in ipairs { false, true } do
        expect.equal(filled(list, dtype, { pinned = pinned }):read(), list, dtype)
      end
    end
  end)

  it("is written from nested tables, lazy tensors and buffers", function()
    local buffer, x = mf.buffer(4), mf.tensor { { 1, 2 }, { 3, 4 } }
    expect.equal(buffer:write { { 5, 6 }, { 7, 8 } }:read(), { 5, 6, 7, 8 })
    expect.equal(buffer:write(x:t() * 2):read(), { 2, 6, 4, 8 })
    expect.equal(buffer:write(buffer):read(), { 2, 6, 4, 8 })
    expect.equal(buffer:write(x:to("cpu")):read(), { 1, 2, 3, 4 })
  end)

  it("shares nothing with the tensors that it is copied from and to", function()
    local x = mf.tensor { 1, 2, 3, 4 }
    local buffer = mf.buffer(4):write(x)
    x[1] = 9
    local whole, part = buffer:tensor(), buffer:tensor(1, 3)
    buffer:write { 0, 0, 0, 0 }
    expect.equal(whole, { 1, 2, 3, 4 })
    expect.equal(part, { { 1, 2, 3 } })
    expect.equal(buffer:tensor { 0, 7 }:shape(), { 0, 7 })
    expect.equal(buffer:tensor {}, 0)
  end)

  it("that is pinned is host memory", function()
    local pinned = filled({ 1, 2 }, "f64", { pinned = true })
    local memory = ffi.cast("double *", pinned:pointer())
    assert.equal(2, memory[1])
    memory[0] = 7
    expect.equal(mf.buffer(2, "f64"):write(pinned):read(), { 7, 2 })
    expect.equal(pinned:tensor(), { 7, 2 })
  end)
end)

describe("copy_range", function()
  it("copies between every two kinds of memory, on a stream of either side", function()
    local other = mf.context { device = mf.device() }
    local kinds = {
      {}, { pinned = true }, { device = "cpu" }, { device = other }, { device = other, pinned = true },
    }
    for _, to in ipairs(kinds) do
      for _, from in ipairs(kinds) do
        for _, options in ipairs {
          {}, { stream = mf.stream { device = to.device } }, { stream = mf.stream { device = from.device } },
        } do
          local target, source = filled({ 1, 2, 3, 4 }, "i16", to), filled({ 5, 6, 7 }, "i16", from)
          mf.copy_range(target, 3, source, 2, 2, options)
          source:write { 0, 0, 0 }
          expect.equal(target:read(), { 1, 2, 6, 7 })
        end
      end
    end
    other:close()
  end)

  it("moves more between contexts than it relays at once", function()
    local other, length = mf.context { device = mf.device() }, 2 ^ 21 + 5
    local source, target = mf.buffer(length, "f64"), mf.buffer(length, "f64", { device = other })
    local marks, seen = filled(counting(8), "f64"), mf.buffer(8, "f64")
    mf.copy_range(source, length - 7, marks, 1, 8)
    mf.copy_range(seen, 1, target:write(source), length - 7, 8)
    expect.equal(seen:read(), counting(8))
    other:close()
  end)

  it("reads an overlapping range in full first", function()
    for _, pinned in ipairs { false, true } do
      for _, options in ipairs { {}, { stream = mf.stream() } } do
        local buffer = filled(counting(6), "u8", { pinned = pinned })
        mf.copy_range(buffer, 2, buffer, 1, 4, options)
        expect.equal(buffer:read(), { 1, 1, 2, 3, 4, 6 })
        mf.copy_range(buffer, 1, buffer, 3, 4, options)
        expect.equal(buffer:read(), { 2, 3, 4, 6, 4, 6 })
        mf.copy_range(buffer, 4, buffer, 1, 3, options)
        expect.equal(buffer:read(), { 2, 3, 4, 2, 3, 4 })
      end
    end
  end)
end)

describe("a stream", function()
  it("has events that pass, in order", function()
    local stream, other = mf.stream(), mf.stream()
    local start = stream:record()
    local buffer = mf.buffer(2):write({ 1, 2 }, { stream = stream })
    other:wait(stream:record())
    local done = other:record()
    assert.is_true(done:elapsed(start) >= 0 and start:elapsed(done) <= 0)
    assert.is_true(start:ready() and done:ready())
    stream:sync()
    expect.equal(buffer:read(), { 1, 2 })
    assert.equal(mf.device(), stream:device())
    assert.same({ "stream on " .. mf.device(), "event on " .. mf.device() }, { tostring(stream), tostring(done) })
  end)

  it("waits for an event of another device", function()
    local here, on_cpu = mf.stream(), mf.stream { device = "cpu" }
    here:wait(on_cpu:record())
    local event = here:record()
    on_cpu:wait(event)
    assert.is_true(event:ready())
  end)

  it("sees a lazy tensor's value, and neither it nor its memory is changed under the copy", function()
    local stream, buffer = mf.stream(), mf.buffer(4)
    local x = mf.tensor { 1, 2, 3, 4 } * 2
    buffer:write(x, { stream = stream })
    x[1] = 0
    x:free()
    expect.equal(mf.tensor { 9, 9, 9, 9 }, { 9, 9, 9, 9 })
    expect.equal(buffer:tensor(), { 2, 4, 6, 8 })
  end)

  it("and the others use buffers in the order of the calls", function()
    math.randomseed(7)
    local streams, buffers, model = { {}, { stream = mf.stream() }, { stream = mf.stream() } }, {}, {}
    local function renew(i) buffers[i], model[i] = mf.buffer(4, { pinned = i > 3 }), { 0, 0, 0, 0 } end
    for i = 1, 5 do renew(i) end
    for step = 1, 1500 do
      local to, from, options, choice = math.random(5), math.random(5), streams[math.random(3)], math.random(20)
      if choice <= 12 then
        local at, start, old = math.random(3), math.random(3), { unpack(model[from]) }
        mf.copy_range(buffers[to], at, buffers[from], start, 2, options)
        model[to][at], model[to][at + 1] = old[start], old[start + 1]
      elseif choice <= 16 then
        model[to] = { step, step + 1, step + 2, step + 3 }
        buffers[to]:write(choice <= 14 and model[to] or mf.tensor(model[to]), options)
      elseif choice == 17 then
        buffers[to]:free()
        renew(to)
      elseif choice == 18 and options.stream then
        options.stream:free()
        options.stream = mf.stream()
      else
        expect.equal(choice == 19 and buffers[to]:read() or buffers[to]:tensor(), model[to], "step " .. step)
      end
    end
  end)
end)

describe("the memory of buffers", function()
  it("is counted until they are freed", function()
    local context = mf.context { device = mf.device() }
    local stream = mf.stream { device = context }
    local buffer = mf.buffer(KiB, "u8", { device = context })
    local pinned = mf.buffer(KiB, "u8", { device = context, pinned = true })
    assert.equal(2 * KiB, context:stats().bytes_in_use)
    buffer:write(pinned, { stream = stream }):free()
    pinned:free()
    mf.sync()
    assert.equal(0, context:stats().bytes_in_use)
    context:close()
  end)

  it("is reclaimed from garbage and from unfinished work before it runs out", function()
    local context = mf.context { device = mf.device(), memory_limit = 1024 * KiB }
    local stream, kept = mf.stream { device = context }, mf.buffer(256 * KiB, "u8", { device = context })
    for i = 1, 40 do
      mf.buffer(256 * KiB, "u8", { device = context, pinned = i % 3 == 0 }):write(kept, { stream = stream })
    end
    for _, pinned in ipairs { false, true } do
      local limit = 1024 * KiB
      local fields = { op = "buffer", device = mf.device(), requested = limit, in_use = 256 * KiB, limit = limit }
      expect.error("OUT_OF_MEMORY", fields, function()
        mf.buffer(1024 * KiB, "u8", { device = context, pinned = pinned })
      end)
    end
    assert.equal(256 * KiB, #kept)
    context:close()
  end)

  it("paces the collector", function()
    local context = mf.context { device = mf.device() }
    collectgarbage()
    for _ = 1, 100 do mf.buffer(4096 * KiB, "u8", { device = context }) end
    expect.at_most(context:stats().peak_bytes, 200 * 1024 * KiB)
    context:close()
  end)
end)

describe("a buffer's errors", function()
  it("come from impossible sizes", function()
    expect.error("EMPTY_ALLOCATION", { op = "buffer" }, function() mf.buffer(0) end)
    expect.error("INVALID_DIMENSION", { dim = -2 }, function() mf.buffer(-2) end)
    for _, count in ipairs { 2 ^ 62, 2 ^ 57 } do
      expect.error("ALLOCATION_OVERFLOW", { elements = count, element_bytes = 8 },
        function() mf.buffer(count, "f64") end)
    end
    expect.error("OUT_OF_MEMORY", { requested = 2 ^ 57, limit = 0 }, function() mf.buffer(2 ^ 57, "u8") end)
    expect.error("BUFFER_TOO_SMALL", { op = "tensor", expected = 12, actual = 8 },
      function() mf.buffer(2):tensor(3) end)
  end)

  it("leave it as it was", function()
    local buffer = filled({ 1, 2, 3 }, "u8")
    for _, source in ipairs { { 1, 2 }, mf.ones({ 2 }, { dtype = "u8" }), mf.buffer(2, "u8") } do
      expect.error("LENGTH_MISMATCH", { op = "write", operand = "source", expected = 3, actual = 2 },
        function() buffer:write(source) end)
    end
    for _, source in ipairs { mf.ones(3), mf.buffer(3) } do
      expect.error("TYPE_MISMATCH", { operand = "source", expected = "u8", actual = "f32" },
        function() buffer:write(source) end)
    end
    expect.error("TYPE_MISMATCH", { op = "copy_range" }, function() mf.copy_range(buffer, 1, mf.buffer(1), 1, 1) end)
    expect.error("INTEGER_CONVERSION", { value = 256 }, function() buffer:write { 0, 0, 256 } end)
    expect.error("INVALID_ARGUMENT", { param = "source" }, function() buffer:write(1) end)
    expect.error("INVALID_ARGUMENT", { value = 1 }, function() buffer[1] = 0 end)
    expect.equal(buffer:read(), { 1, 2, 3 })
  end)

  it("give a bad range as it was written", function()
    local small, large = mf.buffer(3), mf.buffer(9)
    for _, range in ipairs { { 0, 1 }, { -1, 1 }, { 1, 0 }, { 1, -1 }, { 3, 2 }, { 4, 1 }, { 2 ^ 62, 2 } } do
      local fields = { op = "copy_range", start = range[1], count = range[2], length = 3 }
      expect.error("INVALID_RANGE", fields, function() mf.copy_range(small, range[1], large, 1, range[2]) end)
      if range[2] > 0 then
        expect.error("INVALID_RANGE", fields, function() mf.copy_range(large, 1, small, range[1], range[2]) end)
      end
    end
  end)

  it("refuse a stream of another context", function()
    local other = mf.context { device = "cpu" }
    expect.error("DEVICE_MISMATCH", { expected = mf.device(), actual = "cpu" }, function()
      mf.buffer(1):write({ 1 }, { stream = mf.stream { device = other } })
    end)
    other:close()
  end)

  local ENDINGS = {
    free = function(_, objects)
      for _ = 1, 2 do
        for _, object in ipairs(objects) do object:free() end
      end
    end,
    close = function(context) context:close() end,
  }
  for name, finish in pairs(ENDINGS) do
    it("follow " .. name .. ", also for streams, events and plans", function()
      local context = mf.context { device = mf.device() }
      local buffer, stream = mf.buffer(1, "c64", { device = context }), mf.stream { device = context }
      local pinned = mf.buffer(1, "c64", { device = context, pinned = true }):write(buffer, { stream = stream })
      local event, live = stream:record(), mf.buffer(1, "c64")
      local fft = mf.plan.fft { shape = 1, device = context }
      local matmul = mf.plan.matmul { m = 1, n = 1, k = 1, device = context }
      local objects = { buffer, pinned, stream, event, fft, matmul }
      finish(context, objects)
      for _, use in ipairs {
        function() return #buffer end,
        function() pinned:read() end,
        function() pinned:pointer() end,
        function() buffer:write { 1 } end,
        function() buffer:tensor() end,
        function() live:write(buffer) end,
        function() live:write({ 1 }, { stream = stream }) end,
        function() mf.copy_range(buffer, 1, live, 1, 1) end,
        function() mf.plan.fft { shape = 1 }:run(buffer, live) end,
        function() stream:record() end,
        function() stream:sync() end,
        function() event:ready() end,
        function() event:wait() end,
        function() mf.stream():wait(event) end,
        function() mf.stream():record():elapsed(event) end,
        function() fft:run(live, live) end,
        function() matmul:run(live, live, live) end,
      } do
        expect.error("USE_AFTER_FREE", {}, use)
      end
      for _, object in ipairs(objects) do
        assert.equal(name == "free", tostring(object):find("(freed)", 1, true) ~= nil)
      end
      context:close()
    end)
  end
end)

describe("a buffer that is taken for a tensor", function()
  it("cannot be indexed", function()
    expect.error("INVALID_ARGUMENT", { op = "index", value = 1 }, function() return mf.buffer(2)[1] end)
  end)

  it("is named in the error", function()
    expect.error("INVALID_ARGUMENT", { op = "sum", value = "a buffer" }, function() mf.sum(mf.buffer(2)) end)
  end)

  it("joins text", function()
    local buffer = mf.buffer(2)
    assert.equal("got " .. tostring(buffer), "got " .. buffer)
  end)
end)
