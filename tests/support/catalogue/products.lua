-- Products, convolution, pooling and attention.
local matrix = require "support.catalogue.matrix"
local mf = require "moonfuse"

local list, new, sum = matrix.list, matrix.new, matrix.sum
local cases = {}

local function add(name, run, define, case)
  case.name, case.run, case.define, case.is_routine, case.has_any_zero = name, run, define, true, true
  cases[#cases + 1] = case
end

local function dot(a, b) return sum(#a, function(j) return a[j] * b[j] end) end
local function row_dots(x, y) return new(#x, #y, function(i, j) return dot(x[i], y[j]) end) end
local function all_pairs(rows, columns) return rows * rows * columns end
local function product(options)
  options = options or {}
  options.cost, options.sums = all_pairs, "in f32"
  return options
end

add("matmul", function(x, y) return x:matmul(y:t()) end, row_dots, product())
add("matmul", function(x, y) return x:t():matmul(y) end,
  function(x, y) return row_dots(matrix.transposed(x), matrix.transposed(y)) end,
  { cost = function(rows, columns) return all_pairs(columns, rows) end })
add("matmul", function(x, y) return x:matmul(y[1]) end,
  function(x, y) return list(#x, function(i) return dot(x[i], y[1]) end) end, { least = { 1, 0 }, sums = "in f32" })
add("matmul", function(x, y) return x:unsqueeze(2):matmul(y:unsqueeze(3)):flatten() end, matrix.by_row(dot),
  { sums = "in f32" })
add("dot", function(x, y) return x[1]:dot(y[1]) end, function(x, y) return dot(x[1], y[1]) end,
  { least = { 1, 0 }, sums = "in f32" })
add("outer", function(x, y) return x:t()[1]:outer(y[1]) end,
  function(x, y) return new(#x, x.columns, function(i, j) return x[i][1] * y[1][j] end) end, { least = { 1, 1 } })
add("einsum", function(x, y) return mf.einsum("ik,jk->ij", x, y) end, row_dots, product())
add("nn.linear", function(x, y) return mf.nn.linear(x, y:t()) end, row_dots, product())

-- A matrix is a line of pixels, with a column for each channel, or else a picture with one channel.
local function line(x) return x:unsqueeze(1):unsqueeze(1) end
local function picture(x) return x:unsqueeze(1):unsqueeze(4) end
local function like(x) return { dtype = x:dtype(), device = x:device() } end

add("nn.conv2d", function(x, y) return mf.nn.conv2d(line(x), mf.stack { y:t(), y:t() / 2 }:unsqueeze(1))[1][1] end,
  function(x, y) return new(#x - 1, #y, function(i, j) return dot(x[i], y[j]) + dot(x[i + 1], y[j]) / 2 end) end,
  product { least = { 2, 1 } })
add("nn.conv2d", function(x, y) return mf.nn.conv2d(line(x), line(y:t()))[1][1] end, row_dots,
  product { least = { 1, 1 } })
add("nn.conv2d", function(x)
  local kernel = mf.range(1, 9, 1, like(x)):reshape { 3, 3, 1, 1 }
  return mf.nn.conv2d(picture(x), kernel, { padding = 1 }):reshape(x:shape())
end, function(x)
  return new(#x, x.columns, function(i, j)
    return sum(9, function(tap) return tap * ((x[i + math.ceil(tap / 3) - 2] or {})[j + (tap - 1) % 3 - 1] or 0) end)
  end)
end, { least = { 1, 1 } })

local function depthwise_kernel(y) return y:slice(1, 1, 2):unsqueeze(1):unsqueeze(4) end
local function depthwise(x, y)
  return new(#x - 1, x.columns, function(i, j) return x[i][j] * y[1][j] + x[i + 1][j] * y[2][j] end)
end

add("nn.depthwise_conv2d", function(x, y) return mf.nn.depthwise_conv2d(line(x), depthwise_kernel(y))[1][1] end,
  depthwise, { least = { 2, 1 } })
add("nn.separable_conv2d", function(x, y)
  return mf.nn.separable_conv2d(line(x), depthwise_kernel(y), line(y:t()))[1][1]
end, function(x, y) return row_dots(depthwise(x, y), y) end, product { least = { 2, 1 } })
add("nn.deformable_conv2d", function(x, y)
  local offsets = mf.tensor({ 0, 0.5 }, like(x)):expand { 1, 1, #x, 2 }
  return mf.nn.deformable_conv2d(line(x), line(y:t()), offsets)[1][1]
end, function(x, y)
  return row_dots(new(#x, x.columns, function(i, j) return (x[i][j] + (x[i + 1] and x[i + 1][j] or 0)) / 2 end), y)
end, product { least = { 1, 1 } })

local POOLS = {
  { "max_pool2d", function(window) return matrix.fold(window, matrix.max) end },
  { "avg_pool2d", function(window) return sum(#window, function(j) return window[j] end) / #window end },
}
for _, pool in ipairs(POOLS) do
  local name, combine = unpack(pool)
  add("nn." .. name, function(x)
    return mf.nn[name](picture(x), { kernel = { 1, 3 }, stride = 1, padding = { 0, 1 } }):reshape(x:shape())
  end, matrix.by_row(function(a)
    return list(#a, function(j) return combine { unpack(a, math.max(j - 1, 1), math.min(j + 1, #a)) } end)
  end), { least = { 1, 1 } })
  add("nn." .. name, function(x) return mf.nn[name](line(x:t()), { kernel = { 1, x:size(2) } }):flatten() end,
    matrix.by_row(combine), { least = { 1, 1 }, sums = name == "avg_pool2d" and "in f32" })
end

local function attend(x, y, is_causal)
  return list(#x, function(i)
    local seen = is_causal and i or #y
    local scores = list(seen, function(key) return dot(x[i], y[key]) / 64 end)
    local top = matrix.fold(scores, matrix.max)
    local weights = list(seen, function(key) return math.exp(scores[key] - top) end)
    local total = sum(seen, function(key) return weights[key] end)
    return list(x.columns, function(j) return sum(seen, function(key) return weights[key] * y[key][j] end) / total end)
  end)
end

for _, is_causal in ipairs { false, true } do
  add("nn.attention", function(x, y) return mf.nn.attention(x, y, y, { scale = 1 / 64, causal = is_causal }) end,
    function(x, y) return attend(x, y, is_causal) end, { cost = all_pairs, spreads = "everywhere" })
end
-- With equal scores, it is a mean over the keys.
add("nn.attention", function(x)
  return mf.nn.attention(mf.zeros({ 1, 2 }, like(x)), mf.zeros({ x:size(2), 2 }, like(x)), x:t()):flatten()
end, matrix.by_row(function(a) return sum(#a, function(j) return a[j] end) / math.max(#a, 1) end), { sums = "in f32" })

return cases
