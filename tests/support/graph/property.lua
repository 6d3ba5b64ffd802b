-- Runs random programs against the plain evaluator. MOONFUSE_TEST_SEED is the first seed, and
-- MOONFUSE_TEST_GRAPHS the number of programs of each profile.
local generate = require "support.graph.generate"

local property = {}

-- With this before it, a program runs on its own.
local PRELUDE = [[
local mf = require "moonfuse"
local complex = require("ffi").typeof("complex double")
local function distance(a, b)
  if type(a) == "boolean" or type(b) == "boolean" then return a == b and 0 or math.huge end
  return math.abs(complex(a).re - complex(b).re) + math.abs(complex(a).im - complex(b).im)
end
local function flatten(value, flat)
  if type(value) ~= "table" then flat[#flat + 1] = value return flat end
  for _, entry in ipairs(value) do flatten(entry, flat) end
  return flat
end
local function check(name, x, dtype, shape, tolerance, want)
  local kind, wanted = x:dtype() .. " " .. table.concat(x:shape(), "x"), dtype .. " " .. table.concat(shape, "x")
  assert(kind == wanted, ("%s is %s, want %s"):format(name, kind, wanted))
  local got = flatten(#shape == 0 and { x:item() } or x:totable(), {})
  for i = 1, #want do
    assert(distance(got[i], want[i]) <= tolerance, ("%s: element %d is %s, want %s"):format(name, i, got[i], want[i]))
  end
end
]]

local function setting(name, default)
  local text = os.getenv(name)
  if not text then return default end
  return assert(text:match("^%d+$") and tonumber(text), name .. " must be a whole number")
end

function property.script(seed, profile)
  return PRELUDE .. generate.source(seed, profile)
end

--- Declares one test for each seed, with busted's `it`.
function property.declare(it, profile, default_count)
  local first = setting("MOONFUSE_TEST_SEED", 1)
  for seed = first, first + setting("MOONFUSE_TEST_GRAPHS", default_count) - 1 do
    it("seed " .. seed, function()
      local script = property.script(seed, profile)
      local ok, err = pcall(assert(loadstring(script, "=script")))
      if not ok then
        error(("%s\nMOONFUSE_TEST_SEED=%d MOONFUSE_TEST_GRAPHS=1 repeats it, as does this script:\n%s")
          :format(tostring(err), seed, script), 0)
      end
    end)
  end
end

return property
