return [==[
# Fourier transforms
| Any length, in `f32` and `f64`. `n` and `shape` cut the input or pad it with zeros. `norm` says which direction is
| divided by the length: `"backward"`, `"forward"`, or `"ortho"` for its square root in both.

mf.fft.fft(x, {n=, axis=-1, norm="backward"})
  The discrete Fourier transform along one axis.
  > mf.fft.fft{1, 1, 1, 1}:real() --> {4, 0, 0, 0}

mf.fft.ifft(x, {n=, axis=-1, norm="backward"})
  The inverse of `fft`.
  > mf.fft.ifft{4, 0, 0, 0}:real() --> {1, 1, 1, 1}

mf.fft.rfft(x, {n=, axis=-1, norm="backward"})
  The transform of a real signal: the `n/2 + 1` frequencies that are not negative.
  > mf.fft.rfft{1, 0, -1, 0}:abs() --> {0, 2, 0}

mf.fft.irfft(x, {n=, axis=-1, norm="backward"})
  The inverse of `rfft`. `n` is the length of the result, and must be given if that is odd.
  > mf.fft.irfft(mf.fft.rfft{1, 2, 3}, {n = 3}) --> {1, 2, 3}

mf.fft.fft2(x, {shape=, axes=, norm=})
  `fft` along two axes, by default the last.
  > mf.fft.fft2(mf.ones(2, 2)):real() --> {{4, 0}, {0, 0}}

mf.fft.ifft2(x, {shape=, axes=, norm=})
  The inverse of `fft2`.
  > mf.fft.ifft2{{4, 0}, {0, 0}}:real() --> {{1, 1}, {1, 1}}

mf.fft.rfft2(x, {shape=, axes=, norm=})
  `fft2` of a real signal, with half of the last axis.
  > mf.fft.rfft2(mf.ones(4, 4)):shape() --> {4, 3}

mf.fft.irfft2(x, {shape=, axes=, norm=})
  The inverse of `rfft2`.
  > mf.fft.irfft2(mf.fft.rfft2(mf.eye(2))) --> {{1, 0}, {0, 1}}

mf.fft.fftn(x, {shape=, axes=, norm=})
  `fft` along several axes, by default all.
  > mf.fft.fftn(mf.ones(2, 2, 2)):abs():max() --> 8

mf.fft.ifftn(x, {shape=, axes=, norm=})
  The inverse of `fftn`.
  > mf.fft.ifftn(mf.ones(2, 2, 2)):abs():max() --> 1

mf.fft.rfftn(x, {shape=, axes=, norm=})
  `fftn` of a real signal, with half of the last axis.
  > mf.fft.rfftn(mf.ones(2, 2, 6)):shape() --> {2, 2, 4}

mf.fft.irfftn(x, {shape=, axes=, norm=})
  The inverse of `rfftn`.
  > mf.fft.irfftn(mf.ones(2, 2, 4)):shape() --> {2, 2, 6}

mf.fft.fftfreq(n, d, {dtype=, device=})
  The frequency of each result of `fft`, for samples `d` apart, by default 1.
  > mf.fft.fftfreq(4) --> {0, 0.25, -0.5, -0.25}

mf.fft.rfftfreq(n, d, {dtype=, device=})
  The frequency of each result of `rfft`, for samples `d` apart, by default 1.
  > mf.fft.rfftfreq(4, 0.01) --> {0, 25, 50}

mf.fft.fftshift(x, axes)
  Moves the zero frequency to the middle of the axes given, or of all.
  > mf.fft.fftshift{0, 1, -1} --> {-1, 0, 1}

mf.fft.ifftshift(x, axes)
  The inverse of `fftshift`.
  > mf.fft.ifftshift{-1, 0, 1} --> {0, 1, -1}
]==]
