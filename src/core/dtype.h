/* What each dtype is, and how two of them combine. */
#ifndef MF_CORE_DTYPE_H
#define MF_CORE_DTYPE_H

#include "moonfuse.h"

/* In order of promotion. */
typedef enum mf_kind { MF_KIND_BOOL, MF_KIND_INTEGER, MF_KIND_FLOAT, MF_KIND_COMPLEX } mf_kind;

static inline bool mf_is_dtype(mf_dtype dtype) { return dtype >= MF_BOOL && dtype < MF_DTYPE_COUNT; }
static inline bool mf_is_unsigned(mf_dtype dtype) { return dtype >= MF_U8 && dtype <= MF_U64; }
static inline bool mf_is_signed(mf_dtype dtype) { return dtype >= MF_I8 && dtype <= MF_I64; }
static inline bool mf_is_integer(mf_dtype dtype) { return dtype >= MF_U8 && dtype <= MF_I64; }
static inline bool mf_is_half(mf_dtype dtype) { return dtype == MF_F16 || dtype == MF_BF16; }
static inline bool mf_is_float(mf_dtype dtype) { return dtype >= MF_F16 && dtype <= MF_F64; }
static inline bool mf_is_complex(mf_dtype dtype) { return dtype >= MF_C64; }

static inline mf_kind mf_kind_of(mf_dtype dtype) {
  if (dtype >= MF_F16) return mf_is_complex(dtype) ? MF_KIND_COMPLEX : MF_KIND_FLOAT;
  return dtype == MF_BOOL ? MF_KIND_BOOL : MF_KIND_INTEGER;
}

/* The dtype of a complex number's parts; any other dtype itself. */
static inline mf_dtype mf_real_dtype(mf_dtype dtype) {
  if (!mf_is_complex(dtype)) return dtype;
  return dtype == MF_C64 ? MF_F32 : MF_F64;
}

static inline mf_dtype mf_complex_dtype(mf_dtype dtype) {
  return dtype == MF_F64 || dtype == MF_C128 ? MF_C128 : MF_C64;
}

/* The dtype in which values are computed: f32 for the halves. */
static inline mf_dtype mf_working_dtype(mf_dtype dtype) { return mf_is_half(dtype) ? MF_F32 : dtype; }

/* PyTorch's promotion; where it has none, for the wide unsigned integers, NumPy's. */
mf_dtype mf_promote(mf_dtype a, mf_dtype b);

/* The bounds of an integer dtype. */
int64_t mf_integer_min(mf_dtype dtype);
uint64_t mf_integer_max(mf_dtype dtype);

#endif
