-- Compiled functions as CUDA graphs: what each call asks of the driver, and what happens when that refuses.
local expect = require "support.expect"
local ffi = require "ffi"
local mf = require "moonfuse"
local simulator = require "support.simulator"

if not simulator.is_present() then return pending("the driver's calls are counted only under scripts/cudasim") end

--- What `f` asks of the driver, and how it moves the counters. Zeros are left out.
local function costs(f)
  ffi.cdef "long sim_calls_of(const char *function);"
  local driver = ffi.load("libcuda.so.1")
  local function totals()
    local stats = mf.stats()
    local found = { graphs = stats.graph_launches, allocations = stats.allocations, kernels = stats.kernels }
    for key, name in pairs {
      plain = "cuLaunchKernel", captures = "cuStreamBeginCapture", builds = "cuGraphInstantiateWithFlags",
      updates = "cuGraphExecKernelNodeSetParams", plans = "cufftCreate", handles = "cublasCreate",
    } do found[key] = tonumber(driver.sim_calls_of(name)) end
    assert(found.graphs <= driver.sim_calls_of("cuGraphLaunch"))
    return found
  end
  local before, moved = totals(), {}
  f()
  for key, total in pairs(totals()) do moved[key] = total ~= before[key] and total - before[key] or nil end
  return moved
end

local function expect_costs(want, f)
  local got = costs(f)
  for _, side in ipairs { got, want } do
    for key in pairs(side) do
      if want[key] ~= "any" then expect.equal(got[key] or 0, want[key] or 0, key) end
    end
  end
end

local function repeated(count, f, ...)
  local given = { ... }
  return function() for _ = 1, count do f(unpack(given)) end end
end

local function draw(...) return mf.random.normal({ ... }, { device = "cpu" }):eval() end

--- A kernel, a product, transforms with a work area, a routine and a copy.
local function mixed(x, w)
  local y = (x * 2):matmul(w)
  return mf.fft.irfft(mf.fft.rfft(y)):cumsum(2), mf.fft.rfft(y):abs()
end

local function expect_as_on_cpu(f, plain, ...)
  local moved = {}
  for i, x in ipairs { ... } do moved[i] = x:to("cuda") end
  local got = { f(unpack(moved)) }
  for i, want in ipairs { plain(...) } do expect.close(got[i], want, 1e-3) end
end

describe("a compiled call on a GPU", function()
  it("is one graph launch, which updates only the nodes whose numbers change", function()
    simulator.run({}, function()
      local function step(p, v, dt)
        v:add_(p:roll(1, 1) * -0.5)
        p:add_(v:roll(1, 1):cumsum(1) * dt)
      end
      local f, p, v = mf.compile(step), mf.ones(8):eval(), mf.zeros(8):eval()
      f:prepare(p, v, 0.1)
      expect_costs({ graphs = 4, updates = "any", allocations = "any" }, repeated(4, f, p, v, 0.1))
      expect_costs({ graphs = 6 }, repeated(6, f, p, v, 0.1))
      expect_costs({ graphs = 1, updates = 1 }, repeated(1, f, p, v, 0.2))
      local want_p, want_v = mf.ones(8, { device = "cpu" }), mf.zeros(8, { device = "cpu" })
      repeated(10, step, want_p, want_v, 0.1)()
      step(want_p, want_v, 0.2)
      expect.close(p, want_p, 1e-5)
      local launches = expect.count("launches", repeated(1, f, p, v, 0.2))
      expect_costs({ plain = launches }, function() mf.profile(repeated(1, f, p, v, 0.2)) end)
    end)
  end)

  it("draws new random numbers, and takes new tensors, with no new graph", function()
    simulator.run({}, function()
      local function noisy(x) return x + mf.random.uniform { 4 } end
      local f, got = mf.compile(noisy), {}
      f:prepare(mf.ones(4))
      local inputs = mf.eval { mf.ones(4), mf.ones(4) * 2, mf.ones(4) * 3 }
      mf.random.seed(3)
      expect_costs({ graphs = 3, updates = "any", allocations = "any" }, function()
        for i, x in ipairs(inputs) do got[i] = f(x) end
      end)
      mf.random.seed(3)
      for i, x in ipairs(inputs) do expect.equal(got[i], noisy(x)) end
    end)
  end)

  it("keeps its graph and memory while a size adds and removes launches", function()
    simulator.run({}, function()
      local n, data, total = mf.variable("n", 0, 40000), mf.ones(40000):eval(), mf.zeros {}
      local f = mf.compile(function(count)
        data[{ { 1, count } }] = 2
        return data[{ { 1, count } }]:sum()
      end, { shapes = { n } })
      for _ = 1, 3 do f:into({ total }, 10) end
      local launches = {}
      expect_costs({ graphs = 6, updates = "any" }, function()
        for _, count in ipairs { 40000, 0, 7, 20000, 1, 39999 } do
          launches[count] = expect.count("launches", function() f:into({ total }, count) end)
          expect.equal(total:item(), 2 * count)
        end
      end)
      expect.equal({ launches[0], launches[7], launches[40000] }, { 1, 2, 3 })
    end)
  end)

  it("captures no library call again once the addresses repeat", function()
    simulator.run({}, function()
      local function step(weights, x)
        for i, w in ipairs(weights) do w:sub_(weights[i % 3 + 1]:matmul(x) * 0.01) end
      end
      local f, x, weights, on_gpu = mf.compile(step), draw(16, 16), {}, {}
      for i = 1, 3 do
        weights[i] = draw(16, 16)
        on_gpu[i] = weights[i]:to("cuda"):eval()
      end
      local moved = x:to("cuda"):eval()
      repeated(4, f, on_gpu, moved)()
      expect_costs({ graphs = 6 }, repeated(6, f, on_gpu, moved))
      repeated(10, step, weights, x)()
      expect.close(on_gpu[2], weights[2], 1e-4)
    end)
  end)

  it("is warmed up by prepare, and captures only the library call that changes", function()
    simulator.run({}, function()
      local f, w = mf.compile(mixed), draw(16, 12):to("cuda"):eval()
      local inputs = mf.eval { draw(16, 16):to("cuda"), draw(16, 16):to("cuda") }
      local other = draw(16, 12):to("cuda"):eval()
      local targets = { mf.zeros(16, 12), mf.zeros(16, 7) }
      expect.equal(expect.count("launches", function() f:prepare(inputs[1], w) end), 0)
      expect_costs({ graphs = 4, captures = "any", builds = 2, updates = "any", allocations = "any" },
        repeated(4, f.into, f, targets, inputs[1], w))
      expect_costs({ graphs = 1, updates = 1 }, repeated(1, f.into, f, targets, inputs[2], w))
      expect_costs({ graphs = 1, updates = "any", captures = 1 }, repeated(1, f.into, f, targets, inputs[2], other))
      mf.reclaim()
      expect_as_on_cpu(f, mixed, draw(16, 16), draw(16, 12))
    end)
  end)

  it("updates nothing in a steady frame of attention and convolution", function()
    simulator.run({}, function()
      local function layers(image, kernel)
        local tokens = mf.nn.conv2d(image, kernel, { padding = 1 }):reshape(2, 16, 4)
        return mf.nn.attention(tokens, tokens, tokens, { causal = true })
      end
      local f, image, kernel = mf.compile(layers), draw(2, 4, 4, 4), draw(3, 3, 4, 4) / 8
      local given, target = mf.eval { image:to("cuda"), kernel:to("cuda") }, mf.zeros(2, 16, 4)
      f:prepare(unpack(given))
      expect_costs({ graphs = 4, captures = "any", builds = 2, updates = "any", allocations = "any" },
        repeated(4, f.into, f, { target }, unpack(given)))
      expect_costs({ graphs = 4 }, repeated(4, f.into, f, { target }, unpack(given)))
      expect.close(target, layers(image, kernel), 1e-4)
    end)
  end)

  it("follows libraries and routines whose launches change with a size", function()
    simulator.run({}, function()
      local n = mf.variable("n", 0, 5000)
      local f = mf.compile(mixed, { shapes = { { n, 16 } } })
      for _, rows in ipairs { 20, 0, 200, 21, 130, 3, 0 } do
        expect_as_on_cpu(f, mixed, draw(rows, 16), draw(16, 12))
      end
      local function gram(x) return x:t():matmul(x), x:argsort(1) end
      f = mf.compile(gram, { shapes = { { n, 16 } } })
      for _, rows in ipairs { 20, 300, 0, 2100, 21 } do expect_as_on_cpu(f, gram, draw(rows, 16)) end
      expect.equal(mf.stats().graph_launches, 10)
    end)
  end)

  it("checks a symbolic grid before anything runs", function()
    simulator.run({}, function()
      local source = "__global__ void bump(float *x) { if (blockIdx.y == 0) *x += 1; }"
      local bump, x = mf.kernel { name = "bump", params = "float *x", cuda = source }, mf.zeros(1)
      local f = mf.compile(function(rows)
        bump:launch({ grid = 1, block = 1 }, x)
        bump:launch({ grid = { 1, rows }, block = 1 }, x)
      end, { shapes = { mf.variable("n", 1, 70000) } })
      f(2)
      expect.error("INVALID_LAUNCH", {}, function() f(70000) end)
      expect.equal(x, { 2 })
    end)
  end)
end)

describe("when the driver refuses", function()
  it("a step of making or launching a graph, the call is still right", function()
    for failure, graphs in pairs {
      ["cuStreamBeginCapture:1:900"] = 3, ["cuStreamEndCapture:2:901"] = 3, ["cublasGemmEx:1:13"] = 3,
      ["cublasSetWorkspace:2:7"] = 3, ["cufftExecR2C:1:2"] = 3, ["cuGraphAddKernelNode:2:1"] = 3,
      ["cuGraphInstantiateWithFlags:1:2"] = 3, ["cuGraphLaunch:2:1"] = 3,
      ["cuGraphExecKernelNodeSetParams:1:1"] = 4, ["cuGraphExecChildGraphNodeSetParams:1:1"] = 4,
      ["cuGraphCreate:1:801,cuGraphCreate:2:801,cuGraphCreate:3:801"] = 0,
    } do
      simulator.run({ FAIL = failure }, function()
        collectgarbage("stop") -- so that each call has new addresses
        local f = mf.compile(mixed)
        for _ = 1, 4 do expect_as_on_cpu(f, mixed, draw(16, 16), draw(16, 12)) end
        expect.equal(mf.stats().graph_launches, graphs, failure)
      end)
    end
  end)

  it("because a kernel of the graph has lost the GPU, later calls say so", function()
    simulator.run({ FAULT_AT_LAUNCH = "2" }, function()
      local f, x = mf.compile(function(y) return y * 2 end), mf.tensor { 1, 2 }
      expect.equal(f(x), { 2, 4 })
      expect.error("DEVICE_LOST", {}, function() f(x):totable() end)
      expect.error("DEVICE_LOST", {}, function() f(x) end)
    end)
  end)
end)
