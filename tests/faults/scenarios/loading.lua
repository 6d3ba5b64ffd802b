-- Opening libraries, compiling kernels, and the disk cache.
local ffi = require "ffi"
local folders = require "faults.folders"
local mf = require "moonfuse"
local shell = require "support.shell"

ffi.cdef "int setenv(const char *name, const char *value, int overwrite);"

local workshop, runs = folders.make("workshop"), 0

--- A compiler for one kernel, which builds it once and then copies it.
local function make_compiler()
  local path = folders.top .. "/compiler"
  shell.write(path, [[#!/bin/sh
for argument; do [ "$previous" != -o ] || object=$argument; previous=$argument; done
[ ! -f "$0.object" ] || exec cp "$0.object" "$object"
cc "$@" && cp "$object" "$0.object"
]])
  assert(shell.run("chmod +x " .. shell.quote(path)).status == 0)
  return path
end

local compiler = make_compiler()

local function empty_cache()
  runs = runs + 1
  return { cache_dir = ("%s/cache-%d"):format(folders.top, runs) }
end

local function first_use(name, cpu, f, expected)
  return { name = "the first " .. name, cpu = cpu, cuda = "", needs_new_process = true, body = function(step)
    local actual = step(f)
    assert(actual == expected, ("it gives %s, not %s"):format(actual, expected))
  end }
end

local function square(dtype)
  return function()
    local a = mf.full({ 400, 400 }, 0.5, { dtype = dtype })
    return a:matmul(a)[{ 400, { 400, 400 } }]:real():item()
  end
end

return {
  first_use("product", "memory file", square "f32", 100),
  first_use("complex product", "memory", function()
    local a, c = mf.buffer(64, "c64"):write(mf.ones({ 64 }, { dtype = "c64" })), mf.buffer(64, "c64")
    mf.plan.matmul { m = 8, n = 8, k = 8, dtype = "c64" }:run(a, a, c:write(a), { alpha = 2, beta = 3 })
    return c:read()[64].re
  end, 19),
  first_use("transform", "file", function() return mf.fft.rfft(mf.ones(8))[1].re end, 8),

  { name = "kernels from the disk cache", jit = "wait", cpu = "memory", cuda = "", body = function(step)
    local x = mf.tensor { { 1, 2 }, { 3, 4 } }
    return step(function() return mf.eval { x:t() + x, x:sum(1), x:argmax(2) } end)
  end },

  { name = "compiling by NVRTC", cpu = "", cuda = "gpu", prefix = "nvrtc", body = function(step)
    mf.config(empty_cache())
    local y = mf.tensor { 1 }
    local source = "__global__ void twice(float *y) { *y *= 2; }"
    local twice = mf.kernel { name = "twice", params = "float *y", cuda = source }
    step(twice.launch, twice, { grid = 1, block = 1 }, y)
    return y
  end },

  -- It is last, since it changes the compiler.
  { name = "compiling into an empty cache", jit = "wait", cpu = "memory file interruption", cuda = "",
    body = function(step)
    assert(ffi.C.setenv("MOONFUSE_CC", compiler, 1) == 0 and ffi.C.setenv("TMPDIR", workshop, 1) == 0)
    step(mf.config, empty_cache())
    local results = {}
    for i, context in ipairs { mf.context(), mf.context() } do
      results[i] = step(mf.eval, mf.tensor({ 1, 2, 3 }, { device = context }) * 2)
    end
    folders.require_empty(workshop)
    return results
  end },
}
