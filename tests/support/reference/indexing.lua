-- Indexing in the plain evaluator. A write is a read of `indexing.places(x)`, followed by `indexing.write`.
local array = require "support.reference.array"
local dtypes = require "support.dtypes"
local movement = require "support.reference.movement"

local indexing = {}

--- A selector is a positive index, or {from, to, step}, or {} for the whole axis.
function indexing.select(x, selectors)
  for axis = #selectors, 1, -1 do
    local selector = selectors[axis]
    if type(selector) == "number" then
      x = movement.squeeze(movement.slice(x, axis, selector, selector, 1), axis)
    elseif #selector > 0 then
      x = movement.slice(x, axis, unpack(selector))
    end
  end
  return x
end

function indexing.take(x, indices, axis)
  local shape, rank = { unpack(x.shape, 1, axis - 1) }, #indices.shape
  for _, size in ipairs(indices.shape) do shape[#shape + 1] = size end
  for later = axis + 1, #x.shape do shape[#shape + 1] = x.shape[later] end
  return array.new(x.dtype, shape, function(index)
    local source = { unpack(index, 1, axis - 1) }
    source[axis] = array.at(indices, { unpack(index, axis, axis + rank - 1) })
    for later = axis + rank, #index do source[#source + 1] = index[later] end
    return array.at(x, source)
  end)
end

function indexing.gather(x, indices, axis)
  return array.new(x.dtype, indices.shape, function(index, position)
    return array.at(x, array.with(index, axis, indices.data[position]))
  end)
end

--- An array of x's shape that holds each element's position.
function indexing.places(x)
  return array.new("i64", x.shape, function(_, position) return position end)
end

--- x with `value`, broadcast, at `places`. With `combine`, the new element is `combine(old, value)`.
function indexing.write(x, places, value, combine)
  local data = {}
  for position, element in ipairs(x.data) do data[position] = element end
  value = array.cast(value, x.dtype)
  array.each(places.shape, function(index, position)
    local place, element = places.data[position], array.at(value, index)
    data[place] = combine and array.fit(combine(data[place], element), x.dtype) or element
  end)
  return { dtype = x.dtype, shape = x.shape, data = data }
end

--- Rejected unless exact in any order.
function indexing.scatter_add(x, indices, addends, axis)
  array.require(array.kind(x) == "integer" or array.kind(x) == "float")
  local bound = array.largest(x) + indices.shape[axis] * array.largest(addends)
  array.require(bound <= math.min(array.grain(x), array.grain(addends)) * 2 ^ (dtypes.info[x.dtype].digits or 52))
  local places = indexing.gather(indexing.places(x), indices, axis)
  return indexing.write(x, places, addends, function(old, addend) return old + addend end)
end

return indexing
