local mf = require "moonfuse"
local expect = require "support.expect"
local values = require "support.values"

local function small_integers(shape, dtype)
  local list = {}
  for i = 1, values.numel(shape) do list[i] = i * i % 7 - 3 end
  local buffer = mf.buffer(#list, dtype)
  buffer:write(list)
  return buffer
end

--- The plan, and the arguments of a run.
local function prepare(description)
  local plan, dtype = mf.plan.conv2d(description), description.dtype or "f32"
  local bytes = plan:workspace_bytes()
  return plan, small_integers(description.input, dtype), small_integers(description.kernel, dtype),
    mf.buffer(values.numel(plan:output_shape()), dtype), { workspace = bytes > 0 and mf.buffer(bytes, "u8") or nil }
end

local function check(description, stream)
  local plan, x, w, y, options = prepare(description)
  options.stream = stream
  plan:run(x, w, y, options)
  local want = mf.nn.conv2d(x:tensor(description.input), w:tensor(description.kernel), {
    stride = description.stride, padding = description.padding, dilation = description.dilation,
    groups = description.groups,
  })
  expect.equal(plan:output_shape(), want:shape())
  expect.equal(y:read(), want:flatten())
end

local function usual(changes)
  local description = { input = { 2, 5, 6, 3 }, kernel = { 3, 2, 3, 4 } }
  for key, value in pairs(changes or {}) do description[key] = value end
  return description
end

describe("a convolution plan", function()
  it("gives what nn.conv2d does", function()
    check(usual())
    check(usual { stride = { 2, 3 }, padding = { 2, 0, 1, 3 }, dilation = { 2, 1 } })
    check(usual { kernel = { 1, 1, 3, 2 } })
    check(usual { kernel = { 3, 3, 1, 3 }, groups = 3, padding = "same" })
    check(usual { kernel = { 3, 3, 1, 6 }, groups = 3 })
    for _, dtype in ipairs { "f16", "bf16", "f64" } do check(usual { dtype = dtype, padding = 1 }) end
  end)

  it("runs on a stream", function() check(usual(), mf.stream()) end)

  it("asks for no workspace where it unfolds nothing, and for a bounded one elsewhere", function()
    expect.equal(mf.plan.conv2d(usual { kernel = { 1, 1, 3, 2 } }):workspace_bytes(), 0)
    expect.equal(mf.plan.conv2d(usual { kernel = { 3, 3, 1, 3 }, groups = 3 }):workspace_bytes(), 0)
    local huge = mf.plan.conv2d { input = { 256, 1024, 1024, 64 }, kernel = { 7, 7, 64, 64 } }
    expect.at_most(huge:workspace_bytes(), 65 * 2 ^ 20)
  end)

  it("keeps its workspace when the number of threads changes", function()
    local threads = mf.config().threads
    finally(function() mf.config { threads = threads } end)
    mf.config { threads = 1 }
    local plan, x, w, y, options = prepare { input = { 1, 30, 30, 16 }, kernel = { 3, 3, 16, 32 } }
    plan:run(x, w, y, options)
    local first = y:read()
    mf.config { threads = 3 }
    plan:run(x, w, y, options)
    expect.equal({ plan:workspace_bytes(), y:read() }, { #options.workspace, first })
  end)

  it("refuses a missing or small workspace, and leaves y alone", function()
    local plan, x, w, y = prepare(usual())
    local bytes = plan:workspace_bytes()
    y:write(mf.ones(#y))
    for _, options in ipairs { {}, { workspace = mf.buffer(bytes - 1, "u8") } } do
      expect.error("WORKSPACE_REQUIRED", { op = "run", bytes = bytes }, function() plan:run(x, w, y, options) end)
    end
    expect.equal(y:read(), mf.ones(#y))
  end)

  it("refuses the wrong buffers", function()
    local plan, x, w, y, options = prepare(usual())
    local function refuses(code, fields, ...)
      local arguments = { ... }
      expect.error(code, fields, function() plan:run(unpack(arguments)) end)
    end
    refuses("LENGTH_MISMATCH", { operand = "x", expected = 180, actual = 72 }, w, w, y, options)
    refuses("LENGTH_MISMATCH", { operand = "y", expected = 120, actual = 1 }, x, w, mf.buffer(1), options)
    refuses("TYPE_MISMATCH", { operand = "w", expected = "f32", actual = "f64" }, x, mf.buffer(72, "f64"), y, options)
    refuses("INVALID_ARGUMENT", { param = "x" }, mf.ones(180), w, y, options)
    refuses("INVALID_ARGUMENT", { param = "workspace" }, x, w, y, { workspace = y })
    refuses("INVALID_ARGUMENT", { param = "workspace" }, x, w, y, { workspace = false })
    refuses("INVALID_ARGUMENT", { param = "stream" }, x, w, y, { stream = 1 })
    options.workspace:free()
    refuses("USE_AFTER_FREE", {}, x, w, y, options)
    plan, x, w = prepare(usual { kernel = { 1, 1, 3, 3 } })
    refuses("INVALID_ARGUMENT", { param = "y" }, x, w, x)
    plan:free()
    refuses("USE_AFTER_FREE", {}, x, w, y)
  end)

  it("checks its description", function()
    local function refuses(code, fields, changes)
      fields.op = "plan.conv2d"
      expect.error(code, fields, function() mf.plan.conv2d(usual(changes)) end)
    end
    refuses("RANK_MISMATCH", { operand = "input", expected = 4, actual = 3 }, { input = { 5, 6, 3 } })
    refuses("INVALID_DIMENSION", { dim = 0 }, { input = { 0, 5, 6, 3 } })
    refuses("INVALID_DIMENSION", { dim = -1 }, { kernel = { 3, -1, 3, 4 } })
    refuses("INVALID_ARGUMENT", { param = "stride" }, { stride = 0 })
    refuses("CHANNEL_MISMATCH", { input_channels = 3, kernel_channels = 2 }, { kernel = { 1, 1, 2, 4 } })
    refuses("KERNEL_LARGER_THAN_INPUT", { input = { 5, 6 }, kernel = { 6, 1 } }, { kernel = { 6, 1, 3, 4 } })
    refuses("FLOAT_REQUIRED", { dtype = "i32" }, { dtype = "i32" })
    refuses("ALLOCATION_OVERFLOW", {}, { input = { 2 ^ 40, 2 ^ 40, 6, 3 } })
    refuses("ALLOCATION_OVERFLOW", {}, { padding = 2 ^ 31 - 1 })
  end)
end)
