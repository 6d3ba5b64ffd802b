-- How much work shares a kernel, and how many kernels are made, as the counters of mf.stats() show.
local expect = require "support.expect"
local mf = require "moonfuse"
local values = require "support.values"

local function wavy(...)
  return mf.tensor(values.generate({ ... }, function(i) return math.sin(i * i) end)):eval()
end

-- Evaluates all that `f` returns together, and gives the number of launches and the first result.
local function launches(f)
  local results
  return expect.count("launches", function() results = mf.eval{ f() } end), results[1]
end

local function laplacian(z) return z:roll(1, 1) + z:roll(-1, 1) + z:roll(1, 2) + z:roll(-1, 2) - 4 * z end

describe("one launch runs", function()
  it("a Gray-Scott step", function()
    local u, v = wavy(48, 40), wavy(48, 40)
    assert.equal(1, (launches(function()
      local reaction = u * v * v
      return u + 0.2 * laplacian(u) - reaction + 0.04 * (1 - u), v + 0.1 * laplacian(v) + reaction - 0.1 * v
    end)))
  end)

  it("the forces of N bodies", function()
    local position, mass = wavy(100, 3), wavy(100, 1)
    local count, pull = launches(function()
      local offset = position:unsqueeze(1) - position:unsqueeze(2)
      return (mass * offset * ((offset ^ 2):sum(3, { keepdim = true }) + 0.1):rsqrt() ^ 3):sum(2)
    end)
    assert.equal(1, count)
    expect.close((pull * mass):sum(1), { 0, 0, 0 }, 1e-3, "the net force")
  end)

  it("a softmax", function()
    local x = wavy(20, 300)
    local count, y = launches(function()
      local e = (x - x:max(2, { keepdim = true })):exp()
      return e / e:sum(2, { keepdim = true })
    end)
    assert.equal(1, count)
    expect.close(y:sum(2), mf.ones(20), 1e-6)
  end)

  it("a layer norm", function()
    local x, gain, bias = wavy(20, 96), mf.full({ 96 }, 2):eval(), mf.ones(96):eval()
    local count, y = launches(function()
      return (x - x:mean(2, { keepdim = true })) * (x:var(2, { keepdim = true }) + 1e-9):rsqrt() * gain + bias
    end)
    assert.equal(1, count)
    expect.close({ y:mean(2), y:std(2) }, { mf.ones(20), mf.full({ 20 }, 2) }, 1e-5)
  end)

  it("several reductions over one axis, with work before and after", function()
    local x, y = wavy(12, 50), wavy(12, 50)
    assert.equal(1, (launches(function() return (x * y):sum(2):sqrt(), x:max(2) - y:min(2), x:argmax(2) end)))
  end)

  it("a chain of movement", function()
    local x = wavy(6, 10)
    assert.equal(1, (launches(function()
      local moved = x:t():flip(1):pad({ { 1, 1 } }, { mode = "edge" }):slice(1, 2, 11):reshape{ 8, 10 }
      return mf.concat{ moved, x }:roll(3, 2):tile{ 1, 2 } + 1
    end)))
  end)

  it("random numbers and constants with their consumer", function()
    assert.equal(1, (launches(function()
      return mf.random.normal{ 9, 9 } * mf.eye(9) + mf.range(1, 9) + mf.random.uniform{ 9, 9 }
    end)))
  end)

  it("an expression whose parts still have handles, and stores only the result", function()
    local x = wavy(4096)
    local parts = { x }
    for i = 1, 10 do parts[i + 1] = parts[i] * x + i end
    local count
    expect.at_most(expect.count("bytes_in_use", function() count = launches(function() return parts[11] end) end),
      1.5 * 4096 * 4, "new bytes")
    assert.equal(1, count)
  end)
end)

describe("nothing is launched", function()
  it("while a graph is built or inspected", function()
    local x = wavy(8, 8)
    assert.equal(0, expect.count("launches", function()
      assert.same({ 8 }, (x:matmul(x):exp() + mf.fft.fft(x):abs()):sum(1):shape())
    end))
  end)

  it("for a result that has already run", function()
    local y = (wavy(8, 8) * 2):eval()
    assert.equal(0, expect.count("launches", function()
      mf.eval(y, y:copy(), y:reshape{ 64 })
      assert.equal(y:totable()[2][3], y[2][3])
    end))
  end)
end)

describe("no new kernel is made", function()
  local function new_kernels(run, first, others)
    assert.is_true(expect.count("kernels", function() run(first) end) > 0)
    return expect.count("kernels", function()
      for _, value in ipairs(others) do run(value) end
    end)
  end

  it("for a new scalar", function()
    local x = wavy(40)
    assert.equal(0, new_kernels(function(dt) (x * dt + 0.3):atan():eval() end, 0.1, { 0.2, -7, 1e30, 0, 1, 0.3, 2 }))
  end)

  it("for a new length", function()
    assert.equal(0, new_kernels(function(n) wavy(n):sinh():eval() end, 104, { 112, 200, 1000, 4000 }))
    expect.at_most(expect.count("kernels", function()
      for n = 50, 80 do wavy(n):sinh():eval() end
    end), 1, "kernels for lengths that no vector divides")
  end)

  it("for a new number of rows", function()
    assert.equal(0, new_kernels(function(n) wavy(n, 24):cosh():sum(2):eval() end, 10, { 11, 17, 30 }))
  end)

  it("for a new offset or shift", function()
    local x = wavy(9, 16)
    assert.equal(0, new_kernels(function(i) (x[i]:expm1()):eval() end, 2, { 3, 4, 9 }))
    assert.equal(0, new_kernels(function(shift) x:roll(shift, 1):erf():eval() end, 2, { 3, 4, -2 }))
  end)

  it("for a new seed", function()
    assert.equal(0, new_kernels(function(seed)
      mf.random.seed(seed)
      mf.random.uniform{ 40 }:log1p():eval()
    end, 1, { 2, 2 ^ 40 }))
  end)
end)
