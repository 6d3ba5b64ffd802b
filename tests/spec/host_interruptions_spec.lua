-- What can cut into a call: a script's finalizer, at any allocation, and a host's debug hook, at any instruction.
local child = require "support.child"
local shell = require "support.shell"

-- Freed memory is overwritten, so that a use of it shows.
local POISON = "MALLOC_PERTURB_=165 GLIBC_TUNABLES=glibc.malloc.tcache_count=0"

--- `at_every_instruction` runs `work` again and again, and calls `intrude` from a hook `stride` instructions later
--- in it each time, until it ends first.
local PRELUDE = [[
  jit.off()
  local function at_every_instruction(stride, work, intrude, verify)
    for count = 1, math.huge, stride do
      local has_fired = false
      local function hook()
        debug.sethook()
        has_fired = true
        intrude()
      end
      local succeeded, result = pcall(function()
        debug.sethook(hook, "", count)
        local result = work()
        debug.sethook()
        return result
      end)
      debug.sethook()
      if not has_fired then return assert(succeeded, result) and count end
      verify(succeeded, result)
    end
  end
]]

describe("a finalizer that releases an operand", function()
  -- The collector is restarted a little later in the call each time, and then runs a whole cycle at the next
  -- allocation.
  local function survives(stride, set_up)
    assert.equal("true", child.output(PRELUDE .. [[
      local function set_up() ]] .. set_up .. [[ end
      local work, release, wanted, is_running, has_fired, has_finished
      local function prepare()
        collectgarbage("stop")
        work, release, wanted = set_up()
        is_running, has_fired = true, false
      end
      local function intrude()
        getmetatable(newproxy(true)).__gc = function()
          if is_running then release() has_fired = true end
        end
        collectgarbage("restart")
      end
      local function verify(succeeded, result)
        is_running = false
        assert(succeeded and result == wanted or not succeeded and result.code == "USE_AFTER_FREE", tostring(result))
        assert(not has_fired or select(2, pcall(work)).code == "USE_AFTER_FREE", "the release was lost")
        has_finished = has_finished or has_fired and succeeded
        if not has_fired then collectgarbage() end
        prepare()
      end
      collectgarbage("setstepmul", 0)
      collectgarbage()
      prepare()
      at_every_instruction(]] .. stride .. [[, function() return work() end, intrude, verify)
      is_running = false
      print(has_finished)
    ]], POISON))
  end

  it("lets a call on a freed tensor finish", function()
    survives(5, [[
      local x = mf.ones(2):eval()
      return function() return mf.concat { x, { 1, 2 }, { 3 } }:size(1) end, function() x:free() end, 5
    ]])
  end)

  it("lets a call in a closed context finish", function()
    survives(3, [[
      local context = mf.context { device = "cpu" }
      local x = mf.tensor({ 1, 2 }, { device = context })
      return function() return x:totable()[2] end, function() context:close() end, 2
    ]])
  end)

  it("lets a call on a freed buffer finish", function()
    survives(3, [[
      local buffer = mf.buffer(2):write { 1, 2 }
      return function() return buffer:write { 3, 4 } and 1 end, function() buffer:free() end, 1
    ]])
  end)

  it("lets a compiled call finish, even if the finalizer calls and resets the function", function()
    survives(1, [[
      local x, y, other = mf.ones(2):eval(), mf.ones(2):eval(), mf.zeros(2):eval()
      local step = mf.compile(function(a, b) return a + b, a end)
      step(x, y)
      local function release()
        assert(step(other, y)[1] == 1)
        x:free()
        step:reset()
      end
      return function() return step(x, y)[1] end, release, 2
    ]])
  end)
end)

-- The call that is cut short may leak what it was making.
describe("a hook's error at any instruction", function()
  -- One kind of budget raises once. The other goes on raising, so that a script cannot catch it and carry on.
  local function leaves_usable(stride, work)
    assert.equal("true", child.output(PRELUDE .. [[
      local x, total, n = mf.tensor { 1, 2 }, mf.tensor(0), mf.variable("n", 1, 4)
      local function square(a) return (a * a):sum() end
      local step = mf.compile(square, { shapes = { { n } } })
      local function work() ]] .. work .. [[ return true end
      local function verify(succeeded, result)
        assert(not succeeded and result == "over budget", tostring(result))
        assert(x[2] == 2 and step(x):item() == 5 and not pcall(mf.zeros, n))
        mf.sync()
        -- Garbage would make each sweep longer than the last.
        mf.reclaim()
      end
      local function raise() error("over budget", 0) end
      local function keep_raising()
        debug.sethook(function() if debug.getinfo(2, "f").func ~= at_every_instruction then raise() end end, "", 1)
        raise()
      end
      work()
      for _, intrude in ipairs { raise, keep_raising } do
        assert(at_every_instruction(]] .. stride .. [[, work, intrude, verify) > 100)
      end

      -- Sweeps and frees still happen.
      collectgarbage()
      local before = mf.stats().bytes_in_use
      for _ = 1, 4 do mf.tensor { 1, 2, 3 } end
      local freed = mf.tensor { 1 }
      freed:free()
      collectgarbage()
      print(not pcall(mf.neg, freed) and mf.stats().bytes_in_use <= before)
    ]], shell.MAY_LEAK .. POISON))
  end

  it("of an operation, a scope and a sweep leaves the module usable", function()
    leaves_usable(2, [[
      local kept = mf.scope(function() return -(x + 1) end)
      local _ = x * 2
      collectgarbage()
      kept:free()
    ]])
  end)

  it("of a gradient does too", function() leaves_usable(1, "mf.grad(mf.sum)(x)") end)

  it("of a compiled call does too", function() leaves_usable(1, "step(x) step:into({ total }, x)") end)

  it("of a trace does too", function() leaves_usable(11, "step:reset() step(x)") end)

  it("of a context's life does too", function()
    leaves_usable(7, [[
      local context = mf.context { device = "cpu" }
      local _ = mf.zeros(1, { device = context })
      context:close()
    ]])
  end)

  it("of a first call, which loads more of the module, lets it be made again", function()
    assert.equal("4", child.output(PRELUDE .. [[
      local function double(x) return 2 * x end
      local function verify(succeeded, result) assert(not succeeded and result == "over budget", tostring(result)) end
      at_every_instruction(13, function() return mf.compile(double) end, function() error("over budget", 0) end, verify)
      print(mf.compile(double)(mf.tensor { 2 })[1])
    ]], shell.MAY_LEAK))
  end)

  it("of loading the module lets it be loaded again", function()
    local script = PRELUDE .. [[
      local open = package.loadlib(package.searchpath("moonfuse", package.cpath), "luaopen_moonfuse")
      at_every_instruction(1999, open, function() error("over budget", 0) end, function() end)
      print(open().tensor { 1, 2 }[2])
    ]]
    local result = shell.run(shell.MAY_LEAK .. "luajit -e " .. shell.quote(script))
    assert.same({ status = 0, stdout = "2\n", stderr = "" }, result)
  end)
end)
