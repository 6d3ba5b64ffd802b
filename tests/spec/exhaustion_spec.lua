-- Libraries that abort or spin when they cannot allocate, in a process that has really run out of address space.
local child = require "support.child"

if os.getenv("MOONFUSE_TEST_SANITIZED") then return pending("a sanitizer's allocator has no such limit") end

--- What a new process prints, in which `starved(megabytes, f)` prints the result or the error's code of `f`.
local function output(code)
  return child.output(([[
    package.path = %q
    local function starved(megabytes, f)
      local succeeded, result
      require("support.confined").with_memory(megabytes * 2 ^ 20, function() succeeded, result = pcall(f) end)
      print(succeeded and result or result.code)
    end
    %s]]):format(package.path, code), "MOONFUSE_DEVICE=cpu MOONFUSE_JIT=off MOONFUSE_THREADS=1")
end

describe("with little address space", function()
  it("a product does without OpenBLAS's buffer", function()
    assert.equal("100\n32", output [[
      local function corner(size, dtype)
        local a = mf.full({ size, size }, 0.5, { dtype = dtype })
        return a:matmul(a):real()[size][size]
      end
      corner(2, "f32")
      starved(32, function() return corner(400, "f32") end)
      starved(32, function() return corner(128, "c64") end)]])
  end)

  it("OpenBLAS may fail to load, and load later", function()
    assert.equal("DEVICE_UNAVAILABLE\n2", output [[
      local function product() return mf.ones(2, 2):matmul(mf.ones(2, 2))[1][1] end
      starved(4, product)
      print(product())]])
  end)

  it("a transform is refused before FFTW plans or runs it", function()
    assert.equal("OUT_OF_MEMORY\n500009\nOUT_OF_MEMORY", output [[
      local prime = mf.ones({ 500009 }, { dtype = "c128" }):eval()
      local function total() return math.floor(mf.fft.fft(prime)[1].re + 0.5) end
      mf.fft.fft(prime[{ { 1, 4 } }]):eval()
      starved(24, total)
      local input, plan = mf.buffer(#prime, "c128"):write(prime), mf.plan.fft { shape = { #prime }, dtype = "f64" }
      local result = mf.buffer(#prime, "c128")
      plan:run(input, result)
      print(math.floor(result:tensor(1):item().re + 0.5))
      starved(4, function() plan:run(input, result) end)]])
  end)

  it("a header is refused before Jansson parses it", function()
    assert.equal("OUT_OF_MEMORY", output [[
      local stem, header = os.tmpname(), '{"x":[' .. ('"a",'):rep(900000) .. '0]}'
      local path, ffi = stem .. ".safetensors", require "ffi"
      require("support.shell").write(path, ffi.string(ffi.new("uint64_t[1]", #header), 8) .. header)
      starved(24, function() mf.load(path) end)
      assert(os.remove(stem) and os.remove(path))]])
  end)
end)
