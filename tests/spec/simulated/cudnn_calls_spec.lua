-- What goes to cuDNN and what does not, and what happens when it refuses or fails.
local cudnn = require "support.cudnn"
local expect = require "support.expect"
local mf = require "moonfuse"
local simulator = require "support.simulator"

if not simulator.is_present() then return pending("cuDNN's calls are counted only under scripts/cudasim") end
if cudnn.info():find("built without") then return pending("needs cuDNN's headers") end

local MiB = 2 ^ 20
local ALL = { forward = 1, by_images = 1, by_kernel = 1, products = 0 }
local NONE = { forward = 0, by_images = 0, by_kernel = 0 }

local function usual(on) cudnn.check({ 2, 5, 6, 4 }, { 3, 3, 4, 4 }, { padding = 1 }, on) end

local function ones(...) return (cudnn.drawn({ ... }, function() return 1 end)) end

local function forward() expect.equal(mf.nn.conv2d(ones(1, 3, 3, 4), ones(3, 3, 4, 2)):flatten(), { 36, 36 }) end

local function faults(call, statuses)
  local list = {}
  for i, status in ipairs(statuses) do list[i] = ("%s:%d:%d"):format(call, i, status) end
  return table.concat(list, ",")
end

describe("cuDNN", function()
  it("is named by --info", function() assert.matches("^/.*cudasim/libcudnn_cnn", cudnn.info()) end)

  it("does all three forms, whatever the padding, groups and dtype", function()
    for _, dtype in ipairs { "f32", "f16", "bf16" } do cudnn.expect_calls(ALL, usual, { dtype = dtype }) end
    for _, padding in ipairs { { 0, 0, 1, 1 }, { 2, 1, 0, 0 }, { 5, 0, 5, 0 }, { 1, 1, 2, 2 } } do
      local options = { padding = padding, stride = 2, groups = 2 }
      cudnn.expect_calls(ALL, cudnn.check, { 2, 7, 6, 8 }, { 3, 2, 4, 36 }, options)
    end
  end)

  it("leaves to patches and products what it has no algorithm for", function()
    cudnn.expect_calls({ forward = 1, by_images = 0, by_kernel = 0, products = 2 }, usual, { dtype = "f64" })
  end)

  it("is spared single pixels, single channels, and images that are not aligned", function()
    cudnn.expect_calls(NONE, cudnn.check, { 2, 5, 6, 4 }, { 1, 1, 4, 4 })
    cudnn.expect_calls(NONE, cudnn.check, { 2, 5, 6, 4 }, { 3, 3, 1, 4 }, { groups = 4 })
    cudnn.expect_calls(NONE, function()
      expect.equal(mf.nn.conv2d(ones(2, 3, 3, 1)[{ { 2, 2 } }], ones(3, 3, 1, 2)):flatten(), { 9, 9 })
    end)
  end)

  it("is not started when it is off", function()
    local context = cudnn.context("off")
    finally(function() context:close() end)
    cudnn.expect_calls({ handles = 0, forward = 0, products = 3 }, usual, { device = context })
  end)

  it("rounds to TF32 only while that is allowed", function()
    finally(function() mf.config { tf32 = false } end)
    local x, w = cudnn.drawn({ 1, 2, 2, 4 }, function() return 1 + 2 ^ -12 end), ones(2, 2, 4, 1)
    local compiled = mf.compile(function(images) return mf.nn.conv2d(images, w) end)
    for _, tf32 in ipairs { false, true, false } do
      mf.config { tf32 = tf32 }
      local want = tf32 and 16 or 16 + 2 ^ -8
      expect.equal({ mf.nn.conv2d(x, w):item(), compiled(x):item() }, { want, want })
    end
  end)

  it("takes a batch in pieces that fit the workspace, each of them aligned", function()
    local context = mf.context { memory_limit = 2 * MiB }
    finally(function() context:close() end)
    for _, padding in ipairs { 1, { 0, 0, 2, 2 } } do
      local counts = cudnn.expect_calls({ products = 0 }, mf.scope, cudnn.check, { 23, 19, 19, 3 }, { 3, 3, 3, 3 },
        { padding = padding }, { device = context })
      assert(counts.forward > 1 and counts.by_images > 1 and counts.by_kernel > 1)
    end
  end)

  it("takes a slower algorithm, or none, when one image outgrows the workspace", function()
    local context = mf.context { memory_limit = 2 * MiB }
    finally(function() context:close() end)
    cudnn.expect_calls({ forward = 1, by_images = 0, by_kernel = 0 }, cudnn.check, { 1, 70, 70, 4 }, { 3, 3, 4, 4 },
      { padding = 1 }, { device = context })
  end)

  it("is asked once about each convolution, and about the oldest again after a thousand others", function()
    local context = mf.context()
    finally(function() context:close() end)
    local w = ones(1, 2, 1, 2):to(context)
    local function convolve(width)
      mf.nn.conv2d(mf.buffer(width, "f32", { device = context }):tensor { 1, 1, width, 1 }, w):eval():free()
    end
    cudnn.expect_calls({ choices = 1, handles = 1 }, function() for _ = 1, 3 do convolve(2) end end)
    for width = 3, 1026 do convolve(width) end
    cudnn.expect_calls({ choices = 0 }, convolve, 1026)
    cudnn.expect_calls({ choices = 1 }, convolve, 2)
  end)

  it("has a handle for each stream that runs a plan, and frees them all", function()
    simulator.run({}, function()
      local plan = mf.plan.conv2d { input = { 1, 2, 2, 1 }, kernel = { 2, 2, 1, 2 } }
      local x, w = mf.buffer(4):write { 1, 2, 3, 4 }, mf.buffer(8):write { 1, 0, 1, 0, 1, 0, 1, 1 }
      local results = {}
      cudnn.expect_calls({ handles = 2, forward = 4, choices = 1 }, function()
        local streams = { mf.stream(), mf.stream() }
        for i = 1, 4 do
          results[i] = mf.buffer(2)
          local workspace = mf.buffer(plan:workspace_bytes(), "u8")
          plan:run(x, w, results[i], { stream = streams[i % 2 + 1], workspace = workspace })
        end
      end)
      for _, y in ipairs(results) do expect.equal(y:read(), { 10, 4 }) end
    end)
  end)

  it("is captured once in a steady compiled call, and again for another batch", function()
    local w, n = ones(3, 3, 4, 2), mf.variable("n", 1, 32)
    local step = mf.compile(function(x) return mf.nn.conv2d(x, w) end, { shapes = { { n, 3, 3, 4 } } })
    local function call(x) mf.scope(function() expect.equal(step(x)[-1]:flatten(), { 36, 36 }) end) end
    local few, many = ones(2, 3, 3, 4), ones(20, 3, 3, 4)
    cudnn.expect_calls({ graphs = 1, captures = 1, forward = 1, products = 0 }, call, few)
    for _ = 1, 3 do call(few) end
    cudnn.expect_calls({ graphs = 1, captures = 0, forward = 0 }, call, few)
    assert(cudnn.expect_calls({ graphs = 1, products = 0 }, call, many).captures > 0)
  end)
end)

describe("a refusal by cuDNN", function()
  for fault, want in pairs {
    ["cudnnCreate:1:1001"] = { handles = 1, forward = 0, products = 2 },
    ["cudnnCnnVersionCheck:1:1002"] = { handles = 0, forward = 0, products = 2 },
    ["cudnnSetTensor4dDescriptor:1:3000"] = { choices = 0, forward = 0, products = 2 },
    ["cudnnGetConvolutionForwardAlgorithm:1:1008"] = { choices = 1, forward = 0, products = 2 },
    ["cudnnGetConvolutionForwardWorkspaceSize:1:2000"] = { forward = 2, products = 0 },
    ["cudnnConvolutionForward:1:3000"] = { forward = 1, products = 2 },
  } do
    it("is worked round and remembered, at " .. fault, function()
      simulator.run({ FAIL = fault }, function()
        cudnn.expect_calls(want, function() for _ = 1, 2 do forward() end end)
      end)
    end)
  end

  it("of a later piece starts the whole again", function()
    simulator.run({ FAIL = "cudnnConvolutionBackwardFilter:2:3000" }, function()
      local context = mf.context { memory_limit = 2 * MiB }
      cudnn.expect_calls({ by_kernel = 2 }, cudnn.check, { 23, 19, 19, 3 }, { 3, 3, 3, 3 }, nil, { device = context })
    end)
  end)

  it("in a capture leaves the call to run without a graph", function()
    simulator.run({ FAIL = "cudnnConvolutionForward:1:3000" }, function()
      local step, x, w = mf.compile(function(a, b) return mf.nn.conv2d(a, b) end), ones(1, 3, 3, 4), ones(3, 3, 4, 2)
      local function call() expect.equal(step(x, w):flatten(), { 36, 36 }) end
      cudnn.expect_calls({ graphs = 0, forward = 2, products = 0 }, call)
      cudnn.expect_calls({ graphs = 1, forward = 1, products = 0 }, call)
    end)
  end)

  it("is explained by --info", function()
    assert.matches("^missing: cudnnCreate failed: .*ARCH_MISMATCH", cudnn.info("CUDASIM_FAIL=cudnnCreate:1:3007"))
    assert.matches("^missing: .*different releases", cudnn.info("CUDASIM_FAIL=cudnnCnnVersionCheck:1:1002"))
    assert.matches("^missing: cuDNN has no algorithm",
      cudnn.info("CUDASIM_FAIL=cudnnGetConvolutionForwardAlgorithm:1:3009"))
  end)
end)

describe("DNN_ERROR", function()
  it("describes each kind of status, and work goes on", function()
    local rows = {
      { 2003, "CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER", "an argument is not valid" },
      { 4000, "CUDNN_STATUS_INTERNAL_ERROR", "failed internally" },
      { 5003, "CUDNN_STATUS_EXECUTION_FAILED_CUDART", "could not run" },
      { 1005, "CUDNN_STATUS_LICENSE_ERROR", "could not do" },
      { 9999, "CUDNN_UNKNOWN_STATUS", "could not do" },
    }
    simulator.run({ FAIL = faults("cudnnConvolutionForward", { 2003, 4000, 5003, 1005, 9999 }) }, function()
      local y = mf.nn.conv2d(ones(1, 3, 3, 4), ones(3, 3, 4, 1))
      for _, row in ipairs(rows) do
        local fields = { op = "item", call = "cudnnConvolutionForward", status = row[1], name = row[2] }
        assert(expect.error("DNN_ERROR", fields, function() y:item() end).message:find(row[3], 1, true))
      end
      expect.equal(y:item(), 36)
    end)
  end)

  it("comes from every other call, and leaks nothing", function()
    local calls = {
      "cudnnCreateTensorDescriptor", "cudnnCreateFilterDescriptor", "cudnnCreateConvolutionDescriptor",
      "cudnnSetTensor4dDescriptor", "cudnnSetFilter4dDescriptor", "cudnnSetConvolution2dDescriptor",
      "cudnnSetConvolutionGroupCount", "cudnnSetConvolutionMathType", "cudnnSetStream",
      "cudnnGetConvolutionForwardAlgorithm_v7", "cudnnGetConvolutionForwardWorkspaceSize",
      "cudnnGetConvolutionBackwardDataAlgorithm_v7", "cudnnGetConvolutionBackwardDataWorkspaceSize",
      "cudnnGetConvolutionBackwardFilterAlgorithm_v7", "cudnnGetConvolutionBackwardFilterWorkspaceSize",
      "cudnnConvolutionBackwardData", "cudnnConvolutionBackwardFilter",
    }
    simulator.run({ FAIL = table.concat(calls, ":1:4000,") .. ":1:4000" }, function()
      local seen = {}
      for _ = 1, #calls do seen[expect.error("DNN_ERROR", { status = 4000 }, usual).fields.call] = true end
      for _, call in ipairs(calls) do assert(seen[call], call) end
      cudnn.expect_calls(ALL, usual)
    end)
  end)

  it("gives way to DEVICE_LOST when a kernel before it has faulted", function()
    simulator.run({ FAULT_AT_LAUNCH = 1, FAIL = "cudnnConvolutionForward:1:5000" }, function()
      expect.error("DEVICE_LOST", {}, forward)
    end)
  end)
end)

describe("cuDNN's want of memory", function()
  for fault, memory in pairs {
    ["cudnnCreate:1:4004"] = 4096, ["cudnnCreate:1:1001"] = 64, ["cudnnConvolutionForward:1:4003"] = 4096,
  } do
    it("is met by emptying the pool, at " .. fault, function()
      simulator.run({ FAIL = fault, MEMORY = memory * MiB }, function()
        mf.buffer(MiB):free()
        cudnn.expect_calls({ products = 0 }, forward)
        assert(mf.stats().bytes_cached < 4 * MiB, "the pool was not emptied")
      end)
    end)
  end

  it("ends in OUT_OF_MEMORY, after which work goes on", function()
    simulator.run({ FAIL = faults("cudnnCreate", { 4004, 4004, 4004, 4004, 4004, 4004 }) }, function()
      expect.error("OUT_OF_MEMORY", { device = "cuda:0" }, forward)
      cudnn.expect_calls({ forward = 1 }, forward)
    end)
  end)
end)
