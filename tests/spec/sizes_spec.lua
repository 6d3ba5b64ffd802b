-- Lengths on either side of a vector, a warp, a block and a thread's share. All values are exact.
local expect = require "support.expect"
local mf = require "moonfuse"
local values = require "support.values"

local function element(i) return i * 37 % 101 - 50 end

local function list(count, f) return values.generate({ count }, f) end

local function total(count, f)
  local sum = 0
  for i = 1, count do sum = sum + f(i) end
  return sum
end

local LENGTHS = { 1, 2 }
for _, edge in ipairs{ 8, 32, 256, 512, 1024, 65536 } do
  for length = edge - 1, edge + 1 do LENGTHS[#LENGTHS + 1] = length end
end

describe("a vector", function()
  for _, n in ipairs(LENGTHS) do
    it("of length " .. n .. " is mapped, moved and reduced to its last element", function()
      local data = list(n, element)
      data[n] = 77
      local x = mf.tensor(data)
      local mapped, stencil, bytes = mf.eval(x * 3 + 1, x:roll(1, 1) - x:flip(1), x:astype("i8"))
      expect.equal(mapped, list(n, function(i) return data[i] * 3 + 1 end))
      expect.equal(stencil, list(n, function(i) return data[(i - 2) % n + 1] - data[n + 1 - i] end))
      expect.equal(bytes, data)
      expect.equal(mf.eval{ x:sum(), x:max(), x:argmax() }, { total(n, function(i) return data[i] end), 77, n })
    end)
  end
end)

describe("a matrix", function()
  local shapes = {
    { 1, 33 }, { 33, 1 }, { 7, 9 }, { 31, 32 }, { 33, 31 }, { 5, 255 }, { 257, 5 }, { 3, 513 }, { 511, 3 },
    { 5, 1025 }, { 1023, 8 }, { 65537, 2 }, { 2, 65537 },
  }
  for _, shape in ipairs(shapes) do
    local rows, columns = unpack(shape)
    it(("of %d by %d is reduced along each axis, and transposed"):format(rows, columns), function()
      local data = values.generate(shape, element)
      local x = mf.tensor(data)
      local row_sums = list(rows, function(i) return total(columns, function(j) return data[i][j] end) end)
      expect.equal(x:sum(2), row_sums)
      expect.equal(x:sum(1), list(columns, function(j) return total(rows, function(i) return data[i][j] end) end))
      expect.equal(x:t() + 1, list(columns, function(j) return list(rows, function(i) return data[i][j] + 1 end) end))
      expect.equal(x - x:sum(2, { keepdim = true }),
        list(rows, function(i) return list(columns, function(j) return data[i][j] - row_sums[i] end) end))
    end)
  end

  it("is read from an offset that is not aligned", function()
    local x = mf.tensor(list(70, element))
    for from = 1, 5 do
      expect.equal(x:slice(1, from, from + 63) * 2, list(64, function(i) return 2 * element(from + i - 1) end))
    end
  end)
end)

describe("a tensor of no elements", function()
  local empty = mf.zeros(3, 0)

  it("passes through elementwise work and movement", function()
    local results = mf.eval{
      (empty + mf.ones(2, 1, 1)):exp(), empty:t(), empty:roll(2, 2), empty:flip(2), empty:tile{ 2, 2 },
      empty:reshape{ 0, 7 }, empty:take({ 3, 1 }, 1), empty:copy():fill_(1), mf.fft.fft(empty, { axis = 1 }),
    }
    local shapes = {}
    for i, result in ipairs(results) do shapes[i] = result:shape() end
    assert.same({ { 2, 3, 0 }, { 0, 3 }, { 3, 0 }, { 3, 0 }, { 6, 0 }, { 0, 7 }, { 2, 0 }, { 3, 0 }, { 3, 0 } }, shapes)
  end)

  it("reduces to each identity", function()
    local nothing = mf.zeros(1, 0)
    expect.equal({ nothing:sum(2), nothing:prod(2), nothing:norm(2), nothing:mean(2), nothing:var(2) },
      { { 0 }, { 1 }, { 0 }, { 0 / 0 }, { 0 / 0 } })
    assert.same({ false, true }, { nothing:any(), nothing:all() })
    assert.same({ 0 }, empty:max(1):shape())
  end)

  it("adds nothing to a concat, and can be padded", function()
    expect.equal(mf.concat({ empty, mf.tensor{ { 1 }, { 2 }, { 3 } }, empty }, 2), { { 1 }, { 2 }, { 3 } })
    expect.equal(mf.zeros(0):pad({ { 1, 1 } }, { value = 4 }), { 4, 4 })
  end)
end)

describe("a view of more than 2^32 elements", function()
  it("is indexed without overflow", function()
    local huge = mf.range(1, 2 ^ 34, 1, { dtype = "i64" }):reshape{ 2 ^ 17, 2 ^ 17 }
    expect.equal(huge:t()[{ -1, { -2, -1 } }], { 2 ^ 34 - 2 ^ 17, 2 ^ 34 })
    local tiled = mf.tensor{ 1, 2, 3 }:tile{ 2 ^ 32 }
    expect.equal(tiled:roll(1, 1)[{ { -3, -1 } }], { 3, 1, 2 })
  end)
end)
