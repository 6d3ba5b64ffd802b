/* The nodes between some parameters and a value, as a flat list with inputs first. Unlike a walk, it looks
 * through stored nodes to their recipes.
 * It borrows the nodes, which keep their inputs while a tape is open. */
#ifndef MF_GRAD_PATH_H
#define MF_GRAD_PATH_H

#include "grad/sum.h"

enum { MF_OFF_PATH = -1 };

typedef struct mf_stop {
  mf_node *node;
  int32_t inputs[MF_MAX_INPUTS]; /* places on the path, for the bits of `wanted` */
  unsigned wanted;               /* a mask of the inputs that vary with the parameters and affect the node */
  bool is_parameter;
  bool hides_base; /* an update that may replace elements that vary */
  int32_t extent;  /* of an update in which few elements vary: their place in `extents`; else MF_OFF_PATH */
  mf_sum sums[2];  /* of its cotangent's real and imaginary parts */
} mf_stop;

/* A zeroed path is empty. */
typedef struct mf_path {
  MF_LIST(mf_stop) stops; /* the value is the last, if there are any */
  MF_LIST(mf_extent) extents;
  int32_t *parameters; /* the place of each, or MF_OFF_PATH */
} mf_path;

/* The parameters have at least the given lineage, and so has all that depends on them. */
bool mf_path_find(mf_path *path, mf_builder *b, mf_node *value, mf_node *const *parameters, size_t count,
                  int64_t lineage);
void mf_path_free(mf_context *context, mf_path *path);

#endif
