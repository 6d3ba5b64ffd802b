local mf = require "moonfuse"
local expect = require "support.expect"

--- The text of a tensor up to its shape.
local function elements(x) return (tostring(x):match("^tensor%((.*),%s+shape=")) end

local function of(data, dtype) return elements(mf.tensor(data, { dtype = dtype })) end

local function lines(...) return table.concat({ ... }, "\n") end

describe("the text of a tensor", function()
  it("has aligned rows, the shape, the dtype and the device", function()
    assert.equal(lines(
      "tensor([[  1   ,  -2.5 ],",
      "        [400.25,   5   ]], shape=[2, 2], dtype=f32, device=" .. mf.device() .. ")"
    ), tostring(mf.tensor { { 1, -2.5 }, { 400.25, 5 } }))
  end)

  it("separates matrices by a blank line", function()
    assert.equal(lines("[[[1],", "         [2]],", "", "        [[3],", "         [4]]]"),
      of { { { 1 }, { 2 } }, { { 3 }, { 4 } } })
  end)

  it("shows rank 0 and size 0", function()
    assert.matches("^tensor%(7, shape=%[%], dtype=f32", tostring(mf.tensor(7)))
    assert.matches("^tensor%(%[%], shape=%[1099511627776, 0%], dtype=f32", tostring(mf.zeros(2 ^ 40, 0)))
  end)

  it("wraps long rows without losing an element", function()
    local data = {}
    for i = 1, 200 do data[i] = i * 1000 end
    local text, read = tostring(mf.tensor(data)), {}
    for line in text:gmatch("[^\n]+") do expect.at_most(#line, 100) end
    for digits in of(data):gmatch("%d+") do read[#read + 1] = tonumber(digits) end
    assert.same(data, read)
  end)

  it("concatenates with strings", function()
    local x = mf.tensor { 1, 2 }
    assert.equal("x = " .. tostring(x) .. "!", "x = " .. x .. "!")
  end)
end)

describe("the text of an element", function()
  it("has the fewest digits that identify it in its dtype", function()
    assert.equal("0.1", of(0.1, "f16"))
    assert.equal("0.1", of(0.1, "f32"))
    assert.equal("0.33333334", of(1 / 3, "f32"))
    assert.equal("0.334", of(1 / 3, "bf16"))
    assert.equal("0.30000000000000004", of(0.1 + 0.2, "f64"))
  end)

  it("has at most nine digits beside others", function()
    assert.equal("[0.333333333, 0.5        ]", of({ 1 / 3, 0.5 }, "f64"))
  end)

  it("uses an exponent only when very large or small", function()
    assert.equal("100000000", of(1e8))
    assert.equal("1e+30", of(1e30))
    assert.equal("1.5e-07", of(1.5e-7))
  end)

  it("names special values", function()
    assert.equal("[ nan,  inf, -inf,   -0]", of { 0 / 0, math.huge, -math.huge, -1 / math.huge })
  end)

  it("is exact for 64-bit integers", function()
    assert.equal("[ 9007199254740993, -9007199254740992]", of { 9007199254740993LL, -2 ^ 53 })
    assert.equal("[18446744073709551615,  9223372036854775808]", of { 0xffffffffffffffffULL, 2 ^ 63 })
  end)

  it("shows booleans and complex numbers", function()
    assert.equal("[ true, false]", of { true, false })
    assert.equal("[0+0.5i,   2+0i]", of { 0.5i, 2 })
    assert.equal("1-0.1i", of(require("ffi").new("complex", 1, -0.1)))
  end)

  it("has a decimal point in every locale", function()
    local previous = os.setlocale(nil, "numeric")
    finally(function() os.setlocale(previous, "numeric") end)
    for _, locale in ipairs { "de_DE.UTF-8", "fr_FR.UTF-8", "" } do
      if os.setlocale(locale, "numeric") then break end
    end
    assert.equal("[1.5 , 0.25]", of { 1.5, 0.25 })
  end)
end)

describe("a large tensor", function()
  it("shows the ends of its long axes", function()
    assert.equal(lines(
      "[[   1,    2,    3, ...,  198,  199,  200],",
      "        [ 201,  202,  203, ...,  398,  399,  400],",
      "        [ 401,  402,  403, ...,  598,  599,  600],",
      "        ...,",
      "        [1401, 1402, 1403, ..., 1598, 1599, 1600],",
      "        [1601, 1602, 1603, ..., 1798, 1799, 1800],",
      "        [1801, 1802, 1803, ..., 1998, 1999, 2000]]"
    ), elements(mf.range(1, 2000):reshape(10, 200)))
  end)

  it("computes only what is shown", function()
    local x = mf.range(1, 2 ^ 40, { dtype = "i64" }) * 2
    assert.equal("[2,4,6,...,2199023255548,2199023255550,2199023255552]", (elements(x):gsub("%s", "")))
  end)

  it("stays short at any rank", function()
    expect.at_most(#tostring(mf.zeros(9, 9, 9, 9, 9, 9, 9, 9)), 20000)
  end)
end)
