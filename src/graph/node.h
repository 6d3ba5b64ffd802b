/* The lazy graph. A node's value never changes, though its form may: evaluation turns it into stored data.
 * Nodes are reference-counted, and belong to one context. */
#ifndef MF_GRAPH_NODE_H
#define MF_GRAPH_NODE_H

#include "core/primitive.h"
#include "core/size.h"

/* An axis this short is unrolled rather than looped over. */
enum { MF_TINY = 4 };

/* Operands of the elementwise kinds have the node's own shape: broadcasting is a view. */
typedef enum mf_node_kind {
  MF_NODE_STORED,    /* dense, row-major data in `block`, which is NULL for no elements */
  MF_NODE_CONSTANT,  /* `words` everywhere; but see mf_source */
  MF_NODE_UNWRITTEN, /* a base whose every element an update will replace */
  MF_NODE_IOTA,      /* 0, 1, 2 and so on, along one axis */
  MF_NODE_COMPUTE,   /* the primitive `op`; only `choose` takes complex values */
  MF_NODE_CAST,      /* between real dtypes */
  MF_NODE_COMPLEX,   /* from real and imaginary parts */
  MF_NODE_PART,      /* the real (`op` 0) or imaginary (1) part */
  MF_NODE_VIEW,      /* the input, read through `maps` */
  MF_NODE_RESHAPE,   /* with `op` set, of the same shape, and never simplified away */
  MF_NODE_REDUCE,    /* by the primitive `op` over the mask `axes`, which keep size 1 */
  MF_NODE_GATHER,    /* (x, indices) along axis `axes` */
  MF_NODE_UPDATE,    /* (base, value): the value at the start and positive step of `maps`, else the base */
  MF_NODE_SCATTER,   /* (base, indices, values) along axis `axes`, combined by the primitive `op` if any */
  MF_NODE_MATMUL,    /* [batch, m, k] by [batch, k, n] */
  MF_NODE_FFT,       /* the mf_fft_kind `op` over the last `axes` axes */
  MF_NODE_ROUTINE    /* the mf_routine_kind `op`, with `request` */
} mf_node_kind;

/* The `op` of a constant. In a trace, its value may arrive with each call. */
typedef enum mf_source {
  MF_FIXED,
  MF_FROM_SIZE,   /* i64: the symbolic size words[0] */
  MF_FROM_NUMBER, /* f64: the call's number words[0] */
  MF_FROM_SEED,   /* u64: the generator's seed */
  MF_FROM_DRAWS   /* u64: the generator's count of draws, plus words[0] */
} mf_source;

/* What a view reads past the ends of its input. */
typedef enum mf_edge { MF_EDGE_NONE, MF_EDGE_WRAP, MF_EDGE_CLAMP, MF_EDGE_REFLECT } mf_edge;

enum { MF_NO_AXIS = -1 };

/* The position on one axis of a view's input: start + step * (the position on the view's `axis`). */
typedef struct mf_axis_map {
  int64_t start, step;
  int32_t axis; /* or MF_NO_AXIS, with a step of 0 */
  int32_t edge;
} mf_axis_map;

/* How a node was computed, less its `inputs`, `maps` and `request`, which stay in the node. */
typedef struct mf_recipe {
  uint8_t kind, op, axes, input_count;
} mf_recipe;

typedef struct mf_node {
  uint8_t kind, op, axes, ndim, input_count;
  uint8_t runs;     /* how often it was computed without being stored */
  bool reused;      /* it gained a consumer after a run */
  bool is_donor;    /* stored data that a patch may overwrite */
  bool is_undo;     /* it was stored, and now takes back a write to its first input; see ops/in_place.h */
  bool is_volatile; /* its data, or some beneath it, is shared with another library; see ops/shared.h */
  mf_recipe former; /* of a remembered node; else its input_count is 0 */
  mf_dtype dtype;
  int32_t buffer; /* of a traced node that is stored, which has no block: its number in the recording */
  uint32_t trace; /* the trace whose inputs or variables it depends on, or 0 */
  int32_t visit;  /* its place in the walk in progress, or -1 */
  int64_t references, handles;
  int64_t numel;   /* with a symbolic shape, the most that it can be */
  int64_t lineage; /* the latest call of `grad` whose parameters it may vary with, or 0 */
  /* Upper estimates for the pending graph under it, which count shared nodes once for each path. */
  int64_t pending_nodes, held_bytes;
  mf_block *block;
  size_t undo_bytes; /* held by the chain of such nodes that ends here */
  struct mf_node *next_remembered;
  struct mf_node *next; /* in a builder's temporaries, or among nodes being freed */
  struct mf_node *inputs[MF_MAX_INPUTS];
  int64_t shape[MF_MAX_RANK];
  union {
    uint64_t words[2];
    mf_axis_map maps[MF_MAX_RANK];
    mf_request request;
  };
} mf_node;

static inline size_t mf_node_bytes(const mf_node *node) {
  return (size_t)node->numel * mf_dtype_size(node->dtype);
}

static inline mf_node *mf_node_retain(mf_node *node) {
  node->references++;
  return node;
}

static inline bool mf_node_only_moves(const mf_node *node) {
  return node->kind == MF_NODE_VIEW || node->kind == MF_NODE_RESHAPE;
}

static inline bool mf_node_calls_library(const mf_node *node) {
  return node->kind == MF_NODE_MATMUL || node->kind == MF_NODE_FFT || node->kind == MF_NODE_ROUTINE;
}

/* Whether a gradient that is being taken may flow through it. Such a node is remembered when it is stored: it
 * keeps its inputs and its recipe, for the backward pass alone. */
static inline bool mf_node_is_tracked(const mf_context *context, const mf_node *node) {
  return context->oldest_lineage && node->lineage >= context->oldest_lineage;
}

static inline mf_recipe mf_node_recipe(const mf_node *node) {
  return node->former.input_count ? node->former
                                  : (mf_recipe){node->kind, node->op, node->axes, node->input_count};
}

/* Makes every remembered node drop its inputs. */
void mf_forget_recipes(mf_context *context);

/* NULL is ignored. */
void mf_node_release(mf_context *context, mf_node *node);
/* Turns the node into stored data, taking over a reference to `block`, and drops its inputs. */
void mf_node_store(mf_context *context, mf_node *node, mf_block *block);
/* Turns a stored node into a copy of the pending `recipe`, which must have the same value. Returns the
 * node's reference to its block. */
mf_block *mf_node_unstore(mf_node *node, const mf_node *recipe);

/* The elements that each result of a reduction combines. */
int64_t mf_reduced_length(const mf_node *reduction);

#endif
