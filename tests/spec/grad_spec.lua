-- mf.grad as a call: structures, nesting, evaluation inside `f`, errors, and what the backward pass costs.
local mf = require "moonfuse"
local expect = require "support.expect"

local function sum_of_squares(x) return (x * x):sum() end
local function vector() return mf.tensor { 1, 2, 3, 4, 5 } end
local TWICE = { 2, 4, 6, 8, 10 }

local function settled_stats()
  collectgarbage()
  collectgarbage()
  mf.sync()
  return mf.stats()
end

describe("mf.grad", function()
  it("gives the structure of its first argument, with zeros for what f ignores", function()
    local Model = { __index = { loss = function(self) return sum_of_squares(self.layers[2].w) * self.scale end } }
    local params = { layers = { { w = mf.ones(2, 3) }, { w = vector() } }, empty = mf.zeros(0), scale = 1, name = "m" }
    local got = mf.grad(function(p) return p:loss() end)(setmetatable(params, Model))
    expect.equal(got.layers[2].w, TWICE)
    expect.equal(got.layers[1].w, { { 0, 0, 0 }, { 0, 0, 0 } })
    assert.same({ 0 }, got.empty:shape())
    assert.is_nil(got.scale or got.name or getmetatable(got))
  end)

  it("takes numbers and lists as one tensor, and gives each place of a repeated tensor its own part", function()
    expect.equal(mf.grad(sum_of_squares) { 1, 2, 3, 4, 5 }, TWICE)
    expect.equal(mf.grad(mf.square)(3), 6)
    local x = vector()
    expect.equal(mf.grad(function(p) return sum_of_squares(p[1]) + p[2]:sum() end) { x, x }, { TWICE, mf.ones(5) })
  end)

  it("passes other arguments in, and other results out of value_and_grad", function()
    local function f(x, ...) return sum_of_squares(x), select("#", ...), ... end
    local value, gradient, count, none, text = mf.value_and_grad(f)(vector(), nil, "text")
    expect.equal({ value, gradient }, { 55, TWICE })
    assert.same({ 2, nil, "text" }, { count, none, text })
    assert.equal(1, select("#", mf.grad(f)(vector(), 1)))
  end)

  it("treats captured tensors, integers and stop_gradient as constants", function()
    local x = vector()
    expect.equal(mf.grad(function(p) return (p * x):sum() end)(x), x)
    expect.equal(mf.grad(function(p) return (p * mf.stop_gradient(p)):sum() end)(x), x)
    expect.equal(mf.grad(function(p) return (p * p:astype("i32")):sum() end)(x), x)
    expect.equal(mf.grad(function() return x:sum() end)(x), mf.zeros(5))
  end)

  it("leaves the caller's tensors alone when f writes", function()
    local x = vector()
    local got = mf.grad(function(p)
      p[1] = 7
      return sum_of_squares(p)
    end)(x)
    expect.equal({ x, got }, { vector(), { 0, 4, 6, 8, 10 } })
  end)

  it("sees the value that a captured tensor had when f read it", function()
    local weights = mf.ones(5000):eval()
    local got = mf.grad(function(p)
      local value = (p * weights):eval():sum()
      weights[1] = 9
      return value
    end)(mf.ones(5000))
    expect.equal({ got[1], weights[1] }, { 1, 9 })
  end)

  it("lets f evaluate, read, print and free", function()
    expect.equal(mf.grad(function(x)
      local squares = (x * x):eval()
      assert.matches("25", tostring(squares))
      local total = mf.scope(function() return squares:sum() end)
      assert.equal(55, total:item())
      squares:free()
      x:free()
      return total
    end)(vector()), TWICE)
  end)

  it("makes one element a tensor only while f runs", function()
    local x = vector()
    expect.equal(mf.grad(function(p) return p[2] * p[3] end)(x), { 0, 3, 2, 0, 0 })
    assert.equal(2, x[2])
  end)

  it("nests to any order, and keeps the levels apart", function()
    local f = function(x) return x ^ 5 end
    for _ = 1, 4 do f = mf.grad(f) end
    expect.equal(f(2), 240)
    expect.equal(mf.grad(function(x) return x * mf.grad(function(y) return x + y end)(x) end)(3), 1)
    expect.equal(mf.grad(function(x) return mf.grad(function(y) return (x * y * y):eval() end)(x):eval() end)(3), 12)
  end)

  it("keeps each parameter's dtype, and sums halves in f32", function()
    local got = mf.grad(function(p) return p.bias:expand { 5000 }:astype("f64"):sum() end) {
      bias = mf.ones({ 1 }, { dtype = "f16" }),
    }
    expect.tensor(got.bias, { dtype = "f16", shape = { 1 }, data = { 5000 } })
    local many_uses = mf.grad(function(x)
      local total = x * 2048
      for _ = 1, 4 do total = x + total end
      return total * 1 + x * 2048
    end)
    expect.equal(many_uses(mf.tensor(0, { dtype = "f16" })), 4100)
  end)

  it("follows a chain that is deeper than any stack, and evaluated on the way", function()
    local got = mf.grad(function(x)
      for _ = 1, 20000 do x = x * 1.0001 end
      return x
    end)(mf.tensor(1, { dtype = "f64" }))
    expect.close(got, 1.0001 ^ 20000, 1e-10)
  end)

  it("sums overlapping slices, in any order", function()
    local want = {}
    for i = 1, 60 do want[i] = 0 end
    local got = mf.grad(function(x)
      local total = 0
      for i = 1, 45 do
        local from = i * 7 % 40 + 1
        for j = from, from + 19 do want[j] = want[j] + 1 end
        total = x[{ { from, from + 19 } }]:sum() + total
      end
      return total
    end)(mf.ones(60))
    expect.equal(got, want)
  end)
end)

describe("mf.grad refuses", function()
  it("parameters and values that have no gradient", function()
    local integers = mf.ones({ 2 }, { dtype = "i32" })
    local function apply(f, params) return function() mf.grad(f)(params) end end
    expect.error("FLOAT_REQUIRED", { op = "grad", operand = "params", dtype = "i32" }, apply(mf.sum, { integers }))
    expect.error("FLOAT_REQUIRED", { operand = "value", dtype = "i64" }, apply(mf.argmax, vector()))
    expect.error("FLOAT_REQUIRED", { operand = "value", dtype = "c64" }, apply(mf.sum, mf.tensor { 1i }))
    expect.error("INVALID_ARGUMENT", { param = "value" }, apply(function(x) return x:sum():item() end, vector()))
    expect.error("INVALID_ARGUMENT", { param = "f" }, apply("f"))
    for _, params in ipairs { "x", {}, { a = 1 }, { [true] = vector() }, print } do
      expect.error("INVALID_ARGUMENT", { op = "grad", param = "params" }, apply(mf.sum, params))
    end
    expect.error("INVALID_ARGUMENT", { param = "params" }, apply(mf.sum, nil))
    local cycle = { w = vector() }
    cycle.again = cycle
    expect.error("LIMIT_EXCEEDED", { what = "nesting" }, apply(mf.sum, cycle))
    expect.error("RANK_MISMATCH", { op = "value_and_grad", operand = "value", expected = 0, actual = 1 },
      function() mf.value_and_grad(mf.neg)(vector()) end)
    assert.equal(1, vector()[1])
  end)

  it("to lose a gradient between contexts", function()
    local other = mf.context { device = "cpu" }
    local function f(x) return x:to(other):to(mf.device()):sum() end
    expect.error("UNSUPPORTED", { op = "to" }, function() mf.grad(f)(vector()) end)
    expect.equal(mf.grad(function(x) return f(x:stop_gradient()) * x:sum() end)(vector()), mf.full({ 5 }, 15))
    expect.error("DEVICE_MISMATCH", { op = "grad" }, function() mf.grad(mf.sum) { vector(), vector():to(other) } end)
    expect.error("USE_AFTER_FREE", { op = "grad" }, function()
      mf.grad(function(x)
        local value = sum_of_squares(x):eval()
        other:close()
        return value
      end)(vector():to(other))
    end)
  end)
end)

describe("what a gradient holds", function()
  local function evaluated_square(x) return (x * x):eval() end

  it("is released when f raises, whose error passes unchanged", function()
    local x, thrown = mf.ones(5000):eval(), {}
    local before = settled_stats().bytes_in_use
    local _, caught = pcall(mf.grad(function(p)
      evaluated_square(p)
      error(thrown)
    end), x)
    assert.is_true(rawequal(thrown, caught))
    assert.equal(before, settled_stats().bytes_in_use)
    assert.equal(1, x[1])
  end)

  it("changes indexing in the coroutines that f resumes, and in no others while f has yielded", function()
    local x = vector()
    local resume = coroutine.wrap(mf.grad(function(p)
      coroutine.yield()
      return coroutine.wrap(function() return p[2] end)() * p[1]
    end))
    resume(x)
    assert.equal(1, x[1])
    expect.equal(resume(), { 2, 1, 0, 0, 0 })
  end)

  it("is released when a coroutine is dropped inside f", function()
    local x = mf.ones(5000):eval()
    local before = settled_stats().bytes_in_use
    coroutine.wrap(mf.grad(function(p) coroutine.yield(#evaluated_square(p)) end))(x)
    settled_stats()
    assert.equal(before, settled_stats().bytes_in_use)
    assert.equal(1, x[1])
  end)

  it("is lazy, so a value and its gradient share one kernel", function()
    local x = vector()
    local function run() mf.eval(mf.value_and_grad(sum_of_squares)(x)) end
    assert.equal(1, expect.count("launches", run))
  end)

  it("does not include a whole array for each slice", function()
    local context = mf.context { device = mf.device() }
    local x = mf.ones({ 200, 500 }, { device = context }):eval()
    local profile = mf.profile(function()
      local got = mf.grad(function(p)
        local rows = {}
        for i = 1, 200 do rows[i] = p[i * 37 % 200 + 1] * 2 end
        return mf.stack(rows):sum()
      end)(x)
      assert.equal(2, got:eval()[{ 77, 5 }])
    end)
    local written = 0
    for _, row in ipairs(profile) do written = written + row.bytes_written end
    expect.at_most(written, 4 * 4 * x:numel(), "the bytes written")
    expect.at_most(context:stats().peak_bytes, 4 * 4 * x:numel(), "the peak")
    context:close()
  end)
end)
