-- One CUDA kernel serves every size, and each launch picks how its threads are arranged. These sizes lie on both sides
-- of each such choice.
local kinds = require "support.kernel_kinds"
local mf = require "moonfuse"

if mf.zeros(1):device() == "cpu" then return pending("arrangements are chosen on a GPU") end

local function check(kind, shapes, dtype)
  local on_gpu, on_cpu = kinds.arguments(shapes, dtype)
  local label = kind .. " of " .. table.concat(shapes[1], " by ")
  kinds.expect_agreement({ kinds[kind](unpack(on_gpu)) }, { kinds[kind](unpack(on_cpu)) }, label)
end

local LENGTHS = { 5, 8, 127, 128, 1023, 1024, 1028, 1152, 2048, 2049, 4100 }
local PLANES = { { 5, 5 }, { 5, 8 }, { 7, 64 }, { 8, 16 }, { 9, 500 }, { 500, 9 }, { 33, 65 }, { 64, 128 },
  { 101, 260 } }

describe("CUDA agrees with the CPU at each size of", function()
  it("a line", function()
    for _, n in ipairs(LENGTHS) do
      for _, dtype in ipairs{ "f32", "bf16", "c64" } do check("elementwise", { { n }, { n } }, dtype) end
      for from = 2, 5 do check("sliced", { { n + 4 }, from }) end
      check("particles", { { n, 3 }, { n, 3 }, { 3 } })
      check("squares", { { 9 * n }, { 9 * n } })
    end
  end)

  it("a plane", function()
    for _, plane in ipairs(PLANES) do
      local height, width = unpack(plane)
      check("biased", { plane, { width } })
      for _, shift in ipairs{ 1, 2, 4 } do check("rolled", { plane, shift }) end
      for _, more in ipairs{ 6, 8 } do check("joined", { plane, { height, more } }) end
      check("diffusion", { plane })
      for _, depth in ipairs{ 7, 9 } do check("stencil_3d", { { depth, height + 2, width + 2 } }) end
      check("transposed_load", { plane, { width, height } })
      check("transposed_store", { plane, plane })
    end
  end)

  it("a batch of volumes or of matrices", function()
    for _, shape in ipairs{ { 5, 7, 15, 50 }, { 6, 5, 24, 85 }, { 5, 6, 5, 6 } } do
      local on_gpu, on_cpu = kinds.arguments{ shape }
      local function run(x) return x:roll(1, 2) + x:roll(1, 3) + x:roll(1, 4) + x:flip(1), x:permute(4, 2, 1, 3) * 2 end
      kinds.expect_agreement({ run(on_gpu[1]) }, { run(on_cpu[1]) }, table.concat(shape, " by "))
    end
  end)

  it("a reduction", function()
    for _, plane in ipairs(PLANES) do
      for _, kind in ipairs{ "row_sums", "column_sums", "softmax" } do check(kind, { plane }) end
      check("middle_maxima", { { 5, unpack(plane) } })
      check("layer_norm", { plane, { plane[2] }, { plane[2] } })
    end
    for _, n in ipairs(LENGTHS) do check("softmax", { { 5, n } }) end
    for _, n in ipairs{ 125, 126, 127, 1023, 2046, 9001 } do check("running_sums", { { 6, n } }) end
    check("row_sums", { { 9000, 40 } })
    for _, width in ipairs{ 7, 40 } do check("column_sums", { { 9001, width } }) end
  end)

  it("a long row", function()
    for _, shape in ipairs{ { 2, 16384 }, { 32, 60001 }, { 2, 70001 } } do
      local on_gpu, on_cpu = kinds.arguments{ shape }
      local function run(x) return kinds.softmax(x):to("cpu") * shape[2] end
      kinds.expect_agreement({ run(on_gpu[1]) }, { run(on_cpu[1]) }, "rows of " .. shape[2])
    end
  end)

  it("a divisor of indices, in 32 and 64 bits", function()
    for _, length in ipairs{ 5, 7, 64, 1000, 4097 } do
      for _, repeats in ipairs{ 1000, 2 ^ 33 } do
        local on_gpu, on_cpu = kinds.arguments{ { length } }
        local function run(x)
          local range = { 3, length * repeats, math.floor(length * repeats / 777) }
          return x:tile{ repeats }[{ range }] + x:unsqueeze(2):expand{ length, repeats }:flatten()[{ range }]
        end
        kinds.expect_agreement({ run(on_gpu[1]) }, { run(on_cpu[1]) }, length .. " by " .. repeats)
      end
    end
  end)
end)

describe("a compiled function's graph", function()
  it("follows its variables through every arrangement, and compiles nothing more", function()
    local function work(x)
      local weights = kinds.softmax(x)
      return weights, weights:sum(1), x:transpose(1, 2) * 2
    end
    local shape = { mf.variable("height", 1, 600), mf.variable("width", 1, 2100) }
    local compiled = mf.compile(work, { shapes = { shape } })
    local planes = { { 64, 128 }, { 1, 1 }, { 600, 33 }, { 3, 2100 }, { 64, 128 }, { 5, 2047 }, { 500, 4 } }
    for call, plane in ipairs(planes) do
      local on_gpu, on_cpu = kinds.arguments{ plane }
      local before = mf.stats()
      local results = { compiled(on_gpu[1]) }
      local after = mf.stats()
      assert.equal(1, after.graph_launches - before.graph_launches)
      assert.is_true(call == 1 or after.kernels == before.kernels)
      kinds.expect_agreement(results, { work(on_cpu[1]) }, table.concat(plane, " by "))
    end
  end)
end)
