-- The prompt on a pseudo-terminal: editing, history, completion, colour and Ctrl-C.
local shell = require "support.shell"
local terminal = require "support.terminal"

local CTRL_C, CTRL_D, CTRL_R, UP, LEFT = "\3", "\4", "\18", "\27[A", "\27[D"

describe("the prompt on a terminal", function()
  local folder, screen

  local function start(environment, ...)
    if screen then screen:close() end
    screen = terminal.start(("env -u XDG_STATE_HOME -u MOONFUSE_HISTORY -u EDITRC HOME=%s TERM=xterm NO_COLOR=1 %s %s")
      :format(shell.quote(folder), environment or "", shell.moonfuse(...)))
    return screen:expect("mf>")
  end

  --- What is shown up to the next prompt.
  local function until_prompt() return screen:expect("mf> ") end

  --- Types a line, and gives the answer.
  local function enter(keys)
    screen:settle()
    screen:send(keys .. "\n")
    screen:expect("\n")
    return until_prompt()
  end

  local function press(keys)
    screen:settle()
    screen:send(keys)
  end

  local function leave()
    press(CTRL_D)
    return screen:finish()
  end

  before_each(function() folder = shell.make_folder() end)

  after_each(function()
    if screen then screen:close() end
    screen = nil
    shell.remove_folder(folder)
  end)

  it("greets, answers, and leaves the terminal as it was, with 0 even after an error", function()
    assert.matches("^Moonfuse [%d.]+%. Type %? for help", start())
    assert.equal("3\n", enter("1 + 2"))
    assert.matches("^error: %[2%]:1: no", enter("error('no')"))
    screen:settle()
    assert.is_true(screen:is_raw())
    assert.equal(0, leave())
    assert.is_false(screen:is_raw())
    assert.is_false(screen.brackets_pastes)
    assert.not_matches("\27%[[%d;]*m", screen.transcript)
  end)

  it("continues unfinished input, and takes a paste that is indented with tabs", function()
    start()
    press("local function twice(n)\n\tif n then\n\t\treturn 2 * n\n\tend\nend\ntwice(21)\n")
    assert.matches("\n%.%.%. ", screen:expect("\n42\n"))
  end)

  describe("given a bracketed paste", function()
    local function paste(text)
      screen:settle()
      screen:paste(text)
      screen:send("\n")
    end

    it("keeps its tabs and UTF-8, drops other controls, and runs it only at Enter", function()
      start()
      screen:settle()
      screen:paste("local pri\t= 'é\t\27[2'\r\n#pri\r")
      screen:expect("#pri")
      press(CTRL_C)
      until_prompt()
      assert.equal("nil\n", enter("pri"):match("^.-\n"))
      paste("local pri\t= 'é\t\27[2\1'\r\n#pri\r")
      screen:expect("\n5\n")
      until_prompt()
      assert.equal("5\n", enter(UP))
    end)

    it("joins lines that start with an operator, and prints each expression", function()
      start()
      paste("local x = mf.ones(2)\r\t-- twice\r\t:add(1)\r\t+ 1\rx:sum():item()\r-1\r:time 4\rif x then")
      screen:expect("\n6\n%-1\n4\ntime: .-\n%.%.%. ")
      assert.equal("7\n", enter("print(7) end"))
    end)

    it("stops at the first error", function()
      start()
      paste("a = 1\rerror('st' .. 'op')\ra = 2")
      screen:expect("stop")
      until_prompt()
      assert.equal("1\n", enter("a"))
    end)
  end)

  it("edits a line, also in UTF-8 under the C locale", function()
    start("LC_ALL=C")
    assert.equal("123\n", enter("13" .. LEFT .. "2"))
    assert.equal("aé\t3\n", enter("s = 'aéü\127'; s, #s"))
  end)

  it("follows a script with -i, also one that failed", function()
    assert.matches("stop", start("", "-i", "-e", "kept = 7; error('stop')"))
    assert.equal("7\n", enter("kept"))
    assert.equal(1, leave())
  end)

  it("uses colour unless told not to", function()
    start("NO_COLOR=")
    press("mf.zeros(-1)\n")
    screen:expect("\27%[1;31mINVALID_DIMENSION:\27%[0m")
    screen:expect("\27%[1;32mmf>\27%[0m ")
    start("NO_COLOR= TERM=dumb")
    enter("mf.zeros(-1)")
    assert.not_matches("\27", screen.transcript)
  end)

  it("works without editing when its output is redirected", function()
    local path = folder .. "/output"
    screen = terminal.start(("env NO_COLOR=1 %s >%s"):format(shell.moonfuse(), shell.quote(path)))
    until_prompt()
    enter("6 * 7")
    press("dropped" .. CTRL_C)
    until_prompt()
    assert.equal(0, leave())
    assert.equal("42\n", shell.read(path))
  end)

  describe("keeps a history", function()
    it("between sessions, privately, and even when it is killed", function()
      start()
      enter("100 + 1")
      enter("200 + 2")
      assert.equal("202\n", enter(UP))
      start()
      assert.equal("101\n", enter(UP .. UP))
      press(CTRL_R .. "200\n")
      screen:expect("\n202\n")
      local path = folder .. "/.local/state/moonfuse/history"
      assert.equal("100 + 1\n200 + 2\n100 + 1\n200 + 2\n", shell.read(path))
      assert.equal("600\n", shell.run("stat -c %a " .. shell.quote(path)).stdout)
    end)

    it("where MOONFUSE_HISTORY says, and cuts a long one down", function()
      local path, lines = folder .. "/typed", {}
      for i = 1, 5000 do lines[i] = i .. "\n" end
      shell.write(path, table.concat(lines))
      start("MOONFUSE_HISTORY=" .. shell.quote(path))
      assert.equal("4999\n", enter(UP .. UP))
      assert.equal(table.concat(lines, "", 3001) .. "4999\n", shell.read(path))
    end)

    it("in memory alone if there is no file for it", function()
      for _, setting in ipairs { "MOONFUSE_HISTORY=", "MOONFUSE_HISTORY=/dev/null/history" } do
        start(setting)
        enter("5")
        assert.equal("5\n", enter(UP))
        assert.same({}, shell.list(folder))
      end
    end)
  end)

  describe("completes", function()
    it("variables, fields and methods", function()
      start()
      enter("local weights = { first = mf.ones(2, 3), list = { { inner = 4 } } }")
      assert.equal("6\n", enter("weig\t.fi\t:nume\t()"))
      assert.equal("4\n", enter("weights.list[1].in\t"))
      assert.equal("2\n", enter("mf.ones(2, 2):ndi\t()"))
      assert.equal("true\n", enter("'é' and mf.nn.depthw\t == mf.nn.depthwise_conv2d"))
      assert.equal("16\n", enter("b = mf.buffer(4);") .. enter("b:by\t()"))
      assert.equal("AB\n", enter("s = 'ab';") .. enter("s:up\t()"))
    end)

    it("by listing the choices, and then shows the line again", function()
      start()
      press("mf.fft.ir\t\t")
      screen:expect("\nirfft +irfft2 +irfftn\n")
      screen:expect("mf> mf.fft.irfft")
      assert.equal("true\n", enter("2 == mf.fft.irfft2"))
    end)

    it("without running the user's code", function()
      start()
      enter("ran = 0; function run() ran = ran + 1 return { field = 1 } end")
      enter("trap = setmetatable({}, { __index = run, __pairs = run, __call = run });")
      enter("setmetatable(_G, { __index = run });")
      enter("return 0 and 1 or trap.a.fi\t, run().fi\t, trap[1].fi\t, absent.fi\t, =")
      assert.equal("0\n", enter("ran"))
    end)
  end)

  describe("takes Ctrl-C", function()
    local function interrupt(code)
      press("io.write('run', 'ning\\n'); " .. code .. "\n")
      screen:expect("running\n")
      screen:send(CTRL_C)
      return until_prompt()
    end

    it("to drop what is being typed", function()
      start()
      press("if true then\n")
      screen:expect("%.%.%. ")
      press("dropped")
      screen:expect("dropped")
      press(CTRL_C)
      until_prompt()
      assert.equal("1\n", enter("1"))
    end)

    it("to stop endless loops, and keeps the variables", function()
      start()
      enter("local x = mf.ones(3); function spin() while true do end end")
      for _, code in ipairs {
        "while true do end", "spin()", "while true do pcall(spin) end", "coroutine.wrap(spin)()",
        "while true do local y = (x + 1):shape() end", "setmetatable({}, { __tostring = spin })",
      } do
        assert.matches("\nINTERRUPTED: ", interrupt(code))
      end
      assert.equal("3\n", enter("x:sum():item()"))
    end)

    it("to stop a loop that has grown hot", function()
      start()
      press("local n = 0 while true do n = n + 1 if n == 1e6 then print('h' .. 'ot') end end\n")
      screen:expect("hot\n")
      screen:send(CTRL_C)
      assert.matches("INTERRUPTED", until_prompt())
      assert.equal("true\n", enter("n >= 1e6"))
    end)

    it("to stop one long evaluation, and not the next", function()
      start()
      enter("local x = mf.random.uniform(1e6):eval();")
      -- A million million sines, in one kernel.
      enter("local endless = (x:unsqueeze(1) * x:unsqueeze(2)):sin():sum(2);")
      press("io.write('run', 'ning\\n'); endless:eval();\n")
      screen:expect("running\n")
      screen:receive(500)
      screen:send(CTRL_C)
      assert.matches("\nINTERRUPTED: ", until_prompt())
      assert.equal("true\n", enter("x:lt(1):all()"))
    end)

    it("three times to quit compiled code, which it cannot stop", function()
      -- Once hot, each turn sleeps until a signal comes. Those that came together would count as one.
      shell.write(folder .. "/spin.lua", [[
        local ffi = require "ffi"
        ffi.cdef "long write(int, const char *, size_t); int poll(void *, unsigned long, int);"
        local C, n = ffi.C, 0
        while true do
          n = n + 1
          local is_hot = math.min(math.max(n - 1e5, 0), 1)
          C.write(1, "hot\n", 4 * is_hot)
          C.poll(nil, 0, -is_hot)
        end]])
      start()
      press("dofile(os.getenv('HOME') .. '/spin.lua')\n")
      screen:expect("hot\n")
      press(CTRL_C)
      assert.not_matches("quits", screen:expect("hot\n"))
      press(CTRL_C)
      assert.matches("one more Ctrl%-C quits", screen:expect("hot\n"))
      press(CTRL_C)
      assert.equal(-2, screen:finish())
    end)
  end)
end)
