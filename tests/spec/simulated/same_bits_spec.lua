-- Random numbers and fused elementwise results do not depend on the device.
local expect = require "support.expect"
local mf = require "moonfuse"
local simulator = require "support.simulator"

if not simulator.is_present() then return pending("the devices are compared under scripts/cudasim") end

local FLOATS = { "f16", "bf16", "f32", "f64" }

local function on_both(compute)
  local results = {}
  for _, device in ipairs{ "cpu", "cuda:0" } do
    results[device] = mf.eval(compute(device))
    assert.equal(device, results[device][1]:device())
  end
  expect.identical(results["cuda:0"], results.cpu)
end

describe("the CPU and CUDA give the same bits for", function()
  for _, dtype in ipairs(FLOATS) do
    it("the random stream in " .. dtype, function()
      on_both(function(device)
        mf.random.seed(2718)
        return {
          mf.random.uniform({ 1001 }, { low = -2, high = 3, dtype = dtype, device = device }),
          mf.random.normal({ 1001 }, { mean = 1, std = 2, dtype = dtype, device = device }),
          mf.random.integers(-5, 1e12, { 1001 }, { device = device }),
        }
      end)
    end)
  end

  it("a stream that passes from one to the other", function()
    local function draws(...)
      mf.random.seed(3)
      local list = { ... }
      for i, device in ipairs(list) do list[i] = mf.random.normal({ 7 }, { device = device }) end
      return list
    end
    expect.identical(draws("cuda", "cpu", "cuda"), draws("cpu", "cpu", "cpu"))
  end)

  local function operands(dtype, device)
    mf.random.seed(1)
    local edges = mf.tensor({ 0, -0.0, 1, -1, 1 / 0, -1 / 0, 0 / 0, 1e-7, 1e-40, 1e-310, 6e4, 1e30 },
      { dtype = "f64", device = "cpu" })
    local function draw() return mf.random.normal({ 500 }, { std = 3, dtype = "f64", device = "cpu" }) end
    return mf.concat{ edges, draw(), draw() }:astype(dtype):eval():to(device),
      mf.concat{ draw(), draw(), edges }:astype(dtype):eval():to(device)
  end

  for _, dtype in ipairs(FLOATS) do
    it("fused arithmetic and functions in " .. dtype, function()
      on_both(function(device)
        local a, b = operands(dtype, device)
        local results = { a * b + a, (a - b) / (a * a + 0.1), a % b, a:abs() ^ b, mf.atan2(a, b) }
        for name in ("sqrt rsqrt exp expm1 log log1p sin cos tan asin atan sinh tanh erf round"):gmatch("%S+") do
          results[#results + 1] = mf[name](a) * b + 1
        end
        return results
      end)
    end)
  end

  for _, dtype in ipairs{ "f32", "f64" } do
    it("fused complex arithmetic on parts of " .. dtype, function()
      on_both(function(device)
        local z = mf.complex(operands(dtype, device))
        return { z * z + z:conj(), (z + 1) / z, z:exp(), z:abs(), z:angle() }
      end)
    end)
  end
end)
