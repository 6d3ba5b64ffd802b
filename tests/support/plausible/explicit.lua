local mf = require "moonfuse"

return {
  option_keys = { "pinned", "stream" },
  calls = {
    ["mf.buffer"] = function(OPTIONS) return 2, "f32", OPTIONS end,
    ["mf.copy_range"] = function(OPTIONS) return mf.buffer(4), 2, mf.buffer(3), 1, 2, OPTIONS end,
    ["mf.plan.matmul"] = function() return { m = 2, n = 2, k = 2 } end,
    ["mf.plan.fft"] = function() return { shape = { 4 } } end,
  },
}
