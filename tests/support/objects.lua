-- One object of every kind that has a finalizer, each with work behind it that nothing has waited for.
local mf = require "moonfuse"

local objects = {}

--- Each makes its object on the current device. The second result of each uses it.
objects.KINDS = {
  tensor = function() return (mf.tensor { 1, 2 } * 2):eval(), mf.totable end,
  pending_tensor = function() return mf.tensor { 1, 2 } * 2, mf.totable end,
  part = function() return mf.tensor { { 1, 2 } }[1], function(x) x:fill_(0) end end,
  buffer = function()
    return mf.buffer(2):write({ 1, 2 }, { stream = mf.stream() }), function(buffer) buffer:read() end
  end,
  pinned_buffer = function()
    local pinned = mf.buffer(2, { pinned = true })
    return pinned:write(mf.buffer(2), { stream = mf.stream() }), function(buffer) buffer:read() end
  end,
  stream = function()
    local stream = mf.stream()
    mf.plan.matmul { m = 1, n = 1, k = 1 }:run(mf.buffer(1), mf.buffer(1), mf.buffer(1), { stream = stream })
    return stream, stream.sync
  end,
  event = function() return mf.stream():record(), function(event) event:wait() end end,
  readback = function() return mf.tensor { 1, 2 }:read_async(), function(readback) readback:wait() end end,
  matmul_plan = function()
    local a, c = mf.buffer(1), mf.buffer(1)
    return mf.plan.matmul { m = 1, n = 1, k = 1 }, function(plan) plan:run(a, a, c) end
  end,
  fft_plan = function()
    local signal = mf.buffer(2, "c64")
    return mf.plan.fft { shape = { 2 } }, function(plan) plan:run(signal, signal) end
  end,
  conv2d_plan = function()
    local plan = mf.plan.conv2d { input = { 1, 1, 1, 1 }, kernel = { 1, 1, 1, 1 } }
    local x, y, workspace = mf.buffer(1), mf.buffer(1), mf.buffer(plan:workspace_bytes() + 1, "u8")
    return plan, function() plan:run(x, x, y, { workspace = workspace }) end
  end,
  kernel = function()
    local x = mf.buffer(1)
    return mf.kernel { name = "one", params = "float *x", body = "x[i] = 1;" }, function(kernel) kernel:launch(1, x) end
  end,
  optimizer = function()
    local w = mf.tensor { 1, 2 }
    return mf.optim.sgd({ w }, { momentum = 0.5 }), function(optimizer) optimizer:step { w } end
  end,
  compiled = function()
    local x = mf.tensor { { 1, 2 }, { 3, 4 } }
    return mf.compile(function() return x:matmul(x) end), function(step) step() end
  end,
  context = function()
    local x = mf.tensor { 1 }
    return mf.context(), function(context) x:to(context) end
  end,
  -- A coroutine that is never resumed holds the library's object.
  profile = function()
    local x, suspended = mf.tensor { 1, 2 }, coroutine.wrap(mf.profile)
    suspended(coroutine.yield)
    return suspended, function() (x * 2):eval() end
  end,
}

--- Every kind, by name, after one use; and the functions that use them.
function objects.make_all()
  local made, uses = {}, {}
  for kind, make in pairs(objects.KINDS) do made[kind], uses[kind] = make() end
  for kind, use in pairs(uses) do
    if kind ~= "pending_tensor" and kind ~= "event" and kind ~= "readback" then use(made[kind]) end
  end
  return made, uses
end

--- Lets go of an object at once, in whatever way its kind has.
function objects.release(kind, object)
  if kind == "profile" then return end
  object[kind == "compiled" and "reset" or kind == "context" and "close" or "free"](object)
end

return objects
