-- The benchmarks that have targets on a GPU run to their end and agree with the libraries, and show no time.
local shell = require "support.shell"
local simulator = require "support.simulator"

if not simulator.is_present() then return pending("on a real GPU, the kit runs the benchmarks themselves") end

describe("the GPU's benchmarks, on the simulator,", function()
  local folder, run, saved
  lazy_setup(function()
    folder = shell.make_folder()
    run = shell.run(shell.moonfuse("bench/main.lua", "--seconds", "0.001", "--report", folder, "gpu"))
    saved = run.status == 0 and shell.read(folder .. "/results.md")
  end)
  lazy_teardown(function() shell.remove_folder(folder) end)

  it("all run, and are held against their targets", function()
    assert.same({ 0, "" }, { run.status, run.stderr })
    for name in ("chain sumsq softmax layernorm grayscott particles"):gmatch("%S+") do
      assert.matches(name .. " against a copy's bandwidth: simulated.", run.stdout, 1, true)
    end
    for name, library in pairs { matmul = "cublas", matmul_tf32 = "cublas", matmul_bf16 = "cublas", rfft2 = "cufft" } do
      assert.matches(("%s against %s called directly: simulated."):format(name, library), run.stdout, 1, true)
    end
    for name in ("conv conv_patches attention graph"):gmatch("%S+") do
      assert.matches("\n| " .. name .. " +| simulated |", run.stdout)
    end
    assert.matches("graph takes 1 graph launch (target 1: met)", run.stdout, 1, true)
  end)

  it("say so, and give no figure or chart", function()
    for _, text in ipairs { run.stdout, saved } do
      assert.matches("The device is simulated", text, 1, true)
      for _, figure in ipairs { "%d ms", "%d µs", "%d%%", "%d GB/s", "%d%.%d" } do assert.is_nil(text:match(figure)) end
    end
    assert.same({ "results.md" }, shell.list(folder))
  end)
end)
