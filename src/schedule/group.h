/* A group's loop nest, and what else it can take in. */
#ifndef MF_SCHEDULE_GROUP_H
#define MF_SCHEDULE_GROUP_H

#include "schedule/use.h"

static inline unsigned mf_group_all_axes(const mf_group *group) { return (1U << group->axis_count) - 1; }

/* The product of the extents of a mask of axes. */
int64_t mf_group_volume(const mf_group *group, unsigned axes);

/* Gives an empty group one axis for each of the node's that is longer than 1. */
void mf_group_shape(mf_group *group, const mf_node *node, int8_t *axes);

/* Whether the node's long axes are, in order, those of the mask; `axes` gets the pairing. */
bool mf_group_match(const mf_group *group, unsigned mask, const mf_node *node, int8_t *axes);

/* Takes in a reduction that the group reads through `use`, if its loops allow; they may grow. */
bool mf_group_take_reduction(mf_group *group, const mf_node *reduction, const mf_use *use);

/* Takes in a reduction that the group does not read, if it loops over the same data's shape anyway. */
bool mf_group_share_loops(mf_group *group, const mf_node *reduction, int8_t *axes);

#endif
