/* A kernel on its way from a group to the IR: lowering drafts its values, the loops are arranged to suit
 * them, and emission replaces every size with an argument. */
#ifndef MF_SCHEDULE_DRAFT_H
#define MF_SCHEDULE_DRAFT_H

#include "schedule/index.h"
#include "schedule/placement.h"

enum { MF_MAX_VALUES = 1024, MF_MAX_MEMOS = 4096, MF_MEMO_BUCKETS = 256 };

/* As an instruction, but with indices as forms. Equal values are one. */
typedef struct mf_value {
  uint8_t kind, op, dtype;
  uint8_t part; /* of a complex scalar */
  int16_t a, b, c;
  int16_t form;  /* of a load, a store, a bounds check, or a cast from an index; else MF_NO_VALUE */
  int32_t visit; /* of a buffer or a scalar */
  int64_t size;  /* a bounds check's limit, or the lane of an access */
  uint32_t axes; /* the mask of axes that it depends on */
  uint32_t pass; /* as in the IR */
} mf_value;

/* One part of a node at one position, which is meaningless where `guard` is false. */
typedef struct mf_site {
  int32_t visit;
  int16_t part, guard;
  int16_t at[MF_MAX_RANK];
} mf_site;

typedef struct mf_memo {
  mf_site site;
  int16_t value, next;
} mf_memo;

typedef struct mf_loops {
  mf_kernel_form form;
  int kept_count, reduced_count;
  int axes[MF_MAX_AXES]; /* the group's axis for each loop, outermost first */
  int64_t extents[MF_MAX_AXES];
  bool has_tiles; /* accesses may be staged, between the last two loops */
} mf_loops;

typedef struct mf_draft {
  const mf_placement *placement;
  int32_t group;
  unsigned unrolled; /* a mask of the group's axes */
  bool has_lanes;    /* some accesses differ by small constants: unrolled axes, or complex parts */
  int value_count, memo_count, reduction_count;
  int16_t axis_forms[MF_MAX_AXES];
  int16_t buckets[MF_MEMO_BUCKETS];
  mf_memo memos[MF_MAX_MEMOS];
  mf_value values[MF_MAX_VALUES];
  mf_indices indices; /* whose `overflowed` covers the whole draft */
  mf_loops loops;
} mf_draft;

static inline const mf_group *mf_draft_group(const mf_draft *draft) {
  return &draft->placement->groups.items[draft->group];
}

static inline bool mf_draft_scatters(const mf_draft *draft) {
  return draft->placement->walk->visits.items[mf_draft_group(draft)->founder].node->kind == MF_NODE_SCATTER;
}

/* Drafts a group's values, with a copy for each position of the kept axes in `unrolled`. False if they
 * overflow the draft. */
bool mf_lower_group(mf_draft *draft, const mf_placement *placement, int32_t group, unsigned unrolled);

/* Merges and orders the axes. Returns tiny kept axes that would be better unrolled, if any. */
unsigned mf_arrange_loops(mf_draft *draft);

/* Whether the access is contiguous along the axis `down`, and evenly but not closely spaced
 * along `across`. */
bool mf_can_stage(const mf_draft *draft, const mf_value *access, int across, int down);

/* What a word of a kernel's arguments gets at each run. */
typedef enum mf_role { MF_READS, MF_WRITES, MF_REAL_PART, MF_IMAGINARY_PART } mf_role;

typedef struct mf_binding {
  int32_t visit;
  int16_t word, role;
} mf_binding;

typedef struct mf_emitted {
  int binding_count;
  mf_binding bindings[MF_MAX_WORDS];
  uint64_t words[MF_MAX_WORDS]; /* the sizes are filled in */
  mf_kernel *kernel;            /* the caller's, with room for MF_MAX_INSTRS */
} mf_emitted;

/* False if the kernel overflows the IR. */
bool mf_emit_kernel(const mf_draft *draft, mf_emitted *emitted);

#endif
