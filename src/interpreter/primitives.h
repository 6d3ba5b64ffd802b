/* The text of kernels/ with every dtype's primitives, as codegen/prelude.c gives it to a compiled kernel. */
#ifndef MF_INTERPRETER_PRIMITIVES_H
#define MF_INTERPRETER_PRIMITIVES_H

#include "codegen/c_limits.h"

#include "../kernels/ops.h"

#include "../kernels/half.h"
#include "../kernels/math_f32.h"
#include "../kernels/math_f64.h"

/* The name is pasted into those of functions. */
#pragma push_macro("bool")
#undef bool
MF_BOOL_OPS
#pragma pop_macro("bool")

MF_INTEGER_OPS(u8, mf_u32, 8, 0)
MF_INTEGER_OPS(u16, mf_u32, 16, 0)
MF_INTEGER_OPS(u32, mf_u32, 32, 0)
MF_INTEGER_OPS(u64, mf_u64, 64, 0)
MF_INTEGER_OPS(i8, mf_u32, 8, 1)
MF_INTEGER_OPS(i16, mf_u32, 16, 1)
MF_INTEGER_OPS(i32, mf_u32, 32, 1)
MF_INTEGER_OPS(i64, mf_u64, 64, 1)
MF_WIDE_INTEGER_OPS(u64, 0)
MF_WIDE_INTEGER_OPS(i64, 1)
MF_FLOAT_OPS(f32)
MF_FLOAT_OPS(f64)

#endif
