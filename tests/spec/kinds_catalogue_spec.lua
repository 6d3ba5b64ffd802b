-- A new operation must join the catalogue, and so meet every kind of awkward input.
local catalogue = require "support.catalogue"
local mf = require "moonfuse"

-- These compute no tensor from elements or sizes. Random numbers have kinds_random_bounds_spec.
local OTHERS = [[
  is_tensor is_shared shape size ndim numel dtype device item totable allclose grad value_and_grad compile variable
  kernel sync clock timeit profile explain stats devices set_device config scope keep free reclaim context is_error
  load save progress buffer is_buffer copy_range stream from_pointer copy_to copy_from_ read_async to_dlpack from_dlpack
]]

describe("the catalogue", function()
  it("has a case for each operation of the module, and for nothing else", function()
    local listed, offered = {}, {}
    for name in OTHERS:gmatch("%S+") do listed[name] = true end
    for _, case in ipairs(catalogue.cases) do listed[case.name] = true end
    for prefix, group in pairs { [""] = mf, ["nn."] = mf.nn, ["fft."] = mf.fft } do
      for name, value in pairs(group) do offered[prefix .. name] = type(value) == "function" or nil end
    end
    for name in pairs(offered) do assert(listed[name], name .. " has no case in tests/support/catalogue") end
    for name in pairs(listed) do assert(offered[name], name .. " is not in the module") end
  end)
end)
