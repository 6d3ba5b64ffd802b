/* A convolution and its two gradients, as correlations. */
#include "core/integers.h"
#include "cpu/correlation.h"

enum { MOST_PHASES = 16 }; /* each is a pass over the result */

/* The bytes between neighbours on the axes of a dense array. The kernel's are [KH,KW,C/groups,OC]. */
typedef struct pitches {
  int64_t at[4];
} pitches;

static pitches pitches_of(const mf_convolution *c, int64_t second, int64_t third, int64_t fourth) {
  int64_t element = c->element_bytes;
  return (pitches){{second * third * fourth * element, third * fourth * element, fourth * element, element}};
}

/* An axis that is kept, and one that is summed. */
static mf_window_axis kept(int64_t size) {
  return (mf_window_axis){.size = size, .results = size, .taps = 1, .stride = 1, .dilation = 1};
}
static mf_window_axis summed(int64_t size) {
  return (mf_window_axis){.size = size, .results = 1, .taps = size, .stride = 1, .dilation = 1};
}

/* A position is symmetric in the result and the tap, so they can change places. */
static mf_window_axis exchanged(mf_window_axis axis) {
  return (mf_window_axis){.size = axis.size,
                          .results = axis.taps,
                          .taps = axis.results,
                          .stride = axis.dilation,
                          .dilation = axis.stride,
                          .before = axis.before};
}

static int64_t count_phases_along(const mf_window_axis *axis) { return mf_smaller(axis->stride, axis->size); }

/* The positions `phase`, `phase + stride` and so on are all read by the same taps. Taken backwards, those
 * make a window with no stride over the results. `axis` comes with the pitches of the whole arrays. */
static void keep_phase(mf_correlation_axis *axis, int64_t phase, int64_t *weight_offset,
                       int64_t *target_offset) {
  const mf_window_axis whole = axis->window;
  int64_t padded = phase + whole.before, first = 0, limit = mf_smaller(whole.taps, whole.tap_step);
  while (first < limit && (padded - first * whole.dilation) % whole.stride != 0) first++;
  axis->window = kept(mf_divide_up(whole.size - phase, whole.stride));
  *target_offset += phase * axis->target_pitch;
  axis->target_pitch *= mf_smaller(whole.stride, whole.size);
  axis->window.size = first < limit ? whole.results : 0;
  if (first == limit) return;
  axis->window.taps = mf_divide_up(whole.taps - first, whole.tap_step);
  int64_t last = first + (axis->window.taps - 1) * whole.tap_step;
  axis->window.dilation = whole.result_step;
  axis->window.before = (last * whole.dilation - padded) / whole.stride;
  *weight_offset += last * axis->weight_pitch;
  axis->weight_pitch *= -mf_smaller(whole.tap_step, whole.taps);
}

static int64_t count_phases(const mf_convolution *c) {
  if (c->settings.form != MF_CONVOLUTION_IMAGES) return 1;
  return count_phases_along(&c->window.down) * count_phases_along(&c->window.across);
}

/* A correlation, and where it starts in two of its arrays. */
typedef struct part {
  mf_correlation correlation;
  int64_t weight_offset, target_offset;
} part;

static part part_of(const mf_convolution *c, int64_t phase) {
  const mf_window *w = &c->window;
  bool by_lanes = c->method == MF_BY_CHANNELS;
  int64_t inputs = w->channels / w->groups, outputs = c->out_channels / w->groups, element = c->element_bytes;
  const pitches x = pitches_of(c, w->down.size, w->across.size, w->channels);
  const pitches k = pitches_of(c, w->across.taps, inputs, c->out_channels);
  const pitches y = pitches_of(c, w->down.results, w->across.results, c->out_channels);
  part p = {.correlation = {.functions = mf_tile_functions_for(c->dtype),
                            .columns = outputs,
                            .column_pitch = element,
                            .by_lanes = by_lanes,
                            .element_bytes = element,
                            .threads = c->settings.threads,
                            .most_workspace = c->settings.patch_bytes}};
  mf_correlation *r = &p.correlation;
  r->groups = (mf_correlation_axis){kept(w->groups), inputs * element, outputs * element, outputs * element};
  if (c->settings.form == MF_CONVOLUTION_RESULT) {
    r->axes[MF_IMAGE] = (mf_correlation_axis){kept(w->batch), x.at[0], 0, y.at[0]};
    r->axes[MF_DOWN] = (mf_correlation_axis){w->down, x.at[1], k.at[0], y.at[1]};
    r->axes[MF_ACROSS] = (mf_correlation_axis){w->across, x.at[2], k.at[1], y.at[2]};
    r->axes[MF_CHANNEL] = (mf_correlation_axis){summed(inputs), element, k.at[2], 0};
  } else if (c->settings.form == MF_CONVOLUTION_KERNEL) {
    r->axes[MF_IMAGE] = (mf_correlation_axis){summed(w->batch), x.at[0], y.at[0], 0};
    r->axes[MF_DOWN] = (mf_correlation_axis){exchanged(w->down), x.at[1], y.at[1], k.at[0]};
    r->axes[MF_ACROSS] = (mf_correlation_axis){exchanged(w->across), x.at[2], y.at[2], k.at[1]};
    r->axes[MF_CHANNEL] = (mf_correlation_axis){kept(inputs), element, 0, k.at[2]};
  } else {
    r->axes[MF_IMAGE] = (mf_correlation_axis){kept(w->batch), y.at[0], 0, x.at[0]};
    r->axes[MF_DOWN] = (mf_correlation_axis){w->down, y.at[1], k.at[0], x.at[1]};
    r->axes[MF_ACROSS] = (mf_correlation_axis){w->across, y.at[2], k.at[1], x.at[2]};
    r->axes[MF_CHANNEL] = (mf_correlation_axis){summed(outputs), element, element, 0};
    r->groups.source_pitch = outputs * element;
    r->groups.target_pitch = inputs * element;
    r->columns = inputs;
    r->column_pitch = k.at[2];
    int64_t across = count_phases_along(&w->across);
    keep_phase(&r->axes[MF_DOWN], phase / across, &p.weight_offset, &p.target_offset);
    keep_phase(&r->axes[MF_ACROSS], phase % across, &p.weight_offset, &p.target_offset);
  }
  if (by_lanes) {
    r->columns = w->groups;
    r->column_pitch = element;
    r->groups.window = kept(1);
  }
  return p;
}

bool mf_is_direct(const mf_convolution *c) {
  if (!mf_tile_functions_for(c->dtype) || c->method == MF_BY_SAMPLES || c->method == MF_BY_PIXELS)
    return false;
  return count_phases(c) <= MOST_PHASES;
}

size_t mf_direct_workspace(const mf_convolution *c) {
  int64_t bytes = 0;
  for (int64_t phase = 0; phase < count_phases(c); phase++) {
    const part p = part_of(c, phase);
    const mf_correlation_cuts cuts = mf_cut_correlation(&p.correlation);
    bytes = mf_larger(bytes, cuts.threads * cuts.packed_bytes);
  }
  return (size_t)bytes;
}

bool mf_convolve_directly(mf_context *context, const mf_convolution *c, mf_error *error) {
  int64_t form = c->settings.form;
  const char *source =
      c->arrays[form == MF_CONVOLUTION_IMAGES ? MF_CONVOLUTION_RESULT : MF_CONVOLUTION_IMAGES];
  const char *weights =
      c->arrays[form == MF_CONVOLUTION_KERNEL ? MF_CONVOLUTION_RESULT : MF_CONVOLUTION_KERNEL];
  for (int64_t phase = 0; phase < count_phases(c); phase++) {
    const part p = part_of(c, phase);
    const mf_correlation_data data = {source, weights + p.weight_offset, c->arrays[form] + p.target_offset,
                                      c->workspace};
    if (!mf_correlate(context, &p.correlation, data, error)) return false;
  }
  context->stats.launches++;
  return true;
}
