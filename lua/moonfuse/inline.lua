-- A compiled function inside another, or under `mf.grad`, runs as plain code. Its variables take the sizes of that
-- call, beside those that the outer function has.
local call = require "moonfuse.call"
local contents = require "moonfuse.contents"
local entries = require "moonfuse.entries"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local nesting = require "moonfuse.nesting"
local operands = require "moonfuse.operands"
local sizes = require "moonfuse.sizes"
local unwind = require "moonfuse.unwind"

--- (actual - offset) / factor. A symbolic size can be divided only by 1 or -1.
local function unscaled(actual, offset, factor)
  if type(actual) == "number" and type(offset) == "number" then return math.floor((actual - offset) / factor) end
  return math.abs(factor) == 1 and sizes.combine(factor, sizes.combine(-1, offset, actual), 0) or nil
end

local function each_variable(size, visit)
  local formula = sizes.formula(size)
  if formula and formula.min then visit(size) end
  for _, term in ipairs(formula and formula.terms or {}) do each_variable(term, visit) end
end

--- The one unbound variable of a linear formula, and the value that makes the formula equal `actual`.
local function solve(size, actual, values)
  local variable
  each_variable(size, function(candidate) variable = variable or not values[candidate] and candidate end)
  if not variable then return end
  local samples = {}
  for k = 0, 2 do
    values[variable] = k
    samples[k] = sizes.value(size)
  end
  values[variable] = nil
  local factor = samples[0] and sizes.combine(-1, samples[0], samples[1])
  if type(factor) ~= "number" or factor == 0 or sizes.combine(2, factor, samples[0]) ~= samples[2] then return end
  return variable, unscaled(actual, samples[0], factor)
end

local function bind(place, values)
  local variable, value = solve(place.size, place.actual, values)
  local bounds = sizes.formula(variable)
  if not (variable and bounds) then return end
  if type(value) == "number" and (value < bounds.min or value > bounds.max) then
    errors.fail("VARIABLE_OUT_OF_RANGE", { name = bounds.name, value = value, min = bounds.min, max = bounds.max },
      ("%s makes the variable %s equal %.17g, outside its bounds %.17g to %.17g"):format(
        place.name, bounds.name, value, bounds.min, bounds.max))
  end
  values[variable] = value
end

--- Lists each size in an entry of `shapes`, with the value for C that it has in this call, if that is known.
local function find_places(shape, value, name, places)
  if sizes.formula(shape) then
    local actual = sizes.formula(value) and sizes.resolve(value) or type(value) == "number" and value or nil
    places[#places + 1] = { size = shape, actual = actual, name = name }
  elseif type(shape) == "table" and (type(value) == "table" or handles.is_tensor(value)) then
    local actual = type(value) == "table" and value or contents.shape(operands.handle(value, name))
    for key, entry in entries(shape) do find_places(entry, rawget(actual, key), name, places) end
  end
end

--- A variable that this call cannot bind must not show the outer function's value.
local function bind_all(places, values, outer_values)
  for _, place in ipairs(places) do
    if place.actual then bind(place, values) end
  end
  for _, place in ipairs(places) do
    each_variable(place.size, function(variable) values[variable] = values[variable] or false end)
  end
  setmetatable(values, { __index = outer_values })
end

local function pack(...) return { n = select("#", ...), ... } end

--- Makes other values of variables current. The sizes in the list keep what they stand for.
local function carry_over(list, trace, values)
  local known = {}
  for i = 1, list.n do known[i] = sizes.formula(list[i]) and sizes.value(list[i]) end
  sizes.switch(trace, values)
  for i = 1, list.n do
    if known[i] then list[i] = trace and sizes.from_c(trace.context, known[i]) or known[i] end
  end
end

---@param op string
---@param f function
---@param shapes table
---@return any ...
local function inline(op, f, shapes, ...)
  if not next(shapes) then return f(...) end
  call.run(op, nesting.check, shapes)
  local outer_trace, outer_values = sizes.current()
  local given, places, values = pack(...), {}, {}
  local function restore() sizes.switch(outer_trace, outer_values) end
  return unwind.rethrow(unwind.pcall(restore, function()
    for i = 1, given.n do call.run(op, find_places, rawget(shapes, i), given[i], "argument " .. i, places) end
    sizes.switch(outer_trace, values)
    call.run(op, bind_all, places, values, outer_values)
    restore()
    call.run(op, carry_over, given, outer_trace, values)
    local returned = pack(f(unpack(given, 1, given.n)))
    call.run(op, carry_over, returned, outer_trace, outer_values)
    return unpack(returned, 1, returned.n)
  end))
end

return inline
