#include "core/dtype.h"

static const struct {
  const char *name;
  uint8_t size;
} dtypes[MF_DTYPE_COUNT] = {
    [MF_BOOL] = {"bool", 1}, [MF_U8] = {"u8", 1},   [MF_U16] = {"u16", 2},   [MF_U32] = {"u32", 4},
    [MF_U64] = {"u64", 8},   [MF_I8] = {"i8", 1},   [MF_I16] = {"i16", 2},   [MF_I32] = {"i32", 4},
    [MF_I64] = {"i64", 8},   [MF_F16] = {"f16", 2}, [MF_BF16] = {"bf16", 2}, [MF_F32] = {"f32", 4},
    [MF_F64] = {"f64", 8},   [MF_C64] = {"c64", 8}, [MF_C128] = {"c128", 16}};

const char *mf_dtype_name(mf_dtype dtype) { return mf_is_dtype(dtype) ? dtypes[dtype].name : NULL; }
size_t mf_dtype_size(mf_dtype dtype) { return mf_is_dtype(dtype) ? dtypes[dtype].size : 0; }

mf_dtype mf_promote(mf_dtype a, mf_dtype b) {
  mf_dtype low = a < b ? a : b, high = a < b ? b : a;
  if (low == MF_F16 && high == MF_BF16) return MF_F32;
  if (low == MF_F64 && high == MF_C64) return MF_C128;
  if (mf_is_unsigned(low) && mf_is_signed(high) && dtypes[high].size <= dtypes[low].size)
    return low == MF_U64 ? MF_F64 : (mf_dtype)(MF_I16 + (low - MF_U8));
  return high;
}

uint64_t mf_integer_max(mf_dtype dtype) {
  return UINT64_MAX >> (64 - 8 * dtypes[dtype].size + mf_is_signed(dtype));
}

int64_t mf_integer_min(mf_dtype dtype) {
  return mf_is_signed(dtype) ? -(int64_t)mf_integer_max(dtype) - 1 : 0;
}
