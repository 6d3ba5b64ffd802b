/* Decoding any PNG to 8 bits a channel. Palettes are expanded, and no gamma or profile is applied. */
#include <errno.h>
#include <png.h>
#include <string.h>

#include "io/picture.h"

enum { SIGNATURE_BYTES = 8, CHUNK_HEAD_BYTES = 8, CHECKSUM_BYTES = 4, MAX_DEFLATE_RATIO = 1032 };

typedef struct png_input {
  mf_picture picture;
  mf_error *error;
  int64_t offset, compressed_bytes;
} png_input;

/* Follows the chunks to the last, so that a truncated file is refused before its pixels are allocated. */
static bool survey_chunks(png_input *input) {
  const mf_file *file = input->picture.file;
  png_byte head[CHUNK_HEAD_BYTES];
  if (!mf_file_fetch(file, 0, head, SIGNATURE_BYTES, input->error)) return false;
  if (png_sig_cmp(head, 0, SIGNATURE_BYTES) != 0)
    return MF_MALFORMED(file, input->error, "it does not start with PNG's signature");
  for (int64_t offset = SIGNATURE_BYTES;;) {
    if (!mf_file_fetch(file, offset, head, CHUNK_HEAD_BYTES, input->error)) return false;
    int64_t length = png_get_uint_32(head), bytes = CHUNK_HEAD_BYTES + length + CHECKSUM_BYTES;
    if (!mf_file_check_range(file, offset, bytes, "a chunk", input->error)) return false;
    if (memcmp(head + 4, "IEND", 4) == 0) return true;
    if (memcmp(head + 4, "IDAT", 4) == 0) input->compressed_bytes += length;
    offset += bytes;
  }
}

/* ---- libpng's callbacks. Its own would print, and abort. ---- */

static void on_error(png_structp png, png_const_charp message) {
  const png_input *input = png_get_error_ptr(png);
  const mf_file *file = input->picture.file;
  if (!mf_blames_system("read", file->path, input->error)) mf_file_report(file, input->error, "%s", message);
  png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) { (void)png, (void)message; }

static void on_need(png_structp png, png_bytep data, size_t bytes) {
  png_input *input = png_get_io_ptr(png);
  if (!mf_file_fetch(input->picture.file, input->offset, data, bytes, input->error)) png_longjmp(png, 1);
  input->offset += (int64_t)bytes;
}

/* A failure in libpng jumps out, with the error filled. */
static bool decode(png_structp png, png_infop info, png_input *input) {
  png_set_read_fn(png, input, on_need);
  /* Text and profiles are skipped, not inflated. */
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
  png_read_info(png, info);
  int64_t height = png_get_image_height(png, info), width = png_get_image_width(png, info);
  int64_t packed_bytes = height * width * png_get_channels(png, info) * png_get_bit_depth(png, info) / 8;
  if (packed_bytes / MAX_DEFLATE_RATIO > input->compressed_bytes)
    png_error(png, "it has too little data for its height and width");

  png_set_expand(png);
  png_set_scale_16(png);
  int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  int channels = png_get_channels(png, info);
  if (!mf_picture_allocate(&input->picture, height, width, channels)) return false;
  for (int pass = 0; pass < passes; pass++)
    for (int64_t row = 0; row < height; row++)
      png_read_row(png, input->picture.pixels + row * width * channels, NULL);
  png_read_end(png, NULL);
  return true;
}

static bool try_decode(png_structp png, png_infop info, png_input *input) {
  if (setjmp(png_jmpbuf(png))) return false;
  return decode(png, info, input);
}

mf_node *mf_read_png(mf_call *call, const mf_file *file, const mf_entry *entry, mf_dtype dtype) {
  (void)entry;
  png_input input = {.picture = {.call = call, .file = file}, .error = call->b.error};
  if (!survey_chunks(&input)) return NULL;
  errno = 0;
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &input, on_error, on_warning);
  png_infop info = png ? png_create_info_struct(png) : NULL;
  bool decoded = info ? try_decode(png, info, &input) : mf_fail_host_memory(input.error, BUFSIZ);
  png_destroy_read_struct(&png, &info, NULL);
  return mf_picture_finish(&input.picture, decoded, dtype);
}
