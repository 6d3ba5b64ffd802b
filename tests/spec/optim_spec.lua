local mf = require "moonfuse"
local expect = require "support.expect"
local fixtures = require "support.fixtures"
local values = require "support.values"

local fixture = fixtures.load("gradients")

local function doubles(list) return mf.tensor(list, { dtype = "f64" }) end

local function model() return { layers = { { w = doubles(fixture.start) } }, ["a.b"] = doubles(fixture.start) } end
local function gradients_of(step)
  return { layers = { { w = doubles(fixture.gradients[step]) } }, ["a.b"] = doubles(fixture.gradients[5 - step]) }
end

describe("optimisers", function()
  for _, case in ipairs(fixture.optimizers) do
    local name, options, trajectory = unpack(case)
    it("match PyTorch: " .. name .. values.source(options), function()
      local x = doubles(fixture.start)
      local optimizer = mf.optim[name](x, options)
      for step, gradient in ipairs(fixture.gradients) do
        optimizer:step(doubles(gradient))
        expect.close(x, trajectory[step], 1e-13, "step " .. step)
      end
    end)
  end

  it("take a step's own rate, as a number or a tensor", function()
    local x = doubles { 1, 2, 3 }
    local optimizer = mf.optim.sgd(x, { lr = 1 })
    optimizer:step(doubles { 1, 1, 1 }, { lr = 0.5 })
    optimizer:step(doubles { 1, 1, 1 }, { lr = doubles(0.25) })
    optimizer:step(doubles { 1, 1, 1 })
    expect.equal(x, { -0.75, 0.25, 1.25 })
  end)

  it("update a tied tensor once, by the sum of its gradients", function()
    local x = doubles { 1, 2, 3 }
    mf.optim.sgd({ a = x, b = x }, { lr = 1 }):step { a = doubles { 1, 1, 1 }, b = doubles { 2, 2, 2 } }
    expect.equal(x, { -2, -1, 0 })
  end)

  it("keep f32 state for halves, and treat a complex number as two", function()
    local params = { half = mf.ones({ 1 }, { dtype = "f16" }), complex = mf.tensor { 1i } }
    local optimizer = mf.optim.adam(params, { lr = 0.25 })
    optimizer:step { half = { 1e-4 }, complex = { values.complex(-2, 5) } }
    expect.tensor(params.half, { dtype = "f16", shape = { 1 }, data = { 0.75 } })
    expect.close(params.complex, { values.complex(0.25, 0.75) }, 1e-6)
    assert.equal("f32", optimizer:state().second_moment.half:dtype())
  end)

  it("resume from a file onto the same bits", function()
    local path = os.tmpname()
    finally(function()
      os.remove(path)
      os.remove(path .. ".safetensors")
    end)
    local params = model()
    local optimizer = mf.optim.adam(params, { lr = 0.1 })
    optimizer:step(gradients_of(1))
    local state, resumed = optimizer:state(), { layers = { { w = params.layers[1].w:copy() } } }
    resumed["a.b"] = params["a.b"]:copy()
    optimizer:step(gradients_of(2))
    assert.equal(1, state.step:item())
    mf.save(path .. ".safetensors", state)
    for _, nested in ipairs { true, false } do
      local copy = { layers = { { w = resumed.layers[1].w:copy() } }, ["a.b"] = resumed["a.b"]:copy() }
      local successor = mf.optim.adam(copy, { lr = 0.1 })
      successor:load_state(mf.load(path .. ".safetensors", { nested = nested }))
      successor:step(gradients_of(2))
      expect.identical({ copy.layers[1].w, copy["a.b"] }, { params.layers[1].w, params["a.b"] })
    end
  end)

  it("outlive the scope that made them", function()
    local params
    local optimizer = mf.scope(function()
      params = model()
      local made = mf.optim.adam(params)
      made:step(gradients_of(1))
      return made
    end)
    optimizer:step(gradients_of(2))
    assert.equal(2, optimizer:state().step:item())
    assert.is_true(params["a.b"][1] < fixture.start[1])
  end)

  it("leave nothing pending", function()
    local params = model()
    local optimizer = mf.optim.adam(params)
    optimizer:step(gradients_of(1))
    assert.equal(0, expect.count("launches", function() mf.eval(params, optimizer:state()) end))
  end)
end)

describe("an optimiser refuses", function()
  it("bad parameters and options", function()
    local function create(name, params, options) return function() mf.optim[name](params, options) end end
    expect.error("FLOAT_REQUIRED", { op = "sgd", operand = "params" }, create("sgd", mf.tensor { true }))
    expect.error("INVALID_ARGUMENT", { op = "adam", param = "params" }, create("adam", { 1, 2 }))
    for param, value in pairs { lr = -1, eps = 0, weight_decay = 0 / 0, betas = { 0.9, 1 }, momentum = 0.9 } do
      expect.error("INVALID_ARGUMENT", { param = param }, create("adam", model(), { [param] = value }))
    end
    expect.error("INVALID_ARGUMENT", { param = "momentum" }, create("sgd", model(), { nesterov = true }))
  end)

  it("a bad step or state, and changes nothing", function()
    local params = model()
    local optimizer = mf.optim.adam(params)
    local function step(w, options)
      return function() optimizer:step({ layers = { { w = w } }, ["a.b"] = { 1, 2, 3 } }, options) end
    end
    expect.error("SHAPE_MISMATCH", { op = "step", operand = "gradient", expected = { 3 }, actual = { 2 } },
      step { 1, 2 })
    assert.matches("grads.layers.1.w", expect.error("INVALID_ARGUMENT", { param = "grads" }, step(nil)).message)
    expect.error("TYPE_MISMATCH", { operand = "gradient" }, step { 1i, 2, 3 })
    expect.error("DEVICE_MISMATCH", {}, step(mf.ones({ 3 }, { device = mf.context { device = "cpu" } })))
    expect.error("INVALID_ARGUMENT", { param = "lr" }, step({ 1, 2, 3 }, { lr = -1 }))
    expect.error("RANK_MISMATCH", { operand = "lr" }, step({ 1, 2, 3 }, { lr = mf.ones(1) }))

    local state = optimizer:state()
    local function load() optimizer:load_state(state) end
    state.step, state.second_moment.layers[1].w = state.step + 5, mf.ones(4)
    expect.error("SHAPE_MISMATCH", { op = "load_state", operand = "state" }, load)
    state.second_moment.layers[1].w, state.velocity = mf.ones(3), mf.ones(3)
    expect.error("INVALID_ARGUMENT", { param = "state", value = "velocity" }, load)
    state.second_moment, state.velocity = nil, nil
    expect.error("INVALID_ARGUMENT", { param = "state" }, load)

    expect.equal({ params.layers[1].w, params["a.b"] }, { fixture.start, fixture.start })
    assert.equal(0, optimizer:state().step:item())
  end)

  it("to step once it is freed", function()
    local optimizer = mf.optim.adam(model())
    assert.equal("optimizer with 5 tensors of state", tostring(optimizer))
    optimizer:free()
    expect.error("USE_AFTER_FREE", { op = "step" }, function() optimizer:step(gradients_of(1)) end)
  end)

  it("any other wrong argument of a method, with an error table", function()
    local optimizer = mf.optim.sgd(model(), { momentum = 0.5 })
    for _, wrong in ipairs { false, 1.5, "text", print, {}, { {} }, { layers = 1 }, mf.ones(2), io.stdout, 1LL } do
      for _, method in ipairs { optimizer.step, optimizer.state, optimizer.load_state } do
        expect.error("INVALID_ARGUMENT", {}, function() method(optimizer, wrong) end)
        expect.error("INVALID_ARGUMENT", {}, function() method(wrong) end)
      end
      expect.error("INVALID_ARGUMENT", {}, function() optimizer:step(gradients_of(1), { rate = wrong }) end)
    end
  end)
end)

describe("reclaiming frees the tensors of a forgotten", function()
  local holders = {
    optimiser = function(params) return mf.optim.sgd(params) end,
    ["compiled function"] = function(params)
      local compiled = mf.compile(function() params.w:add_(1) end)
      compiled()
      return compiled
    end,
  }
  for name, hold in pairs(holders) do
    it(name, function()
      local context = mf.context {}
      finally(function() context:close() end)
      local holder = {}
      coroutine.wrap(function() holder[1] = hold { w = mf.ones({ 1000 }, { device = context }):eval() } end)()
      jit.flush() -- machine code keeps alive the closures that it was compiled for
      collectgarbage()
      table.remove(holder)
      context:reclaim()
      assert.equal(0, context:stats().bytes_in_use)
    end)
  end
end)
