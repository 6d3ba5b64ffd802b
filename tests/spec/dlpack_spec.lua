-- Tensors that share their memory. Two imports of one export stand in for another library, on any device.
local ffi = require "ffi"
local mf = require "moonfuse"
local dl = require "support.dlpack"
local expect = require "support.expect"

--- A shared tensor, and a second one over its memory.
local function pair(data, options)
  local x = mf.tensor(data, options)
  return x, mf.from_dlpack(x:to_dlpack())
end

local function bytes_in_use(context)
  context:reclaim()
  return context:stats().bytes_in_use
end

describe("to_dlpack", function()
  it("describes the tensor", function()
    local managed = dl.view(mf.ones({ 2, 3, 4 }, { dtype = "bf16" }):to_dlpack())
    local t = managed.tensor
    expect.equal({ managed.major, tonumber(managed.flags), t.ndim, t.code, t.bits, t.lanes }, { 1, 0, 3, 4, 16, 1 })
    expect.equal({ tonumber(t.shape[0]), tonumber(t.strides[0]), tonumber(t.strides[2]) }, { 2, 12, 1 })
    assert.equal(mf.device() == "cpu" and 1 or 2, t.device_type)
    managed.deleter(managed)
  end)

  it("makes the round trip with every dtype, rank 0, no elements and the legacy struct", function()
    for dtype in ("bool u8 u16 u32 u64 i8 i16 i32 i64 f16 bf16 f32 f64 c64 c128"):gmatch("%S+") do
      local x = mf.from_pointer(ffi.new("uint8_t[32]", 1), { 2 }, { dtype = dtype })
      local y = mf.from_dlpack(x:to_dlpack { legacy = true })
      assert.equal(dtype, y:dtype())
      expect.equal(y, x)
    end
    expect.equal(select(2, pair(5)), 5)
    local empty = mf.from_dlpack(mf.zeros(0, 3):to_dlpack())
    expect.equal(empty:add_(1):shape(), { 0, 3 })
  end)

  it("leaves earlier readers and copies their value", function()
    local x = mf.tensor { 1, 2, 3 }
    local copy, pending, part = x:copy(), x * 2, x[{ { 1, 2 } }]
    mf.from_dlpack(x:to_dlpack()):fill_(9)
    expect.equal({ x, copy, pending, part }, { { 9, 9, 9 }, { 1, 2, 3 }, { 2, 4, 6 }, { 1, 2 } })
    expect.equal({ x:is_shared(), copy:is_shared(), x:copy():is_shared() }, { true, false, false })
  end)

  it("refuses a part, a traced tensor and one with a gradient", function()
    local x = mf.ones(2, 2)
    expect.error("UNSUPPORTED", { op = "to_dlpack" }, function() x[1]:to_dlpack() end)
    expect.error("NO_BUFFER", {}, function() mf.compile(function(a) a:to_dlpack() end)(x) end)
    expect.error("UNSUPPORTED", {}, function() mf.grad(function(a) return a:to_dlpack() end)(x) end)
  end)

  it("keeps the memory until the deleter runs, and then gives it back", function()
    local context = mf.context()
    local x = mf.tensor({ 1, 2, 3 }, { device = context })
    local managed = dl.view(x:to_dlpack())
    x:free()
    assert.is_true(bytes_in_use(context) > 0)
    managed.deleter(managed)
    assert.equal(0, bytes_in_use(context))
    context:close()
  end)

  it("keeps the memory past the closing of its context, through a second export too", function()
    local first, second = mf.context(), mf.context()
    local between = mf.from_dlpack(mf.tensor({ 1, 2, 3 }, { device = first }):to_dlpack(), { device = second })
    local y = mf.from_dlpack(between:to_dlpack())
    first:close()
    second:close()
    expect.equal(y * 2, { 2, 4, 6 })
    y:free()
  end)
end)

describe("a shared tensor", function()
  it("is read at once", function()
    local x, other = pair { 1, 2, 3, 4 }
    local assigned, patched = mf.zeros(4):assign_(x), mf.zeros(5, 4)
    patched[1] = x
    local results = { x * 2, x:copy(), x:reshape { 2, 2 }, x[{ { 2, 3 } }], x:astype("f32"), mf.tensor(x), assigned }
    other:fill_(0)
    expect.equal(results, {
      { 2, 4, 6, 8 }, { 1, 2, 3, 4 }, { { 1, 2 }, { 3, 4 } }, { 2, 3 }, { 1, 2, 3, 4 }, { 1, 2, 3, 4 }, { 1, 2, 3, 4 },
    })
    expect.equal(patched[1], { 1, 2, 3, 4 })
    expect.equal(x, { 0, 0, 0, 0 })
  end)

  it("is read at once as the indices of a write", function()
    local indices, other = pair({ 1 }, { dtype = "i64" })
    local x = mf.zeros(4096):eval()
    local old = x + 0
    x[indices] = 5
    other:fill_(2)
    expect.equal({ x[1], x[2], old[1], old[2] }, { 5, 0, 0, 0 })
  end)

  it("takes every kind of write in place", function()
    local x, other = pair(mf.zeros(5, 2))
    x:add_(1)
    x[1][2] = 2
    local row = x[2]:mul_(3)
    x[mf.tensor({ 3 }, { dtype = "i64" })] = 4
    x[{ { 4, 5 }, 1 }] = { 5, 6 }
    x[x:gt(5)] = 7
    expect.equal(other, { { 1, 2 }, { 3, 3 }, { 4, 4 }, { 5, 1 }, { 7, 1 } })
    x:assign_(other:flip(1))
    x[1], x[2] = x[2], x[1]
    x:copy_from_(ffi.new("float[2]", 8, 9), { rows = 1 })
    expect.equal(other, { { 8, 9 }, { 7, 1 }, { 4, 4 }, { 3, 3 }, { 1, 2 } })
    expect.equal(row, { 3, 3 })
  end)

  it("is written in place by custom kernels, which see its old value through a const argument", function()
    local reverse = mf.kernel { name = "reverse", params = "const float *x, float *y", body = "y[i] = x[n - 1 - i];" }
    local x, other = pair { 1, 2, 3 }
    reverse:launch(3, mf.tensor { 4, 5, 6 }, x)
    expect.equal(other, { 6, 5, 4 })
    reverse:launch(3, other, x)
    expect.equal(other, { 4, 5, 6 })
    reverse:launch(2, x, x[{ { 2, 3 } }])
    expect.equal(other, { 4, 5, 4 })
  end)

  it("is written only after another stream has read it", function()
    local x = pair { 1, 2, 3 }
    local buffer = mf.buffer(3, "f32"):write(x, { stream = mf.stream() })
    x:fill_(0)
    expect.equal(x, { 0, 0, 0 })
    expect.equal(buffer:read(), { 1, 2, 3 })
  end)

  it("is trained in place, by gradients of the values that were read", function()
    local w, other = pair { 1, 2 }
    local scale, other_scale = pair { 3, 4 }
    local gradient = mf.grad(function(p)
      local loss = (p * p * scale):sum()
      other_scale:fill_(0)
      return loss
    end)(w)
    mf.optim.sgd({ w }, { lr = 0.5 }):step { gradient }
    expect.equal(other, { -2, -6 })
    expect.error("UNSUPPORTED", {}, function() mf.grad(function(p) return scale:assign_(p):sum() end)(w) end)
  end)

  it("is written in place by compiled functions, whose results are values", function()
    local x, other = pair { 1, 2, 3, 4, 5 }
    local before, after = mf.compile(function(a) return a:copy(), a:add_(1) end)(x)
    mf.compile(function() x[1] = 9 end)()
    expect.equal(other, { 9, 3, 4, 5, 6 })
    local plain = mf.zeros(5)
    mf.compile(function(a, b)
      local old = a:copy()
      a:assign_(b)
      b:assign_(old)
    end)(x, plain)
    expect.equal(other, { 0, 0, 0, 0, 0 })
    mf.compile(function(a) return a * 2 end):into({ x }, plain)
    expect.equal({ other, plain }, { { 18, 6, 8, 10, 12 }, { 9, 3, 4, 5, 6 } })
    expect.equal({ before, after }, { { 1, 2, 3, 4, 5 }, { 2, 3, 4, 5, 6 } })
  end)

  it("gives a compiled function the old values through a second tensor over its memory", function()
    local x, other = pair { 1, 2, 3, 4, 5 }
    local total = mf.compile(function(a, b)
      a[1] = 100
      return (a - b):sum()
    end)(x, other)
    expect.equal({ total, other[1] }, { 99, 100 })
  end)
end)

describe("from_dlpack", function()
  local source, whole

  before_each(function()
    source = mf.range(1, 8)
    whole = dl.view(source:to_dlpack())
  end)
  after_each(function() whole.deleter(whole) end)

  it("honours a byte offset, even where transforms and kernels want more alignment", function()
    local x = mf.from_dlpack(dl.offer(whole, { shape = { 4 }, offset = 4 }))
    local function spectrum(a) return mf.fft.rfft(a) end
    local want = mf.complex({ 14, -2, -2 }, { 0, 2, 0 })
    for _, f in ipairs { spectrum, mf.compile(spectrum) } do expect.close(f(x), want, 1e-6) end
    mf.compile(function(a) a[1] = 0 end)(x)
    x:mul_(2)
    expect.equal(source, { 1, 0, 6, 8, 10, 6, 7, 8 })
  end)

  it("shares only dense memory, and copies any", function()
    local strided = dl.offer(whole, { shape = { 2, 3 }, strides = { -1, 2 }, offset = 4 })
    expect.error("UNSUPPORTED", { op = "from_dlpack" }, function() mf.from_dlpack(strided) end)
    local copies = {
      mf.from_dlpack(strided, { copy = true }), mf.from_dlpack(dl.offer(whole, { shape = { 2 } }), { copy = true }),
    }
    local loose = mf.from_dlpack(dl.offer(whole, { shape = { 1, 2 }, strides = { 99, 1 } }))
    source:fill_(0)
    expect.equal(copies, { { { 2, 4, 6 }, { 1, 3, 5 } }, { 1, 2 } })
    expect.equal(loose, { { 0, 0 } })
  end)

  it("refuses every write to read-only memory, and passes the flag on", function()
    local x = mf.from_dlpack(dl.offer(whole, { shape = { 8 }, flags = 1 }))
    for _, write in ipairs {
      function() x:add_(1) end,
      function() x[{ { 1, 2 } }][1] = 0 end,
      function() x:copy_from_(ffi.new("float[8]")) end,
      function() mf.kernel { name = "clear", params = "float *y", body = "y[i] = 0;" }:launch(8, x) end,
      function() mf.optim.sgd({ x }, { lr = 1 }):step { source } end,
      function() mf.compile(function() x:mul_(2) end)() end,
      function() mf.compile(function(a) return a * 2 end):into({ x }, source) end,
      function() x:to_dlpack { legacy = true } end,
    } do
      expect.error("UNSUPPORTED", {}, write)
    end
    expect.equal(x:copy():mul_(2), source * 2)
    local again = dl.view(x:to_dlpack())
    assert.equal(1, tonumber(again.flags))
    again.deleter(again)
  end)

  it("names what it cannot take", function()
    local function refused(code, change)
      local offer = dl.offer(whole, { shape = { 2 } })
      change(offer.tensor, offer)
      expect.error(code, { op = "from_dlpack" }, function() mf.from_dlpack(offer, { device = mf.device() }) end)
    end
    refused("UNSUPPORTED", function(_, managed) managed.major = 2 end)
    refused("UNSUPPORTED", function(t) t.lanes = 4 end)
    refused("UNSUPPORTED", function(t) t.bits = 8 end)
    refused("UNSUPPORTED", function(t) t.byte_offset = 1 end)
    refused("UNSUPPORTED", function(t) t.device_type = 10 end)
    refused("DEVICE_MISMATCH", function(t) t.device_type, t.device_id = 2, 77 end)
    refused("LIMIT_EXCEEDED", function(t) t.ndim = 9 end)
    refused("INVALID_DIMENSION", function(t) t.shape[0] = -2 end)
    refused("INVALID_ARGUMENT", function(t) t.data = nil end)
    refused("INVALID_ARGUMENT", function(t) t.shape = nil end)
    local offer = dl.offer(whole, { shape = { 2 } })
    expect.error("UNSUPPORTED", {}, function() mf.compile(function() return mf.from_dlpack(offer) end)() end)
  end)
end)
