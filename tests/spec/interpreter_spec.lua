-- The CPU's interpreter gives the bits of compiled kernels.
local ffi = require "ffi"
local dtypes = require "support.dtypes"
local generate = require "support.graph.generate"
local jit = require "support.jit"
local mf = require "moonfuse"

if not jit.has_compiler() then return pending("there is no C compiler to compare the interpreter with") end

local same = jit.expect_same_bits
local REAL_DTYPES = { unpack(dtypes.names, 1, 13) }

local function input(make) return jit.with({ jit = "off" }, function() return make():eval() end) end

local function normal(shape, dtype)
  return input(function() return mf.random.normal(shape, { dtype = dtype }) end)
end

local function integers(low, high, shape)
  return input(function() return mf.random.integers(low, high, shape) end)
end

local SPECIAL = {
  0, -0.0, 1, -1, 2, -2, 0.5, -0.5, 1.5, 2.5, 7, 8, 31, 32, 63, 64, 127, -128, 255, 65504, 65520, 2 ^ 24 + 1, 2 ^ 31,
  -2 ^ 31, 2 ^ 63, -2 ^ 63, 2 ^ 64, 1e30, 1e300, 1e-7, 1e-40, 1e-310, 1 / 0, -1 / 0, 0 / 0,
}

--- Two vectors: every pair of special values, then ordinary numbers, then any bits at all.
local function operands(dtype)
  local function vector(axis)
    return input(function()
      local special = mf.tensor(SPECIAL, { dtype = "f64" }):unsqueeze(axis):expand { #SPECIAL, #SPECIAL }:flatten()
      local noise = ffi.new("int64_t[500]")
      mf.random.integers(-0x7fffffffffffffffLL, 0x7fffffffffffffffLL, { 500 }):copy_to(noise)
      return mf.concat {
        special:astype(dtype), mf.random.normal({ 500 }, { std = 5, dtype = "f64" }):astype(dtype),
        dtype == "bool" and mf.random.normal { 500 }:gt(0) or mf.from_pointer(noise, { 500 }, { dtype = dtype }),
      }
    end)
  end
  return vector(1), vector(2)
end

local ON_ANY = "add mul minimum maximum eq ne lt le "
local ON_NUMBERS = ON_ANY .. "sub floor_div mod pow "
local BINARY = {
  bool = ON_ANY .. "bit_and bit_or bit_xor",
  integer = ON_NUMBERS .. "bit_and bit_or bit_xor shift_left shift_right",
  float = ON_NUMBERS .. "div atan2",
}
local UNARY = {
  bool = "bit_not",
  integer = "bit_not neg abs sign",
  float = "neg abs sign floor ceil round trunc sqrt rsqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos "
    .. "atan sinh cosh tanh erf",
}

describe("the interpreter gives the bits of compiled code for", function()
  before_each(function() mf.random.seed(1) end)

  for _, dtype in ipairs(REAL_DTYPES) do
    it("every primitive and cast of " .. dtype, function()
      local kind, a, b = dtypes.info[dtype].kind, operands(dtype)
      same(function()
        local results = { where = mf.where(a:lt(b), a, b) }
        for name in UNARY[kind]:gmatch("%S+") do results[name] = mf[name](a) end
        for name in BINARY[kind]:gmatch("%S+") do results[name] = mf[name](a, b) end
        for _, target in ipairs(REAL_DTYPES) do results[target] = a:astype(target) end
        return results
      end)
    end)

    it("reductions of rows and of columns of " .. dtype, function()
      local scale = dtypes.info[dtype].kind == "float" and 0.02 or 40
      local x = input(function() return (mf.random.normal { 37, 1100 } * scale + 1):astype(dtype) end)
      same(function()
        local results, own = {}, dtype ~= "bool" and { dtype = dtype } or nil
        for axis = 1, 2 do
          for _, name in ipairs { "sum", "prod" } do results[name .. axis] = x[name](x, axis, own) end
          for _, name in ipairs { "min", "max" } do results[name .. axis] = x[name](x, axis) end
        end
        return results
      end)
    end)
  end

  for _, dtype in ipairs { "f32", "f64" } do
    it("each pair of cheap operations, and complex arithmetic, in " .. dtype, function()
      local a, b = operands(dtype)
      local c = normal(a:shape(), dtype)
      same(function()
        local results, z = {}, mf.complex(a, b)
        for first in ("add sub mul"):gmatch("%S+") do
          for second in ("add sub mul"):gmatch("%S+") do
            -- Only an operation with one user is paired, so each gets an operand of its own.
            results[first .. " then " .. second] = mf[second](mf[first](a / 3, b), c)
            results[second .. " of " .. first] = mf[second](c, mf[first](b, a / 7))
          end
        end
        results.product, results.abs, results.root = z * z:conj() + z / (z + 1), z:abs(), z:sqrt()
        return results
      end)
    end)
  end

  it("random numbers and ranges", function()
    same(function()
      mf.random.seed(5)
      return { mf.random.normal { 70001 }, mf.random.integers(-3, 1e12, { 70001 }), mf.range(-7, 7e4, 0.7) }
    end)
  end)

  it("lengths around those of a group, a block and a task", function()
    for _, length in ipairs { 5, 15, 16, 17, 129, 511, 512, 513, 527, 1025, 65537, 300001 } do
      local x = normal { length }
      same(function() return { x * 0.3 + x:flip():roll(3, 1), (x * x):sum(), x:max() } end)
    end
  end)

  it("reductions that are cut into chunks", function()
    local long, tall, wide = normal { 3, 200003 }, normal { 40001, 19 }, normal { 300, 2100 }
    same(function() return { long:sum(2), long:argmax(2), tall:sum(1), tall:min(1), wide:var(1) } end)
  end)

  it("rows that take several passes", function()
    local x = normal { 200, 1531 }
    local keep = { keepdim = true }
    same(function() return { mf.nn.softmax(x, 2), (x - x:mean(2, keep)) / x:std(2, keep) } end)
  end)

  it("short rows and transposed operands, in tiles", function()
    local short, x, y = normal { 1001, 37 }, normal { 300, 270 }, normal { 270, 300 }
    same(function()
      return { mf.nn.softmax(short, 2), mf.nn.layer_norm(short[{ {}, { 3, 9 } }]), x / y:t(), (x * y:t()):sum(1) }
    end)
  end)

  it("a reduction whose blocks span lines and breakpoints", function()
    local x = normal { 9, 70, 45 }
    same(function() return { (x:roll({ 3, -7 }, { 2, 3 }) * x):sum { 2, 3 }, x:pad(2):sum() } end)
  end)

  it("a column's own operand, beside one that has a breakpoint in only some rows", function()
    local x, weights = normal { 120 }, normal { 20 }
    same(function()
      local terms = x:roll(3, 1):reshape { 6, 20 } * weights:flip(1)
      return { terms:sum(1) + terms:max(1) + terms:min(1) }
    end)
  end)

  it("stencils, edges and strides", function()
    local x, points = normal { 150, 1030 }, normal { 50001, 3 }
    same(function()
      local results = {
        stencil = x:roll(1, 1) + x:roll(-1, 1) + x:roll(1, 2) + x:roll(-1, 2) - 4 * x,
        transposed = x:t():reshape { 150, 1030 } + x,
        stepped = x:slice(2, 1030, 1, -3) * 2,
        tiled = x:tile { 1, 2 } + 1,
        points = points / points:norm(2, { keepdim = true }),
      }
      for _, mode in ipairs { "constant", "edge", "reflect", "wrap" } do results[mode] = x:pad(20, { mode = mode }) end
      return results
    end)
  end)

  it("gathers, and scatters with repeated indices", function()
    local x, values, at = normal { 40 }, normal { 3000 }, integers(1, 40, { 3000 })
    local rows, triples, places = normal { 40, 3 }, normal { 3000, 3 }, integers(1, 3, { 3000, 3 })
    same(function()
      return {
        x:roll(7, 1):pad(3, { mode = "reflect" }):pad(2):take(at) * values, rows:t():flatten():take(at),
        rows[at]:sum(1),
        x:scatter(at, values), x:scatter_add(at, values), triples:scatter_add(places, triples * 0.1, 2),
        rows:scatter_add(places, triples, 1), rows:scatter(places, triples, 1),
      }
    end)
  end)

  it("a compiled function that works in place, down to no rows", function()
    local start, n = normal { 701, 3 }, mf.variable("n", 0, 700)
    same(function()
      local step = mf.compile(function(p, v)
        local old = p:copy()
        p:assign_(v * 0.9 + p)
        v:assign_(old)
        return p:sum(1), (v * v):sum()
      end, { shapes = { { n, 3 }, { n, 3 } } })
      local results = {}
      for _, count in ipairs { 700, 37, 1, 0 } do
        local rows = start[{ { 2, count + 1 } }]
        local p, v = rows * 1, rows * 2
        for _, x in ipairs { p, v, step(p, v) } do results[#results + 1] = x end
      end
      return results
    end)
  end)

  -- These are the programs of the random_graph specs, so their kernels are usually in the disk cache.
  local first = tonumber(os.getenv("MOONFUSE_TEST_SEED") or 1)
  for profile in pairs(generate.profiles) do
    it("random graphs of " .. profile, function()
      for seed = first, first + tonumber(os.getenv("MOONFUSE_TEST_GRAPHS") or 6) - 1 do
        local source = "local mf, complex, check = ... " .. generate.source(seed, profile)
        same(function()
          local results, count = {}, 0
          assert(loadstring(source))(mf, ffi.typeof("complex double"), function(name, x)
            count = count + 1
            results[("%d (%s of seed %d)"):format(count, name, seed)] = x:eval():copy()
          end)
          return results
        end)
      end
    end)
  end
end)
