-- Random programs on tensors large enough for tiles, packs, chunks, threads and streaming stores. The plain evaluator
-- would be too slow, so the reference is the CPU's interpreter, taking one operation at a time.
local Random = require "support.graph.random"
local executors = require "support.jit"
local mf = require "moonfuse"
local values = require "support.values"

local FIRST = tonumber(os.getenv("MOONFUSE_TEST_SEED") or 1)
local PROGRAMS = tonumber(os.getenv("MOONFUSE_TEST_GRAPHS") or 3)
local EXTENTS = { 1, 2, 3, 4, 5, 7, 8, 12, 13, 16, 31, 33, 63, 64, 65, 128, 129, 255, 256, 257, 513, 1024, 2049, 8193 }
local DTYPES = { f32 = 8, f64 = 2, f16 = 2, u8 = 1, i16 = 1, i32 = 2, i64 = 1 }

local function on_axis(x, axis, entry, others)
  return values.generate({ x:ndim() }, function(d) return d == axis and entry or others end)
end

-- Each takes a tensor, an axis, a random whole number, and a function that gives new data. Values stay whole and under
-- 7, so that every order of addition gives the same result.
local function remainder(x, like) return (x % 7):astype(like:dtype()) end
local STEPS = {
  add = function(x, _, _, data) return remainder(x + data(x:shape()), x) end,
  add_transposed = function(x, axis, _, data)
    return x:maximum(data(x:transpose(axis, -1):shape()):transpose(axis, -1))
  end,
  add_broadcast = function(x, axis, _, data)
    local shape = x:shape()
    shape[axis] = 1
    return remainder(x * data(shape), x)
  end,
  stencil = function(x, axis, r) return remainder(x:roll(r % 5 - 2, axis) + x:roll(1, -1) + x, x) end,
  border = function(x, axis, r)
    local mode = ({ "constant", "edge", "wrap", "reflect" })[r % 4 + 1]
    return x:pad(on_axis(x, axis, { r % 3, r % 5 }, { 0, 0 }), { mode = mode })
  end,
  transpose = function(x, axis, r) return x:transpose(axis, r % x:ndim() + 1) end,
  flip = function(x, axis) return x:flip(axis) end,
  slice = function(x, axis, r) return x:slice(axis, math.min(r % 5 + 1, x:size(axis)), -1, r % 3 == 0 and 2 or 1) end,
  reshape = function(x, axis) return x:reshape { x:size(axis), -1 } end,
  interleave = function(x) return x:ndim() < 4 and mf.stack({ x, 6 - x }, -1) or x end,
  concat = function(x, axis, _, data) return mf.concat({ data(x:shape()), x }, axis) end,
  sum = function(x, axis) return remainder(x:sum(axis, { keepdim = true, promote = true }), x) end,
  argmax = function(x, axis) return remainder(x:argmax(axis, { keepdim = true }), x) end,
  sum_fed_back = function(x, axis) return remainder(x:sum(axis, { keepdim = true, promote = true }) + x, x) end,
  two_sweeps = function(x, axis)
    local gaps = (x:max(axis, { keepdim = true }) - x) % 3
    return remainder(gaps:sum(axis, { keepdim = true, promote = true }) + gaps, x)
  end,
  take = function(x, axis, r)
    return x:take(mf.range(1, x:size(axis), 1, { dtype = "i64" }) * r % x:size(axis) + 1, axis)
  end,
  write = function(x, axis, r)
    local y, key = x:copy(), on_axis(x, axis, { math.min(r % 4 + 1, x:size(axis)), -1, r % 9 + 1 }, {})
    y[key] = 6 - x[key]
    return y
  end,
}

local function random_shape(random, most)
  while true do
    local shape = values.generate({ random:integer(2, 4) }, function() return random:choice(EXTENTS) end)
    if values.numel(shape) <= most and values.numel(shape) > most / 4 then return shape end
  end
end

local function run(seed, most, settle)
  local random, device = Random.new(seed), mf.device()
  local dtype, words = random:key(DTYPES), {}
  local function data(shape)
    return executors.with({ jit = "off" }, function()
      mf.random.seed(random:integer(1, 2 ^ 30))
      return mf.random.integers(0, 6, shape, { dtype = dtype }):eval()
    end):to(device)
  end
  local x = data(random_shape(random, most))
  words[1] = dtype .. " " .. values.source(x:shape())
  for _ = 1, random:integer(1, 5) do
    local name, axis, r = random:key(STEPS), random:integer(1, x:ndim()), random:integer(1, 999)
    if x:numel() > 2 * most then break end
    words[#words + 1] = ("%s(%d, %d)"):format(name, axis, r)
    x = settle(STEPS[name](x, axis, r, data))
  end
  return executors.bits(x), table.concat(words, ", ")
end

describe("large random graphs match their operations one by one:", function()
  for seed = FIRST, FIRST + PROGRAMS - 1 do
    it("seed " .. seed, function()
      local most = mf.device() ~= "cpu" and 2 ^ 16 or seed % 8 == 0 and 2 ^ 22 or 2 ^ 18
      local got, program = mf.scope(run, seed, most, function(x) return x end)
      local want = executors.with({ jit = "off" }, function() return mf.scope(run, seed, most, mf.eval) end)
      assert(got == want, "the results differ after " .. program)
    end)
  end
end)
