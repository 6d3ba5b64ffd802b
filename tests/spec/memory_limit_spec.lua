-- A program that fits in memory when each step is evaluated also fits when it is left lazy.
local expect = require "support.expect"
local mf = require "moonfuse"

local MiB = 2 ^ 20

--- Runs `f` with room for this many bytes more than are in use.
local function within(bytes, f)
  collectgarbage()
  collectgarbage()
  mf.config{ memory_limit = mf.stats().bytes_in_use + bytes }
  local succeeded, failure = pcall(f)
  mf.config{ memory_limit = 0 }
  if not succeeded then error(failure, 0) end
end

describe("under a memory limit", function()
  it("a sum of many products does not hold them all", function()
    local a, b = mf.eval(mf.ones(512, 5), mf.ones(5, 1024))
    within(32 * MiB, function()
      local total, loss = mf.zeros(512, 1024), mf.zeros{}
      for _ = 1, 24 do
        total = total + a:matmul(b)
        loss = loss + a:matmul(b):max()
      end
      expect.equal(total:min(), 120)
      expect.equal(loss, 120)
    end)
  end)

  it("a running sum of stencil steps does not hold every step", function()
    within(32 * MiB, function()
      local x, total = mf.ones(2 ^ 19):eval(), mf.zeros(2 ^ 19)
      for _ = 1, 24 do
        x = (x:roll(1, 1) + x:roll(-1, 1)) * 0.5
        total = total + x
      end
      expect.equal(total:max(), 24)
    end)
  end)

  it("an expression that is read twice is streamed if it cannot be stored", function()
    within(6 * MiB, function()
      local x = mf.ones(MiB):eval()
      local y = x * 2
      expect.equal(y:sum(), 2 * MiB)
      expect.equal(y:max(), 2)
      expect.equal(x[1], 1)
    end)
  end)

  it("writes through rows never need a second copy", function()
    within(6 * MiB, function()
      local x = mf.ones(32, MiB / 32):eval()
      for i = 1, 96 do x[(i - 1) % 32 + 1]:add_(1) end
      expect.equal({ x:min():item(), x:max():item() }, { 4, 4 })
    end)
  end)
end)

describe("a formula larger than any memory", function()
  it("can be read in parts any number of times", function()
    local x = mf.range(1, 2 ^ 40, 1, { dtype = "i64" })
    expect.equal({ x[5], x[6], x[-1] }, { 5, 6, 2 ^ 40 })
    expect.equal(x[{ { 1, 3 } }], { 1, 2, 3 })
  end)
end)
