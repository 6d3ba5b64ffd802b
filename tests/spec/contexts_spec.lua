local child = require "support.child"
local expect = require "support.expect"
local values = require "support.values"
local mf = require "moonfuse"
local contexts = require "moonfuse.contexts"

local MiB = 2 ^ 20

local function stored(device, mebibytes) return (mf.zeros({ mebibytes * MiB / 4 }, { device = device }) + 1):eval() end

local function threads_of(context) return require("moonfuse.library").mf_context_threads(contexts.named(context)) end

describe("a context", function()
  local settings, device = mf.config(), mf.device()

  after_each(function()
    mf.set_device(device)
    mf.config(settings)
  end)

  it("is on the current device unless told, and says so", function()
    local context = mf.context()
    assert.equal(device, context:device())
    assert.equal(("context(device=%s)"):format(device), tostring(context))
    assert.equal(device, mf.context{ device = context }:device())
    assert.equal("on context(device=cpu)", "on " .. mf.context{ device = "cpu" })
    context:close()
    assert.equal(("context(device=%s, closed)"):format(device), tostring(context))
  end)

  it("has its own pool and counters", function()
    collectgarbage()
    local context, before = mf.context(), mf.stats()
    local x = stored(context, 1)
    context:sync()
    local stats = context:stats()
    assert.same({ MiB, 1, 1 }, { stats.bytes_in_use, stats.allocations, stats.launches })
    assert.equal(before.launches, mf.stats().launches)
    assert.equal(before.bytes_in_use, mf.stats().bytes_in_use)
    assert.equal(device, x:device())
  end)

  it("goes wherever a device's name does", function()
    local context = mf.context()
    local own = { device = context }
    local x = mf.tensor({ 1, 2 }, own)
    for _, other in ipairs {
      mf.ones({ 2 }, own), mf.range(1, 2, 1, own), mf.random.uniform({ 2 }, own), mf.fft.fftfreq(2, 1, own),
      mf.ones(2):to(context), mf.ones(2):zeros_like(own), x:ones_like(),
    } do
      assert.same({ 2 }, (x + other):shape())
    end
    expect.error("DEVICE_MISMATCH", { op = "add" }, function() return x + mf.ones(2) end)
    expect.equal(x:to(device) + mf.ones(2), { 2, 3 })

    mf.set_device(context)
    expect.equal(x + mf.ones(2), { 2, 3 })
    assert.equal(device, mf.device())
    assert.equal(context:stats().launches, mf.stats().launches)
  end)

  it("keeps the settings that it was given, and follows mf.config in the others", function()
    mf.config { threads = 3 }
    local fixed, following = mf.context { threads = 2, memory_limit = 0 }, mf.context()
    assert.same({ 2, 3 }, { threads_of(fixed), threads_of(following) })
    mf.config { threads = 5, memory_limit = MiB }
    assert.same({ 2, 5 }, { threads_of(fixed), threads_of(following) })
    assert.equal(1, stored(fixed, 2)[1])
    expect.error("OUT_OF_MEMORY", { limit = MiB }, function() stored(following, 2) end)
  end)

  it("refuses wrong options, and opens nothing then", function()
    collectgarbage()
    mf.stats()
    local count = #contexts.opened()
    expect.error("INVALID_ARGUMENT", { op = "context", param = "threads", value = 0 }, function()
      mf.context { threads = 0 }
    end)
    expect.error("INVALID_ARGUMENT", { param = "memory_limit" }, function() mf.context { memory_limit = -1 } end)
    expect.error("INTEGER_CONVERSION", { param = "threads" }, function() mf.context { threads = 1.5 } end)
    expect.error("INVALID_ARGUMENT", { param = "device" }, function() mf.context { device = {} } end)
    expect.error("DEVICE_UNAVAILABLE", { device = "cuda:99" }, function() mf.context { device = "cuda:99" } end)
    assert.equal(count, #contexts.opened())
  end)

  it("is not mistaken for options or data, and its methods check their arguments", function()
    local context = mf.context()
    expect.error("INVALID_ARGUMENT", { param = "options" }, function() mf.zeros({ 2 }, context) end)
    expect.error("INVALID_ARGUMENT", { op = "tensor" }, function() mf.tensor(context) end)
    for _, name in ipairs { "stats", "device", "sync", "reclaim", "close" } do
      for _, wrong in ipairs { "cpu", {}, mf.ones(1), values.lookalike(context), 0 / 0 } do
        expect.error("INVALID_ARGUMENT", { op = name, param = "self" }, function() context[name](wrong) end)
      end
      expect.error("INVALID_ARGUMENT", { op = name, param = "self" }, context[name])
      expect.error("INVALID_ARGUMENT", { op = name, param = "argument 2" }, function() context[name](context, 1) end)
    end
  end)

  it("holds garbage of at most a quarter of its own limit, whatever others hold", function()
    local ballast, context = stored(device, 32), mf.context { memory_limit = 32 * MiB }
    local x = stored(context, 1)
    for _ = 1, 100 do x = (x + 1):eval() end
    expect.at_most(context:stats().peak_bytes, (8 + 3) * MiB)
    assert.same({ 101, 1 }, { x[1], ballast[1] })
  end)

  it("stays open without its object for as long as it has tensors or is current", function()
    local function open_count()
      collectgarbage()
      mf.stats()
      return #contexts.opened()
    end
    local count = open_count()
    local held = { stored(mf.context(), 1) }
    mf.set_device(mf.context())
    assert.equal(count + 2, open_count())
    assert.same({ 2, 1 }, { (held[1] + 1)[1], mf.ones(2)[1] })
    held[1] = nil
    mf.set_device(device)
    assert.equal(count, open_count())
  end)

  it("does not pile up when a loop forgets to close it", function()
    collectgarbage()
    mf.stats()
    local count = #contexts.opened()
    for _ = 1, 60 do
      mf.context()
      expect.at_most(#contexts.opened(), 2 * count + 16)
    end
  end)
end)

describe("a closed context", function()
  it("refuses every use of itself and of its tensors", function()
    local context = mf.context()
    local x, outside = mf.tensor({ { 1, 2 } }, { device = context }), mf.ones(2)
    local tensors, copy = { x, x + 1, x[1] }, x:to(mf.device())
    context:close()
    for _, y in ipairs(tensors) do
      for op, use in pairs {
        add = function() return y + 1 end,
        sub = function() return outside - y end,
        shape = function() return y:shape() end,
        eval = function() mf.eval { y } end,
        to = function() return y:to("cpu") end,
        index = function() y[1] = 0 end,
        tostring = function() return tostring(y) end,
      } do
        expect.error("USE_AFTER_FREE", { op = op }, use)
      end
    end
    for op, use in pairs {
      zeros = function() mf.zeros({ 2 }, { device = context }) end,
      to = function() outside:to(context) end,
      set_device = function() mf.set_device(context) end,
      context = function() mf.context { device = context } end,
      stats = function() context:stats() end,
      sync = function() context:sync() end,
      reclaim = function() context:reclaim() end,
    } do
      expect.error("USE_AFTER_FREE", { op = op }, use)
    end
    context:close()
    x:free()
    mf.sync()
    mf.reclaim()
    expect.equal(copy, { { 1, 2 } })
  end)

  it("stays current until another device is chosen", function()
    local context, x = mf.context(), mf.ones(2)
    mf.set_device(context)
    context:close()
    local _, failure = pcall(mf.ones, 2)
    local sum = x + 1
    mf.set_device(mf.device())
    assert.equal("USE_AFTER_FREE", failure.code)
    expect.equal(sum + mf.ones(2), { 3, 3 })
  end)

  it("is safe in finalizers, also those of a closing state", function()
    assert.equal(("USE_AFTER_FREE\tcontext(device=cpu, closed)\n"):rep(2):sub(1, -2), child.output [[
      local function guarded(use_report)
        local context, guard = mf.context{ device = "cpu" }, newproxy(true)
        local x = mf.tensor({ 1 }, { device = context })
        getmetatable(guard).__gc = function()
          context:close()
          pcall(mf.neg, x)
          use_report(function() print(select(2, pcall(mf.neg, x)).code, tostring(context)) end)
        end
        return guard
      end
      -- The first may interrupt a call, and then its context closes as that call ends.
      guarded(function(report) later = report end)
      last = guarded(function(report) report() end)
      for i = 1, 50000 do local _ = mf.ones(1) end
      collectgarbage()
      later()
    ]])
  end)
end)
