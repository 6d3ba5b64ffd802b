-- What NVIDIA's real compiler makes of the generated kernels for sm_90. No kernel runs on a GPU here.
local kinds = require "support.kernel_kinds"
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
local function local_memory_in(log)
  local total, reports = { stack = 0, spilled = 0 }, 0
  for stack, stores, loads in log:gmatch("(%d+) bytes stack frame, (%d+) bytes spill stores, (%d+) bytes spill") do
    total.stack, total.spilled, reports = total.stack + stack, total.spilled + stores + loads, reports + 1
  end
  assert(reports > 0, "ptxas gave no report:\n" .. log)
  return total
end

local function local_memory(source) return local_memory_in((compile(source))) end

-- The text of each loop of the PTX that loads 16 bytes at once, from its label to the last branch back.
local function loops_over_packs(ptx)
  local loops = {}
  for start, label in ptx:gmatch("()\n%$(L__[%w_]+):") do
    local body = ptx:match("^.*bra[%l.]*%s+%$" .. label .. ";", start)
    if body and body:find("ld%.global[%l.]*%.v4") then loops[#loops + 1] = body end
  end
  return loops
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
          local counts = wide_accesses(only_kernel(a * b + a))
          assert.is_true(counts.stores > 0)
          assert.equal(2 * counts.stores, counts.loads)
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

  describe("no spill, division of indices or f64 among the terms is in", function()
    local MATRIX = { 4096, 4096 }
    -- The limits on registers leave room for 4 blocks of 256 threads on a multiprocessor, or for 3.
    for kind, case in pairs{
      biased = { registers = 64, MATRIX, { 4096 } },
      diffusion = { registers = 80, MATRIX },
      stencil_3d = { registers = 80, { 258, 258, 258 } },
      particles = { registers = 64, { 100000, 3 }, { 100000, 3 }, { 3 } },
      transposed_load = { registers = 64, MATRIX, MATRIX },
      squares = { registers = 64, sweeps = 1, MATRIX, MATRIX },
      column_sums = { registers = 64, sweeps = 1, MATRIX },
      softmax = { registers = 64, sweeps = 3, MATRIX },
      layer_norm = { registers = 64, sweeps = 3, MATRIX, { 4096 }, { 4096 } },
    } do
      it(kind, function()
        local inputs = {}
        for i, shape in ipairs(case) do inputs[i] = stored(shape) end
        local sources = nvrtc.sources{ kinds[kind](unpack(inputs)) }
        assert.equal(1, #sources)
        local log, ptx = compile(sources[1])
        assert.same({ stack = 0, spilled = 0 }, local_memory_in(log))
        assert.is_true(tonumber(log:match("Used (%d+) registers")) <= case.registers, log)
        local loops = loops_over_packs(ptx)
        assert.is_true(#loops >= (case.sweeps or 0))
        for _, text in ipairs(case.sweeps and loops or { ptx }) do
          assert.is_nil(text:match("%sdiv%.[su]%d+") or text:match("%srem%.[su]%d+") or text:match("%l+%.f64"))
        end
      end)
    end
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
