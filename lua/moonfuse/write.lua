-- Operations that change their tensor and return it.
local C = require "moonfuse.library"
local call = require "moonfuse.call"
local errors = require "moonfuse.errors"
local operands = require "moonfuse.operands"

local check, report = errors.check, errors.report

local write = {}

local function target_and_value(x, value)
  local target = operands.handle(x, "x")
  return target, operands.beside(target, value, "value")
end

---@param x mf.Tensor
---@param value mf.Operand
function write.assign_(x, value)
  local target, source = target_and_value(x, value)
  check(C.mf_assign(target, source, report))
  return x
end

---@param x mf.Tensor
---@param value mf.Operand of one element
function write.fill_(x, value)
  local target, source = target_and_value(x, value)
  check(C.mf_fill(target, source, report))
  return x
end

---@return fun(x: mf.Tensor, value: mf.Operand): mf.Tensor
local function update(op)
  return function(x, value)
    local target, source = target_and_value(x, value)
    check(C.mf_update(op, target, source, report))
    return x
  end
end

write.add_ = update(C.MF_ADD)
write.sub_ = update(C.MF_SUB)
write.mul_ = update(C.MF_MUL)
write.div_ = update(C.MF_DIV)

return call.define_all(write)
