local mf = require "moonfuse"
local shell = require "support.shell"

describe("the moonfuse command", function()
  local folder

  before_each(function() folder = shell.make_folder() end)
  after_each(function() shell.remove_folder(folder) end)

  local function run_line(line) return shell.run(("cd %s && %s"):format(shell.quote(folder), line)) end
  local function run(...) return run_line(shell.moonfuse(...)) end
  local function pipe(input, ...) return run_line(("echo %s | %s"):format(shell.quote(input), shell.moonfuse(...))) end
  local function script(...) shell.write(folder .. "/script.lua", table.concat({ ... }, "\n")) end

  local function prints(stdout, result) assert.same({ status = 0, stdout = stdout, stderr = "" }, result) end

  local function fails(result, ...)
    assert.equal(1, result.status)
    for _, text in ipairs { ... } do assert.matches(text, result.stderr, 1, true) end
  end

  describe("runs", function()
    it("a script, with the module in the global mf", function()
      script("#!/usr/bin/env moonfuse", 'print((mf.tensor{1, 2, 3} * 2):sum():item(), mf == require "moonfuse")')
      prints("12\ttrue\n", run("script.lua"))
    end)

    it("a script with its arguments, which may look like options", function()
      script("print(arg[-2], arg[-1], arg[0], #arg, arg[1], arg[2], arg[3])", "print(...)")
      prints("-e\tx = 1\tscript.lua\t3\ttwo words\t\t--help\ntwo words\t\t--help\n",
        run("-e", "x = 1", "script.lua", "two words", "", "--help"))
    end)

    it("each -e in order, before the script", function()
      script("print(trail .. 'c')")
      prints("abc\n", run("-e", "trail = 'a'", "-etrail = trail .. 'b'", "script.lua"))
    end)

    it("a script whose name starts with a dash, after --", function()
      shell.write(folder .. "/-e", "print(...)")
      prints("one\n", run("--", "-e", "one"))
    end)

    it("standard input when asked with -", function()
      prints("5\t-\ta\tb\n", pipe("print(x, arg[0], ...)", "-e", "x = 5", "-", "a", "b"))
    end)

    it("piped input when there is nothing else", function()
      prints("cpu\n", pipe("print(mf.device())", "--device", "cpu"))
    end)

    it("no piped input that is meant for the script", function()
      prints("some data\n", pipe("some data", "-e", "print(io.read())"))
    end)

    it("finalizers on exit, also after an error", function()
      local finalizer = "kept = newproxy(true); getmetatable(kept).__gc = function() print('closed') end"
      prints("closed\n", run("-e", finalizer))
      assert.equal("closed\n", run("-e", finalizer, "-e", "error('no')").stdout)
    end)

    it("until os.exit, whose status it keeps", function()
      local result = run_line(shell.MAY_LEAK .. shell.moonfuse("-e", "x = mf.ones(3):eval(); os.exit(7)"))
      assert.same({ status = 7, stdout = "", stderr = "" }, result)
    end)
  end)

  describe("takes", function()
    it("--device over MOONFUSE_DEVICE", function()
      local line = shell.moonfuse("--device=cpu", "-e", "print(mf.device())")
      prints("cpu\n", run_line("MOONFUSE_DEVICE=cuda:99 " .. line))
    end)

    it("--version", function()
      local result = run("--version")
      assert.equal(0, result.status)
      assert.equal(mf.version, result.stdout:match("^Moonfuse (%d+%.%d+%.%d+) %(LuaJIT .*%)\n$"))
    end)

    it("--help, and then runs nothing", function()
      local result = run("-e", "os.exit(3)", "--help")
      assert.equal(0, result.status)
      assert.matches("^usage: moonfuse .*%-%-device NAME", result.stdout)
    end)
  end)

  describe("exits with 1 and reports", function()
    it("an error table's code, message and line", function()
      script("print('before')", "mf.matmul(mf.ones(2, 3), mf.ones(4, 5))", "print('after')")
      local result = run("script.lua")
      fails(result, "moonfuse: script.lua:2: MATMUL_SHAPE_MISMATCH", "[2, 3]", "[4, 5]")
      assert.equal("before\n", result.stdout)
    end)

    it("the script's calls, and not the binding's", function()
      script("local function inner() mf.ones(2):reshape{3} end", "inner()")
      assert.matches("^[^\n]+\n  at script.lua:1, in inner\n  at script.lua:2\n$", run("script.lua").stderr)
    end)

    it("a plain Lua error", function()
      script("", "error('out of cheese')")
      fails(run("script.lua"), "script.lua:2: out of cheese")
    end)

    it("a script's own error table", function()
      script("", "error{ code = 'DIVERGED', message = 'the step is too long' }")
      fails(run("script.lua"), "DIVERGED", "the step is too long", "script.lua:2")
    end)

    it("errors that have no text", function()
      fails(run("-e", "error()"), "nil", "(command line):1")
      fails(run("-e", "error(setmetatable({}, { __tostring = error }))"), "moonfuse: ")
    end)

    it("endless recursion, briefly", function()
      local result = run("-e", "local function f() return 1 + f() end f()")
      fails(result, "stack overflow")
      assert.is_true(#result.stderr < 2000)
    end)

    it("a syntax error", function()
      script("", "", "x = = 1")
      fails(run("script.lua"), "script.lua:3:")
    end)

    it("a failing -e, and goes no further", function()
      script("print('ran')")
      local result = run("-e", "error('stop')", "script.lua")
      fails(result, "(command line):1: stop")
      assert.equal("", result.stdout)
    end)

    it("a missing script", function() fails(run("absent.lua"), "cannot open absent.lua") end)

    it("a missing device, before any code runs", function()
      local result = run("--device", "cuda:99", "-e", "print('ran')")
      fails(result, "DEVICE_UNAVAILABLE", "cuda:99")
      assert.equal("", result.stdout)
    end)

    it("an unknown option, or a missing value", function()
      fails(run("--fast"), "unknown option '--fast'")
      fails(run("-e"), "a value must follow '-e'")
      fails(run("--device"), "a value must follow '--device'")
    end)

    it("output that could not be written", function()
      fails(run_line(shell.moonfuse("-e", "io.write('lost')") .. " >/dev/full"), "cannot write standard output")
    end)
  end)
end)

describe("the library", function()
  local path = require "moonfuse.library_path"

  it("gives a stock luajit the module, with no Lua files on its path", function()
    local code = "print(require('moonfuse').ones(2, 3):sum():item())"
    assert.same({ status = 0, stdout = "6\n", stderr = "" }, shell.run("LUA_PATH= luajit -e " .. shell.quote(code)))
  end)

  it("links neither LuaJIT nor the libraries that it opens on first use", function()
    local linked = shell.run("ldd " .. shell.quote(path)).stdout
    assert.matches("libpng", linked)
    for _, name in ipairs { "lua", "openblas", "fftw", "cuda", "nvrtc" } do
      assert.not_matches("lib" .. name, linked)
    end
  end)

  it("refers to Lua only weakly, so that it loads in hosts without it", function()
    local imports = shell.run("nm --dynamic --undefined-only " .. shell.quote(path)).stdout
    assert.matches(" w lua_call\n", imports)
    assert.not_matches(" U lua", imports)
  end)
end)
