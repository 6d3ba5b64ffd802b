local expect = require "support.expect"
local files = require "support.files"
local mf = require "moonfuse"
local shell = require "support.shell"

local number = files.little_endian

describe(".npz", function()
  local scratch = files.scratch(".npz", before_each, after_each)

  local function fixture(name) return shell.read(files.fixture(name)) end

  --- Gives the first member another uncompressed size, in its header and in the directory.
  local function claiming(contents, size)
    local directory = assert(contents:find("PK\1\2", 1, true))
    return contents:sub(1, 22) .. number(size, 4) .. contents:sub(27, directory + 23) .. number(size, 4)
      .. contents:sub(directory + 28)
  end

  --- An archive whose directory has these names, all for the same bytes.
  local function archive(names, data, size, method, flags)
    local common = number(20, 2) .. number(flags or 0, 2) .. number(method or 0, 2) .. number(0, 8) .. number(#data, 4)
      .. number(size or #data, 4)
    local member, directory = "PK\3\4" .. common .. number(#names[1], 4) .. names[1] .. data, ""
    for _, name in ipairs(names) do
      directory = directory .. "PK\1\2" .. number(20, 2) .. common .. number(#name, 18) .. name
    end
    return member .. directory .. "PK\5\6" .. number(0, 4) .. number(#names, 2):rep(2) .. number(#directory, 4)
      .. number(#member, 6)
  end

  local function npy_header(count)
    local text = ("{'descr': '|u1', 'fortran_order': False, 'shape': (%d,)}\n"):format(count)
    return "\147NUMPY\1\0" .. number(#text, 2) .. text
  end

  for _, name in ipairs { "stored", "deflated", "zip64" } do
    it("loads NumPy's " .. name .. " archive", function()
      local arrays = mf.load(files.fixture(name .. ".npz"))
      for dtype in pairs(files.samples) do
        if dtype ~= "bf16" then files.expect_sample(arrays[dtype], dtype) end
      end
      expect.equal(arrays["größe.0"], files.counting)
      assert.same({ 0, 3 }, arrays.empty:shape())
    end)
  end

  it("nests names, converts only floats, and takes data that deflates very well", function()
    local arrays = mf.load(files.fixture("deflated.npz"), { nested = true, dtype = "f64" })
    assert.same({ "i16", "f64" }, { arrays["größe"][0]:dtype(), arrays.f16:dtype() })
    assert.same({ 100000, false }, { #arrays.zeros, arrays.zeros:any() })
  end)

  it("loads and saves an archive of nothing", function()
    assert.same({}, mf.load(files.fixture("nothing.npz")))
    mf.save(scratch.path, {})
    assert.equal(fixture("nothing.npz"), shell.read(scratch.path))
  end)

  it("loads what it saves, stored or deflated, and saves the same bytes each time", function()
    local arrays = mf.load(files.fixture("deflated.npz"), { nested = true })
    local sizes = {}
    for _, compress in ipairs { false, true } do
      mf.save(scratch.path, arrays, { compress = compress })
      local contents, loaded = shell.read(scratch.path), mf.load(scratch.path, { nested = true })
      expect.equal(loaded["größe"][0], files.counting)
      files.expect_sample(loaded.c128, "c128")
      mf.save(scratch.path, loaded, { compress = compress })
      assert.is_true(contents == shell.read(scratch.path))
      sizes[compress] = #contents
    end
    assert.is_true(sizes[false] > 400000 and sizes[true] < 5000)
  end)

  it("names a member that no tensor can hold", function()
    local function unsupported(reason, contents)
      local err = expect.error("UNSUPPORTED", { op = "load" }, function() scratch.load(contents) end)
      assert.matches(reason, err.fields.reason)
    end
    unsupported("'labels.npy'.*object array", fixture("object.npz"))
    unsupported("'notes.txt'.*no array", archive({ "notes.txt" }, "text"))
    unsupported("deflate", archive({ "x.npy" }, "text", 4, 12))
    unsupported("encrypted", archive({ "x.npy" }, "text", 4, 0, 1))
  end)

  it("refuses lying sizes before it allocates", function()
    local header = npy_header(2 ^ 30)
    scratch.refuses("truncated", archive({ "x.npy" }, header .. "abc"))
    scratch.refuses("cannot hold", archive({ "x.npy" }, header .. "abc", #header + 2 ^ 30))
    scratch.refuses("cannot hold", claiming(fixture("small.npz"), 2 ^ 31))
    scratch.refuses("follow the data", archive({ "x.npy" }, npy_header(2) .. "abc"))

    -- Deflate could make this much of so few bytes, and does not.
    header = npy_header(5e7)
    local data = header .. ("x"):rep(60000)
    local block = "\1" .. number(#data, 2) .. number(65535 - #data, 2) .. data
    scratch.refuses("shorter than it claims", archive({ "x.npy" }, block, #header + 5e7, 8))
  end)

  it("refuses members that share their bytes or their name, and a wrong checksum", function()
    scratch.refuses("overlap", archive({ "a.npy", "b.npy" }, npy_header(1000) .. ("x"):rep(1000)))
    scratch.refuses("checksum", archive({ "a.npy" }, npy_header(3) .. "abc"))
    scratch.refuses("two arrays have the name 'i16'", (fixture("stored.npz"):gsub("i32%.npy", "i16.npy")))
  end)

  it("survives damage to any byte", function() scratch.survives_damage(fixture("small.npz")) end)

  it("keeps the old file when a save fails", function()
    local x = mf.ones(2)
    mf.save(scratch.path, { x = x })
    local contents = shell.read(scratch.path)
    expect.error("INVALID_ARGUMENT", { op = "save", param = "name", expected = "UTF-8" }, function()
      mf.save(scratch.path, { a = x, ["z\xed\xa0\x80"] = x })
    end)
    expect.error("LIMIT_EXCEEDED", { actual = 70000 }, function() mf.save(scratch.path, { [("n"):rep(7e4)] = x }) end)
    expect.error("UNSUPPORTED", {}, function() mf.save(scratch.path, { x = x:astype("bf16") }) end)
    local code = ("print(select(2, pcall(mf.save, %q, { x = mf.ones(1e6) })).code)"):format(scratch.path)
    assert.equal("IO_ERROR\n", shell.run("trap '' XFSZ; ulimit -f 2000; " .. shell.moonfuse("-e", code)).stdout)
    assert.equal(contents, shell.read(scratch.path))
    assert.same({ "x.npz" }, shell.list(scratch.folder))
  end)

  it("is the only format that takes compress", function()
    expect.error("INVALID_ARGUMENT", { op = "save", param = "path" }, function()
      mf.save(scratch.folder .. "/x.safetensors", { x = 1 }, { compress = true })
    end)
    expect.error("INVALID_ARGUMENT", { op = "save", param = "options" }, function()
      mf.save(scratch.folder .. "/x.npy", 1, { compress = true })
    end)
  end)
end)
