return {
  option_keys = {},
  calls = { ["mf.kernel"] = function() return { name = "fill", params = "float *y", body = "y[i] = 1;" } end },
}
