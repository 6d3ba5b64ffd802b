-- Every type that reaches the stand-ins for cuBLAS and cuFFT, against the CPU and with no report from them.
local dtypes = require "support.dtypes"
local expect = require "support.expect"
local mf = require "moonfuse"
local simulator = require "support.simulator"

if not simulator.is_present() then return pending("the stand-ins exist only under scripts/cudasim") end

local function draw(shape, dtype)
  local function part() return mf.random.normal(shape, { dtype = "f64", device = "cpu" }) end
  return (dtypes.info[dtype].kind == "complex" and mf.complex(part(), part()) or part()):astype(dtype):eval()
end

describe("simulated CUDA agrees with the CPU on", function()
  for _, dtype in ipairs{ "f16", "bf16", "f32", "f64", "c64", "c128" } do
    it("products of " .. dtype, function()
      simulator.run({}, function()
        local a, b = draw({ 2, 5, 7 }, dtype), draw({ 3, 7 }, dtype)
        for _, multiply in ipairs{
          function(x, y) return x:matmul(y:t()) end,
          function(x) return x:transpose(2, 3):matmul(x) end,
        } do
          expect.close(multiply(a:to("cuda"), b:to("cuda")), multiply(a, b), 8 * dtypes.info[dtype].epsilon)
        end
      end)
    end)
  end

  for real, complex in pairs{ f32 = "c64", f64 = "c128" } do
    it("transforms of " .. real .. ", also from a spectrum that is not Hermitian", function()
      simulator.run({}, function()
        for name, dtype in pairs{ fftn = complex, ifft = complex, rfft2 = real, irfft2 = complex, irfftn = complex } do
          local x = draw({ 3, 4, 5 }, dtype)
          expect.close(mf.fft[name](x:to("cuda")), mf.fft[name](x), 64 * dtypes.info[real].epsilon, name)
        end
      end)
    end)
  end
end)

describe("a product in f32", function()
  it("rounds its inputs to TF32 only on request", function()
    simulator.run({}, function()
      local x = mf.tensor{ { 1 + 2 ^ -12, 0 }, { 0, 1 } }
      expect.equal(x:matmul(mf.eye(2)), x)
      mf.config{ tf32 = true }
      expect.equal(x:matmul(mf.eye(2)), { { 1, 0 }, { 0, 1 } })
    end)
  end)
end)
