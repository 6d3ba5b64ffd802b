local expect = require "support.expect"
local mf = require "moonfuse"
local rows = require "support.rows"

--- A function that gives the first `k` indices of a row's stable order, with NaN last.
local function ranking(descending, k)
  return function(row)
    local order = {}
    for i = 1, #row do order[i] = i end
    table.sort(order, function(i, j)
      local a, b = row[i], row[j]
      if a == b or (a ~= a and b ~= b) then return i < j end
      if a ~= a or b ~= b then return a == a end
      return (a < b) ~= descending
    end)
    for i = #row, (k or #row) + 1, -1 do order[i] = nil end
    return order
  end
end

local SPECIALS = { 0 / 0, 0, -1 / math.huge, math.huge, -math.huge }

local function with_ties()
  return math.random(20) == 1 and SPECIALS[math.random(#SPECIALS)] or math.random(-2000, 2000) / 16
end

-- Doubles that differ only in their last bits, among others that use the whole range of keys.
local function nearly_equal()
  return math.random(50) == 1 and with_ties() or math.random(-3, 3) + math.random(0, 999) * 2 ^ -50
end

local function check_argsort(shape, dtype, element, descending)
  local x, flat = rows.make(shape, dtype, element)
  expect.equal(rows.flat(x:argsort { descending = descending }), rows.map(flat, shape, #shape, ranking(descending)),
    table.concat(shape, "x"))
end

local function check_topk(shape, k, element, largest)
  local x, flat = rows.make(shape, "f32", element)
  local values, indices = x:topk(k, { largest = largest })
  local label = ("top %d of %s"):format(k, table.concat(shape, "x"))
  expect.equal(rows.flat(indices), rows.map(flat, shape, #shape, ranking(largest, k)), label)
  expect.identical(rows.flat(values), rows.map(flat, shape, #shape, function(row)
    local picked = ranking(largest, k)(row)
    for i, index in ipairs(picked) do picked[i] = row[index] end
    return picked
  end), label)
end

describe("sorting", function()
  before_each(function() math.randomseed(6) end)

  -- The CPU merges runs of 8, sorts by digits from a few hundred elements, splits lists of over 65,536 and
  -- shares rows of 131,072. A GPU sorts tiles of 2,048, and merges those.
  it("is stable on both sides of each length at which the method changes", function()
    for i, length in ipairs { 2, 7, 8, 9, 16, 17, 63, 64, 100, 255, 256, 600, 2047, 2048, 2049, 4096, 4097, 10241 } do
      check_argsort({ length }, "f32", with_ties, i % 2 == 0)
    end
  end)

  it("keeps rows apart", function()
    for i, shape in ipairs { { 2049, 1 }, { 1025, 2 }, { 3500, 5 }, { 65, 33 }, { 3, 1025 }, { 3, 4100 } } do
      check_argsort(shape, "f32", with_ties, i % 2 == 0)
    end
  end)

  it("looks at every bit of a double", function()
    for i, length in ipairs { 5, 300, 5000 } do check_argsort({ 2, length }, "f64", nearly_equal, i % 2 == 0) end
  end)

  it("leaves equal elements where they are", function()
    check_argsort({ 2100 }, "f32", function() return 3 end, true)
    check_argsort({ 2100 }, "u8", function() return math.random(254, 255) end, false)
  end)

  it("handles a long row on the CPU, alone and on several threads", function()
    local cases = { f32 = with_ties, f64 = nearly_equal, i64 = function(i) return i == 9 and 2 ^ 40 or i % 4099 end }
    for _, dtype in ipairs { "f32", "f64", "i64" } do
      local x, flat = rows.make({ 131073 }, dtype, cases[dtype])
      local want = ranking(false)(flat)
      rows.with_threads({ 1, 3 }, function() expect.equal(x:to("cpu"):argsort(), want, dtype) end)
    end
  end)

  -- The CPU sorts values alone in rows of 128, shares rows of 65,536, and splits buckets that are as long.
  it("gives the values in the order of argsort, to the sign of each zero", function()
    local function wide() return math.random(-2 ^ 31, 2 ^ 31 - 1) end
    local function clustered(i) return i == 9 and 2 ^ 62 or math.random(0, 3) * 2 ^ 44 + math.random(2 ^ 20) end
    for i, case in ipairs {
      { { 127 }, "f32", with_ties }, { { 128 }, "f32", with_ties }, { { 150, 129 }, "f32", with_ties },
      { { 3, 300 }, "f64", nearly_equal }, { { 5000 }, "f64", nearly_equal },
      { { 200 }, "f32", function() return 3 end }, { { 2, 1000 }, "i32", wide }, { { 1000 }, "i64", wide },
      { { 999 }, "u32", function() return wide() + 2 ^ 31 end },
      { { 2, 65537 }, "f32", with_ties, "cpu" }, { { 65536 }, "f64", nearly_equal, "cpu" },
      { { 70001 }, "i64", clustered, "cpu" },
    } do
      local x, axis, options = rows.make(case[1], case[2], case[3]), #case[1], { descending = i % 2 == 0 }
      if case[4] then x = x:to(case[4]) end
      expect.identical(rows.flat(x:sort(options)), rows.flat(x:gather(x:argsort(options), axis)), "case " .. i)
    end
    local columns = rows.make({ 200, 3 }, "f32", with_ties)
    expect.identical(columns:sort(1), columns:gather(columns:argsort(1), 1))
  end)

  it("gives values that a compiled function still checks as indices", function()
    local pick = mf.compile(function(x, indices) return x:take(indices:sort()) end)
    local x, indices = mf.ones(200), mf.range(2, 201, { dtype = "i64" }):eval()
    expect.error("INDEX_OUT_OF_BOUNDS", { index = 201 }, function() pick(x, indices):totable() end)
  end)

  it("takes views, tables, options alone, and the last axis by default", function()
    local x = mf.tensor { { 3, 1, 2 }, { 0, 5, 4 } }
    expect.equal(x:sort(), { { 1, 2, 3 }, { 0, 4, 5 } })
    expect.equal(x:sort { descending = true }, { { 3, 2, 1 }, { 5, 4, 0 } })
    expect.equal(x[2]:argsort(), { 1, 3, 2 })
    expect.equal(mf.argsort { 2, 1 }, { 2, 1 })
  end)

  it("refuses what it cannot do", function()
    local x = mf.ones(2, 3)
    for _, op in ipairs { "sort", "argsort" } do
      expect.error("AXIS_OUT_OF_RANGE", { op = op, axis = -3, ndim = 2 }, function() x[op](x, -3) end)
      expect.error("AXIS_OUT_OF_RANGE", { axis = -1, ndim = 0 }, function() mf[op](1) end)
      expect.error("TYPE_MISMATCH", { op = op, operand = "x", expected = "real", actual = "c64" },
        function() mf[op] { 1i, 2 } end)
      expect.error("INVALID_ARGUMENT", { param = "descending", value = 1 }, function() x[op](x, { descending = 1 }) end)
      expect.error("INVALID_ARGUMENT", { param = "stable" }, function() x[op](x, { stable = true }) end)
    end
  end)
end)

describe("topk", function()
  before_each(function() math.randomseed(7) end)

  -- The CPU collects 256 candidates, or 4k.
  it("gives the start of the sorted order", function()
    for i, case in ipairs {
      { 5, 5 }, { 255, 1 }, { 256, 3 }, { 257, 64 }, { 261, 65 }, { 2049, 40 }, { 6200, 2047 }, { 9000, 2049 },
      { 6200, 5000 },
    } do
      check_topk({ 2, case[1] }, case[2], with_ties, i % 2 == 1)
    end
    check_topk({ 50257 }, 40, with_ties, true)
  end)

  it("copes with rows that keep improving, or are mostly NaN", function()
    check_topk({ 3000 }, 7, function(i) return math.floor(i / 3) end, true)
    check_topk({ 3000 }, 7, function(i) return i % 1000 == 0 and -i or 0 / 0 end, true)
  end)

  it("works along any axis, and for none", function()
    local x = mf.tensor { { 1, 9 }, { 5, 2 }, { 3, 4 } }
    expect.equal({ x:topk(2, 1) }, { { { 5, 9 }, { 3, 4 } }, { { 2, 1 }, { 3, 3 } } })
    local values, indices = x:topk(0)
    expect.equal({ values:shape(), indices:shape(), values:dtype(), indices:dtype() },
      { { 3, 0 }, { 3, 0 }, "f32", "i64" })
    expect.equal(mf.zeros(0):topk(0):shape(), { 0 })
  end)

  it("ranks once for both of its results", function()
    local x = mf.random.normal { 300 }:eval()
    local values, indices = x:topk(5)
    expect.equal(expect.count("launches", function() values:eval() end), 2)
    expect.at_most(expect.count("launches", function() indices:eval() end), 1)
  end)

  it("refuses what it cannot do", function()
    local x = mf.ones(2, 3)
    for _, k in ipairs { -1, 4 } do
      expect.error("INVALID_ARGUMENT", { op = "topk", param = "k", value = k }, function() x:topk(k) end)
    end
    expect.error("INVALID_ARGUMENT", { param = "k", value = 3 }, function() x:topk(3, 1) end)
    expect.error("INVALID_ARGUMENT", { param = "k" }, function() x:topk() end)
    expect.error("INTEGER_CONVERSION", { param = "k", value = 0.5 }, function() x:topk(0.5) end)
    expect.error("AXIS_OUT_OF_RANGE", { op = "topk", axis = 3, ndim = 2 }, function() x:topk(1, 3) end)
    expect.error("TYPE_MISMATCH", { operand = "x", actual = "c64" }, function() mf.topk({ 1i }, 1) end)
    expect.error("INVALID_ARGUMENT", { param = "largest" }, function() x:topk(1, { largest = 0 }) end)
  end)
end)
