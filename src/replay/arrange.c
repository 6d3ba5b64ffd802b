/* Planning a recording's memory: which claims overwrite their source, and which buffers share a store.
 *
 * Every write to a buffer comes before every read of it, so any order of the commands is right that keeps
 * each buffer's writes in order and first. */
#include "core/error.h"
#include "core/integers.h"
#include "replay/recording.h"

enum { MOST_RESERVED_BYTES = 256 << 20 };

typedef struct usage {
  int32_t writes, writes_done, reads_left;
  size_t last_command; /* of a home */
} usage;

typedef struct arranger {
  mf_recording *recording;
  bool may_fail;
  usage *usages;          /* for each buffer */
  int32_t *writes_before; /* for each access: those to its buffer in earlier commands */
  bool *is_taken;         /* for each command, and later for each store */
  mf_command *ordered;
} arranger;

static mf_virtual_buffer *buffer_at(const arranger *a, int32_t id) {
  return &a->recording->buffers.items[id];
}
static mf_virtual_buffer *home_of(const arranger *a, int32_t id) {
  return buffer_at(a, buffer_at(a, id)->home);
}
static mf_address_word *accesses_of(const arranger *a, const mf_command *command) {
  return a->recording->accesses.items + command->first_access;
}

/* ---- Order ---- */

static void count_accesses(const arranger *a) {
  for (size_t c = 0; c < a->recording->commands.count; c++) {
    const mf_command *command = &a->recording->commands.items[c];
    const mf_address_word *accesses = accesses_of(a, command);
    for (size_t i = 0; i < command->access_count; i++)
      a->writes_before[command->first_access + i] = a->usages[accesses[i].buffer].writes;
    for (size_t i = 0; i < command->access_count; i++) {
      usage *use = &a->usages[accesses[i].buffer];
      *(accesses[i].writes ? &use->writes : &use->reads_left) += 1;
    }
  }
}

static bool is_ready(const arranger *a, const mf_command *command) {
  for (size_t i = command->first_access; i < command->first_access + command->access_count; i++)
    if (a->usages[a->recording->accesses.items[i].buffer].writes_done < a->writes_before[i]) return false;
  return true;
}

/* Whether it is a claim that can overwrite its source, once the other readers have run. */
static bool may_overwrite(const arranger *a, const mf_command *command) {
  if (command->kind != MF_COMMAND_CLAIM) return false;
  int32_t source = accesses_of(a, command)[1].buffer;
  const mf_virtual_buffer *home = home_of(a, source);
  if (buffer_at(a, source)->is_result || buffer_at(a, source)->is_lasting) return false;
  return home->storage == MF_WORKING || (home->is_spare && (command->is_own_write || !a->may_fail));
}

static bool is_last_reader(const arranger *a, const mf_command *claim) {
  return a->usages[accesses_of(a, claim)[1].buffer].reads_left == 1;
}

/* The first command not taken is always ready. It waits only if that may save a copy. */
static size_t next_command(const arranger *a, size_t first) {
  for (size_t c = first; c < a->recording->commands.count; c++) {
    const mf_command *command = &a->recording->commands.items[c];
    if (!a->is_taken[c] && is_ready(a, command) && (!may_overwrite(a, command) || is_last_reader(a, command)))
      return c;
  }
  return first;
}

static void order_commands(const arranger *a) {
  mf_recording *recording = a->recording;
  size_t kept = 0;
  for (size_t first = 0; first < recording->commands.count;) {
    size_t next = next_command(a, first);
    const mf_command *command = &recording->commands.items[next];
    const mf_address_word *accesses = accesses_of(a, command);
    if (may_overwrite(a, command) && is_last_reader(a, command))
      buffer_at(a, accesses[0].buffer)->home = buffer_at(a, accesses[1].buffer)->home;
    else
      a->ordered[kept++] = *command;
    for (size_t i = 0; i < command->access_count; i++) {
      usage *use = &a->usages[accesses[i].buffer];
      if (accesses[i].writes)
        use->writes_done++;
      else
        use->reads_left--;
    }
    a->is_taken[next] = true;
    while (first < recording->commands.count && a->is_taken[first]) first++;
  }
  for (size_t c = 0; c < kept; c++) recording->commands.items[c] = a->ordered[c];
  recording->commands.count = kept;
}

/* ---- Stores ---- */

/* The idle working store that is nearest in size, if it is within a factor of two. */
static int32_t idle_store(const arranger *a, int64_t bytes) {
  const mf_store *stores = a->recording->stores.items;
  int32_t best = MF_NOWHERE;
  for (int32_t s = 0; (size_t)s < a->recording->stores.count; s++) {
    if (a->is_taken[s] || stores[s].most_bytes > 2 * bytes || bytes > 2 * stores[s].most_bytes) continue;
    if (best == MF_NOWHERE ||
        mf_magnitude(stores[s].most_bytes - bytes) < mf_magnitude(stores[best].most_bytes - bytes))
      best = s;
  }
  return best;
}

static void give_store(const arranger *a, mf_virtual_buffer *home) {
  mf_recording *recording = a->recording;
  if (home->store != MF_NOWHERE) return;
  int64_t bytes = mf_size_high(recording->context, home->bytes);
  home->store = home->storage == MF_WORKING ? idle_store(a, bytes) : MF_NOWHERE;
  if (home->store == MF_NOWHERE) {
    home->store = (int32_t)recording->stores.count++;
    recording->stores.items[home->store] = (mf_store){.storage = home->storage, .block = home->block};
  }
  mf_store *store = &recording->stores.items[home->store];
  store->most_bytes = mf_larger(store->most_bytes, bytes);
  a->is_taken[home->store] = true;
}

static void find_lifetimes(const arranger *a) {
  const mf_recording *recording = a->recording;
  for (size_t c = 0; c < recording->commands.count; c++)
    for (size_t i = 0; i < recording->commands.items[c].access_count; i++)
      a->usages[buffer_at(a, accesses_of(a, &recording->commands.items[c])[i].buffer)->home].last_command = c;
  for (int32_t id = 0; (size_t)id < recording->buffers.count; id++) {
    mf_virtual_buffer *home = home_of(a, id);
    if (buffer_at(a, id)->is_result && home->storage == MF_WORKING) home->storage = MF_FRESH;
    if (buffer_at(a, id)->is_lasting) a->usages[buffer_at(a, id)->home].last_command = SIZE_MAX;
  }
}

static void assign_stores(const arranger *a) {
  mf_recording *recording = a->recording;
  for (size_t c = 0; c < recording->commands.count; c++) {
    const mf_command *command = &recording->commands.items[c];
    const mf_address_word *accesses = accesses_of(a, command);
    for (size_t i = 0; i < command->access_count; i++) give_store(a, home_of(a, accesses[i].buffer));
    for (size_t i = 0; i < command->access_count; i++) {
      const mf_virtual_buffer *home = home_of(a, accesses[i].buffer);
      if (home->storage == MF_WORKING && a->usages[home->home].last_command == c)
        a->is_taken[home->store] = false;
      if (home->storage == MF_INPUT && accesses[i].writes)
        recording->stores.items[home->store].is_overwritten = true;
    }
  }
  for (int32_t id = 0; (size_t)id < recording->buffers.count; id++) {
    give_store(a, home_of(a, id));
    buffer_at(a, id)->store = home_of(a, id)->store;
  }
}

static bool can_reserve(const mf_recording *recording) {
  int64_t limit = recording->context->memory_limit, total = 0;
  for (size_t s = 0; s < recording->stores.count; s++)
    if (recording->stores.items[s].storage <= MF_FRESH)
      total = mf_size_plus(NULL, total, recording->stores.items[s].most_bytes);
  return total <= (limit ? mf_smaller(limit / 4, MOST_RESERVED_BYTES) : MOST_RESERVED_BYTES);
}

bool mf_recording_arrange(mf_recording *recording, bool may_fail, mf_error *error) {
  size_t buffers = recording->buffers.count + 1, commands = recording->commands.count + 1;
  arranger a = {recording,
                may_fail,
                calloc(buffers, sizeof(usage)),
                calloc(recording->accesses.count + 1, sizeof(int32_t)),
                calloc(buffers + commands, sizeof(bool)),
                calloc(commands, sizeof(mf_command))};
  bool done = !recording->is_damaged && a.usages && a.writes_before && a.is_taken && a.ordered &&
              MF_LIST_RESERVE(recording->stores, buffers, NULL);
  if (done) {
    count_accesses(&a);
    order_commands(&a);
    find_lifetimes(&a);
    assign_stores(&a);
    recording->reserves = can_reserve(recording);
  }
  free(a.usages);
  free(a.writes_before);
  free(a.is_taken);
  free(a.ordered);
  return done || mf_fail_host_memory(error, commands * sizeof(mf_command));
}
