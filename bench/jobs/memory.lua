-- Steps a 16 MiB tensor without ever calling the collector, then prints the peak resident memory of the process
-- and the peak of tensor data on the device, in MiB.
--
-- usage: memory.lua STEPS
local mf = require "moonfuse"
local resident = require "resident"

local steps = tonumber((...))
local u = mf.zeros(2048, 2048)
for _ = 1, steps do u = (u + 1):eval() end
assert(u:min():item() == steps and u:max():item() == steps, "the steps did not add up")

print(resident.peak() / 1024, mf.stats().peak_bytes / 2 ^ 20)
