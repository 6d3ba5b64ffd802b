-- mf.nn at its extremes, and its fusion. The values are compared with PyTorch's in nn_fixtures_spec.
local mf = require "moonfuse"
local expect = require "support.expect"

local nn = mf.nn

local function tanh_gelu(x) return nn.gelu(x, { approximate = true }) end

local function slope_of(f) return mf.grad(function(x) return f(x):sum() end) end

local function launches(f) return expect.count("launches", function() mf.eval(f()) end) end

describe("activations", function()
  it("reach their limits, and so do their gradients", function()
    local x = mf.tensor { -1 / 0, -3e38, -1000, 1000, 3e38, 1 / 0 }
    local ramp, step = { 0, 0, 0, 1000, x[5], 1 / 0 }, { 0, 0, 0, 1, 1, 1 }
    local got = {}
    for i, f in ipairs { nn.sigmoid, nn.relu, nn.softplus, nn.silu, nn.gelu, tanh_gelu } do
      got[i] = { f(x), slope_of(f)(x) }
    end
    mf.eval(got)
    expect.equal(got[1], { step, { 0, 0, 0, 0, 0, 0 } }, "sigmoid")
    for i = 2, #got do expect.equal(got[i], { ramp, step }, "activation " .. i) end
  end)

  it("keep the relative accuracy of sigmoid's gradient in both tails", function()
    local slopes = slope_of(nn.sigmoid)(mf.tensor { -40, 40, -40, 40, 40 })
    expect.close(slopes * math.exp(40), mf.ones(5), 1e-6)
  end)

  it("turn integers into f32, but for relu", function()
    local x = mf.tensor({ -2, 0, 3 }, { dtype = "i32" })
    expect.tensor(nn.relu(x), { dtype = "i32", shape = { 3 }, data = { 0, 0, 3 } })
    expect.tensor(nn.leaky_relu(x, 0.5), { dtype = "f32", shape = { 3 }, data = { -1, 0, 3 } })
    assert.equal("f32", nn.sigmoid(x):dtype())
  end)
end)

describe("softmax", function()
  it("is also a method and a member of mf", function()
    local x = mf.tensor { 0, 0 }
    expect.close({ x:softmax(), mf.softmax(x), x:log_softmax():exp() }, mf.full({ 3, 2 }, 0.5), 1e-6)
    expect.close(x:logsumexp { keepdim = true }, { math.log(2) }, 1e-6)
  end)

  it("passes no gradient to a masked element, and a shared one to equal maxima", function()
    local x = mf.tensor { 1000, -1 / 0, 1000, -1000, -1 / 0 }
    expect.equal(mf.grad(mf.logsumexp)(x), { 0.5, 0, 0.5, 0, 0 })
    expect.equal(mf.grad(function(y) return y:softmax()[1] end)(x), { 0.25, 0, -0.25, 0, 0 })
  end)
end)

describe("norms", function()
  local gamma = mf.ones({ 6 }, { dtype = "f64" })

  it("keep x's dtype beside wider parameters, and give a literal theirs", function()
    assert.equal("bf16", nn.layer_norm(mf.ones({ 6 }, { dtype = "bf16" }), gamma, gamma):dtype())
    assert.equal("f64", nn.rms_norm({ 1, 2, 3, 4, 5, 6 }, gamma):dtype())
  end)

  it("square halves without overflow", function()
    expect.equal(nn.rms_norm(mf.tensor({ 6e4, -6e4 }, { dtype = "f16" })), { 1, -1 })
  end)

  it("give zeros for a constant row, however small eps is", function()
    expect.equal(nn.layer_norm(mf.ones(2), { eps = 1e-300 }), { 0, 0 })
  end)

  it("take empty sizes", function()
    expect.equal(nn.layer_norm(mf.ones(2, 0), {}, {}, {}):shape(), { 2, 0 })
    expect.equal(nn.group_norm(mf.ones(0, 2, 2, 6), 3):shape(), { 0, 2, 2, 6 })
    expect.equal(nn.batch_norm(mf.ones(1, 2, 2, 0), nil, nil, mf.ones(0), mf.ones(0)):shape(), { 1, 2, 2, 0 })
  end)
end)

describe("layers and losses", function()
  it("take empty sizes", function()
    expect.equal(nn.linear(mf.ones(1, 0), mf.ones(0, 2), { 3, 4 }), { { 3, 4 } })
    expect.equal(nn.embedding(mf.ones(3, 2), {}):shape(), { 0, 2 })
    expect.equal(nn.cross_entropy(mf.ones(0, 3), {}), 0 / 0)
  end)

  it("pick a class beyond what the labels' dtype can count to", function()
    local logits = mf.range(1, 300):reshape { 1, 300 }
    expect.close(nn.cross_entropy(logits, mf.tensor({ 2 }, { dtype = "u8" })), logits:logsumexp()[1] - 2, 1e-6)
  end)
end)

describe("one kernel computes", function()
  local x, g = mf.eval(mf.random.normal { 64, 300 }, mf.random.normal { 300 })

  it("a softmax or a norm, with the work before it", function()
    assert.equal(1, launches(function() return nn.softmax(x * 2) end))
    assert.equal(1, launches(function() return nn.log_softmax(x * 2) end))
    assert.equal(1, launches(function() return nn.layer_norm(x + 1, g, g) end))
    assert.equal(1, launches(function() return nn.rms_norm(x + 1, g) end))
  end)

  it("the gradient of cross_entropy", function()
    local labels = mf.random.integers(1, 300, { 64 }):eval()
    assert.equal(1, launches(function() return mf.grad(nn.cross_entropy)(x, labels) end))
  end)
end)

describe("dropout", function()
  local x = mf.ones(20000):eval()

  it("zeroes a share p of the elements, and scales the rest", function()
    local y = nn.dropout(x, 0.75):eval()
    expect.equal(y:eq(0):logical_or(y:eq(4)):all(), true)
    expect.close(y:mean(), 1, 0.03)
    expect.equal({ nn.dropout(x, 0):min(), nn.dropout(x / 0, 1):max() }, { 1, 0 })
  end)

  it("follows the seed, which a failed call does not advance", function()
    local short = x[{ { 1, 64 } }]:eval()
    mf.random.seed(3)
    local first, second = nn.dropout(short, 0.5):totable(), nn.dropout(short, 0.5):totable()
    assert.are_not.same(first, second)
    mf.random.seed(3)
    assert.is_false(pcall(nn.dropout, short, 2))
    expect.equal(nn.dropout(short), first)
    expect.equal(nn.dropout(short:astype("f64"), mf.tensor(0.5)), second)
  end)

  it("passes gradients through the elements that it kept", function()
    local _, slopes, y = mf.value_and_grad(function(p)
      local dropped = nn.dropout(p, 0.25)
      return dropped:sum(), dropped
    end)(mf.ones(64))
    expect.equal(slopes, y)
  end)
end)
