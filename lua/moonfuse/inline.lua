-- A compiled function inside another, or under `mf.grad`, runs as plain code. Its variables take the sizes of that
-- call, beside those that the outer function has.
local call = require "moonfuse.call"
local entries = require "moonfuse.entries"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local host = require "moonfuse.host"
local operands = require "moonfuse.operands"
local sizes = require "moonfuse.sizes"
local unwind = require "moonfuse.unwind"

--- The value that makes a formula in one unbound variable equal `actual`, if it is linear.
local function solve(size, actual, values)
  local formula = assert(sizes.formula(size))
  if not formula.terms then return size, actual end
  for _, term in ipairs(formula.terms) do
    local variable = sizes.formula(term) and not sizes.value(term) and solve(term, 0, values)
    if variable and type(actual) == "number" then
      values[variable] = 0
      local offset = sizes.value(size)
      values[variable] = 1
      local factor = offset and sizes.value(size) - offset
      values[variable] = nil
      if factor and factor ~= 0 then return variable, math.floor((actual - offset) / factor) end
    end
  end
end

local function bind(size, actual, name, values)
  if not sizes.formula(size) then return end
  actual = sizes.formula(actual) and sizes.resolve(actual) or actual
  local variable, value
  if not sizes.value(size) then variable, value = solve(size, actual, values) end
  local bounds = sizes.formula(variable)
  if bounds and bounds.min then
    if type(value) == "number" and (value < bounds.min or value > bounds.max) then
      errors.fail("VARIABLE_OUT_OF_RANGE", { name = bounds.name, value = value, min = bounds.min, max = bounds.max },
        ("%s makes the variable %s equal %.17g, outside its bounds %.17g to %.17g"):format(
          name, bounds.name, value, bounds.min, bounds.max))
    end
    values[variable] = value
  end
end

local function bind_all(shape, value, name, values)
  if sizes.formula(shape) and (type(value) == "number" or sizes.formula(value)) then
    bind(shape, value, name, values)
  elseif type(shape) == "table" and (type(value) == "table" or handles.is_tensor(value)) then
    local actual = type(value) == "table" and value or host.shape(operands.handle(value, name))
    for key, entry in entries(shape) do bind_all(entry, rawget(actual, key), name, values) end
  end
end

---@param op string
---@param f function
---@param shapes table
---@return any ...
local function inline(op, f, shapes, ...)
  if not next(shapes) then return f(...) end
  local outer_trace, outer_values = sizes.current()
  local values = {}
  local function restore() sizes.switch(outer_trace, outer_values) end
  return unwind.rethrow(unwind.pcall(restore, function(...)
    sizes.switch(outer_trace, values)
    for i = 1, select("#", ...) do
      call.run(op, bind_all, rawget(shapes, i), (select(i, ...)), "argument " .. i, values)
    end
    setmetatable(values, { __index = outer_values })
    return f(...)
  end, ...))
end

return inline
