-- Movement in the plain evaluator. Axes are positive.
local array = require "support.reference.array"

local movement = {}

-- The array whose index along `axis` reads x's index `source(i)`, or `fill` where that is nil.
local function along(x, axis, size, source, fill)
  return array.new(x.dtype, array.with(x.shape, axis, size), function(index)
    local from = source(index[axis])
    return from and array.at(x, array.with(index, axis, from)) or fill
  end)
end

function movement.reshape(x, shape)
  return { dtype = x.dtype, shape = shape, data = x.data }
end

function movement.expand(x, shape)
  return array.new(x.dtype, shape, function(index) return array.at(x, index) end)
end

function movement.permute(x, axes)
  local shape = {}
  for position, axis in ipairs(axes) do shape[position] = x.shape[axis] end
  return array.new(x.dtype, shape, function(index)
    local source = {}
    for position, axis in ipairs(axes) do source[axis] = index[position] end
    return array.at(x, source)
  end)
end

function movement.transpose(x, a, b)
  local axes = {}
  for axis = 1, #x.shape do axes[axis] = axis end
  axes[a], axes[b] = b, a
  return movement.permute(x, axes)
end

function movement.slice(x, axis, from, to, step)
  return along(x, axis, math.max(0, math.floor((to - from) / step) + 1), function(i) return from + (i - 1) * step end)
end

function movement.flip(x, axis)
  return movement.slice(x, axis, x.shape[axis], 1, -1)
end

function movement.roll(x, shift, axis)
  return along(x, axis, x.shape[axis], function(i) return (i - 1 - shift) % x.shape[axis] + 1 end)
end

function movement.tile(x, counts)
  for axis, size in ipairs(x.shape) do
    x = along(x, axis, size * counts[axis], function(i) return (i - 1) % size + 1 end)
  end
  return x
end

-- Each maps an offset from the first element to an offset within `size`.
local borders = {
  constant = function(offset, size) return offset >= 0 and offset < size and offset or nil end,
  edge = function(offset, size) return math.max(0, math.min(size - 1, offset)) end,
  wrap = function(offset, size) return offset % size end,
  reflect = function(offset, size)
    local period = math.max(1, 2 * (size - 1))
    return math.min(offset % period, period - offset % period)
  end,
}

function movement.pad(x, widths, mode, fill)
  for axis, size in ipairs(x.shape) do
    local before, after = unpack(widths[axis])
    array.require(size > 0 or mode == "constant")
    x = along(x, axis, before + size + after, function(i)
      local offset = borders[mode](i - 1 - before, size)
      return offset and offset + 1
    end, fill)
  end
  return x
end

--- The parts have one dtype.
function movement.concat(parts, axis)
  local owners, places = {}, {}
  for _, part in ipairs(parts) do
    for i = 1, part.shape[axis] do owners[#owners + 1], places[#places + 1] = part, i end
  end
  return array.new(parts[1].dtype, array.with(parts[1].shape, axis, #owners), function(index)
    return array.at(owners[index[axis]], array.with(index, axis, places[index[axis]]))
  end)
end

function movement.unsqueeze(x, axis)
  local shape = array.with(x.shape)
  table.insert(shape, axis, 1)
  return movement.reshape(x, shape)
end

function movement.squeeze(x, axis)
  local shape = array.with(x.shape)
  table.remove(shape, axis)
  return movement.reshape(x, shape)
end

function movement.triangle(name, x, k)
  return array.new(x.dtype, x.shape, function(index, position)
    local diagonal = index[#index] - index[#index - 1]
    return (name == "tril" and diagonal <= k or name == "triu" and diagonal >= k) and x.data[position] or 0
  end)
end

return movement
