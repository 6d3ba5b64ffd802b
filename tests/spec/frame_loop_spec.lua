-- A warm frame loop costs nothing but its kernels, and the short way into a trace checks all that the long way does.
local expect = require "support.expect"
local mf = require "moonfuse"
local shell = require "support.shell"

-- In a process of its own, since what LuaJIT compiles depends on all that it has run.
local FRAME_LOOP = [[
  local ffi = require "ffi"
  local n = mf.variable("n", 0, 64)
  local x, v, total = mf.zeros(64), mf.ones(64), mf.zeros {}
  local move = mf.compile(function(body, live, world)
    local rows = { { 1, live } }
    body.x[rows]:add_(body.v[rows] * world.time.dt)
  end, { shapes = { false, n } })
  local sum = mf.compile(function(values) return values:sum() end)
  local body, world, targets = { x = x, v = v }, { time = { dt = 0.5 }, name = "world" }, { total }
  local host, options = ffi.new("float[64]"), { rows = 0 }

  local function frames(count)
    for frame = 1, count do
      options.rows = frame %% 65
      move(body, options.rows, world)
      sum:into(targets, x)
      x:copy_to(host, 256, options)
    end
  end
  jit.%s(frames)

  collectgarbage("stop")
  for _ = 1, 20 do frames(65) end
  local before, rounds, garbage = mf.stats(), 20, nil
  -- Functions share LuaJIT's counters by their addresses, so in some processes one is compiled many rounds late.
  repeat
    local heap = collectgarbage("count")
    frames(130)
    garbage, rounds = collectgarbage("count") - heap, rounds + 2
  until garbage == 0 or rounds > 5000
  local after = mf.stats()
  print(garbage, after.allocations - before.allocations, after.kernels - before.kernels, total:item() / rounds,
    host[0] / rounds)
]]

describe("a warm frame loop", function()
  for kind, switch in pairs { compiled = "on", interpreted = "off" } do
    it("that is " .. kind .. " makes no garbage, allocation or kernel", function()
      local result = shell.run(shell.moonfuse("-e", FRAME_LOOP:format(switch)))
      -- In each round, 1 + 2 + ... + 64 rows gain a half.
      assert.equal(("0\t0\t0\t%d\t%d\n"):format(2080 / 2, 64 / 2), result.stdout, result.stderr)
    end)
  end
end)

describe("a function that has just been called", function()
  it("tells tables with other keys apart, small or large", function()
    for _, size in ipairs { 0, 3, 70 } do
      local given = {}
      for i = 1, size do given["key" .. i] = true end
      local count_keys = mf.compile(function(container)
        local count = 0
        for _ in pairs(container) do count = count + 1 end
        return count
      end)
      for _ = 1, 200 do assert.equal(size, count_keys(given)) end
      given[1] = false
      assert.equal(size + 1, count_keys(given))
      given[1], given.key1 = nil, nil
      assert.equal(math.max(size - 1, 0), count_keys(given))
    end
  end)

  it("takes the most arguments, and gives few results or many", function()
    local values = {}
    for i = 1, 100 do values[i] = mf.full({}, i):eval() end
    for _, count in ipairs { 32, 33 } do
      local last = mf.compile(function(...) return select(-count, ...) end)
      for _ = 1, 2 do
        local results = { last(unpack(values)) }
        assert.same({ count, 101 - count, 100 }, { #results, results[1]:item(), results[count]:item() })
        results[count]:fill_(0)
        last:into(results, unpack(values))
        assert.equal(100, results[count]:item())
      end
    end
  end)

  it("blames the caller's line", function()
    local f = mf.compile(function(x) return x end, { shapes = { { mf.variable("n", 1, 2) } } })
    f(mf.ones(1))
    local failure = expect.error("VARIABLE_OUT_OF_RANGE", { op = "compile" }, function() f(mf.ones(3)) end)
    assert.matches("frame_loop_spec.lua:%d+$", failure.location)
    expect.error("SHAPE_MISMATCH", { op = "into" }, function() f:into({ mf.ones(2) }, mf.ones(1)) end)
  end)
end)

describe("traced indices from a sort or a clip", function()
  local function taken(indices_of, size)
    local f = mf.compile(function(x, keys) return x:take(indices_of(keys)) end)
    return f(mf.range(1, size):eval(), mf.tensor({ 9, -5, 2 }, { dtype = "i64" })):totable()
  end

  it("pick what they name", function()
    assert.same({ 2, 3, 1 }, taken(mf.argsort, 3))
    assert.same({ 3, 1, 2 }, taken(function(keys) return keys:clip(1, 3) end, 3))
  end)

  it("are still checked where they can pass the axis", function()
    for _, case in ipairs {
      { 3, mf.argsort, 2 },
      { 4, function(keys) return keys:argsort() + 1 end, 3 },
      { 0, function(keys) return keys:clip(0, 3) end, 3 },
      { 4, function(keys) return keys:clip(1, 4) end, 3 },
      { -5, function(keys) return keys:minimum(3) end, 3 },
      { 9, function(keys) return keys:maximum(1) end, 3 },
    } do
      expect.error("INDEX_OUT_OF_BOUNDS", { index = case[1] }, function() taken(case[2], case[3]) end)
    end
  end)
end)
