local expect = require "support.expect"
local fixtures = require "support.fixtures"
local mf = require "moonfuse"

describe("einsum matches NumPy:", function()
  fixtures.declare(it, "einsum")
end)

describe("einsum", function()
  local ones = mf.ones

  it("promotes its operands, and takes tables", function()
    local got = mf.einsum("i,i", mf.tensor({ 1, 2 }, { dtype = "f64" }), { 3, 4 })
    expect.equal({ got:dtype(), got:item() }, { "f64", 11 })
  end)

  it("multiplies matrices by one library call, where they lie", function()
    local a, b = mf.eval(mf.random.normal { 3, 20, 30 }, mf.random.normal { 3, 40, 30 })
    expect.equal(expect.count("launches", function() mf.einsum("bqd,bkd->bqk", a, b):eval() end), 1)
  end)

  it("does not make a huge product where another order avoids it", function()
    local n = 2 ^ 31
    -- Nothing is evaluated, but a tensor of n by n elements could not even be described.
    expect.equal(mf.einsum("ij,jk,k->i", ones(n, 5), ones(5, n), ones(n)):shape(), { n })
    expect.equal(mf.einsum("i,j,i,j", ones(n), ones(n), ones(n), ones(n)):shape(), {})
  end)

  it("takes as many as 64 operands", function()
    local list = {}
    for i = 1, 65 do list[i] = i <= 10 and 2 or 1 end
    expect.equal(mf.einsum((","):rep(63), unpack(list, 1, 64)), 1024)
    expect.error("LIMIT_EXCEEDED", { what = "operands", limit = 64, actual = 65 },
      function() mf.einsum((","):rep(64), unpack(list)) end)
  end)

  it("says what is wrong with its subscripts", function()
    for spec, words in pairs {
      ["i1"] = "'1' at position 2", ["i..j"] = "'.' at position 2", ["......"] = "'.' at position 4",
      ["ij-"] = "'-' at position 3", ["ij- >i"] = "'-' at position 3", ["ij->i,j"] = "',' at position 6",
      ["ij->i->j"] = "'-' at position 6", ["i\255"] = "byte 255 at position 2", ["ij,jk"] = "2 for 1",
      ["ij->k"] = "'k' there alone", ["ij->ii"] = "'i' twice", ["...j->j"] = "none there",
    } do
      local err = expect.error("INVALID_ARGUMENT", { op = "einsum", param = "spec", value = spec },
        function() mf.einsum(spec, ones(2, 2)) end)
      assert.is_truthy(err.message:find(words, 1, true), err.message)
    end
    expect.error("INVALID_ARGUMENT", { param = "spec" }, function() mf.einsum("ij", ones(2, 2), ones(2)) end)
    expect.error("INVALID_ARGUMENT", { param = "spec" }, function() mf.einsum(ones(2), ones(2)) end)
    expect.error("INVALID_ARGUMENT", { param = "operand 2" }, function() mf.einsum("i,i", ones(2), nil) end)
    expect.error("INVALID_ARGUMENT", { op = "einsum", value = 0 }, function() mf.einsum("i") end)
  end)

  it("says which operand does not fit them", function()
    expect.error("RANK_MISMATCH", { op = "einsum", operand = "operand 2", expected = 2, actual = 1 },
      function() mf.einsum("ij,jk", ones(2, 3), ones(3)) end)
    expect.error("RANK_MISMATCH", { operand = "operand 1", min = 2, actual = 1 },
      function() mf.einsum("...ij", ones(3)) end)
    expect.error("SHAPE_MISMATCH", { operand = "operand 2", expected = { 3, 5 }, actual = { 4, 5 } },
      function() mf.einsum("ij,jk", ones(2, 3), ones(4, 5)) end)
    expect.error("SHAPE_MISMATCH", { operand = "operand 1", expected = { 1, 1 }, actual = { 1, 3 } },
      function() mf.einsum("ii", ones(1, 3)) end)
    expect.error("BROADCAST_MISMATCH", { left = { 2 }, right = { 3 } },
      function() mf.einsum("...i,...i", ones(2, 4), ones(3, 4)) end)
  end)

  it("keeps to the limit on axes", function()
    local x = ones(2, 2, 2, 2, 2)
    expect.error("LIMIT_EXCEEDED", { what = "rank", actual = 10 }, function() mf.einsum("abcde,fghij", x, x) end)
    expect.error("LIMIT_EXCEEDED", { what = "rank", actual = 5000 }, function() mf.einsum(("a"):rep(5000), x) end)
    expect.equal(mf.einsum("abcde,efghi->abcdfghi", x, x):ndim(), 8)
  end)

  it("gives a tensor or an error for any string", function()
    math.randomseed(9)
    local pieces, accepted = { "i", "j", "k", "i", "j", "Z", ",", ",", "->", "...", " ", ".", "-" }, 0
    local operands = { mf.tensor(1), ones(2), ones(1, 2), ones(2, 2), ones(2, 0), ones(2, 1, 2) }
    for _ = 1, 5000 do
      local spec, list = "", {}
      for _ = 1, math.random(0, 7) do spec = spec .. pieces[math.random(#pieces)] end
      for i = 1, select(2, spec:gsub(",", "")) + 1 do list[i] = operands[math.random(#operands)] end
      local succeeded, result = pcall(mf.einsum, spec, unpack(list))
      assert(succeeded and mf.is_tensor(result) or mf.is_error(result) and result.code ~= "INTERNAL", spec)
      accepted = accepted + (succeeded and 1 or 0)
    end
    assert.is_true(accepted > 200 and accepted < 4000)
  end)
end)
