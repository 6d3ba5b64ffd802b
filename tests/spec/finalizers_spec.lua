-- Objects of every kind are let go at awkward moments: by the collector, and by a script's own finalizer.
local mf = require "moonfuse"
local C = require "moonfuse.library"
local child = require "support.child"
local contexts = require "moonfuse.contexts"
local expect = require "support.expect"
local objects = require "support.objects"

-- Compiled code may hold an object as a constant.
local function collect()
  jit.flush()
  for _ = 1, 4 do
    collectgarbage()
    mf.clock()
  end
end

-- In a coroutine, whose stack keeps nothing once it ends.
local function fill(holder)
  coroutine.wrap(function() holder.made, holder.uses = objects.make_all() end)()
end

local WAYS = {
  ["the collector"] = function(holder)
    holder.made, holder.uses = nil, nil
    collect()
  end,
  ["a script's finalizer"] = function(holder)
    coroutine.wrap(function()
      getmetatable(newproxy(true)).__gc = function()
        for kind, object in pairs(holder.made) do objects.release(kind, object) end
        holder.made, holder.uses = nil, nil
      end
    end)()
    collect()
    assert.is_nil(holder.made)
  end,
}

for way, let_go in pairs(WAYS) do
  describe("objects that " .. way .. " releases", function()
    local device, context, holder

    local function references() return tonumber(C.mf_context_references(contexts.of_object(context))) end

    local function assert_nothing_is_left()
      collect()
      context:sync()
      assert.same({ 1, 0 }, { references(), context:stats().bytes_in_use })
    end

    before_each(function()
      device, context, holder = mf.device(), mf.context(), {}
      mf.set_device(context)
      fill(holder)
      assert.is_true(references() > 10)
    end)

    after_each(function()
      mf.set_device(device)
      context:close()
    end)

    local function square_around_release(x)
      local product = x:matmul(x)
      if holder.made then let_go(holder) end
      return product + x
    end

    it("during a trace leave the compiled function right", function()
      coroutine.wrap(function()
        local step = mf.compile(square_around_release)
        for k = 1, 3 do expect.equal(step(mf.tensor { { k, 0 }, { 0, 1 } }), { { k * k + k, 0 }, { 0, 2 } }) end
      end)()
      assert_nothing_is_left()
    end)

    it("during the trace of a gradient leave it right", function()
      coroutine.wrap(function()
        local gradient = mf.compile(mf.grad(function(x) return square_around_release(x):sum() end))
        expect.equal(gradient(mf.tensor { { 1, 0 }, { 0, 1 } }), { { 3, 3 }, { 3, 3 } })
      end)()
      assert_nothing_is_left()
    end)

    it("during a trace in another context leave it right", function()
      mf.set_device(device)
      expect.equal(mf.compile(square_around_release)(mf.tensor { { 2, 0 }, { 0, 1 } }), { { 6, 0 }, { 0, 2 } })
      assert_nothing_is_left()
    end)

    it("after their context has closed were refused until then, and leave nothing", function()
      context:close()
      mf.set_device(device)
      coroutine.wrap(function()
        for kind, use in pairs(holder.uses) do
          expect.error("USE_AFTER_FREE", {}, function() use(holder.made[kind]) end)
        end
      end)()
      let_go(holder)
      assert.equal(1, references())
    end)
  end)
end

describe("a finalizer that closes the context", function()
  for name, transform in pairs { trace = mf.compile, gradient = mf.grad } do
    it("of a running " .. name .. " makes it fail", function()
      local context = mf.context()
      expect.error("USE_AFTER_FREE", {}, function()
        transform(function(x)
          local total = x:sum()
          coroutine.wrap(function() getmetatable(newproxy(true)).__gc = function() context:close() end end)()
          collect()
          return total
        end)(mf.tensor({ 1, 2 }, { device = context }))
      end)
      expect.equal(mf.compile(function(x) return x * 2 end)(mf.tensor { 1, 2 }), { 2, 4 })
    end)
  end
end)

describe("a finalizer that frees what a trace has captured", function()
  it("leaves a function that keeps it", function()
    local captured = mf.tensor { 1, 2 }
    local step = mf.compile(function(x)
      local product = x * captured
      coroutine.wrap(function() getmetatable(newproxy(true)).__gc = function() captured:free() end end)()
      collect()
      return product
    end)
    for _ = 1, 2 do expect.equal(step(mf.tensor { 3, 4 }), { 3, 8 }) end
  end)
end)

describe("a closing state", function()
  it("releases objects of every kind, of open and of closed contexts, from inside a trace", function()
    local script = ("package.path = %q"):format(package.path) .. [[
      local objects, closed = require "support.objects", mf.context()
      kept = { objects.make_all() }
      mf.set_device(closed)
      kept.closed = objects.make_all()
      closed:close()
      mf.set_device(mf.device())
      mf.compile(function() os.exit(0, true) end)()
    ]]
    assert.equal("", child.output(script, "CUDASIM_STRICT_EXIT=1"))
  end)
end)
