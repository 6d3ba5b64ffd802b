-- A Lua script under construction. Each variable pairs a name in the script with its value in the plain evaluator.
local array = require "support.reference.array"
local dtypes = require "support.dtypes"
local values = require "support.values"

local Program = {}
Program.__index = Program

local MAX_RANK, MAX_ELEMENTS = 4, 2000

--- With `has_inputs`, stored data comes from arguments. With a `precision` too, floats have that dtype and tangents.
function Program.new(random, has_inputs, precision)
  local program = { random = random, lines = {}, variables = {}, has_inputs = has_inputs, precision = precision }
  return setmetatable(program, Program)
end

-- In a template, a variable stands for its name, a string for itself and any other value for its source.
local function spell(template, ...)
  local words = { ... }
  for i, word in ipairs(words) do
    words[i] = type(word) == "string" and word or type(word) == "table" and word.name or values.source(word)
  end
  return template:format(unpack(words))
end

function Program:emit(template, ...)
  for _, word in ipairs{ ... } do
    if type(word) == "table" and word.name then word.last_use = #self.lines + 1 end
  end
  self.lines[#self.lines + 1] = spell(template, ...)
end

--- Emits `local tN = <expression>` and returns the new variable.
function Program:define(value, template, ...)
  array.require(#value.shape <= MAX_RANK and #value.data <= MAX_ELEMENTS)
  -- Only then is the gradient as precise as the runner expects.
  array.require(not value.tangent or (dtypes.info[value.dtype].part or value.dtype) == self.precision)
  local variable = { name = "t" .. #self.variables + 1, value = value }
  self:emit("local " .. variable.name .. " = " .. template, ...)
  self.variables[#self.variables + 1] = variable
  return variable
end

--- Runs `move(self)`. If the evaluator rejects it, takes back all that it did and returns false.
function Program:attempt(move)
  local line_count, saved = #self.lines, {}
  for i, variable in ipairs(self.variables) do saved[i] = { variable.value, variable.last_use, variable.written } end
  local ok, err = xpcall(move, debug.traceback, self)
  if ok then return true end
  if err ~= array.rejection then error(err, 0) end
  for i = #self.lines, line_count + 1, -1 do self.lines[i] = nil end
  for i = #self.variables, #saved + 1, -1 do self.variables[i] = nil end
  for i, variable in ipairs(self.variables) do
    variable.value, variable.last_use, variable.written = unpack(saved[i], 1, 3)
  end
  return false
end

local function is_uniform(value)
  for _, element in ipairs(value.data) do
    if tostring(element) ~= tostring(value.data[1]) then return false end
  end
  return true
end

--- A live variable with an exact value that passes `accept(value, variable)`, or nil. Recent variables are
--- favoured, as are those with differing elements, in which a misplaced one shows.
function Program:find(accept)
  local candidates, varied = {}, {}
  for _, variable in ipairs(self.variables) do
    if not variable.dropped and not variable.value.tolerance and (not accept or accept(variable.value, variable)) then
      candidates[#candidates + 1] = variable
      if not is_uniform(variable.value) then varied[#varied + 1] = variable end
    end
  end
  if #candidates == 0 then return nil end
  if #varied > 0 and self.random:chance(0.75) then candidates = varied end
  if self.random:chance(0.55) then return candidates[#candidates] end
  return self.random:choice(candidates)
end

--- As `find`, but the move is rejected if there is none.
function Program:pick(accept)
  local variable = self:find(accept)
  array.require(variable)
  return variable
end

function Program:pick_with_rank(least)
  return self:pick(function(value) return #value.shape >= least end)
end

--- An axis or index as the script writes it: sometimes from the end.
function Program:written(place, count)
  return self.random:chance(0.25) and place - count - 1 or place
end

--- A random axis of a variable, and how the script writes it.
function Program:axis_of(variable)
  local rank = #variable.value.shape
  array.require(rank > 0)
  local axis = self.random:integer(1, rank)
  return axis, self:written(axis, rank)
end

--- A value as the runner takes it.
function Program.describe(value)
  return {
    dtype = value.dtype, shape = value.shape, data = array.elements(value), tolerance = value.tolerance,
    tangent = value.tangent and value.tangent.data,
  }
end

function Program:check(variable)
  self:emit("check(%q, %s, %s)", variable.name, variable, Program.describe(variable.value))
end

function Program:evaluate(variables)
  self:emit("mf.eval(" .. ("%s"):rep(#variables, ", ") .. ")", unpack(variables))
end

return Program
