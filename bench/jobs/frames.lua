-- Runs the LÖVE example's simulation as an engine would: an interpreted loop copies the live particles to host memory
-- and steps them. After a warm-up it prints the fewest and most particles; the allocations, compiles and bytes of Lua
-- garbage; the resident KiB before and after; and the median, 99th-percentile and worst seconds of a frame.
--
-- usage: frames.lua FRAMES
local ffi = require "ffi"
local mf = require "moonfuse"
local resident = require "resident"
local sparks = require "love.sparks"

local CAPACITY, PEAK_BIRTHS, PERIOD, MAX_WARM_UP = 20000, 80, 2000, 10000
local frames = tonumber((...))

local pool, vertices = sparks.new(CAPACITY), ffi.new("char[?]", CAPACITY * sparks.VERTEX_BYTES)
local scene = {
  dt = 1 / 60, time = 0, lure = { x = 0, y = 360, strength = 1 },
  gate = { x = 1000, y = 250, radius = 42 }, void = { x = 200, y = 500, radius = 26 },
}
local times, fewest, most = {}, 0, 0

--- Births come in waves, which fill the pool and then leave it to empty.
local function run(count)
  fewest, most = math.huge, 0
  for frame = 1, count do
    local wave = math.sin(2 * math.pi * frame / PERIOD)
    scene.time, scene.lure.x = scene.time + scene.dt, 640 + 200 * wave
    local start = mf.clock()
    pool:collect(vertices)
    pool:step(math.max(math.ceil(PEAK_BIRTHS * wave), 0), scene)
    times[frame] = mf.clock() - start
    fewest, most = math.min(fewest, pool.count), math.max(most, pool.count)
  end
end
jit.off(run)

for frame = 1, frames do times[frame] = 0 end
-- With the collector stopped, the heap grows by exactly the garbage.
collectgarbage("stop")
run(math.min(frames, MAX_WARM_UP))

local before, resident_before = mf.stats(), resident.now()
local heap = collectgarbage("count")
run(frames)
local garbage = (collectgarbage("count") - heap) * 1024
local resident_after, after = resident.now(), mf.stats()

table.sort(times)
print(fewest, most, after.allocations - before.allocations, after.compiles - before.compiles, garbage,
  resident_before, resident_after, times[math.floor(frames / 2) + 1], times[math.ceil(0.99 * frames)], times[frames])
