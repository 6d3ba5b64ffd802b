-- Saving tensors to files.
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local errors = require "moonfuse.errors"
local operands = require "moonfuse.operands"

local files = {}

--- Saves atomically, in the format of the path's extension.
---@param path string
---@param value mf.Operand
function files.save(path, value)
  errors.check(C.mf_save(arguments.string(path, "path"), operands.settled(value, "value"), errors.report))
end

return call.define_all(files)
