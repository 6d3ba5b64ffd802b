-- argmin and argmax of a tensor so long that they search it by blocks of 4,096.
local expect = require "support.expect"
local mf = require "moonfuse"

local LENGTH = 2 ^ 20 + 1000

describe("the position of a long tensor's extreme", function()
  local function positions(marks, shape)
    local x = mf.zeros({ LENGTH }, { device = "cpu" }):eval()
    for place, value in pairs(marks) do x[place] = value end
    x = x:reshape(shape or { LENGTH }):eval()
    return mf.eval { x:argmax(), x:argmin() }
  end

  it("is the first, within a block, between blocks and after the last whole one", function()
    expect.equal(positions {}, { 1, 1 })
    expect.equal(positions { [4096] = 2, [4097] = 2, [9000] = -1, [9001] = -1, [LENGTH] = -1 }, { 4096, 9000 })
    expect.equal(positions { [7] = 2, [2 ^ 20 + 1] = 3, [2 ^ 20] = -1, [LENGTH] = -2 }, { 2 ^ 20 + 1, LENGTH })
    expect.equal(positions({ [500001] = 1, [2 ^ 20] = -1 }, { 8, LENGTH / 8 }), { 500001, 2 ^ 20 })
  end)

  it("is that of the first NaN", function()
    expect.equal(positions { [3] = math.huge, [70000] = 0 / 0, [90000] = 0 / 0, [LENGTH] = 0 / 0 }, { 70000, 70000 })
    expect.equal(positions { [3] = math.huge, [LENGTH - 1] = 0 / 0 }, { LENGTH - 1, LENGTH - 1 })
  end)
end)
