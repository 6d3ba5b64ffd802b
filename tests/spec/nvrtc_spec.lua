-- The real NVRTC compiles the CUDA source that mf.explain shows. No kernel runs on a GPU here.
local generate = require "support.graph.generate"
local mf = require "moonfuse"
local nvrtc = require "support.nvrtc"
local values = require "support.values"

local function compile_kernels(tensors)
  local sources = nvrtc.sources(tensors)
  for _, source in ipairs(sources) do
    local bytes, log = nvrtc.compile(source)
    assert(bytes > 0, log .. "\n" .. source)
  end
  return #sources
end

-- Runs a random program with its evaluations and checks left out, and gives the tensors that it checks.
local function pending_results(seed, profile)
  local results = {}
  local environment = {
    mf = setmetatable({ eval = function() end }, { __index = mf }),
    complex = values.complex,
    collectgarbage = function() end,
    check = function(_, x) results[#results + 1] = x end,
  }
  setfenv(assert(loadstring(generate.source(seed, profile))), environment)()
  return results
end

describe("NVRTC compiles for sm_90", function()
  if not nvrtc.available then
    pending("anything, where it is installed")
    return
  end

  it("nothing that is not valid", function()
    local bytes, log = nvrtc.compile('extern "C" __global__ void broken() { missing(); }')
    assert.equal(0, bytes)
    assert.matches("missing", log)
  end)

  for _, workload in ipairs(dofile("bench/workloads/fused.lua")) do
    it("the benchmark " .. workload.name, function()
      for _, size in ipairs{ workload.sizes.small, workload.sizes.standard } do
        local inputs = workload.inputs(size)
        -- Zeros stand in for stored inputs, which would otherwise be generated inside the kernel.
        for i, input in ipairs(inputs) do inputs[i] = mf.zeros(input:shape(), { device = "cpu" }):eval() end
        assert.is_true(compile_kernels{ workload.run(unpack(inputs)) } > 0)
      end
    end)
  end

  for profile in pairs(generate.profiles) do
    it("random graphs of the profile " .. profile, function()
      local count = 0
      for seed = 1, 5 do count = count + compile_kernels(pending_results(seed, profile)) end
      assert.is_true(count >= 5)
    end)
  end
end)
