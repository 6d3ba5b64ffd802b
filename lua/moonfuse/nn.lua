-- mf.nn: the neural-network operations of several modules, in one table.

---@type table<string, function>
local nn = {}

for _, group in ipairs {
  require "moonfuse.activations",
  require "moonfuse.convolution",
  require "moonfuse.layers",
  require "moonfuse.norms",
  (require "moonfuse.softmax"),
} do
  for name, operation in pairs(group) do nn[name] = operation end
end

return nn
