// The steps of convolutions. Follows lanes.h. Patches are [pixel, group, tap, channel of the group].
#ifndef MF_KERNELS_CONVOLUTION_H
#define MF_KERNELS_CONVOLUTION_H

// Images `a` to patches. A row is a (pixel, group, tap) of the patches.
MF_STEP(mf_unfold) {
  const mf_window *w = &s->window;
  mf_pixel tap = mf_pixel_at(row, w->down.taps, w->across.taps);
  mf_i64 patch = tap.image / w->groups, group = tap.image - patch * w->groups;
  mf_pixel at = mf_result_pixel(w, s->first + patch);
  mf_i64 y = mf_tap_position(&w->down, at.y, tap.y), x = mf_tap_position(&w->across, at.x, tap.x);
  if (mf_is_inside(&w->down, y) && mf_is_inside(&w->across, x)) {
    MF_LOAD(mf_stored, value, data.a,
            mf_input_number(w, at.image, y, x) * w->channels + group * s->width + channel);
    MF_COPY(mf_stored, data.out, row * s->width + channel, value);
  } else {
    mf_clear(s, data, row, channel, lanes);
  }
}

// Adds patches `a` back onto images. A row is a (pixel, group) of the images, and gathers its own terms.
MF_STEP(mf_fold) {
  const mf_window *w = &s->window;
  mf_i64 pixel = row / w->groups, group = row - pixel * w->groups;
  mf_pixel at = mf_input_pixel(w, pixel);
  mf_reader top = mf_first_reader(&w->down, at.y), left = mf_first_reader(&w->across, at.x);
  mf_real sum[MF_LANES];
  MF_LOAD(mf_stored, earlier, data.out, row * s->width + channel);
  MF_EACH_LANE sum[i] = MF_LANE(earlier);
  MF_EACH_READER(y, w->down, top) MF_EACH_READER(x, w->across, left) {
    mf_i64 patch = mf_result_number(w, at.image, y.result, x.result) - s->first;
    if (patch < 0 || patch >= s->count) continue;
    mf_i64 tap = ((patch * w->groups + group) * w->down.taps + y.tap) * w->across.taps + x.tap;
    MF_LOAD(mf_stored, term, data.a, tap * s->width + channel);
    MF_EACH_LANE sum[i] += MF_LANE(term);
  }
  MF_STORE(mf_stored, data.out, row * s->width + channel, sum[i]);
}

// Each channel of the images `a` by its own kernel in `b`. A row is a pixel of the result.
MF_STEP(mf_depthwise) {
  const mf_window *w = &s->window;
  mf_pixel at = mf_result_pixel(w, row);
  mf_taps down = mf_taps_inside(&w->down, at.y), across = mf_taps_inside(&w->across, at.x);
  mf_real sum[MF_LANES];
  MF_EACH_LANE sum[i] = 0;
  for (mf_i64 ky = down.first; ky < down.end; ky++)
    for (mf_i64 kx = across.first; kx < across.end; kx++) {
      mf_i64 y = mf_tap_position(&w->down, at.y, ky), x = mf_tap_position(&w->across, at.x, kx);
      MF_LOAD(mf_stored, value, data.a, mf_input_number(w, at.image, y, x) * s->width + channel);
      MF_LOAD(mf_stored, weight, data.b, (ky * w->across.taps + kx) * s->width + channel);
      MF_EACH_LANE sum[i] += MF_LANE(value) * MF_LANE(weight);
    }
  MF_STORE(mf_stored, data.out, row * s->width + channel, sum[i]);
}

// Its gradient by the images, from the kernel `a` and the result's gradient `b`. A row is a pixel of the
// images.
MF_STEP(mf_depthwise_by_input) {
  const mf_window *w = &s->window;
  mf_pixel at = mf_input_pixel(w, row);
  mf_reader top = mf_first_reader(&w->down, at.y), left = mf_first_reader(&w->across, at.x);
  mf_real sum[MF_LANES];
  MF_EACH_LANE sum[i] = 0;
  MF_EACH_READER(y, w->down, top) MF_EACH_READER(x, w->across, left) {
    MF_LOAD(mf_stored, weight, data.a, (y.tap * w->across.taps + x.tap) * s->width + channel);
    MF_LOAD(mf_stored, value, data.b, mf_result_number(w, at.image, y.result, x.result) * s->width + channel);
    MF_EACH_LANE sum[i] += MF_LANE(value) * MF_LANE(weight);
  }
  MF_STORE(mf_stored, data.out, row * s->width + channel, sum[i]);
}

// Its gradient by the kernel, from the images `a` and the result's gradient `b`, in parts of `count` lines of
// the result. A row is a (part, tap).
MF_STEP(mf_depthwise_by_kernel) {
  const mf_window *w = &s->window;
  mf_pixel tap = mf_pixel_at(row, w->down.taps, w->across.taps);
  mf_i64 first = tap.image * s->count, end = mf_least(first + s->count, w->batch * w->down.results);
  mf_real sum[MF_LANES];
  MF_EACH_LANE sum[i] = 0;
  for (mf_i64 line = first; line < end; line++) {
    mf_i64 image = line / w->down.results,
           y = mf_tap_position(&w->down, line - image * w->down.results, tap.y);
    if (!mf_is_inside(&w->down, y)) continue;
    for (mf_i64 result = 0; result < w->across.results; result++) {
      mf_i64 x = mf_tap_position(&w->across, result, tap.x);
      if (!mf_is_inside(&w->across, x)) continue;
      MF_LOAD(mf_stored, value, data.a, mf_input_number(w, image, y, x) * s->width + channel);
      MF_LOAD(mf_stored, weight, data.b, (line * w->across.results + result) * s->width + channel);
      MF_EACH_LANE sum[i] += MF_LANE(value) * MF_LANE(weight);
    }
  }
  MF_STORE(mf_real, data.out, row * s->width + channel, sum[i]);
}

// out[row, channel] = the sum over the parts of a[part, row, channel]
MF_STEP(mf_add_parts) {
  mf_real sum[MF_LANES];
  MF_EACH_LANE sum[i] = 0;
  for (mf_i64 part = 0; part < s->parts; part++) {
    MF_LOAD(mf_real, term, data.a, (part * s->rows + row) * s->width + channel);
    MF_EACH_LANE sum[i] += MF_LANE(term);
  }
  MF_STORE(mf_real, data.out, row * s->width + channel, sum[i]);
}

#endif
