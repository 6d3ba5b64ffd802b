/* Saving PNG pictures of 8 bits a channel: grey, grey with alpha, RGB or RGBA. */
#include "core/dtype.h"
#include "core/error.h"
#include "io/format.h"
#include "io/picture.h"

#include <errno.h>
#include <png.h>
#include <stdlib.h>

/* Readers built on libpng refuse a longer side. */
enum { MAX_SIDE = 1000000, MAX_CHANNELS = 4 };

static int64_t channel_count(const mf_tensor *x) {
  return mf_tensor_ndim(x) == 3 ? mf_tensor_shape(x)[2] : 1;
}

static bool check_shape(const mf_tensor *x, mf_error *error) {
  int ndim = mf_tensor_ndim(x);
  const int64_t *shape = mf_tensor_shape(x);
  if (ndim != 2 && ndim != 3)
    return MF_FAIL(error, MF_RANK_MISMATCH, "a picture is [H, W] or [H, W, C], but {} has rank {}",
                   MF_TEXT("operand", "x"), MF_INT("actual", ndim), MF_INT("expected", ndim < 2 ? 2 : 3));

  for (int axis = 0; axis < 2; axis++) {
    if (shape[axis] == 0)
      return MF_FAIL(error, MF_INVALID_DIMENSION, "a picture needs at least one pixel, but its shape is {}",
                     MF_SHAPE(NULL, ndim, shape), MF_INT("dim", 0));
    if (shape[axis] > MAX_SIDE)
      return MF_FAIL(error, MF_LIMIT_EXCEEDED, "a picture's {} is at most {}, not {}",
                     MF_TEXT("what", axis == 0 ? "height" : "width"), MF_INT("limit", MAX_SIDE),
                     MF_INT("actual", shape[axis]));
  }

  int64_t channels = channel_count(x);
  if (channels >= 1 && channels <= MAX_CHANNELS) return true;
  int64_t nearest[] = {shape[0], shape[1], channels == 0 ? 1 : MAX_CHANNELS};
  return MF_FAIL(error, MF_SHAPE_MISMATCH, "a picture is [H, W, C] with 1 to 4 channels, but {} is {}",
                 MF_TEXT("operand", "x"), MF_SHAPE("actual", 3, shape), MF_SHAPE("expected", 3, nearest));
}

static bool check_dtype(mf_dtype dtype, mf_error *error) {
  return dtype == MF_U8 || mf_is_float(dtype) ||
         MF_FAIL(error, MF_TYPE_MISMATCH, "a picture is {}, but {} is {}; convert it with astype",
                 MF_TEXT("expected", "u8 or a float"), MF_TEXT("operand", "x"),
                 MF_TEXT("actual", mf_dtype_name(dtype)));
}

/* op(x, number). It consumes x, and passes on the NULL of an earlier failure. */
static mf_tensor *apply(mf_binary_op op, mf_tensor *x, double number, mf_error *error) {
  mf_tensor *operand = x ? mf_number(mf_tensor_context(x), number, error) : NULL;
  mf_tensor *result = operand ? mf_binary(op, x, operand, error) : NULL;
  mf_tensor_release(operand);
  mf_tensor_release(x);
  return result;
}

/* 0..1 to the nearest of 0..255, on x's device. The cast to u8 does the clamping, and makes NaN 0. */
static mf_tensor *quantise(const mf_tensor *x, mf_error *error) {
  mf_tensor *wide = mf_astype(x, mf_working_dtype(mf_tensor_dtype(x)), error);
  mf_tensor *scaled = apply(MF_ADD, apply(MF_MUL, wide, 255, error), 0.5, error);
  mf_tensor *levels = scaled ? mf_astype(scaled, MF_U8, error) : NULL;
  mf_tensor_release(scaled);
  return levels;
}

static mf_tensor *prepare_png(const mf_tensor *x, mf_error *error) {
  if (!check_shape(x, error) || !check_dtype(mf_tensor_dtype(x), error)) return NULL;
  return mf_tensor_dtype(x) == MF_U8 ? mf_copy(x, error) : quantise(x, error);
}

/* ---- libpng's callbacks. Its own would print, and abort. ---- */

typedef struct png_output {
  mf_atomic_file *file;
  mf_error *error;
} png_output;

static void on_error(png_structp png, png_const_charp message) {
  const png_output *output = png_get_error_ptr(png);
  if (!mf_blames_system("write", output->file->path, output->error))
    (void)MF_FAIL(output->error, MF_FORMAT_ERROR, "cannot encode {}: {}", MF_TEXT("path", output->file->path),
                  MF_TEXT("reason", message));
  png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) { (void)png, (void)message; }

static void on_data(png_structp png, png_bytep data, size_t bytes) {
  const png_output *output = png_get_io_ptr(png);
  if (!mf_atomic_write(output->file, data, bytes, output->error)) png_longjmp(png, 1);
}

static void on_flush(png_structp png) { (void)png; }

/* A failure jumps back to the top, with the error filled. */
static bool encode(png_structp png, png_infop info, const mf_tensor *x, const png_byte *pixels) {
  static const int color_types[MAX_CHANNELS] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                                PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  if (setjmp(png_jmpbuf(png))) return false;

  int64_t height = mf_tensor_shape(x)[0], width = mf_tensor_shape(x)[1], channels = channel_count(x);
  png_set_IHDR(png, info, (png_uint_32)width, (png_uint_32)height, 8, color_types[channels - 1],
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, info);
  for (int64_t row = 0; row < height; row++) png_write_row(png, pixels + row * width * channels);
  png_write_end(png, NULL);
  return true;
}

static bool write_pixels(mf_atomic_file *file, const mf_tensor *x, const png_byte *pixels, mf_error *error) {
  png_output output = {file, error};
  errno = 0;
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &output, on_error, on_warning);
  png_infop info = png ? png_create_info_struct(png) : NULL;
  if (info) png_set_write_fn(png, &output, on_data, on_flush);
  bool written = info ? encode(png, info, x, pixels) : mf_fail_host_memory(error, BUFSIZ);
  png_destroy_write_struct(&png, &info);
  return written;
}

static bool write_png(mf_atomic_file *file, mf_saved *list, size_t count, mf_error *error) {
  (void)count;
  size_t bytes = (size_t)mf_tensor_numel(list->tensor);
  png_byte *pixels = malloc(bytes);
  if (!pixels) return mf_fail_host_memory(error, bytes);
  bool written =
      mf_read(list->tensor, pixels, bytes, MF_U8, error) && write_pixels(file, list->tensor, pixels, error);
  free(pixels);
  return written;
}

const mf_format mf_png_format = {"PNG", false, mf_list_picture, mf_read_png, prepare_png, write_png};
