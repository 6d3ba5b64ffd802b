-- A frame loop that moves data to and from the host makes no garbage and takes no memory. Each case has a process of
-- its own, since what LuaJIT compiles depends on all that has run before.
local shell = require "support.shell"

local SCRIPT = [[
  local ffi = require "ffi"
  local FRAMES = 2000
  local x, array = mf.zeros(100, 3):eval(), ffi.new("float[?]", 300)
  local pointer, options, readback = ffi.cast("float *", array), { rows = 0 }, nil
  local function frames()
    for frame = 1, FRAMES do
      options.rows = frame % 101
      x:copy_from_(array, 1200, options)
      x:copy_to(pointer, 1200, options)
      x:copy_to(array)
      readback = x:read_async(readback, options)
      if not readback:ready() then readback:wait() end
      x:copy_from_(readback:pointer(), readback:bytes(), options)
    end
  end
  if arg[1] == "interpreted" then jit.off(frames) end
  collectgarbage("stop")
  frames()
  local allocations, garbage = mf.stats().allocations, nil
  -- Functions share LuaJIT's counters by their addresses, so in some processes one is compiled many rounds late.
  for _ = 1, 200 do
    local heap = collectgarbage("count")
    frames()
    garbage = (collectgarbage("count") - heap) * 1024
    if garbage == 0 then break end
  end
  io.write(garbage, " ", mf.stats().allocations - allocations)
]]

describe("a frame loop", function()
  for _, mode in ipairs { "compiled", "interpreted" } do
    it("copies without garbage or allocation when it is " .. mode, function()
      local path = os.tmpname()
      shell.write(path, SCRIPT)
      local result = shell.run(shell.moonfuse(path) .. " " .. mode)
      os.remove(path)
      assert.same({ "0 0", "" }, { result.stdout, result.stderr })
    end)
  end
end)
