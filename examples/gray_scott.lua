-- Gray-Scott reaction-diffusion: two chemicals on a torus grow into spots, stripes and mazes.
-- Each step is plain array arithmetic, which runs as one kernel.
package.path = arg[0]:match("^(.-)[^/]*$") .. "?.lua;" .. package.path
local mf = require "moonfuse"
local command = require "common.command"

local USAGE = "usage: gray_scott.lua [SIZE [STEPS [OUTPUT.png]]]"

local size = command.whole_number(USAGE, arg[1], "SIZE", 16) or 1024
local steps = command.whole_number(USAGE, arg[2], "STEPS", 1) or 5000
local output = arg[3] or "gray_scott.png"
if not output:match("%.png$") then command.refuse(USAGE, ("OUTPUT must end in .png, unlike '%s'"):format(output)) end
if arg[4] then command.refuse(USAGE, "too many arguments") end

local DIFFUSION_U, DIFFUSION_V, FEED = 0.23, 0.115, 0.037

-- A trace of v is added everywhere. Left to die out it would turn subnormal, which processors are slow at.
local TRACE = 1e-12

-- The rate at which v dies varies over the plane: holes in the middle, then mazes, then spots.
local wave = mf.cos(mf.range(0, size - 1) * (2 * math.pi / size))
local kill = (0.0618 + 0.0016 * (wave:unsqueeze(1) + wave:unsqueeze(2))):eval()

---@param z mf.Tensor
---@return mf.Tensor
local function laplacian(z)
  return z:roll(1, 1) + z:roll(-1, 1) + z:roll(1, 2) + z:roll(-1, 2) - 4 * z
end

---@param u mf.Tensor
---@param v mf.Tensor
---@return mf.Tensor u, mf.Tensor v
local function step(u, v)
  local reaction = u * v * v
  return u + DIFFUSION_U * laplacian(u) - reaction + FEED * (1 - u),
    v + DIFFUSION_V * laplacian(v) + reaction - (FEED + kill) * v + TRACE
end

--- A plane of u, with square drops of v in the middle and at random.
---@return mf.Tensor u, mf.Tensor v
local function initial_state()
  mf.random.seed(1)
  local cell = mf.range(0, size - 1, 1, { dtype = "i64" }):floor_div(8) + 1
  local cells = cell[-1]
  local drops = mf.random.uniform{ cells, cells }:lt(0.012):astype("f32")
  drops[math.ceil(cells / 2)][math.ceil(cells / 2)] = 1
  drops = drops:take(cell, 1):take(cell, 2)
  return 1 - 0.5 * drops, drops * mf.random.uniform({ size, size }, { low = 0.2, high = 0.3 })
end

--- Colours [H, W] levels from 0 to 1, as [H, W, 3].
---@param level mf.Tensor
---@return mf.Tensor
local function colour(level)
  local palette = mf.tensor{
    { 0.02, 0.03, 0.12 }, { 0.05, 0.17, 0.35 }, { 0.07, 0.55, 0.60 }, { 0.98, 0.72, 0.30 }, { 1.00, 0.97, 0.85 },
  }
  local position = 1 + level:clip(0, 0.999) * (#palette - 1)
  local below, blend = position:astype("i64"), (position % 1):unsqueeze(3)
  return (1 - blend) * palette[below] + blend * palette[below + 1]
end

-- The first step compiles the kernel, so it runs before the clock starts.
local u, v = mf.eval(initial_state())
mf.eval(step(u, v))
mf.sync()

local start = mf.clock()
for _ in mf.progress(steps) do
  u, v = mf.eval(step(u, v))
end
mf.sync()
local seconds = mf.clock() - start

mf.save(output, colour(v / 0.38))
mf.plot.image(v, { title = "v" })
print(("%d steps of %d x %d on %s: %.0f steps/s"):format(steps, size, size, mf.device(), steps / seconds))
print(("v peaks at %.3f and covers %.1f%% of the plane"):format(v:max():item(), 100 * v:gt(0.1):mean():item()))
print("wrote " .. output)
