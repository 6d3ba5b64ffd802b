/* A convolution by its definition, with every element found through its descriptor's strides. */
#include "cudnn_sim.h"
#include "numbers.h"

#include <stdlib.h>
#include <string.h>

/* How far off an algorithm with transforms or atomics is, which is enough for an exact test to notice. */
static const double INEXACT = 1 + 0x1p-7;

/* ---- Elements ---- */

static cudaDataType narrow_type_of(const sim_dnn_array *array) {
  return array->type == CUDNN_DATA_HALF       ? CUDA_R_16F
         : array->type == CUDNN_DATA_BFLOAT16 ? CUDA_R_16BF
                                              : CUDA_R_32F;
}

static double load(const sim_dnn_array *array, const char *data, size_t index) {
  return array->type == CUDNN_DATA_DOUBLE ? ((const double *)data)[index]
                                          : sim_load(narrow_type_of(array), data, index);
}

static void store(const sim_dnn_array *array, char *data, size_t index, double value) {
  if (array->type == CUDNN_DATA_DOUBLE)
    ((double *)data)[index] = value;
  else
    sim_store(narrow_type_of(array), data, index, (float)value);
}

/* The most that the type of math allows to be done to f32 operands. */
static sim_rounding rounding_of(const sim_convolution *c) {
  if (c->arrays[SIM_X].type != CUDNN_DATA_FLOAT || c->settings.math == CUDNN_FMA_MATH) return SIM_EXACT;
  return c->settings.math == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION ? SIM_TO_F16 : SIM_TO_TF32;
}

/* In the array's own layout; zeros for the one that is written. The caller frees it. */
static double *widened(const sim_convolution *c, int role, const char *data) {
  const sim_dnn_array *array = &c->arrays[role];
  sim_rounding rounding = rounding_of(c);
  double *values = sim_new(sim_dnn_length(array) * sizeof *values);
  for (size_t i = 0; role != (int)c->written && i < sim_dnn_length(array); i++) {
    values[i] = load(array, data, i);
    if (rounding != SIM_EXACT) values[i] = sim_round_to(rounding, (float)values[i]);
  }
  return values;
}

/* ---- Sums ---- */

/* Adds the terms that join one tap of an output channel, one pixel of x and one of y. */
static void add_terms(const sim_convolution *c, double *const at[SIM_DNN_ROLES]) {
  size_t steps[] = {
      [SIM_X] = c->arrays[SIM_X].strides[1], [SIM_W] = c->arrays[SIM_W].strides[1], [SIM_Y] = 0};
  int sum = c->written, a = (sum + 1) % SIM_DNN_ROLES, b = (sum + 2) % SIM_DNN_ROLES;
  for (size_t channel = 0; channel < c->arrays[SIM_W].sizes[1]; channel++) {
    double *total = &at[sum][channel * steps[sum]];
    *total += at[a][channel * steps[a]] * at[b][channel * steps[b]];
    if (c->settings.sums == CUDNN_DATA_HALF) *total = sim_round_to(SIM_TO_F16, (float)*total);
  }
}

/* Where a tap of a result reads x, on one axis; SIZE_MAX in the padding. */
static size_t position(const sim_convolution *c, int axis, size_t result, size_t tap) {
  const sim_dnn_settings *s = &c->settings;
  if (s->mode == CUDNN_CONVOLUTION) tap = c->arrays[SIM_W].sizes[2 + axis] - 1 - tap;
  size_t found = result * s->stride[axis] + tap * s->dilation[axis] - s->padding[axis];
  return found < c->arrays[SIM_X].sizes[2 + axis] ? found : SIZE_MAX;
}

static size_t index_of(const sim_dnn_array *array, size_t n, size_t c, size_t h, size_t w) {
  return n * array->strides[0] + c * array->strides[1] + h * array->strides[2] + w * array->strides[3];
}

static void add_window(const sim_convolution *c, double *const values[SIM_DNN_ROLES], size_t n, size_t p,
                       size_t q) {
  const sim_dnn_array *x = &c->arrays[SIM_X], *w = &c->arrays[SIM_W], *y = &c->arrays[SIM_Y];
  size_t outputs_in_a_group = w->sizes[0] / c->settings.groups;
  for (size_t r = 0; r < w->sizes[2]; r++)
    for (size_t s = 0; s < w->sizes[3]; s++) {
      size_t row = position(c, 0, p, r), column = position(c, 1, q, s);
      for (size_t k = 0; row != SIZE_MAX && column != SIZE_MAX && k < w->sizes[0]; k++)
        add_terms(c, (double *const[]){
                         values[SIM_X] + index_of(x, n, k / outputs_in_a_group * w->sizes[1], row, column),
                         values[SIM_W] + index_of(w, k, 0, r, s), values[SIM_Y] + index_of(y, n, k, p, q)});
    }
}

void sim_convolve(CUcontext context, void *arguments) {
  const sim_convolution *c = arguments;
  char *data[SIM_DNN_ROLES], *workspace;
  for (int role = 0; role < SIM_DNN_ROLES; role++)
    if (!(data[role] = sim_reach(context, c->function, c->spans[role].name, c->spans[role].address,
                                 c->spans[role].bytes)))
      return;
  if (!sim_reach_span(context, c->function, c->workspace, &workspace)) return;
  if (workspace) memset(workspace, SIM_POISON, c->workspace.bytes);

  double *values[SIM_DNN_ROLES];
  for (int role = 0; role < SIM_DNN_ROLES; role++) values[role] = widened(c, role, data[role]);
  const size_t *results = c->arrays[SIM_Y].sizes;
  for (size_t n = 0; n < results[0]; n++)
    for (size_t p = 0; p < results[2]; p++)
      for (size_t q = 0; q < results[3]; q++) add_window(c, values, n, p, q);

  const sim_dnn_array *written = &c->arrays[c->written];
  for (size_t i = 0; i < sim_dnn_length(written); i++) {
    double value = c->alpha * values[c->written][i] * (c->is_inexact ? INEXACT : 1);
    store(written, data[c->written], i,
          c->beta == 0 ? value : value + c->beta * load(written, data[c->written], i));
  }
  for (int role = 0; role < SIM_DNN_ROLES; role++) free(values[role]);
}
