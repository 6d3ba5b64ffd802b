/* A plan: the steps that evaluate one structure of graph. It names nodes by their places in a walk, so it
 * serves every graph with that structure, whatever its data and scalars. */
#ifndef MF_SCHEDULE_PLAN_H
#define MF_SCHEDULE_PLAN_H

#include "core/table.h"
#include "schedule/draft.h"
#include "schedule/library_call.h"

/* A kernel that plans share. */
typedef struct mf_program {
  void *loaded; /* the back end's, once it has been needed */
  mf_kernel *kernel;
  int64_t references; /* the planner's, and those of recordings */
} mf_program;

/* Comes before its launches, and is the only place where it is compiled. `words` are those of the next
 * launch, or NULL if it will be replayed. */
bool mf_program_load(mf_context *context, mf_program *program, const uint64_t *words, mf_error *error);
void mf_program_release(mf_context *context, mf_program *program);

typedef enum mf_step_kind {
  MF_STEP_BLANK, /* the target gets memory */
  MF_STEP_CLAIM, /* the target gets its source's memory, or a copy if that is still needed */
  MF_STEP_KERNEL,
  MF_STEP_GEMM,
  MF_STEP_TRANSFORM,
  MF_STEP_ROUTINE
} mf_step_kind;

typedef struct mf_step {
  mf_step_kind kind;
  int32_t target;
  mf_library_call call; /* a claim uses its first source too; sources are owners */
  mf_program *program;
  size_t first_word, first_binding;
  int binding_count;
} mf_step;

/* Where a node's data lies while the plan runs. */
typedef struct mf_slot {
  int32_t owner;     /* or MF_NOWHERE if it is never in memory */
  int32_t last_step; /* that reads it */
  bool is_claimed;   /* a step would like to overwrite it */
  bool is_costly;    /* the result of a reduction or a library call */
} mf_slot;

typedef struct mf_plan {
  MF_LIST(mf_step) steps;
  MF_LIST(uint64_t) words;
  MF_LIST(mf_binding) bindings;
  MF_LIST(mf_job) jobs;
  MF_LIST(mf_slot) slots;
  bool has_temporaries; /* it stores nodes that are not required */
} mf_plan;

/* The memory that planning reuses, and the kernels so far. A zeroed planner is ready. */
typedef struct mf_planner {
  mf_placement placement;
  mf_draft *draft;
  mf_emitted *emitted;
  mf_table programs; /* by their kernels' bytes */
} mf_planner;

/* The plan borrows its programs from the planner. */
mf_plan *mf_plan_create(mf_planner *planner, const mf_walk *walk, mf_target target, mf_error *error);
void mf_plan_free(mf_plan *plan);

/* Unloads all but the `keep` latest programs. No plan may remain. */
void mf_planner_drop_programs(mf_planner *planner, mf_context *context, size_t keep);
void mf_planner_free(mf_planner *planner, mf_context *context);

#endif
