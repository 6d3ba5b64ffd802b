local mf = require "moonfuse"
local child = require "support.child"
local expect = require "support.expect"

local MiB = 2 ^ 20

local function in_use() return mf.stats().bytes_in_use end

local function stored(mebibytes) return (mf.zeros(mebibytes * MiB / 4) + 1):eval() end

--- The most memory in use, above the start, while a loop replaces a tensor of this size.
local function growth(mebibytes, steps)
  collectgarbage()
  local start, most, u = in_use(), 0, stored(mebibytes)
  for _ = 1, steps do
    u = (u + 1):eval()
    most = math.max(most, in_use())
  end
  assert.equal(steps + 1, u[1])
  return most - start
end

describe("native memory", function()
  local settings = mf.config()

  after_each(function()
    collectgarbage("restart")
    mf.config(settings)
  end)

  it("is released once a collection has found its handle dead", function()
    collectgarbage()
    local before, held = mf.stats(), { stored(4) }
    collectgarbage()
    assert.is_true(in_use() >= before.bytes_in_use + 4 * MiB)
    assert.equal(1, held[1][1])
    held[1] = nil
    collectgarbage()
    assert.equal(before.bytes_in_use, in_use())
    assert.equal(before.graph_bytes, mf.stats().graph_bytes)
  end)

  it("is released for thousands of handles that die together", function()
    collectgarbage()
    local before, held = mf.stats().graph_bytes, { mf.zeros(3) }
    for i = 2, 5000 do held[i] = held[1] + i end
    assert.is_true(mf.stats().graph_bytes > before)
    for i = 1, #held do held[i] = nil end
    collectgarbage()
    assert.equal(before, mf.stats().graph_bytes)
  end)

  it("stays with every live handle through many sweeps", function()
    local kept = {}
    for i = 1, 30000 do
      local x = mf.zeros(i)
      if i % 7 == 0 then kept[i] = x end
      if i % 4000 == 0 then collectgarbage() end
    end
    for i, x in pairs(kept) do assert(#x == i, "a handle has another's tensor") end
  end)

  it("stays bounded in a loop that never collects", function()
    expect.at_most(growth(16, 100), 256 * MiB)
  end)

  it("stays bounded under a large Lua heap, whose own collections are rare", function()
    local ballast = ("x"):rep(30 * MiB)
    expect.at_most(growth(16, 40), 256 * MiB)
    assert.equal(30 * MiB, #ballast)
  end)

  it("stays bounded for tensors that are never evaluated", function()
    collectgarbage()
    local x, most = mf.ones(4), 0
    for step = 1, 500000 do
      local _ = x * step
      if step % 1000 == 0 then most = math.max(most, mf.stats().graph_bytes) end
    end
    expect.at_most(most, 128 * MiB)
  end)

  it("holds garbage of at most a quarter of memory_limit", function()
    mf.config { memory_limit = 32 * MiB }
    expect.at_most(growth(1, 100), (8 + 3) * MiB)
  end)

  it("is collected and asked for again before it runs out", function()
    collectgarbage()
    mf.config { memory_limit = in_use() + 32 * MiB }
    local held = { stored(20) }
    expect.error("OUT_OF_MEMORY", { op = "eval" }, function() stored(20) end)
    assert.equal(1, held[1][1])
    held[1] = nil
    assert.equal(1, stored(20)[1])
  end)

  it("leaves a stopped collector stopped, even when it runs out", function()
    collectgarbage("stop")
    local witness = setmetatable({ {} }, { __mode = "v" })
    mf.config { memory_limit = in_use() + 100 * MiB }
    expect.error("OUT_OF_MEMORY", {}, function()
      for _ = 1, 20 do stored(8) end
    end)
    assert.is_false(collectgarbage("isrunning"))
    assert.equal(1, #witness)
  end)

  it("never runs the collector with gc = false, and still sweeps after the host does", function()
    assert.equal("0\ttrue\t0", child.output [[
      local collect, runs = collectgarbage, 0
      function collectgarbage(what)
        if what ~= "count" and what ~= "isrunning" then runs = runs + 1 end
        return collect(what)
      end
      mf.config { gc = false }
      local held = {}
      for i = 1, 10 do held[i] = (mf.zeros(2 ^ 22) + 1):eval() end
      local grew = mf.stats().bytes_in_use >= 160 * 2 ^ 20
      held = nil
      collect()
      print(runs, grew, mf.stats().bytes_in_use)
    ]])
  end)
end)

describe("a script's finalizer", function()
  it("may use tensors in the middle of other calls", function()
    assert.equal("true", child.output [[
      jit.off()
      local kept = {}
      for i = 1, 20000 do
        local x = mf.zeros(i) + 1
        getmetatable(newproxy(true)).__gc = function() kept[i] = mf.concat { x, { 1 } } end
      end
      collectgarbage()
      collectgarbage()
      for i, x in pairs(kept) do assert(#x == i + 1) end
      print(#kept > 10000)
    ]])
  end)

  it("returns from calls whose loops over tables were compiled for other tables", function()
    assert.equal("true", child.output([[
      local numbers, x = {}, mf.ones(2)
      for i = 1, 200 do numbers[i] = i end
      for _ = 1, 50 do mf.eval(mf.keep(numbers)) end
      getmetatable(newproxy(true)).__gc = function()
        mf.eval(mf.keep { name = { x }, { true }, {} })
        finished = true
      end
      collectgarbage()
      print(finished)
    ]], "timeout 120"))
  end)

  it("gets an error table if it runs after the state has released its tensors", function()
    local script = [[
      local mf, x
      early = newproxy(true)
      getmetatable(early).__gc = function()
        print(select(2, pcall(mf.neg, x)).code, select(2, pcall(mf.ones, 2)).code)
      end
      mf = require "moonfuse"
      x = mf.random.normal(3)
    ]]
    local luajit = assert(io.popen(("luajit -e '%s' 2>&1"):format(script)))
    assert.equal("USE_AFTER_FREE\tUSE_AFTER_FREE\n", luajit:read("*a"))
    luajit:close()
  end)
end)

describe("arithmetic on tensors and numbers", function()
  it("compiles into the caller's loop, and allocates only its handles", function()
    local bytes_per_op = tonumber(child.output [[
      local a, b = mf.ones(4), mf.ones(4)
      local function run(steps)
        for step = 1, steps do local _ = 2 / (a * b + step):sin() end
      end
      run(20000)
      collectgarbage("stop")
      local before = collectgarbage("count")
      run(500)
      print((collectgarbage("count") - before) * 1024 / 2000)
    ]])
    expect.at_most(bytes_per_op, 32)
  end)
end)
