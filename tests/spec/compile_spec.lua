-- Signatures, captures, writes and results of compiled functions.
local mf = require "moonfuse"
local expect = require "support.expect"

--- A compiled `f`, and a function that gives how often it has been traced.
local function counting(f, options)
  local traces = 0
  return mf.compile(function(...)
    traces = traces + 1
    return f(...)
  end, options), function() return traces end
end

describe("a compiled function's signature", function()
  it("leaves out the values of tensors and numbers, also inside tables", function()
    local f, traces = counting(function(state, dt) return state.x * dt + state.rest[1] end)
    expect.equal(f({ x = mf.tensor { 1, 2 }, rest = { 5 } }, 2), { 7, 9 })
    expect.equal(f({ x = mf.tensor { 3, 4 }, rest = { 1 } }, -1), { -2, -3 })
    assert.equal(1, traces())
  end)

  it("has shapes, dtypes, strings, booleans, keys and the number of arguments", function()
    local f, traces = counting(function(x, mode) return mode == "twice" and x * 2 or x * 3 end)
    local x = mf.ones(2)
    local calls = {
      { 2, x, "twice" }, { 3, x, "thrice" }, { 3, x, true }, { 3, x, false }, { 3, x }, { 3, mf.ones(3) },
      { 3, x:astype("f64") }, { 3, x, { a = 1 } }, { 3, x, { b = 1 } }, { 3, x, { a = 1, b = 1 } },
    }
    for _ = 1, 2 do
      for _, given in ipairs(calls) do
        local result = f(unpack(given, 2))
        assert.same({ given[1], given[2]:dtype(), #given[2] }, { result[1], result:dtype(), #result })
      end
      assert.equal(#calls, traces())
    end
  end)

  it("has the values of static arguments", function()
    local f, traces = counting(function(x, shape, scale) return x:reshape(shape) / scale end, { static = { 2, 3 } })
    local x = mf.ones(6)
    assert.same({ 2, 3 }, f(x, { 2, 3 }, 1):shape())
    assert.same({ 2, 3 }, f(x, { 2, 3 }, 1):shape())
    assert.same({ 3, 2 }, f(x, { 3, 2 }, 1):shape())
    assert.equal(math.huge, f(x, { 6 }, 0)[1])
    assert.equal(-math.huge, f(x, { 6 }, 1 / -math.huge)[1])
    f(x, { 6 }, 0 / 0)
    f(x, { 6 }, 0 / 0)
    assert.equal(5, traces())
  end)

  it("has which arguments are one tensor", function()
    local f, traces = counting(function(a, b)
      a:add_(1)
      return b + 0
    end)
    local x, y = mf.zeros(2), mf.zeros(2)
    expect.equal(f(x, y), { 0, 0 })
    expect.equal(f(x, x), { 2, 2 })
    expect.equal(f(y, y), { 1, 1 })
    expect.equal(f(y, x), { 2, 2 })
    assert.equal(2, traces())
  end)

  it("has whether an argument is a captured tensor that is written", function()
    local w, other = mf.zeros(8), mf.zeros(8)
    local f, traces = counting(function(a)
      local before = a:sum()
      w[1] = w[1] + 1
      return before, a:sum()
    end)
    local function sums(x)
      local before, after = f(x)
      return { before:item(), after:item() }
    end
    assert.same({ 0, 1 }, sums(w))
    assert.same({ 1, 2 }, sums(w))
    assert.equal(1, traces())
    assert.same({ 0, 0 }, sums(other))
    assert.same({ 3, 4 }, sums(w))
    assert.equal(2, traces())
  end)

  it("keeps an argument apart from a captured tensor that it once was", function()
    local w = mf.tensor { 1, 2 }
    local f, traces = counting(function(a) return a - w end)
    expect.equal(f(w), { 0, 0 })
    expect.equal(f(mf.tensor { 5, 5 }), { 4, 3 })
    assert.equal(1, traces())
  end)

  it("is forgotten past 32 traces, the least lately used first, and by reset", function()
    local f, traces = counting(function(x) return x end, { static = { 2 } })
    local x = mf.ones(2)
    for key = 1, 40 do
      f(x, key)
      f(x, 1)
    end
    assert.equal(40, traces())
    f(x, 2)
    assert.equal(41, traces())
    f:reset()
    f(x, 2)
    assert.equal(42, traces())
  end)
end)

describe("a traced number", function()
  it("is computed in f64, and takes the dtype of the tensor beside it", function()
    local f = mf.compile(function(x, a) return x * ((a + 1e-10 - a) * 1e10), -mf.sqrt(a) end)
    local scaled, root = f(mf.ones({ 2 }, { dtype = "f16" }), 2)
    assert.same({ "f16", "f64" }, { scaled:dtype(), root:dtype() })
    expect.equal(scaled, { 1, 1 })
    assert.equal(-math.sqrt(2), root:item())
    assert.equal("f32", mf.compile(function(a) return mf.full({ 2 }, a) end)(1):dtype())
  end)

  it("must fit an integer dtype at each call, except in / and comparisons", function()
    local x = mf.tensor({ 1, 2 }, { dtype = "u8" })
    local direct = mf.compile(function(a) return x + a end)
    local computed = mf.compile(function(a) return x + a / 2 end)
    expect.equal(direct(3), { 4, 5 })
    expect.equal(computed(4), { 3, 4 })
    assert.equal("u8", direct(3):dtype())
    expect.error("INTEGER_CONVERSION", { op = "add", value = 0.5 }, function() direct(0.5) end)
    expect.error("INTEGER_CONVERSION", { op = "add", value = 256 }, function() direct(256) end)
    expect.error("INTEGER_CONVERSION", { op = "add", value = 1.5 }, function() computed(3) end)
    expect.error("INTEGER_CONVERSION", { op = "add", value = -1 }, function() computed(-2) end)
    local quotient, below = mf.compile(function(a) return x / a, x:lt(a) end)(1.5)
    expect.equal(below, { true, false })
    assert.equal("f32", quotient:dtype())
  end)

  it("indexes as a plain one does", function()
    local x = mf.tensor { 10, 20, 30 }
    local pick = mf.compile(function(at) return x[at] end)
    assert.same({ 20, 30 }, { pick(2):item(), pick(-1):item() })
    expect.error("INDEX_OUT_OF_BOUNDS", { op = "index", index = 4, size = 3 }, function() pick(4) end)
    expect.error("INDEX_OUT_OF_BOUNDS", { index = 0 }, function() pick(0) end)
  end)

  it("cannot lose a write through the part that it picks", function()
    local m = mf.zeros(3, 3)
    expect.error("NO_BUFFER", {}, function() mf.compile(function(i) m[i][2] = 5 end)(2) end)
    expect.error("NO_BUFFER", { op = "add_" }, function() mf.compile(function(i) m[i][2]:add_(1) end)(2) end)
    mf.compile(function(i) m[i] = 5 end)(2)
    expect.equal(m:sum(2), { 0, 15, 0 })
  end)

  it("takes the tensor's dtype in a table too", function()
    local shift = mf.compile(function(x, a) return x - { a, 1 } end)
    expect.equal(shift(mf.ones({ 2 }, { dtype = "f64" }), 0.1), { 0.9, 0 })
    assert.equal("i8", shift(mf.ones({ 2 }, { dtype = "i8" }), 3):dtype())
  end)

  it("is refused where only a fixed number will do", function()
    for _, f in ipairs {
      function(a) return mf.zeros(a) end, function(a) return mf.ones(3)[{ { 1, a } }] end,
      function(a) return mf.random.normal({ 2 }, { std = a }) end, function(a) return mf.ones(2, 2):sum(a) end,
    } do
      assert.matches("static", expect.error("NO_BUFFER", {}, function() mf.compile(f)(2) end).message)
    end
  end)
end)

describe("a compiled function's writes", function()
  it("reach arguments and captured tensors, and no copy of either", function()
    local x, captured = mf.zeros(8), mf.zeros(8)
    local f = mf.compile(function(a)
      a[2] = a[2] + 1
      captured:add_(a)
    end)
    f(x)
    local copy, pending, whole = x:copy(), x * 10, captured:copy()
    f(x)
    assert.same({ 2, 3, 1, 10, 1 }, { x[2], captured[2], copy[2], pending[2], whole[2] })
  end)

  it("go through the result of indexing, as an argument or captured", function()
    local m = mf.zeros(3, 2)
    local row = m[3]
    local f = mf.compile(function(a)
      a:add_(1)
      row:add_(10)
    end)
    f(m[1])
    f(m[2])
    expect.equal(m, { { 1, 1 }, { 1, 1 }, { 20, 20 } })
    expect.equal(row, { 20, 20 })
  end)

  it("read their right-hand side in full first", function()
    local a, b, m = mf.tensor { 1, 2 }, mf.tensor { 3, 4 }, mf.range(1, 16):reshape(8, 2)
    local f = mf.compile(function()
      local old = a:copy()
      a:assign_(b)
      b:assign_(old)
      m[1], m[2] = m[2], m[1]
      return old, m[1]
    end)
    local old, first = f()
    expect.equal(mf.stack { a, b, old, first, m[2] }, { { 3, 4 }, { 1, 2 }, { 1, 2 }, { 3, 4 }, { 1, 2 } })
    f()
    expect.equal(mf.stack { a, b, old, first, m[2] }, { { 1, 2 }, { 3, 4 }, { 1, 2 }, { 3, 4 }, { 3, 4 } })
  end)

  it("to a part need no second copy of the whole", function()
    local context = mf.context { memory_limit = 10 * 2 ^ 20 }
    local n = mf.variable("n", 0, 2 ^ 20)
    local p, v = mf.eval(mf.zeros({ 2 ^ 20 }, { device = context }), mf.ones({ 2 ^ 20 }, { device = context }))
    local f = mf.compile(function(live)
      local old = p[{ { 1, live } }]:copy()
      p[{ { 1, live } }] = old + v[{ { 1, live } }]
      v[{ { 1, live } }] = v[{ { 1, live } }] - old
    end, { shapes = { n } })
    for _, live in ipairs { 1000, 0, 10, 3 } do f(live) end
    assert.same({ 2, 2, 1, 0, -2, 0 }, { p[1], p[10], p[11], p[1001], v[1], v[10] })
    context:close()
  end)

  it("are skipped when an index is bad", function()
    local x, count = mf.zeros(16), mf.zeros(1)
    local f = mf.compile(function(at)
      x[at] = 7
      x[16] = x[16] + 1
      count:add_(1)
    end)
    local function indices(list) return mf.tensor(list, { dtype = "i32" }) end
    f(indices { 1, 2 })
    expect.error("INDEX_OUT_OF_BOUNDS", { op = "index", index = 17, size = 16 }, function() f(indices { 3, 17 }) end)
    expect.error("INDEX_OUT_OF_BOUNDS", { index = 0 }, function() f(indices { 0, -5 }) end)
    assert.same({ 15, 1, 1 }, { x:sum():item(), x[16], count[1] })
    f(indices { 3, 4 })
    assert.same({ 30, 2 }, { x:sum():item(), count[1] })
  end)

  it("to a copy leave the input whole when a later check fails", function()
    local x = mf.ones(16):eval()
    local f = mf.compile(function(at)
      local scratch = x:copy()
      scratch[1] = 99
      x:assign_(scratch:take(at):expand(16))
    end)
    expect.error("INDEX_OUT_OF_BOUNDS", { op = "take" }, function() f(mf.tensor({ 20 }, { dtype = "i64" })) end)
    assert.equal(16, x:sum():item())
  end)
end)

describe("a compiled function's results", function()
  it("keep their structure, and each call's are new", function()
    local f = mf.compile(function(x) return { sum = x:sum(), list = { x, "label" } }, nil, 3, x[1], x:gt(1):any() end)
    local first, none, three, element, any = f(mf.tensor { 1, 2 })
    local second = f(mf.tensor { 5, 6 })
    assert.same({ 3, 11, "label", 3, 1, true },
      { first.sum:item(), second.sum:item(), second.list[2], three, element:item(), any:item() })
    assert.is_nil(none)
    expect.equal(first.list[1], { 1, 2 })
    assert.equal(0, select("#", mf.compile(function() end)()))
  end)

  it("may be constants, empty, or the same tensor twice", function()
    local f = mf.compile(function(x)
      local y = x + 1
      return mf.tensor { 1, 2 }, mf.zeros(0, 2), y, y
    end)
    local constant, empty, a, b = f(mf.ones(2))
    constant[1] = 9
    a[1] = 9
    expect.equal(f(mf.ones(2)), { 1, 2 })
    expect.equal(b, { 2, 2 })
    assert.same({ 0, 2 }, empty:shape())
  end)

  it("go into existing tensors, which must suit them", function()
    local f = mf.compile(function(x) return x + 1, x:sum() end)
    local x, total, m = mf.tensor { 1, 2 }, mf.zeros {}, mf.zeros(2, 2)
    f:into({ x, total }, x)
    f:into({ m[2], total }, x)
    expect.equal(m, { { 0, 0 }, { 3, 4 } })
    assert.equal(5, total:item())
    expect.error("OUTPUT_COUNT_MISMATCH", { op = "into", expected = 2, actual = 1 }, function() f:into({ x }, x) end)
    expect.error("SHAPE_MISMATCH", { expected = {}, actual = { 2 } }, function() f:into({ x, x }, x) end)
    expect.error("TYPE_MISMATCH", { expected = "f32", actual = "i32" },
      function() f:into({ x:astype("i32"), total }, x) end)
    expect.error("INVALID_ARGUMENT", { param = "targets" }, function() f:into({ x, 1 }, x) end)
    expect.equal(x, { 2, 3 })
  end)
end)

describe("a compiled function", function()
  it("draws the random numbers that the plain one does", function()
    local function draw() return mf.random.uniform { 5 } + mf.random.normal { 5 } end
    local compiled = mf.compile(draw)
    mf.random.seed(7)
    local expected = { draw():totable(), draw():totable(), draw():totable() }
    mf.random.seed(7)
    compiled:prepare()
    assert.same(expected, { compiled():totable(), draw():totable(), compiled():totable() })
    expect.error("UNSUPPORTED", {}, function() mf.compile(function() mf.random.seed(1) end)() end)
  end)

  it("is prepared without running, and then neither compiles nor allocates", function()
    local x = mf.ones(1000):eval()
    local f, traces = counting(function(dt) x:add_(mf.tanh(x * dt):roll(1) - x:mean()) end)
    assert.equal(0, expect.count("launches", function() f:prepare(0.5) end))
    assert.equal(0, expect.count("kernels", function() f(0.5) end))
    assert.equal(0, expect.count("allocations", function()
      for i = 1, 20 do f(1 / i) end
    end))
    assert.equal(1, traces())
  end)

  it("gives its working memory back when that is needed", function()
    local context = mf.context { memory_limit = 10 * 2 ^ 20 }
    local a = mf.ones({ 1024, 8 }, { device = context }):eval()
    local f = mf.compile(function() return a:matmul(a:t()):max() end)
    assert.equal(8, f():item())
    local large = mf.ones({ 2 ^ 21 }, { device = context }):eval()
    expect.error("OUT_OF_MEMORY", {}, f)
    large:free()
    assert.equal(8, f():item())
    context:close()
    expect.error("USE_AFTER_FREE", {}, f)
  end)

  it("takes products, transforms, gradients and optimiser steps", function()
    local function train(wrap)
      local params = { w = mf.linspace(-1, 1, 64):reshape(8, 8) }
      local optimizer, x = mf.optim.adam(params, { lr = 0.1 }), mf.linspace(0, 1, 40):reshape(5, 8)
      local gradient = mf.value_and_grad(function(p)
        return mf.square(mf.fft.irfft(mf.fft.rfft(x:matmul(p.w)))):mean()
      end)
      local step = wrap(function(p, lr)
        local loss, gradients = gradient(p)
        optimizer:step(gradients, { lr = lr })
        return loss
      end)
      local losses = {}
      for i = 1, 4 do losses[i] = step(params, 0.1 / i):item() end
      return losses, params.w
    end
    local expected_losses, expected = train(function(f) return f end)
    local losses, w = train(mf.compile)
    expect.close(mf.tensor(losses), expected_losses, 1e-5)
    expect.close(w, expected:totable(), 1e-5)
  end)

  it("leaves no node behind for what an optimiser or a move captured", function()
    local context = mf.context {}
    local params, x = { mf.ones({ 2 }, { device = context }):eval() }, mf.ones({ 2 }, { device = context }):eval()
    local optimizer = mf.optim.sgd(params, { lr = 0.5 })
    local step = mf.compile(function() optimizer:step { x } end)
    local function trace()
      step:prepare()
      step:reset()
      assert.is_false(pcall(mf.compile(function(_) return x:to(mf.device()) end), params[1]))
      collectgarbage()
      collectgarbage()
      return context:stats().graph_bytes
    end
    assert.equal(trace(), trace())
  end)

  it("runs in place inside another, and under grad", function()
    local n = mf.variable("n", 1, 8)
    local mean = mf.compile(function(x) return x:sum() / n end, { shapes = { { n } } })
    local m = mf.variable("m", 1, 4)
    local outer = mf.compile(function(x) return mean(mf.concat { x, x * 3 }) end, { shapes = { { m } } })
    assert.equal(3, outer(mf.tensor { 1, 2 }):item())
    expect.equal(mf.grad(mean)(mf.ones(4)), { 0.25, 0.25, 0.25, 0.25 })
    expect.error("VARIABLE_OUT_OF_RANGE", { name = "n", value = 9 }, function() mf.grad(mean)(mf.ones(9)) end)
  end)

  it("keeps what it captured through scopes and frees", function()
    local f = mf.scope(function()
      local gain = mf.tensor { 2, 3 }
      local compiled = mf.compile(function(x) return x * gain end)
      compiled(mf.ones(2))
      return compiled
    end)
    expect.equal(mf.scope(f, mf.ones(2)), { 2, 3 })
    local freed = mf.ones(2)
    freed:free()
    expect.error("USE_AFTER_FREE", {}, function() f(freed) end)
  end)

  it("outlives a context in which it was traced", function()
    local context, double = mf.context {}, mf.compile(function(x) return x * 2 end)
    local there = mf.ones({ 2 }, { device = context })
    double(there)
    context:close()
    expect.equal(double(mf.ones(2)), { 2, 2 })
    expect.error("USE_AFTER_FREE", {}, function() double(there) end)
  end)

  it("works in one context", function()
    local context = mf.context {}
    local there, here = mf.ones({ 2 }, { device = context }), mf.ones(2)
    expect.equal(mf.compile(function(a) return there * a + mf.ones(2) end)(2), { 3, 3 })
    expect.error("DEVICE_MISMATCH", {},
      function() mf.compile(function(a) return a + there:to(mf.device()) end)(here) end)
    expect.error("DEVICE_MISMATCH", {}, function() mf.compile(function(a) return a end)(here, there) end)
    local same = mf.compile(function(a) return a + 1 end)
    expect.equal(same(there) + there, { 3, 3 })
    expect.equal(same(here) + here, { 3, 3 })
  end)
end)

describe("a trace", function()
  it("has no data, during or after", function()
    local captured, leaked = mf.ones(2), nil
    for _, read in ipairs {
      function(a) return a:sum():item() end, function() return captured:totable() end,
      function(a) return a[a:gt(0)] end, function(a) return a:nonzero() end, function(a) return mf.allclose(a, a) end,
      function() return mf.random.uniform { 1 }:item() end,
    } do
      expect.error("NO_BUFFER", {}, function() mf.compile(read)(mf.ones(2)) end)
    end
    mf.compile(function(a)
      leaked = mf.eval(a + 1)
      assert.matches("traced, shape=%[2%]", tostring(leaked))
      assert.equal(3, mf.tensor { 1, 2 }:sum():item())
    end)(mf.ones(2))
    expect.error("NO_BUFFER", {}, function() leaked:totable() end)
    expect.error("NO_BUFFER", {}, function() return leaked + 1 end)
    expect.error("NO_BUFFER", {}, function() mf.eval(leaked) end)
    expect.error("NO_BUFFER", {}, function() mf.compile(function(a) return a end)(leaked) end)
  end)

  it("that fails or yields changes nothing", function()
    local x = mf.ones(2)
    local failing = mf.compile(function(stop)
      x:add_(1)
      stop()
    end)
    assert.has_error(function() failing(function() error("stop", 0) end) end, "stop")
    assert.is_false(coroutine.resume(coroutine.create(function() failing(coroutine.yield) end)))
    expect.equal(x + 1, { 2, 2 })
  end)

  it("refuses a change to a table that it is given, which no call could repeat", function()
    local f = mf.compile(function(state) state.x = state.x + 1 end)
    assert.matches("argument 1", expect.error("UNSUPPORTED", {}, function() f { x = mf.ones(2) } end).message)
  end)

  it("refuses cyclic arguments and bad options", function()
    local cyclic = {}
    cyclic[1] = cyclic
    expect.error("LIMIT_EXCEEDED", { what = "nesting" }, function() mf.compile(print)(cyclic) end)
    expect.error("INVALID_ARGUMENT", { param = "f" }, function() mf.compile(1) end)
    expect.error("INVALID_ARGUMENT", { param = "static" }, function() mf.compile(print, { static = { 0 } }) end)
    expect.error("INVALID_ARGUMENT", { param = "shapes" }, function() mf.compile(print, { shapes = { { 2 } } })(1) end)
    expect.error("INVALID_ARGUMENT", { param = "self" }, function() mf.compile(print).into({}) end)
  end)
end)
