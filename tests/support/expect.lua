-- Assertions for specs. Wherever values are compared, either side may be a tensor, a Lua value or a nested
-- list of those. NaN always matches NaN.
local mf = require "moonfuse"
local values = require "support.values"

local expect = {}

local function plain(value)
  if not mf.is_tensor(value) then return value end
  if value:ndim() == 0 then return value:item() end
  return value:totable()
end

local function numbers_match(got, want, rule, size)
  if want ~= want then return got ~= got end
  if got == want then return not rule.signed_zeros or got ~= 0 or 1 / got == 1 / want end
  if math.abs(want) == math.huge then return false end
  return math.abs(got - want) <= (rule.absolute or 0) + (rule.relative or 0) * size
end

local function finite_size(number)
  return math.abs(number) < math.huge and math.abs(number) or 0
end

local function elements_match(got, want, rule)
  if values.is_complex(got) ~= values.is_complex(want) then return false end
  if values.is_complex(want) then
    local size = math.max(finite_size(want.re), finite_size(want.im))
    return numbers_match(got.re, want.re, rule, size) and numbers_match(got.im, want.im, rule, size)
  end
  if type(got) ~= type(want) then return false end
  if type(want) == "number" then return numbers_match(got, want, rule, math.abs(want)) end
  if type(want) == "cdata" then return tostring(got):match("^-?%d+") == tostring(want):match("^-?%d+") end
  return got == want
end

local function describe(got, want)
  return (" got %s, want %s"):format(values.source(got):sub(1, 200), values.source(want):sub(1, 200))
end

--- Words for the first difference, or nil. `rule` is `{absolute=, relative=, signed_zeros=}`, each optional.
function expect.difference(got, want, rule)
  got, want = plain(got), plain(want)
  if type(want) ~= "table" or type(got) ~= "table" then
    return not elements_match(got, want, rule) and describe(got, want) or nil
  end
  if #got ~= #want then return (" length %d, want %d:"):format(#got, #want) .. describe(got, want) end
  for i = 1, #want do
    local difference = expect.difference(got[i], want[i], rule)
    if difference then return ("[%d]"):format(i) .. difference end
  end
end

local function compare(got, want, rule, label)
  local difference = expect.difference(got, want, rule)
  if difference then error((label or "value") .. difference, 3) end
end

--- Equal values. Zeros of either sign match.
function expect.equal(got, want, label)
  compare(got, want, {}, label)
end

--- Equal values, and zeros of the same sign.
function expect.identical(got, want, label)
  compare(got, want, { signed_zeros = true }, label)
end

--- Values within `tolerance * (1 + |want|)`.
function expect.close(got, want, tolerance, label)
  compare(got, want, { absolute = tolerance, relative = tolerance }, label)
end

--- `got` has the dtype and shape of `want`, which is `{dtype=, shape=, data=}` with flat data, and its values
--- by the `rule` of `expect.difference`.
function expect.tensor(got, want, rule, label)
  label = label or "tensor"
  compare(got:dtype(), want.dtype, {}, label .. ": dtype")
  compare(got:shape(), want.shape, {}, label .. ": shape")
  compare(got, values.nest(want.data, want.shape), rule or {}, label)
end

function expect.at_most(got, limit, label)
  if got ~= got or got > limit then error(("%s is %s, over %s"):format(label or "value", got, limit), 2) end
end

--- `f` raises an error table with this code and at least these fields. Returns the table.
function expect.error(code, fields, f)
  local ok, err = pcall(f)
  if ok then error("no error, want " .. code, 2) end
  if not mf.is_error(err) or err.code ~= code then
    error(("want %s, got %s %s"):format(code, mf.is_error(err) and err.code or type(err), tostring(err)), 2)
  end
  if type(err.message) ~= "string" or err.message == "" then error(code .. " has no message", 2) end
  for name, want in pairs(fields) do compare(err.fields[name], want, {}, code .. "." .. name) end
  return err
end

--- How far one counter of `mf.stats()` moves while `f` runs.
function expect.count(counter, f)
  local before = mf.stats()[counter]
  f()
  mf.sync()
  return mf.stats()[counter] - before
end

return expect
