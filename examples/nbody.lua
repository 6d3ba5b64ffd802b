-- A cluster of stars under its own gravity, by the leapfrog method.
-- The forces are written over all pairs, yet they run as one kernel that never stores a pair.
package.path = arg[0]:match("^(.-)[^/]*$") .. "?.lua;" .. package.path
local mf = require "moonfuse"
local command = require "common.command"

local USAGE = "usage: nbody.lua [BODIES [STEPS]]"

local bodies = command.whole_number(USAGE, arg[1], "BODIES", 2) or 2048
local steps = command.whole_number(USAGE, arg[2], "STEPS", 1) or 500
if arg[3] then command.refuse(USAGE, "too many arguments") end

-- The gravitational constant and the total mass are 1. Softening keeps close encounters finite.
local DT, SOFTENING, MASS = 0.01, 0.1, 1 / bodies

---@param position mf.Tensor [N, 3]
---@return mf.Tensor offset [N, N, 3], from each body to each other
---@return mf.Tensor inverse_distance [N, N, 1]
local function all_pairs(position)
  local offset = position:unsqueeze(1) - position:unsqueeze(2)
  return offset, mf.rsqrt((offset * offset):sum(3, { keepdim = true }) + SOFTENING ^ 2)
end

---@param position mf.Tensor [N, 3]
---@return mf.Tensor
local function acceleration(position)
  local offset, inverse_distance = all_pairs(position)
  return MASS * (offset * inverse_distance ^ 3):sum(2)
end

---@param position mf.Tensor [N, 3]
---@param velocity mf.Tensor [N, 3]
---@return number kinetic, number potential
local function energies(position, velocity)
  local _, inverse_distance = all_pairs(position)
  -- The sum holds each pair twice, and each body with itself.
  local pair_sum = (inverse_distance:sum{ dtype = "f64" }:item() - bodies / SOFTENING) / 2
  return MASS / 2 * velocity:square():sum():item(), -MASS ^ 2 * pair_sum
end

mf.random.seed(1)
local position = mf.random.normal{ bodies, 3 }:eval()
local velocity = mf.random.normal({ bodies, 3 }, { std = 0.2 }):eval()
local first_kinetic, first_potential = energies(position, velocity)

local pull = acceleration(position):eval()
local start = mf.clock()
for _ in mf.progress(steps) do
  velocity:add_(DT / 2 * pull)
  position:add_(DT * velocity)
  pull = acceleration(position)
  velocity:add_(DT / 2 * pull)
  mf.eval(position, velocity, pull)
end
mf.sync()
local seconds = mf.clock() - start

local kinetic, potential = energies(position, velocity)
mf.plot.scatter({ x = position:t()[1], y = position:t()[2] }, { title = "the cluster", xlabel = "x", ylabel = "y" })
print(("%d steps of %d bodies on %s: %.0f steps/s"):format(steps, bodies, mf.device(), steps / seconds))
print(("kinetic energy %.6f, then %.6f"):format(first_kinetic, kinetic))
print(("potential energy %.6f, then %.6f"):format(first_potential, potential))
print(("relative energy drift %.2e"):format(math.abs((kinetic + potential) / (first_kinetic + first_potential) - 1)))
