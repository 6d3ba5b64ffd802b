local mf = require "moonfuse"
local property = require "support.graph.property"

local MODES = {
  { "have the gradients of forward-mode derivatives", gradient = true },
  { "give the same under mf.compile", compiled = true },
  { "have those gradients under mf.compile", gradient = true, compiled = true },
}
local is_interpreted = mf.device() == "cpu" and mf.config().jit == "off"

for _, mode in ipairs(MODES) do
  for _, profile in ipairs { "mixed", "reductions", "views", "writes" } do
    describe(("random graphs (%s) %s:"):format(profile, mode[1]), function()
      property.declare(it, profile, is_interpreted and 15 or mode.gradient and mode.compiled and 1 or 0, mode)
    end)
  end
end
