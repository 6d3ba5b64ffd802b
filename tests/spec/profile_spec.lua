local expect = require "support.expect"
local mf = require "moonfuse"

--- For each name, its calls and the bytes that they read and wrote.
local function summary(profile)
  local rows = {}
  for _, row in ipairs(profile) do rows[row.name] = { row.calls, row.bytes_read, row.bytes_written } end
  return rows
end

describe("a profile", function()
  local x = mf.random.normal { 64, 32 }:eval()
  local BYTES = 64 * 32 * 4

  it("names each kernel and library call, and counts its calls and bytes", function()
    assert.same({
      ["mul tanh -> f32[64, 32]"] = { 3, 3 * BYTES, 3 * BYTES },
      ["sum over 32 -> f32[64, 1]"] = { 1, BYTES, 64 * 4 },
      ["add -> f32[32]"] = { 1, 32 * 4, 32 * 4 },
      ["matmul f32[64, 32] by [32, 64]"] = { 1, 2 * BYTES, 64 * 64 * 4 },
      ["rfft f32[32], batch of 64"] = { 1, BYTES, 64 * 17 * 8 },
    }, summary(mf.profile(function(times)
      for i = 1, times do mf.tanh(x * i):eval() end
      return x:sum(2, { keepdim = true }):eval(), { nested = { x:matmul(x:t()), mf.fft.rfft(x) } }, x[2] + 1
    end, 3)))
  end)

  it("is slowest first, with times that fit inside the call, and prints as a table", function()
    local start = mf.clock()
    local profile = mf.profile(function() return mf.tanh(x * 2), x[2] + 1, x:matmul(x:t()) end)
    local left, previous = mf.clock() - start, math.huge
    for _, row in ipairs(profile) do
      assert.is_true(row.seconds > 0 and row.seconds <= previous)
      assert.equal((row.bytes_read + row.bytes_written) / row.seconds, row.bandwidth)
      assert.equal(mf.device(), row.device)
      left, previous = left - row.seconds, row.seconds
    end
    assert.is_true(left > 0)

    local lines = {}
    for line in tostring(profile):gmatch("[^\n]+") do lines[#lines + 1] = line end
    assert.equal(5, #lines)
    for _, line in ipairs(lines) do assert.equal(#lines[1], #line) end
    assert.matches("^kernel +device +calls +total ms.*GB/s$", lines[1])
    assert.equal(profile[1].name, lines[2]:sub(1, #profile[1].name))
    assert.matches("^total +3 .* 100%.0 ", lines[5])
  end)

  it("of nothing is empty", function()
    local profile = mf.profile(function() return x end)
    assert.equal(0, #profile)
    assert.matches("\ntotal +0 ", "" .. profile)
  end)

  it("counts every launch of a long run", function()
    local small = mf.tensor { 1, 2 }
    local profile = mf.profile(function() for i = 1, 1300 do (small + i):eval() end end)
    assert.same({ ["add -> f32[2]"] = { 1300, 1300 * 8, 1300 * 8 } }, summary(profile))
  end)

  it("nests", function()
    local inner
    local outer = mf.profile(function()
      (x[4] + 1):eval()
      inner = mf.profile(function() return x[2] + 1 end)
      return x[3] + 1
    end)
    assert.same({ 1, 3 }, { inner[1].calls, outer[1].calls })
  end)

  it("covers contexts that open or close meanwhile", function()
    local profile = mf.profile(function()
      local context = mf.context()
      mf.eval(mf.tensor({ 1, 2 }, { device = context }) + 1)
      context:close()
    end)
    assert.same({ ["add -> f32[2]"] = { 1, 8, 8 } }, summary(profile))
  end)

  it("ends when its function fails or its coroutine is abandoned", function()
    local context = mf.context()
    local function references()
      return tonumber(require("moonfuse.library").mf_context_references(require("moonfuse.contexts").named(context)))
    end
    assert.same({ false, "stop" }, { pcall(mf.profile, error, "stop", 0) })
    assert.equal(1, references())
    local suspended = { coroutine.wrap(mf.profile) }
    suspended[1](coroutine.yield)
    assert.equal(2, references())
    suspended[1] = nil
    collectgarbage()
    assert.equal(1, references())
    expect.error("INVALID_ARGUMENT", { op = "profile", param = "f" }, function() mf.profile(x) end)
    expect.error("USE_AFTER_FREE", { op = "profile" }, function()
      mf.profile(function()
        local y = x + 1
        y:free()
        return y
      end)
    end)
  end)
end)
