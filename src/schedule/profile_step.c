#include "schedule/profile_step.h"

#include <inttypes.h>

#include "core/profile_names.h"

enum { MOST_NAMED_OPS = 6 };

static const char *reduction_name(mf_primitive op) {
  switch (op) {
  case MF_P_ADD: return "sum";
  case MF_P_MUL: return "prod";
  case MF_P_MIN: return "min";
  default: return mf_primitives[op].name;
  }
}

static const char *primitive_name(mf_primitive op) {
  switch (op) {
  case MF_P_MIN: return "minimum";
  case MF_P_MAX: return "maximum";
  case MF_P_CHOOSE: return "where";
  case MF_P_PHILOX: return "random";
  default: return mf_primitives[op].name;
  }
}

/* What an instruction is to a script, or NULL for bookkeeping. `weight` is how much it says of the kernel. */
static const char *operation_of(const mf_kernel *kernel, const mf_instr *instr, int *weight) {
  *weight = instr->kind == MF_IR_COMPUTE ? mf_primitives[instr->op].cost : UINT8_MAX;
  switch (instr->kind) {
  case MF_IR_COMPUTE: return primitive_name(instr->op);
  case MF_IR_REDUCE: return reduction_name(instr->op);
  case MF_IR_POSITION: return kernel->scatters ? "scatter" : "gather";
  default: return NULL;
  }
}

/* The distinct operations in their order. Where there are many, the cheapest are left out. */
static void name_operations(mf_profiled *profiled, const mf_kernel *kernel) {
  struct {
    const char *name;
    int weight;
  } ops[MOST_NAMED_OPS + 1];
  int count = 0;
  bool is_complete = true, loads = false;
  for (const mf_instr *instr = kernel->instrs; instr < kernel->instrs + kernel->instr_count; instr++) {
    loads |= instr->kind == MF_IR_LOAD;
    ops[count].name = operation_of(kernel, instr, &ops[count].weight);
    int same = 0, cheapest = 0;
    while (ops[same].name != ops[count].name) same++;
    if (!ops[count].name || same < count || ++count <= MOST_NAMED_OPS) continue;
    for (int i = 1; i < count; i++)
      if (ops[i].weight <= ops[cheapest].weight) cheapest = i;
    for (count--; cheapest < count; cheapest++) ops[cheapest] = ops[cheapest + 1];
    is_complete = false;
  }
  for (int i = 0; i < count; i++) mf_name_add(profiled, "%s%s", i ? " " : "", ops[i].name);
  if (count == 0) mf_name_add(profiled, "%s", loads ? "copy" : "fill");
  if (!is_complete) mf_name_add(profiled, " ...");
}

int64_t mf_bytes_touched(const mf_kernel *kernel, const uint64_t *words, int word, int64_t most) {
  double kept = (double)mf_extent_product(words, 0, kernel->kept_axes), bytes = 0;
  double all = kept * (double)mf_extent_product(words, kernel->kept_axes, kernel->reduced_axes);
  for (const mf_instr *instr = kernel->instrs; instr < kernel->instrs + kernel->instr_count; instr++)
    if ((instr->kind == MF_IR_LOAD || instr->kind == MF_IR_STORE) &&
        kernel->instrs[instr->a].immediate == word)
      bytes += (instr->flags & MF_IN_LOOP ? all : kept) * (double)mf_dtype_size(instr->dtype);
  return bytes < (double)most ? (int64_t)bytes : most;
}

mf_outline mf_outline_of(const mf_plan *plan, const mf_step *step, const mf_visit *visits) {
  const mf_binding *bindings = plan->bindings.items + step->first_binding;
  mf_outline outline = {0};
  int64_t largest = -1;
  for (int i = 0; i < step->binding_count; i++) {
    const mf_node *node = visits[bindings[i].visit].node;
    if (bindings[i].role != MF_WRITES) continue;
    outline.outputs++;
    if (node->numel <= largest) continue;
    largest = node->numel;
    outline.dtype = node->dtype;
    outline.ndim = node->ndim;
    for (int d = 0; d < node->ndim; d++) outline.shape[d] = node->shape[d];
  }
  return outline;
}

void mf_name_kernel(mf_profiled *profiled, const mf_program *program, const uint64_t *words,
                    const mf_outline *outline) {
  const mf_kernel *kernel = program->kernel;
  *profiled = (mf_profiled){.identity = program};
  name_operations(profiled, kernel);
  if (kernel->reductions)
    mf_name_add(profiled, " over %" PRId64,
                mf_extent_product(words, kernel->kept_axes, kernel->reduced_axes));
  mf_name_add(profiled, " ->");
  if (outline->outputs > 0) mf_name_add_shape(profiled, outline->dtype, outline->ndim, outline->shape);
  if (outline->outputs > 1) mf_name_add(profiled, " and %d more", outline->outputs - 1);
}

static const mf_profiled *describe_kernel(mf_profiled *profiled, const mf_plan *plan, const mf_step *step,
                                          const mf_visit *visits) {
  const uint64_t *words = plan->words.items + step->first_word;
  const mf_binding *bindings = plan->bindings.items + step->first_binding;
  mf_outline outline = mf_outline_of(plan, step, visits);
  mf_name_kernel(profiled, step->program, words, &outline);
  for (int i = 0; i < step->binding_count; i++) {
    if (bindings[i].role != MF_READS && bindings[i].role != MF_WRITES) continue;
    int64_t most = (int64_t)mf_node_bytes(visits[bindings[i].visit].node);
    *(bindings[i].role == MF_READS ? &profiled->bytes_read : &profiled->bytes_written) +=
        mf_bytes_touched(step->program->kernel, words, bindings[i].word, most);
  }
  return profiled;
}

const mf_profiled *mf_profiled_step(mf_profiled *profiled, const mf_plan *plan, const mf_step *step,
                                    const mf_visit *visits) {
  switch (step->kind) {
  case MF_STEP_KERNEL: return describe_kernel(profiled, plan, step, visits);
  case MF_STEP_GEMM: return mf_profiled_gemm(profiled, &step->call.gemm);
  case MF_STEP_TRANSFORM: return mf_profiled_transform(profiled, &step->call.transform);
  default: return mf_profiled_job(profiled, &plan->jobs.items[step->call.job]);
  }
}
