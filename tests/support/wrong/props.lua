-- The names that samples and wrong values are written with. Reading one makes a new tensor or object, since a call
-- may write or free what it is given.
local dlpack = require "support.dlpack"
local ffi = require "ffi"
local mf = require "moonfuse"
local public = require "support.public"
local values = require "support.values"

local props = {}

local function throw() error("a metamethod of an argument ran") end

local TRAPS = { __index = throw, __eq = throw, __lt = throw, __len = throw, __tostring = throw, __concat = throw }

local function memoized(make)
  return setmetatable({}, { __index = function(made, key)
    made[key] = make(key)
    return made[key]
  end })
end

local function on(device, kind)
  if kind == "tensor" then return mf.tensor({ { 1, 2 }, { 3, 4 } }, { device = device }) end
  return kind == "context" and device or public.objects[kind](device)
end

local names = { mf = mf, ffi = ffi, TRAPS = TRAPS, lookalike = values.lookalike, n = mf.variable("n", 0, 8) }
props.names = names

names.Trap = ffi.metatype("struct { int trap; }", TRAPS)

--- Objects by kind: freed; of a context that has closed; of another that is open; and ones that no call has freed.
names.freed = memoized(function(kind)
  local object = on(nil, kind)
  object:free()
  return object
end)

names.closed = memoized(function(kind)
  local context = mf.context()
  local object = on(context, kind)
  context:close()
  return object
end)

--- Replaces the objects that a call may have freed or closed.
function props.renew()
  names.foreign = memoized(function(kind) return on(mf.context(), kind) end)
  names.live = memoized(function(kind) return public.objects[kind]() end)
end
props.renew()

--- What a compiled function was given for a tensor and for a number, kept after its trace.
names.leaked = memoized(function(kind)
  local kept
  mf.compile(function(x, k) kept = kind == "tensor" and x or k end):prepare(mf.ones(2, 2), 1)
  return kept
end)

function names.typed(dtype) return mf.tensor({ { 1, 1 }, { 1, 1 } }, { dtype = dtype }) end

--- A list that holds itself under both keys.
function names.cyclic(first, second)
  local list = {}
  list[first], list[second] = list, list
  return list
end

--- `leaf`, within lists that each hold the next `width` times.
function names.nested(depth, width, leaf)
  for _ = 1, depth do
    local list = {}
    for i = 1, width do list[i] = leaf end
    leaf = list
  end
  return leaf
end

function names.total(params) return mf.sum(type(params) == "table" and rawget(params, "w") or params) end

function names.nothing() end

local function counting(...)
  local shape = { ... }
  return function() return mf.tensor(values.generate(shape, function(i) return i end)) end
end

local MAKERS = {
  x = counting(2, 2), v = counting(2), one = counting(), image = counting(2, 3, 3, 2), filter = counting(2, 2, 2, 1),
  pointwise = counting(1, 1, 2, 1), offsets = counting(2, 2, 2, 8),
  mask = function() return mf.tensor { { true, false }, { false, true } } end,
  indices = function() return mf.tensor({ { 1, 2 }, { 2, 1 } }, { dtype = "i64" }) end,
  memory = function() return ffi.new("float[4]") end,
  offer = function()
    local empty = dlpack.view(mf.ones(0):to_dlpack())
    local offer = dlpack.offer(empty, { shape = { 0 } })
    empty.deleter(empty)
    return offer
  end,
}

local environment = setmetatable({}, { __index = function(_, name)
  local make = MAKERS[name] or public.objects[name]
  if make then return make() end
  return names[name] or _G[name]
end })

--- A function that gives the values of a list of expressions.
function props.compile(source) return setfenv(assert(loadstring("return " .. source)), environment) end

return props
