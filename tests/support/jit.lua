-- Comparing the CPU's interpreter with its compiled kernels.
local ffi = require "ffi"
local dtypes = require "support.dtypes"
local mf = require "moonfuse"

local jit = {}

--- Whether this machine can compile CPU kernels.
function jit.has_compiler()
  local probe = mf.kernel { name = "probe", params = "float *x", body = "x[i] = 0;" }
  local ok, err = pcall(probe.prepare, probe, { device = "cpu" })
  assert(ok or err.code == "DEVICE_UNAVAILABLE", tostring(err))
  return ok
end

--- Runs `f` on the CPU with these settings, and gives its result.
function jit.with(settings, f)
  local before, device = mf.config(), mf.device()
  mf.set_device("cpu")
  mf.config(settings)
  local ok, result = pcall(f)
  mf.config { jit = before.jit, threads = before.threads }
  mf.set_device(device)
  if not ok then error(result, 0) end
  return result
end

--- The bytes of a tensor, with one NaN for all. Which operand's NaN survives is the C compiler's choice.
function jit.bits(x)
  x = x:eval()
  local dtype = x:dtype()
  if dtypes.info[dtype].kind == "complex" then return jit.bits(x:real()) .. jit.bits(x:imag()) end
  local width = dtype == "bool" and 1 or tonumber(dtype:match("%d+")) / 8
  local memory = ffi.new("uint8_t[?]", x:numel() * width + 1)
  x:copy_to(memory)
  local infinity = ({ f16 = 0x7c00, bf16 = 0x7f80, f32 = 0x7f800000, f64 = 0x7ff0000000000000ULL })[dtype]
  if infinity then
    local words, sign = ffi.cast(("uint%d_t *"):format(8 * width), memory), bit.lshift(1ULL, 8 * width - 1)
    for i = 0, x:numel() - 1 do
      if words[i] % sign > infinity then words[i] = sign - 1 end
    end
  end
  return ffi.string(memory, x:numel() * width)
end

local function results_of(compute, settings)
  return jit.with(settings, function()
    local results = compute()
    mf.eval(results)
    local bits = {}
    mf.config { jit = "off" } -- so that reading them compiles nothing
    for name, x in pairs(results) do bits[name] = jit.bits(x) end
    return bits
  end)
end

--- `compute` gives a table of tensors. Those must have the same bits compiled, and interpreted on 1 and 3 threads.
function jit.expect_same_bits(compute)
  local want = results_of(compute, { jit = "wait", threads = 2 })
  assert(next(want), "there are no results")
  for _, threads in ipairs { 1, 3 } do
    local got = results_of(compute, { jit = "off", threads = threads })
    for name, bits in pairs(want) do
      if got[name] ~= bits then
        local at = 1
        while got[name]:byte(at) == bits:byte(at) do at = at + 1 end
        error(("result %s differs at byte %d of %d, on %d threads"):format(name, at, #bits, threads), 2)
      end
    end
  end
end

return jit
