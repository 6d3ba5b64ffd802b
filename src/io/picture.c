#include "io/picture.h"

#include <stdlib.h>

enum { MAX_PIXELS = 1 << 28 };

bool mf_list_picture(mf_file *file, mf_error *error) {
  return mf_file_add(file, NULL, &(mf_entry){.dtype = MF_U8}, error);
}

bool mf_picture_allocate(mf_picture *picture, int64_t height, int64_t width, int channels) {
  mf_builder *b = &picture->call->b;
  if (!mf_file_check_limit(picture->file, "pixels", height * width, MAX_PIXELS, b->error)) return false;
  mf_node *node = picture->node = mf_build_stored(b, MF_U8, 3, (int64_t[]){height, width, channels});
  if (!node) return false;
  picture->pixels = b->context->backend->target == MF_TARGET_CPU ? node->block->data : malloc(node->numel);
  return picture->pixels || mf_fail_host_memory(b->error, node->numel);
}

mf_node *mf_picture_finish(mf_picture *picture, bool decoded, mf_dtype dtype) {
  mf_builder *b = &picture->call->b;
  mf_node *node = picture->node;
  if (picture->pixels && b->context->backend->target != MF_TARGET_CPU) {
    decoded = decoded && b->context->backend->upload(b->context, node->block->data, picture->pixels,
                                                     mf_node_bytes(node), b->error);
    free(picture->pixels);
  }
  return decoded ? mf_build_cast(b, node, dtype) : NULL;
}
