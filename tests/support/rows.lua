-- Plain Lua references for operations that act on each row of a tensor.
local mf = require "moonfuse"
local values = require "support.values"

local rows = {}

--- A tensor of `element(i)` at each row-major position, and the flat list of those.
function rows.make(shape, dtype, element)
  local flat = {}
  for i = 1, values.numel(shape) do flat[i] = element(i) end
  return mf.tensor(flat, { dtype = dtype }):eval():reshape(shape), flat
end

--- The flat result of replacing each row along an axis with `f(row)`.
function rows.map(flat, shape, axis, f)
  local length, inner, result = shape[axis], values.numel { unpack(shape, axis + 1) }, {}
  for outer = 0, #flat / length / inner - 1 do
    for column = 1, inner do
      local row = {}
      for i = 1, length do row[i] = flat[(outer * length + i - 1) * inner + column] end
      row = f(row)
      for i = 1, #row do result[(outer * #row + i - 1) * inner + column] = row[i] end
    end
  end
  return result
end

--- The elements of a tensor, row-major.
function rows.flat(x) return x:eval():flatten():totable() end

--- Calls `f` with each number of CPU threads in turn.
function rows.with_threads(counts, f)
  local original = mf.config().threads
  local succeeded, failure = pcall(function()
    for _, threads in ipairs(counts) do
      mf.config { threads = threads }
      f(threads)
    end
  end)
  mf.config { threads = original }
  if not succeeded then error(failure, 0) end
end

return rows
