-- Every operation on tensors, as a function of two matrices of one shape, with its definition in plain Lua. The
-- `kinds_*` specs put all of them through each kind of awkward input. A case has:
--
--   name          the function, as in `mf.NAME`; one may have several cases
--   run           from two tensors to one
--   define        the same, from two of `support.catalogue.matrix` to nested lists
--   least         the fewest rows and columns that it takes
--   cost          the work of `define` from the rows and columns, if that is more than their product
--   element       changes each value of the operands
--   sums          it adds up whole rows; "in f32" where a library or a routine does that with no wider total
--   grows         its rounding errors are relative to the greatest result
--   has_any_zero  a zero may have either sign
--   spreads       where a NaN or an infinity may reach: "along rows" or "everywhere"
--   is_routine    it is not a fused kernel
--   is_sample     it stands for its like where kernels are compiled
--
-- Compiling is slow, so only the interpreter runs every case, unless MOONFUSE_TEST_ALL is set.
local dtypes = require "support.dtypes"
local matrix = require "support.catalogue.matrix"
local mf = require "moonfuse"
local values = require "support.values"

local catalogue = { cases = {}, is_thorough = os.getenv("MOONFUSE_TEST_ALL") ~= nil }

catalogue.families = { "elementwise", "rows", "movement", "products", "transforms" }
for _, family in ipairs(catalogue.families) do
  for _, case in ipairs(require("support.catalogue." .. family)) do
    case.family = family
    catalogue.cases[#catalogue.cases + 1] = case
  end
end

local is_on_cpu = mf.device() == "cpu"

--- Whether kernels cost nothing to make, or the cost is accepted.
catalogue.is_wide = catalogue.is_thorough or (is_on_cpu and mf.config().jit == "off")

--- The cases of a family that this pass runs. The CPU's routines are the same with and without the interpreter.
function catalogue.select(family, accept)
  local selected = {}
  for _, case in ipairs(catalogue.cases) do
    local is_due = catalogue.is_wide or case.is_sample or (case.is_routine and not is_on_cpu)
    if case.family == family and is_due and (not accept or accept(case)) then selected[#selected + 1] = case end
  end
  return selected
end

--- Quarters from -3 to 3, in no pattern. `operand` is 1 or 2.
function catalogue.ordinary(i, j, operand)
  return (i * 7919 + j * j * 31 + j * 104729 + operand * i * j * 613 + operand * 17) % 1009 % 25 / 4 - 3
end

function catalogue.tensor(m, dtype)
  if #m == 0 or m.columns == 0 then return mf.zeros({ #m, m.columns }, { dtype = dtype }) end
  return mf.tensor(values.flatten(m), { dtype = dtype }):reshape { #m, m.columns }:eval()
end

local function is_finite(value) return type(value) ~= "number" or math.abs(value) < math.huge end

-- Words for the first difference between two nested lists, or nil.
local function difference(got, want, matches)
  if type(want) ~= "table" then
    return not matches(got, want) and (" is %s, want %s"):format(values.source(got), values.source(want)) or nil
  end
  if type(got) ~= "table" or #got ~= #want then return " has another shape" end
  for i = 1, #want do
    local words = difference(got[i], want[i], matches)
    if words then return ("[%d]%s"):format(i, words) end
  end
end

local function usual_tolerance(dtype) return (dtypes.is_half(dtype) and 4 or 128) * dtypes.info[dtype].epsilon end

local function compare(case, result, want, trial, has_specials)
  local dtype, scale = dtypes.info[result:dtype()].digits and result:dtype(), trial.floor or 1
  local tolerance = dtype and (trial.tolerance and trial.tolerance(case, dtype) or usual_tolerance(dtype))
  for _, value in ipairs(case.grows and values.flatten(want) or {}) do
    if is_finite(value) then scale = math.max(scale, math.abs(value)) end
  end
  return difference(result:ndim() == 0 and result:item() or result:totable(), want, function(got, wanted)
    if has_specials and (case.spreads == "everywhere" and not is_finite(got)) then return true end
    if has_specials and case.spreads and not is_finite(wanted) then return true end
    if got == 0 and wanted == 0 then return not trial.has_signed_zeros or case.has_any_zero or 1 / got == 1 / wanted end
    if got == wanted then return true end
    if not dtype or type(wanted) ~= "number" then return false end
    wanted = dtypes.round(wanted, dtype)
    if not is_finite(wanted) then return got == wanted or (got ~= got and wanted ~= wanted) end
    return math.abs(got - wanted) <= tolerance * (scale + math.abs(wanted))
  end)
end

local function operands_for(case, trial, made)
  local key = case.element or "plain"
  if made[key] then return made[key] end
  made[key] = { tensors = {} }
  for operand = 1, 2 do
    local m = matrix.new(trial.shape[1], trial.shape[2], function(i, j)
      local value = (trial.element or catalogue.ordinary)(i, j, operand)
      value = dtypes.round(case.element and case.element(value) or value, trial.dtype)
      made[key].has_specials = made[key].has_specials or not is_finite(value)
      return value
    end)
    made[key][operand], made[key].tensors[operand] = m, (trial.tensor or catalogue.tensor)(m, trial.dtype, operand)
  end
  return made[key]
end

local function run(case, x, y) return case.run(x, y) end

-- A case may refuse what is smaller than its `least`, but only with an error of the script's making.
local function check_refusal(case, x, y)
  local ok, err = pcall(function() return case.run(x, y):eval() end)
  return not ok and (not mf.is_error(err) or err.code == "INTERNAL") and (" raised %s"):format(tostring(err)) or nil
end

--- Runs cases together and compares them with their definitions. A trial has a `shape`, and may have:
---   dtype, element(i, j, operand), tensor(matrix, dtype, operand)   to make the operands
---   run(case, x, y)                                                 in place of `case.run`
---   tolerance(case, dtype), floor                                   a result may be off by tolerance * (floor + size)
---   has_signed_zeros                                                the signs of zeros count
function catalogue.check(cases, trial)
  trial.dtype = trial.dtype or "f32"
  local rows, columns = unpack(trial.shape)
  local made, taken, results, failures = {}, {}, {}, {}
  local function note(case, words) failures[#failures + 1] = words and case.name .. words end
  for _, case in ipairs(cases) do
    local operands, least = operands_for(case, trial, made), case.least or { 0, 0 }
    if rows < least[1] or columns < least[2] then
      note(case, check_refusal(case, unpack(operands.tensors)))
    elseif not case.cost or case.cost(rows, columns) <= (catalogue.is_thorough and 2e7 or 1e6) then
      local ok, result = pcall(trial.run or run, case, unpack(operands.tensors))
      if ok then taken[#taken + 1], results[#taken + 1] = case, result end
      if not ok then note(case, " raised " .. tostring(result)) end
    end
  end
  mf.eval(results)
  for i, case in ipairs(taken) do
    local operands = operands_for(case, trial, made)
    note(case, compare(case, results[i], case.define(unpack(operands)), trial, operands.has_specials))
  end
  if #failures > 0 then
    error(("%s, %d by %d:\n%s"):format(trial.dtype, rows, columns, table.concat(failures, "\n")), 2)
  end
end

return catalogue
