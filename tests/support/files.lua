-- For the specs of loading: the fixtures that scripts/fixtures/files.py writes, and files made byte by byte.
local expect = require "support.expect"
local mf = require "moonfuse"
local shell = require "support.shell"
local values = require "support.values"

local files = {}

function files.fixture(name) return "tests/fixtures/files/" .. name end

local FLOATS = { 1, -2.5, math.huge }
local COMPLEX = { values.complex(1, 0), values.complex(0, 2), values.complex(-2.5, 4) }

--- What the fixtures hold for each dtype.
files.samples = {
  bool = { true, false, true },
  u8 = { 1, 0, 254 }, u16 = { 1, 0, 65534 }, u32 = { 1, 0, 2 ^ 32 - 2 }, u64 = { 1, 0, 0xfffffffffffffffeULL },
  i8 = { 1, -128, 126 }, i16 = { 1, -32768, 32766 }, i32 = { 1, -2 ^ 31, 2 ^ 31 - 2 },
  i64 = { 1, -0x7fffffffffffffffLL - 1, 0x7ffffffffffffffeLL },
  f16 = FLOATS, bf16 = FLOATS, f32 = FLOATS, f64 = FLOATS, c64 = COMPLEX, c128 = COMPLEX,
}

files.counting = values.generate({ 2, 3, 4 }, function(i) return i - 1 end)

function files.expect_sample(x, dtype)
  assert(x:dtype() == dtype, ("%s came as %s"):format(dtype, x:dtype()))
  expect.equal(x, mf.tensor(files.samples[dtype], { dtype = dtype }), dtype)
end

function files.little_endian(number, bytes)
  local digits = {}
  for i = 1, bytes do digits[i], number = number % 256, math.floor(number / 256) end
  return string.char(unpack(digits))
end

function files.big_endian(number, bytes) return files.little_endian(number, bytes):reverse() end

--- Gives each test of the enclosing `describe` a file with this extension, in a folder of its own.
function files.scratch(extension, before_each, after_each)
  local scratch = {}
  before_each(function()
    scratch.folder = shell.make_folder()
    scratch.path = scratch.folder .. "/x" .. extension
  end)
  after_each(function() shell.remove_folder(scratch.folder) end)

  function scratch.load(contents, options)
    shell.write(scratch.path, contents)
    return mf.load(scratch.path, options)
  end

  --- A file of these contents is a FORMAT_ERROR whose reason has this text, and leaves no memory in use.
  function scratch.refuses(reason, contents)
    local before = mf.stats()
    local err = expect.error("FORMAT_ERROR", { op = "load", path = scratch.path }, function()
      scratch.load(contents)
    end)
    assert(err.fields.reason:find(reason, 1, true), ("no '%s' in: %s"):format(reason, err.message))
    expect.at_most(mf.stats().bytes_in_use, before.bytes_in_use, "bytes in use")
    expect.at_most(mf.stats().peak_bytes, before.peak_bytes + 2 ^ 20, "peak bytes")
  end

  --- Every shorter start of a valid file is refused, and with any one byte changed it loads or is refused.
  function scratch.survives_damage(contents)
    for length = 0, #contents - 1 do scratch.refuses("", contents:sub(1, length)) end
    local refusals = { FORMAT_ERROR = true, UNSUPPORTED = true, LIMIT_EXCEEDED = true }
    for at = 1, #contents do
      local changed = string.char((contents:byte(at) + 1 + at * 37 % 255) % 256)
      local ok, err = pcall(scratch.load, contents:sub(1, at - 1) .. changed .. contents:sub(at + 1))
      assert(ok or refusals[err.code], ("byte %d: %s"):format(at, err))
    end
  end

  return scratch
end

return files
