-- What goes wrong in defining, compiling and launching a custom kernel.
local expect = require "support.expect"
local ffi = require "ffi"
local mf = require "moonfuse"

local saxpy = mf.kernel{
  name = "saxpy", params = "float a, const float *x, float *y", body = "y[i] = a * x[i] + y[i];",
}

local function define(params) return mf.kernel{ name = "k", params = params, body = "" } end

describe("the definition of a kernel", function()
  it("takes C's ways of writing parameters", function()
    for _, params in ipairs{
      "", " void ", "float*x", "float const * const __restrict__ x,\n\tunsigned long long int k", "const int half",
    } do
      assert.equal("kernel k", tostring(define(params)))
    end
  end)

  it("names the parameter that it cannot parse", function()
    for _, wrong in ipairs{
      "float", "x", "float *", "float **x", "float x[]", "float x y", "float &x", "void *x", "float4 *x", "float 2x",
      "long double x", "float x = 1", "const x", "float int", "unsigned int", "float *const", "float mf_x", "int n",
      "int i", "double a", "", "float x;", "float \195\169", "/* c */ int x", "volatile int *x",
      ("long "):rep(9) .. "x",
    } do
      expect.error("INVALID_ARGUMENT", { op = "kernel", param = "params", value = wrong }, function()
        define("float a, " .. wrong .. " , int z")
      end)
    end
    expect.error("INVALID_ARGUMENT", { param = "params", value = "" }, function() define("float a,") end)
  end)

  it("accepts or refuses any jumble of tokens", function()
    local tokens = {
      "float", "int", "long", "unsigned", "const", "restrict", "*", ",", " ", " ", " ", "x", "y", "\200",
    }
    local accepted = 0
    math.randomseed(4)
    for _ = 1, 5000 do
      local parts = {}
      for i = 1, math.random(8) do parts[i] = tokens[math.random(#tokens)] end
      local ok, err = pcall(define, table.concat(parts))
      assert(ok or err.fields.param == "params", err)
      accepted = accepted + (ok and 1 or 0)
    end
    assert.is_true(accepted > 20 and accepted < 1000)
  end)

  it("has limits", function()
    local params = {}
    for i = 1, 65 do params[i] = "mf_c128 z" .. i end
    define(table.concat(params, ",", 1, 64))
    expect.error("LIMIT_EXCEEDED", { limit = 64, actual = 65 }, function() define(table.concat(params, ",")) end)
    define("int " .. ("x"):rep(63))
    expect.error("LIMIT_EXCEEDED", { limit = 63, actual = 64 }, function() define("int " .. ("x"):rep(64)) end)
    expect.error("LIMIT_EXCEEDED", { limit = 63 }, function()
      mf.kernel{ name = ("k"):rep(64), params = "", body = "" }
    end)
    expect.error("LIMIT_EXCEEDED", { limit = 2 ^ 20 }, function()
      mf.kernel{ name = "k", params = "", body = (";"):rep(2 ^ 20 + 1) }
    end)
  end)

  it("needs a name, params, and a body or CUDA source", function()
    for _, case in ipairs{
      { "name", { params = "", body = "" } }, { "name", { name = "two words", params = "", body = "" } },
      { "name", { name = "", params = "", cuda = "" } }, { "name", { name = "k();", params = "", cuda = "" } },
      { "params", { name = "k", body = "" } }, { "body", { name = "k", params = "" } },
      { "body", { name = "k", params = "", body = "\0" } }, { "header", { name = "k", params = "", header = 1 } },
      { "source", { name = "k", params = "", source = "" } },
    } do
      expect.error("INVALID_ARGUMENT", { op = "kernel", param = case[1] }, function() mf.kernel(case[2]) end)
    end
  end)
end)

describe("a launch is refused", function()
  local x, y
  before_each(function() x, y = mf.tensor{ 1, 2, 3 }, mf.tensor{ 4, 5, 6 } end)
  after_each(function() expect.equal(y, { 4, 5, 6 }) end)

  local function refused(code, fields, ...)
    local count, list = select("#", ...), { ... }
    fields.op = "launch"
    return expect.error(code, fields, function() saxpy:launch(unpack(list, 1, count)) end)
  end

  it("for an extent that is empty, or not the kernel's kind", function()
    refused("INVALID_LAUNCH", { reason = "n must be at least 1" }, 0, 2, x, y)
    refused("INVALID_LAUNCH", { reason = "n must be at least 1" }, -1, 2, x, y)
    refused("INTEGER_CONVERSION", { param = "n", value = 1.5 }, 1.5, 2, x, y)
    refused("INVALID_ARGUMENT", { param = "n" }, x, y)
    assert.matches("takes a count", refused("INVALID_LAUNCH", {}, { grid = 1, block = 3 }, 2, x, y).fields.reason)
  end)

  it("for the wrong number of arguments", function()
    refused("INVALID_ARGUMENT", { param = "arguments", value = 2, expected = "3 arguments" }, 3, x, y)
    refused("INVALID_ARGUMENT", { param = "arguments", value = 4 }, 3, 2, x, y, y)
    refused("INVALID_ARGUMENT", { param = "arguments", value = 2 }, 3, 2, x, { stream = mf.stream() })
    refused("INVALID_ARGUMENT", { param = "x" }, 3, 2, nil, y)
    refused("INVALID_ARGUMENT", { param = "streams" }, 3, 2, x, y, { streams = 1 })
    refused("INVALID_ARGUMENT", { param = "stream" }, 3, 2, x, y, { stream = 1 })
  end)

  it("for a scalar in place of a pointer, and the reverse", function()
    refused("INVALID_ARGUMENT", { param = "a", value = "a tensor", expected = "a number" }, 3, x, x, y)
    refused("INVALID_ARGUMENT", { param = "a", value = "a buffer" }, 3, mf.buffer(1, "f32"), x, y)
    refused("INVALID_ARGUMENT", { param = "x", value = 7, expected = "a tensor or a buffer" }, 3, 2, 7, y)
    refused("INVALID_ARGUMENT", { param = "y", value = "a list" }, 3, 2, x, { 1, 2, 3 })
    refused("INVALID_ARGUMENT", { param = "y" }, 3, 2, x, { x, x })
  end)

  it("for the wrong dtype", function()
    refused("TYPE_MISMATCH", { operand = "x", expected = "f32", actual = "f64" }, 3, 2, x:astype("f64"), y)
    refused("TYPE_MISMATCH", { operand = "y", expected = "f32", actual = "i32" }, 3, 2, x, mf.buffer(3, "i32"))
    refused("TYPE_MISMATCH", { operand = "a", expected = "f32", actual = "c128" }, 3, 2i, x, y)
  end)

  it("for a number that an integer parameter cannot hold", function()
    local kernel = define("int k, uint8_t b")
    for _, k in ipairs{ 1.5, 2 ^ 31, math.huge } do
      expect.error("INTEGER_CONVERSION", { param = "k", value = k }, function() kernel:launch(1, k, 0) end)
    end
    expect.error("INTEGER_CONVERSION", { param = "b", value = -1 }, function() kernel:launch(1, 0, -1LL) end)
  end)

  it("for what belongs to another context, or has been freed", function()
    local context = mf.context{ device = mf.device() }
    local others = { mf.ones({ 3 }, { device = context }), mf.buffer(3, "f32", { device = context }) }
    local devices = { expected = mf.device(), actual = mf.device() }
    for _, other in ipairs(others) do refused("DEVICE_MISMATCH", devices, 3, 2, other, y) end
    refused("DEVICE_MISMATCH", devices, 3, 2, x, y, { stream = mf.stream{ device = context } })
    context:close()
    for _, other in ipairs(others) do
      refused("USE_AFTER_FREE", {}, 3, 2, other, y)
      refused("USE_AFTER_FREE", {}, 3, 2, x, other)
    end
    x:free()
    refused("USE_AFTER_FREE", {}, 3, 2, x, y)
    local kernel = define("")
    kernel:free()
    expect.error("USE_AFTER_FREE", { op = "launch" }, function() kernel:launch(1) end)
  end)

  it("for a tensor that a gradient is being taken through, unless that is stopped", function()
    local function loss(cut, is_written)
      return function(w)
        local doubled, scale = cut(w * 2), mf.zeros(3)
        if is_written then saxpy:launch(3, 1, x, doubled[{ {} }]) else saxpy:launch(3, 1, doubled, scale) end
        return (w * scale):sum()
      end
    end
    for _, is_written in ipairs{ false, true } do
      local err = expect.error("UNSUPPORTED", { op = "launch" }, function() mf.grad(loss(mf.copy, is_written))(x) end)
      assert.matches("through " .. (is_written and "y" or "x") .. "; .*stop_gradient", err.fields.reason)
    end
    expect.equal(mf.grad(loss(mf.stop_gradient))(x), { 2, 4, 6 })
  end)

  it("for a value of any other kind, in any place", function()
    local wrong = {
      "1", print, io.stdout, newproxy(), ffi.new("void *"), ffi.typeof(x), ffi.new("float[3]"), { "1" }, { 1, { 2 } },
      { unknown = 1 }, { [print] = 1 }, saxpy, mf.stream(),
    }
    for _, value in ipairs(wrong) do
      for position = 1, 6 do
        local list = { saxpy, 3, 2, x, y }
        list[position] = value
        local ok, err = pcall(saxpy.launch, unpack(list))
        assert((position == 1 and ok and rawequal(value, saxpy)) or (mf.is_error(err) and err.fields.op == "launch"))
        if ok then y:assign_{ 4, 5, 6 } end
      end
      expect.error("INVALID_ARGUMENT", { op = "prepare" }, function() saxpy:prepare{ device = value } end)
    end
  end)
end)

describe("COMPILE_FAILED", function()
  local function log_of(definition)
    definition.name, definition.params = "bad", definition.params or "const float *x, float *y"
    local y = mf.tensor{ 1 }
    local err = expect.error("COMPILE_FAILED", { op = "launch", kernel = "bad" }, function()
      mf.kernel(definition):launch(1, y, y)
    end)
    expect.equal(y, { 1 })
    assert.matches("^launch: kernel bad did not compile: ", err.message)
    assert.not_matches("mf_body", err.fields.log)
    return err.fields.log
  end

  it("shows each error at the user's own line, and nothing else", function()
    local log = log_of{
      header = "static float f(float x) {\n  return x * missing_scale;\n}",
      body = "float unused;\n\n  y[i] = missing_value;\ny[i] = 0;",
    }
    assert.matches("^header:2: error: [^\n]*missing_scale[^\n]*\n    return x %* missing_scale;\n" ..
      "body:3: error: [^\n]*missing_value[^\n]*\n    y%[i%] = missing_value;$", log)
  end)

  it("is the answer on every device to what C would only warn of", function()
    local log = log_of{ body = "y[i] = unknown(1);\nfloat *p = x;\ndouble *q = y;\nx[i] = 1;\nmf_atomic_add(x, 1);" }
    for line = 1, 5 do assert.matches("body:" .. line .. ": error: ", log) end
  end)

  it("stays within the body when a brace is missing", function()
    assert.matches("^body:2: error: ", log_of{ body = "if (i) {\n  y[i] = 1;\n" })
  end)

  it("names a function that is declared but not defined", function()
    assert.matches("^[^/]*nowhere[^/]*$", log_of{ header = "float nowhere(void);", body = "y[i] = nowhere();" })
  end)

  it("comes from prepare too, and again at each try", function()
    local kernel = mf.kernel{ name = "bad", params = "float while", body = "" }
    for _ = 1, 2 do
      local err = expect.error("COMPILE_FAILED", { op = "prepare", kernel = "bad" }, function() kernel:prepare() end)
      assert.matches("^params: error: ", err.fields.log)
    end
  end)
end)
