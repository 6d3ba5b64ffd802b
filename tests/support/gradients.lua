-- Checks gradients against central differences, in f64.
--
--   gradients.check(function(x, w) return x:matmul(w) end, { gradients.sample({ 2, 3 }), gradients.sample({ 3, 4 }) })
--
-- Every element of every input is moved in turn. The inputs are stored data, and the losses are summed on the host,
-- so a check costs the kernels of `f`, of its gradient and, at order 2, of that one's gradient.
local mf = require "moonfuse"
local expect = require "support.expect"
local values = require "support.values"

local gradients = {}

local STEP, TOLERANCE = 1e-6, 1e-6

--- Distinct numbers between `low` and `high`, spread evenly in a scrambled order that `seed` fixes.
local function scattered(count, low, high, seed)
  local numbers = {}
  for i = 1, count do numbers[i] = low + (high - low) * ((i * 0.6180339887498949 + seed * 0.7548776662466927) % 1) end
  return numbers
end

local function is_complex(x) return x:dtype() == "c128" end

local function append(numbers, value)
  if type(value) == "table" then
    for _, inner in ipairs(value) do append(numbers, inner) end
  elseif values.is_complex(value) then
    numbers[#numbers + 1] = value.re
    numbers[#numbers + 1] = value.im
  else
    numbers[#numbers + 1] = value
  end
  return numbers
end

--- A tensor's elements in row-major order, two numbers for a complex one.
local function numbers_of(x) return append({}, x:ndim() == 0 and x:item() or x:totable()) end

local function from_numbers(numbers, shape, complex)
  local elements = numbers
  if complex then
    elements = {}
    for i = 1, #numbers / 2 do elements[i] = values.complex(numbers[2 * i - 1], numbers[2 * i]) end
  end
  return mf.tensor(elements, { dtype = complex and "c128" or "f64" }):reshape(shape):eval()
end

--- An f64 tensor of distinct values. `options` is `{low=-1, high=1, seed=1, complex=false}`.
function gradients.sample(shape, options)
  options = options or {}
  local count = values.numel(shape) * (options.complex and 2 or 1)
  return from_numbers(scattered(count, options.low or -1, options.high or 1, options.seed or 1), shape, options.complex)
end

local function weights_for(outputs, seed)
  local weights = {}
  for i, y in ipairs(outputs) do
    weights[i] = gradients.sample(y:shape(), { low = 0.5, high = 1.5, seed = seed + i, complex = is_complex(y) })
  end
  return weights
end

local function weighted_sum(outputs, weights)
  local total = 0
  for i, y in ipairs(outputs) do
    total = (is_complex(y) and (y * weights[i]:conj()):real() or y * weights[i]):sum() + total
  end
  return total
end

local function weighted_sum_on_host(outputs, weights)
  mf.eval(outputs)
  local total = 0
  for i, y in ipairs(outputs) do
    for j, number in ipairs(numbers_of(y)) do total = total + number * weights[i][j] end
  end
  return total
end

local function differences(f, inputs, position, weights, step)
  local x, moved, slopes = inputs[position], { unpack(inputs) }, {}
  local numbers = numbers_of(x)
  for j, number in ipairs(numbers) do
    slopes[j] = 0
    for side = -1, 1, 2 do
      numbers[j] = number + side * step
      moved[position] = from_numbers(numbers, x:shape(), is_complex(x))
      slopes[j] = slopes[j] + side * weighted_sum_on_host({ f(unpack(moved)) }, weights) / (2 * step)
    end
    numbers[j] = number
  end
  return slopes
end

--- Checks one order, and returns the function whose derivative is the next.
local function check_order(f, inputs, order, options)
  local weights, host_weights = weights_for({ f(unpack(inputs)) }, 10 * order), {}
  for i, weight in ipairs(weights) do host_weights[i] = numbers_of(weight) end
  local gradient = mf.grad(function(p) return weighted_sum({ f(unpack(p)) }, weights) end)
  local got = mf.eval(gradient(inputs))
  for position, x in ipairs(inputs) do
    local label = ("%s, order %d, input %d"):format(options.label or "gradient", order, position)
    expect.equal({ got[position]:dtype(), got[position]:shape() }, { x:dtype(), x:shape() }, label)
    local slopes = differences(f, inputs, position, host_weights, options.step or STEP)
    expect.close(numbers_of(got[position]), slopes, options.tolerance or TOLERANCE, label)
  end
  return function(...) return unpack(gradient { ... }) end
end

--- Checks the derivatives of `f(unpack(inputs))`, which gives one or more f64 or c128 tensors of any shape. The
--- inputs are f64 or c128 too. `options` is `{order=2, step=1e-6, tolerance=1e-6, label=}`.
function gradients.check(f, inputs, options)
  options = options or {}
  mf.eval(inputs)
  for order = 1, options.order or 2 do f = check_order(f, inputs, order, options) end
end

--- Checks an elementwise `f` at each point, which is a list of arguments. Its derivative is a formula that no back end
--- has a part in, so it is checked where kernels compile fastest: on the CPU, at rank 0.
function gradients.check_formula(f, points, options)
  local device = mf.device()
  mf.set_device("cpu")
  local passed, failure = pcall(function()
    for _, point in ipairs(points) do
      local inputs = {}
      for i, value in ipairs(point) do inputs[i] = from_numbers(append({}, value), {}, values.is_complex(value)) end
      gradients.check(f, inputs, { order = options and options.order, label = values.source(point) })
    end
  end)
  mf.set_device(device)
  if not passed then error(failure, 0) end
end

return gradients
