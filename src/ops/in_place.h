/* Small writes at the cost of the part written, although nodes are immutable.
 *
 * The new node takes over the old one's memory. If anything else still refers to the old node, as dead Lua
 * temporaries often do, it becomes a pending update of the new one that puts the overwritten part back. */
#ifndef MF_OPS_IN_PLACE_H
#define MF_OPS_IN_PLACE_H

#include "ops/call.h"

typedef struct mf_patch {
  mf_node *values;
  mf_node *indices;                /* for a scatter along the first axis; else NULL */
  mf_axis_map region[MF_MAX_RANK]; /* for an update */
} mf_patch;

/* The base with the patch applied, as ordinary pending work. */
mf_node *mf_patched(mf_builder *b, mf_node *base, const mf_patch *patch);
/* What the patch would overwrite. */
mf_node *mf_part_under(mf_builder *b, mf_node *base, const mf_patch *patch);

/* The same value, computed now. `base` is a handle's node, and the result must replace it there. */
mf_node *mf_patch_in_place(mf_call *call, mf_node *base, const mf_patch *patch);

#endif
