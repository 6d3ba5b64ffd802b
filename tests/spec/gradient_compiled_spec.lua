-- Gradients and optimiser steps inside compiled functions equal those outside.
local mf = require "moonfuse"
local expect = require "support.expect"
local gradients = require "support.gradients"

local sample = gradients.sample

describe("in a compiled function", function()
  it("a training step advances the parameters, the moments and the count", function()
    local gradient = mf.grad(function(p, target) return (p.w - target):square():sum() end)
    local function trainer()
      local params = { w = sample { 5 } }
      local optimizer = mf.optim.adam(params)
      return params, optimizer, function(target, lr) optimizer:step(gradient(params, target), { lr = lr }) end
    end
    local want, _, plain = trainer()
    local got, optimizer, traced = trainer()
    local compiled = mf.compile(traced)
    for step = 1, 4 do
      if step == 3 then optimizer:load_state(optimizer:state()) end
      plain(sample({ 5 }, { seed = step + 1 }), 0.1 / step)
      compiled(sample({ 5 }, { seed = step + 1 }), 0.1 / step)
    end
    expect.close(got.w, want.w, 1e-14)
    assert.equal(4, optimizer:state().step:item())
  end)

  it("a gradient holds for every value of a variable size", function()
    local gradient = mf.grad(function(x)
      local n = x:size(1)
      local steps = x:slice(1, 2, n) - x:slice(1, 1, n - 1)
      local padded = x:roll(1, 1):pad({ { 2, 1 } }, { mode = "edge" })
      return mf.concat { steps, padded }:square():mean() + x:max() + x[n] * x[1]
    end)
    local compiled = mf.compile(gradient, { shapes = { { mf.variable("n", 2, 50) } } })
    for _, n in ipairs { 9, 14 } do expect.close(compiled(sample { n }), gradient(sample { n }), 1e-14) end
  end)
end)
