-- Moves that add reductions and matrix products to a program.
local arithmetic = require "support.graph.arithmetic"
local array = require "support.reference.array"
local movement = require "support.reference.movement"
local operands = require "support.graph.operands"
local reduce = require "support.reference.reduce"

local reductions = { moves = {} }
local moves = reductions.moves

local NAMES = { sum = 12, max = 4, min = 2, mean = 3, var = 1.5, prod = 1, argmax = 1.5, argmin = 1, any = 1, all = 1 }

local function random_axes(program, x)
  local rank = #x.value.shape
  local count = program.random:chance(0.6) and math.min(1, rank) or program.random:integer(math.min(1, rank), rank)
  if program.random:chance(0.03) then count = 0 end
  return { unpack(program.random:permutation(rank), 1, count) }
end

local function define_reduction(program, x, axes, keepdim)
  array.require(not x.value.tolerance)
  local name, rank, written = program.random:key(NAMES), #x.value.shape, {}
  local finds_index = name == "argmax" or name == "argmin"
  array.require(not finds_index or #axes == 1 or #axes == rank)
  for i, axis in ipairs(axes) do written[i] = program:written(axis, rank) end
  local value, options = reduce.reduce(name, x.value, axes, keepdim), { keepdim = keepdim }
  local result
  if #axes == rank and (finds_index or program.random:chance(0.5)) then
    result = program:define(value, "%s:%s(%s)", x, name, options)
  else
    result = program:define(value, "%s:%s(%s, %s)", x, name, #axes == 1 and written[1] or written, options)
  end
  return arithmetic.settle(program, result)
end

local function pick_reducible(program)
  return program:pick_with_rank(program.random:chance(0.95) and 1 or 0)
end

function moves.reduce(program)
  local x = pick_reducible(program)
  define_reduction(program, x, random_axes(program, x), program.random:chance(0.3))
end

-- As in a softmax: each reduction is broadcast back, and the next runs over the result.
function moves.feed_back(program)
  local x = pick_reducible(program)
  local axes = random_axes(program, x)
  for _ = 1, program.random:integer(1, 3) do
    x = arithmetic.combine(program, x, define_reduction(program, x, axes, true))
    if program.random:chance(0.2) then axes = random_axes(program, x) end
  end
end

-- Without keepdim, the result lines up with other axes than those it came from.
function moves.feed_back_across(program)
  local x = program:pick_with_rank(2)
  arithmetic.combine(program, x, define_reduction(program, x, random_axes(program, x), false))
end

function moves.siblings(program)
  local x = pick_reducible(program)
  local axes, keepdim = random_axes(program, x), program.random:chance(0.5)
  local other = program.random:chance(0.5) and x or operands.matching(program, x.value.shape, x.value.dtype)
  local first = define_reduction(program, x, axes, keepdim)
  local second = define_reduction(program, other, axes, keepdim)
  if program.random:chance(0.5) then arithmetic.combine(program, first, second) end
end

function moves.matmul(program)
  local a = program:pick_with_rank(2)
  local rank, b = #a.value.shape
  if program.random:chance(0.5) then
    local other = operands.matching(program, a.value.shape, a.value.dtype)
    b = program:define(movement.transpose(other.value, rank - 1, rank), "%s:t()", other)
  else
    local shape = operands.narrowed(program, { unpack(a.value.shape, 1, rank - 2) })
    shape[#shape + 1] = a.value.shape[rank]
    shape[#shape + 1] = math.min(operands.extent(program), 9)
    b = operands.matching(program, shape, a.value.dtype)
  end
  if program.random:chance(0.3) and array.same_shape(a.value.shape, b.value.shape) then a, b = b, a end
  array.require(array.kind(a.value) ~= "bool" and #a.value.data <= 500)
  program:define(reduce.matmul(a.value, b.value), "%s:matmul(%s)", a, b)
end

reductions.weights = { reduce = 8, feed_back = 6, feed_back_across = 3, siblings = 3, matmul = 2 }

return reductions
