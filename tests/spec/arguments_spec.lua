local ffi = require "ffi"
local mf = require "moonfuse"
local expect = require "support.expect"

local nan, inf = 0 / 0, math.huge

local function grid() return mf.tensor { { 1, 2, 3 }, { 4, 5, 6 } } end

local function nested(depth, width)
  local value = 1
  for _ = 1, depth do
    local list = {}
    for i = 1, width do list[i] = value end
    value = list
  end
  return value
end

local function cyclic(first)
  local list = { first }
  list[#list + 1] = list
  return list
end

describe("an integer argument", function()
  it("is never truncated", function()
    for _, value in ipairs { 1.5, nan, inf, -inf, 2 ^ 63, -1e300 } do
      expect.error("INTEGER_CONVERSION", { param = "shape", value = value }, function() mf.zeros(2, value) end)
      expect.error("INTEGER_CONVERSION", { param = "axes", value = value }, function() grid():sum(value) end)
      expect.error("INTEGER_CONVERSION", { param = "index", value = value }, function() return grid()[1][value] end)
    end
    expect.error("INTEGER_CONVERSION", { param = "n" }, function() mf.eye(0xffffffffffffffffULL) end)
  end)

  it("may be 64-bit cdata", function()
    assert.same({ 2, 3 }, mf.zeros(2LL, 3ULL):shape())
    assert.equal(6, grid()[2LL][-1LL])
  end)

  it("is not a string, a boolean or other cdata", function()
    for _, value in ipairs { "2", true, 2i, ffi.new("int", 2), ffi.typeof("int64_t") } do
      expect.error("INVALID_ARGUMENT", { param = "n", expected = "an integer" }, function() mf.eye(value) end)
    end
  end)
end)

describe("options", function()
  it("may stand in the place of optional arguments", function()
    assert.same({ 1, 1 }, grid():sum { keepdim = true }:shape())
    assert.equal("i32", mf.range(1, 3, { dtype = "i32" }):dtype())
    assert.equal("f64", mf.fft.fftfreq(4, { dtype = "f64" }):dtype())
    assert.equal("u8", mf.zeros(2, 3, { dtype = "u8" }):dtype())
  end)

  it("are not confused with an empty list", function()
    assert.same({ 2, 3 }, grid():sum {}:shape())
    assert.same({}, grid():sum(nil, {}):shape())
    assert.same({}, mf.zeros({}, {}):shape())
    assert.same({ 3 }, mf.range(1, 3, {}):shape())
  end)

  it("have no unknown keys", function()
    local err = expect.error("INVALID_ARGUMENT", { param = "ddof", value = 1 }, function() grid():sum { ddof = 1 } end)
    assert.matches("keepdim", err.fields.expected)
    expect.error("INVALID_ARGUMENT", { param = "options" }, function() grid():sum { 1, keepdim = true } end)
    expect.error("INVALID_ARGUMENT", { param = "axis" }, function() grid():flip { axis = 1 } end)
  end)

  it("have values of the right type", function()
    expect.error("INVALID_ARGUMENT", { param = "keepdim", value = 1 }, function() grid():sum { keepdim = 1 } end)
    expect.error("INVALID_ARGUMENT", { param = "dtype", value = "float" }, function() grid():astype("float") end)
    expect.error("INVALID_ARGUMENT", { param = "mode" }, function() grid():pad(1, { mode = "mirror" }) end)
  end)
end)

describe("the list of arguments", function()
  it("has no surplus", function()
    local x = grid()
    expect.error("INVALID_ARGUMENT", { op = "sin", param = "argument 2", value = 7 }, function() x:sin(7) end)
    expect.error("INVALID_ARGUMENT", { op = "add", param = "argument 3", value = 7 }, function() x:add(1, 7) end)
    expect.error("INVALID_ARGUMENT", { op = "t", param = "argument 3", value = 7 }, function() x:t(nil, 7) end)
    expect.error("INVALID_ARGUMENT", { param = "argument 3", value = 7 }, function() x:reshape({ 6 }, 7) end)
    expect.error("INVALID_ARGUMENT", { param = "argument 3", value = 7 }, function() mf.ones({ 6 }, {}, 7) end)
    expect.error("INVALID_ARGUMENT", { op = "sync", param = "argument 1" }, function() mf.sync(x) end)
  end)

  it("may end in nils", function()
    assert.same({ 3, 2 }, grid():t(nil, nil):shape())
    assert.same({ 2 }, mf.zeros(2, nil):shape())
  end)

  it("has no zero byte in a string", function()
    expect.error("INVALID_ARGUMENT", { param = "device" }, function() mf.ones({ 1 }, { device = "cpu\0x" }) end)
    expect.error("INVALID_ARGUMENT", { param = "path" }, function() mf.save("a.npy\0.txt", grid()) end)
  end)

  it("has no list longer than a tensor's axes", function()
    local long, limit = nested(1, 9), { limit = 8, actual = 9 }
    expect.error("LIMIT_EXCEEDED", limit, function() mf.zeros(long) end)
    expect.error("LIMIT_EXCEEDED", limit, function() grid():sum(long) end)
    expect.error("LIMIT_EXCEEDED", limit, function() return grid()[long] end)
    expect.error("LIMIT_EXCEEDED", limit, function() grid():pad(nested(2, 9)) end)
  end)

  it("has lists that agree in length", function()
    expect.error("INVALID_ARGUMENT", { param = "shift" }, function() grid():roll({ 1, 2 }, 1) end)
    expect.error("INVALID_ARGUMENT", { param = "shape" }, function() mf.fft.fft2(grid(), { shape = { 4 } }) end)
    expect.error("INVALID_ARGUMENT", { param = "widths" }, function() grid():pad { { 1 }, { 1, 1 } } end)
    expect.error("INVALID_ARGUMENT", { param = "index" }, function() return grid()[{ { 1, 2, 1, 1 } }] end)
  end)
end)

describe("data in tables", function()
  it("takes its dtype from its Lua types", function()
    for _, case in ipairs {
      { "f32", { 1, 2 } }, { "f32", {} }, { "f32", { true, 2 } }, { "bool", { true, false } }, { "c64", { 1, 2i } },
      { "i64", { 1LL, 2 } }, { "u64", { 1ULL, 2LL } }, { "i64", { 1ULL, -2 } }, { "f32", { 1LL, 0.5 } },
    } do
      assert.equal(case[1], mf.tensor(case[2]):dtype())
    end
  end)

  it("is exact", function()
    expect.equal(mf.tensor({ 0.1, 1e300 }, { dtype = "f64" }), { 0.1, 1e300 })
    assert.same({ "9223372036854775807LL", "-1" }, {
      tostring(mf.tensor { 0x7fffffffffffffffLL, -1 }[1]), tostring(mf.tensor { 0x7fffffffffffffffLL, -1 }[2]),
    })
    assert.equal("18446744073709551615ULL", tostring(mf.tensor(0xffffffffffffffffULL):item()))
    assert.equal("number", type(mf.tensor(0x1000000000000000LL):item()))
  end)

  it("comes back with every NaN a number", function()
    local bits = ffi.new("union { complex double value; uint64_t words[2]; }")
    bits.words[0], bits.words[1] = 0xffffffffffffffffULL, 0xfffa000000000001ULL
    local z = mf.tensor(bits.value, { dtype = "c128" }):item()
    expect.equal({ z.re, z.im }, { nan, nan })
  end)

  it("is stacked when it holds tensors", function()
    expect.equal(mf.tensor { { 1, mf.tensor(2) }, mf.tensor { 3, 4 } }, { { 1, 2 }, { 3, 4 } })
  end)

  it("is not ragged", function()
    expect.error("INVALID_DIMENSION", { dim = 1 }, function() mf.tensor { { 1, 2 }, { 3 } } end)
    expect.error("INVALID_DIMENSION", { dim = 2 }, function() mf.tensor { 1, { 2, 3 } } end)
    expect.error("INVALID_DIMENSION", { op = "add" }, function() return grid() + { { 1 }, 2 } end)
  end)

  it("has no holes, named keys or other values", function()
    for _, data in ipairs { { 1, nil, 3 }, { 1, 2, n = 2 }, { [0] = 1 }, { 1, "2" }, { { print } } } do
      expect.error("INVALID_ARGUMENT", { param = "data" }, function() mf.tensor(data) end)
    end
  end)

  it("is not too deep, cyclic or astronomically large", function()
    assert.equal(8, mf.tensor(nested(8, 1)):ndim())
    for _, data in ipairs { nested(9, 1), nested(100000, 1), cyclic(), cyclic(1), cyclic(grid()), nested(8, 100) } do
      expect.error("LIMIT_EXCEEDED", {}, function() mf.tensor(data) end)
    end
  end)
end)

describe("an astronomically large tensor", function()
  it("is not turned into tables", function()
    expect.error("LIMIT_EXCEEDED", { op = "totable" }, function() mf.zeros(2 ^ 40):totable() end)
    expect.error("LIMIT_EXCEEDED", { op = "totable" }, function() mf.zeros(2 ^ 40, 0):totable() end)
    expect.error("LIMIT_EXCEEDED", { op = "split", actual = 2 ^ 40 }, function() mf.zeros(2 ^ 40):split(2 ^ 40) end)
    expect.error("LENGTH_MISMATCH", { expected = 1, actual = 2 ^ 40 }, function() mf.zeros(2 ^ 40):item() end)
  end)
end)

describe("mf.eval", function()
  it("returns its arguments, and passes over what is not a tensor in a table", function()
    local state = { u = grid() + 1, step = 3, name = "state", inner = cyclic(grid() + 1) }
    local first, second = mf.eval(state, 5)
    assert.is_true(rawequal(first, state) and second == 5)
    assert.equal(0, expect.count("launches", function() mf.eval(state.u, state.inner[1]) end))
  end)

  it("takes no nil", function()
    expect.error("INVALID_ARGUMENT", { param = "argument 2" }, function() mf.eval(grid(), nil) end)
  end)
end)
