-- Each check of mf.nn, less convolutions and pools, gives its own error and fields.
local mf = require "moonfuse"
local expect = require "support.expect"

local nn, ones = mf.nn, mf.ones

local image, six, five, rows = ones(1, 2, 2, 6), ones(6), ones(5), ones(2, 6)
local q, k, v = ones(2, 4), ones(3, 4), ones(3, 5)
local whole, complex = six:astype("i32"), six:astype("c64")

local function shape(operand, expected, actual)
  return "SHAPE_MISMATCH", { operand = operand, expected = expected, actual = actual }
end
local function rank(operand, expected, actual)
  return "RANK_MISMATCH", { operand = operand, expected = expected, actual = actual }
end
local function min_rank(operand, min, actual)
  return "RANK_MISMATCH", { operand = operand, min = min, actual = actual }
end
local function not_float(operand, dtype) return "FLOAT_REQUIRED", { operand = operand, dtype = dtype } end
local function invalid(param, value) return "INVALID_ARGUMENT", { param = param, value = value } end

-- For each function, a list of { arguments, code, fields }.
local cases = {
  relu = { { { complex }, not_float("x", "c64") } },
  gelu = {
    { { complex }, not_float("x", "c64") },
    { { six, { approximate = "tanh" } }, invalid("approximate", "tanh") },
  },
  leaky_relu = {
    { { complex }, not_float("x", "c64") },
    { { six, whole }, not_float("slope", "i32") },
    { { six, five }, "BROADCAST_MISMATCH", { left = { 5 }, right = { 6 } } },
  },
  dropout = {
    { { whole, 0.5 }, not_float("x", "i32") },
    { { six, -0.25 }, invalid("p", -0.25) },
    { { six, 1.5 }, invalid("p", 1.5) },
    { { six, 0 / 0 }, invalid("p", 0 / 0) },
    { { six, mf.tensor(2) }, invalid("p", 2) },
    { { six, six }, rank("p", 0, 1) },
  },
  layer_norm = {
    { { mf.tensor(1) }, min_rank("x", 1, 0) },
    { { whole }, not_float("x", "i32") },
    { { rows, whole }, not_float("gamma", "i32") },
    { { rows, five, six }, shape("gamma", { 6 }, { 5 }) },
    { { rows, six, rows }, shape("beta", { 6 }, { 2, 6 }) },
    { { rows, six, six, { eps = -1 } }, invalid("eps", -1) },
    { { rows, { eps = 1 / 0 } }, invalid("eps", 1 / 0) },
    { { rows, six, { eps = 0 / 0 } }, invalid("eps", 0 / 0) },
  },
  rms_norm = { { { rows, five }, shape("gamma", { 6 }, { 5 }) }, { { rows, six, { eps = 0 } }, invalid("eps", 0) } },
  group_norm = {
    { { rows, 2 }, rank("x", 4, 2) },
    { { image, 0, six, six }, invalid("groups", 0) },
    { { image, 1.5 }, "INTEGER_CONVERSION", { param = "groups", value = 1.5 } },
    { { image, 4, six, six }, "NOT_DIVISIBLE", { param = "groups", value = 6, divisor = 4 } },
    { { image, 2, six, five }, shape("beta", { 6 }, { 5 }) },
  },
  batch_norm = {
    { { rows, six, six, six, six }, rank("x", 4, 2) },
    { { image, six, six, five, six }, shape("mean", { 6 }, { 5 }) },
    { { image, six, six, six, five }, shape("variance", { 6 }, { 5 }) },
    { { image, six, six, six }, invalid("variance") },
    { { image, six, six, six, six, { eps = 0 } }, invalid("eps", 0) },
    { { image, six, six, six, { 1, 1, 1, -0.5, -1, 1 }, { eps = 0.5 } }, "INVALID_VARIANCE", { channel = 4 } },
    { { image, six, six, six, { 1, 0 / 0, 1, 1, 1, 1 } }, "INVALID_VARIANCE", { channel = 2 } },
  },
  linear = {
    { { mf.tensor(1), k }, min_rank("x", 1, 0) },
    { { q, six }, rank("w", 2, 1) },
    { { whole, rows:t() }, not_float("x", "i32") },
    { { q, k }, "MATMUL_SHAPE_MISMATCH", { left = { 2, 4 }, right = { 3, 4 } } },
    { { q, k:t(), five }, shape("bias", { 3 }, { 5 }) },
  },
  embedding = {
    { { six, { 1 } }, rank("weight", 2, 1) },
    { { k, six }, "TYPE_MISMATCH", { operand = "indices", actual = "f32" } },
    { { k, { 1, 4 } }, "INDEX_OUT_OF_BOUNDS", { index = 4, size = 3 } },
    { { k, { 0 } }, "INDEX_OUT_OF_BOUNDS", { index = 0, size = 3 } },
  },
  cross_entropy = {
    { { mf.tensor(1), 1 }, min_rank("logits", 1, 0) },
    { { whole, 1 }, not_float("logits", "i32") },
    { { q, { 1, 2, 3 } }, shape("labels", { 2 }, { 3 }) },
    { { q, ones(2) }, "TYPE_MISMATCH", { operand = "labels", actual = "f32" } },
    { { q, { 1, 5 } }, "INDEX_OUT_OF_BOUNDS", { index = 5, size = 4 } },
    { { q, { 0, 1 } }, "INDEX_OUT_OF_BOUNDS", { index = 0, size = 4 } },
  },
  mse = {
    { { six, complex }, not_float("b", "c64") },
    { { six, five }, "BROADCAST_MISMATCH", { left = { 6 }, right = { 5 } } },
  },
  attention = {
    { { six, k, v }, min_rank("q", 2, 1) },
    { { q, k, six }, min_rank("v", 2, 1) },
    { { q, k:astype("i32"), v }, not_float("k", "i32") },
    { { q, v, v }, shape("k", { 3, 4 }, { 3, 5 }) },
    { { q, k, q }, shape("v", { 3, 4 }, { 2, 4 }) },
    { { ones(2, 2, 4), ones(3, 3, 4), v }, shape("k", { 2, 3, 4 }, { 3, 3, 4 }) },
    { { q, ones(2, 3, 4), ones(7, 3, 3, 5) }, shape("v", { 7, 2, 3, 5 }, { 7, 3, 3, 5 }) },
    { { q, k, v, { mask = ones(3, 2) } }, shape("mask", { 2, 3 }, { 3, 2 }) },
    { { q, k, v, { mask = ones(2, 2, 3) } }, shape("mask", { 2, 3 }, { 2, 2, 3 }) },
    { { q, k, v, { mask = ones(3):astype("u8") } }, "TYPE_MISMATCH", { operand = "mask", actual = "u8" } },
    { { q, k, v, { scale = 0 / 0 } }, invalid("scale", 0 / 0) },
    { { q, k, v, { scale = 1e300 } }, invalid("scale", 1e300) },
    { { q, k, v, { causal = 1 } }, invalid("causal", 1) },
    { { q, k, ones(3, 2 ^ 31) }, "LIMIT_EXCEEDED", { what = "width", actual = 2 ^ 31 } },
  },
}

for _, name in ipairs { "softmax", "log_softmax", "logsumexp" } do
  cases[name] = {
    { { mf.tensor(1) }, min_rank("x", 1, 0) },
    { { whole }, not_float("x", "i32") },
    { { rows, 3 }, "AXIS_OUT_OF_RANGE", { axis = 3, ndim = 2 } },
    { { rows, 0 }, "AXIS_OUT_OF_RANGE", { axis = 0, ndim = 2 } },
  }
end

describe("a bad argument names itself in", function()
  for name, list in pairs(cases) do
    it(name, function()
      for _, case in ipairs(list) do
        case[3].op = name
        expect.error(case[2], case[3], function() nn[name](unpack(case[1])) end)
      end
    end)
  end
end)
