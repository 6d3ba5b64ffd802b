local ffi = require "ffi"
local mf = require "moonfuse"
local expect = require "support.expect"

local function floats(pointer, count)
  local list, typed = {}, ffi.cast("const float *", pointer)
  for i = 1, count do list[i] = typed[i - 1] end
  return list
end

local function matrix() return mf.tensor { { 1, 2 }, { 3, 4 }, { 5, 6 } } end

describe("from_pointer", function()
  it("copies from arrays, pointers and members", function()
    local host = ffi.new("int16_t[?]", 4, 1, 2, 3, 4)
    local x = mf.from_pointer(host, { 2, 2 }, { dtype = "i16" })
    local rest = mf.from_pointer(ffi.cast("const int16_t *", host + 1), 3, { dtype = "i16", device = mf.device() })
    host[1] = 0
    expect.equal({ x, rest }, { { { 1, 2 }, { 3, 4 } }, { 2, 3, 4 } })
    local record = ffi.new("struct { float xy[2]; float z; }", { { 7, 8 }, 9 })
    expect.equal(mf.from_pointer(record.xy, {}), 7)
    expect.error("BUFFER_TOO_SMALL", { expected = 12, actual = 8 }, function() mf.from_pointer(record.xy, 3) end)
    expect.error("BUFFER_TOO_SMALL", { expected = 12, actual = 8 }, function() mf.from_pointer(host, 3) end)
    expect.equal(mf.from_pointer(ffi.new("uint8_t[2]", 0, 7), 2, { dtype = "bool" }):astype("u8"), { 0, 1 })
  end)

  it("takes light userdata", function()
    local address = debug.upvalueid(function() return ffi end, 1)
    local bytes = mf.from_pointer(address, 1, { dtype = "u8" })
    expect.equal(bytes, { ffi.cast("uint8_t *", address)[0] })
  end)

  it("refuses NULL and whatever is no pointer", function()
    for _, value in ipairs {
      ffi.new("float *"), ffi.typeof("float *"), ffi.typeof("float[4]"), ffi.new("struct { float x; }"), 4096, 4096ULL,
      ffi.cast("void (*)(void)", 4096), ffi.new("volatile float[1]"), "text", {}, io.stdout, newproxy(), mf.ones(1),
    } do
      expect.error("INVALID_ARGUMENT", { op = "from_pointer", param = "pointer" }, function()
        mf.from_pointer(value, 1)
      end)
    end
  end)
end)

describe("copy_to", function()
  it("copies all, the first rows, or none", function()
    local host = ffi.new("float[6]")
    matrix():copy_to(host, 0, { rows = 0 })
    expect.equal(floats(host, 6), { 0, 0, 0, 0, 0, 0 })
    matrix():copy_to(host, 16, { rows = 2 })
    expect.equal(floats(host, 6), { 1, 2, 3, 4, 0, 0 })
    matrix():t():copy_to(host)
    expect.equal(floats(host, 6), { 1, 3, 5, 2, 4, 6 })
  end)

  it("checks the memory and the rows before it writes", function()
    local x, host = matrix(), ffi.new("float[?]", 5)
    expect.error("BUFFER_TOO_SMALL", { op = "copy_to", expected = 24, actual = 8 }, function() x:copy_to(host, 8) end)
    expect.error("BUFFER_TOO_SMALL", { expected = 24, actual = 20 }, function() x:copy_to(host, 24) end)
    expect.error("INVALID_ARGUMENT", { param = "bytes" }, function() x:copy_to(host, -1) end)
    expect.error("INVALID_ARGUMENT", { param = "bytes" }, function() x:copy_to(host + 0) end)
    expect.error("INVALID_ARGUMENT", { param = "pointer" }, function() x:copy_to(ffi.new("const float[6]")) end)
    expect.error("INVALID_ARGUMENT", { param = "rows" }, function() x:copy_to(host, { rows = -1 }) end)
    expect.error("INVALID_ARGUMENT", { param = "row" }, function() x:copy_to(host, { rows = 1, row = 1 }) end)
    expect.error("INDEX_OUT_OF_BOUNDS", { index = 4, size = 3 }, function() x:copy_to(host, { rows = 4 }) end)
    expect.error("RANK_MISMATCH", {}, function() mf.tensor(1):copy_to(host, { rows = 1 }) end)
    expect.equal(floats(host, 5), { 0, 0, 0, 0, 0 })
  end)
end)

describe("copy_from_", function()
  it("writes all or the first rows, and no other tensor", function()
    local x, host = matrix(), ffi.new("float[6]", 9, 8, 7, 6, 5, 4)
    local copy = x:copy()
    expect.equal(x:copy_from_(host, { rows = 1 }), { { 9, 8 }, { 3, 4 }, { 5, 6 } })
    expect.equal(x:copy_from_(host, { rows = 2 }), { { 9, 8 }, { 7, 6 }, { 5, 6 } })
    x[3]:copy_from_(host)
    expect.equal(x, { { 9, 8 }, { 7, 6 }, { 9, 8 } })
    expect.equal(mf.zeros(2):copy_from_(host), { 9, 8 })
    expect.equal(copy, matrix())
    expect.error("BUFFER_TOO_SMALL", { op = "copy_from_" }, function() x:copy_from_(host, 23) end)
  end)
end)

describe("read_async", function()
  it("gives the value at the call, and can be reused for any size", function()
    local x = matrix()
    local readback = x:read_async()
    x:copy_from_(ffi.new("float[6]"))
    readback:wait()
    assert.is_true(readback:ready())
    expect.equal(floats(readback:pointer(), 6), { 1, 2, 3, 4, 5, 6 })
    assert.equal(readback, matrix():read_async(readback, { rows = 0 }))
    assert.equal(0, readback:bytes())
    mf.range(1, 5000):read_async(readback)
    mf.range(2, 9000):read_async(readback, { rows = 6000 })
    assert.equal(24000, readback:bytes())
    assert.equal(6001, floats(readback:pointer(), 6000)[6000])
    assert.equal(8, x:read_async({ rows = 1 }):bytes())
  end)

  it("belongs to one context, and ends with it", function()
    local context = mf.context()
    local readback = mf.ones(2, { device = context }):read_async()
    expect.error("DEVICE_MISMATCH", {}, function() matrix():read_async(readback) end)
    expect.error("INVALID_ARGUMENT", { param = "self" }, function() readback.ready(context) end)
    context:close()
    for _, name in ipairs { "ready", "wait", "pointer" } do
      expect.error("USE_AFTER_FREE", { op = name }, function() readback[name](readback) end)
    end
    readback:free()
    expect.error("USE_AFTER_FREE", {}, function() matrix():read_async(readback) end)
  end)
end)

describe("host data", function()
  it("cannot be part of a compiled function", function()
    local x, host = matrix(), ffi.new("float[6]")
    expect.error("NO_BUFFER", { op = "copy_to" }, function() mf.compile(function() x:copy_to(host) end)() end)
    expect.error("NO_BUFFER", {}, function() mf.compile(function() mf.ones(1):copy_to(host) end)() end)
    expect.error("NO_BUFFER", { op = "read_async" }, function() mf.compile(function(a) a:read_async() end)(x) end)
    expect.error("UNSUPPORTED", {}, function() mf.compile(function() return mf.from_pointer(host, 6) end)() end)
    expect.error("UNSUPPORTED", {}, function() mf.compile(function(a) a:copy_from_(host) end)(x) end)
  end)

  it("leaves a compiled function free to write in place", function()
    local context = mf.context()
    local x, host = mf.zeros(4096, { device = context }):eval(), ffi.new("float[4096]")
    local step, readback = mf.compile(function() x[1] = 1 end), x:read_async()
    step()
    local peak = context:stats().peak_bytes
    for _ = 1, 3 do
      x:read_async(readback)
      x:copy_to(host)
      step()
    end
    assert.equal(peak, context:stats().peak_bytes)
    context:close()
  end)
end)
