-- Runs attention over one long head of 64, and its gradient, then prints the peak resident memory of the process
-- and the peak of tensor data on the device, in MiB.
--
-- usage: attention_memory.lua POSITIONS
local mf = require "moonfuse"
local resident = require "resident"

local shape = { tonumber((...)), 64 }
local inputs = mf.eval { mf.random.normal(shape), mf.random.normal(shape), mf.random.normal(shape) }
local total, gradients = mf.eval(mf.value_and_grad(function(p) return mf.nn.attention(unpack(p)):sum() end)(inputs))
-- Each query's weights add up to 1, and so each adds 1 to every column of the gradient by v.
local mean = gradients[3]:mean():item()
assert(total:isfinite():item() and math.abs(mean - 1) < 1e-3, "the weights did not add up")

print(resident.peak() / 1024, mf.stats().peak_bytes / 2 ^ 20)
