-- Puts wrong values into the places of a good call: its arguments, their entries and its options.
local codes = require "support.codes"
local manners = require "support.wrong.manners"
local public = require "support.public"
local samples = require "support.wrong.samples"

local sweep = {}

local function pack(...) return { n = select("#", ...), ... } end

local function is_container(value) return type(value) == "table" and not debug.getmetatable(value) end

local function add_places(places, path, value, options)
  places[#places + 1] = path
  if not is_container(value) then return end
  local keys = {}
  for _, key in ipairs(options) do keys[key] = true end
  for key in pairs(value) do keys[key] = type(key) == "string" or nil end
  keys = public.sorted_keys(keys)
  keys[#keys + 1] = #value > 0 and #value or nil
  for _, key in ipairs(keys) do
    local inner = { unpack(path) }
    inner[#inner + 1] = key
    add_places(places, inner, value[key], {})
  end
end

--- The path to each place of a sample: a position, then keys. Of a list, only the last entry is a place.
function sweep.places(f, sample)
  local arguments, places = pack(sample.make()), {}
  for position = 1, arguments.n do
    add_places(places, { position }, arguments[position], samples.options(f, sample, position))
  end
  return places
end

--- A change is `{path=, value=}`. One whose place an earlier change took away is left out.
local function apply(arguments, change)
  local container, path = arguments, change.path
  for i = 1, #path - 1 do
    container = container[path[i]]
    if not is_container(container) then return end
  end
  container[path[#path]] = change.value.make()
  arguments.n = math.max(arguments.n, path[1])
end

local function describe(sample, changes)
  local words = {}
  for i, change in ipairs(changes) do words[i] = table.concat(change.path, ".") .. " = " .. change.value.source end
  return ("(%s) with %s"):format(sample.source, table.concat(words, " and "))
end

local function flaw_of(err, op)
  return codes.flaw(err) or err.code == "INTERNAL" and "it blames Moonfuse"
    or op and err.fields.op:match("[%w_]+$") ~= op and err.fields.op ~= "eval" and "it names another call"
end

--- Makes the changed call, which must give a result or an error table. `target` is `{f=, sample=}`, perhaps with the
--- `op` that its errors name and an `excuse(err)` for others.
function sweep.attempt(manner, target, changes)
  -- In a coroutine of its own, an error's traceback is short and cheap.
  local succeeded, err = coroutine.resume(coroutine.create(manner), target.f, function()
    local arguments = pack(target.sample.make())
    for _, change in ipairs(changes) do apply(arguments, change) end
    return arguments
  end)
  if succeeded or target.excuse and target.excuse(err) then return end
  local flaw = flaw_of(err, (manner == manners.lazily or manner == manners.evaluated) and target.op)
  if flaw then error(("%s raised %s, and %s"):format(describe(target.sample, changes), tostring(err), flaw), 0) end
end

local function pick(list) return list[math.random(#list)] end

--- From `least` to `most` changes.
function sweep.draw(places, values, least, most)
  local changes = {}
  for i = 1, math.random(least, most) do changes[i] = { path = pick(places), value = pick(values) } end
  return changes
end

return sweep
