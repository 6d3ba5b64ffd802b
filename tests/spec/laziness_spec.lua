-- Deferring work must never cost more than doing it at once.
local child = require "support.child"
local expect = require "support.expect"
local mf = require "moonfuse"
local values = require "support.values"

local function stored(count, value) return mf.full({ count }, value):eval() end

local function bytes_in_use()
  collectgarbage()
  collectgarbage()
  return mf.stats().bytes_in_use
end

describe("a loop that never evaluates", function()
  it("runs early, with a few kernels used again and again", function()
    local x = mf.tensor({ 0, 1, 2, 3, 4 }, { dtype = "i32" })
    expect.at_most(expect.count("kernels", function()
      assert.is_true(expect.count("launches", function()
        for _ = 1, 30000 do x = (x + 3):bit_and(1023) end
      end) > 0)
      expect.equal(x, { 912, 913, 914, 915, 916 })
    end), 12, "kernels")
  end)

  it("does not let a stencil grow exponentially", function()
    local steps, model = 60, values.generate({ 12 }, function(i) return i end)
    local x = mf.tensor(model, { dtype = "i32" })
    for _ = 1, steps do
      x = (x:roll(1, 1) + 2 * x:roll(-1, 1) + x):bit_and(255)
      model = values.generate({ 12 }, function(i)
        return (model[(i - 2) % 12 + 1] + 2 * model[i % 12 + 1] + model[i]) % 256
      end)
    end
    expect.at_most(expect.count("kernels", function()
      expect.at_most(expect.count("launches", function() expect.equal(x, model) end), steps, "launches")
    end), 6, "kernels")
  end)

  it("computes a shared subexpression once", function()
    local x = mf.tensor({ 1, 3 }, { dtype = "f64" })
    for _ = 1, 200 do x = x + x end
    expect.equal(x, { 2 ^ 200, 3 * 2 ^ 200 })
  end)

  it("does not hold every batch that it has summed", function()
    -- A fresh process has a peak of its own. A simulated GPU would take too long over 2.4 GiB.
    local output = child.output([[
      local total = mf.zeros{}
      for _ = 1, 600 do total = total + mf.full({ 2 ^ 20 }, 2 ^ -20):eval():sum() end
      print(total:item(), mf.stats().peak_bytes / 2 ^ 20)
    ]], "MOONFUSE_DEVICE=cpu")
    local total, peak = output:match("^(%S+)\t(%S+)$")
    assert.equal("600", total)
    expect.at_most(tonumber(peak), 512, "the peak in MiB")
  end)
end)

describe("history", function()
  it("is not replayed by a loop that reads a summary", function()
    local x, steps = stored(200, 0), 300
    expect.at_most(expect.count("kernels", function()
      expect.at_most(expect.count("launches", function()
        for step = 1, steps do
          x = x * -1 + step
          assert.equal(200 * math.ceil(step / 2), x:sum():item())
        end
      end), 3 * steps, "launches")
    end), 6, "kernels")
  end)

  it("is dropped by a result that has run", function()
    local before = bytes_in_use()
    local small = stored(2 ^ 16, 1):sum():eval()
    expect.at_most(bytes_in_use() - before, 2 ^ 14, "bytes held")
    expect.equal(small, 2 ^ 16)
  end)

  it("is not stored when it is larger than its inputs", function()
    local x = stored(300, 1)
    local before = bytes_in_use()
    local all_pairs = x:unsqueeze(1) + x:unsqueeze(2)
    expect.equal(all_pairs:sum(1)[1], 600)
    expect.equal(all_pairs:max(1)[1], 2)
    expect.at_most(bytes_in_use() - before, 300 * 300, "bytes held")
    assert.same({ 300, 300 }, all_pairs:shape())
  end)
end)

describe("a very deep graph", function()
  local DEPTH = 100000

  it("of views is evaluated", function()
    local x = mf.tensor{ { 1, 2, 3 }, { 4, 5, 6 } }
    for _ = 1, DEPTH / 4 do x = x:t():flip(1):t():flip(2) end
    expect.equal(x, { { 1, 2, 3 }, { 4, 5, 6 } })
  end)

  it("of views that do not merge is evaluated", function()
    local x, model = mf.tensor{ 1, 2, 3, 4, 5, 6 }, { 1, 2, 3, 4, 5, 6 }
    for _ = 1, 501 do
      x = x:reshape{ 2, 3 }:t():flatten():roll(1, 1)
      model = { model[6], model[1], model[4], model[2], model[5], model[3] }
    end
    expect.equal(x, model)
  end)

  it("of indexed results is written through", function()
    local x = mf.tensor{ 1, 2 }
    local part = x
    for _ = 1, DEPTH do part = part[{ { 1, 2 } }] end
    part[2] = 5
    expect.equal(x, { 1, 5 })
  end)

  it("is freed without having been read", function()
    local before = bytes_in_use()
    local function build()
      local x = stored(8, 1)
      for _ = 1, DEPTH do x = -x end
      return x:shape()
    end
    assert.same({ 8 }, build())
    expect.at_most(bytes_in_use() - before, 0, "bytes held")
  end)
end)

describe("a very wide graph", function()
  local function rows(count)
    return values.generate({ count }, function(i) return mf.tensor{ i, -i } end)
  end

  it("joins hundreds of inputs", function()
    expect.equal(mf.stack(rows(600)):t()[2], values.generate({ 600 }, function(i) return -i end))
  end)

  it("evaluates hundreds of results together", function()
    local results = rows(600)
    for i, row in ipairs(results) do results[i] = row * 2 end
    expect.at_most(expect.count("kernels", function() mf.eval(results) end), 6, "kernels")
    for i, result in ipairs(results) do expect.equal(result, { 2 * i, -2 * i }) end
  end)
end)
