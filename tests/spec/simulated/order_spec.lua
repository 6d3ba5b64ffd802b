-- Scans, sorts and masks keep their data on the GPU.
local expect = require "support.expect"
local mf = require "moonfuse"
local simulator = require "support.simulator"

if not simulator.is_present() then return pending("transfers are made to fail only under scripts/cudasim") end

--- Settings under which the first upload fails, and so does the download after `count` others.
local function downloads_allowed(count)
  return { FAIL = ("cuMemcpyHtoDAsync:1:1,cuMemcpyDtoHAsync:%d:1"):format(count + 1) }
end

local function expect_next_transfers_to_fail(x)
  expect.error("CUDA_ERROR", { call = "cuMemcpyDtoHAsync" }, function() x:totable() end)
  expect.error("CUDA_ERROR", { call = "cuMemcpyHtoDAsync" }, function() mf.tensor { 1, 2, 3 }:eval() end)
end

describe("on a GPU", function()
  it("scans, sorts and permutations transfer nothing", function()
    simulator.run(downloads_allowed(0), function()
      local x = mf.random.uniform { 2500 }:eval()
      mf.eval(x:cumsum(), x:cumprod(), x:sort(), x:argsort(), { x:topk(5) }, mf.random.permutation(2500))
      mf.sync()
      expect_next_transfers_to_fail(x)
    end)
  end)

  it("nonzero, and reading or writing by a mask, fetch one count each and send nothing back", function()
    simulator.run(downloads_allowed(3), function()
      local x = mf.random.uniform { 2500 }:eval()
      local mask = x:lt(0.5)
      mask:nonzero():eval()
      x[mask] = x[mask] * 2
      x:eval()
      mf.sync()
      expect_next_transfers_to_fail(x)
    end)
  end)

  it("categorical fetches only whether its logits are valid", function()
    simulator.run(downloads_allowed(1), function()
      expect_next_transfers_to_fail(mf.random.categorical(mf.random.uniform { 40, 50 }):eval())
    end)
  end)

  it("permutations and categorical draws are the CPU's", function()
    local function draws(device)
      mf.random.seed(3)
      local logits = mf.random.uniform({ 40, 50 }, { device = "cpu" })
      local drawn = mf.random.categorical(logits, { device = device })
      expect.equal(drawn:device(), device)
      return { drawn:totable(), mf.random.permutation(2500, { device = device }):totable() }
    end
    expect.equal(draws("cuda:0"), draws("cpu"))
  end)
end)
