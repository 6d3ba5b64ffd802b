-- Prints the description of the device, which says "simulated" if it is. The Lua interface has no call for it.
local C = require "moonfuse.library"
local contexts = require "moonfuse.contexts"
local ffi = require "ffi"

print(ffi.string(C.mf_context_description(contexts.current())))
