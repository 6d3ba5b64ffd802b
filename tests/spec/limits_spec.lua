-- Each limit of docs/reliability.md admits what is at it, and refuses what is far past it with little memory and
-- little stack. The calls are source, with the names of support/wrong/props.lua.
local confined = require "support.confined"
local files = require "support.files"
local shell = require "support.shell"
local values = require "support.values"

local STACK_BYTES, MEMORY_BYTES = 256 * 1024, 128 * 2 ^ 20

local PRELUDE = [[
  local expect = require "support.expect"
  local function repeated(count, value) return nested(1, count, value) end
  local function recurse(depth, wrap, value)
    return depth == 0 and value or wrap(function(inner) return (recurse(depth - 1, wrap, inner)) end, value)
  end
  local function in_gradient(f, value)
    local kept
    mf.grad(function(p) kept = f(value); return p end)(one)
    return kept
  end
  local function variables(count)
    local shapes = {}
    for i = 1, count do shapes[i] = mf.variable("v" .. i, 0, 1) end
    return mf.compile(nothing, { shapes = shapes })(unpack(repeated(count, 1)))
  end
  local function formula(depth, size) return depth == 0 and size or formula(depth - 1, size * size) end
  local function kernel_of(name, parameters, body)
    local list = {}
    for i = 1, parameters do list[i] = "int p" .. i end
    return mf.kernel { name = name, params = table.concat(list, ","), body = body }
  end
]]

-- The `what` and `limit` of the error, a call at the limit if that is cheap, and calls past it.
local LIMITS = {
  { "rank", 8, "mf.ones(repeated(8, 1))", "mf.ones(repeated(9, 1))", "mf.ones(repeated(1e6, 1))",
    "mf.ones(repeated(8, 1)):unsqueeze(1)", "x:sum(repeated(9, 1))", "local _ = x[repeated(9, 1)]" },
  { "nesting", 8, "mf.tensor(nested(8, 1, 1))", "mf.tensor(nested(9, 1, 1))", "mf.tensor(nested(1e5, 1, 1))",
    "mf.add(x, cyclic(1, 2))", "mf.tensor { 1, cyclic(1, 2) }" },
  { "elements in a table", 1e8, "mf.tensor(nested(2, 1000, 1))", "mf.tensor(nested(8, 1000, 1))" },
  { "nesting", 64, "mf.grad(function() return one end)(nested(64, 1, x)); mf.compile(nothing)(nested(64, 1, x))",
    "mf.grad(total)(nested(65, 1, x))", "mf.optim.sgd(nested(1e5, 1, x))", "optimizer:load_state(cyclic(1, 2))",
    "mf.compile(nothing)(nested(65, 1, x))", "mf.compile(function() return cyclic(1, 2) end)()",
    "compiled:into(cyclic(1, 2), x)", "mf.save(FOLDER .. '/x.npz', cyclic('a', 'b'))",
    "in_gradient(mf.compile(nothing, { shapes = cyclic(1, 2) }), cyclic(1, 2))",
    "local shared = nested(40, 1, x); mf.optim.sgd { shared, nested(40, 1, shared) }" },
  { "values", 2 ^ 20, "mf.optim.sgd { x, nested(15, 2, {}) }", "mf.grad(total)(nested(60, 2, x))",
    "mf.optim.adam(nested(3, 1000, {}))", "optimizer:load_state(nested(60, 2, x))", "mf.tensor(nested(8, 10, x))",
    "mf.compile(function() return nested(60, 2, x) end)()", "compiled:into(nested(60, 2, x), x)",
    "mf.save(FOLDER .. '/x.npz', nested(60, 2, x))",
    "in_gradient(mf.compile(nothing, { shapes = nested(60, 2, {}) }), nested(60, 2, {}))" },
  { "nested scopes", 1000, "recurse(1000, mf.scope, x)", "recurse(1001, mf.scope, x)", "recurse(1e9, mf.scope, x)" },
  { "nested gradients", 200, "recurse(200, in_gradient, x)", "recurse(201, in_gradient, x)",
    "local function f(p) return mf.grad(f)(p) end; f(x)" },
  { "arguments", 100, "mf.compile(nothing)(unpack(repeated(100, nested(63, 1, x))))",
    "mf.compile(nothing)(unpack(repeated(101, 1)))" },
  { "values in the arguments", 16384, "mf.compile(nothing)(repeated(16383, true))",
    "mf.compile(nothing)(repeated(16384, true))", "mf.compile(nothing)(nested(60, 2, x))" },
  { "variables in a function", 8, "variables(8)", "variables(9)" },
  { "nesting", 16, "formula(16, n)", "formula(60, n)" },
  { "bytes of Lua tables", 2 ^ 31, "mf.ones(1e5):totable()", "mf.ones(2 ^ 40):totable()",
    "mf.ones(2 ^ 40, 0):totable()" },
  { "parts", 2 ^ 20, "mf.ones(1e4):split(1e4)", "mf.ones(2 ^ 40):split(2 ^ 40)" },
  { "operands", 64, "mf.einsum(('i,'):rep(63) .. 'i', unpack(repeated(64, v)))",
    "mf.einsum(('i,'):rep(64) .. 'i', unpack(repeated(65, v)))" },
  { "series", 64, "mf.plot.line(mf.ones(2, 64), { path = FOLDER .. '/x.svg' })", "mf.plot.line(mf.ones(2, 2 ^ 40))" },
  { "the bytes of source", 2 ^ 20, "kernel_of('k', 1, (' '):rep(2 ^ 20))", "kernel_of('k', 1, (' '):rep(2 ^ 20 + 1))" },
  { "the number of parameters", 64, "kernel_of('k', 64, '')", "kernel_of('k', 65, '')", "kernel_of('k', 5e4, '')" },
  { "the length of a name", 63, "kernel_of(('k'):rep(63), 1, '')", "kernel_of(('k'):rep(64), 1, '')" },
}

local function safetensors(header) return files.little_endian(#header, 8) .. header end

local function nested_header(depth)
  return ('{"x":{"dtype":"U8","shape":[0],"data_offsets":[0,0],"more":%s%s}}'):format(
    ("["):rep(depth - 2), ("]"):rep(depth - 2))
end

-- An extension, words of the FORMAT_ERROR's reason, the file's start, and the size that a hole then gives it.
local HEADERS = {
  { "safetensors", "depth of 64", safetensors(nested_header(65)) },
  { "safetensors", "depth of 64", safetensors(nested_header(1e5)) },
  { "safetensors", "1048576 values", safetensors("[" .. ("{},"):rep(2 ^ 20) .. "0]") },
  { "safetensors", "16777216", files.little_endian(2 ^ 28, 8), 2 ^ 29 },
  { "npy", "1048576", "\147NUMPY\2\0" .. files.little_endian(2 ^ 28, 4), 2 ^ 29 },
}

describe("with little stack and memory,", function()
  local folder

  before_each(function() folder = shell.make_folder() end)
  after_each(function() shell.remove_folder(folder) end)

  --- Afterwards, no scope, tape or trace may have stayed open.
  local function check(statements)
    local code = ([[local FOLDER = %q; %s
      require("support.confined").with_memory(%d, function() %s end)
      assert(type(v[1]) == "number" and mf.grad(total)(v)[2] == 1 and compiled(v)[2] == -2)
      print "done"]]):format(folder, PRELUDE, MEMORY_BYTES, statements)
    assert.equal("done", confined.output(code, STACK_BYTES, "MOONFUSE_DEVICE=cpu MOONFUSE_JIT=off MOONFUSE_THREADS=1"))
  end

  local function refusal(code, fields, call)
    return ("expect.error(%q, %s, function() %s end)"):format(code, values.source(fields), call)
  end

  for _, row in ipairs(LIMITS) do
    it(("the limit of %s is %d"):format(row[1], row[2]), function()
      local statements = { row[3] }
      for i = 4, #row do
        statements[#statements + 1] = refusal("LIMIT_EXCEEDED", { what = row[1], limit = row[2] }, row[i])
      end
      check(table.concat(statements, ";\n"))
    end)
  end

  it("a file's header is refused past its limits, and taken at that of depth", function()
    shell.write(folder .. "/deep.safetensors", safetensors(nested_header(64)))
    local statements = { "assert(mf.load(FOLDER .. '/deep.safetensors').x)" }
    for i, row in ipairs(HEADERS) do
      local path = ("%s/%d.%s"):format(folder, i, row[1])
      shell.write(path, row[3])
      if row[4] then assert.equal(0, shell.run(("truncate -s %d %s"):format(row[4], shell.quote(path))).status) end
      statements[#statements + 1] = ("local err = %s; assert(err.fields.reason:find(%q), err.message)"):format(
        refusal("FORMAT_ERROR", { path = path }, ("mf.load(%q)"):format(path)), row[2])
    end
    check(table.concat(statements, ";\n"))
  end)

  it("a plan whose data would pass memory_limit makes no tables", function()
    check("local context = mf.context { memory_limit = 2 ^ 20 }; mf.plan.fft { shape = 2 ^ 17, device = context };"
      .. refusal("OUT_OF_MEMORY", { requested = 2 ^ 39, limit = 2 ^ 20 },
        "mf.plan.fft { shape = 2 ^ 36, device = context }"))
  end)

  it("calls that only look for tensors take any nesting", function()
    check [[
      local deep = nested(5e4, 2, v + 1)
      mf.eval(deep, cyclic(1, 2))
      mf.keep(deep)
      assert(mf.scope(function() return deep end) == deep and mf.explain(deep))]]
  end)

  it("a graph has no limit of depth", function()
    check [[
      local N = 10000
      local function chain(step) return function(y) for i = 1, N do y = step(y, i) end return y end end
      local count, flip = chain(function(y) return y + 1 end), chain(function(y) return y:flip(1) end)
      expect.equal(count(v), { N + 1, N + 2 })
      expect.equal(mf.compile(count)(v), { N + 1, N + 2 })
      expect.equal(mf.compile(function(k) return v * count(k) end)(0), { N, 2 * N })
      expect.equal(mf.compile(flip)(v), { 1, 2 })
      expect.equal(mf.grad(function(p) return flip(count(p)):sum() end)(v), { 1, 1 })
      local whole = v
      chain(function(y) return y[{ {} }] end)(whole):add_(1)
      expect.equal(whole, { 2, 3 })
      local before = mf.ones(100 * N):eval()
      local after = chain(function(y, i) y[i] = 0; return y end)(before:copy())
      expect.equal({ before:sum(), after:sum() }, { 100 * N, 99 * N })
      expect.equal(mf.concat(repeated(N, v)):sum(), 3 * N)]]
  end)

  it("runaway recursion of a compiled function is Lua's own error, and leaves nothing open", function()
    check [[
      local endless
      endless = mf.compile(function(y) return endless(y) + 1 end)
      assert(type(select(2, pcall(endless, v))) == "string")]]
  end)
end)
