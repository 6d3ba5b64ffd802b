return {
  option_keys = { "shapes", "static" },
  calls = {
    ["mf.compile"] = function(options) return print, options end,
    ["mf.variable"] = function() return "n", 1, 8 end,
  },
}
