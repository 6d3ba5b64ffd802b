local expect = require "support.expect"
local mf = require "moonfuse"

local function is_freed(x)
  local succeeded, failure = pcall(mf.shape, x)
  return not succeeded and failure.code == "USE_AFTER_FREE"
end

local function stored(n) return (mf.zeros(n) + 1):eval() end

describe("free", function()
  it("gives the memory back at once, and twice is harmless", function()
    local context = mf.context()
    local x = mf.tensor({ 1, 2, 3 }, { device = context })
    assert.equal(256, context:stats().bytes_in_use)
    x:free()
    mf.free(x)
    assert.same({ 0, 0 }, { context:stats().bytes_in_use, context:stats().graph_bytes })
    expect.error("USE_AFTER_FREE", { op = "add" }, function() return x + 1 end)
    expect.error("USE_AFTER_FREE", { op = "keep" }, function() mf.keep { x } end)
    expect.error("INVALID_ARGUMENT", { op = "free", param = "x" }, function() mf.free { x } end)
  end)

  it("leaves what was computed or indexed from the tensor intact", function()
    local x = mf.tensor { { 1, 2 }, { 3, 4 } }
    local pending, copy, row = x + 1, x:copy(), x[2]
    x:free()
    mf.tensor { { 9, 9 }, { 9, 9 } }
    row:add_(1)
    expect.equal(pending, { { 2, 3 }, { 4, 5 } })
    expect.equal(copy, { { 1, 2 }, { 3, 4 } })
    expect.equal(row, { 4, 5 })
  end)

  it("never confuses handles, through many sweeps", function()
    local kept = {}
    for i = 1, 30000 do
      local x = mf.zeros(i)
      if i % 7 == 0 then kept[i] = x elseif i % 3 > 0 then x:free() end
      if i % 4000 == 0 then collectgarbage() end
    end
    for i, x in pairs(kept) do assert(#x == i, "a handle has another's tensor") end
  end)
end)

describe("a scope", function()
  after_each(function()
    collectgarbage("restart")
    mf.config { gc = true }
  end)

  it("passes arguments and every result through", function()
    local function pack(...) return { n = select("#", ...), ... } end
    assert.same(pack(1, nil, "x", nil), pack(mf.scope(function(...) return ... end, 1, nil, "x", nil)))
    assert.same(pack(), pack(mf.scope(function() end)))
    expect.error("INVALID_ARGUMENT", { op = "scope", param = "f" }, function() mf.scope(1) end)
  end)

  it("frees all but what it returns, in keys and values at any depth", function()
    local outer, made = mf.ones(2), {}
    local _, tree, last = mf.scope(function(given)
      for i = 1, 5 do made[i] = given * i end
      local tree = { list = { { made[1] } }, [made[2]] = true }
      tree.list.cycle = tree
      return nil, tree, made[3] + made[4]
    end, outer)
    assert.same({ false, false, true, true, true }, {
      is_freed(made[1]), is_freed(made[2]), is_freed(made[3]), is_freed(made[4]), is_freed(made[5]),
    })
    expect.equal(tree.list[1][1], { 1, 1 })
    expect.equal(last, { 7, 7 })
    expect.equal(outer, { 1, 1 })
  end)

  it("hands its results to the enclosing scope, but what is kept outlives both", function()
    local passed, kept, listed, dropped
    mf.scope(function()
      local early = mf.ones(1)
      passed = mf.scope(function()
        kept, listed, dropped = mf.ones(1):keep(), mf.keep({ a = { mf.ones(1) } }, 3), mf.ones(1)
        return early + 1
      end)
      assert.same({ false, false, true }, { is_freed(early), is_freed(passed), is_freed(dropped) })
    end)
    assert.same({ true, false, false }, { is_freed(passed), is_freed(kept), is_freed(listed.a[1]) })
  end)

  it("frees on an error too, and throws the same value on", function()
    local made
    local _, thrown = pcall(mf.scope, function()
      made = mf.ones(2)
      error { evidence = made + 1 }
    end)
    assert.is_true(is_freed(made))
    expect.equal(thrown.evidence, { 2, 2 })
    assert.same({ false, "plain" }, { pcall(mf.scope, error, "plain", 0) })
    expect.error("BROADCAST_MISMATCH", { op = "add" }, function() mf.scope(mf.add, mf.ones(2), mf.ones(3)) end)
    local after = mf.ones(1)
    mf.scope(function() end)
    assert.is_false(is_freed(after))
  end)

  it("keeps writes to outer tensors, and outer tensors that it indexes or evaluates", function()
    local x = mf.zeros(8, 2)
    local row = x[1]
    mf.scope(function()
      x:add_(mf.tensor { 1, 2 }):eval()
      x[2]:mul_(mf.tensor { 10, 10 })
      x[3][1] = 7
      row:assign_(x[2] + 1)
    end)
    expect.equal(x[{ { 1, 4 } }], { { 11, 21 }, { 10, 20 }, { 7, 2 }, { 1, 2 } })
    expect.equal(row, { 11, 21 })
  end)

  it("can return a part of a tensor that it frees", function()
    local row = mf.scope(function() return mf.tensor { { 1, 2 }, { 3, 4 } }[2] end)
    row[1] = 5
    expect.equal(row, { 5, 4 })
  end)

  it("takes only the tensors of its own coroutine, across yields", function()
    local made = {}
    local function worker(name)
      return coroutine.wrap(function()
        return mf.scope(function()
          made[name] = mf.ones(1)
          coroutine.yield()
          return made[name] + 1
        end)
      end)
    end
    local first, second = worker("first"), worker("second")
    first()
    local between = mf.ones(1)
    mf.scope(second)
    local result = mf.scope(function()
      local value = first()
      assert.is_true(is_freed(made.first))
      made.inner = value + 1
    end)
    assert.is_nil(result)
    assert.same({ true, false, false }, { is_freed(made.inner), is_freed(made.second), is_freed(between) })
    expect.equal(second(), { 2 })
    assert.is_true(is_freed(made.second))
  end)

  it("lets the collector work inside it, and in a coroutine that is abandoned", function()
    local context = mf.context()
    local function make() for _ = 1, 3000 do mf.tensor({ 1 }, { device = context }) end end
    local last = mf.scope(function()
      local first = mf.ones(1)
      make()
      collectgarbage()
      assert.equal(0, context:stats().bytes_in_use)
      make()
      return { first }
    end)
    assert.equal(0, context:stats().bytes_in_use)
    assert.is_false(is_freed(last[1]))
    coroutine.wrap(mf.scope)(function() coroutine.yield(mf.tensor({ 1 }, { device = context })) end)
    collectgarbage()
    assert.equal(0, context:stats().bytes_in_use)
  end)

  for name, hand_over in pairs {
    ["a stopped collector"] = function() collectgarbage("stop") end,
    ["gc = false"] = function() mf.config { gc = false } end,
  } do
    it("keeps memory flat with " .. name, function()
      local x = stored(1000)
      local function steps(count)
        for _ = 1, count do mf.scope(function() x:assign_(x + 1):eval() end) end
        return mf.stats()
      end
      collectgarbage()
      hand_over()
      local early, late = steps(10), steps(3000)
      assert.same({ early.bytes_in_use, early.graph_bytes, early.allocations },
        { late.bytes_in_use, late.graph_bytes, late.allocations })
      assert.equal(3011, x[1])
    end)
  end
end)

describe("reclaim", function()
  after_each(function() collectgarbage("restart") end)

  it("collects garbage and empties every pool, and leaves live data alone", function()
    local context = mf.context()
    local live = mf.tensor({ 1, 2 }, { device = context })
    local function litter()
      mf.tensor({ 3 }, { device = context })
      stored(1000):free()
    end
    litter()
    context:reclaim()
    assert.same({ 256, 0 }, { context:stats().bytes_in_use, context:stats().bytes_cached })
    assert.is_true(mf.stats().bytes_cached > 0)
    litter()
    mf.reclaim()
    assert.same({ 256, 0, 0 }, { context:stats().bytes_in_use, context:stats().bytes_cached, mf.stats().bytes_cached })
    expect.equal(live, { 1, 2 })
  end)

  it("leaves a stopped collector stopped", function()
    collectgarbage("stop")
    stored(1000):free()
    mf.reclaim()
    assert.is_false(collectgarbage("isrunning"))
    assert.equal(0, mf.stats().bytes_cached)
  end)
end)
