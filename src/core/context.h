/* One device with its memory, settings, counters and caches. */
#ifndef MF_CORE_CONTEXT_H
#define MF_CORE_CONTEXT_H

#include "core/attachment.h"
#include "core/backend.h"
#include "core/monitor.h"
#include "core/pool.h"
#include "core/queue.h"
#include "core/recycler.h"
#include "core/symbols.h"

typedef enum mf_jit { MF_JIT_AUTO, MF_JIT_WAIT, MF_JIT_OFF } mf_jit;

struct mf_context {
  const mf_backend *backend;
  void *state; /* the back end's own */
  char device[24];
  char description[160];
  int64_t references; /* the creator's, and one for each handle or other object */
  bool is_closed;     /* then `state` and `evaluator` are gone, and no block has memory */
  mf_attachment *attachments;
  struct mf_profiler *profiler; /* NULL unless a profile is recording */

  int origin;
  int threads;
  int64_t memory_limit; /* 0 for none */
  bool tf32;
  mf_jit jit;
  char *cache_dir;     /* NULL when no folder can be used */
  int64_t cache_limit; /* 0 for none */
  int64_t cache_room;  /* the bytes that may be added before the folder is measured again */

  mf_monitor *monitor;     /* a reference, or NULL */
  int interrupt_holds;     /* above 0 while a write must run to its end */
  const atomic_bool *stop; /* the monitor's flag, while the work in progress may be left half done */

  mf_stats stats;
  mf_pool pool;
  mf_queues queues;
  mf_recycler nodes, handles;
  struct mf_evaluator *evaluator;
  struct mf_custom_cache *custom_cache; /* made on first use */

  /* While gradients are being taken; see graph/node.h */
  int64_t oldest_lineage; /* or 0 */
  int64_t latest_lineage, open_tapes;
  struct mf_node *remembered;

  /* While a function is being traced; see ops/trace.h */
  struct mf_trace *trace;
  mf_symbols *symbols; /* the trace's; NULL in a context that it only excludes */
  uint32_t traces;     /* so far, and so the number of the latest */
  mf_variable_names variable_names;
};

#endif
