-- Does a job whose size is N, and prints its seconds and the KiB of memory that it added at its peak.
--
-- usage: growth.lua KIND N SECONDS
local median_seconds = require "median"
local mf = require "moonfuse"
local resident = require "resident"

local kind, size, seconds = ...
local SMALL = 16

local a, b = mf.eval(mf.full({ SMALL }, 0.5), mf.ones(SMALL))

--- It tends to 2.
local function recurrence(x, length)
  for _ = 1, length / 2 do x = x * a + b end
  return x
end

local function check(value, expected) assert(math.abs(value / expected - 1) < 1e-3, "the job gave a wrong result") end

local JOBS = {}

function JOBS.elements(n)
  local x = mf.ones(n):eval()
  check(((x * 2 + 1):eval() * x):sum():item(), 3 * n)
end

function JOBS.graph(n) check(recurrence(a, n)[1], 2) end

function JOBS.gradient(n)
  check(mf.grad(function(y)
    local x = a
    for _ = 1, n / 2 do x = x * a + y end
    return x:sum()
  end)(b)[1], 2)
end

function JOBS.trace(n) check(mf.compile(function(x) return recurrence(x, n) end)(a)[1], 2) end

function JOBS.captured(n)
  local captured = {}
  for i = 1, n do captured[i] = (b * 2):eval() end
  check(mf.compile(function(x)
    for i = 1, n do x = x + captured[i] end
    return x
  end)(b)[1], 2 * n + 1)
end

function JOBS.tensors(n)
  local live = {}
  for i = 1, n do live[i] = (b * i):eval() end
  for i = 1, n do check((live[i] + b)[1], i + 1) end
end

local OPERATIONS = { mf.add, mf.sub, mf.mul, mf.div, mf.maximum }
local DIGITS, USES = 6, 10
local kernels_made = 0

--- The digits of a number choose the operations, so each number is another kernel.
local function run_kernel(number)
  local x = b
  for _ = 1, DIGITS do
    x, number = OPERATIONS[number % #OPERATIONS + 1](x, a), math.floor(number / #OPERATIONS)
  end
  x:eval()
end

function JOBS.kernels(n)
  local before = mf.stats().kernels
  for _ = 1, USES do
    for number = kernels_made, kernels_made + n - 1 do run_kernel(number) end
  end
  kernels_made = kernels_made + n
  assert(mf.stats().kernels - before >= n, "the kernels were not distinct")
end

local job, n = JOBS[kind], tonumber(size)
job(kind == "kernels" and 1 or 100) -- loads the code, which is no part of the job
collectgarbage()
local resident_before, data_before, start = resident.peak(), mf.stats().peak_bytes, mf.clock()
job(n)
mf.sync()
local time, kib = mf.clock() - start, resident.peak() - resident_before
if mf.device() ~= "cpu" then kib = kib + (mf.stats().peak_bytes - data_before) / 1024 end
-- Only the first run finds the caches of kernels empty.
if kind ~= "kernels" then time = median_seconds(function() job(n) end, tonumber(seconds)) end
print(time, kib)
