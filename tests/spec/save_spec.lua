local ffi = require "ffi"
local mf = require "moonfuse"
local expect = require "support.expect"
local shell = require "support.shell"
local values = require "support.values"

local ENOENT, EISDIR, EFBIG = 2, 21, 27

-- libpng's simplified reader.
ffi.cdef [[
  typedef struct {
    void *opaque;
    uint32_t version, width, height, format, flags, colormap_entries, warning_or_error;
    char message[64];
  } png_image;
  int png_image_begin_read_from_file(png_image *image, const char *path);
  int png_image_finish_read(png_image *image, const void *background, void *pixels, int32_t stride, void *colormap);
]]
local libpng = ffi.load("png16")

--- The pixels as a nested [H, W, C] list.
local function read_png(path)
  local image = ffi.new("png_image", { version = 1 })
  assert(libpng.png_image_begin_read_from_file(image, path) ~= 0, ffi.string(image.message))
  local shape = { image.height, image.width, image.format + 1 }
  local pixels = ffi.new("uint8_t[?]", values.numel(shape))
  assert(libpng.png_image_finish_read(image, nil, pixels, 0, nil) ~= 0, ffi.string(image.message))
  return values.generate(shape, function(i) return pixels[i - 1] end)
end

--- The header's dict, and the bytes after it.
local function read_npy(path)
  local contents = shell.read(path)
  assert.equal("\147NUMPY\1\0", contents:sub(1, 8))
  local header_end = 10 + contents:byte(9) + 256 * contents:byte(10)
  assert.equal(0, header_end % 64)
  return contents:sub(11, header_end):match("^(%b{}) *\n$"), contents:sub(header_end + 1)
end

local function dict(descr, shape)
  return ("{'descr': '%s', 'fortran_order': False, 'shape': %s, }"):format(descr, shape)
end

local function packed(c_type, list)
  local array = ffi.new(c_type .. "[?]", #list, list)
  return ffi.string(array, ffi.sizeof(array))
end

describe("mf.save", function()
  local folder, npy, png

  before_each(function()
    folder = shell.make_folder()
    npy, png = folder .. "/x.npy", folder .. "/x.png"
  end)
  after_each(function() shell.remove_folder(folder) end)

  local function refuses(code, fields, path, x)
    fields.op = "save"
    local err = expect.error(code, fields, function() mf.save(path, x) end)
    assert.same({}, shell.list(folder))
    return err
  end

  describe("to .npy", function()
    local complex_pair = { values.complex(1, -2), values.complex(0.5, 4) }
    for _, case in ipairs {
      { "bool", "|b1", { true, false }, "\1\0" },
      { "u8", "|u1", { 1, 255 }, "\1\255" },
      { "u16", "<u2", { 1, 65535 }, "\1\0\255\255" },
      { "u32", "<u4", { 1, 2 ^ 32 - 1 }, "\1\0\0\0\255\255\255\255" },
      { "u64", "<u8", { 1, 18446744073709551615ULL }, packed("int64_t", { 1, -1 }) },
      { "i8", "|i1", { 1, -128 }, "\1\128" },
      { "i16", "<i2", { 1, -2 }, "\1\0\254\255" },
      { "i32", "<i4", { 1, -2 }, packed("int32_t", { 1, -2 }) },
      { "i64", "<i8", { 1, -2 ^ 40 }, packed("int64_t", { 1, -2 ^ 40 }) },
      { "f16", "<f2", { 1, -2.5 }, packed("uint16_t", { 0x3c00, 0xc100 }) },
      { "f32", "<f4", { 0.1, -math.huge }, packed("float", { 0.1, -math.huge }) },
      { "f64", "<f8", { 0.1, -1e300 }, packed("double", { 0.1, -1e300 }) },
      { "c64", "<c8", complex_pair, packed("float", { 1, -2, 0.5, 4 }) },
      { "c128", "<c16", complex_pair, packed("double", { 1, -2, 0.5, 4 }) },
    } do
      local dtype, descr, data, bytes = unpack(case)
      it("writes " .. dtype, function()
        mf.save(npy, mf.tensor(data, { dtype = dtype }))
        assert.same({ dict(descr, "(2,)"), bytes }, { read_npy(npy) })
      end)
    end

    it("writes rank 0", function()
      mf.save(npy, mf.tensor(2.5))
      assert.same({ dict("<f4", "()"), packed("float", { 2.5 }) }, { read_npy(npy) })
    end)

    it("writes the highest rank", function()
      mf.save(npy, mf.tensor { 1, 2 }:reshape { 1, 1, 1, 2, 1, 1, 1, 1 })
      assert.same({ dict("<f4", "(1, 1, 1, 2, 1, 1, 1, 1)"), packed("float", { 1, 2 }) }, { read_npy(npy) })
    end)

    it("writes an empty tensor", function()
      mf.save(npy, mf.zeros(3, 0, 1e9))
      assert.same({ dict("<f4", "(3, 0, 1000000000)"), "" }, { read_npy(npy) })
    end)

    it("writes a pending view in row-major order", function()
      mf.save(npy, (mf.tensor { { 1, 2, 3 }, { 4, 5, 6 } } * 10):t())
      assert.same({ dict("<f4", "(3, 2)"), packed("float", { 10, 40, 20, 50, 30, 60 }) }, { read_npy(npy) })
    end)

    it("refuses bf16, and points to astype", function()
      assert.matches("astype", refuses("UNSUPPORTED", {}, npy, mf.ones({ 2 }, { dtype = "bf16" })).message)
    end)
  end)

  describe("to .png", function()
    for channels = 1, 4 do
      it(("keeps u8 pixels of %d channels"):format(channels), function()
        local pixels = values.generate({ 3, 5, channels }, function(i) return i * 37 % 256 end)
        mf.save(png, mf.tensor(pixels, { dtype = "u8" }))
        assert.same(pixels, read_png(png))
      end)
    end

    it("takes rank 2 as grey", function()
      mf.save(png, mf.tensor({ { 0, 1, 2 }, { 253, 254, 255 } }, { dtype = "u8" }):t())
      assert.same({ { { 0 }, { 253 } }, { { 1 }, { 254 } }, { { 2 }, { 255 } } }, read_png(png))
    end)

    for _, dtype in ipairs { "f16", "bf16", "f32", "f64" } do
      it(("rounds %s to the nearest level, clamped, with NaN as 0"):format(dtype), function()
        local row = { 0, 0.25, 0.75, 1, -0.5, 7, math.huge, -math.huge, 0 / 0 }
        mf.save(png, mf.tensor({ row }, { dtype = dtype }))
        assert.same({ 0, 64, 191, 255, 0, 255, 255, 0, 0 }, values.flatten(read_png(png)))
      end)
    end

    it("gives back every level from level / 255", function()
      local levels = values.generate({ 16, 16, 1 }, function(i) return i - 1 end)
      mf.save(png, mf.tensor(levels) / 255)
      assert.same(levels, read_png(png))
    end)

    it("refuses other dtypes", function()
      for _, dtype in ipairs { "bool", "i8", "u16", "i64", "c64" } do
        refuses("TYPE_MISMATCH", { operand = "x", actual = dtype }, png, mf.zeros({ 2, 2 }, { dtype = dtype }))
      end
    end)

    it("refuses shapes that are no picture", function()
      refuses("RANK_MISMATCH", { actual = 1, expected = 2 }, png, mf.zeros(4))
      refuses("RANK_MISMATCH", { actual = 4, expected = 3 }, png, mf.zeros(1, 2, 2, 3))
      refuses("SHAPE_MISMATCH", { actual = { 3, 8, 8 } }, png, mf.zeros(3, 8, 8))
      refuses("SHAPE_MISMATCH", { actual = { 2, 2, 0 } }, png, mf.zeros(2, 2, 0))
      refuses("INVALID_DIMENSION", { dim = 0 }, png, mf.zeros(0, 4))
      refuses("INVALID_DIMENSION", { dim = 0 }, png, mf.zeros(4, 0, 3))
      refuses("LIMIT_EXCEEDED", { what = "width", limit = 1e6, actual = 1e6 + 1 }, png, mf.zeros(1, 1e6 + 1))
    end)
  end)

  it("goes by the extension, in either case", function()
    refuses("INVALID_ARGUMENT", { param = "path" }, folder .. "/x.txt", mf.ones(2))
    refuses("INVALID_ARGUMENT", { param = "path" }, folder .. "/npy", mf.ones(2))
    mf.save(folder .. "/X.NPY", mf.ones(2))
    assert.equal(dict("<f4", "(2,)"), (read_npy(folder .. "/X.NPY")))
  end)

  it("reports a missing folder, and a folder in the file's place", function()
    local path = folder .. "/absent/x.npy"
    refuses("IO_ERROR", { path = path, errno = ENOENT }, path, mf.ones(2))
    shell.run("mkdir " .. shell.quote(npy))
    expect.error("IO_ERROR", { path = npy, errno = EISDIR }, function() mf.save(npy, mf.ones(2)) end)
    assert.same({ "x.npy" }, shell.list(folder))
  end)

  it("replaces a file through a link, and keeps its permissions", function()
    shell.write(npy, ("old"):rep(1000))
    shell.run(("cd %s && chmod 620 x.npy && ln -s x.npy link.npy"):format(shell.quote(folder)))
    mf.save(folder .. "/link.npy", mf.tensor { 3 })
    assert.same({ dict("<f4", "(1,)"), packed("float", { 3 }) }, { read_npy(npy) })
    assert.equal("620\n", shell.run("stat -c %a " .. shell.quote(npy)).stdout)
    assert.same({ "link.npy", "x.npy" }, shell.list(folder))
  end)

  for _, name in ipairs { "x.npy", "x.png" } do
    it(("leaves an old %s whole, and nothing else, when writing fails midway"):format(name), function()
      local path = folder .. "/" .. name
      shell.write(path, "old")
      -- In a process of its own, which limits the size of its files once its kernel is compiled.
      local code = ([[
        local ffi, RLIMIT_FSIZE = require "ffi", 1
        ffi.cdef "int setrlimit(int resource, const unsigned long *limits);"
        local noise = mf.random.integers(0, 255, { 300, 300 }, { dtype = "u8" }):eval()
        assert(ffi.C.setrlimit(RLIMIT_FSIZE, ffi.new("unsigned long[2]", 4096)) == 0)
        local _, err = pcall(mf.save, %q, noise)
        print(err.code, err.fields.errno)
      ]]):format(path)
      local result = shell.run("trap '' XFSZ; " .. shell.moonfuse("-e", code))
      assert.same({ status = 0, stdout = ("IO_ERROR\t%d\n"):format(EFBIG), stderr = "" }, result)
      assert.equal("old", shell.read(path))
      assert.same({ name }, shell.list(folder))
    end)
  end
end)
