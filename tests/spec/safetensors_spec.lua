local mf = require "moonfuse"
local child = require "support.child"
local expect = require "support.expect"
local files = require "support.files"
local shell = require "support.shell"

local function load(name, options) return mf.load(files.fixture(name .. ".safetensors"), options) end

local function contents(header, data) return files.little_endian(#header, 8) .. header .. (data or "") end

local function entry(name, dtype, shape, range)
  return ('"%s":{"dtype":"%s","shape":%s,"data_offsets":%s}'):format(name, dtype, shape, range)
end

local function object(...) return "{" .. table.concat({ ... }, ",") .. "}" end

--- Nested tables, with each tensor as its values.
local function plain(tree)
  if mf.is_tensor(tree) then return tree:ndim() == 0 and tree:item() or tree:totable() end
  local copy = {}
  for key, value in pairs(tree) do copy[key] = plain(value) end
  return copy
end

describe("safetensors", function()
  local scratch = files.scratch(".safetensors", before_each, after_each)

  describe("loading", function()
    it("reads every dtype", function()
      local tensors = load("dtypes")
      for dtype in pairs(files.samples) do
        if dtype ~= "c128" then files.expect_sample(tensors[dtype], dtype) end
      end
    end)

    it("gives names as they are, without the metadata", function()
      assert.same({
        ["blocks.0.weight"] = files.counting, ["blocks.0.steps"] = 7, ["blocks.1.empty"] = {}, ['naïve "name"'] = { 1 },
      }, plain(load("model")))
    end)

    it("nests at the dots, with whole numbers as number keys", function()
      assert.same({
        blocks = { [0] = { weight = files.counting, steps = 7 }, [1] = { empty = {} } }, ['naïve "name"'] = { 1 },
      }, plain(load("model", { nested = true })))
    end)

    it("converts only floats", function()
      for dtype, x in pairs(load("dtypes", { dtype = "f32" })) do
        files.expect_sample(x, dtype:find("f") and "f32" or dtype)
      end
    end)

    it("keeps sizes that a double cannot hold", function()
      local x = scratch.load(contents(object(entry("x", "U8", "[0,9007199254740993]", "[0,0]")))).x
      mf.save(scratch.path, { x = x })
      assert.matches("[0,9007199254740993]", shell.read(scratch.path), 1, true)
    end)

    it("makes any byte other than 0 a true", function()
      expect.equal(scratch.load(contents(object(entry("x", "BOOL", "[2]", "[0,2]")), "\0\9")).x:astype("u8"), { 0, 1 })
    end)

    it("names what no tensor can hold", function()
      assert.matches('"scale" is F8_E4M3', expect.error("UNSUPPORTED", {}, function() load("f8") end).fields.reason)
      expect.error("LIMIT_EXCEEDED", { what = "rank", actual = 9 }, function()
        scratch.load(contents(object(entry("x", "U8", "[1,1,1,1,1,1,1,1,1]", "[0,1]")), "1"))
      end)
    end)

    it("refuses a lying header", function()
      scratch.refuses("truncated", ("\255"):rep(8) .. "{}")
      scratch.refuses("the limit is 16777216", contents("{}" .. (" "):rep(2 ^ 24)))
      scratch.refuses("more than 1048576 values", contents('{"\\"":[' .. ("{},"):rep(2 ^ 19) .. "{}]}"))
      scratch.refuses("JSON", contents(("["):rep(100000)))
      scratch.refuses("JSON", contents(""))
      scratch.refuses("JSON", contents("{} {}"))
      scratch.refuses("not a JSON object", contents("[]"))
      scratch.refuses("object of strings", contents('{"__metadata__":{"a":1}}'))
      scratch.refuses("has no dtype", contents('{"x":1}'))
      for _, name in ipairs { "a\\u0000b", "\255" } do
        scratch.refuses("JSON", contents(object(entry(name, "U8", "[1]", "[0,1]")), "1"))
      end
    end)

    it("refuses a lying entry", function()
      local function refuses(reason, ...) scratch.refuses(reason, contents(object(entry("x", ...)), "1234")) end
      refuses("unknown dtype", "F33", "[1]", "[0,4]")
      for _, shape in ipairs { "[-1]", "[1.0]", '["1"]', "1", "null" } do
        refuses("list of sizes", "F32", shape, "[0,4]")
      end
      for _, range in ipairs { "[0]", "[0,4,4]", "[-4,0]", "[0,4e0]" } do
        refuses("two offsets", "F32", "[1]", range)
      end
      refuses("need 8 bytes, and its range has 4", "F32", "[2]", "[0,4]")
      refuses("its range has -4", "F32", "[1]", "[4,0]")
      refuses("overflows", "U8", "[4,4611686018427387905]", "[0,4]")
      refuses("too big integer", "U8", "[4]", "[18446744073709551616,18446744073709551620]")
      refuses("truncated", "U8", "[1000000000000]", "[0,1000000000000]")
      refuses("truncated", "U8", "[4]", "[9223372036854775803,9223372036854775807]")
      refuses("follows a gap", "U8", "[3]", "[1,4]")
      refuses("1 bytes follow", "U8", "[3]", "[0,3]")
    end)

    it("refuses entries that share a name or bytes", function()
      local first = entry("a", "U8", "[2]", "[0,2]")
      scratch.refuses("duplicate", contents(object(first, entry("\\u0061", "U8", "[2]", "[2,4]")), "1234"))
      scratch.refuses("overlaps", contents(object(first, entry("b", "U8", "[2]", "[0,2]")), "12"))
      scratch.refuses("overlaps", contents(object(first, entry("b", "U8", "[2]", "[1,3]")), "123"))
    end)

    it("survives any truncation or changed byte", function()
      scratch.survives_damage(shell.read(files.fixture("model.safetensors")))
    end)

    it("keeps nothing when memory runs out midway", function()
      mf.save(scratch.path, { a = mf.zeros(2 ^ 16), b = mf.zeros(2 ^ 18) })
      assert.equal("OUT_OF_MEMORY\tload\t0", child.output(([[
        mf.config { memory_limit = 2 ^ 20, gc = false }
        local _, err = pcall(mf.load, %q)
        print(err.code, err.fields.op, mf.stats().bytes_in_use)
      ]]):format(scratch.path)))
    end)
  end)

  describe("saving", function()
    local one, two = mf.tensor(1), mf.tensor(2)

    local function round_trip(tree)
      mf.save(scratch.path, tree)
      return mf.load(scratch.path, { nested = true })
    end

    local function refuses(code, fields, tree)
      shell.write(scratch.path, "old")
      fields.op = "save"
      expect.error(code, fields, function() mf.save(scratch.path, tree) end)
      assert.equal("old", shell.read(scratch.path))
      assert.same({ "x.safetensors" }, shell.list(scratch.folder))
    end

    it("writes the bytes that the safetensors package does", function()
      mf.save(scratch.path, load("plain", { nested = true }))
      assert.equal(shell.read(files.fixture("plain.safetensors")), shell.read(scratch.path))
    end)

    it("keeps every dtype", function()
      for dtype, x in pairs(round_trip(load("dtypes"))) do files.expect_sample(x, dtype) end
    end)

    it("puts nested tables and lists under dotted names, and brings them back", function()
      local tree = { layers = { { w = one }, { w = two, pair = { one, two } } }, [0] = one, ["007"] = two, [""] = one }
      assert.same(plain(tree), plain(round_trip(tree)))
      assert.same({ ["layers.1.w"] = 1, ["layers.2.w"] = 2, ["layers.2.pair.1"] = 1, ["layers.2.pair.2"] = 2,
        ["0"] = 1, ["007"] = 2, [""] = 1 }, plain(mf.load(scratch.path)))
      assert.same({ 1, { 2 } }, plain(round_trip { one, { two } }))
      assert.same({}, round_trip { nothing = {} })
    end)

    it("takes a number as f64, and other Lua data as mf.tensor does", function()
      local loaded = round_trip { rate = 0.1, seed = 0xffffffffffffffffULL, done = false, rows = { { 1 }, { 2 } } }
      expect.tensor(loaded.rate, { dtype = "f64", shape = {}, data = { 0.1 } })
      expect.tensor(loaded.seed, { dtype = "u64", shape = {}, data = { 0xffffffffffffffffULL } })
      expect.tensor(loaded.done, { dtype = "bool", shape = {}, data = { false } })
      expect.tensor(loaded.rows, { dtype = "f32", shape = { 2, 1 }, data = { 1, 2 } })
    end)

    it("evaluates pending views, on any devices", function()
      local x = mf.tensor { { 1, 2 }, { 3, 4 } }
      assert.same({ a = { { 1, 3 }, { 2, 4 } }, b = { 5 }, c = { 3, 4 } },
        plain(round_trip { a = x:t(), b = mf.tensor({ 5 }, { device = "cpu" }), c = x[2] }))
    end)

    it("refuses two tensors of one name", function()
      refuses("INVALID_ARGUMENT", { param = "name", value = "a.b" }, { ["a.b"] = one, a = { b = two } })
      refuses("INVALID_ARGUMENT", { param = "name", value = "1" }, { one, ["1"] = two })
    end)

    it("allows a name that starts another, which then cannot be nested", function()
      local err = expect.error("FORMAT_ERROR", { path = scratch.path }, function()
        round_trip { a = one, ["a.b"] = two }
      end)
      assert.matches('"a" is a tensor', err.message)
      assert.same({ a = 1, ["a.b"] = 2 }, plain(mf.load(scratch.path)))
    end)

    it("refuses what has no name or is no tensor", function()
      for _, key in ipairs { 1.5, -1, true, "a\0b", "\255", "__metadata__" } do
        refuses("INVALID_ARGUMENT", { param = "name" }, { [key] = one })
      end
      refuses("INVALID_ARGUMENT", { param = "value" }, one)
      refuses("INVALID_ARGUMENT", { param = "a.b" }, { a = { b = "text" } })
      refuses("UNSUPPORTED", {}, { z = mf.tensor({ 1 }, { dtype = "c128" }) })
    end)

    it("refuses a table that holds itself, or is too much to load again", function()
      local cyclic, doubling = {}, {}
      cyclic[1] = cyclic
      for _ = 1, 40 do doubling = { a = doubling, b = doubling } end
      refuses("LIMIT_EXCEEDED", { what = "nesting", limit = 64 }, cyclic)
      refuses("LIMIT_EXCEEDED", { what = "values" }, doubling)
      refuses("LIMIT_EXCEEDED", { what = "header bytes" }, { [("x"):rep(2 ^ 24)] = one })
      expect.error("LIMIT_EXCEEDED", { op = "load", what = "nesting" }, function()
        round_trip { [("."):rep(64)] = one }
      end)
    end)
  end)
end)
