-- A matrix transpose in raw CUDA. Each block passes a tile through shared memory, so that both its reads and
-- its writes are of neighbouring addresses. It needs a GPU.
package.path = arg[0]:match("^(.-)[^/]*$") .. "?.lua;" .. package.path
local mf = require "moonfuse"
local command = require "common.command"

local USAGE = "usage: tiled_transpose.lua [ROWS [COLUMNS]]"

-- A block of TILE x TILE_ROWS threads moves a tile of TILE x TILE elements. A grid has at most 65,535 rows.
local TILE, TILE_ROWS = 32, 8
local MOST = 65535 * TILE

local rows = command.whole_number(USAGE, arg[1], "ROWS", 1, MOST) or 4096
local columns = command.whole_number(USAGE, arg[2], "COLUMNS", 1, MOST) or rows
if arg[3] then command.refuse(USAGE, "too many arguments") end

if mf.device() == "cpu" then
  print("This example is raw CUDA and needs a GPU, but the device is the CPU. mandelbrot.lua runs on either.")
  return
end

local transpose = mf.kernel{
  name = "transpose",
  params = "int rows, int columns, const float *x, float *y",
  header = ("constexpr int TILE = %d, TILE_ROWS = %d;"):format(TILE, TILE_ROWS),
  cuda = [[
    __global__ void transpose(int rows, int columns, const float *__restrict__ x, float *__restrict__ y) {
      // The spare column puts the elements of a column in different banks.
      __shared__ float tile[TILE][TILE + 1];
      int top = blockIdx.y * TILE, left = blockIdx.x * TILE, lane = threadIdx.x;

      for (int row = threadIdx.y; row < TILE; row += TILE_ROWS)
        if (top + row < rows && left + lane < columns)
          tile[row][lane] = x[(int64_t)(top + row) * columns + left + lane];
      __syncthreads();

      for (int column = threadIdx.y; column < TILE; column += TILE_ROWS)
        if (left + column < columns && top + lane < rows)
          y[(int64_t)(left + column) * rows + top + lane] = tile[lane][column];
    }
  ]],
}

local geometry = { grid = { math.ceil(columns / TILE), math.ceil(rows / TILE) }, block = { TILE, TILE_ROWS } }
local x, y = mf.eval(mf.random.uniform{ rows, columns }, mf.zeros(columns, rows))

local seconds = mf.timeit(function() transpose:launch(geometry, rows, columns, x, y) end)
local wrong = y:ne(x:t()):sum():item()

print(("%d x %d on %s: %.3f ms, %.1f GB/s"):format(
  rows, columns, mf.device(), 1000 * seconds, 2 * 4 * rows * columns / seconds / 1e9))
print(("%d elements differ from x:t()"):format(wrong))
if wrong > 0 then os.exit(1, true) end
