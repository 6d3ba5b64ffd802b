local expect = require "support.expect"
local gradients = require "support.gradients"
local mf = require "moonfuse"

local check, sample = gradients.check, gradients.sample

local function doubles(data) return mf.tensor(data, { dtype = "f64" }) end

describe("gradients match finite differences:", function()
  it("cumsum", function()
    check(function(x) return x:cumsum(1):square() end, { sample { 5, 2 } })
  end)

  it("cumprod, also at one zero and at several, to the third order", function()
    check(mf.cumprod, { doubles { { 2, -1, 0.5, 3, 1 }, { 2, 0, 0.5, 3, 1 }, { 0, -1, 0, 0, 2 } } }, { order = 3 })
  end)

  it("cumprod of complex columns", function()
    check(function(x) return x:cumprod(1) end, { sample({ 5, 2 }, { complex = true }) })
  end)

  it("sort and topk", function()
    check(function(x) return x:sort(1, { descending = true }):square(), (x:topk(2)) end, { sample { 5, 6 } })
  end)

  it("reading by a mask", function()
    local mask = mf.tensor { true, false, true, true, false }
    check(function(x) return x[mask]:square() end, { sample { 5, 2 } })
  end)

  it("einsum", function()
    check(function(a, b, c) return mf.einsum("iij,kj,k->i", a, b, c) end,
      { sample { 2, 2, 5 }, sample({ 2, 5 }, { seed = 2 }), sample({ 2 }, { seed = 3 }) })
  end)
end)

describe("the gradient of a long scan", function()
  local function gradient_of(name, x) return mf.grad(function(p) return mf[name](p):sum() end)(x) end

  it("runs backwards through every chunk", function()
    for _, length in ipairs { 2, 129, 2500, 2 * 65536 + 1 } do
      local want = mf.range(length, 1, -1, { dtype = "f64" })
      local x = mf.ones({ length }, { dtype = "f64" }):eval()
      assert(gradient_of("cumsum", x):eq(want):all(), length)
      if length < 65536 then assert(gradient_of("cumprod", x):eq(want):all(), length) end
    end
  end)

  it("keeps the dtype of halves", function()
    local got = gradient_of("cumprod", mf.tensor({ 2, 0, 3, 1, 1 }, { dtype = "f16" }))
    expect.equal({ got:dtype(), got }, { "f16", { 1, 20, 0, 0, 0 } })
  end)
end)
