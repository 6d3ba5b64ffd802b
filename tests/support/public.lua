-- What a script can reach in the real module: its names, and the methods of each kind of object.
local mf = require "moonfuse"

local public = {}

--- A maker for each kind of object, under the name that the help gives it. Each takes an optional device.
public.objects = {
  buffer = function(device) return mf.buffer(4, "f32", { device = device }) end,
  compiled = function() return mf.compile(function(x) return mf.neg(x) end) end,
  context = function() return mf.context() end,
  conv2d_plan = function(device)
    return mf.plan.conv2d { input = { 1, 2, 2, 1 }, kernel = { 1, 1, 1, 4 }, stride = 2, device = device }
  end,
  event = function(device) return mf.stream { device = device }:record() end,
  fft_plan = function(device) return mf.plan.fft { shape = { 4 }, type = "r2c", device = device } end,
  kernel = function() return mf.kernel { name = "idle", params = "int a, const float *x, float *y", body = "" } end,
  matmul_plan = function(device) return mf.plan.matmul { m = 2, n = 2, k = 2, device = device } end,
  optimizer = function(device) return mf.optim.sgd({ w = mf.ones(2, { device = device }) }, { momentum = 0.5 }) end,
  readback = function(device) return mf.tensor({ 1, 2, 3, 4 }, { device = device }):read_async() end,
  stream = function(device) return mf.stream { device = device } end,
}

function public.sorted_keys(set)
  local keys = {}
  for key in pairs(set) do keys[#keys + 1] = key end
  table.sort(keys)
  return keys
end

--- Every public value by its full name, such as "mf.nn.conv2d", "mf.version" or "buffer:write".
function public.values()
  local values = {}
  for name, value in pairs(mf) do
    if type(value) == "table" and name ~= "errors" then
      for inner, member in pairs(value) do values[("mf.%s.%s"):format(name, inner)] = member end
    else
      values["mf." .. name] = value
    end
  end
  for kind, make in pairs(public.objects) do
    local metatable = debug.getmetatable(make())
    for name, method in pairs(metatable.methods or metatable.__index) do values[kind .. ":" .. name] = method end
  end
  return values
end

return public
