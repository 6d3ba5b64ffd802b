local ffi = require "ffi"
local mf = require "moonfuse"
local child = require "support.child"
local expect = require "support.expect"

local function grid() return mf.tensor { { 1, 2, 3 }, { 4, 5, 6 } } end

local function next_line() return ("errors_spec.lua:%d"):format(debug.getinfo(2, "l").currentline + 1) end

local function caught(f, ...)
  local ok, err = pcall(f, ...)
  assert.is_false(ok)
  return err
end

describe("an error table", function()
  it("has a code, a message and plain fields", function()
    local err = caught(mf.matmul, mf.ones(2, 3), mf.ones(4, 5))
    assert.equal("MATMUL_SHAPE_MISMATCH", err.code)
    assert.matches("^matmul: .*%[2, 3%].*%[4, 5%]", err.message)
    assert.same({ op = "matmul", left = { 2, 3 }, right = { 4, 5 } }, err.fields)
  end)

  it("has axes and indices as the script wrote them", function()
    assert.same({ op = "sum", axis = -3, ndim = 2 }, caught(mf.sum, grid(), -3).fields)
    assert.same({ op = "index", index = 4, size = 3 }, caught(function() return grid()[{ 1, 4 }] end).fields)
  end)

  it("has only numbers, strings and tables as fields, whatever was passed", function()
    assert.equal("true", caught(mf.eye, true).fields.value)
    assert.equal("nil", caught(mf.eye).fields.value)
    assert.equal("a function", caught(mf.eye, print).fields.value)
    assert.equal("a tensor", caught(mf.eye, grid()).fields.value)
    assert.equal(2 ^ 63, caught(mf.eye, 0x8000000000000000ULL).fields.value)
  end)

  it("has an ordinary NaN for one whose bits LuaJIT would take for nil or a pointer", function()
    for _, bits in ipairs { 0xffffffffffffffffULL, 0xfffd800000000010ULL, 0xfffa000000000010ULL } do
      local logits = mf.from_pointer(ffi.new("uint64_t[1]", bits), { 1 }, { dtype = "f64" })
      local value = caught(mf.random.categorical, logits).fields.value
      assert(type(value) == "number" and value ~= value)
    end
  end)

  it("starts its text with the script's file and line", function()
    local x, lines, raised = grid(), {}, {}
    lines[1] = next_line()
    raised[1] = caught(function() local _ = x:reshape(7) end)
    lines[2] = next_line()
    raised[2] = caught(function() local _ = x + mf.ones(2) end)
    lines[3] = next_line()
    raised[3] = caught(function() x[9] = 1 end)
    lines[4] = next_line()
    raised[4] = select(2, pcall(mf.zeros, -1))
    for i, err in ipairs(raised) do
      assert.equal(("%s: %s: %s"):format(lines[i], err.code, err.message), tostring(err):match("errors_spec.*"))
      assert.matches("^stack traceback:\n[^\n]*" .. lines[i], err.traceback)
    end
  end)

  it("names a script that lies in a folder called moonfuse", function()
    local script = assert(loadstring("local mf = ...\nmf.zeros(-1)", "@moonfuse/demo.lua"))
    assert.matches("^moonfuse/demo.lua:2: ", tostring(caught(script, mf)))
  end)

  it("is raised inside a coroutine, even with no script frame", function()
    local ok, err = coroutine.resume(coroutine.create(mf.zeros), -1)
    assert.is_false(ok)
    assert.matches("INVALID_DIMENSION: zeros: ", tostring(err))
  end)

  it("concatenates on either side", function()
    local err = caught(mf.zeros, -1)
    assert.equal("<" .. tostring(err) .. ">", "<" .. err .. ">")
    assert.equal(tostring(err) .. "1", err .. 1)
  end)

  it("is recognised by mf.is_error, and nothing else is", function()
    assert.is_true(mf.is_error(caught(mf.zeros, -1)))
    for _, value in ipairs { "text", 1, grid(), { code = "INTERNAL", message = "", fields = {} } } do
      assert.is_false(mf.is_error(value))
    end
    assert.is_false(mf.is_error(nil))
  end)

  it("has a code that mf.errors describes", function()
    assert.matches("%a %a", mf.errors[caught(mf.zeros, -1).code])
    assert.is_string(mf.errors.INTERNAL)
    assert.is_nil(mf.errors.OK)
  end)

  it("is not changed by a later failure", function()
    local first = caught(mf.reshape, grid(), { 4, 2 })
    caught(mf.reshape, grid(), { 5, 5 })
    assert.same({ 4, 2 }, first.fields.target)
  end)
end)

describe("the op of an error", function()
  local calls = {
    zeros = function() return mf.zeros(-1) end,
    ones_like = function() return mf.ones_like(grid(), { dtype = "f128" }) end,
    tensor = function() return mf.tensor { grid(), mf.ones(2) } end,
    uniform = function() return mf.random.uniform(-1) end,
    rfft2 = function() return mf.fft.rfft2(mf.ones(4)) end,
    add = function() return grid() + mf.ones(2) end,
    pow = function() return "two" ^ grid() end,
    neg = function() return -grid():gt(1) end,
    add_ = function() return grid():add_(mf.ones(2)) end,
    index = function() grid()[1] = mf.ones(2) end,
    to = function() return grid():to("cuda:63") end,
    item = function() return grid():item() end,
    std = function() return grid():std(3) end,
    meshgrid = function() return mf.meshgrid(mf.ones(2), print) end,
    len = function() return #mf.tensor(1) end,
    call = function() return grid()(1, 2) end,
  }
  for op, f in pairs(calls) do
    it("is the call that the script made: " .. op, function()
      local err = caught(f)
      assert.equal(op, err.fields.op)
      assert.equal(op .. ": ", err.message:sub(1, #op + 2))
      assert.is_nil(err.message:match("^[%w_]+: [%w_]+: "))
    end)
  end
end)

describe("comparison operators", function()
  it("make == an identity between tensors", function()
    local x = grid()
    local same = x
    assert.is_true(x == same)
    assert.is_true(x ~= x:copy() and x ~= nil and x ~= "x" and x ~= false)
  end)

  it("point from == with a number to :eq()", function()
    for _, number in ipairs { 1, 1LL, 1i } do
      assert.matches(":eq()", caught(function() return grid() == number end).message, 1, true)
    end
    expect.error("INVALID_ARGUMENT", { op = "eq", value = 2 }, function() return 2 ~= grid() end)
  end)

  it("point from an ordering to its method", function()
    assert.matches(":lt()", caught(function() return grid() < grid() end).message, 1, true)
    assert.matches(":gt()", caught(function() return grid() > 1 end).message, 1, true)
    assert.matches(":le()", caught(function() return grid() <= 1 end).message, 1, true)
  end)
end)

describe("a failed call", function()
  it("releases the literals that it made", function()
    local x = grid()
    collectgarbage()
    local before = mf.stats()
    for _ = 1, 200 do
      caught(mf.where, { true, false }, x, { 1, 2, 3 })
      caught(mf.concat, { x, { { 1, 2, 3 } }, print })
    end
    assert.equal(before.graph_bytes, mf.stats().graph_bytes)
    assert.equal(before.bytes_in_use, mf.stats().bytes_in_use)
    assert.same({ 2, 3 }, x:shape())
  end)

  it("lets the errors of a timed function through unchanged", function()
    local thrown = {}
    assert.equal(thrown, caught(mf.timeit, function() error(thrown) end))
  end)
end)

describe("the module", function()
  it("gives nil for unknown names", function()
    assert.is_nil(mf.no_such_function)
    assert.is_nil(grid().no_such_method)
  end)

  it("has one function for a method and its mf form", function()
    for _, name in ipairs { "add", "sin", "sum", "reshape", "matmul", "eval", "device", "item", "add_", "take" } do
      assert.is_function(mf[name])
      assert.equal(mf[name], grid()[name])
    end
  end)

  it("can be loaded again, and keeps its tensors and errors", function()
    assert.equal("true\t3\ttrue", child.output [[
      local x, err = mf.ones(3), select(2, pcall(mf.zeros, -1))
      mf = nil
      for name in pairs(package.loaded) do
        if name:find("^moonfuse") then package.loaded[name] = nil end
      end
      collectgarbage()
      local reloaded = require "moonfuse"
      collectgarbage()
      print(reloaded.is_tensor(x), #reloaded.add(x, reloaded.ones(3)), reloaded.is_error(err))
    ]])
  end)

  it("has a version", function() assert.matches("^%d+%.%d+%.%d+$", mf.version) end)
end)
