-- A tensor's shape and elements, as Lua values.
local ffi = require "ffi"
local C = require "moonfuse.library"
local errors = require "moonfuse.errors"
local sizes = require "moonfuse.sizes"

local check, report = errors.check, errors.report

local contents = {}

---@alias mf.Value number|boolean|ffi.cdata*

--- Elements in host memory, seen as each type that C can widen them to.
---@type any
local Words = ffi.typeof("union { bool flags[8]; int64_t signed_; uint64_t unsigned_; double real; }[?]")
---@type any
local Complex = ffi.typeof("complex double")

local LEAST_SYMBOLIC = 2 ^ 62

local NAN = math.abs(0 / 0)

-- LuaJIT keeps its type tags in the NaNs above this one, and does not check doubles that come through the FFI.
local LAST_SAFE_DOUBLE = 0xfff8000000000000ULL

local function real(words, i) return words[i].unsigned_ > LAST_SAFE_DOUBLE and NAN or words[i].real end

--- A number if one holds the integer exactly, else the cdata. `limit` is the first value past its type.
local function exact(integer, limit)
  local number = tonumber(integer)
  return number < limit and integer == number and number or integer
end

--- How one family of dtypes is read.
---@class mf.Reader
---@field dtype integer what C converts to
---@field bytes integer of one converted element
---@field boxed_bytes integer what one Lua value may take beside its table slot
---@field get fun(words: mf.Array, i: integer): mf.Value

local function reader(dtype, boxed_bytes, get)
  return { dtype = dtype, bytes = tonumber(C.mf_dtype_size(dtype)), boxed_bytes = boxed_bytes, get = get }
end

local BOOL = reader(C.MF_BOOL, 0, function(words, i) return words[math.floor(i / 8)].flags[i % 8] end)
local SIGNED = reader(C.MF_I64, 0, function(words, i) return exact(words[i].signed_, 2 ^ 63) end)
local UNSIGNED = reader(C.MF_U64, 0, function(words, i) return exact(words[i].unsigned_, 2 ^ 64) end)
local FLOAT = reader(C.MF_F64, 0, real)
local COMPLEX = reader(C.MF_C128, 32, function(words, i) return Complex(real(words, 2 * i), real(words, 2 * i + 1)) end)

---@type table<integer, mf.Reader>
local READERS = {
  [C.MF_BOOL] = BOOL,
  [C.MF_U8] = UNSIGNED, [C.MF_U16] = UNSIGNED, [C.MF_U32] = UNSIGNED, [C.MF_U64] = UNSIGNED,
  [C.MF_I8] = SIGNED, [C.MF_I16] = SIGNED, [C.MF_I32] = SIGNED, [C.MF_I64] = SIGNED,
  [C.MF_F16] = FLOAT, [C.MF_BF16] = FLOAT, [C.MF_F32] = FLOAT, [C.MF_F64] = FLOAT,
  [C.MF_C64] = COMPLEX, [C.MF_C128] = COMPLEX,
}

local function reader_of(pointer) return READERS[tonumber(C.mf_tensor_dtype(pointer))] end

--- One of a tensor's sizes as a number, or as an object if it is symbolic.
---@param pointer mf.Pointer
---@param size ffi.cdata*
---@return integer
function contents.size(pointer, size)
  local number = tonumber(size) --[[@as integer]]
  return number < LEAST_SYMBOLIC and number or sizes.from_c(C.mf_tensor_context(pointer), size)
end

---@param pointer mf.Pointer
---@return integer[]
function contents.shape(pointer)
  local shape, listed = {}, C.mf_tensor_shape(pointer)
  for axis = 1, C.mf_tensor_ndim(pointer) do shape[axis] = contents.size(pointer, listed[axis - 1]) end
  return shape
end

---@param pointer mf.Pointer
---@return integer
function contents.numel(pointer) return contents.size(pointer, C.mf_tensor_numel(pointer)) end

--- The element at one index for each axis.
---@param pointer mf.Pointer
---@param indices mf.Array
---@param ndim integer
---@return mf.Value
function contents.element(pointer, indices, ndim)
  local how, words = reader_of(pointer), Words(2)
  check(C.mf_read_element(pointer, indices, ndim, words, how.bytes, how.dtype, report))
  return how.get(words, 0)
end

local function read_all(pointer, how)
  local bytes = contents.numel(pointer) * how.bytes
  local words = Words(math.ceil(bytes / 8))
  check(C.mf_read(pointer, words, bytes, how.dtype, report))
  return words
end

--- The element of a tensor that has only one.
---@param pointer mf.Pointer
---@return mf.Value
function contents.only_element(pointer)
  check(C.mf_tensor_check_readable(pointer, report))
  local count, how = contents.numel(pointer), reader_of(pointer)
  if count ~= 1 then
    errors.fail("LENGTH_MISMATCH", { operand = "x", expected = 1, actual = count },
      ("x must have one element, got %.17g in shape [%s]"):format(count, table.concat(contents.shape(pointer), ", ")))
  end
  return how.get(read_all(pointer, how), 0)
end

-- A lazy tensor can be far larger than the host's memory, and an empty one can still have countless rows.
local MAX_TABLE_BYTES = 2 ^ 31
local TABLE_BYTES, SLOT_BYTES = 64, 8

local function bytes_as_tables(shape, how)
  local bytes, count = 0, 1
  for _, size in ipairs(shape) do
    bytes = bytes + count * (TABLE_BYTES + size * SLOT_BYTES)
    count = count * size
  end
  return bytes + count * (math.max(how.bytes, SLOT_BYTES) + how.boxed_bytes)
end

--- The nested lists of the block that is number `block`, from 0, among those that start at `axis`.
local function nest(words, get, shape, axis, block)
  local list, size = {}, shape[axis]
  if axis == #shape then
    for i = 1, size do list[i] = get(words, block * size + i - 1) end
  else
    for i = 1, size do list[i] = nest(words, get, shape, axis + 1, block * size + i - 1) end
  end
  return list
end

--- Every element, in nested lists. Rank 0 gives the value itself.
---@param pointer mf.Pointer
---@return table|mf.Value
function contents.elements(pointer)
  check(C.mf_tensor_check_readable(pointer, report))
  local shape, how = contents.shape(pointer), reader_of(pointer)
  errors.check_limit("bytes of Lua tables", bytes_as_tables(shape, how), MAX_TABLE_BYTES)
  local words = read_all(pointer, how)
  if #shape == 0 then return how.get(words, 0) end
  return nest(words, how.get, shape, 1, 0)
end

--- The elements of something other than a tensor, as a flat list.
---@param read function of C, with the arguments of `mf_read`
---@param pointer any
---@param dtype any its `mf_dtype`
---@param count integer
---@return mf.Value[]
function contents.list(read, pointer, dtype, count)
  local shape, how = { count }, READERS[tonumber(dtype)]
  errors.check_limit("bytes of Lua tables", bytes_as_tables(shape, how), MAX_TABLE_BYTES)
  local words = Words(math.ceil(count * how.bytes / 8))
  check(read(pointer, words, count * how.bytes, how.dtype, report))
  return nest(words, how.get, shape, 1, 0) --[[@as mf.Value[] ]]
end

return contents
