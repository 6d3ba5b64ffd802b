#include "io/elements.h"

#include <stdlib.h>

#include "core/integers.h"
#include "schedule/evaluate.h"

/* A multiple of every element's size. */
enum { PIECE_BYTES = 4 << 20 };

static bool is_host_memory(const mf_context *context) { return context->backend->target == MF_TARGET_CPU; }

static void reverse_each(uint8_t *data, size_t bytes, size_t width) {
  for (uint8_t *value = data; value < data + bytes; value += width)
    for (size_t low = 0, high = width - 1; low < high; low++, high--) {
      uint8_t kept = value[low];
      value[low] = value[high];
      value[high] = kept;
    }
}

static void normalise(const mf_entry *entry, uint8_t *data, size_t bytes) {
  if (entry->is_big_endian) reverse_each(data, bytes, mf_dtype_size(mf_real_dtype(entry->dtype)));
  /* Kernels take a bool for 0 or 1, and NumPy takes any other byte for true. */
  if (entry->dtype == MF_BOOL)
    for (size_t i = 0; i < bytes; i++) data[i] = data[i] != 0;
}

/* Fills a stored node with the entry's elements from `first` on. */
static bool fill(mf_builder *b, const mf_file *file, const mf_entry *entry, int64_t first, mf_node *node) {
  int64_t bytes = (int64_t)mf_node_bytes(node), start = entry->offset + first * mf_dtype_size(entry->dtype);
  uint8_t *staging = NULL;
  if (!is_host_memory(b->context) && !(staging = malloc(mf_smaller(bytes, PIECE_BYTES))))
    return mf_fail_host_memory(b->error, PIECE_BYTES);
  bool filled = true;
  for (int64_t done = 0; filled && done < bytes; done += PIECE_BYTES) {
    size_t piece = mf_smaller(bytes - done, PIECE_BYTES);
    uint8_t *target = (uint8_t *)node->block->data + done, *host = staging ? staging : target;
    filled = mf_file_fetch(file, start + done, host, piece, b->error);
    if (filled) normalise(entry, host, piece);
    if (filled && staging) filled = b->context->backend->upload(b->context, target, host, piece, b->error);
  }
  free(staging);
  return filled;
}

/* The device converts, so that the values are those of astype. */
static bool fill_converted(mf_context *context, const mf_file *file, const mf_entry *entry, mf_node *node,
                           mf_error *error) {
  size_t size = mf_dtype_size(node->dtype);
  int64_t step = PIECE_BYTES / mf_larger((int64_t)size, (int64_t)mf_dtype_size(entry->dtype));
  bool filled = true;
  for (int64_t first = 0; filled && first < node->numel; first += step) {
    mf_builder b = {.context = context, .error = error};
    int64_t count = mf_smaller(node->numel - first, step);
    mf_node *stored = mf_build_stored(&b, entry->dtype, 1, &count);
    mf_node *piece = mf_build_cast(&b, stored, node->dtype);
    filled = piece && fill(&b, file, entry, first, stored) && mf_evaluate(context, &piece, 1, error) &&
             context->backend->copy(context, (char *)node->block->data + first * size, piece->block->data,
                                    mf_node_bytes(piece), error);
    mf_builder_finish(&b);
  }
  return filled;
}

mf_node *mf_read_elements(mf_call *call, const mf_file *file, const mf_entry *entry, mf_dtype dtype) {
  mf_builder *b = &call->b;
  int order[MF_MAX_RANK];
  int64_t shape[MF_MAX_RANK];
  for (int d = 0; d < entry->ndim; d++) {
    order[d] = entry->is_column_major ? entry->ndim - 1 - d : d;
    shape[d] = entry->shape[order[d]];
  }
  mf_node *node = mf_build_stored(b, dtype, entry->ndim, shape);
  if (!node) return NULL;
  if (node->numel > 0 && !(dtype == entry->dtype ? fill(b, file, entry, 0, node)
                                                 : fill_converted(b->context, file, entry, node, b->error)))
    return NULL;
  return entry->is_column_major ? mf_build_permute(b, node, order) : node;
}

static bool write_stored(mf_atomic_file *file, mf_context *context, const mf_node *node, mf_error *error) {
  int64_t bytes = (int64_t)mf_node_bytes(node);
  if (bytes == 0) return true;
  if (is_host_memory(context))
    return context->backend->sync(context, error) && mf_atomic_write(file, node->block->data, bytes, error);

  void *staging = malloc(mf_smaller(bytes, PIECE_BYTES));
  bool written = staging || mf_fail_host_memory(error, PIECE_BYTES);
  for (int64_t done = 0; written && done < bytes; done += PIECE_BYTES) {
    size_t piece = mf_smaller(bytes - done, PIECE_BYTES);
    written = context->backend->download(context, staging, (char *)node->block->data + done, piece, error) &&
              mf_atomic_write(file, staging, piece, error);
  }
  free(staging);
  return written;
}

bool mf_write_elements(mf_atomic_file *file, const mf_tensor *x, mf_error *error) {
  mf_call call;
  mf_node *node = mf_call_on(&call, "save", x, error);
  return mf_call_status(&call, node && mf_evaluate(call.b.context, &node, 1, error) &&
                                   write_stored(file, call.b.context, node, error));
}
