-- A real transform of two axes by cuFFT, with a work area of its own.
local cuda = require "cuda"
local ffi = require "ffi"
local mf = require "moonfuse"

ffi.cdef [[
int cufftCreate(int *plan);
int cufftMakePlanMany64(int plan, int rank, long long *sizes, long long *input_embedding, long long input_stride,
                        long long input_distance, long long *output_embedding, long long output_stride,
                        long long output_distance, int type, long long batch, size_t *work_bytes);
int cufftSetStream(int plan, void *stream);
int cufftExecR2C(int plan, void *input, void *output);
]]
local REAL_TO_COMPLEX = 0x2a

mf.plan.fft { shape = { 2 } } -- finds the library
local cufft = cuda.library("libcufft")

---@param inputs bench.Operand[]
---@param output bench.Operand
---@return function
return function(inputs, output)
  local plan, sizes = cuda.ask("int", cufft, "cufftCreate"), ffi.new("long long[2]", inputs[1].shape)
  cuda.call(cufft, "cufftMakePlanMany64", plan, 2, sizes, nil, 1, 1, nil, 1, 1, REAL_TO_COMPLEX, 1,
    ffi.new("size_t[1]"))
  cuda.call(cufft, "cufftSetStream", plan, cuda.stream)
  local from, to = inputs[1].buffer:pointer(), output.buffer:pointer()
  return function()
    cuda.call(cufft, "cufftExecR2C", plan, from, to)
    cuda.wait()
  end
end
