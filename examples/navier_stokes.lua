-- A pseudo-spectral solver for the 2-D incompressible Navier-Stokes equations on a periodic square:
--
--   dw/dt + u dw/dx + v dw/dy = viscosity * laplacian(w),  with vorticity w = dv/dx - du/dy
--
-- It follows a Taylor-Green vortex, whose decay is known exactly. At rest that vortex's advection term is zero,
-- so here a steady wind carries it, and a mistake in any term shows in the error.
package.path = arg[0]:match("^(.-)[^/]*$") .. "?.lua;" .. package.path
local mf = require "moonfuse"
local command = require "common.command"

local USAGE = "usage: navier_stokes.lua [SIZE [STEPS]]"

local size = command.whole_number(USAGE, arg[1], "SIZE", 8) or 128
local steps = command.whole_number(USAGE, arg[2], "STEPS", 1) or 200
if arg[3] then command.refuse(USAGE, "too many arguments") end

local VISCOSITY, WIND_X, WIND_Y = 0.05, 0.7, -0.4
local f64 = { dtype = "f64" }
local spacing = 2 * math.pi / size
-- Short enough for both advection and diffusion to be stable.
local dt = math.min(0.01, 0.3 * spacing, 0.1 * spacing ^ 2 / VISCOSITY)

-- Fields are [x, y], and their spectra [kx, ky] with ky >= 0.
local axis = mf.range(0, size - 1, 1, f64) * spacing
local x, y = mf.meshgrid(axis, axis)
local kx, ky = mf.meshgrid(mf.fft.fftfreq(size, 1 / size, f64), mf.fft.rfftfreq(size, 1 / size, f64))
local k_squared = kx * kx + ky * ky
local d_dx, d_dy = kx * 1i, ky * 1i
local inverse_k_squared = mf.where(k_squared:gt(0), 1 / k_squared, 0)
-- Orszag's two-thirds rule removes the modes onto which a product would alias.
local dealias = mf.maximum(kx:abs(), ky):lt(size / 3)
mf.eval(k_squared, d_dx, d_dy, inverse_k_squared, dealias)

---@param spectrum mf.Tensor
---@return mf.Tensor
local function field(spectrum)
  return mf.fft.irfft2(spectrum, { shape = { size, size } })
end

--- The rate of change of the vorticity's spectrum.
---@param w mf.Tensor
---@return mf.Tensor
local function rate(w)
  local stream = w * inverse_k_squared
  local u, v = WIND_X + field(d_dy * stream), WIND_Y - field(d_dx * stream)
  local advection = mf.fft.rfft2(u * field(d_dx * w) + v * field(d_dy * w))
  return -VISCOSITY * k_squared * w - advection * dealias
end

--- One step of the classical Runge-Kutta method.
---@param w mf.Tensor
---@return mf.Tensor
local function step(w)
  local k1 = rate(w)
  local k2 = rate(w + dt / 2 * k1)
  local k3 = rate(w + dt / 2 * k2)
  local k4 = rate(w + dt * k3)
  return w + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
end

---@param time number
---@return mf.Tensor
local function exact_vorticity(time)
  return 2 * math.exp(-2 * VISCOSITY * time) * mf.sin(x - WIND_X * time) * mf.sin(y - WIND_Y * time)
end

local w = mf.fft.rfft2(exact_vorticity(0))
for _ in mf.progress(steps) do
  w = step(w):eval()
end

local time, vorticity = steps * dt, field(w):eval()
local amplitude = vorticity:norm():item() / exact_vorticity(0):norm():item()
mf.plot.image(vorticity, { title = "vorticity", xlabel = "y", ylabel = "x" })
print(("%d steps of %d x %d on %s, to t = %.4f"):format(steps, size, size, mf.device(), time))
print(("amplitude %.10f, exactly %.10f"):format(amplitude, math.exp(-2 * VISCOSITY * time)))
print(("largest error in vorticity %.2e"):format((vorticity - exact_vorticity(time)):abs():max():item()))
