-- A forked child has lost the GPU. The simulator reports any call that it makes to the driver.
local mf = require "moonfuse"
local expect = require "support.expect"
local objects = require "support.objects"
local simulator = require "support.simulator"

if not simulator.is_present() then return pending("needs the simulator") end

describe("a child that is forked with objects of every kind on a GPU", function()
  it("gets DEVICE_LOST from each, releases them, works on the CPU, and leaves the parent as it was", function()
    simulator.run({}, function()
      local ffi = require "ffi"
      ffi.cdef "int fork(void); int waitpid(int, int *, int);"
      local made, uses = objects.make_all()
      local function in_child(f)
        local child, status = ffi.C.fork(), ffi.new("int[1]", -1)
        if child == 0 then os.exit(xpcall(f, function(failure) io.stderr:write(tostring(failure)) end), true) end
        expect.equal({ ffi.C.waitpid(child, status, 0), status[0] }, { child, 0 })
      end

      in_child(function()
        for kind, use in pairs(uses) do
          local succeeded, failure = pcall(function()
            use(made[kind])
            if mf.is_tensor(made[kind]) then made[kind]:eval() end
          end)
          assert(not succeeded and failure.code == "DEVICE_LOST", kind .. ": " .. tostring(failure))
        end
        expect.error("DEVICE_LOST", {}, function() mf.context { device = "cuda" } end)
        for kind, object in pairs(made) do objects.release(kind, object) end
        expect.equal(mf.tensor({ 1, 2 }, { device = "cpu" }) * 2, { 2, 4 })
        assert(#mf.devices() == 1)
      end)
      in_child(function() end)
      for kind, use in pairs(uses) do use(made[kind]) end
      expect.equal(made.pending_tensor, { 2, 4 })
    end)
  end)
end)
