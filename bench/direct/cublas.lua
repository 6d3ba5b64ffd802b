-- A matrix product by cuBLAS, with its default settings.
local cuda = require "cuda"
local ffi = require "ffi"
local mf = require "moonfuse"

ffi.cdef [[
int cublasCreate_v2(void **handle);
int cublasSetStream_v2(void *handle, void *stream);
int cublasGemmEx(void *handle, int a_op, int b_op, int m, int n, int k, const void *alpha, const void *a, int a_type,
                 int a_stride, const void *b, int b_type, int b_stride, const void *beta, void *c, int c_type,
                 int c_stride, int compute_type, int algorithm);
]]
local TYPES = { f32 = 0, bf16 = 14 }
local NO_TRANSPOSE, COMPUTE_32F, COMPUTE_32F_FAST_TF32, DEFAULT_ALGORITHM = 0, 68, 77, -1

mf.plan.matmul { m = 1, n = 1, k = 1 } -- finds the library
local cublas = cuda.library("libcublas")

---@param inputs bench.Operand[]
---@param output bench.Operand
---@return function
return function(inputs, output)
  local handle = cuda.ask("void *", cublas, "cublasCreate_v2")
  cuda.call(cublas, "cublasSetStream_v2", handle, cuda.stream)
  local m, k, n = inputs[1].shape[1], unpack(inputs[2].shape)
  local a, b, c = inputs[1].buffer:pointer(), inputs[2].buffer:pointer(), output.buffer:pointer()
  local type, compute = TYPES[output.dtype], mf.config().tf32 and COMPUTE_32F_FAST_TF32 or COMPUTE_32F
  local one, zero = ffi.new("float[1]", 1), ffi.new("float[1]", 0)
  -- It is column-major, so it is asked for the transposed product.
  return function()
    cuda.call(cublas, "cublasGemmEx", handle, NO_TRANSPOSE, NO_TRANSPOSE, n, m, k, one, b, type, n, a, type, k, zero, c,
      type, n, compute, DEFAULT_ALGORITHM)
    cuda.wait()
  end
end
