-- The samples are seeded, so the statistical bounds cannot flake.
local expect = require "support.expect"
local mf = require "moonfuse"

local random = mf.random

--- Each outcome's count is within five standard errors of its probability, and no other outcome occurs.
local function expect_frequencies(sample, probabilities)
  local counts = {}
  for _, outcome in ipairs(sample) do
    assert(probabilities[outcome], "drew " .. outcome)
    counts[outcome] = (counts[outcome] or 0) + 1
  end
  for outcome, p in pairs(probabilities) do
    expect.at_most(math.abs((counts[outcome] or 0) - #sample * p), 5 * math.sqrt(#sample * p * (1 - p)),
      "the error in the count of " .. outcome)
  end
end

describe("random.permutation", function()
  before_each(function() random.seed(11) end)

  it("holds each index once, in a new order each time", function()
    for _, n in ipairs { 0, 1, 50, 2500 } do
      local order, want = random.permutation(n), {}
      local sorted = order:totable()
      table.sort(sorted)
      for i = 1, n do want[i] = i end
      expect.equal({ order:dtype(), sorted }, { "i64", want })
    end
    assert.is_not.same(random.permutation(50):totable(), random.permutation(50):totable())
  end)

  it("favours no order", function()
    local sample, probabilities = {}, {}
    for i = 1, 1200 do sample[i] = table.concat(random.permutation(3, { device = "cpu" }):totable()) end
    for order in ("123 132 213 231 312 321"):gmatch("%d+") do probabilities[order] = 1 / 6 end
    expect_frequencies(sample, probabilities)
  end)

  it("takes a dtype that holds every index", function()
    local order = random.permutation(255, { dtype = "u8" })
    expect.equal({ order:dtype(), math.max(unpack(order:totable())) }, { "u8", 255 })
    expect.error("INTEGER_CONVERSION", { op = "permutation", param = "n", value = 256 },
      function() random.permutation(256, { dtype = "u8" }) end)
    expect.error("INVALID_ARGUMENT", { param = "n" }, function() random.permutation(2049, { dtype = "f16" }) end)
    expect.error("INVALID_DIMENSION", { dim = -1 }, function() random.permutation(-1) end)
  end)
end)

describe("random.categorical", function()
  before_each(function() random.seed(12) end)

  local function draws(logits, dtype)
    return random.categorical(mf.tensor(logits, { dtype = dtype }):expand(4000, #logits)):totable()
  end

  it("draws with the probabilities of the softmax, and never -inf", function()
    local logits = { -math.huge, math.log(1), math.log(6), -math.huge, math.log(13) }
    for _, dtype in ipairs { "f32", "f64" } do
      expect_frequencies(draws(logits, dtype), { [2] = 0.05, [3] = 0.3, [5] = 0.65 })
    end
  end)

  it("shares equal logits evenly, however large", function()
    for _, size in ipairs { 1e30, -1e30, math.huge } do
      expect_frequencies(draws({ size, -math.huge, size, -3e38, size }), { [1] = 1 / 3, [3] = 1 / 3, [5] = 1 / 3 })
    end
  end)

  it("drops the last axis", function()
    local certain = random.categorical({ -math.huge, 0 }, { dtype = "i32" })
    expect.equal({ certain:dtype(), certain:shape(), certain:item() }, { "i32", {}, 2 })
    expect.equal(random.categorical(mf.zeros({ 2, 3, 1 }, { dtype = "bf16" })), { { 1, 1, 1 }, { 1, 1, 1 } })
    expect.equal(random.categorical(mf.zeros(0, 3)):shape(), { 0 })
  end)

  it("refuses logits that are no distribution, and then has drawn nothing", function()
    local before = random.state()
    local function refused(code, fields, ...)
      local arguments = { ... }
      return expect.error(code, fields, function() random.categorical(unpack(arguments)) end)
    end
    local err = refused("INVALID_ARGUMENT", { op = "categorical", param = "logits", value = -math.huge },
      { { 0, 1 }, { -math.huge, -math.huge } })
    assert.matches("row 2", err.message)
    refused("INVALID_ARGUMENT", { param = "logits", value = 0 / 0 }, { { 0, 0 / 0 }, { 1, 2 } })
    refused("EMPTY_REDUCTION", { axis = 2 }, mf.zeros(3, 0))
    refused("RANK_MISMATCH", { operand = "logits", min = 1, actual = 0 }, 1)
    refused("FLOAT_REQUIRED", { operand = "logits", dtype = "i32" }, mf.zeros({ 3 }, { dtype = "i32" }))
    refused("INTEGER_CONVERSION", { value = 128 }, mf.zeros(128), { dtype = "i8" })
    expect.equal(random.state(), before)
  end)
end)

describe("random.state", function()
  local function draw() return random.integers(0, 2 ^ 52, { 5 }):totable() end

  it("resumes the stream of any seed, from a tensor or its table", function()
    for _, seed in ipairs { 0, 2 ^ 53, 0x8000000000000001ULL, 0xffffffffffffffffULL } do
      random.seed(seed)
      draw()
      local state = random.state()
      local want = draw()
      for _, saved in ipairs { state, state:to("cpu"), state:totable() } do
        random.seed(1)
        random.set_state(saved)
        assert.same(want, draw())
        assert.is_not.same(want, draw())
      end
    end
  end)

  it("survives a checkpoint", function()
    local stem = os.tmpname()
    local path = stem .. ".safetensors"
    finally(function() return os.remove(stem), os.remove(path) end)
    random.seed(0xfedcba9876543211ULL)
    mf.save(path, { weights = mf.ones(2), random = random.state() })
    local want = draw()
    random.set_state(mf.load(path, { dtype = "f64" }).random)
    assert.same(want, draw())
  end)

  it("refuses anything else, and keeps the stream", function()
    local before = random.state()
    local function refused(code, fields, state) expect.error(code, fields, function() random.set_state(state) end) end
    refused("TYPE_MISMATCH", { op = "set_state", operand = "state", expected = "u64", actual = "f32" }, mf.ones(2))
    refused("SHAPE_MISMATCH", { operand = "state", expected = { 2 }, actual = { 3 } }, { 1, 2, 3 })
    refused("INTEGER_CONVERSION", { param = "state", value = -1 }, { 1, -1 })
    refused("INVALID_ARGUMENT", { param = "state" }, nil)
    expect.equal(random.state(), before)
  end)
end)
