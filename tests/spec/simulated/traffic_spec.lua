-- Each kind of fused kernel uses memory in the way that a GPU is fast at. These are the simulator's counts of
-- accesses, and no measure of speed.
local kinds = require "support.kernel_kinds"
local mf = require "moonfuse"
local simulator = require "support.simulator"

if not simulator.is_present() then return pending("accesses are counted under scripts/cudasim") end

local traffic = require "support.traffic"

local MULTIPROCESSORS = 132
local SIZES = { bf16 = 2, f32 = 4, c64 = 8, i64 = 8 }

local function bytes_of(tensors)
  local bytes = 0
  for _, x in ipairs(tensors) do bytes = bytes + (type(x) == "number" and 0 or x:numel() * SIZES[x:dtype()]) end
  return bytes
end

-- The first kernel's counts, as multiples of the bytes of the inputs and of the results.
local function measure(kind, shapes, dtype)
  local on_gpu, on_cpu = kinds.arguments(shapes, dtype)
  local launches, results = traffic.of(kinds[kind], unpack(on_gpu))
  kinds.expect_agreement(results, { kinds[kind](unpack(on_cpu)) }, kind)
  local launch = launches[1]
  for flow, least in pairs{ [launch.loads] = bytes_of(on_gpu), [launch.stores] = bytes_of(results) } do
    flow.wide_share = flow.wide_bytes / flow.bytes
    for _, name in ipairs{ "bytes", "request_bytes", "block_bytes" } do flow[name] = flow[name] / least end
  end
  assert.equal(0, launch.conflict_cycles)
  return launch, #launches
end

local function expect_within(low, value, high)
  assert(low <= value and value <= high, ("%g is not within %g to %g"):format(value, low, high))
end

-- A warp's access touches no sector that it does not need, but for the one at each unaligned end.
local function expect_coalesced(flow, most)
  expect_within(0.99, flow.request_bytes, most or 1.02)
  expect_within(0.99, flow.block_bytes, math.min(most or 1.02, 1.1))
end

local function expect_packed(flow)
  expect_coalesced(flow)
  expect_within(0.95, flow.wide_share, 1)
end

describe("the simulator counts", function()
  local copy = mf.kernel{
    name = "strided_copy",
    params = "const float *x, float *y, int stride",
    cuda = [[
      extern "C" __global__ void strided_copy(const float *x, float *y, int stride) {
        __shared__ float cells[64 * 32];
        cells[threadIdx.x * stride] = x[threadIdx.x * stride];
        __syncthreads();
        y[threadIdx.x] = cells[threadIdx.x * stride];
      }]],
  }

  it("the sectors of a warp, and the conflicts between its lanes", function()
    local x, y = mf.zeros(64 * 32):eval(), mf.zeros(64):eval()
    for stride, sectors_and_ways in pairs{ [0] = { 1, 1 }, { 4, 1 }, { 8, 2 }, { 12, 1 }, [32] = { 32, 32 } } do
      local sectors, ways = unpack(sectors_and_ways)
      local launch = traffic.of(function()
        copy:launch({ grid = 1, block = 64 }, x, y, stride)
        return y
      end)[1]
      assert.same({ bytes = 256, wide_bytes = 0, request_bytes = 2 * 32 * sectors,
        block_bytes = (stride == 0 and 1 or 2) * 32 * sectors }, launch.loads)
      assert.same({ bytes = 256, wide_bytes = 0, request_bytes = 256, block_bytes = 256 }, launch.stores)
      assert.same({ 1, 64, 4 * ways, 4 * (ways - 1) },
        { launch.blocks, launch.threads, launch.shared_cycles, launch.conflict_cycles })
    end
  end)
end)

describe("16-byte accesses move each byte once in", function()
  for name, case in pairs{
    ["elementwise work of an odd length"] = { "elementwise", { { 50001 }, { 50001 } } },
    ["halves"] = { "elementwise", { { 60001 }, { 60001 } }, "bf16" },
    ["complex numbers"] = { "elementwise", { { 20483 }, { 20483 } }, "c64" },
    ["an aligned slice"] = { "sliced", { { 51209 }, 9 } },
    ["a roll by whole packs"] = { "rolled", { { 96, 256 }, 64 } },
    ["a concatenation of whole packs"] = { "joined", { { 96, 256 }, { 96, 64 } } },
    ["a softmax"] = { "softmax", { { 8, 4096 } } },
    ["a softmax whose rows need most of the shared memory"] = { "softmax", { { 2, 16384 } } },
  } do
    it(name, function()
      local launch, count = measure(unpack(case))
      assert.equal(1, count)
      expect_packed(launch.loads)
      expect_packed(launch.stores)
    end)
  end

  it("a layer norm, whose weights the cache serves", function()
    local launch = measure("layer_norm", { { 40, 1024 }, { 1024 }, { 1024 } })
    expect_within(1, launch.loads.bytes * 42 / 40, 3)
    assert.equal(1, launch.loads.wide_share)
    expect_packed(launch.stores)
  end)

  it("points of three coordinates, whose stores fill whole sectors", function()
    local launch = measure("particles", { { 10240, 3 }, { 10240, 3 }, { 3 } })
    expect_within(1, launch.loads.block_bytes, 1.01)
    expect_within(0.85, launch.loads.wide_share, 1)
    expect_packed(launch.stores)
  end)

  for name, case in pairs{
    ["a sum of everything"] = { "squares", { { 102400 }, { 102400 } } },
    ["a few long rows"] = { "row_sums", { { 3, 40960 } } },
    ["column sums"] = { "column_sums", { { 512, 256 } } },
    ["a middle axis"] = { "middle_maxima", { { 20, 64, 64 } } },
  } do
    it(name, function() expect_packed(measure(unpack(case)).loads) end)
  end
end)

describe("neighbouring lanes touch neighbouring elements in", function()
  for name, case in pairs{
    ["an unaligned slice"] = { "sliced", { { 51201 }, 2 } },
    ["a roll by one"] = { "rolled", { { 96, 256 }, 1 } },
    ["a short last axis"] = { "biased", { { 10240, 7 }, { 7 } } },
    ["a softmax of odd rows"] = { "softmax", { { 8, 4095 } } },
    ["a transposed operand"] = { "transposed_load", { { 128, 256 }, { 256, 128 } } },
    ["a transposed operand with short rows"] = { "transposed_load", { { 8, 2048 }, { 2048, 8 } } },
    ["a transposed operand with few rows"] = { "transposed_load", { { 2048, 8 }, { 8, 2048 } } },
    ["a transposed result"] = { "transposed_store", { { 128, 256 }, { 128, 256 } } },
  } do
    it(name, function()
      local launch = measure(unpack(case))
      expect_coalesced(launch.loads, 1.3)
      expect_coalesced(launch.stores, 1.3)
    end)
  end

  it("the stores of many short rows, whose loads the cache gathers", function()
    local launch = measure("softmax", { { 4096, 7 } })
    expect_within(1, launch.loads.block_bytes, 1.01)
    expect_coalesced(launch.stores)
  end)

  it("odd columns", function() expect_coalesced(measure("column_sums", { { 512, 255 } }).loads, 1.3) end)

  it("a few columns, which one block shares", function()
    local launch = traffic.of(kinds.column_sums, mf.zeros{ 8192, 7 }:eval())[1]
    assert.equal(8192 * 7 * 4, launch.loads.block_bytes)
  end)
end)

describe("a block finds most of a stencil's neighbours in its cache", function()
  it("in two dimensions", function()
    local launch = measure("diffusion", { { 64, 512 } })
    expect_within(5, launch.loads.request_bytes, 5.6)
    expect_within(1, launch.loads.block_bytes, 1.35)
    expect_coalesced(launch.stores)
  end)

  it("in three", function()
    local launch = measure("stencil_3d", { { 10, 34, 130 } })
    expect_within(0.9, launch.loads.block_bytes, 1.5)
    expect_coalesced(launch.stores)
  end)
end)

describe("shared memory holds", function()
  it("all of a row that fits, most of one that nearly does, and none of a longer one", function()
    for _, case in ipairs{ { 16384, "f32", 65536 }, { 60001, "f32", 229376 }, { 60001, "f64", 0 } } do
      local n, dtype, held_bytes = unpack(case)
      local on_gpu, on_cpu = kinds.arguments({ { 32, n } }, dtype)
      local launches, results = traffic.grids(kinds.softmax, on_gpu[1])
      assert.same({ 1, held_bytes }, { #launches, launches[1].dynamic_shared_bytes })
      kinds.expect_agreement({ results[1]:to("cpu") * n }, { kinds.softmax(on_cpu[1]) * n }, "rows of " .. n)
    end
  end)
end)

describe("among the kernels that are written by hand,", function()
  it("a scan moves packs, even along odd rows", function()
    for _, width in ipairs{ 1024, 1021 } do
      local launch = measure("running_sums", { { 32, width } })
      for _, flow in ipairs{ launch.loads, launch.stores } do
        expect_coalesced(flow, 1.1)
        expect_within(0.99, flow.wide_share, 1)
      end
    end
  end)

  it("a sort reads whole sectors, and loses few cycles to the banks of shared memory", function()
    local launches = traffic.of(mf.argsort, mf.random.uniform{ 4096 }:eval())
    local tiles, merge = launches[1], launches[2]
    assert.same({ 4 * 4096, 4 * 4096 }, { tiles.loads.bytes, tiles.loads.request_bytes })
    expect_within(0, tiles.conflict_cycles / tiles.shared_cycles, 0.2)
    expect_within(1, merge.loads.request_bytes / merge.loads.bytes, 1.2)
    expect_within(0, merge.conflict_cycles / merge.shared_cycles, 0.6)
  end)

  it("attention weighs each score in one pass", function()
    local x = mf.random.uniform{ 2, 128, 16 }:eval()
    local weigh, score_bytes = traffic.of(mf.nn.attention, x, x, x)[1], 2 * 128 * 128 * 4
    expect_within(1, weigh.loads.request_bytes / score_bytes, 1.02)
    expect_within(1, weigh.stores.request_bytes / score_bytes, 1.15)
  end)

  it("pooling moves packs of channels", function()
    local launch = measure("pooled", { { 2, 16, 16, 32 } })
    expect_packed(launch.loads)
    expect_packed(launch.stores)
  end)
end)

describe("every multiprocessor has several blocks for", function()
  for name, case in pairs{
    ["elementwise work"] = { "sliced", { 2 ^ 20 }, 2 },
    ["a few long rows"] = { "row_sums", { 5, 2 ^ 20 } },
    ["a few long columns"] = { "column_sums", { 2 ^ 15, 256 } },
  } do
    it(name, function()
      local launches = traffic.grids(kinds[case[1]], mf.zeros(case[2]):eval(), case[3])
      assert.is_true(launches[1].blocks * launches[1].threads >= MULTIPROCESSORS * 768)
    end)
  end
end)
