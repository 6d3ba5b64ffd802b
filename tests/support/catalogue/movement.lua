-- Operations that move, pick or make elements.
local matrix = require "support.catalogue.matrix"
local mf = require "moonfuse"
local values = require "support.values"

local list, new = matrix.list, matrix.new
local cases = {}

local function add(name, run, define, case)
  case = case or {}
  case.name, case.run, case.define = name, run, define
  cases[#cases + 1] = case
end

local function like(x, dtype) return { dtype = dtype or x:dtype(), device = x:device() } end

-- `source(j, n)` is the column that column j of the result shows, or nil for a 7.
local function moved(count, source)
  return matrix.by_row(function(a) return list(count(#a), function(j) return a[source(j, #a) or 0] or 7 end) end)
end

local function same(n) return n end
local function rolled(shift) return moved(same, function(j, n) return (j - 1 - shift(n)) % n + 1 end) end
local function itself(x) return x end

add("t", function(x) return x:t() end, matrix.transposed, { is_sample = true })
add("transpose", function(x) return x:transpose(2, 1) end, matrix.transposed)
add("permute", function(x) return x:permute { 2, 1 } end, matrix.transposed)
add("flatten", function(x) return x:flatten() end, function(x) return values.flatten(x) end)
add("reshape", function(x) return x:reshape { x:size(2), #x } end,
  function(x) return values.nest(values.flatten(x), { x.columns, #x }) end)
add("unsqueeze", function(x) return x:unsqueeze(1) end, function(x) return { x } end)
add("squeeze", function(x) return x:unsqueeze(2):squeeze(2) end, itself)
add("expand", function(x) return x:expand { 2, #x, x:size(2) } end, function(x) return { x, x } end)
add("stack", function(x, y) return mf.stack { x, y } end, function(x, y) return { x, y } end)
add("concat", function(x, y) return mf.concat({ x, y }, 2) end,
  matrix.by_row(function(a, b) return values.flatten { a, b } end), { is_sample = true })
add("split", function(x, y) return mf.concat({ x, y }, 2):split(2, 2)[2] end, function(_, y) return y end)
add("flip", function(x) return x:flip(2) end, moved(same, function(j, n) return n + 1 - j end))
add("slice", function(x) return x:slice(2, 1, -1, 2) end,
  moved(function(n) return math.ceil(n / 2) end, function(j) return 2 * j - 1 end), { least = { 0, 1 } })
add("roll", function(x) return x:roll(3, 2) end, rolled(function() return 3 end), { is_sample = true })
add("fft.fftshift", function(x) return mf.fft.fftshift(x, 2) end, rolled(function(n) return math.floor(n / 2) end))
add("fft.ifftshift", function(x) return mf.fft.ifftshift(x, 2) end, rolled(function(n) return math.ceil(n / 2) end))
add("tile", function(x) return x:tile { 1, 2 } end,
  moved(function(n) return 2 * n end, function(j, n) return (j - 1) % n + 1 end))
add("tril", function(x) return x:tril(1) end,
  function(x) return new(#x, x.columns, function(i, j) return j - i <= 1 and x[i][j] or 0 end) end)
add("triu", function(x) return x:triu(-1) end,
  function(x) return new(#x, x.columns, function(i, j) return j - i >= -1 and x[i][j] or 0 end) end)

local BORDERS = {
  { "constant", 0, function(at, n) return at >= 0 and at < n and at + 1 or nil end },
  { "edge", 1, function(at, n) return math.max(0, math.min(n - 1, at)) + 1 end },
  { "wrap", 1, function(at, n) return at % n + 1 end },
  { "reflect", 1, function(at, n) return n == 1 and 1 or n - math.abs(at % (2 * n - 2) - (n - 1)) end },
}
for _, border in ipairs(BORDERS) do
  local options = { mode = border[1], value = border[1] == "constant" and 7 or nil }
  add("pad", function(x) return x:pad({ { 0, 0 }, { 1, 2 } }, options) end,
    moved(function(n) return n + 3 end, function(j, n) return border[3](j - 2, n) end), { least = { 0, border[2] } })
end

-- From n down to 1, each `times` times over.
local function backwards(x, n, times)
  return mf.range(n - 1, 0, -1, like(x, "i64")):floor_div(times) + 1
end

local function each_row_backwards(x, times) return backwards(x, x:size(2), times):expand(x:shape()) end
local reversed = moved(same, function(j, n) return n + 1 - j end)

add("take", function(x) return x:take(backwards(x, x:size(2), 1), 2) end, reversed)
add("gather", function(x) return x:gather(each_row_backwards(x, 1), 2) end, reversed, { is_sample = true })
add("nn.embedding", function(x) return mf.nn.embedding(x, backwards(x, #x, 1)) end,
  function(x) return list(#x, function(i) return x[#x + 1 - i] end) end)

-- Two elements of y go to each place in the first half of x.
local function scattered(combine)
  return matrix.by_row(function(a, b)
    local result = list(#a, function(j) return a[j] end)
    for j = 1, #a do
      local place = math.floor((#a - j) / 2) + 1
      result[place] = combine(result[place], b[j])
    end
    return result
  end)
end

add("scatter", function(x, y) return x:scatter(each_row_backwards(x, 2), y, 2) end,
  scattered(function(_, b) return b end))
add("scatter_add", function(x, y) return x:scatter_add(each_row_backwards(x, 2), y, 2) end,
  scattered(function(a, b) return a + b end), { is_sample = true })
add("nonzero", function(x) return x:nonzero() end, function(x)
  local places = {}
  for i, row in ipairs(x) do
    for j, value in ipairs(row) do places[#places + 1] = value ~= 0 and { i, j } or nil end
  end
  return places
end, { is_routine = true })
add("meshgrid", function(x, y) return (mf.meshgrid(x[1], y:t()[1])) end,
  function(x) return new(x.columns, #x, function(j) return x[1][j] end) end, { least = { 1, 1 } })

-- These take only sizes from their operands.
local function made(name, run, element, case)
  add(name, function(x) return run(x:size(2), like(x)) end, function(x)
    return list(x.columns, function(j) return element(j, x.columns) end)
  end, case)
end

made("zeros", function(n, options) return mf.zeros({ n }, options) end, function() return 0 end)
made("ones", function(n, options) return mf.ones({ n }, options) end, function() return 1 end)
made("full", function(n, options) return mf.full({ n }, 3, options) end, function() return 3 end)
made("eye", function(n, options) return mf.eye(n, options):sum(1) end, function() return 1 end,
  { cost = function(_, n) return n * n end })
made("range", function(n, options) return mf.range(1, n, 1, options) end, same)
made("linspace", function(n, options) return mf.linspace(1, n, n, options) end, same)
made("fft.fftfreq", function(n, options) return mf.fft.fftfreq(n, 1, options) end,
  function(j, n) return (j - 1 < n / 2 and j - 1 or j - 1 - n) / n end, { least = { 0, 1 } })
add("fft.rfftfreq", function(x) return mf.fft.rfftfreq(x:size(2), 1, like(x)) end, function(x)
  return list(math.floor(x.columns / 2) + 1, function(j) return (j - 1) / x.columns end)
end, { least = { 0, 1 } })

return cases
