-- The FFI namespace of libmoonfuse, declared from moonfuse.h.
local ffi = require "ffi"

-- Declarations last as long as the Lua state, and repeating them throws.
if not pcall(ffi.typeof, "mf_error") then ffi.cdef((require "moonfuse.declarations")) end

---@alias mf.Pointer any a raw `mf_tensor *`, which keeps nothing alive
---@alias mf.Context any a raw `mf_context *`
---@alias mf.Array any an FFI array, counted from 0
---@alias mf.Integer number|ffi.cdata* a whole number, or 64-bit cdata

-- Empty if the library is part of the program.
local path = require "moonfuse.library_path"

---@type table<string, any>
local C = path == "" and ffi.C or ffi.load(path)

return C
