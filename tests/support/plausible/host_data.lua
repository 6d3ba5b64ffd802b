local ffi = require "ffi"
local mf = require "moonfuse"
local dlpack = require "support.dlpack"

return {
  option_keys = { "rows", "legacy", "copy" },
  calls = {
    ["mf.from_pointer"] = function(OPTIONS) return ffi.new("float[4]"), { 2, 2 }, OPTIONS end,
    ["mf.copy_to"] = function(OPTIONS) return mf.ones(2, 2), ffi.new("float[4]"), 16, OPTIONS end,
    ["mf.copy_from_"] = function(OPTIONS) return mf.ones(2, 2), ffi.new("float[?]", 4), 16, OPTIONS end,
    ["mf.read_async"] = function(OPTIONS) return mf.ones(2, 2), mf.ones(2):read_async(), OPTIONS end,
    ["mf.to_dlpack"] = function(OPTIONS) return mf.ones(0), OPTIONS end,
    ["mf.from_dlpack"] = function(OPTIONS)
      local empty = dlpack.view(mf.ones(0):to_dlpack())
      local offer = dlpack.offer(empty, { shape = { 0 } })
      empty.deleter(empty)
      return offer, OPTIONS
    end,
  },
}
