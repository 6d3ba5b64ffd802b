-- Kernels that work across short rows, or over operands in different orders, at sizes on either side of a square,
-- a vector and a tile. Values are small whole numbers, so results are exact.
local expect = require "support.expect"
local jit = require "support.jit"
local mf = require "moonfuse"
local values = require "support.values"

local KEEP = { keepdim = true }

local function grid(rows, columns, element)
  local data = {}
  for i = 1, rows do
    data[i] = {}
    for j = 1, columns do data[i][j] = element(i, j) end
  end
  return data
end

local function sample(rows, columns, seed)
  return grid(rows, columns, function(i, j) return (i * 37 + j * j * 11 + seed) % 23 - 11 end)
end

local function sum(count, term)
  local total = 0
  for k = 1, count do total = total + term(k) end
  return total
end

describe("a transposed operand", function()
  for _, dtype in ipairs { "f32", "f64", "f16", "i8" } do
    it("of " .. dtype .. " meets a plain one", function()
      for _, shape in ipairs { { 5, 17 }, { 16, 16 }, { 63, 225 }, { 65, 223 }, { 67, 231 }, { 450, 19 } } do
        local rows, columns = unpack(shape)
        local a, b = sample(rows, columns, 1), sample(columns, rows, 2)
        expect.equal(mf.tensor(a, { dtype = dtype }) - mf.tensor(b, { dtype = dtype }):t(),
          grid(rows, columns, function(i, j) return a[i][j] - b[j][i] end), rows .. " by " .. columns)
      end
    end)
  end

  it("may be sliced, reversed, batched, and one of more than the tiles have room for", function()
    local data = sample(70, 90, 3)
    local x = mf.tensor(data)
    local total = x[{ { 1, 30 }, { 1, 50 } }]
    for shift = 1, 10 do total = total + x[{ { shift, shift + 49 }, { 2 * shift, 2 * shift + 29 } }]:flip(1):t() end
    expect.equal(total, grid(30, 50, function(i, j)
      return data[i][j] + sum(10, function(shift) return data[shift + 50 - j][2 * shift + i - 1] end)
    end))
    local turned = x:reshape { 2, 35, 90 }:permute { 1, 3, 2 } + 1
    for batch = 1, 2 do
      expect.equal(turned:eval()[batch], grid(90, 35, function(i, j) return data[35 * (batch - 1) + j][i] + 1 end))
    end
  end)

  it("is reduced with a plain one, along each axis", function()
    local a, b = sample(1300, 41, 4), sample(41, 1300, 5)
    local function product(i, j) return a[i][j] * b[j][i] end
    local x, y = mf.tensor(a), mf.tensor(b):t()
    expect.equal((x * y):sum(1), grid(1, 41, function(_, j)
      return sum(1300, function(i) return product(i, j) end)
    end)[1])
    expect.equal((x * y):sum(2), grid(1, 1300, function(_, i)
      return sum(41, function(j) return product(i, j) end)
    end)[1])
  end)

  it("is written into part of a tensor, and nowhere else", function()
    local base, part = sample(200, 130, 6), sample(33, 70, 7)
    local x = mf.tensor(base):eval()
    x[{ { 11, 80 }, { 6, 38 } }] = mf.tensor(part):t()
    for i = 1, 70 do
      for j = 1, 33 do base[10 + i][5 + j] = part[j][i] end
    end
    expect.equal(x, base)
  end)
end)

describe("many short rows", function()
  for _, length in ipairs { 5, 7, 8, 12, 13, 17, 64, 65 } do
    it("of " .. length .. " are mapped and reduced, in one pass and in several", function()
      for _, rows in ipairs { 64, 263 } do
        local data, weights = sample(rows, length, 8), sample(1, length, 9)[1]
        local x, w = mf.tensor(data), mf.tensor(weights)
        local label = rows .. " rows"
        expect.equal(x * w + 1, grid(rows, length, function(i, j) return data[i][j] * weights[j] + 1 end), label)
        expect.equal((x * w):sum(2, KEEP), grid(rows, 1, function(i)
          return sum(length, function(j) return data[i][j] * weights[j] end)
        end), label)
        expect.equal((x * x):sum(1, KEEP), grid(1, length, function(_, j)
          return sum(rows, function(i) return data[i][j] ^ 2 end)
        end), label)

        local powers = mf.exp2((x - x:min(2, KEEP)) % 4)
        local function power(i, j) return 2 ^ ((data[i][j] - math.min(unpack(data[i]))) % 4) end
        expect.equal(powers - powers:sum(2, KEEP) * 2, grid(rows, length, function(i, j)
          return power(i, j) - 2 * sum(length, function(k) return power(i, k) end)
        end), label)
      end
    end)
  end

  it("are rolled and padded along their length", function()
    local data = sample(300, 6, 10)
    local x = mf.tensor(data)
    local padded = mf.concat({ x[{ {}, { 2, 6 } }], mf.zeros { 300, 1 } }, 2)
    expect.equal(x:roll(1, 2) * padded - x:max(2, KEEP), grid(300, 6, function(i, j)
      return data[i][(j - 2) % 6 + 1] * (data[i][j + 1] or 0) - math.max(unpack(data[i]))
    end))
  end)

  it("may span two axes", function()
    local data = sample(100, 105, 11)
    local windows = mf.tensor(data):reshape { 20, 5, 21, 5 }
    expect.equal((windows - windows:sum({ 2, 4 }, KEEP)):reshape { 100, 105 }, grid(100, 105, function(i, j)
      local top, left = i - (i - 1) % 5, j - (j - 1) % 5
      return data[i][j] - sum(25, function(k) return data[top + (k - 1) % 5][left + math.floor((k - 1) / 5)] end)
    end))
  end)

  it("are compared with a few shared ones", function()
    local points, centres = sample(301, 9, 12), sample(21, 9, 13)
    local offsets = mf.tensor(points):unsqueeze(2) - mf.tensor(centres):unsqueeze(1)
    expect.equal((offsets * offsets):sum(3), grid(301, 21, function(i, j)
      return sum(9, function(k) return (points[i][k] - centres[j][k]) ^ 2 end)
    end))
  end)

  it("are updated in place by a compiled function, for any number of rows", function()
    local data = sample(302, 11, 14)
    local x = mf.tensor(data):eval()
    local step = mf.compile(function(rows) rows:assign_(rows * 2 + mf.range(1, 11)) end,
      { shapes = { { mf.variable("count", 0, 300), 11 } } })
    for _, count in ipairs { 0, 3, 257, 300 } do
      local rows = x[{ { 2, count + 1 } }]:copy():eval()
      step(rows)
      x[{ { 2, count + 1 } }] = rows
      for i = 2, count + 1 do
        for j = 1, 11 do data[i][j] = data[i][j] * 2 + j end
      end
      expect.equal(x, data, count .. " rows")
    end
  end)
end)

describe("a result too large for the cache", function()
  -- Each is compared with the same work in pieces, which are small enough to be stored in the usual way.
  local function expect_same_in_pieces(x, work)
    local whole, rows = work(x):eval(), x:size(1)
    for first = 1, rows, math.ceil(rows / 4) do
      local range = { { first, math.min(first + math.ceil(rows / 4) - 1, rows) } }
      assert.equal(0, whole[range]:ne(work(x[range]:eval()):eval()):sum():item())
    end
  end

  local function on_cpu(test) return function() jit.with({}, test) end end
  local function noise(shape) return mf.random.uniform(shape):eval() end

  it("is whole, with rows that end anywhere in a line", on_cpu(function()
    expect_same_in_pieces(noise { 16001, 203 }, function(x) return x:roll(1, 2) - x end)
    expect_same_in_pieces(noise { 3301, 1003 }, function(x) return x / x:max(2, KEEP) end)
  end))

  it("is whole, with interleaved lanes", on_cpu(function()
    expect_same_in_pieces(noise { 1100003, 3 }, function(x) return x * mf.tensor { 1, 2, 3 } end)
  end))

  it("leaves the gaps between its rows alone", on_cpu(function()
    local part, x = noise { 9001, 401 }, mf.full({ 9003, 1803 }, -1):eval()
    local region = { { 2, 9002 }, { 700, 1100 } }
    x[region] = part + 1
    assert.equal(0, x:eval()[region]:ne(part + 1):sum():item())
    assert.equal(x:numel() - values.numel { 9001, 401 }, x:eq(-1):sum():item())
  end))
end)
