/* Host values on their way into the graph. */
#ifndef MF_OPS_LITERAL_H
#define MF_OPS_LITERAL_H

#include "ops/call.h"

/* The dtype that a literal has when no tensor stands beside it. */
static inline mf_dtype mf_literal_dtype(const mf_literal_data *literal) {
  return literal->storage == MF_F64 ? MF_F32 : literal->storage == MF_C128 ? MF_C64 : literal->storage;
}

bool mf_literal_fits(const mf_literal_data *literal, mf_dtype dtype);
/* A constant for one element, so that it becomes a kernel's argument; else stored data. */
mf_node *mf_literal_node(mf_call *call, const mf_literal_data *literal, mf_dtype dtype, const char *param);

bool mf_check_fits(mf_call *call, const mf_element *element, mf_dtype dtype, const char *param);
/* `count` elements of `storage` as `dtype`, which each must fit. The caller frees them. */
void *mf_convert_elements(mf_call *call, const void *data, mf_dtype storage, int64_t count, mf_dtype dtype,
                          const char *param);
/* The element as an error's value: exact for an integer that fits i64. */
mf_detail mf_element_detail(const char *name, const mf_element *element);

/* Stored data, copied from the host. */
mf_node *mf_upload(mf_call *call, const void *data, mf_dtype dtype, int ndim, const int64_t *shape);

#endif
