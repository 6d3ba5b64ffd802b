-- A matrix product by OpenBLAS, on its own threads.
local ffi = require "ffi"

ffi.cdef [[
void openblas_set_num_threads(int count);
void cblas_sgemm(int order, int a_op, int b_op, int m, int n, int k, float alpha, const void *a, int a_stride,
                 const void *b, int b_stride, float beta, void *c, int c_stride);
]]
local ROW_MAJOR, NO_TRANSPOSE = 101, 111
local blas = ffi.load("libopenblas.so.0")

---@param inputs bench.Operand[]
---@param output bench.Operand
---@param threads integer
---@return function
return function(inputs, output, threads)
  blas.openblas_set_num_threads(threads)
  local m, k, n = inputs[1].shape[1], unpack(inputs[2].shape)
  local a, b, c = inputs[1].buffer:pointer(), inputs[2].buffer:pointer(), output.buffer:pointer()
  return function() blas.cblas_sgemm(ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, m, n, k, 1, a, k, b, n, 0, c, n) end
end
