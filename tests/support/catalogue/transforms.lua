-- Fourier transforms, by their defining sums. A complex result is a list of its two parts.
local matrix = require "support.catalogue.matrix"
local mf = require "moonfuse"

local cases = {}

local function transform_rows(z, sign, kept)
  local re, im, n = z[1], z[2], z[1].columns
  local cos = matrix.list(n, function(k) return math.cos(2 * math.pi * (k - 1) / n) end)
  local sin = matrix.list(n, function(k) return sign * math.sin(2 * math.pi * (k - 1) / n) end)
  local function part(along_re, along_im, turn)
    return matrix.new(#re, kept or n, function(i, k)
      local total = 0
      for j = 1, n do
        local phase = (j - 1) * (k - 1) % n + 1
        total = total + re[i][j] * along_re[phase] + turn * im[i][j] * along_im[phase]
      end
      return sign > 0 and total / n or total
    end)
  end
  return { part(cos, sin, -1), part(sin, cos, 1) }
end

local function turned(z) return { matrix.transposed(z[1]), matrix.transposed(z[2]) } end
local function transform_columns(z, sign) return turned(transform_rows(turned(z), sign)) end

-- Of odd length, with the mirrored half filled in.
local function whole_spectrum(z)
  local half = z[1].columns
  local function part(m, sign)
    return matrix.new(#m, 2 * half - 1, function(i, k) return m[i][k] or sign * m[i][2 * half + 1 - k] end)
  end
  return { part(z[1], 1), part(z[2], -1) }
end

local function widened(x) return x:dtype() == "f64" and x or x:astype("f32") end
local function parts(z) return mf.stack { z:real(), z:imag() } end

for _, suffix in ipairs { "", "2", "n" } do
  local function down(z, sign) return suffix == "" and z or transform_columns(z, sign) end
  local function add(name, run, define)
    cases[#cases + 1] = {
      name = "fft." .. name .. suffix, define = define, is_routine = true, has_any_zero = true, grows = true,
      run = function(x, y) return run(mf.fft[name .. suffix], widened(x), widened(y)) end,
      least = { suffix == "" and 0 or 1, 1 }, spreads = suffix == "" and "along rows" or "everywhere",
      cost = function(rows, columns) return 8 * rows * columns * (columns + (suffix == "" and 0 or rows)) end,
    }
  end
  for name, sign in pairs { fft = -1, ifft = 1 } do
    add(name, function(f, x, y) return parts(f(mf.complex(x, y))) end,
      function(x, y) return down(transform_rows({ x, y }, sign), sign) end)
  end
  add("rfft", function(f, x) return parts(f(x)) end, function(x)
    local zeros = matrix.new(#x, x.columns, function() return 0 end)
    return down(transform_rows({ x, zeros }, -1, math.floor(x.columns / 2) + 1), -1)
  end)
  add("irfft", function(f, x, y)
    local n = 2 * x:size(2) - 1
    return f(mf.complex(x, y), suffix == "" and { n = n } or { shape = { #x, n } })
  end, function(x, y) return transform_rows(whole_spectrum(down({ x, y }, 1)), 1)[1] end)
end

return cases
