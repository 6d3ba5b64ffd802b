/* What the picture formats share: a u8 [H, W, C] tensor for a decoder to fill. */
#ifndef MF_IO_PICTURE_H
#define MF_IO_PICTURE_H

#include "io/file.h"

/* It starts with only `call` and `file` set. */
typedef struct mf_picture {
  mf_call *call;
  const mf_file *file;
  mf_node *node;
  uint8_t *pixels; /* on the host: the node's own memory if that is there too */
} mf_picture;

/* A format's `list`. */
bool mf_list_picture(mf_file *file, mf_error *error);
/* Sets `pixels`. */
bool mf_picture_allocate(mf_picture *picture, int64_t height, int64_t width, int channels);
/* Frees what the picture holds. If it was `decoded`, gives it as `dtype`. */
mf_node *mf_picture_finish(mf_picture *picture, bool decoded, mf_dtype dtype);

/* The `read` of mf_png_format. */
mf_node *mf_read_png(mf_call *call, const mf_file *file, const mf_entry *entry, mf_dtype dtype);

#endif
