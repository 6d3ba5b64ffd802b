-- What a random program's script calls. The program is a function of two tables of inputs, `moving` and `fixed`,
-- and of `check(name, tensor, want)`. `want` is `{dtype=, shape=, data=, tolerance=, tangent=}`, with flat lists.
local mf = require "moonfuse"
local values = require "support.values"

local complex = values.complex
local runner = {}

local function distance(a, b)
  if type(a) == "boolean" or type(b) == "boolean" then return a == b and 0 or math.huge end
  return math.abs(complex(a).re - complex(b).re) + math.abs(complex(a).im - complex(b).im)
end

local function elements(x)
  return values.flatten(x:ndim() == 0 and x:item() or x:totable())
end

local function check_kind(name, x, want)
  local kind = x:dtype() .. " " .. table.concat(x:shape(), "x")
  local wanted = want.dtype .. " " .. table.concat(want.shape, "x")
  assert(kind == wanted, ("%s is %s, want %s"):format(name, kind, wanted))
end

local function check(name, x, want)
  check_kind(name, x, want)
  for i, got in ipairs(elements(x)) do
    if not (distance(got, want.data[i]) <= (want.tolerance or 0)) then -- luacheck: ignore 581 (NaN must fail)
      error(("%s: element %d is %s, want %s"):format(name, i, got, want.data[i]))
    end
  end
end

local function tensor(value)
  if #value.data == 0 then return mf.zeros(value.shape, { dtype = value.dtype }) end
  return mf.tensor(values.nest(value.data, value.shape), { dtype = value.dtype })
end

local function tensors(inputs)
  local moving, fixed = {}, {}
  for name, value in pairs(inputs) do (value.tangent and moving or fixed)[name] = tensor(value) end
  return moving, fixed
end

-- How much each element of a result counts in the loss.
local function weights_of(want, result)
  local data = {}
  for i = 1, #want.data do
    data[i] = (7 * i + result) % 11 / 4 - 1.125
    if values.is_complex(want.data[i]) then data[i] = complex(data[i], (5 * i + result) % 7 / 4 - 0.625) end
  end
  return { dtype = want.dtype, shape = want.shape, data = data }
end

-- The program as a function that reads nothing. It gives a loss and the tensors to check, and fills `wanted`.
local function deferred(program, wanted)
  return function(moving, fixed)
    local loss, results = mf.zeros({}, { dtype = "f64" }), {}
    program(moving, fixed, function(name, x, want)
      results[#results + 1] = x:copy()
      wanted[#results], want.name = want, name
      if not want.tangent then return end
      local weights = tensor(weights_of(want, #results))
      loss = loss + (want.dtype:find("^c") and (x * weights:conj()):real() or x * weights):sum():astype("f64")
    end)
    return loss, results
  end
end

-- Adds up the products of two lists as real vectors, and their sizes.
local function add_products(sum, left, right)
  for i = 1, #left do
    local a, b = complex(left[i]), complex(right[i])
    sum.value, sum.size = sum.value + a.re * b.re + a.im * b.im, sum.size + distance(a, 0) * distance(b, 0)
  end
end

-- The loss moves as fast by the inputs' tangents and the gradients as by the results' tangents and their weights.
local function check_gradients(gradients, inputs, wanted, tolerance)
  local backward, forward = { value = 0, size = 0 }, { value = 0, size = 0 }
  for name, input in pairs(inputs) do
    if input.tangent then
      check_kind("the gradient of " .. name, gradients[name], input)
      add_products(backward, elements(gradients[name]), input.tangent)
    end
  end
  for i, want in ipairs(wanted) do
    if want.tangent then add_products(forward, weights_of(want, i).data, want.tangent) end
  end
  assert(math.abs(backward.value - forward.value) <= tolerance * (1 + backward.size + forward.size),
    ("the gradients give a slope of %.17g, want %.17g"):format(backward.value, forward.value))
end

--- Runs a program and checks it. `mode` is `{compiled=, gradient_tolerance=}`, and `inputs` has a `want` for each
--- name, whose `after` is what the program leaves in it.
function runner.run(mode, inputs, program)
  if not mode.compiled and not mode.gradient_tolerance then
    local moving, fixed = tensors(inputs)
    return program(moving, fixed, check)
  end
  local wanted = {}
  local f = deferred(program, wanted)
  if mode.gradient_tolerance then f = mf.value_and_grad(f) end
  if mode.compiled then f = mf.compile(f) end
  -- The second call replays the trace, in memory that the first has used.
  for _ = 1, mode.compiled and 2 or 1 do
    local moving, fixed = tensors(inputs)
    local _, gradients, results = f(moving, fixed)
    if not mode.gradient_tolerance then gradients, results = nil, gradients end
    for i, want in ipairs(wanted) do check(want.name, results[i], want) end
    for name, x in pairs(fixed) do check("the input " .. name, x, inputs[name].after or inputs[name]) end
    for name, x in pairs(moving) do check("the parameter " .. name, x, inputs[name]) end
    if gradients then check_gradients(gradients, inputs, wanted, mode.gradient_tolerance) end
  end
  if mode.compiled then f:reset() end
end

return runner
