-- Compacting a pool in a compiled function does not make the call wait for the GPU.
local expect = require "support.expect"
local mf = require "moonfuse"
local simulator = require "support.simulator"

if not simulator.is_present() then return pending("transfers are made to fail only under scripts/cudasim") end

describe("a compiled call on a GPU", function()
  it("fetches nothing for indices from a sort or a clip", function()
    simulator.run({ FAIL = "cuMemcpyDtoHAsync:1:1" }, function()
      local n = mf.variable("n", 0, 64)
      local step = mf.compile(function(x)
        return x:take(x:argsort()), x:take(x:astype("i64"):clip(1, n))
      end, { shapes = { { n } } })
      local sorted = step(mf.range(1, 20):eval())
      expect.error("CUDA_ERROR", { call = "cuMemcpyDtoHAsync" }, function() sorted:totable() end)
    end)
  end)
end)
