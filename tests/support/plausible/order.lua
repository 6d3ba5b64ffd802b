return { option_keys = { "descending", "largest" }, calls = {
  ["mf.einsum"] = function() return "ij,j->i", { { 1, 2 } }, { 3, 4 } end,
  ["mf.topk"] = function(OPTIONS) return { { 1, 2 }, { 4, 3 } }, 1, 2, OPTIONS end,
  ["mf.random.categorical"] = function(OPTIONS) return { 0, 1 }, OPTIONS end,
  ["mf.random.set_state"] = function() return { 1, 2 } end,
} }
