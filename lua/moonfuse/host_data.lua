-- Copies between tensors and a host's memory. They run in frame loops, so once compiled they make no garbage.
--
-- The interpreter boxes every pointer that it reads, and neither a call's body nor a side trace that returns to one can
-- be compiled alone. So only small functions touch cdata, each with no loop and always the same types of argument.
local ffi = require "ffi"
local C = require "moonfuse.library"
local addresses = require "moonfuse.addresses"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local contexts = require "moonfuse.contexts"
local dtypes = require "moonfuse.dtypes"
local errors = require "moonfuse.errors"
local objects = require "moonfuse.objects"
local operands = require "moonfuse.operands"

local check, given, report = errors.check, arguments.given, errors.report

local host_data = {}

---@alias mf.Address ffi.cdata*|lightuserdata

---@class mf.RowOptions
---@field rows? mf.Integer how many of the first rows to copy

-- Arguments and answers of C. Each is filled just before its call, so that no finalizer can come between.
---@type any, any
local flag, shape_sizes = ffi.new("bool[1]"), ffi.typeof("int64_t[$]", C.MF_MAX_RANK)()
---@type any
local row_count = ffi.new("int64_t[1]")
local ALL_ROWS, SOME_ROWS = ffi.new("int64_t *"), ffi.cast("int64_t *", row_count)

--- As `arguments.options`, for one or two keys, without copying a plain table.
local function few_options(first, second)
  local checked = arguments.options(first, second)
  second = second or first
  return function(options)
    if type(options) ~= "table" or getmetatable(options) then return checked(options) end
    local key = next(options)
    if rawequal(key, first) or rawequal(key, second) then key = next(options, key) end
    if rawequal(key, first) or rawequal(key, second) then key = next(options, key) end
    return given(key) and checked(options) or options
  end
end

local row_options, creation_options = few_options("rows"), few_options("dtype", "device")

local function rows_of(options)
  local rows = row_options(options).rows
  if not given(rows) then return ALL_ROWS end
  row_count[0] = arguments.integer(rows, "rows")
  return SOME_ROWS
end

--- The bytes that may be touched: those stated, unless the memory is known to end sooner.
local function extent(known, bytes)
  if not given(bytes) and known < addresses.UNBOUNDED then return known end
  local stated = tonumber(arguments.integer(bytes, "bytes"))
  if stated < 0 then arguments.reject("bytes", bytes, "0 or more") end
  return stated < known and stated or known
end

-- ---- Copies ----

local function download(x, pointer, bytes, rows)
  check(C.mf_copy_to(operands.settled(x, "x"), pointer, bytes, rows, report))
end

--- Copies x, row-major, to host memory, and waits for that.
---@param x mf.Operand
---@param pointer mf.Address
---@param bytes? mf.Integer the size of the memory; an array knows its own
---@param options? mf.RowOptions
function host_data.copy_to(x, pointer, bytes, options)
  if type(bytes) == "table" and not given(options) then bytes, options = nil, bytes end
  local address, known = addresses.check(pointer, "pointer", true)
  download(x, address, extent(known, bytes), rows_of(options))
end

local function upload(x, pointer, bytes, rows)
  check(C.mf_copy_from(operands.handle(x, "x"), pointer, bytes, rows, report))
end

--- Writes x from host memory of its dtype.
---@param x mf.Tensor
---@param pointer mf.Address
---@param bytes? mf.Integer the size of the memory; an array knows its own
---@param options? mf.RowOptions
---@return mf.Tensor x
function host_data.copy_from_(x, pointer, bytes, options)
  if type(bytes) == "table" and not given(options) then bytes, options = nil, bytes end
  local address, known = addresses.check(pointer, "pointer", false)
  upload(x, address, extent(known, bytes), rows_of(options))
  return x
end

local function sizes_of(shape)
  if type(shape) ~= "table" then return arguments.sizes(shape, "shape") end
  local ndim = arguments.length(shape, "shape", "an integer or a list of integers")
  errors.check_limit("rank", ndim, C.MF_MAX_RANK)
  for axis = 1, ndim do shape_sizes[axis - 1] = arguments.size(shape[axis], "shape") end
  return shape_sizes, ndim
end

local function create(context, pointer, bytes, dtype, sizes, ndim)
  return (call.result(C.mf_from_pointer(context, pointer, bytes, dtype, sizes, ndim, report)))
end

--- A tensor with a copy of row-major host memory.
---@param pointer mf.Address
---@param shape mf.Shape
---@param options? mf.CreateOptions
---@return mf.Tensor
function host_data.from_pointer(pointer, shape, options)
  local address, bytes = addresses.check(pointer, "pointer", false)
  options = creation_options(options)
  local dtype, context = dtypes.optional(options.dtype), contexts.chosen(options.device)
  return (create(context, address, bytes, dtype, sizes_of(shape)))
end

-- ---- Readbacks ----

---@type mf.Class
local Readback

-- What `pointer` last gave for each, so that it can give the same cdata again.
local data_of = setmetatable({}, { __mode = "k" })

local function has_arrived(own)
  check(C.mf_readback_ready(own, flag, report))
  return flag[0]
end

local function wait_for(own) check(C.mf_readback_wait(own, report)) end

local function is_at(own, address) return C.mf_readback_data(own) == address end

local function size_of(own) return (tonumber(C.mf_readback_bytes(own))) end

---@class mf.Readback
local readback = {}

--- Whether the copy has arrived. It never waits.
---@return boolean
function readback:ready() return (has_arrived(Readback.pointer(self, "self"))) end

--- Waits until it has.
function readback:wait() wait_for(Readback.pointer(self, "self")) end

--- The copy as a `void *`, after waiting for it. It lasts until the readback is reused, freed or collected.
---@return ffi.cdata*
function readback:pointer()
  local own = Readback.pointer(self, "self")
  wait_for(own)
  if not (data_of[self] and is_at(own, data_of[self])) then data_of[self] = C.mf_readback_data(own) end
  return data_of[self]
end

--- The size of the copy.
---@return integer
function readback:bytes() return (size_of(Readback.pointer(self, "self"))) --[[@as integer]] end

Readback = objects.class {
  name = "readback",
  release = C.mf_readback_release,
  methods = readback,
  describe = function(own)
    return ("of %d bytes from %s"):format(size_of(own), contexts.name(C.mf_readback_context(own)))
  end,
}

local function read_again(x, previous, rows)
  check(C.mf_read_async(operands.settled(x, "x"), Readback.pointer(previous, "previous"), rows, report))
end

local function read_first(x, options)
  local source = operands.settled(x, "x")
  row_options(options)
  local made = Readback.adopt(C.mf_readback_create(C.mf_tensor_context(source), report))
  check(C.mf_read_async(source, Readback.pointer(made, "readback"), rows_of(options), report))
  return made
end

--- Starts to copy x to the host, into the memory of `previous` if that is given.
---@param x mf.Operand
---@param previous? mf.Readback
---@param options? mf.RowOptions
---@return mf.Readback readback `previous`, or a new one
function host_data.read_async(x, previous, options)
  if type(previous) == "table" and not given(options) then previous, options = nil, previous end
  if not given(previous) then return read_first(x, options) end
  read_again(x, previous, rows_of(options))
  return previous --[[@as mf.Readback]]
end

return call.define_all(host_data)
