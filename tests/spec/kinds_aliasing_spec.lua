-- Every operation with its result in the memory of an operand, by each way that a script can bring that about.
local catalogue = require "support.catalogue"
local mf = require "moonfuse"

-- A tensor with memory of its own.
local function private(x) return mf.eval(x * 1) end

local function fits(result, x)
  return result:dtype() == x:dtype() and table.concat(result:shape(), " ") == table.concat(x:shape(), " ")
end

-- Where the result cannot take the operand's place, it is only computed.
local function where_it_fits(write)
  return function(case, x, y)
    local result = case.run(x, y)
    return fits(result, x) and write(case, x, y) or result
  end
end

local function twice(i, j) return catalogue.ordinary(i, j, 1) end

local WAYS = {
  { "operands are freed before it runs", is_sample = true, run = function(case, x, y)
    x, y = private(x), private(y)
    local result = case.run(x, y):copy()
    x:free()
    y:free()
    return result:eval()
  end },
  { "operands are one tensor, which is assigned", element = twice, run = where_it_fits(function(case, x)
    x = private(x)
    return x:assign_(case.run(x, x)):eval()
  end) },
  { "result is written over part of an operand, a row further on", run = where_it_fits(function(case, x, y)
    local room = private(mf.concat { x, mf.zeros({ 4 * #x, x:size(2) }) })
    room[{ { 2, #x + 1 } }] = case.run(room:slice(1, 1, #x), y)
    return room:eval():slice(1, 2, #x + 1)
  end) },
  { "operand is shared through DLPack, and assigned", run = where_it_fits(function(case, x, y)
    local shared = mf.from_dlpack(private(x):to_dlpack())
    return shared:assign_(case.run(shared, y)) * 1
  end) },
  { "compiled call goes into an operand", is_sample = true, run = where_it_fits(function(case, x, y)
    if case.name == "to" then return nil end -- a trace has one device
    local compiled, target = mf.compile(function(a, b) return case.run(a, b) end), private(x)
    compiled:into({ target }, target, y)
    compiled:reset()
    return target
  end) },
}

-- It is square, so that products and transposes fit, and its rows end within a vector.
local SHAPE = { 37, 37 }

for _, family in ipairs(catalogue.families) do
  -- Of the libraries, only the transforms destroy their input.
  local cases = catalogue.select(family, function(case)
    return catalogue.is_wide or case.is_sample or family == "transforms"
  end)
  describe(family .. " match their definitions when the", function()
    for _, way in ipairs(#cases > 0 and WAYS or {}) do
      if catalogue.is_wide or way.is_sample then
        it(way[1], function() catalogue.check(cases, { shape = SHAPE, element = way.element, run = way.run }) end)
      end
    end
  end)
end
