local property = require "support.graph.property"

local MODES = {
  { "have the gradients of forward-mode derivatives", gradient = true },
  { "give the same under mf.compile", compiled = true },
  { "have those gradients under mf.compile", gradient = true, compiled = true },
}
local COUNT = require("moonfuse").config().jit == "off" and 20 or 1

for _, mode in ipairs(MODES) do
  for _, profile in ipairs { "mixed", "reductions", "views", "writes" } do
    describe(("random graphs (%s) %s:"):format(profile, mode[1]), function()
      property.declare(it, profile, COUNT, mode)
    end)
  end
end
