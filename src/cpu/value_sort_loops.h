/* Defines MF_SORT_VALUES for values as wide as `key`. They become unsigned keys, are sorted by digits, and
 * become values again. All zeros share one key and all NaNs another, so those are then copied in order. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("tree-vectorize", "vect-cost-model=dynamic")
#endif

#include <string.h>

#include "core/integers.h"
#include "cpu/clones.h"
#include "cpu/cpu.h"
#include "cpu/radix.h"
#include "cpu/value_sort.h"

enum {
  BUCKETS = 1 << MF_SORT_BUCKET_BITS,
  CACHED_KEYS = 1 << 16,
  FEW_KEYS = 24,
  MOST_PASSES = 4,
  SPARE_BITS = 12 /* beyond those that count the keys, so that few of them tie on the digits sorted */
};

/* Keys and a second array to work in. Either may be where the sorted keys should end. */
typedef struct list {
  key *keys, *spare;
  int64_t count;
} list;

typedef struct range {
  key least, most;
} range;

/* ---- Keys ---- */

/* Gives whether any value will not come back from its key. */
MF_FOR_EACH_PROCESSOR static bool make_keys(mf_key_rule rule, const key *restrict values, key *restrict keys,
                                            int64_t count) {
  const key sign = (key)rule.sign, flip = (key)rule.flip, infinity = (key)rule.infinity;
  key loses = 0;
  for (int64_t i = 0; i < count && !infinity; i++) keys[i] = values[i] ^ sign ^ flip;
  for (int64_t i = 0; i < count && infinity; i++) {
    key magnitude = values[i] & ~sign, is_nan = -(key)(magnitude > infinity);
    keys[i] = ((values[i] & sign ? sign - magnitude : sign + magnitude) ^ flip) | is_nan;
    loses |= is_nan | (values[i] == sign);
  }
  return loses != 0;
}

MF_FOR_EACH_PROCESSOR static void make_values(mf_key_rule rule, key *keys, int64_t count) {
  const key sign = (key)rule.sign, flip = (key)rule.flip, reflects = rule.infinity ? sign : 0;
  for (int64_t i = 0; i < count; i++) {
    key bits = keys[i] ^ flip ^ sign;
    keys[i] = bits & reflects ? sign - bits : bits;
  }
}

static void restore_zeros_and_nans(const mf_ranking *ranking, const key *values, key *sorted) {
  const key magnitude = (key)ranking->rule.sign - 1, infinity = (key)ranking->rule.infinity;
  int64_t zero = 0, nan = ranking->length;
  for (int64_t i = 0; i < ranking->length; i++) nan -= (values[i] & magnitude) > infinity;
  while (zero < nan && (sorted[zero] & magnitude)) zero++;
  for (int64_t i = 0; i < ranking->length; i++) {
    if ((values[i] & magnitude) == 0) sorted[zero++] = values[i];
    if ((values[i] & magnitude) > infinity) sorted[nan++] = values[i];
  }
}

MF_FOR_EACH_PROCESSOR static range range_of(const key *keys, int64_t count) {
  key least = (key)-1, most = 0;
  for (int64_t i = 0; i < count; i++) {
    least = keys[i] < least ? keys[i] : least;
    most = keys[i] > most ? keys[i] : most;
  }
  return (range){least, most};
}

/* ---- One thread ---- */

/* Bits of a key's distance from the least. */
typedef struct digit {
  key least;
  int shift, bits;
} digit;

static inline size_t digit_of(digit d, key k) { return (k - d.least) >> d.shift & (((key)1 << d.bits) - 1); }

static digit leading_digit(range r) {
  return (digit){r.least, (int)mf_larger(mf_bit_width(r.most - r.least) - MF_SORT_BUCKET_BITS, 0),
                 MF_SORT_BUCKET_BITS};
}

static void count_digits(const key *keys, int64_t count, digit d, int64_t *restrict sizes) {
  memset(sizes, 0, sizeof *sizes << d.bits);
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; i++) sizes[digit_of(d, keys[i])]++;
}

static void move_by_digit(const key *keys, int64_t count, digit d, int64_t *restrict places,
                          key *restrict moved) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; i++) moved[places[digit_of(d, keys[i])]++] = keys[i];
}

/* Stably, after which the list's arrays have changed roles and `ends` has where each bucket ends. */
static void distribute(list *l, digit d, int64_t *ends) {
  count_digits(l->keys, l->count, d, ends);
  for (int64_t bucket = 0, start = 0; bucket < INT64_C(1) << d.bits; bucket++) {
    int64_t size = ends[bucket];
    ends[bucket] = start;
    start += size;
  }
  move_by_digit(l->keys, l->count, d, ends, l->spare);
  *l = (list){l->spare, l->keys, l->count};
}

static void insert_each(const key *keys, int64_t count, key *target) {
  for (int64_t i = 0; i < count; i++) {
    key next = keys[i];
    int64_t place = i;
    for (; place > 0 && target[place - 1] > next; place--) target[place] = target[place - 1];
    target[place] = next;
  }
}

static list part_of(list l, int64_t start, int64_t end) {
  return (list){l.keys + start, l.spare + start, end - start};
}

static void sort_into(list l, key *target);

/* These two are not inlined, so that nested calls take their stack only while they need it. */
__attribute__((noinline)) static void sort_by_buckets(list l, range r, key *target) {
  int64_t ends[BUCKETS];
  distribute(&l, leading_digit(r), ends);
  for (int64_t bucket = 0, start = 0; bucket < BUCKETS; start = ends[bucket++])
    sort_into(part_of(l, start, ends[bucket]), target + start);
}

/* Gives how many of the lowest bits it left unsorted. */
__attribute__((noinline)) static int sort_by_leading_digits(list *l, range r) {
  int64_t ends[BUCKETS];
  const int high = mf_bit_width(r.most - r.least), count_bits = mf_bit_width((uint64_t)l->count - 1);
  const int widest = (int)mf_smaller(count_bits, MF_SORT_BUCKET_BITS);
  int passes = (int)mf_divide_up(high, widest);
  if (passes > MOST_PASSES) passes = (int)mf_divide_up(count_bits + SPARE_BITS, widest);
  const int low = (int)mf_larger(high - passes * widest, 0);
  for (digit d = {r.least, low, 0}; passes > 0; passes--, d.shift += d.bits) {
    d.bits = (int)mf_divide_up(high - d.shift, passes);
    distribute(l, d, ends);
  }
  return low;
}

/* Each nested call has keys that span at least a digit's bits fewer. */
static void sort_into(list l, key *target) {
  if (l.count <= FEW_KEYS) {
    insert_each(l.keys, l.count, target);
    return;
  }
  const range r = range_of(l.keys, l.count);
  if (l.count > CACHED_KEYS && r.most - r.least >= BUCKETS) {
    sort_by_buckets(l, r, target);
    return;
  }
  const int low = sort_by_leading_digits(&l, r);
  for (int64_t start = 0, end; low > 0 && start < l.count; start = end) {
    const key prefix = (l.keys[start] - r.least) >> low;
    for (end = start + 1; end < l.count && (l.keys[end] - r.least) >> low == prefix;) end++;
    if (end - start > 1) sort_into(part_of(l, start, end), l.keys + start);
  }
  if (l.keys != target) memcpy(target, l.keys, (size_t)l.count * sizeof *target);
}

static void sort_shares(void *argument, int64_t begin, int64_t end) {
  const mf_value_sort *sort = argument;
  const mf_ranking *ranking = &sort->ranking;
  const int64_t length = ranking->length, shares = mf_sort_share_count(ranking);
  for (int64_t row = ranking->rows * begin / shares; row < ranking->rows * end / shares; row++) {
    const key *values = (const key *)sort->input + row * length;
    const list l = {(key *)sort->output + row * length, (key *)sort->workspace + begin * length, length};
    bool loses = make_keys(ranking->rule, values, l.keys, length);
    sort_into(l, l.keys);
    make_values(ranking->rule, l.keys, length);
    if (loses) restore_zeros_and_nans(ranking, values, l.keys);
  }
}

/* ---- Threads that share a row: pieces go into buckets by the leading digit, which are then sorted ---- */

typedef struct shared_row {
  mf_key_rule rule;
  const key *values;
  list whole;
  int64_t (*places)[BUCKETS]; /* for each piece */
  digit leading;
  range ranges[MF_SORT_PIECES];
  bool loses[MF_SORT_PIECES];
} shared_row;

static list piece_of(const shared_row *row, int64_t piece) {
  return part_of(row->whole, row->whole.count * piece / MF_SORT_PIECES,
                 row->whole.count * (piece + 1) / MF_SORT_PIECES);
}

static void key_pieces(void *argument, int64_t begin, int64_t end) {
  shared_row *row = argument;
  for (int64_t i = begin; i < end; i++) {
    list piece = piece_of(row, i);
    row->loses[i] =
        make_keys(row->rule, row->values + (piece.keys - row->whole.keys), piece.keys, piece.count);
    row->ranges[i] = range_of(piece.keys, piece.count);
  }
}

static void count_pieces(void *argument, int64_t begin, int64_t end) {
  const shared_row *row = argument;
  for (int64_t i = begin; i < end; i++)
    count_digits(piece_of(row, i).keys, piece_of(row, i).count, row->leading, row->places[i]);
}

static void move_pieces(void *argument, int64_t begin, int64_t end) {
  const shared_row *row = argument;
  for (int64_t i = begin; i < end; i++)
    move_by_digit(piece_of(row, i).keys, piece_of(row, i).count, row->leading, row->places[i],
                  row->whole.spare);
}

static void finish_buckets(void *argument, int64_t begin, int64_t end) {
  const shared_row *row = argument;
  const int64_t *ends = row->places[MF_SORT_PIECES - 1];
  for (int64_t bucket = begin; bucket < end; bucket++) {
    list part = part_of(row->whole, bucket ? ends[bucket - 1] : 0, ends[bucket]);
    sort_into((list){part.spare, part.keys, part.count}, part.keys);
    make_values(row->rule, part.keys, part.count);
  }
}

static bool sort_shared_row(const mf_value_sort *sort, int64_t index, mf_error *error) {
  const mf_ranking *ranking = &sort->ranking;
  key *spare = (key *)((char *)sort->workspace + mf_sort_places_bytes(ranking));
  shared_row row = {.rule = ranking->rule,
                    .values = (const key *)sort->input + index * ranking->length,
                    .whole = {(key *)sort->output + index * ranking->length, spare, ranking->length},
                    .places = sort->workspace};
  if (!mf_cpu_share(sort->context, key_pieces, &row, MF_SORT_PIECES, 1, error)) return false;
  range all = row.ranges[0];
  bool loses = false;
  for (int i = 0; i < MF_SORT_PIECES; i++) {
    if (row.ranges[i].least < all.least) all.least = row.ranges[i].least;
    if (row.ranges[i].most > all.most) all.most = row.ranges[i].most;
    loses |= row.loses[i];
  }
  row.leading = leading_digit(all);
  if (!mf_cpu_share(sort->context, count_pieces, &row, MF_SORT_PIECES, 1, error)) return false;
  for (int64_t i = 0, start = 0; i < (int64_t)BUCKETS * MF_SORT_PIECES; i++) {
    int64_t *place = &row.places[i % MF_SORT_PIECES][i / MF_SORT_PIECES], size = *place;
    *place = start;
    start += size;
  }
  if (!mf_cpu_share(sort->context, move_pieces, &row, MF_SORT_PIECES, 1, error) ||
      !mf_cpu_share(sort->context, finish_buckets, &row, BUCKETS, 1, error))
    return false;
  if (loses) restore_zeros_and_nans(ranking, row.values, row.whole.keys);
  return true;
}

bool MF_SORT_VALUES(const mf_value_sort *sort, mf_error *error) {
  if (!mf_sort_shares_rows(&sort->ranking))
    return mf_cpu_share(sort->context, sort_shares, (void *)sort, mf_sort_share_count(&sort->ranking), 1,
                        error);
  for (int64_t row = 0; row < sort->ranking.rows; row++)
    if (!sort_shared_row(sort, row, error)) return false;
  return true;
}
