-- DLPack's structs, for specs that play the other library.
local ffi = require "ffi"

local dlpack = {}

local Managed = ffi.typeof [[struct {
  uint32_t major, minor;
  void *manager;
  void (*deleter)(void *self);
  uint64_t flags;
  struct {
    void *data;
    int32_t device_type, device_id, ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
  } tensor;
}]]
local Pointer = ffi.typeof("$ *", Managed)
local LegacyPointer = ffi.typeof "struct { uint64_t tensor[6]; void *manager; void (*deleter)(void *self); } *"

-- A tensor reads its struct when it is released, which may be as the state closes. So these are never freed.
local offered = {}
debug.getregistry()[offered] = true

--- The members of what `to_dlpack` returned.
function dlpack.view(managed) return ffi.cast(Pointer, managed) end

--- Calls the deleter of what `to_dlpack` returned, as its consumer must.
function dlpack.release(managed)
  ffi.cast(ffi.istype("struct DLManagedTensor *", managed) and LegacyPointer or Pointer, managed).deleter(managed)
end

--- A struct with no deleter, for part of the memory of `whole`. `layout` is `{shape=, strides=, offset=, flags=}`.
function dlpack.offer(whole, layout)
  local managed, shape = Managed(), ffi.new("int64_t[16]", layout.shape)
  local strides = layout.strides and ffi.new("int64_t[16]", layout.strides)
  offered[#offered + 1] = { managed, shape, strides }
  managed.major, managed.flags, managed.tensor = 1, layout.flags or 0, whole.tensor
  local tensor = managed.tensor
  tensor.ndim, tensor.shape, tensor.strides, tensor.byte_offset = #layout.shape, shape, strides, layout.offset or 0
  return dlpack.view(managed)
end

return dlpack
