-- Sharing memory with other libraries, through DLPack.
local ffi = require "ffi"
local C = require "moonfuse.library"
local addresses = require "moonfuse.addresses"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local contexts = require "moonfuse.contexts"
local errors = require "moonfuse.errors"
local operands = require "moonfuse.operands"

local check, report = errors.check, errors.report

local dlpack = {}

local LegacyPointer = ffi.typeof("struct DLManagedTensor *")
local DEVICE_NAME_BYTES = 24

local export_options, import_options = arguments.options("legacy"), arguments.options("legacy", "copy", "device")

--- Shares x's memory. The consumer owns the result, and must call its deleter once.
---@param x mf.Tensor
---@param options? { legacy: boolean? }
---@return ffi.cdata* managed a `DLManagedTensorVersioned *`, or with `legacy` a `DLManagedTensor *`
function dlpack.to_dlpack(x, options)
  local export = arguments.flag(export_options(options).legacy, "legacy") and C.mf_to_dlpack_legacy or C.mf_to_dlpack
  return (check(export(operands.handle(x, "x"), report)))
end

--- The current context if it is on the memory's device, and otherwise that device's own.
local function context_for(managed, is_legacy)
  local text = ffi.new("char[?]", DEVICE_NAME_BYTES)
  check(C.mf_dlpack_device(managed, is_legacy, text, DEVICE_NAME_BYTES, report))
  local name, current = ffi.string(text), contexts.current()
  return contexts.name(current) == name and current or contexts.named(name)
end

--- A tensor over another library's memory. If this succeeds, it owns `managed`.
---@param managed mf.Address a `DLManagedTensorVersioned *`, unless its C type or `legacy` says otherwise
---@param options? { legacy: boolean?, copy: boolean?, device: mf.Device? }
---@return mf.Tensor
function dlpack.from_dlpack(managed, options)
  local address, bytes = addresses.check(managed, "managed", true)
  if bytes < addresses.UNBOUNDED then arguments.reject("managed", managed, "a pointer, not an array") end
  options = import_options(options)
  local is_legacy = arguments.flag(options.legacy, "legacy") or ffi.istype(LegacyPointer, managed)
  local copy = arguments.flag(options.copy, "copy")
  local context = contexts.optional(options.device) or context_for(address, is_legacy)
  return call.result((is_legacy and C.mf_from_dlpack_legacy or C.mf_from_dlpack)(context, address, copy, report))
end

--- Whether x's memory is shared with another library.
---@param x mf.Tensor
---@return boolean
function dlpack.is_shared(x) return (C.mf_tensor_is_shared(operands.handle(x, "x"))) end

return call.define_all(dlpack)
