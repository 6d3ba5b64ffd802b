/* Races between streams. Work runs in just one of the orders that the rules allow, so sharing a work area
 * would go unseen. Instead each use of memory is compared, as it is queued, with those that nothing puts
 * before it. */
#include "driver.h"

#include <stdlib.h>

typedef struct use {
  struct use *older;
  uint64_t count; /* of its stream's work, this included */
  const char *function, *what;
  uintptr_t address;
  size_t bytes;
  bool writes;
} use;

typedef struct dependency {
  struct dependency *older;
  uint64_t count;
  sim_mark awaited;
} dependency;

/* What a stream has queued beyond the point that the host has waited for. */
struct sim_history {
  struct sim_history *next;
  uint64_t observed;
  uint64_t reached; /* in the search in progress, if more */
  use *uses;
  dependency *dependencies;
};

static sim_history *histories;

sim_history *sim_new_history(void) {
  sim_history *history = sim_new(sizeof *history);
  history->next = histories;
  return histories = history;
}

bool sim_is_observed(sim_mark mark) { return sim_history_of(mark.stream)->observed >= mark.count; }

void sim_note_wait(sim_mark wait, sim_mark awaited) {
  sim_history *history = sim_history_of(wait.stream);
  dependency *added = sim_new(sizeof *added);
  *added = (dependency){history->dependencies, wait.count, awaited};
  history->dependencies = added;
}

void sim_observe(sim_mark mark) {
  if (sim_is_observed(mark)) return;
  sim_history *history = sim_history_of(mark.stream);
  history->observed = mark.count;

  use **uses = &history->uses;
  while (*uses && (*uses)->count > mark.count) uses = &(*uses)->older;
  for (use *passed; (passed = *uses); free(passed)) *uses = passed->older;

  dependency **link = &history->dependencies;
  while (*link && (*link)->count > mark.count) link = &(*link)->older;
  dependency *passed = *link;
  *link = NULL;
  for (dependency *older; passed; passed = older) {
    older = passed->older;
    sim_observe(passed->awaited);
    free(passed);
  }
}

/* Finds how much of each stream comes before the mark. */
static void reach(sim_mark mark) {
  sim_history *history = sim_history_of(mark.stream);
  uint64_t known = history->reached;
  if (mark.count <= known) return;
  history->reached = mark.count;
  for (const dependency *each = history->dependencies; each && each->count > known; each = each->older)
    if (each->count <= mark.count) reach(each->awaited);
}

static const use *find_conflict(sim_mark mark, const use *added) {
  for (sim_history *history = histories; history; history = history->next)
    history->reached = history->observed;
  reach(mark);
  for (const sim_history *history = histories; history; history = history->next)
    for (const use *each = history->uses; each && each->count > history->reached; each = each->older)
      if ((each->writes || added->writes) && each->address < added->address + added->bytes &&
          added->address < each->address + each->bytes)
        return each;
  return NULL;
}

void sim_note_use(CUcontext context, const char *function, CUstream stream, const char *what,
                  CUdeviceptr address, size_t bytes, bool writes) {
  if (!bytes || sim_get_settings()->allows_races || context->sticky) return;
  if (sim_is_capturing(stream)) {
    sim_capture_use(function, stream, what, address, bytes, writes);
    return;
  }
  sim_mark mark = sim_mark_last(context, stream);
  sim_history *history = sim_history_of(mark.stream);
  use *added = sim_new(sizeof *added);
  *added = (use){history->uses, mark.count, function, what, address, bytes, writes};
  const use *other = find_conflict(mark, added);
  if (other)
    sim_report_fatal(function, "%s races with %s of %s on another stream", what, other->what,
                     other->function);
  history->uses = added;
}
