-- When each value of `jit` starts the C compiler. Every case is a new process with an empty disk cache.
local child = require "support.child"
local jit = require "support.jit"
local shell = require "support.shell"

local PRELUDE = [[
local function compiles() return mf.stats().compiles end
local function small() return (mf.tensor { 1, 2, 3, 4, 5 } * 3 - 1):sum():item() end
-- Its work grows with the count; 2^23 takes about a tenth of a second.
local function heavy(count) return mf.range(1, count):sin():cos():exp():tanh():erf():sin():max():item() end
local function doubler() return mf.compile(function(x) return x * 2 end) end
local function code_of(f) return select(2, pcall(f)).code end
local function custom() mf.kernel { name = "zero", params = "float *x", body = "x[i] = 0;" }:prepare() end
]]

describe("jit", function()
  local folder
  before_each(function() folder = shell.make_folder() end)
  after_each(function() shell.remove_folder(folder) end)

  local function run(environment, code)
    local common = "MOONFUSE_DEVICE=cpu MOONFUSE_JIT= MOONFUSE_CACHE_DIR=" .. shell.quote(folder .. "/cache")
    return (child.output(PRELUDE .. code, common .. " " .. environment):gsub("%s+", " "))
  end

  describe("with no compiler on the machine", function()
    local NONE = "PATH= MOONFUSE_CC="

    it("interprets everything by default", function()
      assert.equal("40 true 6 0", run(NONE, [[
        print(small(), heavy(2 ^ 23) > 0.5, doubler()(mf.tensor { 1, 2 }):sum():item(), compiles())]]))
    end)

    it("says why a custom kernel cannot run", function()
      assert.matches("no C compiler was found", run(NONE, "print(select(2, pcall(custom)))"))
    end)

    it('fails under "wait", and recovers when that is changed', function()
      assert.equal("DEVICE_UNAVAILABLE 0 40", run(NONE .. " MOONFUSE_JIT=wait", [[
        print(code_of(small), mf.stats().kernels)
        mf.config { jit = "auto" }
        print(small())]]))
    end)
  end)

  describe("with a broken compiler", function()
    local function broken()
      shell.write(folder .. "/cc", "#!/bin/sh\necho 'cc: it is broken' >&2\nexit 1\n")
      assert.equal(0, shell.run("chmod +x " .. shell.quote(folder .. "/cc")).status)
      return "MOONFUSE_CC=" .. shell.quote(folder .. "/cc")
    end

    it("interprets, tries each kernel once, and soon stops trying", function()
      assert.equal("true true 1 2 3 3 3", run(broken(), [[
        print(heavy(2 ^ 23) > 0.5, heavy(2 ^ 23) > 0.5, compiles())
        for _, f in ipairs { mf.exp, mf.sin, mf.cos, mf.abs } do
          assert(mf.compile(f)(mf.ones(9)):allclose(f(mf.ones(9))))
          print(compiles())
        end]]))
    end)

    it('fails under "wait"', function()
      assert.equal("COMPILE_FAILED", run(broken() .. " MOONFUSE_JIT=wait", "print(code_of(small))"))
    end)
  end)

  if not jit.has_compiler() then return pending("the other cases need a C compiler") end

  it('"auto" interprets small work, and counts its kernel', function()
    assert.equal("40 1 0", run("", [[
      for _ = 1, 100 do small() end
      print(small(), mf.stats().kernels, compiles())]]))
    assert.same({}, shell.list(folder .. "/cache"))
  end)

  it('"auto" compiles a large launch at once', function()
    assert.equal("1 1", run("", "heavy(2 ^ 23) print(mf.stats().kernels, compiles())"))
  end)

  it('"auto" compiles a kernel once its launches add up, with no change in its result', function()
    assert.equal("0 1 1", run("", [[
      local first = heavy(2 ^ 16)
      print(compiles())
      for _ = 1, 200 do assert(heavy(2 ^ 16) == first) end
      print(compiles(), mf.stats().kernels)]]))
  end)

  it('"auto" takes a kernel from the disk cache long before it would compile it', function()
    local code = [[
      local function is_loaded() return io.open("/proc/self/maps"):read("*a"):find("/cache/%x+%.mfkernel\n") ~= nil end
      heavy(100) print(is_loaded())
      heavy(2 ^ 16) print(is_loaded(), compiles())]]
    assert.equal("false false 0", run("", code))
    assert.equal("true true 1", run("MOONFUSE_JIT=wait", code))
    assert.equal("false true 0", run("", code))
  end)

  it('"auto" compiles a function when it is traced, and never in a call', function()
    assert.equal("1 1", run("", [[
      local step, x = doubler(), mf.ones(9):eval()
      step:prepare(x)
      print(compiles())
      for _ = 1, 100 do step(x) end
      print(compiles())]]))
  end)

  it('"off" compiles only custom kernels', function()
    assert.equal("0 1", run("MOONFUSE_JIT=off", [[
      heavy(2 ^ 23)
      doubler()(mf.ones(9))
      print(compiles())
      custom()
      print(compiles())]]))
  end)

  it("applies a change to the kernels and functions that exist", function()
    assert.equal("0 40 1 18 2 40 18 2", run("MOONFUSE_JIT=off", [[
      local step, x = doubler(), mf.ones(9):eval()
      local function call() return step(x):totable()[9] * 9 end
      small() call()
      print(compiles())
      mf.config { jit = "wait" }
      print(small(), compiles(), call(), compiles())
      mf.config { jit = "off" }
      print(small(), call(), compiles())]]))
  end)
end)
