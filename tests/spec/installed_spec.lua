-- The library as `make install` leaves it, and the hosts of examples/embed built against that.
local mf = require "moonfuse"
local shell = require "support.shell"

describe("the installed library", function()
  local root = shell.checkout()
  local build = assert(os.getenv("MOONFUSE_COMMAND")):match("^(.*)/bin/moonfuse$")
  local folder, libdir

  --- What a command line printed. It runs in a copy of the example, and must succeed without a warning.
  local function output(line)
    local result = shell.run(("cd %s && export PKG_CONFIG_PATH=%s && %s"):format(
      shell.quote(folder), shell.quote(libdir .. "/pkgconfig"), line))
    assert.same({ 0, "" }, { result.status, result.stderr }, result.stdout)
    return result.stdout
  end

  setup(function()
    folder = shell.make_folder()
    local installed = shell.run(("flock %s make -C %s install DESTDIR=%s"):format(
      shell.quote(root .. "/.build.lock"), shell.quote(build), shell.quote(folder .. "/stage")))
    assert(installed.status == 0, installed.stderr)
    local description = shell.run(("find %s -name moonfuse.pc"):format(shell.quote(folder))).stdout:match("[^\n]+")
    libdir = description:match("^(.*)/pkgconfig/")
    shell.write(description, (shell.read(description):gsub("(%w+)=/", "%1=" .. folder .. "/stage/")))
    output(("cp %s/Makefile %s/*.c %s/*.lua . && make CFLAGS='-Wall -Wextra -pedantic'"):gsub(
      "%%s", function() return shell.quote(root .. "/examples/embed") end))
  end)

  teardown(function() shell.remove_folder(folder) end)

  local function sorted_matches(text, pattern)
    local names = {}
    for name in text:gmatch(pattern) do names[#names + 1] = name end
    table.sort(names)
    return names
  end

  it("exports the functions of its header, and nothing else", function()
    local header = output "cc -E -P -DMF_DECLARATIONS_ONLY $(pkg-config --variable=includedir moonfuse)/moonfuse.h"
    local declared = sorted_matches(header:gsub("typedef[^;]*;", ""), "([%w_]+)%([^*]")
    local exported = sorted_matches(output("nm --dynamic --defined-only " .. libdir .. "/libmoonfuse.so"), "(%S+)\n")
    assert.same(declared, exported)
    assert.is_true(#exported > 100)
    for _, name in ipairs(exported) do assert(name:find("^mf_") or name == "luaopen_moonfuse", name) end
  end)

  it("serves a stock luajit", function()
    assert.equal("3\n", output(("LUA_PATH= LUA_CPATH='%s/lua/5.1/?.so' luajit -e \"%s\""):format(
      libdir, "print(require('moonfuse').ones(3):sum():item())")))
  end)

  it("serves a C program with no Lua", function()
    local text, degrees = output "./replay", {}
    for i, start in ipairs { 0, 20, 60, 80 } do degrees[i] = ("%.2f"):format(40 + (start - 40) * 0.99 ^ 100) end
    assert.matches(("after 100 steps on %s: %s\n"):format(mf.device(), table.concat(degrees, " ")), text, 1, true)
    assert.matches("^RESHAPE_MISMATCH: reshape: .*\n  shape = %[4%]\n  target = %[3, 2%]\n", text)
    assert.not_matches("libluajit", output "ldd replay")
  end)

  local function check_game(text)
    assert.matches("2000 particles on " .. mf.device(), text, 1, true)
    assert.matches("gust failed with BROADCAST_MISMATCH\n  at swarm.lua:%d+\n", text)
    for _, field in ipairs { "op = assign_", "left = [3]", "right = [2]" } do assert.matches(field, text, 1, true) end
    assert.matches("the swarm is at 0.48 -0.14, and its target at 0.48 -0.14\n240 of 240 frames", text, 1, true)
  end

  it("serves an engine, which outlives its script's error", function() check_game(output "./engine swarm.lua") end)

  it("serves it where there is no C compiler", function()
    check_game(output "PATH=/absent MOONFUSE_CC= MOONFUSE_JIT= ./engine swarm.lua")
  end)

  it("serves it as a plugin that is loaded with RTLD_LOCAL, unloaded and loaded again", function()
    output(("cc -o run_plugin %s -ldl"):format(shell.quote(root .. "/tests/support/run_plugin.c")))
    output(("cc -shared -fPIC -o engine.so engine.c $(pkg-config --cflags --libs moonfuse luajit) -lm -Wl,-rpath,%s")
      :format(libdir))
    local first, second = output("./run_plugin ./engine.so swarm.lua"):match("^(.-updated\n)(.*)$")
    check_game(first)
    check_game(second)
  end)

  -- libmoonfuse.a, which needs --enable-static, has the members of this archive.
  it("serves it when linked statically, and says so if its symbols are hidden", function()
    local link = "cc engine.c $(pkg-config --cflags moonfuse luajit) -Wl,--whole-archive %s -Wl,--no-whole-archive "
      .. "$(pkg-config --static --libs moonfuse | sed s/-lmoonfuse//) $(pkg-config --libs luajit)"
    link = link:format(shell.quote(build .. "/.libs/libinternal.a"))
    check_game(output(link .. " -rdynamic -o whole && ./whole swarm.lua"))
    assert.not_matches("libmoonfuse", output "ldd whole")
    assert.matches("-rdynamic", output(link .. " -o hidden && ! ./hidden swarm.lua"), 1, true)
  end)
end)
