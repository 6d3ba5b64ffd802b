-- mf.optim. C holds an optimiser's state and takes its steps; this matches trees of tensors to its flat lists.
local ffi = require "ffi"
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local collector = require "moonfuse.collector"
local errors = require "moonfuse.errors"
local handles = require "moonfuse.handles"
local objects = require "moonfuse.objects"
local operands = require "moonfuse.operands"
local trees = require "moonfuse.trees"

local check, given, number, report = errors.check, arguments.given, arguments.number, errors.report

--- What an optimiser knows beside its pointer. It is the object's environment, so it may refer to the object.
---@class mf.OptimizerRecord
---@field params mf.Tree
---@field paths mf.TreePath[][] for each distinct tensor, every path that leads to it
---@field moments string[] the state's keys beside "step"

---@class mf.Optimizer
---@field [any] any
local methods = {}

---@type mf.Class
local Optimizer

---@return mf.Pointer, mf.OptimizerRecord
local function open(self) return Optimizer.pointer(self, "self"), debug.getfenv(self) end

--- A path as a file names it.
local function dotted(root, path) return #path == 0 and root or root .. "." .. table.concat(path, ".") end

local function reject_missing(param, name)
  arguments.reject(param, nil, "a tensor at " .. name, ("there is no tensor at %s"):format(name))
end

local function parameter_pointers(record)
  local pointers = handles.PointerArray(#record.paths)
  for i, paths in ipairs(record.paths) do
    local tensor = trees.at(record.params, paths[1])
    if not handles.is_tensor(tensor) then reject_missing("params", dotted("params", paths[1])) end
    pointers[i - 1] = operands.handle(tensor, "params")
  end
  return pointers
end

--- A tensor that stands at several paths gets the sum of their gradients.
local function gradient_at(paths, grads, parameter)
  local sum
  for _, path in ipairs(paths) do
    local value = trees.at(grads, path)
    if not given(value) then reject_missing("grads", dotted("grads", path)) end
    local term = operands.beside(parameter, value, "grads")
    sum = sum and operands.temporary(C.mf_binary(C.MF_ADD, sum, term, report)) or term
  end
  return sum
end

local step_options = arguments.options("lr")

--- Writes the parameters' next values.
---@param grads mf.Tree with the structure of the parameters
---@param options? { lr: number|mf.Tensor|nil } for this step alone
function methods:step(grads, options)
  local pointer, record = open(self)
  local lr = step_options(options).lr
  local params, count = parameter_pointers(record), #record.paths
  local gradients = operands.PointerArray(count)
  for i, paths in ipairs(record.paths) do gradients[i - 1] = gradient_at(paths, grads, params[i - 1]) end
  if given(lr) then lr = operands.beside(params[0], handles.is_tensor(lr) and lr or number(lr, "lr"), "lr") end
  check(C.mf_optimizer_step(pointer, params, gradients, count, lr, report))
end

--- Calls `visit` with each place in C's list of the state, and the keys that lead to it in a script's table.
local function each_state(record, visit)
  visit(0, "step", {})
  for moment, name in ipairs(record.moments) do
    for i, paths in ipairs(record.paths) do visit((moment - 1) * #record.paths + i, name, paths[1]) end
  end
end

--- The step count and the moments, as a nested table of tensors that later steps leave alone.
---@return table
function methods:state()
  local pointer, record = open(self)
  local state = {}
  each_state(record, function(place, name, path)
    local container, key = state, name
    for _, inner in ipairs(path) do
      container[key] = container[key] or {}
      container, key = container[key], inner
    end
    container[key] = call.result(C.mf_copy(C.mf_optimizer_state(pointer, place), report))
  end)
  return state
end

--- Takes up what `state` gave. Entries are matched by their dotted names, so a file may have nested them otherwise.
---@param state table
function methods:load_state(state)
  local pointer, record = open(self)
  local by_name = {}
  if type(state) ~= "table" then arguments.reject("state", state, "a table") end
  trees.map(state, "state", function(tensor, path) by_name[table.concat(path, ".")] = tensor end)
  local count = C.mf_optimizer_state_count(pointer)
  local pointers = operands.PointerArray(count)
  each_state(record, function(place, root, path)
    local name = dotted(root, path)
    if not by_name[name] then reject_missing("state", name) end
    pointers[place], by_name[name] = operands.handle(by_name[name], "state"), nil
  end)
  local surplus = next(by_name)
  if surplus then
    arguments.reject("state", surplus, "the state of this optimiser", "this optimiser has no state at " .. surplus)
  end
  check(C.mf_optimizer_load_state(pointer, pointers, count, report))
end

Optimizer = objects.class {
  name = "optimizer",
  release = function(pointer)
    C.mf_optimizer_release(pointer)
    collector.expect_more_garbage()
  end,
  methods = methods,
  describe = function(pointer) return ("with %d tensors of state"):format(C.mf_optimizer_state_count(pointer)) end,
}

local function distinct_paths(params)
  local all, by_tensor = {}, {}
  trees.map(params, "params", function(tensor, path)
    if not by_tensor[tensor] then
      by_tensor[tensor] = {}
      all[#all + 1] = by_tensor[tensor]
    end
    table.insert(by_tensor[tensor], { unpack(path) })
  end)
  return all
end

local function create(params, settings, moments)
  if not trees.first(params, "params") then
    arguments.reject("params", params, "a tensor or a table that holds tensors")
  end
  local record = { params = params, paths = distinct_paths(params), moments = moments }
  local optimizer = Optimizer.adopt(C.mf_optimizer_create(settings, parameter_pointers(record), #record.paths, report))
  trees.map(params, "params", handles.keep)
  return debug.setfenv(optimizer, record)
end

local DEFAULT_LR, DEFAULT_BETAS, DEFAULT_EPS = 1e-3, { 0.9, 0.999 }, 1e-8

---@return any
local function common_settings(kind, options)
  return ffi.new("mf_optimizer_options", {
    kind = kind,
    lr = number(options.lr, "lr", DEFAULT_LR),
    weight_decay = number(options.weight_decay, "weight_decay", 0),
  })
end

local optim = {}

local sgd_options = arguments.options("lr", "momentum", "nesterov", "weight_decay")

---@param params mf.Tree
---@param options? { lr: number?, momentum: number?, nesterov: boolean?, weight_decay: number? }
---@return mf.Optimizer
function optim.sgd(params, options)
  options = sgd_options(options)
  local settings = common_settings(C.MF_SGD, options)
  settings.momentum = number(options.momentum, "momentum", 0)
  settings.nesterov = arguments.flag(options.nesterov, "nesterov")
  return create(params, settings, settings.momentum ~= 0 and { "velocity" } or {})
end

local adam_options = arguments.options("lr", "betas", "eps", "weight_decay", "decoupled_weight_decay")

---@param params mf.Tree
---@param options? { lr: number?, betas: number[]?, eps: number?, weight_decay: number?, [string]: any }
---@return mf.Optimizer
function optim.adam(params, options)
  options = adam_options(options)
  local settings, betas = common_settings(C.MF_ADAM, options), DEFAULT_BETAS
  if given(options.betas) then betas = options.betas end
  if arguments.length(betas, "betas", "two numbers") ~= 2 then arguments.reject("betas", betas, "two numbers") end
  settings.betas[0], settings.betas[1] = number(betas[1], "betas"), number(betas[2], "betas")
  settings.eps = number(options.eps, "eps", DEFAULT_EPS)
  settings.decoupled_weight_decay = arguments.flag(options.decoupled_weight_decay, "decoupled_weight_decay")
  return create(params, settings, { "first_moment", "second_moment" })
end

return call.define_all(optim)
