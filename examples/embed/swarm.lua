-- The script of engine.c: a swarm that chases a target. It returns the callbacks that the engine knows.
local mf = require "moonfuse"

local STIFFNESS, DRAG = 16, 6

local position, velocity, place, wind

-- Traced at the first frame. The numbers are inputs of each call, and the tensors are written in place.
local step = mf.compile(function(dt, target_x, target_y)
  local pull = (place + mf.stack { target_x, target_y } - position) * STIFFNESS
  velocity:add_((pull + wind - velocity * DRAG) * dt)
  position:add_(velocity * dt)
end)

local script = {}

function script.start(count)
  local angle = mf.range(1, count) * (2 * math.pi / count)
  place = mf.stack({ angle:cos(), angle:sin() }, 2) * 0.25
  position = mf.random.uniform({ count, 2 }, { low = -1, high = 1 })
  velocity, wind = mf.zeros(count, 2), mf.zeros(2)
  print(("%d particles on %s"):format(count, position:device()))
end

--- Advances the swarm, and fills the engine's own array.
function script.update(positions, bytes, dt, target_x, target_y)
  step(dt, target_x, target_y)
  position:copy_to(positions, bytes)
end

--- This has a mistake, for the engine to survive: the world has two dimensions.
function script.gust(strength) wind:assign_ { strength, 0, 0 } end

return script
