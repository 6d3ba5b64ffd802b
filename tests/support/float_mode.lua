-- Makes every call of the binding into C start in a floating-point mode of the test's choice, on x86-64. Lua's own
-- arithmetic stays in the standard mode, which LuaJIT needs. Install it before the module loads.
local ffi = require "ffi"

ffi.cdef [[
  typedef struct { uint16_t x87, reserved; uint32_t sse; } test_femode;
  int fegetmode(test_femode *mode);
  int fesetmode(const test_femode *mode);
  int feclearexcept(int flags);
]]

local get_mode, set_mode, clear_flags = ffi.C.fegetmode, ffi.C.fesetmode, ffi.C.feclearexcept
local SSE_FLAGS, ALL_FLAGS = 0x3f, 0x3d

local float_mode = {}

--- The control words of the x87 and SSE units.
float_mode.MODES = {
  ["rounding up, with subnormals flushed"] = { 0x0b7f, 0xdfc0 },
  ["rounding down, in single precision"] = { 0x047f, 0x3f80 },
  ["rounding to zero, with every trap"] = { 0x0f40, 0x6000 },
}

local function mode_of(words) return ffi.new("test_femode", words[1], 0, words[2]) end

--- Gives the set of the functions that have been called so far. A call that changes the mode is an error.
function float_mode.install(name)
  local chosen, standard, after = mode_of(float_mode.MODES[name]), mode_of { 0x037f, 0x1f80 }, mode_of { 0, 0 }
  local called = {}

  local function finish(key, was_collecting, succeeded, ...)
    get_mode(after)
    set_mode(standard)
    if was_collecting then collectgarbage("restart") end
    assert(succeeded, ...)
    if after.x87 ~= chosen.x87 or bit.bor(after.sse, SSE_FLAGS) ~= bit.bor(chosen.sse, SSE_FLAGS) then
      io.stderr:write(key, " changed the floating-point mode\n")
      os.exit(1)
    end
    return ...
  end

  local function wrap(key, f)
    return function(...)
      -- A finalizer would run in the chosen mode.
      local was_collecting = collectgarbage("isrunning")
      if was_collecting then collectgarbage("stop") end
      called[key] = true
      clear_flags(ALL_FLAGS)
      set_mode(chosen)
      return finish(key, was_collecting, pcall(f, ...))
    end
  end

  jit.off()
  jit.flush()
  local namespaces = debug.getmetatable(ffi.C)
  local find = namespaces.__index
  namespaces.__index = function(namespace, key)
    local found = find(namespace, key)
    return key:find("^mf_") and wrap(key, found) or found
  end
  return called
end

return float_mode
