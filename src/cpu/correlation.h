/* A window that slides over four axes, and is summed where it lies, with no patches. A convolution and both
 * of its gradients are such sums:
 *
 *   target[result, column] = the sum over the taps inside the source of source[position] weights[tap, column]
 *
 * where a result, a tap and a position each have four coordinates. */
#ifndef MF_CPU_CORRELATION_H
#define MF_CPU_CORRELATION_H

#include "cpu/window_tile.h"
#include "window/convolution.h"

enum { MF_IMAGE, MF_DOWN, MF_ACROSS, MF_CHANNEL, MF_CORRELATION_AXES };

/* Pitches are the bytes between neighbouring positions, taps and results. */
typedef struct mf_correlation_axis {
  mf_window_axis window;
  int64_t source_pitch, weight_pitch, target_pitch;
} mf_correlation_axis;

typedef struct mf_correlation {
  const mf_tile_functions *functions;
  mf_correlation_axis axes[MF_CORRELATION_AXES]; /* the first or the last has only one tap */
  mf_correlation_axis groups;                    /* separate sums, as many as it has results */
  int64_t columns, column_pitch;                 /* in the weights; the target's columns lie together */
  bool by_lanes; /* the source has columns too, and those of all three arrays lie together */
  int64_t element_bytes, threads, most_workspace;
} mf_correlation;

/* A range on each axis, of results or of taps. */
typedef struct mf_box {
  int64_t first[MF_CORRELATION_AXES], end[MF_CORRELATION_AXES];
} mf_box;

/* A cut of the results or the taps into `count` boxes with these sides, or less at the far edges. */
typedef struct mf_boxes {
  int64_t sizes[MF_CORRELATION_AXES], sides[MF_CORRELATION_AXES], count, volume;
} mf_boxes;

/* A piece of work is a block of results by a strip of columns, in one group. It is summed a chunk of taps at
 * a time, from a copy of that chunk's weights. */
typedef struct mf_correlation_cuts {
  mf_boxes blocks, chunks;
  int64_t strip_columns, strips, pieces;
  int64_t threads, panel_step, packed_bytes; /* the last for each thread */
} mf_correlation_cuts;

mf_correlation_cuts mf_cut_correlation(const mf_correlation *c);
mf_box mf_box_at(const mf_boxes *boxes, int64_t number);

typedef struct mf_correlation_data {
  const char *source, *weights;
  char *target, *workspace;
} mf_correlation_data;

bool mf_correlate(mf_context *context, const mf_correlation *c, mf_correlation_data data, mf_error *error);

/* Whether this processor runs the convolution as correlations. The other two need it to. */
bool mf_is_direct(const mf_convolution *c);
size_t mf_direct_workspace(const mf_convolution *c);
bool mf_convolve_directly(mf_context *context, const mf_convolution *c, mf_error *error);

#endif
