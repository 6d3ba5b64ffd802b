-- Operations along a row: reductions, scans, sorting and normalisation.
local matrix = require "support.catalogue.matrix"
local mf = require "moonfuse"

local list, sum = matrix.list, matrix.sum
local cases = {}

local function add(name, run, f, case)
  case = case or {}
  case.name, case.run, case.define = name, run, matrix.by_row(f)
  cases[#cases + 1] = case
end

local function along(name, f, case) add(name, function(x) return mf[name](x, 2) end, f, case) end

local function total(a) return sum(#a, function(j) return a[j] end) end
local function mean(a) return total(a) / #a end
local function mean_square(a, centre) return sum(#a, function(j) return (a[j] - centre) ^ 2 end) / #a end
local function variance(a) return mean_square(a, mean(a)) end
local function count_true(a) return sum(#a, function(j) return a[j] ~= 0 and 1 or 0 end) end

local function running(a, combine)
  local results = { a[1] }
  for j = 2, #a do results[j] = combine(results[j - 1], a[j]) end
  return results
end

local function products(a) return running(a, function(before, term) return before * term end) end

-- So that a long product neither vanishes nor overflows.
local function near_one(value) return value ~= 0 and math.abs(value) < math.huge and 1 + value / 2 ^ 12 or value end

local function place_of(a, extreme)
  for j, value in ipairs(a) do
    if value == extreme or value ~= value then return j end
  end
end

local function greatest(a) return matrix.fold(a, matrix.max) end
local function least(a) return matrix.fold(a, matrix.min) end

local NOT_EMPTY = { 0, 1 }

along("sum", total, { sums = true, is_sample = true })
along("mean", mean, { sums = true })
along("var", variance, { sums = true })
along("std", function(a) return math.sqrt(variance(a)) end, { sums = true })
along("norm", function(a) return math.sqrt(sum(#a, function(j) return a[j] ^ 2 end)) end, { sums = true })
add("norm", function(x) return x:norm(2, { p = 3 }) end,
  function(a) return sum(#a, function(j) return math.abs(a[j]) ^ 3 end) ^ (1 / 3) end, { sums = true })
along("prod", function(a) return products(a)[#a] or 1 end, { element = near_one })
along("max", greatest, { least = NOT_EMPTY, has_any_zero = true, is_sample = true })
along("min", least, { least = NOT_EMPTY, has_any_zero = true })
along("argmax", function(a) return place_of(a, greatest(a)) end, { least = NOT_EMPTY })
along("argmin", function(a) return place_of(a, least(a)) end, { least = NOT_EMPTY })
along("any", function(a) return count_true(a) > 0 end)
along("all", function(a) return count_true(a) == #a end)

local function cumulative(a) return running(a, function(before, term) return before + term end) end

along("cumsum", cumulative, { sums = true, is_routine = true })
add("cumsum", function(x) return x:t():cumsum(1):t() end, cumulative, { sums = true, is_routine = true })
along("cumprod", products, { element = near_one, is_routine = true })
add("cumprod", function(x) return x:t():cumprod(1):t() end, products, { element = near_one, is_routine = true })

-- Stable, with NaN last in both directions.
local function ranking(a, descending)
  local sign = descending and -1 or 1
  local function is_before(i, j) return sign * a[i] < sign * a[j] or (a[i] == a[i] and a[j] ~= a[j]) end
  local places = list(#a, function(j) return j end)
  table.sort(places, function(i, j) return is_before(i, j) or (i < j and not is_before(j, i)) end)
  return places
end

local function first_ranked(a, count, descending)
  local places = ranking(a, descending)
  return list(count, function(j) return a[places[j]] end)
end

along("argsort", function(a) return ranking(a, false) end, { is_routine = true })
along("sort", function(a) return first_ranked(a, #a, false) end, { is_routine = true })
add("topk", function(x) return (x:topk(math.min(x:size(2), 5), 2)) end,
  function(a) return first_ranked(a, math.min(#a, 5), true) end, { is_routine = true })

local function log_sum_exp(a)
  local top = greatest(a) or -math.huge
  if math.abs(top) == math.huge then return top end
  return top + math.log(sum(#a, function(j) return math.exp(a[j] - top) end))
end

local function log_softmax(a)
  local top = greatest(a)
  local rest = math.log(sum(#a, function(j) return math.exp(a[j] - top) end))
  return list(#a, function(j) return a[j] - top - rest end)
end

local function softmax(a)
  local logs = log_softmax(a)
  return list(#a, function(j) return math.exp(logs[j]) end)
end

for prefix, module in pairs { [""] = mf, ["nn."] = mf.nn } do
  add(prefix .. "logsumexp", function(x) return module.logsumexp(x, 2) end, log_sum_exp, { sums = true })
  add(prefix .. "log_softmax", function(x) return module.log_softmax(x, 2) end, log_softmax, { sums = true })
  add(prefix .. "softmax", function(x) return module.softmax(x, 2) end, softmax,
    { sums = true, is_sample = prefix == "" })
end

local function filled(x, value) return mf.full({ x:size(2) }, value, { dtype = x:dtype(), device = x:device() }) end
local function as_images(x) return x:unsqueeze(2):unsqueeze(2) end

local function normalised(a, centre, spread)
  return list(#a, function(j) return (a[j] - centre) / math.sqrt(spread + 1e-5) * 2 + 1 end)
end

local function standardised(a) return normalised(a, mean(a), variance(a)) end

add("nn.layer_norm", function(x) return mf.nn.layer_norm(x, filled(x, 2), filled(x, 1)) end, standardised,
  { sums = true })
add("nn.group_norm", function(x)
  return mf.nn.group_norm(as_images(x), 1, filled(x, 2), filled(x, 1)):reshape(x:shape())
end, standardised, { sums = true })
add("nn.rms_norm", function(x) return mf.nn.rms_norm(x, filled(x, 2)) + 1 end,
  function(a) return normalised(a, 0, mean_square(a, 0)) end, { sums = true })
add("nn.batch_norm", function(x)
  return mf.nn.batch_norm(as_images(x), filled(x, 2), filled(x, 1), filled(x, 0.5), filled(x, 4)):reshape(x:shape())
end, function(a) return normalised(a, 0.5, 4) end)

local function whole(name, run, define, case)
  add(name, run, define, case)
  case.define = define
end

whole("nn.mse", mf.nn.mse, function(x, y)
  return sum(#x, function(i) return sum(x.columns, function(j) return (x[i][j] - y[i][j]) ^ 2 end) end) / #x / x.columns
end, { sums = true })
whole("nn.cross_entropy", function(x)
  return mf.nn.cross_entropy(x, mf.ones({ #x }, { dtype = "i64", device = x:device() }))
end, function(x) return sum(#x, function(i) return -log_softmax(x[i])[1] end) / #x end,
  { sums = true, least = NOT_EMPTY })

return cases
