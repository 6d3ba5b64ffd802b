-- What engines do to a module: reload it, turn LuaJIT's compiler off, drop error tables and exit in the middle.
local mf = require "moonfuse"
local child = require "support.child"
local shell = require "support.shell"

describe("a hot reload", function()
  it("keeps tensors, compiled functions, objects and settings, and traces nothing again", function()
    assert.equal("true\t1\t6\t3\t4\tfalse", child.output [[
      local traces, x, buffer, n = 0, mf.tensor { 1, 2 }, mf.buffer(4), mf.variable("n", 1, 4)
      local step = mf.compile(function(a) traces = traces + 1 return (a * 2):sum() end, { shapes = { { n } } })
      local first = tostring(mf)
      step(x)
      mf.config { gc = false }
      for _ = 1, 3 do
        mf = nil
        for _, modules in ipairs { package.loaded, package.preload } do
          for name in pairs(modules) do
            if name:find("^moonfuse") then modules[name] = nil end
          end
        end
        collectgarbage()
        mf = require "moonfuse"
        assert(require("moonfuse.handles").is_tensor(x))
        collectgarbage()
      end
      local total = step(mf.copy(x)):item()
      print(tostring(mf) == first, traces, total, mf.sum(x):item(), #mf.buffer(4):write(buffer), mf.config().gc)
    ]])
  end)
end)

describe("with LuaJIT's compiler off", function()
  it("a training loop gives the same numbers", function()
    local script = [[
      local w = mf.tensor { 1, -2, 3 }
      local optimizer = mf.optim.sgd({ w }, { lr = 0.001 })
      local step = mf.compile(function(k) optimizer:step(mf.grad(function(p) return (p[1] * k):sum() end) { w }) end)
      for i = 1, 200 do step(i) end
      print(("%a %a %a"):format(unpack(w:totable())))
    ]]
    assert.equal(child.output(script), child.output("jit.off() " .. script))
  end)
end)

describe("errors = \"string\"", function()
  local x, n = mf.tensor { 1, 2 }, mf.variable("n", 1, 2)
  local function compiled(f) return mf.compile(f, { shapes = { { n } } }) end
  local function warm(step, ...)
    step(...)
    return step
  end
  local function freed(object)
    object:free()
    return object
  end
  local function bad() return x:reshape { 3 } end

  local FAILURES = {
    operator = function() return x + { 1, 2, 3 } end,
    index = function() return x[3] end,
    comparison = function() return x < 1 end,
    surplus = function() return x:ndim(1) end,
    compile = function() return mf.compile(1) end,
    tracing = function() return mf.compile(bad)() end,
    traced_read = function() return mf.compile(mf.totable)(x) end,
    trace_end = function() return mf.compile(function(t) t.y = 1 end) { x } end,
    shapes = function() return compiled(mf.neg)("text") end,
    first_call = function() return compiled(mf.neg)(mf.ones(3)) end,
    later_call = function() return warm(compiled(mf.neg), x)(mf.ones(3)) end,
    freed_argument = function() return warm(compiled(mf.neg), x)(freed(mf.ones(2))) end,
    into = function() warm(compiled(mf.neg), x):into({ x, x }, x) end,
    targets = function() warm(compiled(mf.neg), x):into("text", x) end,
    prepare = function() compiled(mf.neg).prepare(x) end,
    inline = function() return mf.grad(compiled(mf.sum))(mf.ones(3)) end,
    variable = function() return mf.variable("n", 2, 1) end,
    size_comparison = function() return n < 1 end,
    size_arithmetic = function() return n / 2 end,
    size_operand = function() return n + "text" end,
    grad = function() return mf.grad(mf.neg)(x) end,
    grad_inside = function() return mf.value_and_grad(bad)(x) end,
    grad_params = function() return mf.grad(mf.sum) {} end,
    scope = function() return mf.scope(1) end,
    scope_inside = function() return mf.scope(bad) end,
    profile = function() return mf.profile(bad) end,
    timeit = function() return mf.timeit(function() return freed(mf.ones(1)) end) end,
    context = function() return mf.context { threads = 0 } end,
    memory = function() return mf.buffer(2 ^ 20, { device = mf.context { memory_limit = 1024 } }) end,
    buffer = function() return mf.buffer(2):write { 1 } end,
    buffer_length = function() return #freed(mf.buffer(2)) end,
    buffer_field = function() mf.buffer(2)[1] = 1 end,
    stream = function() mf.stream():wait(1) end,
    plan = function() return mf.plan.matmul { m = 0, n = 1, k = 1 } end,
    kernel = function() return mf.kernel { name = "k", params = "float *", body = "" } end,
    launch = function() mf.kernel { name = "k", params = "float *y", body = "" }:launch(1) end,
    load = function() return mf.load("/dev/null/absent.npy") end,
    save = function() mf.save("/dev/null/absent.safetensors", { x = x }) end,
    optimizer = function() return mf.optim.adam({ x }, { lr = -1 }) end,
    optimizer_step = function() mf.optim.sgd { x:copy() }:step {} end,
  }

  after_each(function() mf.config { errors = "table" } end)

  for name, fail in pairs(FAILURES) do
    it("gives the text of the error table: " .. name, function()
      local raised = {}
      for _, style in ipairs { "table", "string" } do
        mf.config { errors = style }
        raised[style] = select(2, pcall(fail))
      end
      assert(mf.is_error(raised.table), tostring(raised.table))
      assert.equal(tostring(raised.table), raised.string)
    end)
  end
end)

describe("closing the state", function()
  it("from inside a trace, a gradient and a scope releases the device", function()
    local script = [[
      local x = mf.ones(4):eval()
      mf.scope(mf.compile(mf.grad(function(p)
        local _ = p * x
        os.exit(3, true)
      end)), x)
    ]]
    local result = shell.run("CUDASIM_STRICT_EXIT=1 " .. shell.moonfuse("-e", script))
    assert.same({ status = 3, stdout = "", stderr = "" }, result)
  end)
end)
