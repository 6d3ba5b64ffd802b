local mf = require "moonfuse"

local function matrix() return mf.tensor { { 1, 2 }, { 3, 4 } } end
local function image() return matrix():reshape { 1, 2, 1, 2 } end
local function vector() return mf.tensor { 1, 2 } end

return {
  option_keys = { "eps", "approximate", "mask", "causal", "scale" },
  calls = {
    ["mf.nn.gelu"] = function(OPTIONS) return matrix(), OPTIONS end,
    ["mf.nn.dropout"] = function() return matrix(), 0.5 end,
    ["mf.nn.layer_norm"] = function(OPTIONS) return matrix(), vector(), vector(), OPTIONS end,
    ["mf.nn.rms_norm"] = function(OPTIONS) return matrix(), vector(), OPTIONS end,
    ["mf.nn.group_norm"] = function(OPTIONS) return image(), 2, vector(), vector(), OPTIONS end,
    ["mf.nn.batch_norm"] = function(OPTIONS) return image(), vector(), vector(), vector(), vector(), OPTIONS end,
    ["mf.nn.linear"] = function() return matrix(), matrix(), vector() end,
    ["mf.nn.embedding"] = function() return matrix(), { 2, 1 } end,
    ["mf.nn.attention"] = function(OPTIONS) return matrix(), matrix(), matrix(), OPTIONS end,
    ["mf.nn.cross_entropy"] = function() return matrix(), { 2, 1 } end,
  },
}
