/* Reading a job of attention. */
#include "core/attention.h"

#include <string.h>

/* Gives a role the part of an array that starts at a row and a column. */
static void assign(mf_attention_problem *p, bool has_data, mf_attention_role role, const mf_array *array,
                   int64_t row, int64_t column) {
  int rows = array->ndim - 2;
  bool is_mask = role == MF_ROLE_MASK || role == MF_ROLE_MASK_GRADIENT;
  int64_t lone_stride = is_mask ? 0 : array->shape[rows + 1];
  p->row_strides[role] = array->shape[rows] == 1 ? lone_stride : array->strides[rows];
  for (int d = 0; d < rows; d++) p->axes[d].strides[role] = array->shape[d] == 1 ? 0 : array->strides[d];
  if (has_data)
    p->data[role] =
        (char *)array->data + (row * p->row_strides[role] + column) * (int64_t)mf_dtype_size(array->dtype);
}

static bool continues(const mf_attention_axis *outer, const mf_attention_axis *inner) {
  for (int role = 0; role < MF_ROLE_COUNT; role++)
    if (outer->strides[role] != inner->strides[role] * inner->size) return false;
  return true;
}

static void merge_axes(mf_attention_problem *p, const int64_t *sizes, int count) {
  p->matrices = 1;
  for (int d = 0; d < count; d++) {
    mf_attention_axis axis = p->axes[d];
    axis.size = sizes[d];
    p->matrices *= axis.size;
    if (axis.size == 1) continue;
    if (p->axis_count > 0 && continues(&p->axes[p->axis_count - 1], &axis))
      axis.size *= p->axes[--p->axis_count].size;
    p->axes[p->axis_count++] = axis;
  }
  if (p->axis_count == 0) p->axes[p->axis_count++] = (mf_attention_axis){.size = 1};
}

static void assign_output(mf_attention_problem *p, bool has_data, const mf_array *output) {
  if (p->pass == MF_ATTENTION_BACKWARD) {
    assign(p, has_data, MF_ROLE_Q_GRADIENT, output, 0, 0);
    assign(p, has_data, MF_ROLE_K_GRADIENT, output, p->queries, 0);
    assign(p, has_data, MF_ROLE_V_GRADIENT, output, p->queries + p->keys, 0);
    return;
  }
  assign(p, has_data, p->pass == MF_ATTENTION_MASK_GRADIENT ? MF_ROLE_MASK_GRADIENT : MF_ROLE_OUTPUT, output,
         0, 0);
  if (p->pass == MF_ATTENTION_KEEPING) assign(p, has_data, MF_ROLE_STATISTICS, output, 0, p->value_width);
}

void mf_attention_describe(const mf_job *job, bool has_data, mf_attention_problem *problem) {
  const mf_array *inputs = job->inputs;
  int rows = job->output.ndim - 2;
  *problem = (mf_attention_problem){.pass = (mf_attention_pass)job->settings[MF_ATTENTION_PASS],
                                    .dtype = job->output.dtype,
                                    .causal = job->settings[MF_ATTENTION_CAUSAL] != 0,
                                    .wanted = (unsigned)job->settings[MF_ATTENTION_WANTED],
                                    .queries = inputs[MF_ROLE_Q].shape[rows],
                                    .keys = inputs[MF_ROLE_K].shape[rows],
                                    .width = inputs[MF_ROLE_K].shape[rows + 1],
                                    .value_width = inputs[MF_ROLE_V].shape[rows + 1]};
  memcpy(&problem->scale, &job->settings[MF_ATTENTION_SCALE], sizeof problem->scale);
  bool is_forward = problem->pass <= MF_ATTENTION_KEEPING;
  int before_mask = is_forward ? MF_ROLE_OUTPUT : MF_ROLE_MASK;
  for (int i = 0; i < before_mask; i++) assign(problem, has_data, (mf_attention_role)i, &inputs[i], 0, 0);
  if (job->input_count > before_mask) {
    const mf_array *mask = &inputs[before_mask];
    assign(problem, has_data, MF_ROLE_MASK, mask, 0, 0);
    problem->mask_is_bool = mask->dtype == MF_BOOL;
    problem->mask_column = mask->shape[rows + 1] == 1 ? 0 : mask->strides[rows + 1];
  }
  assign_output(problem, has_data, &job->output);
  merge_axes(problem, is_forward ? job->output.shape : inputs[MF_ROLE_OUTPUT].shape, rows);
}

void mf_attention_move_axis_last(mf_attention_problem *problem, int axis) {
  mf_attention_axis moved = problem->axes[axis];
  for (int d = axis + 1; d < problem->axis_count; d++) problem->axes[d - 1] = problem->axes[d];
  problem->axes[problem->axis_count - 1] = moved;
}

size_t mf_attention_output_bytes(const mf_job *job) {
  size_t bytes = mf_dtype_size(job->output.dtype);
  for (int d = 0; d < job->output.ndim; d++) bytes *= (size_t)job->output.shape[d];
  return bytes;
}
