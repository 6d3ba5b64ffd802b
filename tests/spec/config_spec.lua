local mf = require "moonfuse"
local child = require "support.child"
local expect = require "support.expect"

local MiB = 2 ^ 20

describe("mf.config", function()
  local settings = mf.config()

  after_each(function() mf.config(settings) end)

  it("returns the current settings", function()
    assert.equal("3\t0\twait\tfalse\ttrue\ttable", child.output([[
      local now = mf.config()
      print(now.threads, now.memory_limit, now.jit, now.tf32, now.gc, now.errors)
    ]], "MOONFUSE_THREADS=3 MOONFUSE_JIT=wait"))
  end)

  it("changes only what it is given", function()
    local changed = mf.config { threads = 3LL, tf32 = true }
    assert.same({ 3, true, settings.jit }, { changed.threads, changed.tf32, changed.jit })
    changed.gc = "changed by the caller"
    assert.same({ 3, true }, { mf.config().threads, mf.config().gc })
  end)

  it("applies to a device that is open", function()
    local x = mf.zeros(4 * MiB) + 1
    mf.config { memory_limit = 8 * MiB }
    expect.error("OUT_OF_MEMORY", { limit = 8 * MiB, device = mf.device() }, function() x:eval() end)
    mf.config { memory_limit = 0 }
    assert.equal(1, x:eval()[1])
  end)

  it("applies to a device opened later", function()
    assert.equal("OUT_OF_MEMORY\t4096", child.output [[
      mf.config { memory_limit = 4096 }
      local _, err = pcall(mf.eval, mf.zeros(2 ^ 20) + 1)
      print(err.code, err.fields.limit)
    ]])
  end)

  it("changes nothing when one setting is wrong", function()
    for _, case in ipairs {
      { "INVALID_ARGUMENT", "threads", 0 }, { "INTEGER_CONVERSION", "threads", 1.5 },
      { "INVALID_ARGUMENT", "jit", "sometimes" }, { "INVALID_ARGUMENT", "errors", "number" },
      { "INVALID_ARGUMENT", "thread", 2 }, { "IO_ERROR", "cache_dir", "/dev/null/cache" },
    } do
      expect.error(case[1], { op = "config" }, function()
        mf.config { memory_limit = 1, tf32 = true, gc = false, [case[2]] = case[3] }
      end)
      assert.same(settings, mf.config())
      assert.equal(1, (mf.zeros(MiB) + 1):eval()[1])
    end
  end)

  it("makes errors strings on request", function()
    local _, as_table = pcall(mf.zeros, -1)
    mf.config { errors = "string" }
    local _, as_string = pcall(mf.zeros, -1)
    assert.matches("^.*config_spec.lua:%d+: INVALID_DIMENSION: ", as_string)
    assert.equal(as_table.message, as_string:sub(-#as_table.message))
    assert.is_string(select(2, pcall(function() return mf.ones(2) + mf.ones(3) end)))
  end)
end)

describe("devices", function()
  local default = mf.device()

  after_each(function() mf.set_device(default) end)

  it("are the CPU and then each GPU", function()
    local devices = mf.devices()
    assert.equal("cpu", devices[1])
    for i = 2, #devices do assert.equal("cuda:" .. (i - 2), devices[i]) end
  end)

  it("take new tensors once chosen", function()
    for _, device in ipairs(mf.devices()) do
      mf.set_device(device)
      assert.same({ device, device, device }, { mf.device(), mf.ones(1):device(), mf.random.normal(1):device() })
    end
  end)

  it("take the literals beside their tensors, whichever is current", function()
    for _, device in ipairs(mf.devices()) do
      local x = mf.ones({ 2 }, { device = device })
      for _, y in ipairs { 1 + x, { 1, 2 } * x, mf.tensor { x, x }, mf.zeros_like(x), mf.ones(2):to(device) } do
        assert.equal(device, y:device())
      end
    end
  end)

  it("have one context for both names of the first GPU, or neither", function()
    if mf.devices()[2] then
      assert.equal("cuda:0", (mf.ones(1, { device = "cuda" }) + mf.ones(1, { device = "cuda:0" })):device())
    else
      expect.error("DEVICE_UNAVAILABLE", {}, function() mf.set_device("cuda") end)
    end
  end)

  it("never fall back", function()
    expect.error("DEVICE_UNAVAILABLE", { op = "set_device", device = "cuda:63" }, function()
      mf.set_device("cuda:63")
    end)
    assert.equal(default, mf.device())
  end)

  it("are opened only when used", function()
    assert.equal("cpu\tDEVICE_UNAVAILABLE", child.output([[
      local x = mf.ones({ 2 }, { device = "cpu" })
      print(mf.where({ true, false }, 2 * x, { 1, 2 }):device(), select(2, pcall(mf.ones, 2)).code)
    ]], "MOONFUSE_DEVICE=cuda:63"))
  end)
end)

describe("the random stream", function()
  it("starts from seed 0", function()
    assert.equal("true\tfalse", child.output [[
      local first = mf.random.uniform(4)[1]
      mf.random.seed(0)
      print(first == mf.random.uniform(4)[1], first == mf.random.uniform(4)[1])
    ]])
  end)
end)

describe("timing", function()
  it("has a clock that counts wall seconds", function()
    local start = mf.clock()
    os.execute("sleep 0.05")
    local elapsed = mf.clock() - start
    assert.is_true(elapsed >= 0.05 and elapsed < 20)
  end)

  it("evaluates the results of each timed run", function()
    local x, runs, seconds = mf.tensor { 1, 2 }:eval(), 0, nil
    local launches = expect.count("launches", function()
      seconds = mf.timeit(function()
        runs = runs + 1
        return "label", nil, { x + runs }
      end)
    end)
    assert.equal(runs, launches)
    assert.is_true(runs > 5 and seconds > 0 and seconds < 1)
  end)

  it("gives the median, without the first run", function()
    local runs = 0
    expect.at_most(mf.timeit(function()
      runs = runs + 1
      if runs <= 2 then os.execute("sleep 0.25") end
    end), 0.04)
  end)
end)

describe("mf.explain", function()
  it("shows kernels for either target, and runs none", function()
    local x = mf.tensor { 1, 2 }:eval()
    assert.equal(0, expect.count("launches", function()
      assert.matches("__global__", mf.explain(x:sin(), { target = "cuda" }))
      assert.not_matches("__global__", mf.explain({ a = x:sin(), b = x:cos() }, { target = "cpu" }))
    end))
    expect.error("INVALID_ARGUMENT", { param = "target" }, function() x:explain { target = "abacus" } end)
  end)
end)
