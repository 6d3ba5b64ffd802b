-- Fills a tensor in a Lua loop, each part from the part before, and prints the median seconds at two lengths.
--
-- usage: filling.lua elements|rows N SECONDS
local median_seconds = require "median"
local mf = require "moonfuse"

local kind, n, seconds = ...
local ROW_LENGTH = 256

local function fill(length)
  local x = kind == "rows" and mf.zeros(length, ROW_LENGTH) or mf.zeros(length)
  x[1] = 1
  for i = 2, length do x[i] = x[i - 1] + 1 end
  assert(x[{ { length } }]:min():item() == length, "the steps did not add up")
end

local function measure(length)
  return median_seconds(function() fill(length) end, tonumber(seconds))
end

print(measure(tonumber(n)), measure(10 * n))
