-- Runs the cases in tests/fixtures. A file is a list of named groups, and a case is {call, arguments, rule, result}.
local dtypes = require "support.dtypes"
local expect = require "support.expect"
local mf = require "moonfuse"
local values = require "support.values"

local fixtures = {}

local folder = debug.getinfo(1, "S").source:match("^@(.*)support/fixtures%.lua$") .. "fixtures/"

function fixtures.load(name)
  return dofile(folder .. name .. ".lua")
end

--- Floats come with just the digits that their dtype needs, and complex numbers as two of those.
function fixtures.describe_tensor(dtype, shape, written)
  local info, data = dtypes.info[dtype], {}
  for i = 1, values.numel(shape) do
    if info.kind == "complex" then
      data[i] = values.complex(dtypes.round(written[2 * i - 1], info.part), dtypes.round(written[2 * i], info.part))
    else
      data[i] = info.kind == "float" and dtypes.round(written[i], dtype) or written[i]
    end
  end
  return { dtype = dtype, shape = shape, data = data }
end

local function largest_finite(data)
  local largest = 0
  for _, value in ipairs(data) do
    local size = values.is_complex(value) and math.abs(value.re) + math.abs(value.im) or math.abs(value)
    if size < math.huge then largest = math.max(largest, size) end
  end
  return largest
end

local rules = {}

function rules.identical() return { signed_zeros = true } end

function rules.equal() return {} end

-- A few last places of each element. Halves are computed in f32, so they are off by one at most.
function rules.rounded(want)
  local info = dtypes.info[want.dtype]
  local places = dtypes.is_half(want.dtype) and 1 or (info.kind == "complex" and 16 or 4)
  return { relative = places * info.epsilon, absolute = places * 2 ^ info.lowest, signed_zeros = info.kind == "float" }
end

-- A few last places of the largest element, since terms may cancel.
function rules.accumulated(want)
  local epsilon = dtypes.info[want.dtype].epsilon
  local accumulator = math.min(epsilon, dtypes.info.f32.epsilon)
  return { relative = epsilon, absolute = 8 * accumulator * largest_finite(want.data) }
end

local function make_tensor(description)
  local options = { dtype = description.dtype }
  if #description.data == 0 then return mf.zeros(description.shape, options) end
  return mf.tensor(values.nest(description.data, description.shape), options)
end

-- Copies arguments, with `replace(description)` in place of each tensor.
local function map_tensors(argument, replace)
  if type(argument) ~= "table" then return argument end
  if argument.data then return replace(argument) end
  local copy = {}
  for key, entry in pairs(argument) do copy[key] = map_tensors(entry, replace) end
  return copy
end

local operators = {}

function operators.index(x, key) return x[key] end

function operators.assign(x, key, value)
  local target = x:copy()
  target[key] = value
  return target
end

local function find_call(name)
  local group, member = name:match("^(%w+)%.(.*)")
  return operators[name] or group and mf[group][member] or mf[name]
end

local function label(case)
  local function summary(description) return description.dtype .. values.source(description.shape) end
  return case[1] .. values.source(map_tensors(case[2], summary)):gsub('"', "")
end

local function check_group(group)
  local made, results, failures = {}, {}, {}
  local function tensor_for(description)
    made[description] = made[description] or make_tensor(description)
    return made[description]
  end
  local function attempt(case, f)
    local ok, err = pcall(f)
    if not ok then failures[#failures + 1] = label(case) .. ": " .. tostring(err) end
  end

  local pending = {}
  for i, case in ipairs(group) do
    attempt(case, function() results[i] = assert(find_call(case[1])(unpack(map_tensors(case[2], tensor_for)))) end)
    pending[#pending + 1] = results[i]
  end
  mf.eval(pending)
  for i, case in ipairs(group) do
    if results[i] then
      attempt(case, function() expect.tensor(results[i], case[4], rules[case[3]](case[4]), "result") end)
    end
  end
  if #failures > 0 then error(table.concat(failures, "\n"), 0) end
end

--- Declares one test for each group of a file, with busted's `it`.
function fixtures.declare(it, name)
  for _, group in ipairs(fixtures.load(name)) do
    it(group.name, function() check_group(group) end)
  end
end

return fixtures
