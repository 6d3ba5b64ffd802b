/* Sorting rows. A word holds an element's position and, above it, as many leading bits of its key as fit, so
 * sorting the words is stable. Elements that those bits do not tell apart are sorted again by the rest. */
#include <string.h>

#include "core/integers.h"
#include "cpu/cpu.h"
#include "cpu/order.h"
#include "cpu/radix.h"
#include "cpu/value_sort.h"

enum {
  FEWEST_CANDIDATES = 256,
  MAX_SHARES = 64,
  SHARE_ELEMENTS = 1 << 14,
  LONG_ROW = 1 << 17,
  BUCKET_GRAIN = 4
};

typedef struct row {
  const void *data;
  int element_bytes, position_bits;
  mf_key_rule rule;
} row;

static inline uint64_t bits_at(const row *r, uint64_t position) {
  switch (r->element_bytes) {
  case 1: return ((const uint8_t *)r->data)[position];
  case 2: return ((const uint16_t *)r->data)[position];
  case 4: return ((const uint32_t *)r->data)[position];
  default: return ((const uint64_t *)r->data)[position];
  }
}

static inline uint64_t key_at(const row *r, uint64_t position) {
  const mf_key_rule *rule = &r->rule;
  uint64_t bits = bits_at(r, position);
  if (!rule->infinity) return bits ^ rule->sign ^ rule->flip;
  uint64_t magnitude = bits & (rule->sign - 1), negates = -(uint64_t)(bits >= rule->sign);
  return magnitude > rule->infinity ? rule->last
                                    : (rule->sign + ((magnitude ^ negates) - negates)) ^ rule->flip;
}

/* Adds keys to a list of positions. Gives whether any of their bits were left out. */
static bool pack(row r, mf_words *list) {
  uint64_t *words = list->words, *keys = list->spare, least = UINT64_MAX, most = 0;
  const int64_t count = list->count;
  for (int64_t i = 0; i < count; i++) {
    uint64_t key = keys[i] = key_at(&r, words[i]);
    least = key < least ? key : least;
    most = key > most ? key : most;
  }
  int bits = r.position_bits + mf_bit_width(most - least), dropped = (int)mf_larger(bits - 64, 0);
  for (int64_t i = 0; i < count; i++) words[i] |= (keys[i] - least) >> dropped << r.position_bits;
  list->low = r.position_bits;
  list->high = bits - dropped;
  return dropped > 0;
}

static void arrange(const row *r, mf_words positions);

/* Takes the keys out of sorted words again. */
static void unpack(const row *r, mf_words list, bool may_tie) {
  const uint64_t mask = (UINT64_C(1) << r->position_bits) - 1;
  for (int64_t start = 0, end; start < list.count; start = end) {
    uint64_t prefix = list.words[start] | mask;
    for (end = start; end < list.count && (!may_tie || (list.words[end] | mask) == prefix); end++)
      list.words[end] &= mask;
    if (may_tie && end - start > 1)
      arrange(r, (mf_words){.words = list.words + start, .spare = list.spare + start, .count = end - start});
  }
}

/* Orders positions by their keys. Those of equal elements must ascend already. */
static void arrange(const row *r, mf_words positions) {
  bool may_tie = pack(*r, &positions);
  mf_sort_words(positions);
  unpack(r, positions, may_tie);
}

/* Leaves the first `kept` positions at the start of the list. A list that is shorter than the row collects
 * candidates, and each time that it fills, the last of its best sets a bar for the rest of the row. */
static void rank_row(row r, int64_t length, int64_t kept, mf_words list) {
  const int64_t capacity = list.count;
  int64_t next = 0;
  for (; next < capacity; next++) list.words[next] = (uint64_t)next;
  arrange(&r, list);
  while (next < length) {
    const row own = r; /* which no store to the list can change */
    uint64_t bar = key_at(&own, list.words[kept - 1]);
    for (list.count = kept; next < length && list.count < capacity; next++)
      if (key_at(&own, (uint64_t)next) < bar) list.words[list.count++] = (uint64_t)next;
    arrange(&r, list);
  }
}

/* Rows are dealt into shares, each with its own part of the workspace. */
typedef struct division {
  const mf_job *job;
  mf_ranking ranking;
  int64_t capacity, shares;
  int64_t share_words; /* a whole row is sorted in the output, and needs only its spare words here */
} division;

static division divide(const mf_job *job) {
  division d = {.job = job, .ranking = mf_ranking_of(job)};
  const mf_ranking *ranking = &d.ranking;
  d.capacity = mf_smaller(ranking->length, mf_larger(4 * ranking->kept, FEWEST_CANDIDATES));
  d.shares = mf_smaller(mf_smaller(ranking->rows, MAX_SHARES),
                        mf_divide_up(ranking->rows * ranking->length, SHARE_ELEMENTS));
  enum { LINE_WORDS = 8 };
  d.share_words =
      mf_divide_up((ranking->kept == ranking->length ? 1 : 2) * d.capacity, LINE_WORDS) * LINE_WORDS;
  return d;
}

static row row_at(const division *d, int64_t index) {
  const mf_ranking *ranking = &d->ranking;
  return (row){(const char *)d->job->inputs[0].data + index * ranking->length * ranking->element_bytes,
               ranking->element_bytes, mf_bit_width((uint64_t)ranking->length), ranking->rule};
}

static uint64_t *output_at(const division *d, int64_t index) {
  return (uint64_t *)d->job->output.data + index * d->ranking.kept;
}

static mf_words list_for(const division *d, int64_t index, int64_t share) {
  uint64_t *spare = (uint64_t *)d->job->workspace + share * d->share_words;
  uint64_t *words = d->ranking.kept == d->ranking.length ? output_at(d, index) : spare + d->capacity;
  return (mf_words){.words = words, .spare = spare, .count = d->capacity};
}

static void deliver(const division *d, int64_t index, const uint64_t *positions) {
  uint64_t *output = output_at(d, index);
  if (positions != output) memcpy(output, positions, (size_t)d->ranking.kept * sizeof *output);
}

static void rank_shares(void *argument, int64_t begin, int64_t end) {
  const division *d = argument;
  const int64_t rows = d->ranking.rows, last = rows * end / d->shares;
  for (int64_t index = rows * begin / d->shares; index < last; index++) {
    mf_words list = list_for(d, index, begin);
    rank_row(row_at(d, index), d->ranking.length, d->ranking.kept, list);
    deliver(d, index, list.words);
  }
}

typedef struct long_row {
  row row;
  bool may_tie;
  mf_buckets buckets;
} long_row;

static void finish_buckets(void *argument, int64_t begin, int64_t end) {
  const long_row *work = argument;
  for (int64_t bucket = begin; bucket < end; bucket++)
    unpack(&work->row, mf_sort_bucket(&work->buckets, bucket), work->may_tie);
}

static bool rank_long_row(mf_context *context, const division *d, int64_t index, mf_error *error) {
  mf_words list = list_for(d, index, 0);
  for (int64_t i = 0; i < list.count; i++) list.words[i] = (uint64_t)i;
  long_row work = {.row = row_at(d, index)};
  work.may_tie = pack(work.row, &list);
  mf_fill_buckets(list, &work.buckets);
  if (!mf_cpu_share(context, finish_buckets, &work, MF_BUCKETS, BUCKET_GRAIN, error)) return false;
  deliver(d, index, list.words);
  return true;
}

static size_t workspace_bytes(const mf_context *context, const mf_job *job) {
  (void)context;
  division d = divide(job);
  if (job->settings[MF_SORT_GIVES_VALUES]) return mf_value_sort_bytes(&d.ranking);
  return (size_t)(d.shares * d.share_words) * sizeof(uint64_t);
}

static bool run(mf_context *context, const mf_job *job, mf_error *error) {
  division d = divide(job);
  const mf_ranking *ranking = &d.ranking;
  context->stats.launches++;
  if (job->settings[MF_SORT_GIVES_VALUES]) {
    const mf_value_sort sort = {context, *ranking, job->inputs[0].data, job->output.data, job->workspace};
    return (ranking->element_bytes == 4 ? mf_sort_values_32 : mf_sort_values_64)(&sort, error);
  }
  /* Only a row's buckets are shared, so taking rows in turn pays only when there are very few. */
  if (ranking->length < LONG_ROW || d.capacity < ranking->length || ranking->rows > 2 ||
      ranking->rows >= context->threads)
    return mf_cpu_share(context, rank_shares, &d, d.shares, 1, error);
  for (int64_t index = 0; index < ranking->rows; index++)
    if (!rank_long_row(context, &d, index, error)) return false;
  return true;
}

const mf_routine mf_cpu_sort = {workspace_bytes, run};
