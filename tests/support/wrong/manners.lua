-- The ways to make a call: plainly, inside a compiled function, and under a gradient. Each takes a function and a
-- maker of its packed arguments, and computes the tensors that the call gives.
local mf = require "moonfuse"
local props = require "support.wrong.props"

local manners = {}

local MOST_ELEMENTS = 4096

--- The tensors among a call's results that are small enough to compute.
local function small_tensors(...)
  local tensors = {}
  for i = 1, select("#", ...) do
    local value = select(i, ...)
    if type(value) == "table" and not debug.getmetatable(value) then value = value[1] end
    local count = mf.is_tensor(value) and select(2, pcall(mf.numel, value))
    local is_small = type(count) == "cdata" or type(count) == "number" and count <= MOST_ELEMENTS
    if is_small then tensors[#tensors + 1] = value end
  end
  return tensors
end

--- Calls `f` with `change` applied to each live tensor of the current context among its arguments.
local function call_changed(f, arguments, change)
  for i = 1, arguments.n do
    if mf.is_tensor(arguments[i]) then
      local succeeded, changed = pcall(change, arguments[i])
      if succeeded then arguments[i] = changed end
    end
  end
  return small_tensors(f(unpack(arguments, 1, arguments.n)))
end

function manners.lazily(f, make)
  local arguments = make()
  return f(unpack(arguments, 1, arguments.n))
end

function manners.evaluated(f, make)
  for _, result in ipairs(small_tensors(manners.lazily(f, make))) do result:eval() end
end

--- Most tensors get a variable for a first size of 2. The trace then runs with other sizes too.
function manners.compiled(f, make)
  local compiled = mf.compile(function(n)
    return call_changed(f, make(), function(x)
      return x:size(1) == 2 and math.random(4) > 1 and x:slice(1, 1, n) or x
    end)
  end, { shapes = { props.names.n } })
  for size = 2, 0, -1 do compiled(size) end
end

function manners.differentiated(f, make)
  mf.grad(function(scale)
    local total = scale
    local function scaled(x) return x:dtype():find("[fc]") and x * scale or x end
    for _, result in ipairs(call_changed(f, make(), scaled)) do total = total + result:astype("f32"):sum() end
    return total
  end)(1):eval()
end

return manners
