local mf = require "moonfuse"
local child = require "support.child"
local expect = require "support.expect"
local files = require "support.files"
local shell = require "support.shell"

local ENOENT, EISDIR, ENOTSUP = 2, 21, 95

local function load(name, options) return mf.load(files.fixture(name .. ".npy"), options) end

local function npy(header, data) return "\147NUMPY\1\0" .. files.little_endian(#header, 2) .. header .. (data or "") end

local function dict(descr, shape)
  return ("{'descr': '%s', 'fortran_order': False, 'shape': %s, }\n"):format(descr, shape)
end

describe("mf.load of .npy", function()
  local scratch = files.scratch(".npy", before_each, after_each)

  it("reads every dtype in both byte orders", function()
    for dtype in pairs(files.samples) do
      if dtype ~= "bf16" then
        files.expect_sample(load(dtype), dtype)
        if dtype ~= "bool" and not dtype:find("^.8$") then files.expect_sample(load(dtype .. "_big_endian"), dtype) end
      end
    end
  end)

  for _, name in ipairs { "version_2", "version_3", "fortran", "two_arrays" } do
    it("reads " .. name, function() expect.equal(load(name), files.counting) end)
  end

  it("reads rank 0 and size 0", function()
    expect.tensor(load("scalar"), { dtype = "f64", shape = {}, data = { 0.1 } })
    assert.same({ 3, 0, 2 }, load("empty", { dtype = "f64" }):shape())
  end)

  it("reads headers as other writers spell them", function()
    expect.equal(scratch.load(npy('{"shape":(1L,2L,),"fortran_order":False,"descr":"u1"}', "\7\8")), { { 7, 8 } })
    expect.equal(scratch.load(npy(" { 'descr' : '=i2' ,\n'fortran_order' : True , 'shape' : ( ) }  ", "\1\1")), 257)
  end)

  it("makes any byte other than 0 a true", function()
    local flags = scratch.load(npy(dict("|b1", "(4,)"), "\0\1\2\255"))
    expect.equal(flags:astype("u8"), { 0, 1, 1, 1 })
  end)

  it("converts to any dtype as astype does", function()
    expect.tensor(load("f64_big_endian", { dtype = "i8" }), { dtype = "i8", shape = { 3 }, data = { 1, -2, 127 } })
    local converted = load("fortran", { dtype = "f32" })
    assert.equal("f32", converted:dtype())
    expect.equal(converted, files.counting)
  end)

  it("loads onto the current device, or the one named", function()
    assert.same({ mf.device(), "cpu" }, { load("f32"):device(), load("f32", { device = "cpu" }):device() })
  end)

  it("gives a value that outlives its file", function()
    mf.save(scratch.path, mf.tensor { 1, 2 })
    local x = mf.load(scratch.path)
    shell.write(scratch.path, "")
    expect.equal(x, { 1, 2 })
  end)

  it("moves a large tensor in pieces, with no second copy", function()
    local count = 3 * 2 ^ 20 + 5
    local x = mf.range(1, count, { dtype = "f64", device = "cpu" }):to(mf.device())
    mf.save(scratch.path, x)
    local peaks = child.output(([[
      local path, count = %q, %d
      local narrow = mf.load(path, { dtype = "f32" })
      print(mf.stats().peak_bytes / (4 * count))
      assert(narrow:to("cpu"):eq(mf.range(1, count, { device = "cpu" })):all())
      assert(mf.load(path):to("cpu"):eq(narrow:to("cpu")):all())
    ]]):format(scratch.path, count))
    -- The file's own elements would make it 3.
    expect.at_most(tonumber(peaks), 1.75)
  end)

  it("names the kinds of array that no tensor can hold", function()
    for _, kind in ipairs { "object", "structured", "strings", "datetime64" } do
      assert.matches(kind, expect.error("UNSUPPORTED", { op = "load" }, function() load(kind) end).fields.reason)
    end
    expect.error("UNSUPPORTED", {}, function() scratch.load(npy(dict("<f16", "()"), ("\0"):rep(16))) end)
    expect.error("LIMIT_EXCEEDED", { what = "rank", limit = 8, actual = 9 }, function() load("rank_9") end)
  end)

  it("refuses a lying file", function()
    scratch.refuses("magic", "PK\3\4 and so on")
    scratch.refuses("version is 4.0", "\147NUMPY\4\0\0\0\0\0")
    scratch.refuses("truncated", "\147NUMPY\2\0\255\255\255\255{}")
    scratch.refuses("the limit is 1048576", "\147NUMPY\2\0\1\0\16\0" .. (" "):rep(2 ^ 20 + 1))
    scratch.refuses("truncated", npy(dict("<f4", "(100000, 100000)"), "1234"))
    scratch.refuses("overflows", npy(dict("<f4", "(4294967296, 4294967296)")))
    scratch.refuses("overflows", npy(dict("<f4", "(0, 4611686018427387904)")))
    scratch.refuses("overflows", npy(dict("|u1", "(18446744073709551617,)"), "1"))
    scratch.refuses("3 bytes follow", npy(dict("|u1", "(1,)"), "1234"))
    scratch.refuses("expected a size", npy(dict("<f4", "(-1,)")))
    scratch.refuses("expected a comma", npy(dict("<f4", "(1.5,)")))
    scratch.refuses("expected a tuple", npy(dict("<f4", "3")))
    scratch.refuses("'<f3' is not a type", npy(dict("<f3", "()"), "123"))
    scratch.refuses("no 'fortran_order'", npy("{'descr': '|u1', 'shape': ()}", "1"))
    scratch.refuses("'shape' twice", npy("{'shape': (), 'shape': (1,)}", "1"))
    scratch.refuses("unknown key 'x'", npy("{'x': 1}"))
    scratch.refuses("nothing more", npy(dict("|u1", "()") .. "\0x", "1"))
  end)

  it("survives any truncation or changed byte", function()
    scratch.survives_damage(shell.read(files.fixture("c64_big_endian.npy")))
  end)

  it("reports what is not a file to load", function()
    local function fails(number)
      expect.error("IO_ERROR", { path = scratch.path, errno = number }, function() mf.load(scratch.path) end)
    end
    fails(ENOENT)
    shell.run("mkfifo " .. shell.quote(scratch.path))
    fails(ENOTSUP)
    os.remove(scratch.path)
    shell.run("mkdir " .. shell.quote(scratch.path))
    fails(EISDIR)
    expect.error("INVALID_ARGUMENT", { param = "path" }, function() mf.load("x.txt") end)
  end)
end)
