-- A plot's arguments, and the reductions on the device that leave only what can be seen to fetch.
local Axis = require "moonfuse.plot_axis"
local arguments = require "moonfuse.arguments"
local errors = require "moonfuse.errors"
local mf = require "moonfuse"

local given = arguments.given

local data = {}

---@class mf.PlotOptions
---@field title? string
---@field xlabel? string
---@field ylabel? string
---@field path? string
---@field width? integer
---@field height? integer
---@field labels? string[]
---@field logy? boolean
---@field bins? integer
---@field low? number
---@field high? number
---@field axes? boolean

local MOST_SERIES, MOST_POINTS, BUCKETS, GRID_COLUMNS, GRID_ROWS = 64, 4096, 1024, 240, 160

---@param value any
---@param param string
---@return string?
function data.label(value, param)
  if given(value) and type(value) ~= "string" then arguments.reject(param, value, "a string") end
  return value
end

---@return integer?
function data.count(value, param, least, most)
  if not given(value) then return nil end
  local count = tonumber(arguments.integer(value, param))
  if count < least or count > most then arguments.reject(param, value, ("from %d to %d"):format(least, most)) end
  return count
end

--- A function that checks the options of every plot, and allows these too.
---@param extension string of the files that the plot is saved as
---@param ... string
---@return fun(options: any): mf.PlotOptions
function data.options(extension, ...)
  local parse = arguments.options("title", "xlabel", "ylabel", "path", "width", "height", ...)
  return function(options)
    if not given(options) then options = {} end
    local o = parse(options)
    for _, key in ipairs { "title", "xlabel", "ylabel" } do data.label(o[key], key) end
    if given(o.path) and arguments.string(o.path, "path"):sub(-#extension):lower() ~= extension then
      arguments.reject("path", o.path, "a name that ends in " .. extension)
    end
    o.width = data.count(o.width, "width", o.path and 200 or 20, o.path and 10000 or 500)
    o.height = data.count(o.height, "height", o.path and 150 or 3, o.path and 10000 or 500)
    return o
  end
end

--- A real tensor of a rank within the bounds. Lua's numbers keep all their digits.
---@return mf.Tensor
function data.tensor(value, param, least_rank, most_rank)
  local x = mf.is_tensor(value) and value or mf.tensor(value, { dtype = "f64" })
  if x:dtype():sub(1, 1) == "c" then
    errors.fail("TYPE_MISMATCH", { operand = param, expected = "real", actual = x:dtype() },
      ("%s must be real, got %s; plot its real, imag or abs"):format(param, x:dtype()))
  end
  if x:ndim() < least_rank or x:ndim() > most_rank then
    local expected = x:ndim() < least_rank and least_rank or most_rank
    errors.fail("RANK_MISMATCH", { operand = param, actual = x:ndim(), expected = expected },
      ("%s must have rank %d to %d, got %d"):format(param, least_rank, most_rank, x:ndim()))
  end
  return x
end

local series_keys = arguments.options("x", "y", "label")

local function is_series(value)
  return type(value) == "table" and (given(rawget(value, "y")) or given(rawget(value, "x")))
end

local function add_series(list, value, is_flat)
  local parts = is_series(value) and series_keys(value) or { y = value }
  local label = data.label(parts.label, "label")
  if is_flat and given(parts.x) then arguments.reject("x", parts.x, "left out of a histogram") end
  local y = data.tensor(parts.y, "y", 0, is_flat and 8 or 2):astype("f64")
  if is_flat or y:ndim() < 2 then y = y:reshape(y:numel(), 1) end
  errors.check_limit("series", #list + y:size(2), MOST_SERIES)
  local x = given(parts.x) and data.tensor(parts.x, "x", 0, 1):astype("f64"):flatten() or nil
  if x and #x ~= #y then
    errors.fail("SHAPE_MISMATCH", { operand = "x", expected = { #y }, actual = { #x } },
      ("x must have one value for each of the %d in y, got %d"):format(#y, #x))
  end
  for column = 1, y:size(2) do list[#list + 1] = { x = x, y = y:slice(2, column, column):flatten(), label = label } end
end

--- The series of a chart, with f64 vectors. Each column of a matrix is one, unless it `is_flat`.
---@return { x: any, y: any, label: string? }[]
function data.series(value, labels, is_flat)
  local list, first = {}, type(value) == "table" and rawget(value, 1)
  if is_series(first) or mf.is_tensor(first) and first:ndim() > 0 then
    for i = 1, arguments.length(value, "data", "a list of series") do add_series(list, rawget(value, i), is_flat) end
  else
    add_series(list, value, is_flat)
  end
  if given(labels) then
    local count = arguments.length(labels, "labels", "a list of strings")
    if count ~= #list then
      errors.fail("LENGTH_MISMATCH", { operand = "labels", expected = #list, actual = count },
        ("%d series need as many labels, got %d"):format(#list, count))
    end
    for i, series in ipairs(list) do series.label = data.label(rawget(labels, i), "labels") end
  end
  return list
end

--- The least and the greatest of x where `is_valid`, which defaults to where it is finite. Of none, inf and -inf.
---@return number, number
function data.bounds(x, is_valid)
  if x:numel() == 0 then return math.huge, -math.huge end
  is_valid = is_valid or x:isfinite()
  return mf.where(is_valid, x, math.huge):min():item(), mf.where(is_valid, x, -math.huge):max():item()
end

local function positions(y) return mf.range(1, #y, 1, { dtype = "f64", device = y:device() }) end

local function fetch_all(x, y)
  local xs, ys = x and x:totable() or {}, y:totable()
  for i = 1, #ys do xs[i] = xs[i] or i end
  return xs, ys
end

--- A long line keeps the extreme points of each stretch, in their order, so that no spike is lost.
---@return number[] x, number[] y
function data.line(x, y)
  if #y <= MOST_POINTS then return fetch_all(x, y) end
  local length = math.ceil(#y / BUCKETS)
  local function buckets(v) return v:pad({ { 0, -#v % length } }, { mode = "edge" }):reshape(-1, length) end
  y = buckets(y)
  local is_valid, picks = y:isfinite(), {}
  if x then
    x = buckets(x)
    is_valid = is_valid:logical_and(x:isfinite())
  end
  for _, v in ipairs { y, x } do
    picks[#picks + 1] = mf.where(is_valid, v, math.huge):argmin(2)
    picks[#picks + 1] = mf.where(is_valid, v, -math.huge):argmax(2)
  end
  local order = mf.stack(picks, 2):sort(2)
  local xs = (x and x:gather(order, 2) or order):flatten():totable()
  for i = 1, x and 0 or #xs do xs[i] = xs[i] + math.floor((i - 1) / 2) * length end
  return xs, y:gather(order, 2):flatten():totable()
end

--- How many of the valid entries fall in each of `count` places, which are numbered from 0.
local function tally(places, is_valid, count)
  local indices = mf.where(is_valid, places + 1, count + 1):astype("i64")
  return indices:zeros_like():slice(1, 1, 1):expand(count + 1):scatter_add(indices, 1):slice(1, 1, count)
end

--- Many points become the nodes of a grid that have any near them.
---@return number[] x, number[] y
function data.scatter(x, y)
  if #y <= MOST_POINTS then return fetch_all(x, y) end
  x = x or positions(y)
  local is_valid = x:isfinite():logical_and(y:isfinite())
  local across, up = Axis.new(data.bounds(x, is_valid)), Axis.new(data.bounds(y, is_valid))
  local places = (up:fraction(y) * GRID_ROWS):round() * (GRID_COLUMNS + 1) + (across:fraction(x) * GRID_COLUMNS):round()
  local xs, ys = {}, {}
  for i, is_hit in ipairs(tally(places, is_valid, (GRID_ROWS + 1) * (GRID_COLUMNS + 1)):gt(0):totable()) do
    if is_hit then
      xs[#xs + 1] = across:value((i - 1) % (GRID_COLUMNS + 1) / GRID_COLUMNS)
      ys[#xs] = up:value(math.floor((i - 1) / (GRID_COLUMNS + 1)) / GRID_ROWS)
    end
  end
  return xs, ys
end

--- The counts in equal bins along the axis. The last bin includes its end.
---@return number[]
function data.histogram(y, axis, bins)
  if #y == 0 then return y:pad({ { 0, bins } }):totable() end
  return tally((axis:fraction(y) * bins):floor():clip(0, bins - 1), y:isfinite(), bins):totable()
end

return data
