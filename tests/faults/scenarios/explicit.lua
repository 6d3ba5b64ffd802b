-- Buffers, streams, plans, and a host's memory.
local ffi = require "ffi"
local mf = require "moonfuse"

local function buffer_of(list, dtype) return mf.buffer(#list, dtype):write(list) end

return {
  { name = "buffers", cuda = "memory gpu gpu_memory", body = function(step)
    local a, b, pinned = step(mf.buffer, 4), step(mf.buffer, 4), step(mf.buffer, 4, "f32", { pinned = true })
    step(a.write, a, { 1, 2, 3, 4 })
    step(b.write, b, step(mf.add, step(a.tensor, a), 1))
    step(mf.copy_range, b, 2, b, 1, 3)
    step(pinned.write, pinned, b)
    step(a.write, a, mf.buffer(4, "f32", { device = mf.context() }):write { 5, 6, 7, 8 })
    return { step(a.read, a), step(pinned.read, pinned) }
  end },

  { name = "streams", cuda = "memory gpu gpu_memory gpu_loss", body = function(step)
    local first, second = step(mf.stream), step(mf.stream)
    local a, b, x = buffer_of { 1, 2 }, buffer_of { 3, 4 }, mf.tensor { 5, 6 }
    local start = step(first.record, first)
    step(b.write, b, a, { stream = first })
    step(a.write, a, x, { stream = second })
    step(second.wait, second, start)
    local finish = step(second.record, second)
    step(finish.ready, finish)
    step(finish.elapsed, finish, start)
    step(first.free, first)
    step(mf.sync)
    return { step(a.read, a), step(b.read, b) }
  end },

  { name = "a plan of a product", body = function(step)
    local a, c = buffer_of({ 1, 2, 3, 4 }, "f16"), buffer_of({ 1, 1, 1, 1 }, "f16")
    local plan = step(mf.plan.matmul, { m = 2, n = 2, k = 2, dtype = "f16" })
    step(plan.run, plan, a, a, c, { beta = 2, stream = mf.stream() })
    return step(c.read, c)
  end },

  { name = "a plan of a transform", cuda = "memory gpu gpu_memory", body = function(step)
    local spectrum, signal = buffer_of({ 6, 1, 2, 3 }, "c64"), mf.buffer(6)
    local plan = step(mf.plan.fft, { shape = { 6 }, type = "c2r" })
    step(plan.run, plan, spectrum, signal, { stream = mf.stream() })
    return { step(signal.read, signal), step(spectrum.read, spectrum) }
  end },

  { name = "a transform in place", body = function(step)
    local data, plan = buffer_of({ 1, 2, 3, 4, 5, 6 }, "c64"), mf.plan.fft { shape = { 2, 3 } }
    step(plan.run, plan, data, data)
    return step(data.read, data)
  end },

  { name = "a plan of a convolution", body = function(step)
    local x, w, y = buffer_of { 1, 2, 3, 4, 5, 6 }, buffer_of { 1, 2, 3, 4 }, mf.buffer(2)
    local plan = step(mf.plan.conv2d, { input = { 1, 2, 3, 1 }, kernel = { 2, 2, 1, 1 } })
    local workspace = mf.buffer(math.max(plan:workspace_bytes(), 1), "u8")
    step(plan.run, plan, x, w, y, { workspace = workspace, stream = mf.stream() })
    return step(y.read, y)
  end },

  { name = "copies and readbacks", body = function(step)
    local host = ffi.new("float[4]", 1, 2, 3, 4)
    local x = step(mf.from_pointer, host, { 2, 2 })
    local before, sum = x:copy(), x + 1
    step(mf.copy_to, sum, host)
    step(mf.copy_from_, x, host, 8, { rows = 1 })
    local readback = step(mf.read_async, x)
    step(mf.read_async, mf.concat { x, sum }, readback)
    return { x, before, ffi.cast("float *", step(readback.pointer, readback))[7] }
  end },

  { name = "DLPack", cuda = "memory gpu gpu_memory gpu_loss", body = function(step)
    local x = mf.tensor { 1, 2, 3 }
    local before = x:copy()
    local shared = step(mf.from_dlpack, step(mf.to_dlpack, x))
    step(mf.add_, shared, 1)
    step(function() shared[2] = 9 end)
    return { step(mf.mul, x, 2), before }
  end },

  { name = "a copy from DLPack, whose export is then taken back", cuda = "gpu_memory", body = function(step)
    local x = mf.tensor { 1, 2, 3 }
    local copy = step(mf.from_dlpack, step(mf.to_dlpack, x, { legacy = true }), { legacy = true, copy = true })
    x:free()
    step(mf.sync)
    return copy
  end },
}
