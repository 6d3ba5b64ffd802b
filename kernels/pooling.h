// The steps of pooling, whose windows have no dilation and never lie wholly in the padding. Follows lanes.h.
// A row is a pixel of what is written.
#ifndef MF_KERNELS_POOLING_H
#define MF_KERNELS_POOLING_H

#define MF_EACH_TAP(ky, kx, w, at)                                                                        \
  const mf_taps down = mf_taps_inside(&(w)->down, (at).y), across = mf_taps_inside(&(w)->across, (at).x); \
  for (mf_i64 ky = down.first; (ky) < down.end; (ky)++)                                                   \
    for (mf_i64 kx = across.first; (kx) < across.end; (kx)++)

MF_FN mf_i64 mf_tap_pixel(const mf_window *w, mf_pixel at, mf_i64 ky, mf_i64 kx) {
  return mf_input_number(w, at.image, mf_tap_position(&w->down, at.y, ky),
                         mf_tap_position(&w->across, at.x, kx));
}

MF_FN mf_boolean mf_displaces(mf_real value, mf_real best) { return (value > best) | (value != value); }

// Both values are read, so that a loop of these needs no branch.
MF_FN mf_real mf_either(mf_boolean first, mf_real a, mf_real b) { return first ? a : b; }

MF_FN mf_real mf_minus_infinity(void) { return mf_from_bits_f32(0xff800000U); }

MF_STEP(mf_pool_maximum) {
  const mf_window *w = &s->window;
  mf_pixel at = mf_result_pixel(w, row);
  mf_real best[MF_LANES];
  MF_EACH_LANE best[i] = mf_minus_infinity();
  MF_EACH_TAP(ky, kx, w, at) {
    MF_LOAD(mf_stored, value, data.a, mf_tap_pixel(w, at, ky, kx) * s->width + channel);
    MF_EACH_LANE best[i] = mf_displaces(MF_LANE(value), best[i]) ? MF_LANE(value) : best[i];
  }
  MF_STORE(mf_stored, data.out, row * s->width + channel, best[i]);
}

// The tap of each window's first maximum, or of its last NaN.
MF_STEP(mf_pool_winner) {
  const mf_window *w = &s->window;
  mf_pixel at = mf_result_pixel(w, row);
  mf_i64 first =
      mf_taps_inside(&w->down, at.y).first * w->across.taps + mf_taps_inside(&w->across, at.x).first;
  mf_real best[MF_LANES];
  mf_i32 winner[MF_LANES];
  MF_EACH_LANE best[i] = mf_minus_infinity();
  MF_EACH_LANE winner[i] = (mf_i32)first;
  MF_EACH_TAP(ky, kx, w, at) {
    mf_i32 tap = (mf_i32)(ky * w->across.taps + kx);
    MF_LOAD(mf_stored, value, data.a, mf_tap_pixel(w, at, ky, kx) * s->width + channel);
    MF_EACH_LANE winner[i] = mf_displaces(MF_LANE(value), best[i]) ? tap : winner[i];
    MF_EACH_LANE best[i] = mf_displaces(MF_LANE(value), best[i]) ? MF_LANE(value) : best[i];
  }
  MF_STORE(mf_i32, data.out, row * s->width + channel, winner[i]);
}

// From each window of `a`, the tap that `b` names.
MF_STEP(mf_pool_pick) {
  const mf_window *w = &s->window;
  mf_pixel at = mf_result_pixel(w, row);
  MF_LOAD(mf_i32, winner, data.b, row * s->width + channel);
  mf_real picked[MF_LANES];
  MF_EACH_LANE picked[i] = 0;
  MF_EACH_TAP(ky, kx, w, at) {
    mf_i32 tap = (mf_i32)(ky * w->across.taps + kx);
    MF_LOAD(mf_stored, values, data.a, mf_tap_pixel(w, at, ky, kx) * s->width + channel);
    MF_EACH_LANE picked[i] = mf_either(MF_LANE(winner) == tap, MF_LANE(values), picked[i]);
  }
  MF_STORE(mf_stored, data.out, row * s->width + channel, picked[i]);
}

// The reverse: each value of `a` is added at the tap that `b` names.
MF_STEP(mf_pool_unpick) {
  const mf_window *w = &s->window;
  mf_pixel at = mf_input_pixel(w, row);
  mf_reader top = mf_first_reader(&w->down, at.y), left = mf_first_reader(&w->across, at.x);
  mf_real sum[MF_LANES];
  MF_EACH_LANE sum[i] = 0;
  MF_EACH_READER(y, w->down, top) MF_EACH_READER(x, w->across, left) {
    mf_i64 offset = mf_result_number(w, at.image, y.result, x.result) * s->width + channel;
    mf_i32 tap = (mf_i32)(y.tap * w->across.taps + x.tap);
    MF_LOAD(mf_stored, values, data.a, offset);
    MF_LOAD(mf_i32, winner, data.b, offset);
    MF_EACH_LANE sum[i] += mf_either(MF_LANE(winner) == tap, MF_LANE(values), 0);
  }
  MF_STORE(mf_stored, data.out, row * s->width + channel, sum[i]);
}

MF_FN mf_real mf_divisor(const mf_sweep *s, mf_i64 y, mf_i64 x) {
  if (s->counts_padding) return (mf_real)mf_tap_count(&s->window);
  mf_taps down = mf_taps_inside(&s->window.down, y), across = mf_taps_inside(&s->window.across, x);
  return (mf_real)((down.end - down.first) * (across.end - across.first));
}

// For more than MF_LONG_WINDOW taps. Each stretch of that many is added up by itself.
MF_STEP(mf_pool_long_average) {
  const mf_window *w = &s->window;
  mf_pixel at = mf_result_pixel(w, row);
  mf_real sum[MF_LANES], stretch[MF_LANES], divisor = mf_divisor(s, at.y, at.x);
  MF_EACH_LANE sum[i] = stretch[i] = 0;
  int terms = 0;
  MF_EACH_TAP(ky, kx, w, at) {
    MF_LOAD(mf_stored, value, data.a, mf_tap_pixel(w, at, ky, kx) * s->width + channel);
    MF_EACH_LANE stretch[i] += MF_LANE(value);
    if (++terms < MF_LONG_WINDOW) continue;
    MF_EACH_LANE sum[i] += stretch[i];
    MF_EACH_LANE stretch[i] = 0;
    terms = 0;
  }
  MF_STORE(mf_stored, data.out, row * s->width + channel, (sum[i] + stretch[i]) / divisor);
}

MF_STEP(mf_pool_average) {
  const mf_window *w = &s->window;
  mf_pixel at = mf_result_pixel(w, row);
  mf_real sum[MF_LANES], divisor = mf_divisor(s, at.y, at.x);
  MF_EACH_LANE sum[i] = 0;
  MF_EACH_TAP(ky, kx, w, at) {
    MF_LOAD(mf_stored, value, data.a, mf_tap_pixel(w, at, ky, kx) * s->width + channel);
    MF_EACH_LANE sum[i] += MF_LANE(value);
  }
  MF_STORE(mf_stored, data.out, row * s->width + channel, sum[i] / divisor);
}

// The reverse: each value of `a` is shared out over its window.
MF_STEP(mf_pool_share) {
  const mf_window *w = &s->window;
  mf_pixel at = mf_input_pixel(w, row);
  mf_reader top = mf_first_reader(&w->down, at.y), left = mf_first_reader(&w->across, at.x);
  mf_real sum[MF_LANES];
  MF_EACH_LANE sum[i] = 0;
  MF_EACH_READER(y, w->down, top) MF_EACH_READER(x, w->across, left) {
    mf_real share = 1 / mf_divisor(s, y.result, x.result);
    MF_LOAD(mf_stored, value, data.a, mf_result_number(w, at.image, y.result, x.result) * s->width + channel);
    MF_EACH_LANE sum[i] += MF_LANE(value) * share;
  }
  MF_STORE(mf_stored, data.out, row * s->width + channel, sum[i]);
}

#endif
