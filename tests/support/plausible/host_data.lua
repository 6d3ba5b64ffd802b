local ffi = require "ffi"
local mf = require "moonfuse"

return {
  option_keys = { "rows" },
  calls = {
    ["mf.from_pointer"] = function(OPTIONS) return ffi.new("float[4]"), { 2, 2 }, OPTIONS end,
    ["mf.copy_to"] = function(OPTIONS) return mf.ones(2, 2), ffi.new("float[4]"), 16, OPTIONS end,
    ["mf.copy_from_"] = function(OPTIONS) return mf.ones(2, 2), ffi.new("float[?]", 4), 16, OPTIONS end,
    ["mf.read_async"] = function(OPTIONS) return mf.ones(2, 2), mf.ones(2):read_async(), OPTIONS end,
  },
}
