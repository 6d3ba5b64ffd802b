-- Arguments of compiled functions that are results of indexing.
local mf = require "moonfuse"
local expect = require "support.expect"

describe("a part that a compiled function writes", function()
  local m

  before_each(function() m = mf.tensor { { 1, 2, 3, 4 }, { 5, 6, 7, 8 } } end)

  it("does not undo what was written to its place since it was taken", function()
    local row, bump = m[1], mf.compile(function(x) x:add_(1) end)
    m[{ 1, 1 }] = 10
    bump(row)
    m[{ 1, 2 }] = 20
    mf.compile(function(x) x[4] = 0 end)(row)
    expect.equal({ row, m[1] }, { { 11, 20, 4, 0 }, { 11, 20, 4, 0 } })
  end)

  it("keeps its own value when the call fails", function()
    local row = m[1]
    m:fill_(0)
    local f = mf.compile(function(x, i) x:add_(x:take(i)) end)
    expect.error("INDEX_OUT_OF_BOUNDS", {}, function() f(row, mf.tensor({ 9 }, { dtype = "i64" })) end)
    expect.equal({ row, m[1] }, { { 1, 2, 3, 4 }, { 0, 0, 0, 0 } })
  end)

  it("may follow reads of the whole", function()
    mf.compile(function(row, whole) row:add_(whole[2]) end)(m[1], m)
    expect.equal(m, { { 6, 8, 10, 12 }, { 5, 6, 7, 8 } })
  end)

  it("may lie beside or between other written parts, but not over them", function()
    local both = mf.compile(function(a, b)
      a:add_(1)
      b:add_(10)
    end)
    both(m[{ 1, { 1, 2 } }], m[{ 1, { 4, 3, -1 } }])
    both(m[{ 2, { 1, 4, 2 } }], m[{ 2, { 2, 4, 2 } }])
    expect.error("UNSUPPORTED", { op = "compile" }, function() both(m[{ 1, { 1, 2 } }], m[{ {}, 2 }]) end)
    expect.equal(m, { { 2, 3, 13, 14 }, { 6, 16, 8, 18 } })
  end)

  it("may lie beside a write to the whole, but not under it", function()
    local f = mf.compile(function(x)
      m[{ 2, { 2, 3 } }] = 0
      x:add_(1)
    end)
    f(m[{ {}, 1 }])
    f(m[{ {}, 4 }])
    expect.error("UNSUPPORTED", {}, function() f(m[{ {}, 3 }]) end)
    expect.equal(m, { { 2, 2, 3, 5 }, { 6, 0, 0, 9 } })
  end)

  it("is refused where the whole would miss the write", function()
    local read = mf.compile(function(row) return row:add_(1):sum() / m:sum() end)
    local write = mf.compile(function(row, whole)
      whole:mul_(2)
      row:add_(1)
    end)
    local other = mf.ones(2, 4)
    expect.close(read(other[1]), 8 / 36, 1e-6)
    expect.error("UNSUPPORTED", {}, function() read(m[1]) end)
    expect.error("UNSUPPORTED", {}, function() write(m[1], m) end)
    expect.equal(m, { { 1, 2, 3, 4 }, { 5, 6, 7, 8 } })
  end)
end)
