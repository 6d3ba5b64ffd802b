local mf = require "moonfuse"
local expect = require "support.expect"
local fixtures = require "support.fixtures"
local values = require "support.values"

local attention, ones = mf.nn.attention, mf.ones

--- As in scripts/fixtures/attention.py, from a position that counts from 0.
local function pattern_at(position, seed)
  local i = position + 1000 * seed
  return (i * i % 65521 % 257 - 128) / 64
end

local function pattern(shape, seed, options)
  local data = {}
  for i = 1, values.numel(shape) do data[i] = pattern_at(i - 1, seed) end
  return mf.tensor(data, options):reshape(shape):eval()
end

local function expect_digest(x, want, tolerance, label)
  expect.equal(x:shape(), want.shape, label)
  local data, squares = values.flatten(x:totable()), 0
  local limit = tolerance * (1 + want.length)
  for _, value in ipairs(data) do squares = squares + value * value end
  expect.at_most(math.abs(math.sqrt(squares) - want.length), limit, label .. ": the error in its length")
  for probe, product in ipairs(want.probes) do
    for i, value in ipairs(data) do product = product - value * pattern_at((probe - 1) * #data + i - 1, 9) end
    expect.at_most(math.abs(product), limit, label .. ": the error in a probe")
  end
end

local function check_case(case, dtype, device, tolerance)
  local options, inputs = { dtype = dtype, device = device }, {}
  for name, seed in pairs { q = 1, k = 2, v = 3, bias = 4 } do
    inputs[name] = case[name] and pattern(case[name], seed, options)
  end
  local keep = case.keep and pattern(case.keep, 4, options):gt(0)
  local function attend(p)
    return attention(p.q, p.k, p.v, { mask = keep or p.bias, causal = case.causal, scale = case.scale })
  end
  expect_digest(attend(inputs), case.output, tolerance, dtype .. " output")
  local cotangent = pattern(case.output.shape, 5, options)
  local got = mf.eval(mf.grad(function(p) return (attend(p) * cotangent):sum() end)(inputs))
  for name, want in pairs(case.gradients) do expect_digest(got[name], want, tolerance, dtype .. " d" .. name) end
end

local function context_with(options)
  options.device = mf.device()
  return mf.context(options)
end

describe("attention and its gradients match PyTorch:", function()
  -- Under this limit a GPU's tiles are as small as the CPU's.
  local context
  setup(function() context = context_with { memory_limit = 4 * 2 ^ 20 } end)
  teardown(function() context:close() end)

  for i, case in ipairs(fixtures.load("attention")) do
    it(case.name, function()
      mf.scope(check_case, case, "f64", context, 1e-12)
      if i <= 3 or case.name == "float mask" then mf.scope(check_case, case, "f32", context, 1e-5) end
    end)
  end
end)

describe("attention", function()
  local function composed(q, k, v) return (q:matmul(k:t()) / math.sqrt(q:size(-1))):softmax():matmul(v) end

  it("goes through more keys than a GPU's block holds", function()
    local q, k, v = pattern({ 19, 5 }, 1), pattern({ 4203, 5 }, 2), pattern({ 4203, 6 }, 3)
    expect.close(attention(q, k, v), composed(q, k, v), 1e-5)
  end)

  it("reads heads and a cache where they lie", function()
    local cache, q = pattern({ 2, 50, 3, 2, 8 }, 1), pattern({ 2, 1, 3, 8 }, 2):transpose(2, 3)
    local k, v = cache[{ {}, { 1, 37 }, {}, 1 }]:transpose(2, 3), cache[{ {}, { 1, 37 }, {}, 2 }]:transpose(2, 3)
    local got = attention(q, k, v, { causal = true })
    assert.is_nil(mf.explain(got):find("step 2"))
    expect.close(got, attention(mf.tensor(q:totable()), k:totable(), v:totable()), 1e-6)
  end)

  it("follows the length of a cache in one trace", function()
    local q, keys, cached = pattern({ 3, 1, 8 }, 1), pattern({ 3, 64, 8 }, 2), pattern({ 3, 64, 8 }, 3)
    local function step(x, n)
      return attention(x, keys[{ {}, { 2, n } }], cached[{ {}, { 2, n } }], { causal = true })
    end
    local compiled = mf.compile(step, { shapes = { false, mf.variable("n", 1, 64) } })
    for _, n in ipairs { 5, 2, 1, 64, 33 } do expect.equal(compiled(q, n), step(q, n), "up to " .. n) end
  end)

  it("copies operands and masks that lie backward or across", function()
    local q, k, v = pattern({ 5, 6 }, 1):t(), pattern({ 7, 5 }, 2):flip(1), pattern({ 7, 2 }, 3)
    local mask = pattern({ 7, 6 }, 4):t()
    local got = attention(q, k, v, { mask = mask }):eval()
    expect.close(got, (q:matmul(k:t()) / math.sqrt(5) + mask):softmax():matmul(v), 1e-5)
  end)

  it("gives zeros for a query that sees nothing, whatever the values hold", function()
    local q, v = ones(2, 4), mf.tensor { { 1 / 0 }, { 3 } }
    expect.equal(attention(q, q, v, { mask = { { true, true }, { false, false } } }), { { 1 / 0 }, { 0 } })
    expect.equal(attention(q, q, v, { mask = { { -1 / 0 }, { 0 } } }), { { 0 }, { 1 / 0 } })
    expect.equal(attention(q, q, v, { mask = { false } }), { { 0 }, { 0 } })
  end)

  it("keeps a NaN to its own query, and hides one in a key that is masked", function()
    local v = mf.tensor { { 1 }, { 3 } }
    expect.equal(attention({ { 0 / 0 }, { 1 } }, ones(2, 1), v), { { 0 / 0 }, { 2 } })
    expect.equal(attention(ones(2, 1), { { 1 }, { 0 / 0 } }, v, { causal = true }), { { 1 }, { 0 / 0 } })
    expect.equal(attention(ones(1, 1), { { 1 }, { 0 / 0 } }, v, { mask = { true, false } }), { { 1 } })
  end)

  it("is stable at huge scores, forward and backward", function()
    local v = mf.tensor { { 1 }, { 3 } }
    expect.equal(attention({ { 1e4 }, { -1e4 } }, { { 1e4 }, { -1e4 } }, v), { { 1 }, { 3 } })
    local function total(x) return attention(ones(1, 1), ones(2, 1), x, { mask = { -1e30, -1e30 } }):sum() end
    expect.equal(mf.grad(total)(v), { { 0.5 }, { 0.5 } })
  end)

  it("takes empty sizes", function()
    expect.equal(attention(ones(0, 4), ones(3, 4), ones(3, 2)):shape(), { 0, 2 })
    expect.equal(attention(ones(0, 2, 4), ones(3, 4), ones(3, 2)):shape(), { 0, 2, 2 })
    expect.equal(attention(ones(2, 4), ones(3, 4), ones(3, 0)):shape(), { 2, 0 })
    expect.equal(attention(ones(2, 4), ones(0, 4), ones(0, 1)), { { 0 }, { 0 } })
    expect.equal(attention(ones(2, 0), ones(2, 0), { { 1 }, { 3 } }, { causal = true }), { { 1 }, { 2 } })
  end)

  it("promotes q, k and v, but not by the mask", function()
    local x, half = ones(2, 2), ones({ 2, 2 }, { dtype = "f16" })
    assert.equal("f64", attention(x, x, x:astype("f64")):dtype())
    assert.equal("f16", attention(half, half, half, { mask = x }):dtype())
  end)

  it("gives one gradient alone as it does among the others", function()
    local all = {}
    for i, shape in ipairs { { 9, 5 }, { 7, 5 }, { 7, 6 }, { 9, 1 } } do all[i] = pattern(shape, i) end
    local function loss(p) return attention(p[1], p[2], p[3], { mask = p[4] }):square():sum() end
    local together = mf.eval(mf.grad(loss)(all))
    for i = 1, 4 do
      local alone = mf.grad(function(x)
        local p = { unpack(all) }
        p[i] = x
        return loss(p)
      end)(all[i])
      expect.equal(alone, together[i], "input " .. i)
    end
    expect.equal(together[4], mf.zeros(9, 1))
  end)

  local function self_attention(x) return attention(x, x, x, { causal = true }):square():sum() end

  it("gives the same bits at any number of threads", function()
    local results = {}
    for i, threads in ipairs { 1, 3 } do
      local context = context_with { threads = threads }
      local x = pattern({ 400, 16 }, 1, { device = context })
      results[i] = { attention(x, x, x):totable(), mf.grad(self_attention)(x):totable() }
      context:close()
    end
    expect.identical(results[1], results[2])
  end)

  it("stores neither an expanded mask of another dtype nor its gradient in full", function()
    local length = 1536
    local context = context_with { memory_limit = 2 * 2 ^ 20, threads = 2 }
    finally(function() context:close() end)
    local x, bias = pattern({ length, 5 }, 1, { device = context }), pattern({ length }, 2, { device = context })
    local function results(shape)
      return mf.eval(mf.value_and_grad(function(mask)
        return attention(x, x, x, { mask = mask:expand(shape) }):square():sum()
      end)(bias:astype("f16"):eval()))
    end
    local value, gradient = results { length, length }
    local want_value, want_gradient = results { length }
    expect.equal(value, want_value)
    expect.equal(gradient, want_gradient)
  end)

  it("refuses a bare boolean for a mask, as `wanted and mask` gives", function()
    local x = ones(2, 2)
    expect.error("INVALID_ARGUMENT", { param = "mask" }, function() attention(x, x, x, { mask = false }) end)
  end)

  it("needs no memory for the matrix of scores, forward or backward", function()
    local length, limit = 1536, 2 * 2 ^ 20
    assert.is_true(length * length * 4 > 4 * limit)
    local context = context_with { memory_limit = limit, threads = 2 }
    finally(function() context:close() end)
    local x = ones({ length, 5 }, { device = context })
    local keep = ones({ length }, { device = context, dtype = "bool" })
    expect.close(attention(x, x, x, { causal = true, mask = keep })[length], { 1, 1, 1, 1, 1 }, 1e-5)
    expect.close(mf.grad(self_attention)(x)[length][1], 2 / length, 1e-5)
    expect.at_most(context:stats().peak_bytes, limit / 2, "peak_bytes")
  end)
end)
