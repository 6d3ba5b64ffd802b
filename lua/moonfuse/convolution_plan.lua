-- mf.plan.conv2d: a convolution of buffers, in a workspace that the caller owns.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local buffers = require "moonfuse.buffers"
local call = require "moonfuse.call"
local contexts = require "moonfuse.contexts"
local dtypes = require "moonfuse.dtypes"
local errors = require "moonfuse.errors"
local objects = require "moonfuse.objects"
local streams = require "moonfuse.streams"
local windows = require "moonfuse.windows"

---@type any
local Description = ffi.typeof("mf_conv2d_description")

---@type mf.Class
local Plan

local function output_shape(pointer)
  local sizes, shape = C.mf_conv2d_plan_output_shape(pointer), {}
  for axis = 1, 4 do shape[axis] = tonumber(sizes[axis - 1]) end
  return shape
end

---@class mf.Conv2dPlan
local plan = {}

---@return integer bytes which may be 0
function plan:workspace_bytes()
  return tonumber(C.mf_conv2d_plan_workspace_bytes(Plan.pointer(self, "self"))) --[[@as integer]]
end

---@return integer[] shape [N,OH,OW,OC]
function plan:output_shape() return output_shape(Plan.pointer(self, "self")) end

local run_options = arguments.options("workspace", "stream")

---@param x mf.Buffer
---@param w mf.Buffer
---@param y mf.Buffer
---@param options? { workspace: mf.Buffer?, stream: mf.Stream? }
function plan:run(x, w, y, options)
  local pointer, checked = Plan.pointer(self, "self"), run_options(options)
  local workspace = arguments.given(checked.workspace) and buffers.pointer(checked.workspace, "workspace") or nil
  errors.check(C.mf_conv2d_plan_run(pointer, buffers.pointer(x, "x"), buffers.pointer(w, "w"),
    buffers.pointer(y, "y"), workspace, streams.optional(checked.stream), errors.report))
end

Plan = objects.class {
  name = "conv2d plan",
  release = C.mf_conv2d_plan_release,
  methods = plan,
  describe = function(pointer)
    local device = contexts.name(C.mf_conv2d_plan_context(pointer))
    return ("to [%s] on %s"):format(table.concat(output_shape(pointer), ", "), device)
  end,
}

local plan_options = arguments.options("input", "kernel", "stride", "padding", "dilation", "groups", "dtype", "device")

---@param options table
---@return mf.Conv2dPlan
local function conv2d(options)
  local checked, description = plan_options(options), Description()
  description.input, description.input_ndim = arguments.integers(checked.input, "input")
  description.kernel, description.kernel_ndim = arguments.integers(checked.kernel, "kernel")
  description.options = windows.options(checked, 1)
  description.groups = arguments.integer(checked.groups, "groups", 1)
  description.dtype = dtypes.optional(checked.dtype)
  local context = contexts.chosen(checked.device)
  return Plan.adopt(C.mf_conv2d_plan_create(context, description, errors.report))
end

return call.define("plan.conv2d", conv2d)
