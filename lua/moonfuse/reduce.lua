-- Reductions, one for each that C names.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local contents = require "moonfuse.contents"
local dtypes = require "moonfuse.dtypes"
local errors = require "moonfuse.errors"
local operands = require "moonfuse.operands"
local sizes = require "moonfuse.sizes"

local given = arguments.given

---@class mf.ReduceOptions
---@field keepdim? boolean
---@field dtype? mf.Dtype
---@field promote? boolean
---@field ddof? number for `var` and `std`
---@field p? number for `norm`

---@type any
local ReduceOptions = ffi.typeof("mf_reduce_options")

local EXTRA_OPTION = { var = "ddof", std = "ddof", norm = "p" }

-- With no arguments these give a Lua boolean, since `if x:any()` would take any tensor for true. In a trace
-- they cannot.
local GIVES_BOOLEAN = { any = true, all = true }

local function to_struct(options)
  local struct = ReduceOptions()
  struct.keepdim = arguments.flag(options.keepdim, "keepdim")
  struct.promote = arguments.flag(options.promote, "promote")
  struct.dtype = dtypes.optional(options.dtype)
  struct.ddof = arguments.number(options.ddof, "ddof", 0)
  struct.p = arguments.number(options.p, "p", 2)
  return struct
end

---@return fun(x: mf.Operand, axes?: mf.Integer|mf.Integer[], options?: mf.ReduceOptions): any
local function reduction(op, name)
  local checked_options = arguments.options("keepdim", "dtype", "promote", EXTRA_OPTION[name])
  return function(x, axes, options)
    axes, options = arguments.shift_options(axes, options, true)
    local source = operands.one(x, "x")
    local list, count = arguments.axes(axes, "axes")
    local struct = given(options) and to_struct(checked_options(options)) or nil
    local pointer = C.mf_reduce(op, source, list, count, struct, errors.report)
    if GIVES_BOOLEAN[name] and not (list or struct or sizes.current()) then
      return contents.only_element(operands.temporary(pointer))
    end
    return call.result(pointer)
  end
end

---@type table<string, function>
local reduce = {}
for op = 0, C.MF_REDUCTION_COUNT - 1 do
  local name = ffi.string(C.mf_reduction_name(op))
  reduce[name] = reduction(op, name)
end

return call.define_all(reduce)
