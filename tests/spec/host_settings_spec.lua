-- A host's floating-point mode and locale change no result, and are left as they were.
local float_mode = require "support.float_mode"
local shell = require "support.shell"

local checkout = shell.checkout()
local lua_path = ("%s/tests/?.lua;%s/lua/?.lua"):format(checkout, checkout)

describe("the host's", function()
  local folder, usual

  -- In a stock luajit, so that `before` comes before the module loads.
  local function output(before, script, after, environment)
    local code = ("package.path = %q %s dofile(%q) %s"):format(lua_path,
      before, ("%s/tests/support/%s.lua"):format(checkout, script), after or "")
    local result = shell.run(("cd %s && %s luajit -e %s"):format(shell.quote(folder), environment or "",
      shell.quote(code)))
    assert.same({ 0, "" }, { result.status, result.stderr })
    return result.stdout
  end

  setup(function()
    folder = shell.make_folder()
    usual = output("", "host_workload")
  end)

  teardown(function() shell.remove_folder(folder) end)

  describe("floating-point mode", function()
    if jit.arch ~= "x64" then return pending("the modes are written for x86-64") end

    local function install(name) return ("called = require('support.float_mode').install(%q)"):format(name) end

    for name in pairs(float_mode.MODES) do
      it("changes no bit when it is " .. name, function()
        assert.equal(usual, output(install(name), "host_workload", "assert(called.mf_matmul)"))
      end)
    end

    -- Any inexact arithmetic that the library does in the host's mode ends the process.
    if os.getenv("MOONFUSE_JIT") == "off" then
      it("is set aside and put back by every function", function()
        local printed = output(install("rounding to zero, with every trap") .. " mf = require 'moonfuse'",
          "help_examples", "for name in pairs(called) do print(name) end")
        assert.is_true(select(2, printed:gsub("\nmf_", "")) > 150)
      end)
    end
  end)

  describe("locale", function()
    local function define(name, source, charmap)
      -- It warns of the categories that are left out, with status 1.
      local made = shell.run(("localedef -c -i %s -f %s %s"):format(shell.quote(source), charmap,
        shell.quote(folder .. "/" .. name)))
      return made.status <= 1
    end

    local function check(name, category)
      local before = ("assert(os.setlocale(%q, %q)) local locale = os.setlocale()"):format(name, category)
      local environment = ("LOCPATH=%s LANG=%s"):format(shell.quote(folder), name)
      assert.equal(usual, output(before, "host_workload", "assert(os.setlocale() == locale)", environment))
    end

    it("changes nothing when it is Turkish, with a decimal comma and a dotless i", function()
      if not define("dotless", "tr_TR", "ISO-8859-9") then return pending("localedef has no Turkish locale") end
      check("dotless", "all")
    end)

    it("changes nothing when its decimal mark takes two bytes", function()
      shell.write(folder .. "/marks", 'LC_NUMERIC\ndecimal_point "<U066B>"\nthousands_sep "<U066C>"\ngrouping 3\n'
        .. "END LC_NUMERIC\n")
      if not define("wide", folder .. "/marks", "UTF-8") then return pending("localedef has no UTF-8 charmap") end
      check("wide", "numeric")
    end)
  end)
end)
