-- The Mandelbrot set. Each pixel loops until its point escapes, which array arithmetic cannot express, so the
-- loop is a custom kernel: a few lines of C that run on the CPU's threads or on a GPU.
package.path = arg[0]:match("^(.-)[^/]*$") .. "?.lua;" .. package.path
local mf = require "moonfuse"
local command = require "common.command"

local USAGE = "usage: mandelbrot.lua [WIDTH [ITERATIONS [OUTPUT.png]]]"

local width = command.whole_number(USAGE, arg[1], "WIDTH", 16) or 1200
local iterations = command.whole_number(USAGE, arg[2], "ITERATIONS", 1) or 500
local output = arg[3] or "mandelbrot.png"
if not output:match("%.png$") then command.refuse(USAGE, ("OUTPUT must end in .png, unlike '%s'"):format(output)) end
if arg[4] then command.refuse(USAGE, "too many arguments") end

local LEFT, SPAN = -2.35, 3.3
local height, pixel = math.floor(width * 3 / 4), SPAN / width

local mandelbrot = mf.kernel{
  name = "mandelbrot",
  params = "float left, float top, float pixel, int64_t width, int64_t iterations, float *escape",
  header = [[
    // The steps that z = z^2 + c takes to escape, made continuous; or -1 if it does not.
    static float escape_time(float re, float im, int64_t iterations) {
      float x = 0, y = 0;
      for (int64_t step = 0; step < iterations; step++) {
        float next_x = x * x - y * y + re;
        y = 2 * x * y + im;
        x = next_x;
        float square = x * x + y * y;
        if (square > 65536) return fmaxf(step + 2 - log2f(log2f(square) / 2), 0);
      }
      return -1;
    }
  ]],
  body = [[
    int64_t row = i / width, column = i % width;
    escape[i] = escape_time(left + (column + 0.5f) * pixel, top - (row + 0.5f) * pixel, iterations);
  ]],
}

--- Colours [H, W] escape times, as [H, W, 3]. The set itself is black.
---@param escape mf.Tensor
---@return mf.Tensor
local function colour(escape)
  local palette = mf.tensor{
    { 0.02, 0.03, 0.12 }, { 0.05, 0.17, 0.35 }, { 0.07, 0.55, 0.60 }, { 0.98, 0.72, 0.30 }, { 1.00, 0.97, 0.85 },
  }
  local level = mf.log1p(escape:maximum(0) / 8) / math.log(12)
  local position = 1 + level:clip(0, 0.999) * (#palette - 1)
  local below, blend = position:astype("i64"), (position % 1):unsqueeze(3)
  return mf.where(escape:lt(0):unsqueeze(3), 0, (1 - blend) * palette[below] + blend * palette[below + 1])
end

local escape = mf.zeros(height, width):eval()
mandelbrot:prepare()
mf.sync()

local start = mf.clock()
mandelbrot:launch(height * width, LEFT, height * pixel / 2, pixel, width, iterations, escape)
mf.sync()
local seconds = mf.clock() - start

mf.save(output, colour(escape))
print(("%d x %d pixels on %s in %.1f ms"):format(width, height, mf.device(), 1000 * seconds))
print(("the set's area is about %.3f"):format(escape:lt(0):sum():item() * pixel ^ 2))
print("wrote " .. output)
