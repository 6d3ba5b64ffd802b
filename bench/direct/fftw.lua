-- A real transform of two axes by FFTW, on its own threads. The plan is estimated, as Moonfuse's are.
local ffi = require "ffi"

ffi.cdef [[
int fftwf_init_threads(void);
void fftwf_plan_with_nthreads(int count);
void *fftwf_plan_dft_r2c_2d(int rows, int columns, void *input, void *output, unsigned flags);
void fftwf_execute(void *plan);
]]
local ESTIMATE = 64
local fftw = ffi.load("libfftw3f_threads.so.3")

---@param inputs bench.Operand[]
---@param output bench.Operand
---@param threads integer
---@return function
return function(inputs, output, threads)
  assert(fftw.fftwf_init_threads() ~= 0, "FFTW has no threads")
  fftw.fftwf_plan_with_nthreads(threads)
  local rows, columns = unpack(inputs[1].shape)
  local plan = fftw.fftwf_plan_dft_r2c_2d(rows, columns, inputs[1].buffer:pointer(), output.buffer:pointer(), ESTIMATE)
  return function() fftw.fftwf_execute(plan) end
end
