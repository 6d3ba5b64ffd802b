-- What NVIDIA's real compiler makes of the generated kernels for sm_90. No kernel runs on a GPU here.
local mf = require "moonfuse"
local nvrtc = require "support.nvrtc"

local function compile(source)
  local bytes, log, ptx = nvrtc.compile(source)
  assert(bytes > 0, log .. "\n" .. source)
  return log, ptx
end

-- How many instructions of the PTX move 16 bytes of global memory at once.
local function wide_accesses(source)
  local _, ptx = compile(source)
  local counts = { ld = 0, st = 0 }
  for kind, lanes, bits in ptx:gmatch("%s(%l%l)%.global[%l.]*%.v(%d)%.%l(%d+)%s") do
    if lanes * bits == 128 then counts[kind] = counts[kind] + 1 end
  end
  return { loads = counts.ld, stores = counts.st }
end

-- Bytes of local memory, over the kernel and every function that it calls.
local function local_memory(source)
  local log = compile(source)
  local total, reports = { stack = 0, spilled = 0 }, 0
  for stack, stores, loads in log:gmatch("(%d+) bytes stack frame, (%d+) bytes spill stores, (%d+) bytes spill") do
    total.stack, total.spilled, reports = total.stack + stack, total.spilled + stores + loads, reports + 1
  end
  assert(reports > 0, "ptxas gave no report:\n" .. log)
  return total
end

-- An input that is read from memory, and not generated inside the kernel.
local function stored(shape, dtype)
  return mf.zeros(shape, { dtype = dtype, device = "cpu" }):eval()
end

local function only_kernel(tensor)
  local sources = nvrtc.sources{ tensor }
  assert.equal(1, #sources)
  return sources[1]
end

describe("in the compiler's output", function()
  if not nvrtc.available then
    pending("anything, where NVRTC is installed")
    return
  end

  describe("16-byte accesses", function()
    for _, dtype in ipairs{ "u8", "i32", "f16", "bf16", "f32", "f64", "c64", "c128" } do
      it("move every operand of a contiguous elementwise kernel of " .. dtype, function()
        for _, shape in ipairs{ { 4096 }, { 37, 1001 } } do
          local a, b = stored(shape, dtype), stored(shape, dtype)
          assert.same({ loads = 2, stores = 1 }, wide_accesses(only_kernel(a * b + a)))
        end
      end)
    end

    it("are not counted in a kernel that moves 4 or 8 bytes at a time", function()
      for _, element in ipairs{ "float", "float2", "double" } do
        assert.same({ loads = 0, stores = 0 }, wide_accesses((([[
          extern "C" __global__ void copy(const T *from, T *to) { to[threadIdx.x] = from[threadIdx.x]; }
        ]]):gsub("T", element))))
      end
    end)

    it("are lost by a generated kernel whose packs are not aligned", function()
      local source, replaced = only_kernel(stored{ 4096 } + 1):gsub("struct alignas%b()", "struct")
      assert.equal(1, replaced)
      assert.same({ loads = 0, stores = 0 }, wide_accesses(source))
    end)
  end)

  describe("local memory", function()
    for _, workload in ipairs(dofile("bench/workloads/fused.lua")) do
      it("is not used by the benchmark " .. workload.name, function()
        for _, size in ipairs{ workload.sizes.small, workload.sizes.standard } do
          local inputs = workload.inputs(size)
          for i, input in ipairs(inputs) do inputs[i] = stored(input:shape(), input:dtype()) end
          local sources = nvrtc.sources{ workload.run(unpack(inputs)) }
          assert.is_true(#sources > 0)
          for _, source in ipairs(sources) do assert.same({ stack = 0, spilled = 0 }, local_memory(source)) end
        end
      end)
    end

    it("is found in a kernel that indexes an array of its own at run time", function()
      assert.same({ stack = 256, spilled = 0 }, local_memory [[
        extern "C" __global__ void histogram(float *data, int count) {
          float own[64] = {};
          for (int i = 0; i < count; i++) own[(int)data[i] % 64] += 1;
          data[threadIdx.x] = own[threadIdx.x];
        }
      ]])
    end)

    it("is found in a kernel with more live values than registers", function()
      assert.is_true(local_memory([[
        extern "C" __global__ void __launch_bounds__(1024, 2) reverse(volatile float *data) {
          float own[64];
          #pragma unroll
          for (int i = 0; i < 64; i++) own[i] = data[i];
          #pragma unroll
          for (int i = 0; i < 64; i++) data[i] = own[63 - i];
        }
      ]]).spilled > 0)
    end)
  end)
end)
