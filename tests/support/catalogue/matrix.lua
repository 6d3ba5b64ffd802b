-- Plain matrices for the catalogue's definitions: lists of rows, with a field `columns` for when there are none.
local matrix = {}

function matrix.list(count, element)
  local list = {}
  for i = 1, count do list[i] = element(i) end
  return list
end

function matrix.new(rows, columns, element)
  local m = matrix.list(rows, function(i) return matrix.list(columns, function(j) return element(i, j) end) end)
  m.columns = columns
  return m
end

function matrix.transposed(m)
  return matrix.new(m.columns, #m, function(j, i) return m[i][j] end)
end

function matrix.sum(count, term)
  local sum = count > 0 and term(1) or 0
  for i = 2, count do sum = sum + term(i) end
  return sum
end

--- A definition from one for an element of each operand.
function matrix.by_element(f)
  return function(x, y) return matrix.new(#x, x.columns, function(i, j) return (f(x[i][j], y[i][j])) end) end
end

--- A definition from one for a row of each operand.
function matrix.by_row(f)
  return function(x, y) return matrix.list(#x, function(i) return f(x[i], y[i]) end) end
end

--- The greater, or NaN.
function matrix.max(a, b) return (b > a or b ~= b) and b or a end
function matrix.min(a, b) return (b < a or b ~= b) and b or a end

function matrix.fold(list, combine)
  local result = list[1]
  for i = 2, #list do result = combine(result, list[i]) end
  return result
end

return matrix
