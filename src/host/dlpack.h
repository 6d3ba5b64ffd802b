/* What the two directions of DLPack share. */
#ifndef MF_HOST_DLPACK_H
#define MF_HOST_DLPACK_H

#include "host/dlpack_abi.h"
#include "ops/shared.h"

/* DLPack's kind of number. Its bits are the dtype's size. */
static inline uint8_t mf_dl_code(mf_dtype dtype) {
  if (dtype == MF_BOOL) return MF_DL_BOOL;
  if (dtype == MF_BF16) return MF_DL_BFLOAT;
  if (mf_is_integer(dtype)) return dtype <= MF_U64 ? MF_DL_UINT : MF_DL_INT;
  return mf_is_complex(dtype) ? MF_DL_COMPLEX : MF_DL_FLOAT;
}

#endif
