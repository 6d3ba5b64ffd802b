-- Shapes that take each path of the launch geometry, against the CPU's results.
local mf = require "moonfuse"

local CASES = {
  ["a few long rows, in chunks"] = function(uniform) return uniform(3, 300001):sum(2) end,
  ["a few long columns, in chunks"] = function(uniform) return uniform(100003, 37):mean(1) end,
  ["a middle axis"] = function(uniform) return uniform(7, 5001, 9):max(2) end,
  ["many rows shorter than a warp"] = function(uniform) return uniform(70001, 7):sum(2) end,
  ["several sweeps over rows longer than a block"] = function(uniform)
    local x = uniform(33, 20001)
    local e = (x - x:max(2, { keepdim = true })):exp()
    return e / e:mean(2, { keepdim = true })
  end,
  ["an extreme found over all axes"] = function(uniform) return uniform(700, 500):argmax() end,
  ["a scatter whose indices repeat across blocks"] = function(uniform, device)
    local indices = mf.random.integers(1, 50, { 100000 }, { device = device })
    return mf.zeros({ 50 }, { device = device }):scatter(indices, uniform(100000))
  end,
}

local function result_on(device, case)
  mf.random.seed(3)
  return case(function(...) return mf.random.uniform({ ... }, { device = device }):eval() end, device):to("cpu")
end

describe("CUDA agrees with the CPU on", function()
  for name, case in pairs(CASES) do
    it(name, function()
      assert.is_true(mf.allclose(result_on("cuda", case), result_on("cpu", case), { rtol = 1e-5, atol = 0 }))
    end)
  end
end)
