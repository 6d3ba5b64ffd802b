/* Threads run one at a time, so a block's accesses are logged, and sorted into requests when it ends. */
#include "traffic.h"

#include "kernel.h"

#include <stdlib.h>

enum { SECTOR = 32, WIDEST = 16, BANKS = 32, BANK_BYTES = 4, CYCLE_BYTES = BANKS * BANK_BYTES };

typedef struct note {
  uintptr_t site, address;
  uint32_t turn; /* its place in the log; then among its thread's accesses at this site */
  uint16_t thread;
  uint8_t bytes;
  bool is_store : 1, is_shared : 1;
} note;

sim_traffic *sim_counted;

static sim_traffic *results;
static int result_room, result_count;
static bool counts_accesses;
static note *notes;
static size_t note_room, note_count;

int sim_count_traffic(sim_traffic *launches, int room, bool only_grids) {
  SIM_CALL(call, SIM_NEEDS_NOTHING);
  int count = result_count;
  free(notes);
  notes = NULL;
  note_room = note_count = 0;
  sim_counted = NULL;
  results = launches;
  result_room = room;
  result_count = 0;
  counts_accesses = !only_grids;
  return count;
}

void sim_traffic_start_launch(void) {
  sim_counted = result_count < result_room ? &results[result_count] : NULL;
  result_count += results != NULL;
  if (!sim_counted) return;
  *sim_counted = (sim_traffic){.blocks = (double)gridDim.x * gridDim.y * gridDim.z,
                               .threads = blockDim.x * blockDim.y * blockDim.z,
                               .dynamic_shared_bytes = (double)sim_running.dynamic_shared.bytes};
  if (!counts_accesses) sim_counted = NULL;
}

/* A copy of a larger object is as many accesses as hardware would need. */
void sim_traffic_note(uintptr_t site, uintptr_t address, size_t bytes, bool is_store, bool is_shared) {
  unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  size_t piece = (bytes | WIDEST) & -(bytes | WIDEST);
  for (size_t done = 0; done < bytes; done += piece) {
    if (note_count == note_room) {
      note_room = note_room ? 2 * note_room : 4096;
      note *grown = realloc(notes, note_room * sizeof *notes);
      if (!grown) sim_die("there is no memory to count a block's accesses");
      notes = grown;
    }
    notes[note_count] = (note){
        site, address + done, (uint32_t)note_count, (uint16_t)thread, (uint8_t)piece, is_store, is_shared};
    note_count++;
  }
}

/* ---- Orders ---- */

#define COMPARE(field) \
  if (a->field != b->field) return a->field < b->field ? -1 : 1

static int by_thread(const void *first, const void *second) {
  const note *a = first, *b = second;
  COMPARE(site);
  COMPARE(thread);
  COMPARE(turn);
  return 0;
}

static int compare_requests(const note *a, const note *b) {
  COMPARE(site);
  COMPARE(is_shared);
  COMPARE(turn);
  COMPARE(thread / SIM_WARP);
  return 0;
}

static int by_request(const void *first, const void *second) {
  const note *a = first, *b = second;
  int order = compare_requests(a, b);
  return order ? order : a->thread - b->thread;
}

static int by_sector(const void *first, const void *second) {
  const note *a = first, *b = second;
  COMPARE(is_store);
  COMPARE(address / SECTOR);
  return 0;
}

/* ---- Requests ---- */

static sim_flow *flow_of(const note *access) {
  return access->is_store ? &sim_counted->stores : &sim_counted->loads;
}

/* Whether no earlier lane has its address in the same piece of `unit` bytes. */
static bool is_first_in(const note *first, const note *lane, uintptr_t unit) {
  while (first->address / unit != lane->address / unit) first++;
  return first == lane;
}

static void count_global(const note *first, const note *end) {
  sim_flow *flow = flow_of(first);
  for (const note *lane = first; lane < end; lane++) {
    flow->bytes += lane->bytes;
    flow->wide_bytes += lane->bytes == WIDEST ? WIDEST : 0;
    flow->request_bytes += is_first_in(first, lane, SECTOR) ? SECTOR : 0;
  }
}

/* Wide accesses are served for a half or a quarter of the warp at a time. Each such part takes as many cycles
 * as its busiest bank has different words. */
static void count_shared(const note *first, const note *end) {
  unsigned unit = first->bytes < BANK_BYTES ? BANK_BYTES : first->bytes, lanes = CYCLE_BYTES / unit;
  for (const note *lane = first; first < end; first = lane) {
    unsigned words[BANKS] = {0}, cycles = 0;
    for (; lane < end && lane->thread / lanes == first->thread / lanes; lane++) {
      unsigned *bank = &words[lane->address / unit % lanes];
      if (is_first_in(first, lane, unit) && ++*bank > cycles) cycles = *bank;
    }
    sim_counted->shared_cycles += cycles;
    sim_counted->conflict_cycles += cycles - 1;
  }
}

void sim_traffic_end_block(void) {
  if (note_count == 0) return;
  note *end = notes + note_count;
  qsort(notes, note_count, sizeof *notes, by_thread);
  for (note *at = notes; at < end; at++)
    at->turn = at > notes && at[-1].site == at->site && at[-1].thread == at->thread ? at[-1].turn + 1 : 0;

  qsort(notes, note_count, sizeof *notes, by_request);
  for (note *first = notes, *next = notes; first < end; first = next) {
    while (next < end && compare_requests(first, next) == 0) next++;
    (first->is_shared ? count_shared : count_global)(first, next);
  }

  qsort(notes, note_count, sizeof *notes, by_sector);
  for (note *at = notes; at < end; at++)
    if (!at->is_shared && (at == notes || by_sector(at - 1, at) != 0)) flow_of(at)->block_bytes += SECTOR;
  note_count = 0;
}
