/* The layout of DLPack 1.0's structs, and of the unversioned one before it. Debian 12's header is of 0.6,
 * which has neither versions, flags nor booleans. */
#ifndef MF_HOST_DLPACK_ABI_H
#define MF_HOST_DLPACK_ABI_H

#include <stdint.h>

enum { MF_DL_MAJOR = 1, MF_DL_MINOR = 0 };
enum { MF_DL_CPU = 1, MF_DL_CUDA = 2, MF_DL_CUDA_HOST = 3, MF_DL_CUDA_MANAGED = 13 };
enum { MF_DL_INT = 0, MF_DL_UINT = 1, MF_DL_FLOAT = 2, MF_DL_BFLOAT = 4, MF_DL_COMPLEX = 5, MF_DL_BOOL = 6 };
enum { MF_DL_READ_ONLY = 1 };

typedef struct mf_dl_tensor {
  void *data;
  int32_t device_type, device_id;
  int32_t ndim;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape;
  int64_t *strides; /* in elements; NULL for dense and row-major */
  uint64_t byte_offset;
} mf_dl_tensor;

struct DLManagedTensor {
  mf_dl_tensor tensor;
  void *manager;
  void (*deleter)(struct DLManagedTensor *self);
};

/* Under another major version, only the members up to the deleter are known. */
struct DLManagedTensorVersioned {
  uint32_t major, minor;
  void *manager;
  void (*deleter)(struct DLManagedTensorVersioned *self);
  uint64_t flags;
  mf_dl_tensor tensor;
};

#endif
