local mf = require "moonfuse"

local function optimizer_arguments(OPTIONS) return { w = mf.ones(2) }, OPTIONS end

return {
  option_keys = { "lr", "momentum", "nesterov", "weight_decay", "decoupled_weight_decay", "betas", "eps" },
  calls = { ["mf.optim.sgd"] = optimizer_arguments, ["mf.optim.adam"] = optimizer_arguments },
}
