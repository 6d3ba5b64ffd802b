local dtypes = require "support.dtypes"
local expect = require "support.expect"
local fixtures = require "support.fixtures"
local mf = require "moonfuse"

local promotion = fixtures.load("promotion")

local function vector(dtype) return mf.ones({ 2 }, { dtype = dtype }) end

local function scalar(dtype) return mf.ones({}, { dtype = dtype }) end

local function table_of(result_dtype)
  local rows = {}
  for _, left in ipairs(dtypes.names) do
    rows[left] = {}
    for _, right in ipairs(dtypes.names) do rows[left][right] = result_dtype(left, right):dtype() end
  end
  return rows
end

describe("promotion", function()
  it("between tensors is PyTorch's", function()
    assert.same(promotion.alike, table_of(function(a, b) return vector(a) * vector(b) end))
    assert.same(promotion.alike, table_of(function(a, b) return scalar(a) * scalar(b) end))
  end)

  it("lets rank 0 yield within its kind, on either side", function()
    assert.same(promotion.beside_rank_0, table_of(function(a, b) return vector(a) + scalar(b) end))
    assert.same(promotion.beside_rank_0, table_of(function(a, b) return scalar(b) + vector(a) end))
  end)

  it("is the same in where, concat and outer", function()
    assert.same(promotion.alike, table_of(function(a, b) return mf.where(vector("bool"), vector(a), vector(b)) end))
    assert.same(promotion.alike, table_of(function(a, b) return mf.concat{ vector(a), vector(b) } end))
    assert.same(promotion.alike, table_of(function(a, b) return mf.outer(vector(a), vector(b)) end))
  end)

  it("is full when integers are compared", function()
    local bytes = mf.tensor({ 44, 255 }, { dtype = "u8" })
    expect.equal(bytes:eq(mf.tensor(300, { dtype = "i64" })), { false, false })
    expect.equal(bytes:gt(mf.tensor(-1, { dtype = "i8" })), { true, true })
  end)

  fixtures.declare(it, "mixed_dtypes")
end)

describe("a Lua number or table beside a tensor", function()
  it("takes the tensor's dtype, or f32 beside bool", function()
    for _, dtype in ipairs(dtypes.names) do
      local x, want = vector(dtype), dtype == "bool" and "f32" or dtype
      assert.same({ want, want, want }, { (x + 2):dtype(), (2 * x):dtype(), (x * { 1, 2 }):dtype() })
      assert.equal(want, (scalar(dtype) + { 1, 2 }):dtype())
    end
  end)

  it("makes a real tensor complex if it is complex", function()
    assert.same({ "c64", "c128" }, { (vector("f32") * 1i):dtype(), (vector("f64") * 1i):dtype() })
    expect.equal(mf.tensor({ 1, 2 }, { dtype = "f64" }) * 0.1i, { 0.1i, 0.2i })
  end)

  it("keeps all of its bits", function()
    local doubles = mf.tensor({ 0, 1 }, { dtype = "f64" })
    for _, number in ipairs{ 0.1 + 0.2, math.pi, 2 ^ -1074, 1.7976931348623157e308 } do
      expect.identical(doubles * number, { 0, number })
    end
    expect.identical(doubles * -0.0, { -0.0, -0.0 })
    expect.equal(mf.tensor({ 1 }, { dtype = "i64" }) + 9007199254740994LL, { 9007199254740995LL })
    expect.equal(mf.tensor({ 1 }, { dtype = "u64" }) * 18446744073709551615ULL, { 18446744073709551615ULL })
  end)

  it("is rounded to the tensor's dtype first", function()
    expect.equal(mf.tensor{ 0.1 }:eq(0.1), { true })
    expect.equal(mf.tensor({ 0.1 }, { dtype = "f16" }) - 0.1, { 0 })
  end)

  it("must fit an integer dtype", function()
    local bytes = vector("u8")
    for _, number in ipairs{ 0.25, 256, -1, 1 / 0, 0 / 0 } do
      local fields = { op = "add", value = number }
      local err = expect.error("INTEGER_CONVERSION", fields, function() return bytes + number end)
      assert.matches("astype", err.message)
    end
    expect.error("INTEGER_CONVERSION", { op = "mul", value = 2.5 }, function() return bytes * { 1, 2.5 } end)
    expect.error("INTEGER_CONVERSION", { value = 2 ^ 63 }, function() return vector("i64") + 2 ^ 63 end)
    expect.equal(bytes + 255, { 0, 0 })
  end)

  it("need not fit in a division or a comparison", function()
    local bytes = mf.tensor({ 1, 200 }, { dtype = "u8" })
    expect.tensor(bytes / 0.5, { dtype = "f32", shape = { 2 }, data = { 2, 400 } })
    expect.equal(1000 / bytes, { 1000, 5 })
    expect.equal({ bytes:lt(1.5), bytes:ge(-1), bytes:eq(257) }, { { true, false }, { true, true }, { false, false } })
    expect.equal(mf.tensor({ 16777217 }, { dtype = "i32" }):gt(16777216.5), { true })
  end)
end)
