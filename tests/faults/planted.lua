-- Scenarios with a bug each, from planted.c. scripts/test-faults requires the sweep to find every one.
local ffi = require "ffi"
local injector = require "faults.injector"
local mf = require "moonfuse"

ffi.cdef [[
bool planted_leak(void);
bool planted_descriptor_leak(void);
bool planted_crash(void);
bool planted_change(int *count);
bool planted_grudge(bool *has_failed);
]]

local planted = ffi.load(os.getenv("MOONFUSE_FAULTS") .. "/planted.so")
assert(injector.faults_watch("planted", true))

local function run_out() mf.ones({ 2 ^ 10 }, { device = mf.context { memory_limit = 1 } }):eval() end

--- A scenario that calls one function, with the address of a zero of `ctype` if that is given.
local function calling(name, f, ctype, fail)
  return { name = name, body = function(step)
    local cell = ctype and { ffi.new(ctype .. "[1]") } or {}
    step(function() return f(unpack(cell)) or (fail or run_out)() end)
    return { ctype == "int" and cell[1][0] }
  end }
end

return {
  calling("a leak of memory", planted.planted_leak),
  calling("a leak of a file", planted.planted_descriptor_leak),
  calling("a change before failing", planted.planted_change, "int"),
  calling("a failure that lasts", planted.planted_grudge, "bool"),
  calling("a wrong code", planted.planted_change, "int", function() mf.ones(-1) end),
  calling("a crash", planted.planted_crash),
}
