-- Rewrites tests/surface.txt from the built product. It refuses to drop or change what is there, without --break.
--
-- usage, from the root of the checkout: scripts/run scripts/record-surface.lua [--break]
package.path = "tests/?.lua;" .. package.path
local shell = require "support.shell"
local surface = require "support.surface"

local HEAD = [[
# The public surface. What is here has been released, and must stay. tests/spec/surface_spec.lua compares it with the
# product, and `scripts/run scripts/record-surface.lua` adds what is new. Each word after a | is a fact of its own:
# #2 is a second argument, and `key=` an option.
]]

assert(#arg == 0 or #arg == 1 and arg[1] == "--break", "usage: scripts/run scripts/record-surface.lua [--break]")
local first = 0
while arg[first - 1] do first = first - 1 end
local command = arg[first]

local recorded, lines = surface.recorded(), surface.lines(command)
local lost = surface.missing(recorded, lines)
for _, fact in ipairs(lost) do print("lost: " .. fact) end
assert(#lost == 0 or arg[1], "that would break users, so nothing was recorded; restore it, or insist with --break")
for _, fact in ipairs(surface.missing(lines, recorded)) do print("new: " .. fact) end
shell.write(surface.PATH, HEAD .. table.concat(lines, "\n") .. "\n")
