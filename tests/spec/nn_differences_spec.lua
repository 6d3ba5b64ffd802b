-- The derivatives of mf.nn, less convolutions and pools, against finite differences in f64.
local mf = require "moonfuse"
local expect = require "support.expect"
local gradients = require "support.gradients"

local nn, sample = mf.nn, gradients.sample

local function tanh_gelu(x) return nn.gelu(x, { approximate = true }) end

local ACTIVATIONS = { nn.relu, nn.leaky_relu, nn.sigmoid, nn.softplus, nn.silu, nn.gelu, tanh_gelu }

local function each(f)
  local results = {}
  for i, activation in ipairs(ACTIVATIONS) do results[i] = f(activation) end
  return mf.eval(results)
end

local function slope_of(f) return mf.grad(function(x) return f(x):sum() end) end

describe("the derivatives are right for", function()
  it("activations", function()
    local function all(x) return unpack(each(function(f) return f(x) end)) end
    gradients.check(all, { sample({ 7 }, { low = -4, high = 4 }) }, { order = 1 })
    gradients.check(nn.leaky_relu, { sample { 2, 5 }, sample { 5 } }, { order = 1 })
  end)

  it("activations at 0, to the second order", function()
    local zeros = mf.zeros(5):eval()
    local function firsts(list)
      for i, x in ipairs(list) do list[i] = x[1] end
      return list
    end
    expect.close(firsts(each(function(f) return slope_of(f)(zeros) end)), { 0, 0.01, 0.25, 0.5, 0.5, 0.5, 0.5 }, 1e-6)
    local bend = math.sqrt(2 / math.pi)
    local seconds = each(function(f) return slope_of(slope_of(f))(zeros) end)
    expect.close(firsts(seconds), { 0, 0, 0, 0.25, 0.5, bend, bend }, 1e-6)
  end)

  it("softmax and its relatives", function()
    gradients.check(function(x) return x:softmax(), x:log_softmax(), x:logsumexp() end, { sample { 2, 5 } })
  end)

  it("norms", function()
    local gamma, beta = sample({ 6 }, { seed = 2 }), sample({ 6 }, { seed = 3 })
    local image, once = sample { 2, 1, 3, 6 }, { order = 1 }
    gradients.check(nn.layer_norm, { sample { 2, 6 }, gamma, beta })
    gradients.check(nn.rms_norm, { sample { 2, 6 }, gamma }, once)
    gradients.check(function(x, g, b) return nn.group_norm(x, 2, g, b) end, { image, gamma, beta }, once)
    gradients.check(nn.batch_norm, { image, gamma, beta, sample { 6 }, sample({ 6 }, { low = 0.5 }) }, once)
  end)

  it("layers and losses", function()
    local once = { order = 1 }
    gradients.check(nn.linear, { sample { 2, 2, 5 }, sample { 5, 3 }, sample { 3 } }, once)
    gradients.check(function(w) return nn.embedding(w, { { 3, 1 }, { 3, 3 } }) end, { sample { 3, 5 } }, once)
    gradients.check(function(x) return nn.cross_entropy(x, { 5, 2 }) end, { sample { 2, 5 } })
    gradients.check(nn.cross_entropy, { sample { 2, 5 }, sample({ 2, 5 }, { low = 0, seed = 2 }) }, once)
    gradients.check(nn.mse, { sample { 2, 5 }, sample({ 5 }, { seed = 2 }) }, once)
  end)

  it("attention, to the second order", function()
    local inputs = {}
    for i, shape in ipairs { { 2, 3, 2 }, { 2, 2 }, { 2, 2, 1 }, { 1, 2 } } do
      inputs[i] = sample(shape, { seed = i })
    end
    gradients.check(function(q, k, v, mask) return nn.attention(q, k, v, { mask = mask, causal = true }) end, inputs)
    local keep = mf.tensor { { true, false, true }, { false, false, false }, { true, true, true } }
    gradients.check(function(x) return nn.attention(x, x, x, { mask = keep }) end, { sample { 3, 2 } })
  end)
end)
