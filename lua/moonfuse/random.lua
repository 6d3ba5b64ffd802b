-- mf.random. One generator serves every device.
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local contexts = require "moonfuse.contexts"
local dtypes = require "moonfuse.dtypes"
local errors = require "moonfuse.errors"
local sizes = require "moonfuse.sizes"
local operands = require "moonfuse.operands"

local number, report, result = arguments.number, errors.report, call.result

local random = {}

local DEFAULT_SEED = 0

local shared_generator

local function generator()
  shared_generator = shared_generator or errors.check(C.mf_generator_create(DEFAULT_SEED, report))
  return shared_generator
end

local function release_generator()
  if shared_generator then C.mf_generator_release(shared_generator) end
  shared_generator = nil
end

--- Draws from one of C's distributions, each of which has two parameters.
local function draw(distribution, shape, first, second, options)
  local listed, ndim = arguments.sizes(shape, "shape")
  local dtype = dtypes.optional(options.dtype)
  local context = contexts.chosen(options.device)
  return result(distribution(context, generator(), listed, ndim, first, second, dtype, report))
end

--- Restarts the stream.
---@param seed mf.Integer
function random.seed(seed)
  if arguments.cdata_kind(seed) ~= "unsigned" and arguments.integer(seed, "seed") < 0 then
    arguments.reject("seed", seed, "zero or more")
  end
  if sizes.current() then
    local reason = "a compiled function cannot restart the stream, since its calls continue it"
    errors.fail("UNSUPPORTED", { reason = reason }, reason)
  end
  C.mf_generator_seed(generator(), seed)
end

local uniform_options = arguments.options("low", "high", "dtype", "device")

---@param ... mf.Shape|{ low: number?, high: number?, dtype: mf.Dtype?, device: mf.Device? }
function random.uniform(...)
  local shape, options = arguments.trailing_list(0, true, ...)
  options = uniform_options(options)
  return draw(C.mf_random_uniform, shape, number(options.low, "low", 0), number(options.high, "high", 1), options)
end

local normal_options = arguments.options("mean", "std", "dtype", "device")

---@param ... mf.Shape|{ mean: number?, std: number?, dtype: mf.Dtype?, device: mf.Device? }
function random.normal(...)
  local shape, options = arguments.trailing_list(0, true, ...)
  options = normal_options(options)
  return draw(C.mf_random_normal, shape, number(options.mean, "mean", 0), number(options.std, "std", 1), options)
end

local integers_options = arguments.options("dtype", "device")

--- Integers from `low` to `high`, both included.
---@param low mf.Integer
---@param high mf.Integer
---@param shape mf.Shape
---@param options? mf.CreateOptions
function random.integers(low, high, shape, options)
  low, high = arguments.integer(low, "low"), arguments.integer(high, "high")
  return draw(C.mf_random_integers, shape, low, high, integers_options(options))
end

--- 1 to `n` in random order.
---@param n mf.Integer
---@param options? mf.CreateOptions
function random.permutation(n, options)
  n, options = arguments.size(n, "n"), integers_options(options)
  local dtype = dtypes.optional(options.dtype)
  local context = contexts.chosen(options.device)
  return result(C.mf_random_permutation(context, generator(), n, dtype, report))
end

--- One index along the last axis for each row, with the probabilities of its softmax.
---@param logits mf.Operand
---@param options? mf.CreateOptions by default the device is that of `logits`
function random.categorical(logits, options)
  options = integers_options(options)
  local dtype, context = dtypes.optional(options.dtype), contexts.optional(options.device)
  local source = operands.one(logits, "logits", context)
  if context then source = operands.temporary(C.mf_convert(context, source, C.MF_DEFAULT_DTYPE, report)) end
  return result(C.mf_random_categorical(generator(), source, dtype, report))
end

--- A small tensor from which `set_state` resumes the stream.
function random.state() return result(C.mf_generator_state(contexts.current(), generator(), report)) end

---@param state mf.Tensor|mf.Integer[] what `state` gave, or its `totable`
function random.set_state(state)
  errors.check(C.mf_generator_set_state(generator(), operands.one(state, "state"), report))
end

return { functions = call.define_all(random), generator = generator, release_generator = release_generator }
