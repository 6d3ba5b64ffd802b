// Where a sliding window lies on a batch of [N,H,W,C] images. Follows base.h, as C11 or as CUDA C++.
#ifndef MF_KERNELS_WINDOW_H
#define MF_KERNELS_WINDOW_H

// Tap k of result r reads position r * stride - before + k * dilation, if that is within 0..size-1.
typedef struct mf_window_axis {
  mf_i64 size, results, taps, stride, dilation, before;
  // Of the windows that read one position, each next one does so this many taps later and results earlier.
  mf_i64 tap_step, result_step;
} mf_window_axis;

// Pixels are numbered through the whole batch. Each of the groups has `channels / groups` adjacent channels.
typedef struct mf_window {
  mf_window_axis down, across;
  mf_i64 batch, channels, groups;
} mf_window;

// One parallel pass: a step runs for each of `width` channels in the rows from `first_row`.
typedef struct mf_sweep {
  mf_window window;
  mf_i64 first_row, rows, width;
  mf_i64 first, count; // the result pixels whose patches are in the workspace
  mf_i64 parts;        // of a long sum
  mf_i64 counts_padding;
} mf_sweep;

typedef struct mf_sweep_data {
  const void *a, *b, *c;
  void *out;
} mf_sweep_data;

typedef struct mf_pixel {
  mf_i64 image, y, x;
} mf_pixel;

MF_FN mf_i64 mf_least(mf_i64 a, mf_i64 b) { return a < b ? a : b; }
MF_FN mf_i64 mf_most(mf_i64 a, mf_i64 b) { return a > b ? a : b; }

MF_FN mf_pixel mf_pixel_at(mf_i64 number, mf_i64 height, mf_i64 width) {
  mf_i64 line = number / width, image = line / height;
  mf_pixel pixel = {image, line - image * height, number - line * width};
  return pixel;
}

MF_FN mf_pixel mf_input_pixel(const mf_window *w, mf_i64 number) {
  return mf_pixel_at(number, w->down.size, w->across.size);
}

MF_FN mf_pixel mf_result_pixel(const mf_window *w, mf_i64 number) {
  return mf_pixel_at(number, w->down.results, w->across.results);
}

MF_FN mf_i64 mf_input_number(const mf_window *w, mf_i64 image, mf_i64 y, mf_i64 x) {
  return (image * w->down.size + y) * w->across.size + x;
}

MF_FN mf_i64 mf_result_number(const mf_window *w, mf_i64 image, mf_i64 y, mf_i64 x) {
  return (image * w->down.results + y) * w->across.results + x;
}

enum { MF_LONG_WINDOW = 512 }; // taps, past which one running total would drift

MF_FN mf_i64 mf_tap_count(const mf_window *w) { return w->down.taps * w->across.taps; }

MF_FN mf_i64 mf_tap_position(const mf_window_axis *axis, mf_i64 result, mf_i64 tap) {
  return result * axis->stride - axis->before + tap * axis->dilation;
}

MF_FN mf_boolean mf_is_inside(const mf_window_axis *axis, mf_i64 position) {
  return (mf_u64)position < (mf_u64)axis->size;
}

// The taps from `first` up to `end`, which may be none.
typedef struct mf_taps {
  mf_i64 first, end;
} mf_taps;

// The taps of one result that miss the padding.
MF_FN mf_taps mf_taps_inside(const mf_window_axis *axis, mf_i64 result) {
  mf_i64 start = mf_tap_position(axis, result, 0), gap = axis->dilation;
  mf_taps taps = {mf_most(-start, 0), mf_most(axis->size - start, 0)};
  if (gap > 1) {
    taps.first = (taps.first + gap - 1) / gap;
    taps.end = (taps.end + gap - 1) / gap;
  }
  taps.end = mf_least(taps.end, axis->taps);
  return taps;
}

// A result that reads some position, and the tap by which it does.
typedef struct mf_reader {
  mf_i64 tap, result;
} mf_reader;

MF_FN mf_reader mf_first_reader(const mf_window_axis *axis, mf_i64 position) {
  mf_i64 padded = position + axis->before, past_last = padded - (axis->results - 1) * axis->stride;
  mf_i64 gap = axis->dilation, tap;
  if (gap == 1) {
    tap = mf_most(past_last, padded % axis->stride);
  } else {
    tap = (mf_most(past_last, 0) + gap - 1) / gap;
    while (tap < axis->taps && (padded - tap * gap) % axis->stride != 0) tap++;
  }
  mf_reader reader = {tap, (padded - tap * gap) / axis->stride};
  return reader;
}

#define MF_EACH_READER(reader, axis, first)                                          \
  for (mf_reader reader = first; (reader).tap < (axis).taps && (reader).result >= 0; \
       (reader).tap += (axis).tap_step, (reader).result -= (axis).result_step)

// A deformed tap lies in a cell between this many pixels.
enum { MF_CORNERS = 4 };

// The lines of an image that the deformed taps of one result touch.
typedef struct mf_reach {
  mf_i64 top, bottom;
} mf_reach;

// A workspace may hold the reach of `count` pixels, rounded up to 64 bytes, and then their patches.
MF_FN mf_i64 mf_reach_entries(mf_i64 count) { return (count + 3) / 4 * 4; }

#endif
