-- A GPU's times come from events, on whichever stream the work is.
local expect = require "support.expect"
local mf = require "moonfuse"
local simulator = require "support.simulator"

if not simulator.is_present() then return pending("statuses are injected only under scripts/cudasim") end

describe("a profile on a GPU", function()
  it("waits for no event until its function has returned", function()
    simulator.run({ FAULT_AT_LAUNCH = 1 }, function()
      local x, launched = mf.tensor { 1, 2 }, 0
      -- Simulated work runs, and so faults, only when something waits for it.
      expect.error("DEVICE_LOST", { op = "profile" }, function()
        mf.profile(function()
          for i = 1, 100 do
            (x + i):eval()
            launched = i
          end
        end)
      end)
      assert(launched == 100)
    end)
  end)

  for _, call in ipairs { "cuEventCreate", "cuEventRecord", "cuEventSynchronize", "cuEventElapsedTime" } do
    it("reports a failure of " .. call .. ", which does not disturb the work", function()
      simulator.run({ FAIL = call .. ":1:1" }, function()
        local x = mf.tensor { 1, 2 }
        local function work() return x:add_(1) end
        expect.error("CUDA_ERROR", { op = "profile", call = call }, function() mf.profile(work) end)
        assert(mf.profile(work)[1].calls == 1)
        expect.equal(x, { 3, 4 })
      end)
    end)
  end

  it("times a plan on another stream, even one that is gone by the end", function()
    simulator.run({}, function()
      local plan, a, c = mf.plan.matmul { m = 2, n = 2, k = 2, dtype = "f32" }, mf.buffer(4, "f32"), mf.buffer(4, "f32")
      local row = mf.profile(function()
        local stream = mf.stream()
        plan:run(a, a, c, { stream = stream })
        stream:free()
      end)[1]
      assert(row.name == "matmul f32[2, 2] by [2, 2]" and row.calls == 1 and row.seconds > 0)
    end)
  end)
end)
