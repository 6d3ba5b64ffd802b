-- Seeded choices (SplitMix64), the same on every machine.
local bit = require "bit"

local Random = {}
Random.__index = Random

function Random.new(seed)
  return setmetatable({ state = 0ULL + seed }, Random)
end

--- From 0 up to, but not, 1.
function Random:fraction()
  self.state = self.state + 0x9e3779b97f4a7c15ULL
  local z = self.state
  z = bit.bxor(z, bit.rshift(z, 30)) * 0xbf58476d1ce4e5b9ULL
  z = bit.bxor(z, bit.rshift(z, 27)) * 0x94d049bb133111ebULL
  return tonumber(bit.rshift(bit.bxor(z, bit.rshift(z, 31)), 11)) / 2 ^ 53
end

--- Both bounds are included.
function Random:integer(low, high)
  return low + math.floor(self:fraction() * (high - low + 1))
end

function Random:chance(probability)
  return self:fraction() < probability
end

function Random:choice(list)
  return list[self:integer(1, #list)]
end

--- A string key of `weights`, as likely as its value. A value that is not a number weighs 1.
function Random:key(weights)
  local function weight(key) return type(weights[key]) == "number" and weights[key] or 1 end
  local keys, total = {}, 0
  for key in pairs(weights) do keys[#keys + 1] = key end
  table.sort(keys)
  for _, key in ipairs(keys) do total = total + weight(key) end
  local point = self:fraction() * total
  for _, key in ipairs(keys) do
    point = point - weight(key)
    if point < 0 then return key end
  end
  return keys[#keys]
end

function Random:permutation(count)
  local order = {}
  for i = 1, count do table.insert(order, self:integer(1, i), i) end
  return order
end

return Random
