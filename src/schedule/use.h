/* Uses: how a group reads a node, and how a node passes that on to its inputs. */
#ifndef MF_SCHEDULE_USE_H
#define MF_SCHEDULE_USE_H

#include "schedule/placement.h"

/* The position on one axis of a node. Any larger value is a hash that stands for some other arithmetic. */
enum {
  MF_AT_ZERO = MF_MAX_AXES, /* below this: the position on that axis of the group */
  MF_AT_EACH                /* every position of a tiny axis in turn */
};

typedef struct mf_use {
  int32_t next, group;
  uint32_t at[MF_MAX_RANK];
  bool in_loop;  /* inside the loop over the group's reduced axes */
  bool repeated; /* a broadcast reads each element many times */
} mf_use;

/* Records a use, or merges it with one that differs only on tiny axes. */
bool mf_use_add(mf_placement *placement, int32_t visit, const mf_use *use);
/* Gives a use of a node to its inputs. A reduction must already fit the use's group. */
bool mf_use_pass_on(mf_placement *placement, int32_t visit, const mf_use *use);
/* The use by which a patch reads the values that it writes, or a fused group what it stores. */
mf_use mf_use_of_output(int32_t group, const int8_t *axes, int ndim);

/* Whether every position is that of one of the group's axes; `axes` gets the mask of those. */
bool mf_use_is_direct(const mf_use *use, int ndim, unsigned *axes);
/* How many copies of the node the kernel holds for this use. */
int mf_use_copies(const mf_use *use, const mf_node *node);

#endif
