-- mf.fft: Fourier transforms, with NumPy's names and meanings.
local C = require "moonfuse.library"
local arguments = require "moonfuse.arguments"
local call = require "moonfuse.call"
local contexts = require "moonfuse.contexts"
local dtypes = require "moonfuse.dtypes"
local errors = require "moonfuse.errors"
local operands = require "moonfuse.operands"

local given, report, result = arguments.given, errors.report, call.result

---@alias mf.FftNorm "backward"|"ortho"|"forward"

local norm = arguments.choice("norm", { "backward", "ortho", "forward" }, C.MF_NORM_BACKWARD)

local one_axis_options = arguments.options("n", "axis", "norm")

---@return fun(x: mf.Operand, options?: { n: mf.Integer?, axis: mf.Integer?, norm: mf.FftNorm? }): mf.Tensor
local function over_one_axis(kind)
  return function(x, options)
    options = one_axis_options(options)
    local sizes = given(options.n) and arguments.integers(arguments.integer(options.n, "n"), "n") or nil
    local axes = arguments.integers(arguments.integer(options.axis, "axis", -1), "axis")
    return result(C.mf_fft(kind, operands.one(x, "x"), sizes, axes, 1, norm(options.norm), report))
  end
end

local several_axes_options = arguments.options("shape", "axes", "norm")

--- Without `axes` it transforms the last `default_count`; for MF_ALL_AXES, as many as `shape` has sizes.
---@return fun(x: mf.Operand, options?: { shape: mf.Shape?, axes: mf.Axes?, norm: mf.FftNorm? }): mf.Tensor
local function over_several_axes(kind, default_count)
  return function(x, options)
    options = several_axes_options(options)
    local axes, count = nil, default_count
    if given(options.axes) then axes, count = arguments.integers(options.axes, "axes") end
    local sizes, size_count = nil, count
    if given(options.shape) then sizes, size_count = arguments.integers(options.shape, "shape") end
    if count ~= C.MF_ALL_AXES and size_count ~= count then
      local expected = ("one size for each of the %d axes"):format(count)
      arguments.reject("shape", options.shape, expected, ("shape must have %s, got %d"):format(expected, size_count))
    end
    return result(C.mf_fft(kind, operands.one(x, "x"), sizes, axes, size_count, norm(options.norm), report))
  end
end

local frequency_options = arguments.options("dtype", "device")

---@return fun(n: mf.Integer, d?: number, options?: mf.CreateOptions): mf.Tensor
local function frequencies(operation)
  return function(n, d, options)
    d, options = arguments.shift_options(d, options)
    options = frequency_options(options)
    local context, dtype = contexts.chosen(options.device), dtypes.optional(options.dtype)
    return result(operation(context, arguments.integer(n, "n"), arguments.number(d, "d", 1), dtype, report))
  end
end

---@return fun(x: mf.Operand, axes?: mf.Axes): mf.Tensor
local function shift(operation)
  return function(x, axes)
    local list, count = arguments.axes(axes, "axes")
    return result(operation(operands.one(x, "x"), list, count, report))
  end
end

---@type table<string, function>
local fft = {
  fftfreq = frequencies(C.mf_fftfreq),
  rfftfreq = frequencies(C.mf_rfftfreq),
  fftshift = shift(C.mf_fftshift),
  ifftshift = shift(C.mf_ifftshift),
}

for name, kind in pairs { fft = C.MF_FFT, ifft = C.MF_IFFT, rfft = C.MF_RFFT, irfft = C.MF_IRFFT } do
  fft[name] = over_one_axis(kind)
  fft[name .. "2"] = over_several_axes(kind, 2)
  fft[name .. "n"] = over_several_axes(kind, C.MF_ALL_AXES)
end

return call.define_all(fft)
