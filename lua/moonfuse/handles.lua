-- Ownership of tensors. A handle is cdata that holds an `mf_tensor *`. A finalizer for each would cost more than
-- the operation that made it, so handles sit in a weak table, and a sweep releases the tensors of those that the
-- collector has cleared. A raw pointer therefore stays valid until the next sweep, whatever becomes of its handle.
--
-- A host's hook can raise an error at any instruction. Stores are ordered so that this at worst loses one tensor, and
-- never releases one twice.
local ffi = require "ffi"
local C = require "moonfuse.library"
local handover = require "moonfuse.handover"

local cast, istype = ffi.cast, ffi.istype

local handles = {}

---@class mf.Tensor
---@field _pointer mf.Pointer NULL once the tensor is released
---@field [any] any

---@type any
local Handle = ffi.typeof("struct { mf_tensor *_pointer; }")
---@type any
local PointerArray = ffi.typeof("mf_tensor *[?]")
local WEAK_VALUES = { __mode = "v" }

-- slots[i] is the handle, if it still lives, of pointers[i], for i from 1 to count.
local slots = setmetatable({}, WEAK_VALUES)
local count, capacity = 0, 1024
local pointers = PointerArray(capacity + 1)

-- Emptied by every collection. Only its length is read, since a copy of the entry on the stack would keep it.
local witness = setmetatable({ {} }, WEAK_VALUES)

-- Handles that were freed since the last sweep. A slot whose handle died would be released a second time.
local freed, freed_count = {}, 0
local LEAST_FREED_TO_SWEEP = 256

-- Tensors that a sweep has found dead. C releases many at once faster than one by one.
local DEAD_CAPACITY = 1024
local dead, dead_count = PointerArray(DEAD_CAPACITY), 0

local exempt = setmetatable({}, { __mode = "k" })

---@type fun(handle: mf.Tensor)?
local observer

handles.Handle = Handle

--- A list for C to write new tensors to.
handles.PointerArray = PointerArray

-- The ctype itself passes `istype` too, and compiling a field access on it can crash LuaJIT. A cast tells them
-- apart in code that compiles: it gives a handle's address, but a ctype's number.
local Address = ffi.typeof("const void *")
local CTYPE_AS_ADDRESS = cast(Address, Handle)

---@param value any
---@return boolean
function handles.is_tensor(value)
  return istype(Handle, value) and cast(Address, value) ~= CTYPE_AS_ADDRESS
end

local function grow()
  local larger_capacity = 2 * capacity
  local larger = PointerArray(larger_capacity + 1)
  if larger_capacity <= capacity then return end
  ffi.copy(larger, pointers, (count + 1) * ffi.sizeof("void *"))
  pointers = larger
  capacity = larger_capacity
end

--- Takes ownership of a tensor. It never sweeps.
---@param pointer mf.Pointer
---@return mf.Tensor
function handles.adopt(pointer)
  local handle = Handle(pointer)
  if count == capacity then grow() end
  local slot = count + 1
  slots[slot] = handle
  pointers[slot] = pointer
  count = slot
  if observer then observer(handle) end
  return handle
end

--- Sets the function that is given each new handle.
---@param f fun(handle: mf.Tensor)?
function handles.observe(f) observer = f end

--- Exempts a tensor from every scope.
---@param handle mf.Tensor
---@return mf.Tensor handle
function handles.keep(handle)
  exempt[handle] = true
  return handle
end

---@param handle mf.Tensor
---@return boolean
function handles.is_kept(handle) return exempt[handle] ~= nil end

--- Releases a tensor now, unless that has been done, and leaves its handle empty. No call may be using it.
---@param handle mf.Tensor
function handles.free(handle)
  local pointer = handle._pointer
  if pointer == nil then return end
  freed_count = freed_count + 1
  freed[freed_count] = handle
  handle._pointer = nil
  C.mf_tensor_release(pointer)
  if freed_count > LEAST_FREED_TO_SWEEP + count / 2 then witness[1] = nil end
end

--- Empties the handles of a context's tensors, and leaves those for the next sweep.
---@param context mf.Context
function handles.disown(context)
  for slot = 1, count do
    local handle = slots[slot]
    if handle and C.mf_tensor_context(handle._pointer) == context then
      handle._pointer = nil
      slots[slot] = nil
    end
  end
end

--- Whether the collector has run, or many handles were freed, since the last sweep.
---@return boolean
function handles.need_sweep() return #witness == 0 end

--- Lets the first `swept` of the freed handles die.
local function forget_freed(swept)
  for i = 1, freed_count do freed[i] = freed[i + swept] end
  freed_count = freed_count - swept
end

local function release_dead()
  handover.release_tensors(dead, dead_count)
  dead_count = 0
end

--- Releases the tensors whose handles were collected. A script's finalizer may append slots as it goes, but must
--- not start another sweep.
function handles.sweep()
  witness[1] = {}
  local slot, kept, freed_before = 1, 0, freed_count
  while slot <= count do
    local pointer, handle = pointers[slot], slots[slot]
    pointers[slot] = nil
    if not handle then
      if dead_count == DEAD_CAPACITY then release_dead() end
      dead[dead_count] = pointer
      dead_count = dead_count + 1
    elseif handle._pointer == nil then
      slots[slot] = nil
    else
      kept = kept + 1
      slots[slot] = nil
      slots[kept] = handle
      pointers[kept] = pointer
    end
    slot = slot + 1
  end
  count = kept
  release_dead()
  forget_freed(freed_before)
end

--- Releases every tensor. Handles that still live are left empty.
function handles.release_all()
  for slot = 1, count do
    local handle = slots[slot]
    if handle then handles.free(handle) else C.mf_tensor_release(pointers[slot]) end
  end
  count = 0
  release_dead()
end

return handles
