-- Random programs, as Lua source.
local Program = require "support.graph.program"
local Random = require "support.graph.random"
local operands = require "support.graph.operands"
local uncompiled = require "support.uncompiled"
local values = require "support.values"

local generate = {}

-- Moves that change when things run, and never what they give.
local timing = { moves = {}, weights = { evaluate = 3, check = 1, drop = 2 } }

function timing.moves.evaluate(program)
  local variables = {}
  for i = 1, program.random:choice{ 1, 1, 2, 3 } do variables[i] = program:pick() end
  program:evaluate(variables)
end

function timing.moves.check(program)
  program:check(program:pick())
end

-- Without its handle, a buffer may be reused or overwritten.
function timing.moves.drop(program)
  local x = program:pick(function(_, variable) return variable.last_use and not variable.written end)
  program:emit("%s = nil; collectgarbage()", x)
  x.dropped = true
end

local families = {
  arithmetic = require "support.graph.arithmetic",
  views = require "support.graph.views",
  reductions = require "support.graph.reductions",
  indexing = require "support.graph.indexing",
  writes = require "support.graph.writes",
  timing = timing,
}

--- How often each family of moves is chosen.
generate.profiles = {
  views = { arithmetic = 7, views = 14, reductions = 1, indexing = 1, timing = 1 },
  reductions = { arithmetic = 6, views = 5, reductions = 8, timing = 1 },
  writes = { arithmetic = 4, views = 4, reductions = 1, indexing = 1, writes = 8, timing = 5 },
  mixed = { arithmetic = 8, views = 6, reductions = 3, indexing = 4, writes = 2, timing = 2 },
}

-- Checks all that no other result depends on or that was written, and some of the rest.
local function check_results(program)
  local results = {}
  for _, i in ipairs(program.random:permutation(#program.variables)) do
    local variable = program.variables[i]
    local wanted = not variable.last_use or variable.written or variable.value.tolerance or program.random:chance(0.1)
    if wanted and not variable.dropped then results[#results + 1] = variable end
  end
  if #results > 0 and program.random:chance(0.7) then program:evaluate(results) end
  for _, variable in ipairs(results) do program:check(variable) end
end

local function build(seed, profile, mode)
  local random = Random.new(seed * 256 + profile:byte() + (mode.compiled and 128 or 0))
  local program = Program.new(random, mode.compiled or mode.gradient, mode.gradient and random:choice{ "f32", "f64" })
  repeat
    local input = operands.input(program, operands.shape(program), operands.dtype(program))
  until (#input.value.data >= 12 or random:chance(0.3)) and (input.value.tangent or not mode.gradient)
  for _ = 1, random:integer(4, 12) do
    local family = families[random:key(generate.profiles[profile])]
    for _ = 1, 20 do
      if program:attempt(family.moves[random:key(family.weights)]) then break end
    end
  end
  check_results(program)
  return program
end

--- A program's statements, which use `mf`, `complex` and `check(name, tensor, want)`.
function generate.source(seed, profile)
  return table.concat(uncompiled(build, seed, profile, {}).lines, "\n") .. "\n"
end

local SCRIPT = [[
local mf, complex = require "moonfuse", require("support.values").complex
require("support.graph.runner").run(%s, {
%s}, function(moving, fixed, check)
%s
end)
]]

local GRADIENT_TOLERANCES = { f32 = 2e-5, f64 = 1e-11 }

--- A script that checks itself. `mode` is `{compiled=, gradient=}`, for a program that runs under `mf.compile`,
--- `mf.value_and_grad` or both.
function generate.script(seed, profile, mode)
  local program, inputs = uncompiled(build, seed, profile, mode), {}
  for _, variable in ipairs(program.variables) do
    if variable.input then
      local input = Program.describe(variable.input)
      input.after = variable.written and Program.describe(variable.value) or nil
      inputs[#inputs + 1] = ("  %s = %s,\n"):format(variable.name, values.source(input))
    end
  end
  local settings = { compiled = mode.compiled, gradient_tolerance = GRADIENT_TOLERANCES[program.precision] }
  return SCRIPT:format(values.source(settings), table.concat(inputs), table.concat(program.lines, "\n"))
end

return generate
