/* Decoding JPEG to grey or RGB. */
#include <setjmp.h>
#include <stdio.h>

/* These need stdio.h first. */
#include <jerror.h>
#include <jpeglib.h>

#include "core/integers.h"
#include "io/format.h"
#include "io/picture.h"

/* A block of 64 pixels takes at least one bit of Huffman code. Each scan of a progressive file is a pass over
 * the whole picture, however short it is; encoders write about ten. */
enum { MAX_PIXELS_PER_BYTE = 64 * 8, MAX_SCANS = 500, BUFFER_BYTES = 1 << 14 };

typedef struct jpeg_input {
  struct jpeg_decompress_struct decoder;
  struct jpeg_error_mgr errors;
  struct jpeg_source_mgr source;
  struct jpeg_progress_mgr progress;
  jmp_buf failure; /* taken once the error is filled */
  mf_picture picture;
  mf_error *error;
  int64_t offset;
  JOCTET buffer[BUFFER_BYTES];
} jpeg_input;

/* ---- libjpeg's callbacks. Its own would print, and exit. ---- */

static _Noreturn void refuse(jpeg_input *input, const char *reason) {
  mf_file_report(input->picture.file, input->error, "%s", reason);
  longjmp(input->failure, 1);
}

static void on_error(j_common_ptr common) {
  jpeg_input *input = common->client_data;
  char message[JMSG_LENGTH_MAX];
  common->err->format_message(common, message);
  if (common->err->msg_code != JERR_OUT_OF_MEMORY) refuse(input, message);
  mf_fail_host_memory(input->error, 0);
  longjmp(input->failure, 1);
}

/* Most warnings mean that libjpeg is about to make up pixels. Cameras cause the others. */
static void on_message(j_common_ptr common, int level) {
  int code = common->err->msg_code;
  bool is_harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
                     code == JWRN_NOT_SEQUENTIAL;
  if (level < 0 && !is_harmless) on_error(common);
}

static void on_progress(j_common_ptr common) {
  jpeg_input *input = common->client_data;
  if (input->decoder.input_scan_number > MAX_SCANS) refuse(input, "it has too many scans");
}

static void on_nothing(j_decompress_ptr decoder) { (void)decoder; }

static boolean on_need(j_decompress_ptr decoder) {
  jpeg_input *input = decoder->client_data;
  int64_t bytes = mf_smaller(input->picture.file->bytes - input->offset, BUFFER_BYTES);
  if (bytes <= 0) refuse(input, "it is truncated");
  if (!mf_file_fetch(input->picture.file, input->offset, input->buffer, bytes, input->error))
    longjmp(input->failure, 1);
  input->offset += bytes;
  input->source.next_input_byte = input->buffer;
  input->source.bytes_in_buffer = bytes;
  return TRUE;
}

static void on_skip(j_decompress_ptr decoder, long bytes) {
  jpeg_input *input = decoder->client_data;
  int64_t skipped = mf_larger(bytes, 0), buffered = mf_smaller(skipped, input->source.bytes_in_buffer);
  input->source.next_input_byte += buffered;
  input->source.bytes_in_buffer -= buffered;
  input->offset += skipped - buffered;
}

/* ---- Decoding. A failure in libjpeg jumps out. ---- */

/* Files hold the inks inverted, as Photoshop writes them. */
static void cmyk_to_rgb(const JSAMPLE *cmyk, uint8_t *rgb, int64_t width) {
  for (int64_t x = 0; x < width; x++)
    for (int c = 0; c < 3; c++) rgb[3 * x + c] = (uint8_t)((cmyk[4 * x + c] * cmyk[4 * x + 3] + 127) / 255);
}

static void decode_rows(jpeg_input *input, int channels) {
  j_decompress_ptr decoder = &input->decoder;
  int64_t width = decoder->output_width;
  JSAMPARRAY inks = decoder->out_color_space == JCS_CMYK
                        ? decoder->mem->alloc_sarray((j_common_ptr)decoder, JPOOL_IMAGE, 4 * width, 1)
                        : NULL;
  while (decoder->output_scanline < decoder->output_height) {
    JSAMPROW row = input->picture.pixels + decoder->output_scanline * width * channels;
    jpeg_read_scanlines(decoder, inks ? inks : &row, 1);
    if (inks) cmyk_to_rgb(inks[0], row, width);
  }
}

static bool decode(jpeg_input *input) {
  j_decompress_ptr decoder = &input->decoder;
  jpeg_create_decompress(decoder);
  decoder->src = &input->source;
  decoder->progress = &input->progress;
  jpeg_read_header(decoder, TRUE);

  int64_t height = decoder->image_height, width = decoder->image_width;
  if (!decoder->arith_code && height * width / MAX_PIXELS_PER_BYTE > input->picture.file->bytes)
    refuse(input, "it has too little data for its height and width");
  if (decoder->out_color_space == JCS_UNKNOWN) refuse(input, "it is not grey, colour or CMYK");
  int channels = decoder->out_color_space == JCS_GRAYSCALE ? 1 : 3;
  if (!mf_picture_allocate(&input->picture, height, width, channels)) return false;
  jpeg_start_decompress(decoder);
  decode_rows(input, channels);
  jpeg_finish_decompress(decoder);
  return true;
}

static bool try_decode(jpeg_input *input) {
  if (setjmp(input->failure)) return false;
  return decode(input);
}

static mf_node *read_jpeg(mf_call *call, const mf_file *file, const mf_entry *entry, mf_dtype dtype) {
  (void)entry;
  jpeg_input input = {.source = {NULL, 0, on_nothing, on_need, on_skip, jpeg_resync_to_restart, on_nothing},
                      .progress = {.progress_monitor = on_progress},
                      .picture = {.call = call, .file = file},
                      .error = call->b.error};
  input.decoder.err = jpeg_std_error(&input.errors);
  input.decoder.client_data = &input;
  input.errors.error_exit = on_error;
  input.errors.emit_message = on_message;
  bool decoded = try_decode(&input);
  jpeg_destroy_decompress(&input.decoder);
  return mf_picture_finish(&input.picture, decoded, dtype);
}

const mf_format mf_jpeg_format = {"JPEG", false, mf_list_picture, read_jpeg, NULL, NULL};
