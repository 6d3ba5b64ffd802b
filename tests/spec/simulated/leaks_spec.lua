-- A script that ends leaves nothing behind in the driver or its libraries.
local expect = require "support.expect"
local mf = require "moonfuse"
local simulator = require "support.simulator"

if not simulator.is_present() then return pending("leaks are counted only under scripts/cudasim") end

local function use_every_subsystem()
  local x = mf.random.normal({ 6, 6 }):eval()
  local y = (x:tanh() + x:roll(1, 1)):matmul(x:t())
  y[2] = x:take({ 1, 3 }):sum(1)
  local counts = mf.zeros(3):scatter_add({ 1, 3, 3 }, 1, 1)
  expect.equal(counts, { 1, 0, 2 })
  expect.close(mf.fft.irfft2(mf.fft.rfft2(y)), y, 1e-4)
  expect.close(mf.stack{ x, x }:matmul(mf.stack{ x:t(), x:t() })[2], x:to("cpu"):matmul(x:to("cpu"):t()), 1e-4)
  expect.equal(mf.ones({ 1e5 }, { device = "cpu" }):eval():to(mf.device()):sum(), 1e5)
  expect.error("INDEX_OUT_OF_BOUNDS", {}, function() x:take(mf.tensor({ 7 }, { dtype = "i64" })):totable() end)
  -- Some of this is still queued, pending or alive when the state closes.
  _G[mf.device()] = { mf.fft.fft(y):eval(), y:matmul(y):eval(), y + 1 }
end

describe("nothing leaks", function()
  it("from every subsystem, on two GPUs", function()
    simulator.run({ DEVICES = 2 }, function()
      for _, device in ipairs{ "cuda:0", "cuda:1" } do
        mf.set_device(device)
        use_every_subsystem()
      end
    end)
  end)

  it("from more transforms than the cache of plans holds", function()
    simulator.run({}, function()
      local spectra = {}
      for length = 2, 80 do spectra[length] = mf.fft.rfft(mf.ones(length)):eval() end
      for length = 2, 80 do expect.close(spectra[length][1].re, length, 1e-5) end
    end)
  end)

  it("from a script that ends with an error", function()
    local result = simulator.spawn({}, function()
      use_every_subsystem()
      error("the end")
    end)
    assert.equal(1, result.status, result.stderr)
    assert.matches("the end", result.stderr)
    assert.not_matches("cudasim:", result.stderr)
  end)

  it("unless the state is never closed, which shows that leaks are seen", function()
    local result = simulator.spawn({}, function()
      use_every_subsystem()
      os.exit(0, false)
    end)
    assert.equal(70, result.status, result.stderr)
    assert.matches("cuBLAS handle", result.stderr)
    assert.matches("cuFFT plan", result.stderr)
  end)
end)
