-- Every public function, method and operator, given wrong values in every place, gives a result or an error table.
-- MOONFUSE_TEST_SEED and MOONFUSE_TEST_CALLS, the random calls for each sample, make a longer hunt.
local dlpack = require "support.dlpack"
local expect = require "support.expect"
local ffi = require "ffi"
local manners = require "support.wrong.manners"
local mf = require "moonfuse"
local props = require "support.wrong.props"
local public = require "support.public"
local samples = require "support.wrong.samples"
local shell = require "support.shell"
local sweep = require "support.wrong.sweep"
local values = require "support.wrong.values"

local SEED = tonumber(os.getenv("MOONFUSE_TEST_SEED")) or 1
local RANDOM_CALLS = tonumber(os.getenv("MOONFUSE_TEST_CALLS")) or 20
local MEMORY_LIMIT = 2 ^ 26

-- Where each kernel must be compiled, results are left lazy, and a share of the values is enough.
local IS_INTERPRETED = mf.device() == "cpu" and mf.config().jit == "off"
local WRONG = IS_INTERPRETED and values.all or values.common
local SHARE = IS_INTERPRETED and 1 or 0.25
local PLAINLY = IS_INTERPRETED and manners.evaluated or manners.lazily

local functions = {}
for name, value in pairs(public.values()) do functions[name] = type(value) == "function" and value or nil end

local function is_long(count)
  local number = (type(count) == "number" or type(count) == "cdata") and tonumber(count)
  return number and number > 3 and number <= 2 ^ 63
end

-- Some wrong values are right here, and ask for what would last.
local TAMED = {
  ["mf.config"] = function(options, ...)
    local before, folder = mf.config(), type(options) == "table" and rawget(options, "cache_dir")
    if type(folder) == "string" and folder:find("^%w") then options.cache_dir = props.names.folder .. "/" .. folder end
    mf.config(options, ...)
    mf.config(before)
  end,
  ["mf.set_device"] = function(...)
    local before = mf.device()
    mf.set_device(...)
    mf.set_device(before)
  end,
  ["mf.to_dlpack"] = function(...) dlpack.release(mf.to_dlpack(...)) end,
  ["kernel:launch"] = function(kernel, count, ...)
    return functions["kernel:launch"](kernel, is_long(count) and 2 or count, ...)
  end,
}

--- The common values, and each state of the objects that a sample has.
local function wrong_for(sample)
  local wrong = { unpack(WRONG) }
  for _, kind in ipairs(public.sorted_keys(public.objects)) do
    for _, value in ipairs(sample.source:find("%f[%w_]" .. kind .. "%f[^%w_(]") and values.of_kind(kind) or {}) do
      wrong[#wrong + 1] = value
    end
  end
  return wrong
end

local function hunt(target, share)
  math.randomseed(SEED)
  local places, wrong = sweep.places(target.f, target.sample), wrong_for(target.sample)
  for _, path in ipairs(places) do
    for _, value in ipairs(wrong) do
      if math.random() < (share or SHARE) then sweep.attempt(PLAINLY, target, { { path = path, value = value } }) end
    end
  end
  for _ = 1, places[1] and RANDOM_CALLS or 0 do
    sweep.attempt(PLAINLY, target, sweep.draw(places, wrong, 2, 3))
    if IS_INTERPRETED then
      sweep.attempt(manners.compiled, target, sweep.draw(places, wrong, 0, 2))
      sweep.attempt(manners.differentiated, target, sweep.draw(places, wrong, 0, 2))
    end
  end
end

-- These run a function of the script's, whose errors pass through.
local CALLS_BACK = { ["mf.scope"] = true, ["mf.profile"] = true, ["mf.timeit"] = true, ["compiled:into"] = true,
  ["compiled:prepare"] = true }

local OPERATORS = { "a + b", "a - b", "a * b", "a / b", "a % b", "a ^ b", "a .. b", "a == b", "a < b", "a <= b", "-a",
  "#a", "tostring(a)", "a(b)", "a[b]", "(function() a[b] = 1 end)()" }

local INDEXING = {
  "x, 1, 1", "x, { 1, 2 }, 1", "x, { 1, { 2 } }, 1", "x, { 1, { 1, 2 } }, v", "x, { { 2, 1, -1 } }, x", "x, mask, 1",
  "x, indices, x",
}

local function sample_of(source) return { source = source, make = props.compile(source) } end

--- Lua and the FFI refuse what has no metamethod, and ask the left operand first. `..` runs an argument's own.
local function is_not_ours(err)
  return type(err) == "string" and (err:find("^operator:") or err:find("an argument ran$"))
end

describe("wrong arguments give a result or an error table", function()
  setup(function()
    props.names.folder = shell.make_folder()
    io.output("/dev/null") -- for the plots
    mf.config { memory_limit = MEMORY_LIMIT }
  end)

  teardown(function()
    mf.config { memory_limit = 0 }
    io.output(io.stdout)
    shell.remove_folder(props.names.folder)
  end)

  after_each(function() expect.equal(mf.tensor { 1, 2 } + mf.tensor { 3, 4 }, { 4, 6 }) end)

  for _, name in ipairs(public.sorted_keys(functions)) do
    it("in " .. name, function()
      local f, list = TAMED[name] or functions[name], samples.of(name)
      assert(list[1], "add a sample to tests/support/wrong/samples.lua")
      for _, sample in ipairs(list) do
        f(sample.make())
        local count = select("#", sample.make())
        assert.equal(samples.arity(f, sample) or count, count, "the sample must have every argument")
        hunt { f = f, sample = sample, op = not CALLS_BACK[name] and name:match("[%w_]+$") }
      end
      if name:find("free$") or name:find("close$") then props.renew() end
    end)
  end

  for _, name in ipairs { "grad", "value_and_grad", "compile" } do
    it("in the function that mf." .. name .. " makes", function()
      hunt { f = function(...) return mf[name](props.names.total)(...) end, sample = sample_of("{ w = x }, 1") }
    end)
  end

  it("in what such a function returns", function()
    for _, name in ipairs { "grad", "compile", "scope", "profile", "timeit" } do
      hunt { sample = sample_of("one, { x }"), f = function(a, b)
        local made = mf[name](function() return a, b end)
        return (name == "grad" or name == "compile") and made(1)
      end }
    end
  end)

  it("in the shapes of a compiled function", function()
    local function f(shapes, ...) return mf.compile(props.names.total, { shapes = shapes })(...) end
    hunt { f = f, sample = sample_of("{ { w = { n, 2 } } }, { w = x }") }
    hunt { f = f, sample = sample_of("{ false, n }, x, 2") }
  end)

  it("in the geometry of a launch", function()
    local function f(geometry) return props.names.live.kernel:launch(geometry, 1, mf.ones(1), mf.ones(1)) end
    hunt { f = f, sample = sample_of("{ grid = { 1 }, block = { 1 }, shared = 0 }") }
  end)

  it("in reading and writing by index", function()
    for _, source in ipairs(INDEXING) do
      hunt { sample = sample_of(source), op = "index", f = function(x, key, value)
        if not mf.is_tensor(x) then return end
        x[key] = value
        return x
      end }
      hunt { sample = sample_of(source), op = "index", f = function(x, key) return mf.is_tensor(x) and x[key] end }
    end
  end)

  for _, kind in ipairs { "x", "n", unpack(public.sorted_keys(public.objects)) } do
    it("in the operators of " .. (({ x = "a tensor", n = "a variable" })[kind] or kind), function()
      local source = public.objects[kind] and "live." .. kind or kind
      local states = public.objects[kind] and values.of_kind(kind) or {}
      for _, operator in ipairs(OPERATORS) do
        local f = assert(loadstring(("local a, b = ... return (%s)"):format(operator), "=operator"))
        local target = { f = f, sample = sample_of(source .. ", " .. source), excuse = is_not_ours }
        local is_refused = is_not_ours(select(2, pcall(f, target.sample.make())))
        assert(public.objects[kind] or not is_refused, operator .. " has no metamethod")
        local function try(side, wrong)
          for _, value in ipairs(is_refused and {} or wrong) do
            sweep.attempt(PLAINLY, target, { { path = { side }, value = value } })
          end
        end
        try(1, states)
        try(1, operator:find("^a %S+ b$") and WRONG or {})
        try(2, operator:find("b") and WRONG or {})
      end
    end)
  end
end)

describe("the sweep", function()
  local function attempt(f) return pcall(hunt, { f = f, sample = sample_of("x, {}"), op = "zeros_like" }, 1) end

  it("reaches each option, and notices an error that is not a table", function()
    local _, complaint = attempt(function(x, options)
      local device = type(options) == "table" and rawget(options, "device")
      assert(type(device) ~= "number" or device == device, "NaN")
      return mf.zeros_like(x, options)
    end)
    assert.matches("with 2.device = 0 / 0 raised .*not an error table", complaint)
  end)

  it("can make each wrong value, so that no error comes from that", function()
    for _, value in ipairs(WRONG) do value.make() end
    for kind in pairs(public.objects) do
      for _, value in ipairs(values.of_kind(kind)) do assert.is_userdata(value.make()) end
    end
  end)

  it("notices an error that names another call", function()
    assert.matches("names another call", select(2, attempt(mf.ones_like)))
  end)
end)

describe("the ctype of a tensor", function()
  it("is refused like any other non-tensor, also once the call is compiled", function()
    local x = mf.ones(2)
    local operands, refusals, expected = { x, ffi.typeof(x) }, 0, 0
    assert.is_false(mf.is_tensor(operands[2]))
    for i = 1, 3000 do
      local is_ctype = i % 7 < 3
      local _, result = pcall(mf.add, x, operands[is_ctype and 2 or 1])
      if is_ctype then expected = expected + 1 end
      if mf.is_error(result) and result.code == "INVALID_ARGUMENT" then refusals = refusals + 1 end
    end
    assert.equal(expected, refusals)
  end)
end)
