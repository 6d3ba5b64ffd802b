local dtypes = require "support.dtypes"
local expect = require "support.expect"
local mf = require "moonfuse"

local function is(x, dtype, shape, data)
  expect.tensor(x, { dtype = dtype, shape = shape, data = data })
end

describe("creation:", function()
  it("tensor takes its shape from the nesting", function()
    is(mf.tensor(2.5), "f32", {}, { 2.5 })
    is(mf.tensor{}, "f32", { 0 }, {})
    is(mf.tensor{ {}, {} }, "f32", { 2, 0 }, {})
    is(mf.tensor{ { { 1 }, { 2 } } }, "f32", { 1, 2, 1 }, { 1, 2 })
    is(mf.tensor{ true, false }, "bool", { 2 }, { true, false })
  end)

  it("tensor copies its table", function()
    local data = { 1, 2 }
    local x = mf.tensor(data)
    data[1] = 9
    expect.equal(x, { 1, 2 })
  end)

  it("tensor rounds to halves, with ties to even", function()
    is(mf.tensor({ 2049, 2051, 65520 }, { dtype = "f16" }), "f16", { 3 }, { 2048, 2052, 1 / 0 })
    is(mf.tensor({ 257, 259 }, { dtype = "bf16" }), "bf16", { 2 }, { 256, 260 })
  end)

  it("zeros and ones come in every dtype", function()
    local zeros, ones = {}, {}
    for i, dtype in ipairs(dtypes.names) do
      zeros[i], ones[i] = mf.zeros({ 2 }, { dtype = dtype }), mf.ones({ 2 }, { dtype = dtype })
    end
    mf.eval(zeros, ones)
    local spelled = { bool = { false, true }, complex = { 0i, require("ffi").new("complex", 1, 0) } }
    for i, dtype in ipairs(dtypes.names) do
      local zero, one = unpack(spelled[dtypes.info[dtype].kind] or { 0, 1 })
      is(zeros[i], dtype, { 2 }, { zero, zero })
      is(ones[i], dtype, { 2 }, { one, one })
    end
  end)

  it("a shape is a table or plain numbers", function()
    assert.same({ { 2, 3 }, { 2, 3 }, { 4 }, {} },
      { mf.zeros(2, 3):shape(), mf.ones{ 2, 3 }:shape(), mf.ones(4):shape(), mf.zeros{}:shape() })
    assert.equal(8, mf.ones(1, 1, 1, 1, 1, 1, 1, 2):ndim())
  end)

  it("full repeats any value exactly", function()
    is(mf.full({ 2 }, 7), "f32", { 2 }, { 7, 7 })
    is(mf.full({ 1 }, true), "bool", { 1 }, { true })
    is(mf.full({ 1 }, 0.1, { dtype = "f64" }), "f64", { 1 }, { 0.1 })
    is(mf.full({ 1 }, -9007199254740993LL, { dtype = "i64" }), "i64", { 1 }, { -9007199254740993LL })
    expect.identical({ mf.full({ 1 }, -0.0), mf.full({ 1 }, 0 / 0) }, { { -0.0 }, { 0 / 0 } })
  end)

  it("zeros_like and ones_like copy the shape, the dtype and the device", function()
    local x = mf.tensor({ { 5, 6 } }, { dtype = "i16", device = "cpu" })
    is(mf.zeros_like(x), "i16", { 1, 2 }, { 0, 0 })
    is(x:ones_like{ dtype = "f64" }, "f64", { 1, 2 }, { 1, 1 })
    assert.equal("cpu", mf.ones_like(x):device())
  end)

  it("eye", function()
    is(mf.eye(3), "f32", { 3, 3 }, { 1, 0, 0, 0, 1, 0, 0, 0, 1 })
    is(mf.eye(1, { dtype = "bool" }), "bool", { 1, 1 }, { true })
    is(mf.eye(0), "f32", { 0, 0 }, {})
  end)

  it("range includes its end", function()
    is(mf.range(1, 4), "f32", { 4 }, { 1, 2, 3, 4 })
    is(mf.range(0, 1, 0.25), "f32", { 5 }, { 0, 0.25, 0.5, 0.75, 1 })
    is(mf.range(5, -2, -3, { dtype = "i8" }), "i8", { 3 }, { 5, 2, -1 })
    is(mf.range(2, 2), "f32", { 1 }, { 2 })
    is(mf.range(3, 2), "f32", { 0 }, {})
    expect.close(mf.range(0, 0.3, 0.1, { dtype = "f64" }), { 0, 0.1, 0.2, 0.3 }, 1e-15)
  end)

  it("range is exact for 64-bit integers", function()
    expect.equal(mf.range(9007199254740993LL, 9007199254740995LL, 2, { dtype = "i64" }),
      { 9007199254740993LL, 9007199254740995LL })
  end)

  it("linspace hits both ends exactly", function()
    is(mf.linspace(1, -1, 5), "f32", { 5 }, { 1, 0.5, 0, -0.5, -1 })
    is(mf.linspace(3, 9, 1), "f32", { 1 }, { 3 })
    is(mf.linspace(3, 9, 0), "f32", { 0 }, {})
    local points = mf.linspace(0.1, 0.9, 50, { dtype = "f64" }):totable()
    assert.same({ 0.1, 0.9 }, { points[1], points[50] })
    expect.close(points[8], 0.1 + 0.8 / 7, 1e-15)
  end)

  it("meshgrid uses matrix indexing, and keeps each dtype", function()
    local rows, columns = mf.meshgrid(mf.tensor{ 1, 2 }, mf.tensor({ 7, 8, 9 }, { dtype = "i32" }))
    is(rows, "f32", { 2, 3 }, { 1, 1, 1, 2, 2, 2 })
    is(columns, "i32", { 2, 3 }, { 7, 8, 9, 7, 8, 9 })
    assert.same({ 2, 3, 4 }, select(3, mf.meshgrid(mf.ones(2), mf.ones(3), mf.ones(4))):shape())
  end)
end)

describe("a tensor", function()
  it("describes itself", function()
    local x = mf.zeros({ 2, 0, 5 }, { dtype = "u16" })
    assert.same({ 3, 0, 2, 5, 0, "u16", mf.device() },
      { x:ndim(), x:numel(), #x, x:size(-1), x:size(2), x:dtype(), x:device() })
    assert.same({ { {}, {} }, 1 }, { x:totable(), mf.tensor(3):numel() })
  end)

  it("gives 64-bit cdata only for integers that a double cannot hold", function()
    local got = mf.tensor({ 2 ^ 53, 9007199254740993LL, 2 ^ 60 }, { dtype = "i64" }):totable()
    assert.same({ "number", "cdata", "number" }, { type(got[1]), type(got[2]), type(got[3]) })
  end)

  it("gives its one element at any rank", function()
    assert.same({ 4, true }, { mf.tensor{ { 4 } }:item(), mf.tensor(true):item() })
    assert.equal(-2, mf.tensor{ -2i }:item().im)
  end)

  it("goes to the CPU and back", function()
    local there = (mf.tensor{ 1, 2 } * 3):to("cpu")
    local back = there:to(mf.device())
    assert.same({ "cpu", mf.device() }, { there:device(), back:device() })
    expect.equal({ there, back }, { { 3, 6 }, { 3, 6 } })
  end)

  it("is close to another within atol + rtol * |b|", function()
    local b = mf.tensor{ 100, 0, 1 / 0 }
    assert.is_true(mf.allclose({ 100.0005, 1e-9, 1 / 0 }, b))
    assert.is_false(mf.allclose({ 100.01, 0, 1 / 0 }, b))
    assert.is_false(mf.allclose({ 100, 0, 5 }, b))
    assert.is_true(mf.allclose({ 109, 0.5, 1 / 0 }, b, { rtol = 0.1, atol = 0.5 }))
    assert.is_false(mf.allclose({ 0 / 0, 0, 0 }, mf.tensor{ 0 / 0, 0, 0 }))
  end)

  it("clips to either bound alone", function()
    local x = mf.tensor{ -2, 0.5, 3, 0 / 0 }
    expect.equal({ x:clip(0), x:clip(nil, 1) }, { { 0, 0.5, 3, 0 / 0 }, { -2, 0.5, 1, 0 / 0 } })
  end)

  it("splits into a list of equal parts", function()
    local x = mf.tensor{ { 1, 2 }, { 3, 4 } }
    expect.equal(x:split(2), { { { 1, 2 } }, { { 3, 4 } } })
    expect.equal(x:split(2, -1), { { { 1 }, { 3 } }, { { 2 }, { 4 } } })
  end)
end)
