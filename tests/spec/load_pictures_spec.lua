local bit = require "bit"
local mf = require "moonfuse"
local child = require "support.child"
local expect = require "support.expect"
local files = require "support.files"
local shell = require "support.shell"
local values = require "support.values"

local big_endian = files.big_endian

local function expect_as_pillow(name, tolerance)
  local picture, wanted = mf.load(files.fixture(name)), mf.load(files.fixture(name .. ".npy"))
  expect.tensor(picture, { dtype = "u8", shape = wanted:shape(), data = values.flatten(wanted:totable()) },
    { absolute = tolerance })
end

local function chunk(kind, data)
  local crc = -1
  for byte in (kind .. data):gmatch(".") do
    crc = bit.bxor(crc, byte:byte())
    for _ = 1, 8 do crc = bit.bxor(bit.rshift(crc, 1), bit.band(0xedb88320, -bit.band(crc, 1))) end
  end
  return big_endian(#data, 4) .. kind .. data .. big_endian(bit.bnot(crc) % 2 ^ 32, 4)
end

--- A zlib stream of one uncompressed block.
local function stored(data)
  local low, high = 1, 0
  for i = 1, #data do
    low = (low + data:byte(i)) % 65521
    high = (high + low) % 65521
  end
  local length = files.little_endian(#data, 2) .. files.little_endian(65535 - #data, 2)
  return "\120\1\1" .. length .. data .. big_endian(high * 65536 + low, 4)
end

local function grey_png(height, width, data, interlace, extra_chunk)
  local header = big_endian(width, 4) .. big_endian(height, 4) .. "\8\0\0\0" .. string.char(interlace or 0)
  return "\137PNG\r\n\26\n" .. chunk("IHDR", header) .. (extra_chunk or "") .. chunk("IDAT", data) .. chunk("IEND", "")
end

describe("mf.load of .png", function()
  local scratch = files.scratch(".png", before_each, after_each)

  it("gives back what was saved, always with a channel axis", function()
    for channels = 1, 4 do
      local pixels = values.generate({ 3, 5, channels }, function(i) return i * 37 % 256 end)
      mf.save(scratch.path, mf.tensor(pixels, { dtype = "u8" }))
      expect.tensor(mf.load(scratch.path), { dtype = "u8", shape = { 3, 5, channels }, data = values.flatten(pixels) })
    end
  end)

  for _, name in ipairs { "palette.png", "palette_alpha.png", "one_bit.png" } do
    it("expands " .. name .. " as Pillow does", function() expect_as_pillow(name, 0) end)
  end

  it("scales 16 bits to 8, and converts to a dtype without scaling", function()
    expect.tensor(mf.load(files.fixture("sixteen_bits.png"), { dtype = "f32" }),
      { dtype = "f32", shape = { 1, 4, 1 }, data = { 0, 1, 128, 255 } })
  end)

  it("puts interlaced rows in order", function()
    local passes = "\0\1" .. "\0\2" .. "\0\3\4"
    expect.equal(scratch.load(grey_png(2, 2, stored(passes), 1)), { { { 1 }, { 2 } }, { { 3 }, { 4 } } })
  end)

  it("prints nothing about a flaw that does not matter", function()
    local damaged_comment = chunk("tEXt", "a\0b"):sub(1, -5) .. "1234"
    shell.write(scratch.path, grey_png(1, 1, stored("\0\9"), 0, damaged_comment))
    assert.equal("9", child.output(("print(mf.load(%q):item())"):format(scratch.path)))
  end)

  it("refuses a lying file", function()
    scratch.refuses("signature", shell.read(files.fixture("grey.jpg")))
    scratch.refuses("too little data", grey_png(16000, 16000, stored("\0\1")))
    scratch.refuses("Not enough image data", grey_png(2, 1, stored("\0\1")))
    scratch.refuses("IHDR", grey_png(0, 1, stored("")))
    expect.error("LIMIT_EXCEEDED", { what = "pixels", limit = 2 ^ 28, actual = 17000 ^ 2 }, function()
      scratch.load(grey_png(17000, 17000, ("x"):rep(300000)))
    end)
  end)

  it("survives any truncation or changed byte", function()
    scratch.survives_damage(shell.read(files.fixture("palette_alpha.png")))
  end)
end)

describe("mf.load of .jpg", function()
  local scratch = files.scratch(".jpg", before_each, after_each)
  local grey = shell.read(files.fixture("grey.jpg"))

  -- Builds of libjpeg may round differently.
  for _, name in ipairs { "colour.jpg", "progressive.jpeg", "grey.jpg", "cmyk.jpg" } do
    it("decodes " .. name .. " as Pillow does", function() expect_as_pillow(name, 1) end)
  end

  it("skips long markers and stray bytes, and prints nothing", function()
    local marker = "\255\237" .. big_endian(40002, 2) .. ("\255"):rep(40000)
    shell.write(scratch.path, grey:sub(1, 2) .. marker .. "stray" .. grey:sub(3))
    assert.equal("true", child.output(("print(mf.load(%q):eq(mf.load(%q)):all())")
      :format(scratch.path, files.fixture("grey.jpg"))))
  end)

  it("refuses a lying file, rather than make up pixels", function()
    local function resized(side) return (grey:gsub("(\255\192...)....", "%1" .. big_endian(side, 2):rep(2), 1)) end
    scratch.refuses("Not a JPEG", shell.read(files.fixture("palette.png")))
    scratch.refuses("too little data", resized(16000))
    scratch.refuses("premature end", resized(100))
  end)

  it("refuses a file of endless scans", function()
    local start = "\255\216\255\219\0\67\0" .. ("\1"):rep(64) .. "\255\194\0\11\8\0\8\0\8\1\1\17\0"
    local one_code = "\255\196\0\20\0\1" .. ("\0"):rep(16)
    local scan = "\255\218\0\8\1\1\0\0\0\0\127"
    assert.same({ 8, 8, 1 }, scratch.load(start .. one_code .. scan:rep(100) .. "\255\217"):shape())
    scratch.refuses("too many scans", start .. one_code .. scan:rep(1000) .. "\255\217")
  end)

  it("survives any truncation or changed byte", function()
    scratch.survives_damage(shell.read(files.fixture("progressive.jpeg")))
  end)

  it("is not a format to save", function()
    expect.error("INVALID_ARGUMENT", { param = "path" }, function() mf.save(scratch.path, mf.ones(2, 2)) end)
  end)
end)
