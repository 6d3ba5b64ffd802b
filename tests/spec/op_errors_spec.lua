-- The error that each operation gives for operands that it cannot take.
local expect = require "support.expect"
local mf = require "moonfuse"

local function of(dtype, ...) return mf.ones({ ... }, { dtype = dtype }) end

local function indices(data) return mf.tensor(data, { dtype = "i64" }) end

local x = mf.tensor{ { 1, 2, 3 }, { 4, 5, 6 } }

-- A case is the call, a list of its arguments, and the error's fields beside `op`.
local cases = {
  INVALID_DIMENSION = {
    { "zeros", { 2, -1 }, { dim = -1 } },
    { "full", { { -4 }, 1 }, { dim = -4 } },
    { "eye", { -2 }, { dim = -2 } },
    { "linspace", { 0, 1, -3 }, { dim = -3 } },
    { "reshape", { x, { -2, 3 } }, { dim = -2 } },
    { "tile", { x, { 1, -1 } }, { dim = -1 } },
  },
  EMPTY_REDUCTION = {
    { "min", { mf.zeros(2, 0), 2 }, { axis = 2 } },
    { "max", { mf.zeros(2, 0), { 1, -1 } }, { axis = -1 } },
    { "argmin", { mf.zeros(0, 2), 1 }, { axis = 1 } },
    { "argmax", { mf.zeros(2, 0) }, { axis = 2 } },
  },
  AXIS_OUT_OF_RANGE = {
    { "size", { x, 3 }, { axis = 3, ndim = 2 } },
    { "mean", { x, -3 }, { axis = -3, ndim = 2 } },
    { "norm", { x, { 1, 0 } }, { axis = 0, ndim = 2 } },
    { "argmax", { mf.tensor(1), 1 }, { axis = 1, ndim = 0 } },
    { "permute", { x, { 1, 3 } }, { axis = 3, ndim = 2 } },
    { "transpose", { x, 1, 3 }, { axis = 3, ndim = 2 } },
    { "squeeze", { x, 0 }, { axis = 0, ndim = 2 } },
    { "unsqueeze", { x, 4 }, { axis = 4 } },
    { "slice", { x, 3, 1, 1 }, { axis = 3, ndim = 2 } },
    { "flip", { x, 3 }, { axis = 3, ndim = 2 } },
    { "roll", { x, 1, 3 }, { axis = 3, ndim = 2 } },
    { "concat", { { x, x }, 3 }, { axis = 3, ndim = 2 } },
    { "stack", { { x, x }, -4 }, { axis = -4 } },
    { "split", { x, 1, 3 }, { axis = 3, ndim = 2 } },
    { "take", { x, { 1 }, 3 }, { axis = 3, ndim = 2 } },
    { "gather", { x, { { 1 } }, 3 }, { axis = 3, ndim = 2 } },
    { "fft.fft", { x, { axis = 3 } }, { axis = 3, ndim = 2 } },
    { "fft.fftshift", { x, 3 }, { axis = 3, ndim = 2 } },
  },
  INVALID_PERMUTATION = {
    { "permute", { x, { 1 } }, { axes = { 1 }, ndim = 2 } },
    { "permute", { x, { 2, -1 } }, { axes = { 2, -1 }, ndim = 2 } },
    { "sum", { x, { 1, -2 } }, { axes = { 1, -2 }, ndim = 2 } },
  },
  RESHAPE_MISMATCH = {
    { "reshape", { x, { 5 } }, { shape = { 2, 3 }, target = { 5 } } },
    { "reshape", { x, { 4, -1 } }, { shape = { 2, 3 }, target = { 4, -1 } } },
    { "reshape", { mf.zeros(0), { 0, -1 } }, { shape = { 0 }, target = { 0, -1 } } },
    { "reshape", { mf.zeros(0), { 2 ^ 32, 2 ^ 32 } }, { shape = { 0 } } },
  },
  MULTIPLE_INFERRED_DIMS = { { "reshape", { x, { -1, 2, -1 } }, { target = { -1, 2, -1 } } } },
  SQUEEZE_NOT_ONE = { { "squeeze", { x, -2 }, { axis = -2, size = 2 } } },
  BROADCAST_MISMATCH = {
    { "atan2", { x, mf.ones(3, 1) }, { left = { 2, 3 }, right = { 3, 1 } } },
    { "lt", { mf.ones(0), x }, { left = { 0 }, right = { 2, 3 } } },
    { "where", { of("bool", 4), x, 0 }, {} },
    { "clip", { x, mf.ones(2), 1 }, { left = { 2, 3 }, right = { 2 } } },
    { "allclose", { x, mf.ones(2) }, { left = { 2, 3 }, right = { 2 } } },
    { "expand", { x, { 3 } }, { left = { 2, 3 }, right = { 3 } } },
    { "expand", { x, { 2, 1 } }, { left = { 2, 3 }, right = { 2, 1 } } },
    { "assign_", { mf.ones(3), x }, {} },
    { "add_", { mf.ones(3), x }, {} },
    { "scatter", { x, { { 1, 2 } }, mf.ones(3), 1 }, {} },
  },
  RANK_MISMATCH = {
    { "matmul", { x, mf.tensor(1) }, { actual = 0, min = 1 } },
    { "tril", { mf.tensor(1) }, { actual = 0 } },
    { "gather", { x, { 1 }, 1 }, { actual = 1, expected = 2 } },
    { "meshgrid", { mf.ones(2), x }, { actual = 2, expected = 1 } },
    { "fft.fft2", { mf.ones(4) }, { actual = 1, min = 2 } },
  },
  SHAPE_MISMATCH = {
    { "concat", { { x, mf.ones(2, 4) } }, { expected = { 2, 3 }, actual = { 2, 4 } } },
    { "stack", { { x, mf.ones(1, 3) } }, { expected = { 2, 3 }, actual = { 1, 3 } } },
    { "gather", { x, of("i64", 3, 1), 2 }, { actual = { 3, 1 } } },
  },
  MATMUL_SHAPE_MISMATCH = {
    { "matmul", { x, mf.ones(2) }, { left = { 2, 3 }, right = { 2 } } },
    { "matmul", { mf.ones(2, 1, 3), mf.ones(4, 3, 1) }, { left = { 2, 1, 3 }, right = { 4, 3, 1 } } },
    { "dot", { mf.ones(1), mf.ones(4) }, { left = { 1 }, right = { 4 } } },
  },
  NOT_DIVISIBLE = { { "split", { x, 2, 2 }, { value = 3, divisor = 2 } } },
  INDEX_OUT_OF_BOUNDS = {
    { "slice", { x, 2, 1, 4 }, { index = 4, size = 3 } },
    { "slice", { x, 2, -4, 2 }, { index = -4, size = 3 } },
    { "slice", { x, 2, 1, 0 }, { index = 0, size = 3 } },
    { "take", { x, { 1, 0 } }, { index = 0, size = 2 } },
    { "take", { x, { -1 } }, { index = -1, size = 2 } },
    { "take", { x, { 2 ^ 32 + 1 } }, { index = 2 ^ 32 + 1, size = 2 } },
    { "take", { mf.zeros(0), { 1 } }, { index = 1, size = 0 } },
    { "gather", { x, indices{ { 1, 2 } } * 3, 2 }, { index = 6, size = 3 } },
    { "scatter", { x, { { 3 } }, 0, 1 }, { index = 3, size = 2 } },
    { "scatter_add", { x, of("i8", 1, 1) * -5, 1, 2 }, { index = -5, size = 3 } },
  },
  INVALID_ARGUMENT = {
    { "range", { 1, 5, 0 }, { param = "step", value = 0 } },
    { "slice", { x, 1, 1, 2, 0 }, { param = "step", value = 0 } },
    { "split", { x, 0 }, { param = "count", value = 0 } },
    { "pad", { x, { { 1, 1 } }, { mode = "mirror" } }, { param = "mode", value = "mirror" } },
    { "pad", { mf.ones(1, 1, 1), { { 1, 1 }, { 1, 1 } } }, {} },
    { "pad", { mf.ones(0), { { 1, 1 } }, { mode = "edge" } }, {} },
    { "concat", { {} }, {} },
    { "astype", { x, "float" }, { param = "dtype", value = "float" } },
    { "fft.fft", { x, { norm = "unit" } }, { param = "norm", value = "unit" } },
    { "random.uniform", { { 2 }, { low = 1, high = 0 } }, {} },
    { "random.normal", { { 2 }, { std = -1 } }, { param = "std", value = -1 } },
    { "random.integers", { 3, 2, { 2 } }, {} },
  },
  CONFLICTING_OPTIONS = { { "mean", { of("f16", 2), { dtype = "f32", promote = true } }, {} } },
  INTEGER_CONVERSION = {
    { "tensor", { { 1, 128 }, { dtype = "i8" } }, { value = 128 } },
    { "full", { { 1 }, 0.5, { dtype = "i32" } }, { value = 0.5 } },
    { "range", { 250, 256, 1, { dtype = "u8" } }, { value = 256 } },
    { "fill_", { of("u8", 2), -1 }, { value = -1 } },
    { "pad", { of("i32", 2), { { 1, 1 } }, { value = 0.5 } }, { value = 0.5 } },
    { "take", { x, { 1.5 } }, { value = 1.5 } },
    { "random.integers", { 0, 256, { 2 }, { dtype = "u8" } }, { value = 256 } },
  },
  TYPE_MISMATCH = {
    { "neg", { of("bool", 2) }, { actual = "bool" } },
    { "sub", { of("bool", 2), of("bool", 2) }, { actual = "bool" } },
    { "bit_and", { x, x }, { actual = "f32" } },
    { "bit_not", { x }, { actual = "f32" } },
    { "shift_left", { x, 1 }, { actual = "f32" } },
    { "lt", { of("c64", 2), 1 }, { actual = "c64" } },
    { "maximum", { of("c64", 2), 1 }, { actual = "c64" } },
    { "floor", { of("c64", 2) }, { actual = "c64" } },
    { "argmax", { of("c128", 2) }, { actual = "c128" } },
    { "where", { x, 1, 2 }, { actual = "f32" } },
    { "take", { x, mf.ones(1) }, { actual = "f32" } },
    { "assign_", { mf.ones(2), of("c64", 2) }, { actual = "c64" } },
    { "add_", { of("i32", 2), mf.ones(2) }, {} },
    { "div_", { of("i32", 2), 2 }, {} },
    { "fft.rfft", { of("c64", 4) }, { actual = "c64" } },
  },
  FLOAT_REQUIRED = {
    { "random.uniform", { { 2 }, { dtype = "i32" } }, { dtype = "i32" } },
    { "random.normal", { { 2 }, { dtype = "bool" } }, { dtype = "bool" } },
  },
  LIMIT_EXCEEDED = {
    { "unsqueeze", { mf.ones(1, 1, 1, 1, 1, 1, 1, 1), 1 }, { limit = 8, actual = 9 } },
    { "stack", { { mf.ones(1, 1, 1, 1, 1, 1, 1, 1) } }, { limit = 8, actual = 9 } },
    { "take", { mf.ones(1, 1, 1, 1, 1), of("i64", 1, 1, 1, 1, 1) }, { limit = 8, actual = 9 } },
  },
  ALLOCATION_OVERFLOW = {
    { "ones", { 2 ^ 40, 2 ^ 40 }, { element_bytes = 4 } },
    { "tile", { x, { 2 ^ 40, 2 ^ 40 } }, {} },
    { "outer", { mf.ones(2 ^ 40), mf.ones(2 ^ 40) }, {} },
  },
}

for code, list in pairs(cases) do
  describe(code .. " comes from", function()
    for number, case in ipairs(list) do
      local path, arguments, fields = unpack(case)
      local group, name = path:match("^(%a+)%.(.*)$")
      it(("%s (case %d)"):format(path, number), function()
        local call = group and mf[group][name] or mf[path]
        local err = expect.error(code, fields, function() call(unpack(arguments)) end)
        assert.equal(name or path, err.fields.op:match("[^.]*$"))
      end)
    end
  end)
end

describe("indexing with brackets refuses", function()
  it("a place outside the tensor, to read or to write", function()
    for _, case in ipairs{ { 3, 3, 2 }, { -3, -3, 2 }, { { 1, 0 }, 0, 3 }, { { {}, { 2, 4 } }, 4, 3 } } do
      local key, fields = case[1], { index = case[2], size = case[3] }
      expect.error("INDEX_OUT_OF_BOUNDS", fields, function() return x[key] end)
      expect.error("INDEX_OUT_OF_BOUNDS", fields, function() x[key] = 0 end)
    end
    expect.equal(x, { { 1, 2, 3 }, { 4, 5, 6 } })
  end)

  it("more entries than axes", function()
    expect.error("RANK_MISMATCH", { actual = 2, min = 3 }, function() return x[{ 1, 1, 1 }] end)
  end)

  it("a key of floats, and a mask of another shape", function()
    expect.error("TYPE_MISMATCH", { actual = "f32" }, function() return x[mf.ones(1)] end)
    expect.error("SHAPE_MISMATCH", { actual = { 2, 2 } }, function() x[of("bool", 2, 2)] = 0 end)
  end)
end)
