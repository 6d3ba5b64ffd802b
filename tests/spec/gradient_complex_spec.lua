-- Gradients of complex operations and of Fourier transforms match finite differences in each part.
local mf = require "moonfuse"
local expect = require "support.expect"
local gradients = require "support.gradients"
local values = require "support.values"

local check, check_formula, sample = gradients.check, gradients.check_formula, gradients.sample
local complex = values.complex

local FIRST_ORDER, COMPLEX = { order = 1 }, { complex = true }

local function each(names)
  return function(z)
    local results = {}
    for name in names:gmatch("%S+") do results[#results + 1] = mf[name](z) end
    return unpack(results)
  end
end

describe("complex gradients", function()
  -- Formulas have special cases for a zero part, so the axes are tried too, away from every branch cut.
  local points = {
    { complex(0.6, 0) }, { complex(0.4, -0.0) }, { 0.4i }, { complex(-0.0, -0.7) }, { complex(-0.3, 0.5) },
    { complex(0.2, -0.6) },
  }

  it("are d/dre + i d/dim", function()
    local gradient = mf.grad(function(p) return (p * p:conj()):real():sum() end)
    expect.equal(gradient { complex(1, -3) }, { complex(2, -6) })
  end)

  it("are right on the axes for exponentials and trigonometric functions", function()
    check_formula(each "neg abs angle sign square conj exp exp2 expm1 sin cos tan sinh cosh tanh", points, FIRST_ORDER)
  end)

  it("are right on the axes for roots, logarithms and inverse functions", function()
    check_formula(each "sqrt rsqrt log log2 log10 log1p asin acos atan", points, FIRST_ORDER)
  end)

  it("are right for arithmetic, with an exponent of zero too", function()
    check_formula(function(a, b, x) return a * b - x, b / a, a / x, a ^ b end, {
      { complex(0.6, 0), 0i, 0.5 }, { 0.4i, complex(2, 0), -2 }, { complex(-0.3, 0.5), complex(0.3, -2), 1.5 },
    }, FIRST_ORDER)
  end)

  it("pass through reductions, indexing and matrix products", function()
    check(function(a, b)
      return a:matmul(b), b[1]:prod(), b[2]:var(), a[1]:take { 2, 2, 1 }
    end, { sample({ 2, 2 }, COMPLEX), sample({ 2, 5 }, COMPLEX) }, FIRST_ORDER)
  end)
end)

describe("gradients of Fourier transforms", function()
  local fft = mf.fft

  it("match for complex data", function()
    check(function(z) return fft.fft(z, { n = 7 }), fft.ifft(z, { norm = "ortho" }) end, { sample({ 6 }, COMPLEX) },
      FIRST_ORDER)
  end)

  it("match for real data of even and odd lengths", function()
    for length = 8, 9 do
      check(function(x, z) return fft.rfft2(x), fft.irfft2(z, { shape = { 5, length } }) end,
        { sample { 5, length }, sample({ 5, 5 }, COMPLEX) }, FIRST_ORDER)
    end
  end)

  it("can be differentiated again", function()
    check(function(x) return fft.irfft(fft.rfft(x):square()) end, { sample { 8 } })
  end)
end)
