-- The stack that docs/embedding.md asks of a host's thread is enough for the compilers, kernels and libraries.
local confined = require "support.confined"

local STACK_BYTES = 512 * 1024

describe("a host's thread with 512 KiB of stack", function()
  it("compiles and runs each kind of work", function()
    assert.equal("done", confined.output([[
      local expect = require "support.expect"
      local function ones(...) return mf.ones(...):eval() end
      local wide = ones(mf.device() == "cpu" and 400 or 40)
      local size = #wide
      local square = wide:outer(wide):eval()
      local long = square
      for _ = 1, 90 do long = long:maximum(square) end
      expect.equal((long + square:t()):sum(), 2 * size ^ 2)
      expect.close(square:softmax()[1][1], 1 / size, 1e-6)
      expect.equal(square:matmul(square)[1][1], size)
      expect.equal(square[{ { 1, 20 } }]:matmul(square)[1][1], size)
      expect.close(mf.fft.rfft2(square)[1][1].re, size ^ 2, 1e-6)
      expect.equal(mf.range(size ^ 2, 1, -1):argsort()[1], size ^ 2)
      expect.close(mf.nn.attention(square, square, square)[1][1], 1, 1e-5)
      expect.equal(mf.nn.conv2d(ones(1, 8, 8, 16), ones(3, 3, 16, 16))[{ 1, 1, 1, 1 }], 144)
      print "done"]], STACK_BYTES, "MOONFUSE_THREADS=1"))
  end)
end)
