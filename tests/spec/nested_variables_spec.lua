-- Sizes that cross the edge of a compiled function: into and out of a nested one, and in its results.
local mf = require "moonfuse"
local expect = require "support.expect"

local n, m = mf.variable("n", 1, 9), mf.variable("m", 1, 9)

--- Compiles `f` for a vector of n elements, and compares it with `want` at two sizes.
local function check(f, want)
  local outer = mf.compile(f, { shapes = { { n } } })
  for _, size in ipairs { 3, 5 } do expect.equal(outer(mf.ones(size)), want(size)) end
end

describe("a compiled function with variables, inside another", function()
  it("binds them to the outer function's sizes", function()
    for _, variable in ipairs { n, m } do
      for offset = 0, 1 do
        local inner = mf.compile(function(x) return x:sum() * variable end, { shapes = { { variable + offset } } })
        check(function(x) return inner(x) + n end, function(size) return size * (size - offset) + size end)
      end
    end
  end)

  it("leaves other sizes their values when it binds the same variable", function()
    local inner = mf.compile(function(_, y, count) return y:sum() * 0 + n * 100 + #y * 10 + count end,
      { shapes = { { n } } })
    check(function(x) return inner(x[{ { 2, n } }], x, n) end, function(size) return (size - 1) * 100 + size * 11 end)
  end)

  it("returns sizes with the values that they had inside", function()
    local inner = mf.compile(function() return n end, { shapes = { { n } } })
    check(function(x) return x:sum() * inner(x[{ { 2, n } }]) end, function(size) return size * (size - 1) end)
  end)

  it("does not take the outer value for a variable that it cannot bind", function()
    local inner = mf.compile(function() return mf.ones(n) end, { shapes = { n } })
    local outer = mf.compile(function(_, count) return inner(count) end, { shapes = { { n } } })
    expect.error("SYMBOLIC_SHAPE", { name = "n" }, function() outer(mf.ones(3), 5) end)
  end)
end)

describe("a symbolic size", function()
  it("has its value in a table of results", function()
    check(function(x) return { x:shape(), n + 1 } end, function(size) return { { size }, size + 1 } end)
  end)

  it("fails a call in the name of the operation that the script used", function()
    local f = mf.compile(function() return mf.range(5, n) end, { shapes = { n } })
    expect.error("INVALID_DIMENSION", { op = "range" }, function() f(1) end)
  end)

  it("is compared with another only where no call could change the answer", function()
    local options = { shapes = { { n }, { m } } }
    local x, y = mf.ones(2), mf.ones(2)
    assert.same({ true, false }, { mf.compile(function(a) return #a == n, #a == n + 1 end, options)(x, y) })
    local same_length = mf.compile(function(a, b) return #a == #b end, options)
    expect.error("SYMBOLIC_SHAPE", { name = "n" }, function() same_length(x, y) end)
  end)
end)
