-- Making, combining, indexing, writing and reading tensors.
local mf = require "moonfuse"
local C = require "moonfuse.library"
local call = require "moonfuse.call"
local errors = require "moonfuse.errors"

local ROWS = { { 1, 2, 3 }, { 4, 5, 6 } }

local function matrix(step) return step(mf.tensor, ROWS) end
local function indices(list) return mf.tensor(list, { dtype = "i64" }) end

return {
  { name = "creation", cuda = "", body = function(step)
    return step(function()
      local grid = mf.meshgrid(mf.range(1, 3), mf.linspace(0, 1, 2))
      return { grid, mf.eye(2), mf.full({ 2 }, 7, { dtype = "i32" }), mf.range(1, 5, 2, { dtype = "i64" }) }
    end)
  end },

  { name = "arithmetic", cuda = "", body = function(step)
    local x = matrix(step)
    local y = step(function() return (x * 2 + { 1, 0, 1 }):tanh():clip(0, 0.9999) end)
    local z = step(function() return mf.where(x:gt(2), y, x:astype("i32") % 2) ^ 2 end)
    return { z, step(mf.allclose, x, x), x }
  end },

  { name = "complex numbers", cuda = "", body = function(step)
    local x = matrix(step)
    return step(function()
      local z = mf.complex(x, x + 1)
      return { (z * z:conj() / (z + 1)):exp():abs(), z:angle() }
    end)
  end },

  { name = "reductions", cuda = "", body = function(step)
    local x = matrix(step)
    return step(function() return mf.eval { x:var(2), (x - x:mean()):argmax(1), x:norm(), x:gt(0):all() and 1 } end)
  end },

  { name = "a reduction in two halves", cuda = "memory gpu gpu_memory gpu_loss", body = function(step)
    return { step(function() return mf.range(1, 2 ^ 17, 1, { dtype = "i64" }):sum():item() end) }
  end },

  { name = "views", cuda = "", body = function(step)
    local x = matrix(step)
    return step(function()
      local padded = x:t():reshape { 2, 3 }:flip(2):pad({ { 1, 0 }, { 1, 1 } }, { mode = "reflect" })
      return { padded:roll(1, 2):tril(), mf.stack { x, x }:tile { 1, 1, 2 }:split(2, 3),
        mf.concat { x, x }:pad { { 1, 0 }, { 0, 0 } } }
    end)
  end },

  { name = "indexing", cuda = "gpu", body = function(step)
    local x = matrix(step)
    return step(function()
      return { x[2][3], x[indices { 2, 1 }], x:gather({ { 3 }, { 1 } }, 2), x[x:gt(4)], x:gt(2):nonzero() }
    end)
  end },

  { name = "writes", cuda = "", body = function(step)
    local x = matrix(step)
    local copy = step(mf.copy, x)
    step(mf.add_, x, 1)
    step(mf.eval, x)
    step(function() x[1][2] = 9 end)
    step(function() x[2]:mul_(2) end)
    step(function() x[1] = x[2] + x[1] end)
    return { x, copy }
  end },

  { name = "small writes in place, under an older reader", body = function(step)
    local x = mf.range(1, 4096):reshape { 2048, 2 }:eval()
    local older = x[{ { 1, 3 } }]:copy()
    step(function() x[2]:add_(1) end)
    step(function() x[{ 3, 1 }] = 0 end)
    return { x[{ { 1, 3 } }], older }
  end },

  { name = "indexed writes", cuda = "", body = function(step)
    local x = matrix(step)
    step(function() x[indices { 2 }] = x[{ { 1 } }] + x[{ { 2 } }] end)
    step(function() x[x:gt(7)] = 0 end)
    return { x, step(mf.scatter_add, x, { { 1, 1 }, { 3, 2 } }, 5, 2) }
  end },

  { name = "a chain so long that part of it runs", cuda = "", body = function(step)
    local x = matrix(step)
    for _ = 1, 95 do step(mf.add_, x, x:sin():cos():sin():cos():sin():cos():sin():cos()) end
    return { x:eval():totable() }
  end },

  { name = "random numbers", cuda = "", body = function(step)
    local drawn = { step(mf.random.normal, { 3 }), step(mf.random.integers, 1, 9, { 2 }) }
    step(mf.random.set_state, step(mf.random.state))
    return { drawn, step(mf.random.permutation, 4), step(mf.random.categorical, { 0, 1, 2 }),
      step(mf.random.uniform, { 2 }) }
  end },

  { name = "printing", cuda = "", body = function(step)
    local x = matrix(step)
    return { step(tostring, x), step(function() return mf.explain(x:sum(1):matmul(x:t()) + 1) end),
      step(function() return mf.explain(x:exp():sum(2), { target = "cuda" }) end) }
  end },

  { name = "scopes, profiles and reclaiming", body = function(step)
    local x = matrix(step)
    local kept = step(mf.scope, function() return ((x + 1):eval() * 2):eval() end)
    step(mf.reclaim)
    local rows = step(mf.profile, function() return (kept + 1):matmul(x:t()):eval() end)
    return { kept, #rows }
  end },

  { name = "two contexts", cuda = "memory gpu gpu_memory", body = function(step)
    local other = step(mf.context, { device = "cpu", memory_limit = 2 ^ 20 })
    local moved = step(mf.to, matrix(step), other)
    return { step(mf.to, step(mf.add, moved, 1), step(mf.context)) }
  end },

  { name = "objects that only C makes at will", cuda = "memory gpu", body = function(step)
    local function make(release, create, ...)
      step(call.run, "create", function(...) release(errors.check(create(...))) end, ...)
    end
    make(C.mf_monitor_release, C.mf_monitor_create, errors.report)
    make(C.mf_generator_release, C.mf_generator_create, 1, errors.report)
    if mf.device() ~= "cpu" then
      make(C.mf_context_release, C.mf_context_create_on_stream, "cuda", nil, errors.report)
    end
    return matrix(step)
  end },

  { name = "a large block", cuda = "gpu gpu_memory", body = function(step)
    local large = step(function() return mf.zeros(2 ^ 19):eval() end)
    return { step(function() return large[-1] end) }
  end },
}
