// The steps of deformable convolution, in f32 or f64. Follows lanes.h.
//
// Each tap of each result has a (dy, dx) pair in the offsets `c`, which moves it into a cell between four
// pixels, and a weight for each of those corners. Only the whole part of an offset matters here.
#ifndef MF_KERNELS_DEFORMATION_H
#define MF_KERNELS_DEFORMATION_H

enum { MF_DOT_LANES = 8 };

// The position before a moved tap, or -2 if both it and the next are outside the image, as for a NaN.
MF_FN mf_i64 mf_cell_start(const mf_window_axis *axis, mf_i64 result, mf_i64 tap, mf_real offset) {
  if (!(offset > (mf_real)-0x1p60 && offset < (mf_real)0x1p60)) return -2;
  mf_i64 truncated = (mf_i64)offset;
  mf_i64 start = mf_tap_position(axis, result, tap) + truncated - ((mf_real)truncated > offset);
  return start < -1 || start >= axis->size ? -2 : start;
}

// The top left corner of a cell. Cells are numbered by (result pixel, tap).
MF_FN mf_pixel mf_cell_at(const mf_window *w, const void *offsets, mf_i64 cell) {
  mf_pixel tap = mf_pixel_at(cell, w->down.taps, w->across.taps), at = mf_result_pixel(w, tap.image);
  const mf_real *offset = (const mf_real *)offsets + 2 * cell;
  at.y = mf_cell_start(&w->down, at.y, tap.y, offset[0]);
  at.x = mf_cell_start(&w->across, at.x, tap.x, offset[1]);
  return at;
}

// The number of a corner's pixel, or -1 outside the image.
MF_FN mf_i64 mf_corner_pixel(const mf_window *w, mf_pixel cell, int corner) {
  mf_i64 y = cell.y + corner / 2, x = cell.x + corner % 2;
  return mf_is_inside(&w->down, y) && mf_is_inside(&w->across, x) ? mf_input_number(w, cell.image, y, x) : -1;
}

// Images `a` to patches, by the weights `b`. A row is a (pixel, tap) of the patches.
MF_STEP(mf_sample) {
  const mf_window *w = &s->window;
  mf_i64 cell = s->first * mf_tap_count(w) + row;
  mf_pixel at = mf_cell_at(w, data.c, cell);
  mf_real sum[MF_LANES];
  MF_EACH_LANE sum[i] = 0;
  for (int corner = 0; corner < MF_CORNERS; corner++) {
    mf_i64 pixel = mf_corner_pixel(w, at, corner);
    if (pixel < 0) continue;
    mf_real weight = ((const mf_real *)data.b)[cell * MF_CORNERS + corner];
    MF_LOAD(mf_real, value, data.a, pixel * s->width + channel);
    MF_EACH_LANE sum[i] += MF_LANE(value) * weight;
  }
  MF_STORE(mf_real, data.out, row * s->width + channel, sum[i]);
}

// The gradient of each weight, from the images `a` and the patches' gradient `b`. A row is a (pixel, tap,
// corner) of the patches, and has one channel.
MF_STEP(mf_sample_by_weight) {
  (void)channel, (void)lanes;
  const mf_window *w = &s->window;
  mf_i64 first_cell = s->first * mf_tap_count(w), cell = row / MF_CORNERS;
  mf_i64 pixel = mf_corner_pixel(w, mf_cell_at(w, data.c, first_cell + cell), (int)(row % MF_CORNERS));
  mf_real total = 0;
  if (pixel >= 0) {
    const mf_real *value = (const mf_real *)data.a + pixel * w->channels;
    const mf_real *gradient = (const mf_real *)data.b + cell * w->channels;
    mf_real sums[MF_DOT_LANES] = {0};
    mf_i64 done = 0;
    for (; done + MF_DOT_LANES <= w->channels; done += MF_DOT_LANES)
      for (int i = 0; i < MF_DOT_LANES; i++) sums[i] += value[done + i] * gradient[done + i];
    for (; done < w->channels; done++) total += value[done] * gradient[done];
    for (int i = 0; i < MF_DOT_LANES; i++) total += sums[i];
  }
  ((mf_real *)data.out)[first_cell * MF_CORNERS + row] = total;
}

// The gradient by the images has no atomics: each line of an image is written by one worker, which searches
// for the cells that touch it. To keep that short, it skips the results whose reach, found first, misses the
// line.

// A row is a pixel of the patches, and has one channel.
MF_STEP(mf_sample_reach) {
  (void)channel, (void)lanes;
  const mf_window *w = &s->window;
  mf_i64 y = mf_result_pixel(w, s->first + row).y;
  const mf_real *offset = (const mf_real *)data.c + 2 * (s->first + row) * mf_tap_count(w);
  mf_reach reach = {w->down.size, -1};
  for (mf_i64 ky = 0; ky < w->down.taps; ky++)
    for (mf_i64 kx = 0; kx < w->across.taps; kx++, offset += 2) {
      mf_i64 top = mf_cell_start(&w->down, y, ky, *offset);
      if (top < -1) continue;
      reach.top = mf_least(reach.top, top);
      reach.bottom = mf_most(reach.bottom, top + 1);
    }
  ((mf_reach *)data.out)[row] = reach;
}

// Adds the patches' gradient in the workspace `a` onto the images, by the weights `b`. A row is a line of
// them.
MF_STEP(mf_sample_by_input) {
  const mf_window *w = &s->window;
  const mf_reach *reach = (const mf_reach *)data.a;
  const void *patches = reach + mf_reach_entries(s->count);
  mf_i64 image = row / w->down.size, y = row - image * w->down.size,
         area = w->down.results * w->across.results;
  mf_i64 end = mf_least((image + 1) * area - s->first, s->count);
  for (mf_i64 patch = mf_most(image * area - s->first, 0); patch < end; patch++) {
    if (y < reach[patch].top || y > reach[patch].bottom) continue;
    mf_pixel at = mf_result_pixel(w, s->first + patch);
    for (mf_i64 ky = 0, tap = 0; ky < w->down.taps; ky++)
      for (mf_i64 kx = 0; kx < w->across.taps; kx++, tap++) {
        mf_i64 cell = (s->first + patch) * mf_tap_count(w) + tap;
        const mf_real *offset = (const mf_real *)data.c + 2 * cell;
        mf_i64 lower = y - mf_cell_start(&w->down, at.y, ky, offset[0]);
        if (lower != 0 && lower != 1) continue;
        mf_i64 left = mf_cell_start(&w->across, at.x, kx, offset[1]);
        MF_LOAD(mf_real, term, patches, (patch * mf_tap_count(w) + tap) * s->width + channel);
        for (int right = 0; right < 2; right++) {
          if (!mf_is_inside(&w->across, left + right)) continue;
          mf_real weight = ((const mf_real *)data.b)[cell * MF_CORNERS + 2 * lower + right];
          mf_i64 place = (row * w->across.size + left + right) * s->width + channel;
          MF_LOAD(mf_real, earlier, data.out, place);
          MF_STORE(mf_real, data.out, place, MF_LANE(earlier) + MF_LANE(term) * weight);
        }
      }
  }
}

#endif
