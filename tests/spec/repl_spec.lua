-- What the prompt makes of its input, which is piped here. repl_terminal_spec has what needs a terminal.
local shell = require "support.shell"

local function run(input, ...)
  return shell.run(("printf %%s %s | MOONFUSE_JIT=off %s"):format(shell.quote(input), shell.moonfuse(...)))
end

local function prints(stdout, input) assert.same({ status = 0, stdout = stdout, stderr = "" }, run(input)) end

local function complaint(input)
  local result = run(input)
  assert.equal(1, result.status)
  return result.stderr
end

describe("the prompt", function()
  it("prints expressions, unless they end with a semicolon, and keeps the last in _", function()
    prints("3\n6\n7\ta\tnil\n9\nnil\n9\n", "1 + 2\n_ * 2\n7, 'a', nil\n8; -- quiet\nx = 1; _ + x\nnil\n_")
    prints("printed\n;\n", "print('printed')\n';'\n\n-- a comment\n")
  end)

  it("prints a tensor", function()
    prints("tensor([2, 4], shape=[2], dtype=f32, device=cpu)\n", "mf.tensor({1, 2}, {device = 'cpu'}) * 2")
  end)

  it("continues unfinished input", function()
    prints("3\n{ 1, 2 }\na\nb\n5\n",
      "1 +\n2\n{ 1,\n\n2 }\n[[a\nb]]\n--[[\nlocal x = 1\n]]\nlocal\na,\nb =\n2, 3\na + b")
    assert.matches("'end' expected", complaint("if x then\n"))
    assert.matches("^error: %[1%]:1: unfinished string[^\n]*\n$", complaint("'open\n1"))
  end)

  it("goes on after an error in piped input, and then exits with 1", function()
    assert.same({ status = 1, stdout = "2\n", stderr = "error: [1]:1: no\n" }, run("error('no')\n2"))
  end)

  it("leaves the rest of its input to io.read, and stops at :quit", function()
    prints("data\n", "io.read()\ndata\n:quit\nerror('unread')")
  end)

  it("takes exit, quit and help for commands, unless they are variables", function()
    prints("", "exit\nerror('unread')")
    prints("1\n", "local exit = 1\nexit\nquit()\nerror('unread')")
    assert.equal(run("?").stdout, run("help").stdout)
  end)

  it("follows -e with -i", function()
    assert.same({ status = 0, stdout = "5\n", stderr = "" }, run("x", "-e", "x = 5", "-i"))
  end)

  it("outlives the globals that it uses", function()
    prints("{ a = 1 }\n", "type, table, string, pairs, tostring, io, print, require, mf = 1\n{ a = type }")
  end)

  it("outlives endless recursion", function()
    local result = run("local function f() return 1 + f() end\nf()\n'alive'")
    assert.matches("stack overflow", result.stderr)
    assert.is_true(#result.stderr < 1000)
    assert.equal("alive\n", result.stdout)
  end)

  it("times code, with its results evaluated", function()
    local result = run("x = mf.random.normal(100):eval();\n:time x:tanh();\n:time local n =\n4\n:time n")
    assert.matches("^time: [%d.]+ [mu]?s, 1 launch, %d compiles?\ntime: [^\n]*0 launches[^\n]*\n4\ntime: ",
      result.stdout)
    assert.matches(":time CODE", complaint(":tim 1"))
  end)

  describe("keeps a top-level local", function()
    it("of every form", function()
      prints("1\t2\tnil\nnil\tnil\n120\n3\t4\n", [[
        local a, b, c = 1, 2
        a, b, c
        local a, b
        a, b
        local function factorial(n) local m = n - 1 return n == 0 and 1 or n * factorial(m) end
        factorial(5)
        local p <const>, q <close> = 3, 4
        p, q]])
    end)

    it("shared with the functions that use it, and also when its chunk fails", function()
      prints("11\t11\n", "local n = 0; local function bump() n = n + 1 return n end\nn = 10\nbump(), n")
      assert.equal("1\n", run("local kept = 1 error('late')\nkept").stdout)
    end)

    it("apart from the global of its name", function()
      prints("2\t1\nnil\t1\n5\t1\n", "x = 1\nlocal x = x + 1\nx, _G.x\nx = nil\nx, _G.x\nx = 5\nx, _G.x")
    end)

    it("and no other", function()
      prints("nil\tnil\tnil\tnil\tlocal s\t1\n", [[
        do local a = 1 end for _ = 1, 1 do local b = 1 end
        if false then elseif true then local c = 1 end repeat local d = 1 until d local after = 1
        s = "local s" -- local t
        a, b, c, d, s, after]])
    end)
  end)

  describe("shows a table", function()
    it("in order, with small tensors whole and large ones uncomputed", function()
      prints([=[
{
  1,
  "two\n",
  [10] = true,
  big = tensor(shape=[1000, 1000], dtype=f32, device=cpu),
  ["end"] = <USE_AFTER_FREE>,
  small = { tensor([[1, 0], [0, 1]], shape=[2, 2], dtype=f32, device=cpu) },
}
]=], [[
        mf.set_device("cpu"); mf.config { memory_limit = 100000 };
        local freed = mf.ones(1); freed:free()
        { 1, "two\n", [10] = true, small = { mf.eye(2) }, big = mf.random.normal(1000, 1000), ["end"] = freed }]])
    end)

    it("within bounds", function()
      prints("{ self = <cycle>, twice = { {}, {} } }\n", "local t, e = {}, {}; t.self, t.twice = t, { e, e }; t")
      prints("{ { { { { {...} } } } } }\n", "{{{{{{{1}}}}}}}")
      assert.matches(" 99, 100,%s+%.%.%. 99900 more,\n}\n$", run("t = {} for i = 1, 1e5 do t[i] = i end; t").stdout)
      local wide = "t = 1 for _ = 1, 5 do local u = {} for i = 1, 100 do u[i] = t end t = u end; t"
      assert.is_true(#run(wide).stdout < 10000)
    end)

    it("by its __tostring, and survives a bad one", function()
      prints("mine\n{ <__tostring failed> }\n",
        "setmetatable({}, { __tostring = function() return 'mine' end })\n{ setmetatable({}, { __tostring = error }) }")
    end)
  end)

  describe("reports", function()
    it("an error's code, message and fields", function()
      assert.matches(
        '^MATMUL_SHAPE_MISMATCH: matmul: [^\n]+\n  left = { 2, 3 }\n  op = "matmul"\n  right = { 4, 5 }\n$',
        complaint("mf.ones(2, 3):matmul(mf.ones(4, 5))"))
    end)

    it("the user's calls", function()
      assert.matches("\n  at %[1%]:2, in f\n  at %[2%]:1\n$", complaint("function f()\nmf.zeros(-1)\nend\nx = f()"))
    end)

    it("any other value", function()
      assert.equal("error: { 1 }\nerror: nil\n", complaint("error{1}\nerror()"))
    end)
  end)

  describe("suggests", function()
    for code, name in pairs {
      ["x:sofmax()"] = "softmax", ["(x * 2):trasnpose(1, 2)"] = "transpose", ["mf.nn.conv2(x, x)"] = "conv2d",
      ["mf.nn.conv2"] = "conv2d", ["mf.zeroes(2)"] = "zeros", ["mf.randon.normal(2)"] = "random",
      ["x:relu()"] = "mf.nn.relu", ["zeros(2)"] = "mf.zeros", ["pirnt(1)"] = "print",
      ["b = mf.buffer(2); b:raed()"] = "read", ["do local fft = mf.fft; fft.rfftfrq(4) end"] = "rfftfreq",
      ["x:view(4)"] = "reshape", ["mf.randn(2)"] = "mf.random.normal", ["mf.random.randint(1, 2)"] = "integers",
    } do
      it(name .. " for " .. code, function()
        assert.matches("  did you mean " .. name .. "?\n", run("x = mf.ones(2, 2)\n" .. code).stderr, 1, true)
      end)
    end

    it("nothing when no name is near, or a name is only tested", function()
      assert.not_matches("did you mean", complaint("mf.xylophone()\nt = { a = 1 }; t.zeroes()"))
      prints("absent\n", "if mf.zeroes then print('present') else print('absent') end")
    end)

    it("in a script too", function()
      local path = os.tmpname()
      shell.write(path, "local nn = mf.nn\nlocal function f() nn.layernorm(1) end\nf()")
      local result = shell.run(shell.moonfuse(path))
      os.remove(path)
      assert.matches("\n  did you mean layer_norm%?\n$", result.stderr)
    end)
  end)

  describe("answers ?", function()
    local function answer(input) return run(input).stdout end

    it("with a signature, a description and an example", function()
      assert.matches("^mf%.nn%.conv2d%(x, w, {bias=.-\n  The cross%-correlation.-\n\n    local x, w",
        answer("?mf.nn.conv2d"))
    end)

    it("however the function is reached", function()
      local expected = answer("?mf.sum")
      assert.matches("also a method", expected)
      for _, input in ipairs { "?sum", "x = mf.ones(1)\n?x:sum", "f = mf.sum\n? f", "mf.sum?", ":help mf.sum()" } do
        assert.equal(expected, answer(input))
      end
      assert.matches("^stream:wait%(event%)\n[^:]*:wait[^\n]*\n$", answer("s = mf.stream()\n?s:wait"))
    end)

    it("for the prompt, a topic, a table and an error code", function()
      assert.matches(":time CODE.*Topics:.*gradients", answer("?"))
      assert.matches("^Gradients and optimisers\n.*optimizer:step", answer("?gradients"))
      assert.matches("^adam +sgd\n$", answer("?mf.optim"))
      assert.matches("Fields: op, axis, ndim\n$", answer("?AXIS_OUT_OF_RANGE"))
    end)

    it("with the nearest name when it has none", function()
      assert.equal("error: there is no help for mf.nn.conv2; did you mean mf.nn.conv2d or mf.plan.conv2d?\n",
        complaint("?mf.nn.conv2"))
      assert.matches("no help for %%%[", complaint("?%["))
    end)
  end)
end)

describe("a script", function()
  it("loads neither the prompt, the help nor libedit", function()
    local code = [[
      for name in pairs(package.loaded) do assert(not name:find("command") and not name:find("help"), name) end
      assert(not io.open("/proc/self/maps"):read("*a"):find("libedit"))]]
    assert.same({ status = 0, stdout = "", stderr = "" }, shell.run(shell.moonfuse("-e", code)))
  end)
end)
