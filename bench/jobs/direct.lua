-- Times a library called directly, on the inputs that measure.lua saved, in memory like Moonfuse's own. It prints the
-- median seconds, and the largest difference from Moonfuse's result over the largest magnitude.
--
-- usage: direct.lua MODULE WORKLOAD SECONDS THREADS FOLDER
local median_seconds = require "median"
local mf = require "moonfuse"

local module, name, seconds, threads, folder = ...
local workload = require("workloads").by_name[name]
mf.config(workload.config or {})

---@class bench.Operand
---@field buffer mf.Buffer
---@field shape integer[]
---@field dtype string

local function operand_like(tensor)
  local dtype = workload.dtype or tensor:dtype()
  return { buffer = mf.buffer(tensor:numel(), dtype), shape = tensor:shape(), dtype = dtype }
end

local inputs = {}
for i = 1, math.huge do
  local is_there, tensor = pcall(mf.load, ("%s/input-%02d.npy"):format(folder, i))
  if not is_there then break end
  inputs[i] = operand_like(tensor)
  inputs[i].buffer:write(tensor:astype(inputs[i].dtype))
end
local ours = mf.load(folder .. "/output-01.npy")
local output = operand_like(ours)
mf.sync()

local median = median_seconds(require("direct." .. module)(inputs, output, tonumber(threads)), tonumber(seconds))
local theirs = output.buffer:tensor(output.shape):astype(ours:dtype())
print(median, (ours - theirs):abs():max():item() / theirs:abs():max():item())
os.exit(0) -- since closing the Lua state would unload the library under its threads
