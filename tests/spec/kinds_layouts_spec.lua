-- Every operation on sliced, reversed, transposed and broadcast operands. What lies around a view is NaN.
local catalogue = require "support.catalogue"
local matrix = require "support.catalogue.matrix"

-- Stores `rows` by `columns`, of which `place(i, j)` holds element (i, j).
local function stored(m, dtype, rows, columns, place)
  local whole = matrix.new(rows, columns, function() return 0 / 0 end)
  for i, row in ipairs(m) do
    for j, value in ipairs(row) do
      local down, across = place(i, j)
      whole[down][across] = value
    end
  end
  return catalogue.tensor(whole, dtype)
end

local function same_down_columns(_, j, operand) return catalogue.ordinary(1, j, operand) end
local function same_along_rows(i, _, operand) return catalogue.ordinary(i, 1, operand) end

local LAYOUTS = {
  { "transposed", is_sample = true, tensor = function(m, dtype)
    return catalogue.tensor(matrix.transposed(m), dtype):t()
  end },
  { "inside a border", is_sample = true, tensor = function(m, dtype)
    return stored(m, dtype, #m + 2, m.columns + 3, function(i, j) return i + 1, j + 1 end)[{ { 2, -2 }, { 2, -3 } }]
  end },
  { "transposed inside a border", tensor = function(m, dtype)
    return stored(m, dtype, m.columns + 2, #m + 3, function(i, j) return j + 1, i + 1 end)[{ { 2, -2 }, { 2, -3 } }]:t()
  end },
  { "in every second row", tensor = function(m, dtype)
    return stored(m, dtype, 2 * #m, m.columns, function(i, j) return 2 * i, j end):slice(1, 2, -1, 2)
  end },
  { "in every third column", tensor = function(m, dtype)
    return stored(m, dtype, #m, 3 * m.columns, function(i, j) return i, 3 * j end):slice(2, 3, -1, 3)
  end },
  { "upside down", is_sample = true, tensor = function(m, dtype)
    return stored(m, dtype, #m, m.columns, function(i, j) return #m + 1 - i, j end):flip(1)
  end },
  { "reversed", tensor = function(m, dtype)
    return stored(m, dtype, #m, m.columns, function(i, j) return i, m.columns + 1 - j end):flip(2)
  end },
  { "rolled", tensor = function(m, dtype)
    return stored(m, dtype, #m, m.columns, function(i, j) return i % #m + 1, j end):roll(-1, 1)
  end },
  { "broadcast from a row", is_sample = true, element = same_down_columns, tensor = function(m, dtype)
    return catalogue.tensor({ m[1], columns = m.columns }, dtype):expand { #m, m.columns }
  end },
  { "broadcast from a column", element = same_along_rows, tensor = function(m, dtype)
    return catalogue.tensor(matrix.new(#m, 1, function(i) return m[i][1] end), dtype):expand { #m, m.columns }
  end },
}

local TRIALS = { { shape = { 19, 37 }, dtype = "f32" } }
if catalogue.is_wide then
  TRIALS[2], TRIALS[3] = { shape = { 3, 70 }, dtype = "f64" }, { shape = { 17, 1 }, dtype = "f16" }
end

for _, family in ipairs(catalogue.families) do
  local cases = catalogue.select(family)
  describe(family .. " match their definitions on operands that are", function()
    for _, layout in ipairs(#cases > 0 and LAYOUTS or {}) do
      if catalogue.is_wide or layout.is_sample then
        it(layout[1], function()
          for _, trial in ipairs(TRIALS) do
            catalogue.check(cases,
              { shape = trial.shape, dtype = trial.dtype, element = layout.element, tensor = layout.tensor })
          end
        end)
      end
    end
  end)
end
