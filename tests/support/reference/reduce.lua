-- Reductions and matrix products of the plain evaluator.
local array = require "support.reference.array"
local dtypes = require "support.dtypes"
local values = require "support.values"

local complex = values.complex
local reduce = {}

local function sum(terms)
  local re, im = 0, 0
  for _, term in ipairs(terms) do
    local z = complex(term)
    re, im = re + z.re, im + z.im
  end
  return re, im
end

local function sum_of_magnitudes(terms)
  local total = 0
  for _, term in ipairs(terms) do total = total + array.magnitude(term) end
  return total
end

local function variance(terms)
  local mean, total = sum(terms) / #terms, 0
  for _, term in ipairs(terms) do total = total + (term - mean) ^ 2 end
  return total / #terms
end

local function first_extreme(terms, direction)
  local best = 1
  for i, term in ipairs(terms) do
    if direction * term > direction * terms[best] then best = i end
  end
  return best
end

local function count_nonzero(terms)
  local count = 0
  for _, term in ipairs(terms) do count = count + (array.magnitude(term) ~= 0 and 1 or 0) end
  return count
end

local function summed_dtype(x)
  return (dtypes.info[x.dtype].digits or x.dtype == "u64") and x.dtype or "i64"
end

local function averaged_dtype(x)
  return dtypes.info[x.dtype].digits and x.dtype or "f32"
end

local function accumulator(dtype)
  return dtypes.info[dtypes.is_half(dtype) and "f32" or dtype]
end

local function always(dtype)
  return function() return dtype end
end

-- `bound(terms)` is the size to which rounding errors in a float result are proportional.
local reductions = {
  sum = { dtype = summed_dtype, bound = sum_of_magnitudes, complex = true, empty = true, value = function(terms, kind)
    local re, im = sum(terms)
    return kind == "complex" and complex(re, im) or re
  end },
  prod = { dtype = summed_dtype, empty = true, value = function(terms)
    local product, ceiling = 1, 1
    for _, term in ipairs(terms) do product, ceiling = product * term, ceiling * math.max(1, math.abs(term)) end
    array.require(ceiling < 2 ^ 52)
    return product
  end },
  mean = {
    dtype = averaged_dtype,
    value = function(terms) return sum(terms) / #terms end,
    bound = function(terms) return sum_of_magnitudes(terms) / #terms end,
  },
  var = { dtype = averaged_dtype, value = variance, bound = function(terms)
    return 4 * (variance(terms) + math.sqrt(variance(terms)) * sum_of_magnitudes(terms) / #terms) + 1e-3
  end },
  min = { value = function(terms) return terms[first_extreme(terms, -1)] end },
  max = { value = function(terms) return terms[first_extreme(terms, 1)] end },
  argmin = { dtype = always("i64"), value = function(terms) return first_extreme(terms, -1) end },
  argmax = { dtype = always("i64"), value = function(terms) return first_extreme(terms, 1) end },
  any = { dtype = always("bool"), empty = true, value = count_nonzero },
  all = { dtype = always("bool"), empty = true, value = function(terms)
    return count_nonzero(terms) == #terms and 1 or 0
  end },
}
reductions.prod.bound = function(terms) return math.abs(reductions.prod.value(terms)) + 1e-30 end

--- The terms of each element of the result, and the result's shape with and without the reduced axes.
function reduce.collect_terms(x, axes)
  local kept, dropped, reduced, groups = array.with(x.shape), {}, {}, {}
  for _, axis in ipairs(axes) do kept[axis], reduced[axis] = 1, true end
  for axis, size in ipairs(x.shape) do
    if not reduced[axis] then dropped[#dropped + 1] = size end
  end
  for position = 1, values.numel(kept) do groups[position] = {} end
  array.each(x.shape, function(index, position)
    table.insert(groups[array.position(kept, index)], x.data[position])
  end)
  return groups, kept, dropped
end

function reduce.reduce(name, x, axes, keepdim)
  local row, kind = reductions[name], array.kind(x)
  array.require(kind ~= "complex" or row.complex)
  for _, axis in ipairs(axes) do array.require(row.empty or x.shape[axis] > 0) end
  local groups, kept, dropped = reduce.collect_terms(x, axes)
  local dtype = row.dtype and row.dtype(x) or x.dtype
  local result = array.new(dtype, keepdim and kept or dropped, function(_, position)
    return row.value(groups[position], kind)
  end)
  if not row.bound or not dtypes.info[dtype].digits or #groups == 0 then return result end

  local bound, info = 0, accumulator(dtype)
  for _, terms in ipairs(groups) do bound = math.max(bound, row.bound(terms)) end
  -- When every partial sum is exact, the order cannot matter.
  if name == "sum" and bound <= array.grain(x) * 2 ^ info.digits then return result end
  return array.approximate(result, 1, (#groups[1] + 2) * info.epsilon * bound)
end

--- Of two arrays with one dtype and rank 2 or more. Rejected unless exact in any order.
function reduce.matmul(a, b)
  local inner = a.shape[#a.shape]
  local shape = array.broadcast(array.with(a.shape, #a.shape, 1), array.with(b.shape, #b.shape - 1, 1))
  array.require(shape and inner == b.shape[#b.shape - 1])
  local digits = math.min(accumulator(a.dtype).digits or 52, 52)
  array.require(inner * array.largest(a) * array.largest(b) <= array.grain(a) * array.grain(b) * 2 ^ digits)
  return array.new(a.dtype, shape, function(index)
    local re, im = 0, 0
    for k = 1, inner do
      local p = complex(array.at(a, array.with(index, #index, k)))
      local q = complex(array.at(b, array.with(index, #index - 1, k)))
      re, im = re + p.re * q.re - p.im * q.im, im + p.re * q.im + p.im * q.re
    end
    return array.kind(a) == "complex" and complex(re, im) or re
  end)
end

return reduce
