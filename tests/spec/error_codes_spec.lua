-- Every code of the library is provoked here, and has its fields.
local codes = require "support.codes"
local confined = require "support.confined"
local ffi = require "ffi"
local mf = require "moonfuse"
local C = require "moonfuse.library"
local props = require "support.wrong.props"
local public = require "support.public"
local simulator = require "support.simulator"
local values = require "support.values"

-- The call, as source with the names of support/wrong/props.lua, and its error's fields. `true` stands for any value.
-- `child` runs the call in a process of its own, and `gpu` on a simulated one with that variable.
local CASES = {
  INVALID_DIMENSION = { "mf.zeros(2, -3)", { op = "zeros", dim = -3 } },
  EMPTY_REDUCTION = { "mf.ones(2, 0):max(-1)", { op = "max", axis = -1 } },
  AXIS_OUT_OF_RANGE = { "x:sum(3)", { op = "sum", axis = 3, ndim = 2 } },
  INVALID_PERMUTATION = { "x:permute { 1, 1 }", { op = "permute", axes = { 1, 1 }, ndim = 2 } },
  RESHAPE_MISMATCH = { "x:reshape(3)", { op = "reshape", shape = { 2, 2 }, target = { 3 } } },
  MULTIPLE_INFERRED_DIMS = { "x:reshape(-1, -1)", { op = "reshape", target = { -1, -1 } } },
  SQUEEZE_NOT_ONE = { "image:squeeze(2)", { op = "squeeze", axis = 2, size = 3 } },
  BROADCAST_MISMATCH = { "x + mf.ones(3)", { op = "add", left = { 2, 2 }, right = { 3 } } },
  RANK_MISMATCH = { "mf.nn.conv2d(x, filter)", { op = "conv2d", operand = "x", actual = 2, expected = 4 } },
  SHAPE_MISMATCH = { "mf.nn.linear(x, x, mf.ones(3))",
    { op = "linear", operand = "bias", expected = { 2 }, actual = { 3 } } },
  MATMUL_SHAPE_MISMATCH = { "x:matmul(mf.ones(3, 4))", { op = "matmul", left = { 2, 2 }, right = { 3, 4 } } },
  CHANNEL_MISMATCH = { "mf.nn.conv2d(image, mf.ones(1, 1, 5, 1))",
    { op = "conv2d", input_channels = 2, kernel_channels = 5 } },
  KERNEL_LARGER_THAN_INPUT = { "mf.nn.max_pool2d(image, { kernel = { 4, 1 } })",
    { op = "max_pool2d", input = { 3, 3 }, kernel = { 4, 1 } } },
  NOT_DIVISIBLE = { "x:split(3)", { op = "split", param = "count", value = 2, divisor = 3 } },
  INDEX_OUT_OF_BOUNDS = { "x:take { 1, 7 }", { op = "take", index = 7, size = 2 } },
  INVALID_ARGUMENT = { "mf.eye('2')", { op = "eye", param = "n", value = "2", expected = "an integer" } },
  INVALID_VARIANCE = { "mf.nn.batch_norm(image, v, v, v, { 1, -1 })", { op = "batch_norm", channel = 2 } },
  CONFLICTING_OPTIONS = { "x:sum { dtype = 'f64', promote = true }", { op = "sum", options = true } },
  INTEGER_CONVERSION = { "mf.eye(1.5)", { op = "eye", param = "n", value = 1.5 } },
  TYPE_MISMATCH = { "mf.where(x, 1, 2)", { op = "where", operand = "condition", expected = "bool", actual = "f32" } },
  FLOAT_REQUIRED = { "indices:softmax()", { op = "softmax", operand = "x", dtype = "i64" } },
  UNSUPPORTED = { "mf.load('tests/fixtures/files/object.npy')", { op = "load", reason = true } },
  LIMIT_EXCEEDED = { "mf.ones(nested(1, 9, 1))", { op = "ones", what = "rank", limit = 8, actual = 9 } },
  EMPTY_ALLOCATION = { "mf.buffer(0)", { op = "buffer" } },
  ALLOCATION_OVERFLOW = { "mf.buffer(2 ^ 62, 'f64')", { op = "buffer", elements = 2 ^ 62, element_bytes = 8 } },
  OUT_OF_MEMORY = { "mf.buffer(4096, 'u8', { device = mf.context { device = 'cpu', memory_limit = 1024 } })",
    { op = "buffer", device = "cpu", requested = 4096, in_use = 0, limit = 1024 } },
  LENGTH_MISMATCH = { "buffer:write { 1 }", { op = "write", operand = "source", expected = 4, actual = 1 } },
  INVALID_RANGE = { "mf.copy_range(buffer, 3, buffer, 1, 3)", { op = "copy_range", start = 3, count = 3, length = 4 } },
  BUFFER_TOO_SMALL = { "buffer:tensor { 5 }", { op = "tensor", expected = 20, actual = 16 } },
  WORKSPACE_REQUIRED = { [[(function(half)
      local plan = mf.plan.conv2d { input = { 1, 1, 1, 1 }, kernel = { 1, 1, 1, 1 }, dtype = "f16", device = "cpu" }
      plan:run(half(), half(), half())
    end)(function() return mf.buffer(1, "f16", { device = "cpu" }) end)]], { op = "run", bytes = true } },
  USE_AFTER_FREE = { "freed.tensor:sum()", { op = "sum" } },
  INVALID_LAUNCH = { "kernel:launch(0, 1, x, x)", { op = "launch", reason = true } },
  LAUNCH_FAILED = { "(x * 2):eval()", gpu = "FAIL=cuLaunchKernel:1:701",
    { op = "eval", kernel = true, reason = true } },
  CODEGEN_FAILED = { [[(function(bits, y)
      local function spread(t)
        local widths = {}
        for axis = 1, 8 do widths[axis] = { math.random(0, 20), 0 }; widths[axis][2] = 20 - widths[axis][1] end
        return t:pad(widths, { mode = "edge" })
      end
      local chain = spread(y)
      for _ = 1, 60 do chain = mf.where(spread(bits), chain, spread(y)) end
      mf.explain(chain:sum())
    end)(mf.tensor(nested(8, 2, true)), mf.tensor(nested(8, 2, 1)))]], { op = "explain", reason = true } },
  COMPILE_FAILED = { "mf.kernel { name = 'broken', params = 'int a', body = '?' }:prepare()",
    { op = "prepare", kernel = "broken", log = true } },
  VARIABLE_OUT_OF_RANGE = { "mf.compile(nothing, { shapes = { n } })(9)",
    { op = "compile", name = "n", value = 9, min = 0, max = 8 } },
  SYMBOLIC_SHAPE = { "mf.compile(mf.totable, { shapes = { { n } } })(v)", { op = "totable", name = "n" } },
  SYMBOLIC_SHAPE_UNSUPPORTED = { "mf.compile(mf.fft.fft, { shapes = { { n } } })(v)", { op = "fft", name = "n" } },
  NO_BUFFER = { "mf.compile(mf.item)(one)", { op = "item" } },
  OUTPUT_COUNT_MISMATCH = { "compiled:into({ x, x }, x)", { op = "into", expected = 1, actual = 2 } },
  CUDA_ERROR = { "x:totable()", gpu = "FAIL=cuMemcpyDtoHAsync:1:1",
    { op = "totable", call = "cuMemcpyDtoHAsync", status = 1, name = "CUDA_ERROR_INVALID_VALUE" } },
  BLAS_ERROR = { "x:matmul(x):eval()", gpu = "FAIL=cublasGemmEx:1:7",
    { op = "eval", call = "cublasGemmEx", status = 7, name = "CUBLAS_STATUS_INVALID_VALUE" } },
  FFT_ERROR = { "mf.plan.fft { shape = 4 }", gpu = "FAIL=cufftMakePlanMany64:1:8",
    { op = "plan.fft", call = "cufftMakePlanMany64", status = 8, name = "CUFFT_INVALID_SIZE" } },
  DNN_ERROR = { "mf.nn.conv2d(mf.tensor(nested(4, 4, 1)), mf.tensor(nested(4, 4, 1))):eval()",
    { op = "eval", call = "cudnnConvolutionForward", status = 4000, name = "CUDNN_STATUS_INTERNAL_ERROR" },
    gpu = "FAIL=cudnnConvolutionForward:1:4000" },
  DEVICE_UNAVAILABLE = { "x:to 'cuda:63'", { op = "to", device = "cuda:63", reason = true } },
  DEVICE_MISMATCH = { "x + foreign.tensor", { op = "add", expected = mf.device(), actual = mf.device() } },
  DEVICE_LOST = { "(x * 2):totable()", gpu = "FAULT_AT_LAUNCH=1",
    { op = "totable", device = "cuda:0", reason = true } },
  THREAD_POOL_FAILED = { [[(function(y) require("support.confined").with_memory(2 ^ 21, function() y:eval() end) end)(
      mf.ones({ 2 ^ 26 }, { device = mf.context { device = "cpu", threads = 64 } }):sum())]],
    { op = "eval", reason = true }, child = "MOONFUSE_DEVICE=cpu MOONFUSE_JIT=off" },
  IO_ERROR = { "mf.load('tests/absent.npy')", { op = "load", path = "tests/absent.npy", errno = 2 } },
  FORMAT_ERROR = { "mf.load('tests/fixtures/files/table.csv', { header = false })",
    { op = "load", path = "tests/fixtures/files/table.csv", reason = true, line = 1 } },
  INTERRUPTED = { "interrupted(x * 2):eval()", { op = "eval" } },
  INTERNAL = { "damaged(mf.tensor { 1, 2, 3, 4, 5 } * 2):eval()", { op = "eval", stage = "graph", reason = true } },
}

--- Makes the request that a host's Ctrl-C does.
function props.names.interrupted(x)
  C.mf_monitor_interrupt(ffi.cast("mf_monitor **", debug.getregistry()["moonfuse.monitor"])[0])
  return x
end

--- No valid program has a malformed node, so this writes through the pointer to a lazy result's shape.
function props.names.damaged(x)
  ffi.cast("int64_t *", C.mf_tensor_shape(x._pointer))[0] = 4
  return x
end

local REPORT = [[
  local _, err = pcall(function() return %s end)
  local flaw = require("support.codes").flaw(err)
  print(require("support.values").source { code = err.code, fields = err.fields, flaw = flaw })]]

--- The `code`, `fields` and any `flaw` of what a case raises.
local function provoke(case)
  local environment = case.child or case.gpu and "MOONFUSE_DEVICE=cuda CUDASIM_" .. case.gpu
  if environment then
    local output = confined.output(REPORT:format(case[1]), 2 ^ 23, environment)
    return assert(loadstring("return " .. output), output)()
  end
  math.randomseed(1)
  local succeeded, err = pcall(props.compile(case[1]))
  assert(not succeeded, "nothing was raised")
  assert(mf.is_error(err), err)
  return { code = err.code, fields = err.fields, flaw = codes.flaw(err) }
end

describe("the codes of errors", function()
  it("are those that are provoked here, and those of mf.errors", function()
    assert.same(public.sorted_keys(codes.fields), public.sorted_keys(CASES))
    assert.same(public.sorted_keys(codes.fields), public.sorted_keys(mf.errors))
  end)

  for _, code in ipairs(public.sorted_keys(CASES)) do
    local case = CASES[code]
    -- The simulated pass, which CI requires, has these.
    if not case.gpu or simulator.is_present() then
      it("include " .. code, function()
        if code == "DNN_ERROR" and require("support.cudnn").info():find("built without") then
          return pending("needs cuDNN's headers")
        end
        local raised = provoke(case)
        for name, value in pairs(raised.fields or {}) do
          if case[2][name] == true and value ~= "" and value ~= 0 then raised.fields[name] = true end
        end
        assert.equal(values.source { code = code, fields = case[2] }, values.source(raised))
      end)
    end
  end
end)
