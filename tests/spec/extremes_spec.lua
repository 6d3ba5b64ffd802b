-- Values at the ends of their dtypes.
local expect = require "support.expect"
local mf = require "moonfuse"

describe("u64 against i64", function()
  it("compares exactly, either way round", function()
    local natural = mf.tensor({ 9007199254740993ULL, 18446744073709551615ULL, 0, 7 }, { dtype = "u64" })
    local signed = mf.tensor({ 9007199254740992LL, -1, 1, 7 }, { dtype = "i64" })
    local results = mf.eval{
      natural:eq(signed), natural:ne(signed), natural:gt(signed), natural:le(signed), signed:lt(natural),
      signed:ge(natural),
    }
    expect.equal(results[1], { false, false, false, true })
    expect.equal(results[2], { true, true, true, false })
    expect.equal(results[3], { true, true, false, false })
    expect.equal(results[4], { false, false, true, true })
    expect.equal(results[5], { true, true, false, false })
    expect.equal(results[6], { false, false, true, true })
  end)
end)

describe("linspace", function()
  it("spans a distance that overflows", function()
    local edge = 1.5 * 2 ^ 1023
    expect.equal(mf.linspace(-edge, edge, 5, { dtype = "f64" }), { -edge, -edge / 2, 0, edge / 2, edge })
  end)
end)

describe("random numbers", function()
  it("refuse bounds that the dtype cannot hold", function()
    expect.error("INVALID_ARGUMENT", { param = "low" }, function() mf.random.uniform({ 4 }, { low = -1e39 }) end)
    expect.error("INVALID_ARGUMENT", { param = "high" }, function()
      mf.random.uniform({ 4 }, { high = 1e6, dtype = "f16" })
    end)
    expect.error("INVALID_ARGUMENT", { param = "high", value = 2049 }, function()
      mf.random.integers(0, 2049, { 4 }, { dtype = "f16" })
    end)
    expect.error("INVALID_ARGUMENT", { param = "high", value = 5 }, function()
      mf.random.integers(0, 5, { 4 }, { dtype = "bool" })
    end)
  end)
end)
