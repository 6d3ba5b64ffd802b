/* Dead handles have left the nearest caches, and a release waits on a chain of misses: the handle, its node,
 * the node's inputs. So each link is fetched some turns before the next one is followed. */
#include "ops/release.h"

#include "ops/tensor.h"

enum { TURNS_AHEAD = 6 };

static const mf_tensor *entry(mf_tensor *const *tensors, int64_t count, int64_t index) {
  return index >= 0 && index < count ? tensors[index] : NULL;
}

/* GCC takes a function that only prefetches for one without effect, and drops the calls that it leaves. */
static inline __attribute__((always_inline)) void prefetch_node(const mf_node *node) {
  __builtin_prefetch(node, 1);
  __builtin_prefetch(&node->block, 1);
  __builtin_prefetch(&node->inputs[1], 1);
}

static inline __attribute__((always_inline)) void prefetch_beneath(const mf_node *node) {
  if (node->block) {
    __builtin_prefetch(node->block, 1);
    __builtin_prefetch(&node->block->older, 1);
  }
  for (int i = 0; i < node->input_count; i++) prefetch_node(node->inputs[i]);
}

void mf_release_tensors(mf_tensor **tensors, int64_t count) {
  const int64_t lead = TURNS_AHEAD;
  for (int64_t i = -3 * lead; i < count; i++) {
    const mf_tensor *far = entry(tensors, count, i + 3 * lead), *middle = entry(tensors, count, i + 2 * lead),
                    *near = entry(tensors, count, i + lead);
    if (far) {
      __builtin_prefetch(far, 1);
      __builtin_prefetch(&far->parent, 1);
    }
    if (middle && middle->node) prefetch_node(middle->node);
    if (near && near->node) prefetch_beneath(near->node);
    if (i < 0) continue;
    mf_tensor_release(tensors[i]);
    tensors[i] = NULL;
  }
}
