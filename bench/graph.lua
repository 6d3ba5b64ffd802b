-- Times a compiled frame of 20 small kernels, which is bound by launching them on a GPU. It prints the median seconds
-- of CALLS calls and a wait, and then the kernels and the graph launches in one call. It also saves the input and the
-- output for the peers.
--
-- usage: graph.lua CALLS SECONDS FOLDER
local median_seconds = require "median"
local mf = require "moonfuse"

local calls, seconds, folder = ...
calls, seconds = tonumber(calls), tonumber(seconds)

--- Sinkhorn's iteration. Each step needs all of the one before, so no two fuse.
local frame = mf.compile(function(x)
  for step = 1, 20 do x = x / x:sum(2 - step % 2, { keepdim = true }) end
  return x
end)

mf.random.seed(1)
local input = mf.random.uniform { 64, 64 }:eval()
local before = mf.stats()
local outputs = { frame(input) }
local after = mf.stats()
mf.save(folder .. "/input-01.npy", input)
mf.save(folder .. "/output-01.npy", outputs[1])

local function batch()
  for _ = 1, calls do frame:into(outputs, input) end
  mf.sync()
end

median_seconds(batch, seconds / 2) -- warms up
print(median_seconds(batch, seconds), after.launches - before.launches, after.graph_launches - before.graph_launches)
