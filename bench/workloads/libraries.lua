-- Work that every contender hands to a tuned library, or to routines of that kind.
local mf = require "moonfuse"

local normal = mf.random.normal

local HEADS, HEAD_SIZE, IMAGES, CHANNELS = 8, 64, 8, 64

local matmul = {
  name = "matmul", title = "1024³",
  sizes = { small = 64, standard = 1024, large = 8192 },
  direct = { cpu = "openblas", cuda = "cublas" },
  operations = function(n) return 2 * n ^ 3 end,
  inputs = function(n) return { normal { n, n }, normal { n, n } } end,
  run = function(a, b) return a:matmul(b) end,
}

local conv = {
  name = "conv", title = "3 × 3, 8 × 56 × 56 × 64 to 64 channels",
  sizes = { small = 4, standard = 56, large = 224 },
  operations = function(n) return 2 * IMAGES * n * n * 9 * CHANNELS * CHANNELS end,
  inputs = function(n) return { normal { IMAGES, n, n, CHANNELS }, normal { 3, 3, CHANNELS, CHANNELS } } end,
  run = function(x, w) return mf.nn.conv2d(x, w, { padding = 1 }) end,
}

--- A workload that differs by `changes`, and runs on a GPU with no peers.
local function gpu_variant(workload, changes)
  changes.only, changes.peers = "cuda", {}
  return setmetatable(changes, { __index = workload })
end

---@type bench.Group
return {
  name = "libraries", title = "Products and transforms", target = 0.8, has_floor = true,
  matmul,
  gpu_variant(matmul, { name = "matmul_tf32", title = "1024³, rounded to TF32", config = { tf32 = true } }),
  gpu_variant(matmul, { name = "matmul_bf16", title = "1024³ in bf16", dtype = "bf16", tolerance = 2 ^ -6 }),
  {
    name = "rfft2", title = "1024²", target = 0.75,
    sizes = { small = 64, standard = 1024, large = 8192 },
    direct = { cpu = "fftw", cuda = "cufft" },
    operations = function(n) return 2.5 * n * n * math.log(n * n, 2) end,
    inputs = function(n) return { normal { n, n } } end,
    run = function(x) return mf.fft.rfft2(x) end,
  },
  conv,
  gpu_variant(conv, { name = "conv_patches", title = "the same without cuDNN", environment = "MOONFUSE_CUDNN=off" }),
  {
    name = "attention", title = "causal, 8 heads × 1024 × 64",
    sizes = { small = 32, standard = 1024, large = 8192 },
    operations = function(n) return 2 * HEADS * n * n * HEAD_SIZE end, -- two products, over half of the pairs
    inputs = function(n)
      local shape = { 1, HEADS, n, HEAD_SIZE }
      return { normal(shape), normal(shape), normal(shape) }
    end,
    run = function(q, k, v) return mf.nn.attention(q, k, v, { causal = true }) end,
  },
}
