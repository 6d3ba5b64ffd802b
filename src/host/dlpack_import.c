/* Tensors over another library's memory. */
#include <stdio.h>
#include <string.h>

#include "core/integers.h"
#include "host/dlpack.h"
#include "ops/formula.h"
#include "schedule/evaluate.h"

/* Either struct. A NULL tensor stands for one that was refused. */
typedef struct offer {
  const mf_dl_tensor *tensor;
  bool is_read_only;
  mf_owner owner;
} offer;

static void release_versioned(void *object) {
  struct DLManagedTensorVersioned *managed = object;
  if (managed->deleter) managed->deleter(managed);
}

static void release_legacy(void *object) {
  struct DLManagedTensor *managed = object;
  if (managed->deleter) managed->deleter(managed);
}

/* What a block has until the import can no longer fail. */
static void release_nothing(void *object) { (void)object; }

static bool refuse(mf_call *call, const char *reason) {
  return MF_REFUSE(call, MF_UNSUPPORTED, "{}", MF_TEXT("reason", reason));
}

static offer versioned_offer(mf_call *call, struct DLManagedTensorVersioned *managed) {
  if (!mf_check_present(call, managed, "managed") || !managed ||
      (managed->major != MF_DL_MAJOR &&
       !MF_REFUSE(call, MF_UNSUPPORTED, "{}, and this is {}.{}; is it the legacy struct?",
                  MF_TEXT("reason", "only major version 1 of DLPack is known"), MF_INT(NULL, managed->major),
                  MF_INT(NULL, managed->minor))))
    return (offer){.tensor = NULL};
  return (offer){&managed->tensor, managed->flags & MF_DL_READ_ONLY, {release_versioned, managed}};
}

static offer legacy_offer(mf_call *call, struct DLManagedTensor *managed) {
  if (!mf_check_present(call, managed, "managed") || !managed) return (offer){.tensor = NULL};
  return (offer){&managed->tensor, false, {release_legacy, managed}};
}

/* ---- Checks ---- */

static bool name_device(mf_call *call, const mf_dl_tensor *tensor, char *name, size_t bytes) {
  if (tensor->device_type == MF_DL_CPU || tensor->device_type == MF_DL_CUDA_HOST)
    snprintf(name, bytes, "cpu");
  else if (tensor->device_type == MF_DL_CUDA || tensor->device_type == MF_DL_CUDA_MANAGED)
    snprintf(name, bytes, "cuda:%d", (int)tensor->device_id);
  else
    return MF_REFUSE(call, MF_UNSUPPORTED, "{}: its DLPack device type is {}",
                     MF_TEXT("reason", "the memory is on neither a CPU nor a CUDA GPU"),
                     MF_INT(NULL, tensor->device_type));
  return true;
}

static bool check_device(mf_call *call, const mf_dl_tensor *tensor) {
  char name[sizeof call->b.context->device];
  return name_device(call, tensor, name, sizeof name) &&
         (strcmp(name, call->b.context->device) == 0 ||
          MF_REFUSE(call, MF_DEVICE_MISMATCH, "the memory is on {}, and the context on {}",
                    MF_TEXT("actual", name), MF_TEXT("expected", call->b.context->device)));
}

static bool find_dtype(mf_call *call, const mf_dl_tensor *tensor, mf_dtype *dtype) {
  for (*dtype = MF_BOOL; tensor->lanes == 1 && *dtype < MF_DTYPE_COUNT; ++*dtype)
    if (mf_dl_code(*dtype) == tensor->code && 8 * mf_dtype_size(*dtype) == tensor->bits) return true;
  return MF_REFUSE(call, MF_UNSUPPORTED, "{}: DLPack code {}, of {} bits and {} lanes",
                   MF_TEXT("reason", "there is no dtype for the data"), MF_INT(NULL, tensor->code),
                   MF_INT(NULL, tensor->bits), MF_INT(NULL, tensor->lanes));
}

/* The stride of an axis of one element means nothing. */
static bool is_dense(const mf_dl_tensor *tensor) {
  int64_t stride = 1;
  for (int d = tensor->ndim - 1; tensor->strides && d >= 0; stride *= tensor->shape[d--])
    if (tensor->shape[d] > 1 && tensor->strides[d] != stride) return false;
  return true;
}

/* ---- Memory ---- */

static mf_node *borrow(mf_builder *b, mf_node *node, char *data) {
  mf_block *block = node ? mf_block_borrow(b->context, data, mf_node_bytes(node),
                                           (mf_owner){release_nothing, NULL}, b->error)
                         : NULL;
  if (!block) return NULL;
  mf_node_store(b->context, node, block);
  return node;
}

/* Any strides, as a gather from all of the memory between the lowest element and the highest. */
static mf_node *gather(mf_call *call, const mf_dl_tensor *tensor, const mf_node *like, char *data) {
  mf_builder *b = &call->b;
  const int64_t farthest = INT64_C(1) << 52;
  int64_t before = 0, span = 1;
  for (int d = 0; d < like->ndim; d++) {
    int64_t reach;
    if (__builtin_mul_overflow(tensor->strides[d], like->shape[d] - 1, &reach) || reach > farthest ||
        reach < -farthest)
      return MF_NO_NODE(mf_fail_integer(b->error, "stride", tensor->strides[d], "within any memory"));
    before -= mf_smaller(reach, 0);
    span += mf_magnitude(reach);
  }
  mf_node *indices =
      integer(b, mf_build(b, MF_NODE_UNWRITTEN, MF_I64, like->ndim, like->shape, 0, NULL), before);
  for (int d = 0; d < like->ndim; d++) {
    mf_node *steps = positions(b, MF_I64, d, like->ndim, like->shape);
    indices = plus(b, indices, times(b, steps, integer(b, steps, tensor->strides[d])));
  }
  mf_node *flat = borrow(b, mf_build(b, MF_NODE_UNWRITTEN, like->dtype, 1, &span, 0, NULL),
                         data - before * (int64_t)mf_dtype_size(like->dtype));
  return mf_build_reshape(b, mf_build_gather(b, flat, mf_build_reshape(b, indices, 1, &like->numel), 0),
                          like->ndim, like->shape);
}

static mf_node *node_for(mf_call *call, const mf_dl_tensor *tensor, bool copy) {
  mf_dtype dtype;
  if (!mf_check_untraced(call, call->b.context) || !check_device(call, tensor) ||
      !find_dtype(call, tensor, &dtype) || !mf_check_shape(call, tensor->shape, tensor->ndim))
    return NULL;
  mf_node *node = mf_build(&call->b, MF_NODE_UNWRITTEN, dtype, tensor->ndim, tensor->shape, 0, NULL);
  if (!node || node->numel == 0) return node;
  if (!mf_check_present(call, tensor->data, "data")) return NULL;
  char *data = (char *)tensor->data + tensor->byte_offset;
  /* A GPU moves both parts of a complex number in one access. */
  if ((uintptr_t)data % mf_dtype_size(call->b.context->backend->streams ? dtype : mf_real_dtype(dtype)))
    return MF_NO_NODE(refuse(call, "the data is not aligned to its elements"));
  if (is_dense(tensor)) return borrow(&call->b, node, data);
  return copy ? gather(call, tensor, node, data)
              : MF_NO_NODE(refuse(call, "only dense, row-major memory can be shared; ask for a copy"));
}

/* The copy is finished before the memory goes back. */
static mf_tensor *import(mf_call *call, offer given, bool copy) {
  mf_context *context = call->b.context;
  if (!given.tensor) return mf_call_tensor(call, NULL);
  mf_node *node = node_for(call, given.tensor, copy);
  if (copy) node = mf_snapshot(&call->b, node);
  mf_tensor *x = node ? mf_tensor_create(context, node, call->origin, call->b.error) : NULL;
  if (!mf_call_status(call, x != NULL) || !x) return NULL;
  if (x->node->is_volatile) {
    x->node->block->owner = given.owner;
    x->node->block->is_read_only = given.is_read_only;
  } else {
    given.owner.release(given.owner.object);
  }
  return x;
}

mf_tensor *mf_from_dlpack(mf_context *context, struct DLManagedTensorVersioned *managed, bool copy,
                          mf_error *error) {
  mf_call call;
  if (!mf_call_in(&call, "from_dlpack", context, error)) return mf_call_tensor(&call, NULL);
  return import(&call, versioned_offer(&call, managed), copy);
}

mf_tensor *mf_from_dlpack_legacy(mf_context *context, struct DLManagedTensor *managed, bool copy,
                                 mf_error *error) {
  mf_call call;
  if (!mf_call_in(&call, "from_dlpack_legacy", context, error)) return mf_call_tensor(&call, NULL);
  return import(&call, legacy_offer(&call, managed), copy);
}

bool mf_dlpack_device(void *managed, bool is_legacy, char *name, size_t bytes, mf_error *error) {
  mf_call call;
  mf_call_begin(&call, "dlpack_device", error);
  offer given = is_legacy ? legacy_offer(&call, managed) : versioned_offer(&call, managed);
  return mf_call_status(&call, given.tensor && mf_check_present(&call, name, "name") &&
                                   name_device(&call, given.tensor, name, bytes));
}
