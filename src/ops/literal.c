#include "ops/literal.h"

#include <string.h>

mf_detail mf_element_detail(const char *name, const mf_element *element) {
  if (element->dtype == MF_I64 || (element->dtype == MF_U64 && element->integer >= 0))
    return (mf_detail)MF_INT(name, element->integer);
  return (mf_detail)MF_NUMBER(name, mf_element_number(element));
}

bool mf_check_fits(mf_call *call, const mf_element *element, mf_dtype dtype, const char *param) {
  if (mf_element_fits(element, dtype)) return true;
  if (element->dtype == MF_C128) return mf_refuse_dtype(call, param, mf_dtype_name(dtype), MF_C64);
  return MF_REFUSE(call, MF_INTEGER_CONVERSION, "{} cannot hold {}; choose a dtype that can, with astype",
                   MF_TEXT(NULL, mf_dtype_name(dtype)), mf_element_detail("value", element),
                   MF_TEXT("param", param));
}

bool mf_literal_fits(const mf_literal_data *literal, mf_dtype dtype) {
  for (int64_t i = 0; i < literal->numel; i++) {
    mf_element element = mf_element_load(literal->data, literal->storage, i);
    if (!mf_element_fits(&element, dtype)) return false;
  }
  return true;
}

mf_node *mf_upload(mf_call *call, const void *data, mf_dtype dtype, int ndim, const int64_t *shape) {
  mf_context *context = call->b.context;
  mf_node *node = mf_build_stored(&call->b, dtype, ndim, shape);
  if (!node || node->numel == 0) return node;
  if (!mf_check_present(call, data, "data")) return NULL;
  return context->backend->upload(context, node->block->data, data, mf_node_bytes(node), call->b.error)
             ? node
             : NULL;
}

void *mf_convert_elements(mf_call *call, const void *data, mf_dtype storage, int64_t count, mf_dtype dtype,
                          const char *param) {
  size_t bytes = (size_t)count * mf_dtype_size(dtype);
  void *converted = malloc(bytes);
  bool fits = converted || mf_fail_host_memory(call->b.error, bytes);
  for (int64_t i = 0; fits && i < count; i++) {
    mf_element element = mf_element_load(data, storage, i);
    fits = mf_check_fits(call, &element, dtype, param);
    if (fits) mf_element_store(&element, converted, dtype, i);
  }
  if (fits) return converted;
  free(converted);
  return NULL;
}

static mf_node *upload_converted(mf_call *call, const void *data, mf_dtype storage, mf_node *node,
                                 const char *param) {
  mf_context *context = call->b.context;
  if (!node || node->numel == 0) return node;
  void *converted = mf_convert_elements(call, data, storage, node->numel, node->dtype, param);
  bool done = converted && context->backend->upload(context, node->block->data, converted,
                                                    mf_node_bytes(node), call->b.error);
  free(converted);
  return done ? node : NULL;
}

mf_node *mf_literal_node(mf_call *call, const mf_literal_data *literal, mf_dtype dtype, const char *param) {
  if (literal->ndim > 0)
    return upload_converted(call, literal->data, literal->storage,
                            mf_build_stored(&call->b, dtype, literal->ndim, literal->shape), param);
  mf_element element = mf_element_load(literal->data, literal->storage, 0);
  return mf_check_fits(call, &element, dtype, param) ? mf_build_constant(&call->b, element, dtype, 0, NULL)
                                                     : NULL;
}

static bool fill_literal(mf_call *call, mf_literal_data *literal, const void *data, mf_dtype storage,
                         const int64_t *shape, int ndim) {
  if (!mf_is_dtype(storage) || mf_widest_dtype(storage) != storage)
    return mf_fail_integer(call->b.error, "storage", storage, "bool, i64, u64, f64 or c128");
  if (!mf_check_shape(call, shape, ndim)) return false;
  const mf_node *sized = mf_build(&call->b, MF_NODE_UNWRITTEN, storage, ndim, shape, 0, NULL);
  if (!sized || (sized->numel > 0 && !mf_check_present(call, data, "data"))) return false;
  size_t bytes = mf_node_bytes(sized);
  literal->storage = storage;
  literal->ndim = ndim;
  literal->numel = sized->numel;
  for (int d = 0; d < ndim; d++) literal->shape[d] = shape[d];
  if (bytes > sizeof literal->single) literal->data = malloc(bytes);
  if (!literal->data) return mf_fail_host_memory(call->b.error, bytes);
  if (bytes) memcpy(literal->data, data, bytes);
  return true;
}

mf_tensor *mf_literal(mf_context *context, const void *data, mf_dtype storage, const int64_t *shape, int ndim,
                      mf_error *error) {
  mf_call call;
  mf_tensor *x = mf_call_in(&call, "literal", context, error)
                     ? mf_tensor_create(context, NULL, call.origin, error)
                     : NULL;
  if (mf_call_status(&call, x && fill_literal(&call, &x->literal, data, storage, shape, ndim))) return x;
  mf_tensor_release(x);
  return NULL;
}

mf_tensor *mf_number(mf_context *context, double value, mf_error *error) {
  mf_call call;
  mf_tensor *x = mf_call_in(&call, "number", context, error)
                     ? mf_tensor_create(context, NULL, call.origin, error)
                     : NULL;
  if (x) {
    x->literal.storage = MF_F64;
    x->literal.ndim = 0;
    x->literal.numel = 1;
    x->literal.single[0] = value;
  }
  mf_call_status(&call, x != NULL);
  return x;
}

mf_tensor *mf_from_host(mf_context *context, const void *data, mf_dtype dtype, const int64_t *shape, int ndim,
                        mf_error *error) {
  mf_call call;
  if (!mf_call_in(&call, "from_host", context, error) || !mf_check_dtype(&call, &dtype, MF_F32) ||
      !mf_check_shape(&call, shape, ndim))
    return mf_call_tensor(&call, NULL);
  if (dtype != MF_BOOL || !data) return mf_call_tensor(&call, mf_upload(&call, data, dtype, ndim, shape));
  /* Kernels rely on every bool being 0 or 1. */
  return mf_call_tensor(
      &call, upload_converted(&call, data, MF_BOOL, mf_build_stored(&call.b, MF_BOOL, ndim, shape), "data"));
}
