-- Symbolic sizes: one trace must give, at every size, what the plain code gives.
local mf = require "moonfuse"
local expect = require "support.expect"
local public = require "support.public"

local nn = mf.nn

local function data(...)
  local count = 1
  for _, size in ipairs { ... } do count = count * size end
  return mf.sin(mf.range(1, count) * 1.7):reshape { ... }:eval()
end

local function copy_with(x, write)
  local y = x:copy()
  write(y)
  return y
end

local pool, weights = data(40, 3), data(6, 5)

-- Each takes x of [n, 3], y of [6, n] and n, and gives some tensors. `least` is the smallest n that it can take.
local CASES = {
  elementwise = function(x, y, n) return x * n + y[{ { 1, 3 } }]:t(), mf.zeros_like(y) + n / 2 end,
  sums = function(x, y) return x:sum(), y:sum(1), y:sum(2), (x:gt(0)):any(1), y:norm({ 2 }, { p = math.huge }) end,
  moments = { least = 2, function(x, y) return x:mean(1), y:var({ 2 }, { ddof = 1 }), y:max(), y:argmin(2) end },
  reshapes = function(x, y, n)
    return x:flatten():reshape(3, n) + y:reshape(2, 3, n):sum(1), y:t():reshape(-1, 2)[{ {}, 1 }], x:t():flatten()
  end,
  joins = function(x, y)
    return mf.concat { x, pool[{ { 1, 2 } }], y:t():reshape(-1, 3) }, mf.stack({ y, y:flip(2) }, 3),
      mf.concat { y:t():flatten():roll(2), x[{ {}, 1 }] }:pad { 1, 2 }
  end,
  edges = { least = 1, function(x, y, n)
    return x:roll(-7, 1) + x:roll(n - 1, 1), y:pad({ { 0, 0 }, { 2, n } }, { mode = "edge" }), y:tile { 1, 2 },
      pool:roll(n, 1)
  end },
  ranges = { least = 2, function(x, y, n)
    return x[{ { 2, n } }] - x[{ { 1, -2 } }], y[{ {}, n }], x[-1], pool[{ { n, 2 * n + 1 } }],
      pool[{ { 1, 2 * n, 2 } }], pool[{ { n + 2, n, -1 } }], pool[-n]
  end },
  creation = function(_, _, n) return mf.range(1, n) + mf.range(2 * n, n + 1, -1), mf.eye(n), mf.ones(n, n):tril() end,
  writes = { least = 1, function(x, y, n)
    return copy_with(pool, function(p) p[{ { 1, n } }] = x end),
      copy_with(pool, function(p) p[{ { 2 * n, 2, -2 } }] = x end),
      copy_with(y, function(z) z[{ {}, n }] = 5 end), copy_with(x, function(z) z[z:lt(0)] = 0 end)
  end },
  products = function(x, y)
    return y:matmul(x), y:t():matmul(weights), x:matmul(x:t()), mf.einsum("ij,ki->jk", x, y)
  end,
  indices = function(x, y)
    local order = y[1]:argsort()
    return x:take(order), y:take(order, 2):cumsum(2),
      mf.zeros_like(x):scatter_add(order:unsqueeze(2):expand(x:shape()), x)
  end,
  transforms = function(_, y) return mf.fft.irfft(mf.fft.rfft(y:t())) end,
  networks = function(x, y)
    local rows, ones = y:t(), mf.ones(6)
    return nn.softmax(y), nn.layer_norm(rows, ones, ones), nn.attention(weights:t(), rows, x),
      nn.conv2d(rows:reshape(-1, 2, 3, 1), pool[{ { 1, 4 } }]:reshape(2, 2, 1, 3))
  end,
  gradients = { least = 1, function(x, y, n)
    local found = mf.grad(function(p)
      local mixed = mf.concat { p.y:matmul(p.x), p.x:flip(1), p.pool[{ { n, 2 * n } }] }
      return mf.tanh(mixed):mean() + nn.log_softmax(p.y)[{ {}, n }]:sum()
    end) { x = x, y = y, pool = pool }
    return found.x, found.y, found.pool
  end },
}

describe("one trace with a variable", function()
  for _, name in ipairs(public.sorted_keys(CASES)) do
    it("serves every size for " .. name, function()
      local case = type(CASES[name]) == "table" and CASES[name] or { CASES[name] }
      local least, traces = case.least or 0, 0
      local n = mf.variable("n", least, 19)
      local compiled = mf.compile(function(x, y)
        traces = traces + 1
        return case[1](x, y, n)
      end, { shapes = { { n, 3 }, { 6, n } } })
      for turn, size in ipairs { 7, least, 19, math.max(least, 1) } do
        local x, y = data(size, 3), data(6, size)
        local kernels = mf.stats().kernels
        local results = { compiled(x, y) }
        assert(turn == 1 or mf.stats().kernels == kernels or mf.device() ~= "cpu", "a new size needed a new kernel")
        for i, wanted in ipairs { mf.eval(case[1](x, y, size)) } do
          local where = ("result %d at size %d"):format(i, size)
          assert.same({ wanted:shape(), wanted:dtype() }, { results[i]:shape(), results[i]:dtype() }, where)
          expect.close(results[i], wanted:totable(), 1e-5, where)
        end
      end
      assert.equal(1, traces)
    end)
  end

  it("keeps a cache of keys and values", function()
    local t, keys, history = mf.variable("t", 1, 9), mf.zeros(2, 9, 8), data(9, 2, 8)
    local step = mf.compile(function(row, at)
      keys[{ {}, at }] = row
      local seen = keys[{ {}, { 1, at } }]
      return nn.attention(row:unsqueeze(2), seen, seen):squeeze(2)
    end, { shapes = { false, t } })
    local all = history:transpose(1, 2)
    local expected = nn.attention(all, all, all, { causal = true }):transpose(1, 2):totable()
    for at = 1, 9 do expect.close(step(history[at], at), expected[at], 1e-5) end
  end)

  it("binds several variables, through tables and a*n + b", function()
    local n, m = mf.variable("n", 1, 50), mf.variable("m", 0, 9)
    local f = mf.compile(function(grid, count)
      assert(rawequal(grid.cells:shape()[1], n) and #grid.cells == n and grid.cells:numel() == m * n)
      assert.same({ "2*n+1", "m+3" }, { tostring(#grid.edges), tostring(count) })
      return grid.cells:sum() + grid.edges:sum() * count, n * m
    end, { shapes = { { cells = { n, m }, edges = { 2 * n + 1, false } }, m + 3 } })
    local total, product = f({ cells = mf.ones(4, 2), edges = mf.ones(9, 2) }, 5)
    assert.same({ 98, 8 }, { total:item(), product:item() })
    assert.equal(18, f({ cells = mf.ones(1, 0), edges = mf.ones(3, 2) }, 3):item())
  end)

  it("takes memory as it is needed where the bound is out of reach", function()
    local n = mf.variable("n", 1, 2 ^ 36)
    local f = mf.compile(function(x) return x:matmul(weights):sum() end, { shapes = { { n, 6 } } })
    for _, size in ipairs { 3, 5000, 40 } do
      expect.close(f(mf.ones(size, 6)), weights:sum():item() * size, 1e-4)
    end
  end)
end)

describe("a variable", function()
  local n = mf.variable("n", 1, 8)

  local function traced(f, x) return function() mf.compile(f, { shapes = { { n } } })(x or mf.ones(4)) end end

  it("needs a name and bounds", function()
    expect.error("INVALID_ARGUMENT", { op = "variable", param = "name" }, function() mf.variable("", 1, 2) end)
    expect.error("INVALID_ARGUMENT", { param = "min" }, function() mf.variable("n", -1, 2) end)
    expect.error("INVALID_ARGUMENT", { param = "max" }, function() mf.variable("n", 3, 2) end)
    expect.error("INTEGER_CONVERSION", { param = "max" }, function() mf.variable("n", 1, 2.5) end)
  end)

  it("is checked at each call", function()
    local f = mf.compile(function(x) return x end, { shapes = { { n, 2 }, { n + 1 }, n } })
    local function call(rows, length, count) return function() f(mf.ones(rows, 2), mf.ones(length), count) end end
    call(3, 4, 3)()
    expect.error("VARIABLE_OUT_OF_RANGE", { name = "n", value = 9, min = 1, max = 8 }, call(9, 10, 9))
    expect.error("VARIABLE_OUT_OF_RANGE", { value = 0 }, call(0, 1, 0))
    expect.error("SHAPE_MISMATCH", { operand = "argument 2", expected = { 4 }, actual = { 5 } }, call(3, 5, 3))
    expect.error("SHAPE_MISMATCH", { operand = "argument 3", expected = { 3 }, actual = { 2 } }, call(3, 4, 2))
    expect.error("INTEGER_CONVERSION", { param = "argument 3", value = 2.5 }, call(3, 4, 2.5))
    expect.error("SHAPE_MISMATCH", { expected = { "n", 2 }, actual = { 3, 3 } },
      function() f(mf.ones(3, 3), mf.ones(4), 3) end)
    expect.error("RANK_MISMATCH", { expected = 2, actual = 1 }, function() f(mf.ones(3), mf.ones(4), 3) end)
  end)

  it("fails only the calls whose sizes an operation cannot take, before anything is written", function()
    local x, m = mf.zeros(5), mf.variable("m", 0, 8)
    local function checked(f)
      return mf.compile(function(at)
        x:add_(1)
        return f(at)
      end, { shapes = { m } })
    end
    local element = checked(function(at) return x[at] end)
    local range = checked(function(at) return x[{ { 1, at } }]:max() end)
    local fewer = checked(function(at) return mf.ones(at - 2) end)
    local narrow = checked(function(at) return x:astype("i8") + at * 20 end)
    expect.error("INDEX_OUT_OF_BOUNDS", { op = "index", index = 6, size = 5 }, function() element(6) end)
    expect.error("INDEX_OUT_OF_BOUNDS", { index = 0, size = 5 }, function() element(0) end)
    expect.error("INDEX_OUT_OF_BOUNDS", { index = 7, size = 5 }, function() range(7) end)
    expect.error("EMPTY_REDUCTION", { op = "max", axis = 1 }, function() range(0) end)
    expect.error("INVALID_DIMENSION", { dim = -1 }, function() fewer(1) end)
    expect.error("INTEGER_CONVERSION", { value = 140 }, function() narrow(7) end)
    assert.same({ 1, 2, 3, 124 }, { element(5):item(), range(5):item(), #fewer(5), narrow(6)[1] })
  end)

  it("goes in a table of data, and bounds topk at each call", function()
    local f = mf.compile(function(x) return x:topk(2) * { n, 1 } end, { shapes = { { n } } })
    expect.equal(f(mf.range(1, 4)), { 16, 3 })
    expect.error("INVALID_ARGUMENT", { op = "topk", param = "k", value = 2 }, function() f(mf.ones(1)) end)
  end)

  it("has no fixed value", function()
    local leaked, size
    expect.error("SYMBOLIC_SHAPE", { name = "n" }, traced(function(x) return x:totable() end))
    expect.error("SYMBOLIC_SHAPE", { name = "n" }, traced(function(x) return x:item() end))
    expect.error("SYMBOLIC_SHAPE", { name = "n" }, traced(function(x) return #x > 2 end))
    expect.error("SYMBOLIC_SHAPE", { name = "n" }, traced(function(x) return #x == 4 end))
    expect.error("SYMBOLIC_SHAPE", { name = "k" }, traced(function(x) return x * mf.variable("k", 1, 2) end))
    expect.error("SYMBOLIC_SHAPE", { name = "n" }, function() mf.zeros(n) end)
    traced(function(x) leaked, size = x + 1, #x + 1 end)()
    expect.error("SYMBOLIC_SHAPE", { name = "n" }, function() leaked:shape() end)
    expect.error("SYMBOLIC_SHAPE", { name = "n" }, function() leaked:totable() end)
    expect.error("SYMBOLIC_SHAPE", { name = "n" }, traced(function() return mf.zeros(size) end))
  end)

  it("is refused by name where a concrete size is needed", function()
    for _, f in ipairs {
      function(x) return x:split(2, 1) end, function(x) return mf.fft.fft(x) end,
      function(x) return x:reshape(2, 2) end,
      function(x) return x:reshape(-1, 2) end, function(x) return x[{ { 1, n, 2 } }] end,
      function() return mf.linspace(0, 1, n) end, function(x) return x:pad(1, { mode = "reflect" }) end,
      function(x) return x:sum(n) end, function(x) return mf.fft.fftshift(x) end,
    } do
      expect.error("SYMBOLIC_SHAPE_UNSUPPORTED", { name = "n" }, traced(f))
    end
  end)

  it("is spelt out in errors", function()
    local raised = expect.error("BROADCAST_MISMATCH", { left = { "n" }, right = { "2*n-1" } },
      traced(function(x) return x + mf.ones(2 * n - 1) end))
    assert.matches("[n] with [2*n-1]", raised.message, 1, true)
  end)
end)

describe("an empty tensor, indexed by a variable number of indices,", function()
  local n = mf.variable("n", 0, 8)

  for op, f in pairs { take = mf.take, gather = mf.gather, embedding = nn.embedding } do
    it("takes none and refuses any, in " .. op, function()
      local empty = mf.ones(op == "embedding" and { 0, 2 } or { 0 })
      local compiled = mf.compile(function(indices) return f(empty, indices) end, { shapes = { { n } } })
      assert.same(empty:shape(), compiled(mf.ones({ 0 }, { dtype = "i64" })):shape())
      local two = mf.ones({ 2 }, { dtype = "i64" })
      expect.error("INDEX_OUT_OF_BOUNDS", { op = op, size = 0 }, function() compiled(two) end)
    end)
  end
end)

describe("a compiled function, as the plain code does,", function()
  local n = mf.variable("n", 0, 8)

  it("refuses a fixed index that only too long a slice would have", function()
    local third = mf.compile(function() return mf.tensor { 1, 2 }:slice(1, 1, n)[3] end, { shapes = { n } })
    expect.error("INDEX_OUT_OF_BOUNDS", { op = "index", index = 3, size = 2 }, function() third(2) end)
    expect.error("INDEX_OUT_OF_BOUNDS", { op = "slice", index = 3, size = 2 }, function() third(3) end)
  end)

  it("counts from the end only with a lone number, and not in a list", function()
    local x = mf.tensor { 5, 6 }
    expect.equal(mf.compile(function(i) return x:take(i) end)(-1), 6)
    local listed = mf.compile(function(i) return x:take { 1, i } end)
    expect.equal(listed(2), { 5, 6 })
    expect.error("INDEX_OUT_OF_BOUNDS", { op = "take", index = -1 }, function() listed(-1) end)
  end)

  it("gives no gradient to a value that equals a number which clips it", function()
    local slope = mf.grad(function(x, low) return x:clip(low):sum() end)
    expect.equal(mf.compile(slope)(mf.tensor { 1, 2, 3 }, 2), { 0, 0, 1 })
  end)
end)
