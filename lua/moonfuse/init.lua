-- Moonfuse: tensors whose expressions run as fused, compiled kernels on a CPU or a CUDA GPU.
local ffi = require "ffi"
local C = require "moonfuse.library"
local busy = require "moonfuse.busy"
local call = require "moonfuse.call"
local contexts = require "moonfuse.contexts"
local errors = require "moonfuse.errors"
local evaluate = require "moonfuse.evaluate"
local handles = require "moonfuse.handles"
local monitor = require "moonfuse.monitor"
local operands = require "moonfuse.operands"
local operators = require "moonfuse.operators"
local random = require "moonfuse.random"

--- A function of a module that is loaded at its first call. Code that a script never uses then slows neither its start
--- nor each collection.
---@param op string the public name, which ends in the module's name for it
local function deferred(module, op)
  local loaded
  return function(...)
    loaded = loaded or call.run(op, require, "moonfuse." .. module)[op:match("[^.]+$")]
    return loaded(...)
  end
end

---@type table<string, any>
local mf = {
  version = ffi.string(C.mf_version()),
  errors = errors.descriptions,
  is_error = call.define("is_error", errors.is_error),
  is_tensor = call.define("is_tensor", handles.is_tensor),
  random = random.functions,
  fft = require "moonfuse.fft",
  nn = require "moonfuse.nn",
  optim = { sgd = deferred("optim", "sgd"), adam = deferred("optim", "adam") },
  plan = {
    matmul = deferred("plans", "plan.matmul"),
    fft = deferred("plans", "plan.fft"),
    conv2d = deferred("plans", "plan.conv2d"),
  },
  kernel = deferred("kernels", "kernel"),
  compile = deferred("compile", "compile"),
  profile = deferred("profile", "profile"),
  variable = require("moonfuse.variables").variable,
}

-- Functions whose first argument is not a tensor.
local NOT_METHODS = {
  grad = true, value_and_grad = true, from_pointer = true, from_dlpack = true,
  tensor = true, zeros = true, ones = true, full = true, eye = true, range = true, linspace = true,
  concat = true, stack = true, einsum = true, sync = true, timeit = true, scope = true,
}

local methods = {}

for _, group in ipairs {
  require "moonfuse.create",
  require "moonfuse.inspect",
  require "moonfuse.elementwise",
  require "moonfuse.reduce",
  require "moonfuse.order",
  require "moonfuse.move",
  require "moonfuse.index",
  require "moonfuse.write",
  require "moonfuse.products",
  require "moonfuse.softmax",
  require "moonfuse.scopes",
  require "moonfuse.gradients",
  require "moonfuse.host_data",
  require "moonfuse.dlpack",
  evaluate,
} do
  for name, operation in pairs(group) do
    mf[name] = operation
    if not NOT_METHODS[name] then methods[name] = operation end
  end
end

for _, group in ipairs { require "moonfuse.runtime", require "moonfuse.context_objects", (require "moonfuse.files") } do
  for name, operation in pairs(group) do mf[name] = operation end
end

mf.plot, mf.progress = require("moonfuse.plot").plot, require("moonfuse.plot").progress

for _, module in ipairs { require "moonfuse.buffers", (require "moonfuse.streams") } do
  for name, operation in pairs(module.functions) do mf[name] = operation end
end

ffi.metatype(handles.Handle, operators.metatable(methods))

-- Finalizers run newest first, so this one runs before the library's namespace is unloaded.
local sentinel = newproxy(true)
getmetatable(sentinel).__gc = function()
  call.close()
  busy.catch_up()
  operands.release_since(0)
  handles.release_all()
  random.release_generator()
  contexts.release_all()
  monitor.release()
end

debug.getregistry()[sentinel] = true

return mf
