-- A run ends with a vector that overlaps the one before, in which no term may count twice. Results are exact.
local expect = require "support.expect"
local mf = require "moonfuse"

local ROWS, WIDEST = 5, 70

local FOLDS = {
  sum = function(a, b) return a + b end,
  prod = function(a, b) return a * b end,
  min = math.min,
  max = math.max,
}

local function root(i, j) return (i * i + 2 * j) % 3 + 2 end

local function squares(columns, dtype)
  local data = {}
  for i = 1, ROWS do
    data[i] = {}
    for j = 1, columns do data[i][j] = root(i, j) ^ 2 end
  end
  return mf.tensor(data, { dtype = dtype }):eval()
end

describe("costly terms, at every width,", function()
  for _, dtype in ipairs { "f32", "f64", "f16" } do
    for name, fold in pairs(FOLDS) do
      it(("enter the %s of a column of %s once"):format(name, dtype), function()
        local want = {}
        for columns = 1, WIDEST do
          want[columns] = root(1, columns)
          for i = 2, ROWS do want[columns] = fold(want[columns], root(i, columns)) end
          expect.equal(mf[name](mf.sqrt(squares(columns, dtype)), 1), want, columns .. " columns")
        end
      end)
    end
  end

  it("are counted once as booleans", function()
    local want = {}
    for columns = 1, WIDEST do
      want[columns] = 0
      for i = 1, ROWS do want[columns] = want[columns] + (root(i, columns) > 2 and 1 or 0) end
      expect.equal(mf.gt(mf.sqrt(squares(columns, "f32")), 2):sum(1), want, columns .. " columns")
    end
  end)
end)
