local child = require "support.child"
local expect = require "support.expect"
local mf = require "moonfuse"

local MiB = 2 ^ 20

describe("OUT_OF_MEMORY", function()
  it("gives the figures of the context that ran out", function()
    local context = mf.context { memory_limit = 4 * MiB }
    local x = (mf.zeros({ MiB / 4 }, { device = context }) + 1):eval()
    local fields = { op = "eval", device = mf.device(), requested = 4 * MiB, in_use = MiB, limit = 4 * MiB }
    expect.error("OUT_OF_MEMORY", fields, function() (mf.zeros({ MiB }, { device = context }) + 1):eval() end)
    assert.equal(1, x[1])
  end)

  it("leaves every tensor intact and leaks nothing, at whichever step it comes", function()
    local settings, failures, succeeded = mf.config(), 0, false
    finally(function() mf.config(settings) end)
    local context = mf.context()
    local data = mf.range(1, 256, 1, { device = "cpu" }):reshape(16, 16):eval()
    local function build(x)
      local product = (x + 1):matmul(x * 2)
      return product, mf.fft.irfft(mf.fft.rfft(product)) - x
    end
    local want_product, want = build(data)
    local x = data:to(context)
    local product, result = build(x)
    local in_use = context:stats().bytes_in_use
    for room = 256, 64 * 1024, 512 do
      mf.config { memory_limit = in_use + room }
      local failure
      succeeded, failure = pcall(mf.eval, result)
      if succeeded then break end
      assert.equal("OUT_OF_MEMORY", failure.code)
      assert.equal(in_use, context:stats().bytes_in_use)
      failures = failures + 1
    end
    mf.config(settings)
    assert.is_true(succeeded and failures > 4)
    expect.equal(x, data:totable())
    expect.close(product, want_product, 1e-5)
    expect.close(result, want, 1e-4)
  end)

  it("leaves the target of a write as it was", function()
    local context = mf.context { memory_limit = 1.25 * MiB }
    local x = (mf.zeros({ MiB / 4 }, { device = context }) + 1):eval()
    local sharer = x:reshape(2, -1):eval()
    expect.error("OUT_OF_MEMORY", { op = "index" }, function() x[1] = 5 end)
    assert.same({ 1, 1 }, { x[1], sharer[{ 1, 1 }] })
    sharer:free()
    x[1] = 5
    assert.equal(5, x[1])
  end)

  it("comes on the host only after other contexts have given up their cached memory", function()
    assert.equal("64\t1\t0\tOUT_OF_MEMORY\t1", child.output([[
      local ffi, MiB = require "ffi", 2 ^ 20
      local a, b = mf.context { threads = 1 }, mf.context { threads = 1 }
      local function stored(context, size) return (mf.zeros({ size * MiB / 4 }, { device = context }) + 1):eval() end
      stored(b, 1)
      stored(a, 64):free()
      local cached = a:stats().bytes_cached / MiB

      local RLIMIT_AS = 9
      local bytes = io.open("/proc/self/status"):read("*a"):match("VmSize:%s*(%d+)") * 1024 + 32 * MiB
      ffi.cdef "int setrlimit(int resource, const uint64_t *limits);"
      assert(ffi.C.setrlimit(RLIMIT_AS, ffi.new("uint64_t[2]", bytes, bytes)) == 0)
      local x = stored(b, 64)
      print(cached, x[1], a:stats().bytes_cached, select(2, pcall(stored, a, 64)).code, x[-1])
    ]], "MOONFUSE_DEVICE=cpu"))
  end)
end)
