-- Runs random programs against the plain evaluator. MOONFUSE_TEST_SEED is the first seed, and
-- MOONFUSE_TEST_GRAPHS the number of programs of each profile.
local generate = require "support.graph.generate"
local uncompiled = require "support.uncompiled"

local property = {}

local function setting(name, default)
  local text = os.getenv(name)
  if not text then return default end
  return assert(text:match("^%d+$") and tonumber(text), name .. " must be a whole number")
end

--- Declares one test for each seed, with busted's `it`. `generate.script` describes `mode`.
function property.declare(it, profile, default_count, mode)
  local first = setting("MOONFUSE_TEST_SEED", 1)
  for seed = first, first + setting("MOONFUSE_TEST_GRAPHS", default_count) - 1 do
    it("seed " .. seed, function()
      local script = generate.script(seed, profile, mode or {})
      local ok, err = pcall(uncompiled, assert(loadstring(script, "=script")))
      if not ok then
        error(("%s\nMOONFUSE_TEST_SEED=%d MOONFUSE_TEST_GRAPHS=1 repeats it, as does this script:\n%s")
          :format(tostring(err), seed, script), 0)
      end
    end)
  end
end

return property
