-- Every operation at sizes 0 and 1, and on either side of a vector, a warp, a block and a tile.
local catalogue = require "support.catalogue"

local shapes = { { 0, 5 }, { 5, 0 }, { 0, 0 }, { 1, 1 }, { 1, 9 }, { 9, 1 }, { 2, 2 } }
if not catalogue.is_wide then shapes = { { 0, 5 }, { 5, 0 }, { 1, 1 } } end
local edges = { 32, 256 }
if catalogue.is_wide then edges = { 4, 8, 16, 32, 64, 128, 256, 512 } end
if catalogue.is_thorough then edges = { 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 65536 } end
for _, edge in ipairs(edges) do
  for size = edge - 1, edge + 1 do
    shapes[#shapes + 1], shapes[#shapes + 2] = { 5, size }, { size, 5 }
    if edge <= (catalogue.is_thorough and 256 or 32) then shapes[#shapes + 1] = { size, 2 * edge - size } end
  end
end

-- More rows than two axes of a grid can number.
if require("moonfuse").device() ~= "cpu" then shapes[#shapes + 1] = { 65537, 2 } end

for _, family in ipairs(catalogue.families) do
  local cases = catalogue.select(family)
  describe(family .. " match their definitions", function()
    for _, shape in ipairs(#cases > 0 and shapes or {}) do
      it(("at %d by %d"):format(unpack(shape)), function() catalogue.check(cases, { shape = shape }) end)
    end
  end)
end
