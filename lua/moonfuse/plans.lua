-- mf.plan: matrix products and Fourier transforms of buffers, prepared once and run many times.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local buffers = require "moonfuse.buffers"
local call = require "moonfuse.call"
local contexts = require "moonfuse.contexts"
local dtypes = require "moonfuse.dtypes"
local errors = require "moonfuse.errors"
local objects = require "moonfuse.objects"
local streams = require "moonfuse.streams"

local check, report, given = errors.check, errors.report, arguments.given

---@type any, any, any
local MatmulDescription, FftDescription, Factor =
  ffi.typeof("mf_matmul_description"), ffi.typeof("mf_fft_description"), ffi.typeof("double[2]")

---@type mf.Class, mf.Class
local MatmulPlan, FftPlan

--- What every plan's `tostring` ends with.
local function describe_batch(description, context)
  return ("%s, batch %d, on %s"):format(ffi.string(C.mf_dtype_name(description.dtype)), tonumber(description.batch),
    contexts.name(context))
end

-- ---- Products ----

local function factor(value, param)
  if not given(value) then return nil end
  if arguments.cdata_kind(value) == "complex" then return Factor(value.re, value.im) end
  return Factor(arguments.number(value, param), 0)
end

local run_options = arguments.options("alpha", "beta", "stream")

---@class mf.MatmulPlan
local matmul_plan = {}

--- c = alpha * a * b + beta * c
---@param a mf.Buffer
---@param b mf.Buffer
---@param c mf.Buffer
---@param options? { alpha: number|ffi.cdata*|nil, beta: number|ffi.cdata*|nil, stream: mf.Stream? }
function matmul_plan:run(a, b, c, options)
  local plan = MatmulPlan.pointer(self, "self")
  options = run_options(options)
  check(C.mf_matmul_plan_run(plan, buffers.pointer(a, "a"), buffers.pointer(b, "b"), buffers.pointer(c, "c"),
    factor(options.alpha, "alpha"), factor(options.beta, "beta"), streams.optional(options.stream), report))
end

MatmulPlan = objects.class {
  name = "matmul plan",
  release = C.mf_matmul_plan_release,
  methods = matmul_plan,
  describe = function(pointer)
    local d = C.mf_matmul_plan_description(pointer)
    local m, n, k = tonumber(d.m), tonumber(d.n), tonumber(d.k)
    return ("[%d, %d] by [%d, %d] %s"):format(m, k, k, n, describe_batch(d, C.mf_matmul_plan_context(pointer)))
  end,
}

local function tf32_choice(value)
  if not given(value) then return C.MF_TF32_AS_CONTEXT end
  return arguments.flag(value, "tf32") and C.MF_TF32_ALLOWED or C.MF_TF32_FORBIDDEN
end

local matmul_options =
  arguments.options("m", "n", "k", "batch", "dtype", "transpose_a", "transpose_b", "tf32", "device")

--- A plan for products of [m, k] by [k, n].
---@param options table
---@return mf.MatmulPlan
local function matmul(options)
  options = matmul_options(options)
  local description = MatmulDescription {
    m = arguments.integer(options.m, "m"),
    n = arguments.integer(options.n, "n"),
    k = arguments.integer(options.k, "k"),
    batch = arguments.integer(options.batch, "batch", 1),
    dtype = dtypes.optional(options.dtype),
    transpose_a = arguments.flag(options.transpose_a, "transpose_a"),
    transpose_b = arguments.flag(options.transpose_b, "transpose_b"),
    tf32 = tf32_choice(options.tf32),
  }
  local context = contexts.chosen(options.device)
  return MatmulPlan.adopt(C.mf_matmul_plan_create(context, description, report))
end

-- ---- Transforms ----

---@class mf.FftPlan
local fft_plan = {}

--- Transforms without normalising. A complex transform's output may be its input.
---@param input mf.Buffer
---@param output mf.Buffer
---@param options? { stream: mf.Stream? }
function fft_plan:run(input, output, options)
  check(C.mf_fft_plan_run(FftPlan.pointer(self, "self"), buffers.pointer(input, "input"),
    buffers.pointer(output, "output"), streams.from_options(options), report))
end

local KIND_NAMES = { [C.MF_FFT] = "c2c", [C.MF_IFFT] = "inverse c2c", [C.MF_RFFT] = "r2c", [C.MF_IRFFT] = "c2r" }

FftPlan = objects.class {
  name = "FFT plan",
  release = C.mf_fft_plan_release,
  methods = fft_plan,
  describe = function(pointer)
    local d, sizes = C.mf_fft_plan_description(pointer), {}
    for axis = 1, d.ndim do sizes[axis] = ("%d"):format(tonumber(d.shape[axis - 1])) end
    return ("%s [%s] %s"):format(KIND_NAMES[tonumber(d.kind)], table.concat(sizes, ", "),
      describe_batch(d, C.mf_fft_plan_context(pointer)))
  end,
}

local C2C, R2C = 0, 1
local fft_type = arguments.choice("type", { "c2c", "r2c", "c2r" }, C2C)

--- A real transform has a direction of its own, which `inverse` may only repeat.
local function fft_kind(options)
  local chosen, inverse = fft_type(options.type), arguments.flag(options.inverse, "inverse")
  if chosen == C2C then return inverse and C.MF_IFFT or C.MF_FFT end
  if given(options.inverse) and inverse == (chosen == R2C) then
    errors.fail("CONFLICTING_OPTIONS", { options = "type, inverse" },
      ("type %s cannot have inverse = %s: r2c is forward and c2r is inverse"):format(options.type, inverse))
  end
  return chosen == R2C and C.MF_RFFT or C.MF_IRFFT
end

local fft_options = arguments.options("shape", "type", "dtype", "batch", "inverse", "device")

--- A plan for transforms of signals of `shape`.
---@param options table
---@return mf.FftPlan
local function fft(options)
  options = fft_options(options)
  local shape, ndim = arguments.integers(options.shape, "shape")
  local description = FftDescription {
    kind = fft_kind(options),
    dtype = dtypes.optional(options.dtype),
    ndim = ndim,
    shape = shape,
    batch = arguments.integer(options.batch, "batch", 1),
  }
  local context = contexts.chosen(options.device)
  return FftPlan.adopt(C.mf_fft_plan_create(context, description, report))
end

return {
  matmul = call.define("plan.matmul", matmul),
  fft = call.define("plan.fft", fft),
  conv2d = require "moonfuse.convolution_plan",
}
