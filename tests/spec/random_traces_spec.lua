-- Random programs over symbolic shapes, with writes. One trace must do at every size what the plain code does.
local mf = require "moonfuse"
local expect = require "support.expect"

local FIRST = tonumber(os.getenv("MOONFUSE_TEST_SEED") or 1)
local PROGRAMS = tonumber(os.getenv("MOONFUSE_TEST_GRAPHS") or 4)
local STEPS, MOST_ELEMENTS = 14, 20000

--- The key for a range or an index on one axis.
local function on_axis(axis, entry)
  local key = {}
  for d = 1, axis do key[d] = d == axis and entry or {} end
  return key
end

local function range(x, axis, r, v)
  local size = x:size(axis)
  local ranges = { { 2, size }, { 1, size - 1 }, { size, 1, -1 }, { 1, v.m + 1 }, { v.m + 1, v.m + 2 }, v.m + 1, -1, 1 }
  return ranges[r % #ranges + 1]
end

-- Each takes two tensors, an axis of the first, a random whole number and the variables. Those that a trace refuses
-- are left out of the program. Values stay whole and small, so every order of addition gives the same result.
local OPS = {
  function(x, y) return (x + y) % 7 end,
  function(x, y, _, _, v) return (x:sum() * y + v.m) % 5 end,
  function(x, _, axis) return x:sum(axis) % 11 end,
  function(x, _, axis) return (x - x:sum(axis, { keepdim = true })) % 7 end,
  function(x, _, axis) return x:cumsum(axis) % 7 end,
  function(x, _, axis) return x:transpose(1, axis) end,
  function(x) return x:flatten() end,
  function(x, y) return x:reshape(y:shape()) end,
  function(x, _, axis) return x:reshape(-1, x:size(axis)):t() end,
  function(x, _, axis) return x:flip(axis) end,
  function(x, _, axis, r, v) return x:roll(r % 2 == 0 and r % 9 - 4 or v.m, axis) end,
  function(x, _, axis, r, v) return x[on_axis(axis, range(x, axis, r, v))] end,
  function(x, y, axis) return mf.concat({ x, y, x }, axis) end,
  function(x, _, axis) return mf.stack({ x, -x }, axis) end,
  function(x, _, _, r, v) return x:pad { r % 2, v.m } end,
  function(x, _, _, r) return x:pad({ 1, r % 3 }, { mode = r % 2 == 0 and "edge" or "wrap" }) end,
  function(x, _, _, _, v) return x:unsqueeze(1):expand { v.n, unpack(x:shape()) } end,
  function(x) return x:tile(2) end,
  function(x, y) return x:matmul(y:t()) % 7 end,
  function(x, _, axis) return x:take(mf.range(x:size(axis), 1, -1, { dtype = "i64" }), axis) end,
  function(x) return x:copy() end,
  function(x, y) return x:assign_((x + y:sum()) % 7) end,
  function(x, y) return x:assign_(y) end,
  function(x, _, axis, r, v)
    local key = on_axis(axis, range(x, axis, r, v))
    x[key] = (x[key] * 2 + 1) % 7
    return x
  end,
  function(x, y, axis, r, v)
    x[on_axis(axis, range(x, axis, r, v))] = y:sum() % 7
    return x
  end,
}

local function data(...)
  local count = 1
  for _, size in ipairs { ... } do count = count * size end
  return (mf.range(1, count) * 5 % 7):reshape { ... }:eval()
end

--- Applies one step to the values so far. An index of one element is a tensor only in a trace, so it is made one.
local function apply(step, values, variables)
  local x = values[step.x]
  local result = OPS[step.op](x, values[step.y], step.r % math.max(x:ndim(), 1) + 1, step.r, variables)
  return mf.is_tensor(result) and result:copy() or mf.tensor(result)
end

local function is_modest(x, n, m)
  local count = assert(loadstring("local n, m = ... return " .. tostring(x:numel())))(n, m)
  return count <= MOST_ELEMENTS and x:ndim() <= 5
end

local function last_three(values) return values[#values], values[#values - 1], values[#values - 2] end

local function check_program(seed)
  math.randomseed(seed)
  local least, steps, captured = seed % 3, {}, data(24, 3)
  local variables = { n = mf.variable("n", least, 12), m = mf.variable("m", 0, 5) }
  local compiled = mf.compile(function(a, b)
    local values = { a, b, captured }
    while #steps < STEPS do
      local step = { op = math.random(#OPS), x = math.random(#values), y = math.random(#values), r = math.random(999) }
      local succeeded, result = pcall(apply, step, values, variables)
      assert(succeeded or (mf.is_error(result) and result.code ~= "INTERNAL"), tostring(result))
      if succeeded then
        steps[#steps + 1], values[#values + 1] = step, is_modest(result, 12, 5) and result or a
        step.is_dropped = not rawequal(values[#values], result)
      end
    end
    return last_three(values)
  end, { shapes = { { variables.n, 3 }, { 3, variables.n }, variables.m } })

  for _, sizes in ipairs { { 9, 1 }, { least, 0 }, { 12, 5 }, { 1 + least, 0 }, { 5, 2 }, { least, 3 } } do
    local n, m = unpack(sizes)
    local a, b, values = data(n, 3), data(3, n), { data(n, 3), data(3, n), captured:copy() }
    local before = captured:totable()
    local outcome = { pcall(compiled, a, b, m) }
    local is_plain, failure = pcall(function()
      for _, step in ipairs(steps) do
        local result = apply(step, values, { n = n, m = m })
        values[#values + 1] = step.is_dropped and values[1] or result
      end
    end)
    local where = ("program %d at n=%d, m=%d"):format(seed, n, m)
    if not outcome[1] then
      -- Only a trace's ranges may be empty, and only plain code lets one run further backwards.
      assert(not is_plain or outcome[2].code == "INDEX_OUT_OF_BOUNDS", where .. ": " .. tostring(outcome[2]))
      expect.equal(captured, before, where)
    elseif is_plain then
      local got = { a, b, captured, unpack(outcome, 2) }
      local wanted = { values[1], values[2], values[3], last_three(values) }
      for i = 1, 6 do
        assert.same(wanted[i]:shape(), got[i]:shape(), where)
        expect.equal(got[i], wanted[i]:totable(), where .. ", tensor " .. i)
      end
    else
      assert(failure.code == "INDEX_OUT_OF_BOUNDS" or failure.code == "RESHAPE_MISMATCH", where .. ": " .. failure)
    end
  end
end

describe("random traces match the plain code:", function()
  for seed = FIRST, FIRST + PROGRAMS - 1 do
    it("program " .. seed, function() check_program(seed) end)
  end
end)
