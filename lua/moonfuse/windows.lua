-- The options of a sliding window, as C takes them.
local ffi = require "ffi"
local arguments = require "moonfuse.arguments"

local given = arguments.given

local windows = {}

---@alias mf.Pair mf.Integer|mf.Integer[] one number for both directions, or {h, w}
---@alias mf.Padding mf.Pair|"same"|"valid" also {top, left, bottom, right}

---@type any
local Options, Pair = ffi.typeof("mf_window_options"), ffi.typeof("int64_t[2]")

local PAIR = "an integer or {h, w}"
local PADDING = 'an integer, {h, w}, {top, left, bottom, right}, "same" or "valid"'

--- Fills `count` integers by repeating one, a list of two, or a list of them all.
local function fill(target, count, value, param, expected)
  if type(value) == "number" or arguments.is_integer_cdata(value) then value = { value, value } end
  local length = arguments.length(value, param, expected)
  if length ~= 2 and length ~= count then
    arguments.reject(param, value, expected, ("%s must be %s, got a list of %d"):format(param, expected, length))
  end
  for i = 0, count - 1 do target[i] = arguments.integer(value[i % length + 1], param) end
end

---@param value any
---@param param string
---@return mf.Array
function windows.pair(value, param)
  local pair = Pair()
  fill(pair, 2, value, param, PAIR)
  return pair
end

--- From the keys stride, dilation and padding.
---@param options table<string, any>
---@param default_stride mf.Pair
---@return mf.Pointer
function windows.options(options, default_stride)
  local window, stride, dilation, padding = Options(), options.stride, options.dilation, options.padding
  if not given(stride) then stride = default_stride end
  if not given(dilation) then dilation = 1 end
  fill(window.stride, 2, stride, "stride", PAIR)
  fill(window.dilation, 2, dilation, "dilation", PAIR)
  window.same = rawequal(padding, "same")
  if given(padding) and not window.same and not rawequal(padding, "valid") then
    fill(window.padding, 4, padding, "padding", PADDING)
  end
  return window
end

return windows
