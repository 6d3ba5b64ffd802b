-- The machine code that LuaJIT makes of the binding's walks over tables. lua/moonfuse/entries.lua has the reason.
local child = require "support.child"

describe("a compiled walk over a table", function()
  it("calls into C as soon as it reaches the end", function()
    if not pcall(require, "jit.vmdef") then return pending("LuaJIT's names for its instructions are not installed") end
    assert.equal("true\t0\ttrue", child.output [[
      local util, vmdef = require "jit.util", require "jit.vmdef"
      local builtin_next, ends, unsafe = next, 0, 0
      local function instruction(trace, at)
        local _, operation, _, second = util.traceir(trace, at)
        local first = 6 * bit.rshift(operation, 8)
        local name = vmdef.irnames:sub(first + 1, first + 6):gsub(" ", "")
        return name:find("^CALL[LS]") and vmdef.ircall[second] or name
      end
      local function inspect(what, trace)
        if what ~= "stop" then return end
        local names = {}
        for at = 1, util.traceinfo(trace).nins do names[at] = instruction(trace, at) end
        for after in (table.concat(names, " ") .. " "):gmatch("lj_vm_next HIOP (%S* ?%S* ?%S*)") do
          ends = ends + 1
          if not after:find("lj_vm_errno") then unsafe = unsafe + 1 end
        end
      end
      jit.attach(inspect, "trace")
      local x, scale = mf.ones(2), mf.compile(function(scene) return scene.x * scene.k end)
      for i = 1, 500 do
        x:sum { keepdim = true }
        mf.scope(scale, { x = x, k = i })
      end
      jit.attach(inspect)
      print(ends > 0, unsafe, next == builtin_next)]])
  end)
end)
