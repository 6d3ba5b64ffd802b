-- Objects other than tensors that own something in C. They are few, so each is a userdata with a finalizer. The
-- arguments of a call stay alive until it ends, and so do the pointers taken from them.
local arguments = require "moonfuse.arguments"
local busy = require "moonfuse.busy"
local call = require "moonfuse.call"
local errors = require "moonfuse.errors"

local objects = {}

---@class mf.ClassDefinition
---@field name string as messages call it
---@field release fun(pointer: any) the function of C that gives one up
---@field methods table<string, function> bodies for `call.define`; `free` is added
---@field describe fun(pointer: any): string what `tostring` shows after the name
---@field length? fun(object: any): integer the body of `#`

---@class mf.Class
---@field adopt fun(pointer: any): any takes over what C returned, or throws its failure
---@field is fun(value: any): boolean
---@field pointer fun(value: any, param: string): any that of an argument, which must be a live object of the class

---@param definition mf.ClassDefinition
---@return mf.Class
function objects.class(definition)
  local name, release = definition.name, definition.release
  local expected = (name:find("^[aeiouF]") and "an " or "a ") .. name
  -- False once the object is freed. A weak key lasts until its finalizer has run.
  local pointers = setmetatable({}, { __mode = "k" })
  local prototype = newproxy(true)
  local class = {}

  function class.is(value) return type(value) == "userdata" and type(pointers[value]) ~= "nil" end

  function class.pointer(value, param)
    if not class.is(value) then arguments.reject(param, value, expected) end
    local pointer = pointers[value]
    if not pointer then errors.fail("USE_AFTER_FREE", {}, ("%s is %s that has been freed"):format(param, expected)) end
    return pointer
  end

  function class.adopt(pointer)
    errors.check(pointer)
    local object = newproxy(prototype)
    pointers[object] = pointer
    return object
  end

  local function free(object)
    local pointer = pointers[object]
    if not pointer then return end
    pointers[object] = false
    release(pointer)
  end

  -- Even its own finalizer must wait, since a script's finalizer may have brought the object back.
  local function free_when_idle(object) busy.when_idle(free, object) end

  local methods = call.define_all(definition.methods)
  methods.free = call.define("free", function(object)
    if not class.is(object) then arguments.reject("self", object, expected) end
    free_when_idle(object)
  end)

  local metatable = getmetatable(prototype)
  metatable.__index, metatable.__gc, metatable.in_words = methods, free_when_idle, expected
  metatable.__concat = function(a, b) return tostring(a) .. tostring(b) end
  metatable.__tostring = function(object)
    return call.run("tostring", function()
      local pointer = pointers[object]
      return ("%s %s"):format(name, pointer and definition.describe(pointer) or "(freed)")
    end)
  end
  metatable.__newindex = function(_, key)
    call.run("newindex", arguments.reject, "key", key, "absent", expected .. " has no fields or elements to assign")
  end
  if definition.length then
    metatable.__len = function(object) return call.run("len", definition.length, object) end
    metatable.methods = methods -- for the prompt, which calls no `__index`
    -- What has a length invites indexing, and nil would pass for an element.
    metatable.__index = function(_, key)
      if type(key) == "string" then return methods[key] end
      call.run("index", arguments.reject, "key", key, "the name of a method",
        expected .. " cannot be indexed; use :read() or :tensor()")
    end
  end
  return class
end

return objects
