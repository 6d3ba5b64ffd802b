-- Custom kernels, explicit work and profiles inside compiled functions.
local mf = require "moonfuse"
local expect = require "support.expect"

local saxpy = mf.kernel { name = "saxpy", params = "float a, const float *x, float *y", body = "y[i] += a * x[i];" }
local stamp = mf.kernel {
  name = "stamp", params = "int value, float *y", body = "y[i] = value;",
  cuda = "__global__ void stamp(int value, float *y) { y[blockIdx.x * blockDim.x + threadIdx.x] = value; }",
}

describe("a custom kernel in a compiled function", function()
  it("runs at each call, between the work before and after it", function()
    local f = mf.compile(function(x, y, a)
      local before = y * 2
      saxpy:launch(3, a, x * 2, y)
      saxpy:launch(3, 1, y, y)
      return before, y * 2
    end)
    local x, y = mf.tensor { 1, 2, 3 }, mf.ones(3)
    f:prepare(x, y, 1)
    expect.equal(y, { 1, 1, 1 })
    local before, after = f(x, y, 1)
    expect.equal(before, { 2, 2, 2 })
    expect.equal(after, { 12, 20, 28 })
    f(x, y, -1)
    expect.equal(y, { 8, 12, 16 })
  end)

  it("writes a captured tensor in place, unless something holds the old value", function()
    local x, y = mf.ones(3), mf.zeros(3)
    local f = mf.compile(function() saxpy:launch(3, 2, x, y) end)
    f()
    local profile = mf.profile(function() f() end)
    assert.same({ 1, "saxpy" }, { #profile, profile[1].name })
    local old = y:copy()
    f()
    expect.equal(old, { 4, 4, 4 })
    expect.equal(y, { 6, 6, 6 })
  end)

  it("starts a tensor made inside afresh, and writes rows and reads lists", function()
    local f = mf.compile(function(m)
      local sum = mf.tensor { 1, 1 }
      saxpy:launch(2, 1, { 10, 20 }, sum)
      saxpy:launch(2, 1, sum, m[2])
      return sum
    end)
    local m = mf.zeros(2, 2)
    for _ = 1, 2 do expect.equal(f(m), { 11, 21 }) end
    expect.equal(m, { { 0, 0 }, { 22, 42 } })
  end)

  it("computes scalars from traced numbers as Lua would", function()
    local function step(y, dt)
      local half = dt / 2
      y:add_(half)
      saxpy:launch(1, half, { 1 }, y)
      saxpy:launch(1, -(half ^ 3) + dt % 2 * 0.1, { 1 }, y)
    end
    local f = mf.compile(step)
    for _, dt in ipairs { 3, -0.7 } do
      local got, want = mf.zeros(1), mf.zeros(1)
      f(got, dt)
      step(want, dt)
      expect.equal(got, want)
    end
  end)

  it("refuses a formula that is too long, and a number for a pointer", function()
    expect.error("UNSUPPORTED", { op = "launch" }, function()
      mf.compile(function(y, a)
        for _ = 1, 300 do a = a + a end
        saxpy:launch(1, a, y, y)
      end)(mf.zeros(1), 1)
    end)
    expect.error("INVALID_ARGUMENT", { param = "x" }, function()
      mf.compile(function(y, a) saxpy:launch(1, a, a, y) end)(mf.zeros(1), 1)
    end)
  end)

  it("checks an integer parameter at each call, before anything runs", function()
    local f = mf.compile(function(y, k)
      stamp:launch(2, k, y)
      stamp:launch(1, k / 2, y)
    end)
    local y = mf.zeros(2)
    f(y, 4)
    for _, k in ipairs { 3, 2 ^ 31 } do
      expect.error("INTEGER_CONVERSION", { op = "launch", param = "value" }, function() f(y, k) end)
    end
    expect.equal(y, { 2, 4 })
  end)

  it("takes a symbolic count, grid or scalar, and skips an empty launch", function()
    local n = mf.variable("n", 0, 4)
    for _, extent in ipairs { n - 1, { grid = n - 1, block = 1 }, { grid = { n - 1, 1 }, block = 1 } } do
      local f = mf.compile(function(y, count) stamp:launch(extent, 2 * count, y) end, { shapes = { false, n } })
      local y = mf.zeros(3)
      f(y, 4)
      f(y, 2)
      assert.equal(0, expect.count("launches", function() f(y, 1) end))
      expect.error("INVALID_LAUNCH", { op = "launch" }, function() f(y, 0) end)
      expect.equal(y, { 4, 8, 8 })
    end
    local f = mf.compile(function(y) stamp:launch(y:size(1), n, y) end, { shapes = { { n } } })
    for _, size in ipairs { 2, 0, 3 } do
      local y = mf.zeros(size)
      f(y)
      expect.equal(y, mf.ones(size) * size)
    end
  end)

  it("orders its buffers with their other users, and notices a freed one", function()
    local x, y, stream = mf.buffer(2), mf.buffer(2), mf.stream()
    local f = mf.compile(function(target, a) saxpy:launch(2, a, x, target) end)
    local copy = mf.buffer(2)
    for round = 1, 3 do
      x:write({ round, 1 }, { stream = stream })
      f(y, 2)
      copy:write(y, { stream = stream })
    end
    assert.same({ 12, 6 }, copy:read())
    f(copy, 1)
    assert.same({ 15, 7 }, copy:read())
    x:free()
    expect.error("USE_AFTER_FREE", { op = "launch" }, function() f(y, 2) end)
    assert.same({ 12, 6 }, y:read())
  end)
end)

describe("explicit work in a compiled function", function()
  it("is refused, since it would run only once", function()
    local buffer, other, stream = mf.buffer(4), mf.buffer(4), mf.stream()
    local spectrum, event = mf.buffer(4, "c64"), stream:record()
    local product, transform = mf.plan.matmul { m = 2, n = 2, k = 2 }, mf.plan.fft { shape = { 4 } }
    local target = mf.buffer(4)
    for name, work in pairs {
      launch = function(x) saxpy:launch(4, 1, x, buffer, { stream = stream }) end,
      buffer = function() mf.buffer(4) end,
      write = function() buffer:write { 1, 2, 3, 4 } end,
      write_tensor = function(x) buffer:write(x) end,
      write_buffer = function() buffer:write(other) end,
      read = function() buffer:read() end,
      tensor = function() buffer:tensor() end,
      product = function() product:run(other, other, target) end,
      transform = function() transform:run(spectrum, spectrum) end,
      sync = function() stream:sync() end,
      record = function() stream:record() end,
      wait = function() stream:wait(event) end,
      event = function() event:wait() end,
    } do
      local _, failure = pcall(mf.compile(work), mf.ones(4))
      assert.equal("UNSUPPORTED", failure and failure.code, name)
    end
    assert.same({ 0, 0, 0, 0 }, buffer:read())
  end)
end)

describe("a profile of a compiled call", function()
  local function rows(f)
    local found = {}
    for _, row in ipairs(mf.profile(f)) do found[row.name] = { row.calls, row.bytes_read, row.bytes_written } end
    return found
  end

  it("has the rows of the plain function, with this call's sizes", function()
    local n, w = mf.variable("n", 0, 100), mf.ones(16, 16):eval()
    local function frame(x, y)
      saxpy:launch(y:numel(), 2, w, y)
      return mf.fft.rfft((x * 2):matmul(w):cumsum(2))
    end
    local f = mf.compile(frame, { shapes = { { n, 16 }, { n } } })
    local x, y = mf.ones(40, 16):eval(), mf.ones(40):eval()
    f(x, y)
    local plain = rows(function() frame(x, y):eval() end)
    assert.is_table(plain.saxpy)
    assert.same(plain, rows(function() f(x, y) end))
    assert.same({}, rows(function() f(mf.ones(0, 16), mf.ones(0)) end))
  end)
end)
