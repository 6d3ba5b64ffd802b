/* A recording: the work of a traced function as a flat list of commands over numbered buffers.
 *
 * Each command's arguments lie in one array of words. A replay gives the buffers memory, fills in the words
 * that hold addresses, sizes and scalars, and runs the commands in order. */
#ifndef MF_REPLAY_RECORDING_H
#define MF_REPLAY_RECORDING_H

#include "schedule/profile_step.h"

typedef enum mf_command_kind {
  MF_COMMAND_KERNEL,    /* the kernel's words */
  MF_COMMAND_CLAIM,     /* mf_copy_arguments; it disappears if the source can be overwritten instead */
  MF_COMMAND_GEMM,      /* mf_gemm_arguments */
  MF_COMMAND_TRANSFORM, /* mf_transform_arguments */
  MF_COMMAND_ROUTINE,   /* an mf_job */
  MF_COMMAND_CUSTOM     /* whatever its `custom` takes */
} mf_command_kind;

typedef struct mf_copy_arguments {
  void *target, *source;
  int64_t bytes;
} mf_copy_arguments;

typedef struct mf_gemm_arguments {
  void *a, *b, *c;
  mf_gemm gemm;
} mf_gemm_arguments;

typedef struct mf_transform_arguments {
  void *input, *output;
  mf_transform transform;
} mf_transform_arguments;

/* Work from a higher layer. */
typedef struct mf_custom_functions {
  const char *op; /* to blame for a failed check */
  /* Comes before any command runs, and may complete the arguments. */
  bool (*check)(mf_context *context, void *object, uint64_t *arguments, mf_error *error);
  /* Orders the work in progress, which is the whole replay, with the other users of its buffers. */
  bool (*use_buffers)(mf_context *context, void *object, mf_error *error);
  /* Like a routine, it only queues work. */
  bool (*run)(mf_context *context, void *object, uint64_t *arguments, mf_error *error);
  /* Whether it has work. If so `step` has all but the bytes of the command's accesses. */
  bool (*describe)(void *object, const uint64_t *arguments, mf_profiled *step);
  void (*release)(void *object);
} mf_custom_functions;

typedef struct mf_custom_command {
  const mf_custom_functions *functions; /* NULL for the other kinds */
  void *object;
} mf_custom_command;

typedef struct mf_command {
  mf_command_kind kind;
  bool is_symbolic;  /* its sizes change with the variables, and may be 0 */
  bool is_own_write; /* a claim for a write to an input that a failed check leaves unchanged */
  size_t first_word, word_count, first_access, access_count;
  mf_program *program; /* a reference */
  size_t outline;      /* of a kernel */
  mf_custom_command custom;
} mf_command;

/* A word that gets a buffer's address. A claim's target comes first, then its source. */
typedef struct mf_address_word {
  size_t word;
  int32_t buffer;
  bool writes;
  int64_t offset; /* a size, in bytes */
} mf_address_word;

/* A word that gets a value at each call. */
typedef struct mf_value_word {
  size_t word;
  mf_source source;
  int64_t which;
} mf_value_word;

typedef enum mf_storage {
  MF_WORKING, /* memory that the recording keeps, and that buffers take turns in */
  MF_FRESH,   /* a new block for each call, which a result or a written input keeps */
  MF_INPUT,   /* a tensor's block, lent for the call */
  MF_CONSTANT /* data from the time of the trace */
} mf_storage;

typedef struct mf_virtual_buffer {
  int64_t bytes; /* a size */
  mf_storage storage;
  int32_t home;    /* the buffer whose memory it has: itself, or one that it overwrites */
  int32_t store;   /* once arranged */
  mf_block *block; /* a reference, for a constant */
  bool is_spare;   /* an input that the function replaces, and so may overwrite */
  bool is_result;  /* it leaves the call */
  bool is_lasting; /* it is read after the commands */
} mf_virtual_buffer;

typedef struct mf_store {
  mf_storage storage;
  bool is_overwritten;       /* an input's, which must then be shared with no other tensor */
  int64_t most_bytes, bytes; /* at the variables' bounds, and for this call */
  mf_block *block;           /* a reference, but for an input's or a constant's */
  const void *earlier[2];    /* the addresses of a fresh one in the last call, and in the one before */
} mf_store;

/* What changes from call to call, beside the inputs' blocks. */
typedef struct mf_arrivals {
  int64_t variables[MF_MAX_VARIABLES];
  const double *numbers;
  uint64_t seed, draws;
} mf_arrivals;

/* Zeroed, with `context` set, it is empty. Running out of host memory is noticed once, in `is_damaged`. */
typedef struct mf_recording {
  mf_context *context;
  mf_symbols symbols;
  bool is_damaged;
  bool uses_buffers;   /* in its custom commands */
  const char *blamed;  /* the op whose check has stopped this call, or NULL */
  size_t commands_run; /* by this call */
  MF_LIST(mf_command) commands;
  MF_LIST(uint64_t) words;
  MF_LIST(mf_address_word) accesses;
  MF_LIST(mf_value_word) fills;
  MF_LIST(mf_virtual_buffer) buffers;
  MF_LIST(mf_outline) outlines;

  /* Once arranged */
  MF_LIST(mf_store) stores;
  bool reserves; /* memory is taken for the variables' bounds, so that no call needs more */
  bool is_sized; /* for `sized_for` */
  int64_t sized_for[MF_MAX_VARIABLES];
  mf_jit loaded_for;
  size_t workspace_bytes;
  mf_block *workspace; /* that the routines take turns in */
  void *graph;         /* the back end's, or NULL */
} mf_recording;

/* Gives up what needs the device, and then the rest. */
void mf_recording_unload(mf_recording *recording);
void mf_recording_free(mf_recording *recording);

/* ---- Recording ---- */

int32_t mf_record_buffer(mf_recording *recording, mf_storage storage, int64_t bytes);
/* The exact size of a node's data. */
int64_t mf_symbolic_bytes(mf_context *context, const mf_node *node);

/* Appends the commands that compute the roots, and gives each root's buffer, or MF_NOWHERE for an empty one.
 * Traced nodes that end up in a buffer become stored, so that later work reads them there. */
bool mf_record_graph(mf_recording *recording, mf_node *const *roots, size_t count, int32_t *buffers,
                     mf_error *error);

/* Appends a command with a copy of its arguments; NULL once the recording is damaged. The calls after it say
 * what goes `at` a byte offset in those. */
mf_command *mf_record_command(mf_recording *recording, mf_command_kind kind, const void *arguments,
                              size_t bytes);
void mf_record_access(mf_recording *recording, size_t at, int32_t buffer, int64_t offset, bool writes);
void mf_record_fill(mf_recording *recording, size_t at, mf_source source, int64_t which);
/* Fills those of `count` words that hold symbolic sizes. */
void mf_record_sizes(mf_recording *recording, size_t at, int count);
/* Keeps what a profile will say of a kernel's results. */
void mf_record_outline(mf_recording *recording, const mf_outline *outline);
/* A new buffer with the contents of `source`, to be overwritten. */
int32_t mf_record_claim(mf_recording *recording, int32_t source, bool is_own_write);

/* Orders the commands so that few claims copy, and gives each buffer a store. With `may_fail`, a call can
 * fail after its commands have run, so only an input's own writes may overwrite it. */
bool mf_recording_arrange(mf_recording *recording, bool may_fail, mf_error *error);

/* ---- Replaying ---- */

static inline mf_store *mf_store_of(const mf_recording *recording, int32_t buffer) {
  return &recording->stores.items[recording->buffers.items[buffer].store];
}

static inline int64_t mf_size_value(const mf_recording *recording, int64_t size, const int64_t *variables) {
  const mf_symbol_entry *entry = mf_is_symbolic(size) ? mf_symbols_find(&recording->symbols, size) : NULL;
  return entry ? mf_polynomial_value(&entry->polynomial, variables) : size;
}

/* Compiles the kernels, as far as the context's `jit` allows.
 * A replay does so only after that has changed. */
bool mf_recording_load(mf_recording *recording, mf_error *error);
/* Takes memory and fills the words. The caller has lent the inputs' stores their blocks. */
bool mf_replay_prepare(mf_recording *recording, const mf_arrivals *arrivals, mf_error *error);
/* Has the back end compile, plan and allocate what the commands need at their present sizes. It runs nothing,
 * and leaves failures for a call to meet. */
void mf_replay_warm_up(mf_recording *recording);
bool mf_replay_run(mf_recording *recording, mf_error *error);
/* Whether the commands that this call has run may have changed an input or a buffer. */
bool mf_replay_has_written(const mf_recording *recording);
/* Follows mf_replay_prepare, whether or not that succeeded, and lets go of the fresh blocks. */
void mf_replay_finish(mf_recording *recording);
/* Drops the graph and returns the working memory to the pool, between calls. */
void mf_replay_trim(mf_recording *recording);

/* Queues one command of a prepared replay. */
bool mf_command_run(mf_recording *recording, const mf_command *command, mf_error *error);
/* Whether it has work in this call. If so, `step` describes that. */
bool mf_command_describe(const mf_recording *recording, const mf_command *command, mf_profiled *step);

#endif
