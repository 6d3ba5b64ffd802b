local expect = require "support.expect"
local mf = require "moonfuse"
local values = require "support.values"

local function square() return mf.tensor{ { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } } end

local function counting(count) return values.generate({ count }, function(i) return i end) end

describe("a write", function()
  it("returns its tensor, with the same shape and dtype", function()
    local x = mf.tensor({ 2, 4 }, { dtype = "f16" })
    local wider = mf.tensor({ 2 }, { dtype = "f64" })
    assert.is_true(rawequal(x, x:add_(wider):sub_(1):mul_{ 2, 4 }:div_(wider)))
    expect.tensor(x, { dtype = "f16", shape = { 2 }, data = { 3, 10 } })
    assert.is_true(rawequal(x, x:fill_(5)) and rawequal(x, x:assign_(wider)))
    expect.tensor(x, { dtype = "f16", shape = { 2 }, data = { 2, 2 } })
  end)

  it("casts a tensor to the target's dtype", function()
    local x = mf.zeros({ 3 }, { dtype = "i8" })
    expect.equal(x:assign_(mf.tensor{ -1.9, 500, 0 / 0 }), { -1, 127, 0 })
  end)

  it("is seen by no other tensor, evaluated or not", function()
    local x = square()
    local function derive()
      return { x:copy(), x:astype("f32"), x:to(mf.device()), x:reshape{ 3, 3 }, x:t():t(), x[{ {} }], x * 1, x:sum{} }
    end
    local pending, evaluated = derive(), mf.eval(derive())
    x[2][2] = 0
    x:mul_(10)
    expect.equal(x, { { 10, 20, 30 }, { 40, 0, 60 }, { 70, 80, 90 } })
    for i = 1, #pending do
      expect.equal({ pending[i], evaluated[i] }, { square(), square() }, "tensor " .. i)
    end
  end)

  it("to a view or a copy leaves the source alone", function()
    local x = square()
    for _, other in ipairs{ x:copy(), x:t(), x:flatten(), x:slice(1, 1, 2), x:astype("f32"), x[mf.tensor{ 1LL }] } do
      other[1] = -1
      other:add_(1):eval()
    end
    expect.equal(x, square())
  end)

  it("to a broadcast or a constant changes one place", function()
    local rows, zeros = mf.tensor{ 1, 2 }:expand{ 2, 2 }:eval(), mf.zeros(2, 2)
    rows[1][1], zeros[2][1] = 9, 9
    expect.equal({ rows, zeros }, { { { 9, 2 }, { 1, 2 } }, { { 0, 0 }, { 9, 0 } } })
  end)

  it("does not tie the target to its source", function()
    local x, source = mf.zeros(3), mf.tensor{ 1, 2, 3 }
    x:assign_(source):eval()
    x[1], source[3] = 7, 8
    expect.equal({ x, source }, { { 7, 2, 3 }, { 1, 2, 8 } })
  end)

  it("reads its right side in full first", function()
    local count = 3000
    local up, down, mirrored = mf.tensor(counting(count)), mf.tensor(counting(count)), mf.tensor(counting(count))
    up[{ { 2, -1 } }] = up[{ { 1, -2 } }]
    down[{ { 1, -2 } }] = down[{ { 2, -1 } }]
    mirrored:sub_(mirrored:flip(1))
    expect.equal(up, values.generate({ count }, function(i) return math.max(1, i - 1) end))
    expect.equal(down, values.generate({ count }, function(i) return math.min(count, i + 1) end))
    expect.equal(mirrored, values.generate({ count }, function(i) return 2 * i - count - 1 end))
  end)

  it("may use the target as its own indices or summary", function()
    local order, x = mf.tensor({ 2, 3, 1 }, { dtype = "i64" }), square()
    order[order] = order
    expect.equal(order, { 1, 2, 3 })
    expect.equal(x:sub_(x:min(1)), { { 0, 0, 0 }, { 3, 3, 3 }, { 6, 6, 6 } })
  end)

  it("swaps rows, columns and elements", function()
    local x = square()
    x[1], x[3] = x[3], x[1]
    x[{ {}, 1 }], x[{ {}, 2 }] = x[{ {}, 2 }], x[{ {}, 1 }]
    x[2][1], x[2][3] = x[2][3], x[2][1]
    expect.equal(x, { { 8, 7, 9 }, { 6, 4, 5 }, { 2, 1, 3 } })
  end)

  it("that fails changes nothing", function()
    local x = square()
    expect.error("INDEX_OUT_OF_BOUNDS", { index = 4, size = 3 }, function() x[mf.tensor{ 1LL, 4LL }] = 0 end)
    expect.error("BROADCAST_MISMATCH", {}, function() x[1]:add_(mf.ones(2)) end)
    expect.equal(x, square())
  end)
end)

describe("a write to the result of x[...]", function()
  it("goes to that place in x, and shows in the result", function()
    local x = square()
    local row = x[2]
    row[-1] = 0
    row:mul_(2)
    expect.equal({ row, x }, { { 8, 10, 0 }, { { 1, 2, 3 }, { 8, 10, 0 }, { 7, 8, 9 } } })
  end)

  it("passes through several levels of ranges", function()
    local x = square()
    x[{ { 3, 1, -1 } }][{ { 1, 2 }, { 2, 3 } }][1]:fill_(0)
    expect.equal(x, { { 1, 2, 3 }, { 4, 5, 6 }, { 7, 0, 0 } })
  end)

  it("keeps what was written to x in the meantime", function()
    local x = square()
    local row = x[1]
    x[1][1] = 50
    expect.equal(row, { 1, 2, 3 })
    row[2] = 60
    expect.equal(x[1], { 50, 60, 3 })
  end)

  it("works after x's own handle is collected", function()
    local row = square()[3]
    collectgarbage()
    collectgarbage()
    expect.equal(row:add_(1), { 8, 9, 10 })
  end)

  it("stops at a copy", function()
    local x = square()
    x[1]:copy():fill_(0)
    expect.equal(x, square())
  end)
end)

describe("many writes to a large tensor", function()
  local COUNT = 70000

  it("leave each older view, copy and pending result as it was", function()
    local x, model, snapshots = mf.tensor(counting(COUNT)), counting(COUNT), {}
    for step = 1, 60 do
      local place = step * 7 % 11 + 1
      x[place], model[place] = -step, -step
      if step % 10 == 0 then
        local head = { unpack(model, 1, 12) }
        snapshots[#snapshots + 1] = { x[{ { 1, 12 } }], head }
        snapshots[#snapshots + 1] = { step % 20 == 0 and x:copy() or x * 1, head }
      end
    end
    expect.equal(x, model)
    for i, snapshot in ipairs(snapshots) do expect.equal(snapshot[1][{ { 1, 12 } }], snapshot[2], "snapshot " .. i) end
  end)

  it("take no second buffer, though dead temporaries refer to the first", function()
    local x = mf.ones(COUNT / 10, 10):eval()
    x[1] = 2
    x:eval()
    collectgarbage()
    collectgarbage("stop")
    finally(function() collectgarbage("restart") end)
    local before, most = mf.stats().bytes_in_use, 0
    for row = 2, 100 do
      x[row] = x[row - 1] + 1
      x:eval()
      most = math.max(most, mf.stats().bytes_in_use - before)
    end
    expect.at_most(most, COUNT * 4 / 2, "extra bytes")
    assert.same({ 101, 1 }, { x[100][10], x[101][1] })
  end)
end)
