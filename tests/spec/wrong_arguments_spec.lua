-- Every public function and operator, called with wrong values in every position, gives a result or an error table.
local ffi = require "ffi"
local mf = require "moonfuse"
local expect = require "support.expect"
local shell = require "support.shell"

local SEED, RANDOM_CALLS = 20240229, 150

local function pack(...) return { n = select("#", ...), ... } end

local function throw() error("a metamethod of an argument ran") end

local function cyclic()
  local list = {}
  list[1], list[2] = list, list
  return list
end

local TRAPS = { __index = throw, __eq = throw, __lt = throw, __len = throw, __tostring = throw, __concat = throw }

-- No string here names a file or a folder that could be created.
local WRONG = pack(
  nil, false, 0, -1, 1.5, 0 / 0, math.huge, -math.huge, 2 ^ 31, 2 ^ 53, 2 ^ 62, 2 ^ 63, -2 ^ 63, 1e300,
  0x7fffffffffffffffLL, -0x7fffffffffffffffLL - 1, 0xffffffffffffffffULL, 2i,
  "", "cpu\0", "/dev/null/%s{}", ("x"):rep(5000),
  print, coroutine.create(print), io.stdout, newproxy(),
  ffi.new("void *"), ffi.new("double[2]"), ffi.new("int", 1), ffi.typeof("int64_t"), ffi.typeof("complex"),
  ffi.metatype("struct { int trap; }", TRAPS)(), ffi.typeof(mf.ones(1)), ffi.typeof(mf.ones(1))(),
  {}, { {} }, { 0 }, { 1.5 }, { 1, 1 }, { -2 ^ 63 }, { 2 ^ 62, 2 ^ 62 }, { { -2 ^ 63, 2 ^ 62 } }, { { 1, 2, 0 } },
  { { 1, 2, -2 ^ 63 } }, { 1, nil, 2 }, { 1, { 2 } }, { "1" }, { unknown = 1 }, { [print] = 1 },
  { 1, 2, 3, 4, 5, 6, 7, 8, 9 }, cyclic(), setmetatable({}, TRAPS), setmetatable({ 1 }, TRAPS)
)

local OPTION_KEYS = {
  "dtype", "device", "keepdim", "promote", "ddof", "p", "rtol", "atol", "mode", "value", "low", "high", "mean",
  "std", "n", "axis", "norm", "shape", "axes", "target", "threads", "memory_limit", "cache_dir", "jit", "tf32",
  "gc", "errors",
}

local OPTIONS = setmetatable({}, { __tostring = function() return "options" end })
local saved_stem = os.tmpname()
local saved_path = saved_stem .. ".npy"

--- Lists of arguments, of which every function accepts at least one. The tensors are new, since calls may write.
local function plausible_calls()
  local x, integers = mf.tensor { { 1, 2 }, { 3, 4 } }, mf.tensor({ { 1, 2 }, { 2, 1 } }, { dtype = "i64" })
  return {
    pack(x, 1, 1, 2, 1), pack(x, integers, x, 1), pack(1, 4, 1, OPTIONS), pack(x, integers, 1), pack(x, 1, 2),
    pack(x:gt(1), x, x), pack(x, 1, OPTIONS), pack({ 2 }, 1, OPTIONS), pack(4, 1, OPTIONS), pack(x, { 2, 1 }),
    pack(x, { 2, 2 }), pack(x, OPTIONS), pack({ 2 }, OPTIONS), pack(2, OPTIONS), pack({ x, x }, 1), pack(x, x),
    pack(x, 1), pack(integers, integers), pack(x, "f32"), pack(x, mf.device()), pack(saved_path, x),
    pack(mf.ones(2), mf.ones(2)), pack(x), pack(integers), pack(mf.tensor(1)), pack(mf.device()), pack(os.clock),
    pack(OPTIONS), pack(1), pack(),
  }
end

-- For functions that none of those lists suits, each file of support/plausible returns
-- { option_keys = {...}, calls = { [name] = function(OPTIONS) return arguments end } }.
local special_calls = {}
do
  local folder = package.searchpath("support.expect", package.path):gsub("expect%.lua$", "plausible")
  for _, file in ipairs(shell.list(folder)) do
    local samples = require("support.plausible." .. file:gsub("%.lua$", ""))
    for _, key in ipairs(samples.option_keys) do OPTION_KEYS[#OPTION_KEYS + 1] = key end
    for name, arguments in pairs(samples.calls) do special_calls[name] = arguments end
  end
end

local function public_functions()
  local functions = {}
  local function collect(prefix, group)
    for name, value in pairs(group) do
      if type(value) == "function" then functions[prefix .. name] = value end
      if type(value) == "table" then collect(prefix .. name .. ".", value) end
    end
  end
  collect("mf.", mf)
  local settings = mf.config()
  functions["mf.config"] = function(...)
    mf.config(...)
    mf.config(settings)
  end
  -- A function that returns at once is timed a thousand times, so the only one among the values is left out.
  functions["mf.timeit"] = function(f, ...) return mf.timeit(not rawequal(f, print) and f or nil, ...) end
  for _, name in ipairs { "scope", "profile" } do
    functions["mf." .. name] = function(f, ...) return mf[name](not rawequal(f, print) and f or nil, ...) end
  end
  return functions
end

local function show(values)
  local parts = {}
  for i = 1, values.n do
    local printable, text = pcall(tostring, mf.is_tensor(values[i]) and "tensor" or values[i])
    parts[i] = printable and text:sub(1, 40) or type(values[i])
  end
  return table.concat(parts, ", ")
end

--- Whether the call succeeded. If not, it must have raised an error table for the caller's mistake.
local function attempt(f, values)
  local ok, err = pcall(f, unpack(values, 1, values.n))
  if ok then return true end
  if not (mf.is_error(err) and mf.errors[err.code] and err.code ~= "INTERNAL") then
    error(("(%s) raised: %s"):format(show(values), tostring(err)), 0)
  end
  for name, value in pairs(err.fields) do
    if not ({ number = true, string = true, table = true })[type(value)] then
      error(("(%s) gave a %s in the field %s"):format(show(values), type(value), name), 0)
    end
  end
  return false
end

local function replaced(values, position, value)
  local copy = pack(unpack(values, 1, math.max(values.n, position)))
  copy[position] = value
  return copy
end

local function sweep_positions(f, values)
  for position = 1, values.n + 1 do
    for i = 1, WRONG.n do attempt(f, replaced(values, position, WRONG[i])) end
  end
end

local function sweep_options(f, values)
  for _, key in ipairs(OPTION_KEYS) do
    local _, err = pcall(f, unpack(replaced(values, values.n, { [key] = print }), 1, values.n))
    local is_known = mf.is_error(err) and not (err.fields.expected or ""):find("options")
    for i = 1, is_known and WRONG.n or 0 do attempt(f, replaced(values, values.n, { [key] = WRONG[i] })) end
  end
end

local function sweep_at_random(f, values)
  for _ = 1, RANDOM_CALLS do
    local mixed = values
    for _ = 1, 2 do mixed = replaced(mixed, math.random(values.n + 1), WRONG[math.random(WRONG.n)]) end
    attempt(f, mixed)
  end
end

local function sweep(name, f)
  math.randomseed(SEED)
  for _, values in ipairs(special_calls[name] and { pack(special_calls[name](OPTIONS)) } or plausible_calls()) do
    if attempt(f, values) then
      sweep_positions(f, values)
      if rawequal(values[values.n], OPTIONS) then sweep_options(f, values) end
      return sweep_at_random(f, values)
    end
  end
  error("none of the plausible calls is accepted, so add one")
end

local function expect_work_goes_on() expect.equal(mf.tensor { 1, 2 } + mf.tensor { 3, 4 }, { 4, 6 }) end

describe("wrong arguments", function()
  -- Plots go to the default output.
  setup(function() io.output("/dev/null") end)
  teardown(function()
    io.output(io.stdout)
    os.remove(saved_path)
    os.remove(saved_stem)
  end)

  local functions, names = public_functions(), {}
  for name in pairs(functions) do names[#names + 1] = name end
  table.sort(names)

  for _, name in ipairs(names) do
    it("give a result or an error table in " .. name, function()
      sweep(name, functions[name])
      expect_work_goes_on()
    end)
  end

  for source in ([[
    return x + v; return v - x; return x * v; return v / x; return x % v; return v ^ x; return x < v; return v <= x;
    return x == v; return x[v]; return x[{v}]; return x[{1, v}]; return x[{{v}}]; return x[{{1, v}}];
    return x[{{1, 2, v}}]; x[v] = 1; x[{{v, v, v}}] = 1; x[1] = v; x[{1, 1}] = v; x[x:gt(1)] = v;
  ]]):gmatch("%s*([^;]+);") do
    it("give a result or an error table in " .. source, function()
      local operator = assert(loadstring("local x, v = ... " .. source))
      local on_the_left = source:find("^return v")
      for i = 1, WRONG.n do
        -- Lua asks the left operand first, so one with metamethods of its own never reaches the tensor's.
        local value = WRONG[i]
        local decides = type(value) == "cdata" or rawequal(getmetatable(value), TRAPS)
        if not (on_the_left and decides) then attempt(operator, pack(mf.tensor { { 1, 2 }, { 3, 4 } }, value)) end
      end
      expect_work_goes_on()
    end)
  end
end)

describe("the ctype of a tensor", function()
  it("is refused like any other non-tensor, also once the call is compiled", function()
    local x = mf.ones(2)
    local values, refusals, expected = { x, ffi.typeof(x) }, 0, 0
    assert.is_false(mf.is_tensor(values[2]))
    for i = 1, 3000 do
      local is_ctype = i % 7 < 3
      local _, result = pcall(mf.add, x, values[is_ctype and 2 or 1])
      if is_ctype then expected = expected + 1 end
      if mf.is_error(result) and result.code == "INVALID_ARGUMENT" then refusals = refusals + 1 end
    end
    assert.equal(expected, refusals)
  end)
end)
