-- The names of dtypes, as C declares them.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"

local dtypes = {}

---@alias mf.Dtype "bool"|"u8"|"u16"|"u32"|"u64"|"i8"|"i16"|"i32"|"i64"|"f16"|"bf16"|"f32"|"f64"|"c64"|"c128"

---@type mf.Dtype[]
local names = {}
for dtype = 0, C.MF_DTYPE_COUNT - 1 do names[dtype + 1] = ffi.string(C.mf_dtype_name(dtype)) end

--- The `mf_dtype` of a name.
dtypes.required = arguments.choice("dtype", names)

--- Likewise, with nil leaving the choice to C.
dtypes.optional = arguments.choice("dtype", names, C.MF_DEFAULT_DTYPE)

---@param pointer mf.Pointer
---@return mf.Dtype
function dtypes.name_of(pointer) return names[tonumber(C.mf_tensor_dtype(pointer)) + 1] end

return dtypes
