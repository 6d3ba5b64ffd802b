// What CPU kernels loop with. Follows index.h and ops.h.
#ifndef MF_KERNELS_CPU_H
#define MF_KERNELS_CPU_H

// Each run function gives the number of steps of `slope`, from i, before the next breakpoint. A symbolic
// slope may turn out to be 0.
#define MF_NEVER 0x7fffffffffffffffLL

MF_FN mf_index mf_run_within(mf_index i, mf_index size, mf_index slope) {
  return slope > 0 ? (size - 1 - i) / slope + 1 : slope ? i / -slope + 1 : MF_NEVER;
}

MF_FN mf_index mf_run_edge(mf_index i, mf_index size, mf_index slope) {
  return mf_inside(i, size) ? mf_run_within(i, size, slope) : 1;
}

MF_FN mf_index mf_run_inside(mf_index i, mf_index size, mf_index slope) {
  if (mf_inside(i, size)) return mf_run_within(i, size, slope);
  if ((i < 0) != (slope > 0) || !slope) return MF_NEVER;
  return slope > 0 ? mf_parts_of(-i, slope) : mf_parts_of(i - size + 1, -slope);
}

// Hides that a value is the result of a comparison. gcc cannot vectorise a select on one from outside the
// loop.
MF_FN mf_boolean mf_opaque(mf_boolean condition) {
  __asm__("" : "+r"(condition));
  return condition;
}

// A load whose guard is false reads from the middle of this instead, so that its loop has no branch.
enum { MF_ZEROS_REACH = 1024, MF_ZEROS_MARGIN = 256 };
#define MF_ZEROS(T) ((const T *)(mf_zeros + MF_ZEROS_REACH + MF_ZEROS_MARGIN))
static __attribute__((unused)) mf_u64 mf_zeros[2 * (MF_ZEROS_REACH + MF_ZEROS_MARGIN)];

// With AVX-512, a loop is followed by one of half its width.
#ifdef __AVX512F__
enum { MF_VECTOR_BYTES = 64, MF_LEAST_VECTOR_BYTES = 32 };
#else
enum { MF_VECTOR_BYTES = 32, MF_LEAST_VECTOR_BYTES = 32 };
#endif

// How many of a run's columns are left to an overlapping vector. It waits for the totals that it overlaps, so
// one or two go faster alone.
MF_FN mf_index mf_masked_tail(mf_index run, mf_index lanes) {
  return run > lanes && run % lanes > 2 ? run % lanes : 0;
}

// A run is taken in up to three spans of whole vectors, which overlap: one vector from its start, the bulk
// from an aligned address, and one vector up to its end. No position is then left to a scalar loop.
typedef struct mf_span {
  mf_index start, stop, aligned;
} mf_span;

MF_FN mf_index mf_span_lanes(mf_index run, int size) {
  return run * size < MF_VECTOR_BYTES ? MF_LEAST_VECTOR_BYTES / size : MF_VECTOR_BYTES / size;
}

// `may_overlap` is false if computing a position twice would change it. `memory` has elements of `size`
// bytes.
MF_FN mf_span mf_first_span(mf_index run, mf_index lanes, int may_overlap, const void *memory, int size) {
  if (!may_overlap || run < lanes) return (mf_span){0, run, 0};
  mf_index aligned = run < 16 * lanes ? 0 : (mf_index)(-(mf_u64)memory % MF_VECTOR_BYTES / size);
  return (mf_span){0, aligned ? lanes : run & -lanes, aligned};
}

MF_FN int mf_next_span(mf_span *span, mf_index run, mf_index lanes) {
  if (span->stop == run) return 0;
  if (span->aligned)
    *span = (mf_span){span->aligned, span->aligned + ((run - span->aligned) & -lanes), 0};
  else
    *span = (mf_span){run - lanes, run, 0};
  return 1;
}

// Where an access last began, and how far that was from the time before: a guess at where it will go next.
typedef struct mf_track {
  mf_u64 last;
  mf_index gap;
} mf_track;

MF_FN void mf_follow(mf_track *track, const void *place) {
  track->gap = (mf_index)((mf_u64)place - track->last);
  track->last = (mf_u64)place;
}

// Asks for memory ahead of its use. A wrong address does no harm.
MF_FN void mf_fetch(mf_u64 address, mf_index bytes) {
  for (mf_index at = 0; at < bytes; at += 64) __builtin_prefetch((const void *)(address + at));
}

// Fetching even steady loads, and short rows, pays on a Xeon with AVX-512. No gain is known with AVX2.
enum {
  MF_FETCHES_PLAIN_LOADS = MF_VECTOR_BYTES > MF_LEAST_VECTOR_BYTES,
  MF_SHORTEST_FETCHED_ROW = MF_FETCHES_PLAIN_LOADS ? 64 : 512
};

// A long run is cut, so that its fetches are spread between its work.
MF_FN mf_index mf_fetching_run(mf_index run) { return run > 256 ? 128 : run; }

#ifdef __x86_64__
// Results that are smaller are likely to be in the last-level cache when the next kernel reads them. Shorter
// lines lose more on each run than they gain.
#define MF_IS_WORTH_STREAMING(bytes, line) ((bytes) >= 12 << 20 && (line) >= 64)
#else
#define MF_IS_WORTH_STREAMING(bytes, line) ((void)(bytes), 0)
#endif

// A tile has up to MF_TILE_ROWS positions of the reduced axis, and as many columns as MF_TILE_MEMORY holds.
// Its rows are padded, so that they do not share their cache sets.
enum { MF_TILE_ROWS = 64, MF_TILE_COLUMNS = 256, MF_TILE_PADDING = 16, MF_TILE_MEMORY = 64 << 10 };

MF_FN mf_index mf_tile_rows(mf_index length) { return length < 1 ? 1 : mf_least(length, MF_TILE_ROWS); }

// A tile of a matrix's whole rows is narrower, so that it, its source and the next one's share the
// first-level cache. With more kept axes a tile may be used many times, and then wide is better.
MF_FN mf_index mf_tile_columns(mf_index length, mf_index position_bytes, int kept_axes) {
  enum { CACHED_BYTES = 8 << 10, FEWEST_COLUMNS = 64 };
  const mf_index column_bytes = mf_tile_rows(length) * position_bytes;
  mf_index wanted = length > MF_TILE_ROWS || kept_axes > 1 ? MF_TILE_COLUMNS : CACHED_BYTES / column_bytes;
  wanted = wanted < FEWEST_COLUMNS ? FEWEST_COLUMNS : mf_least(wanted, MF_TILE_COLUMNS);
  return mf_least(MF_TILE_MEMORY / column_bytes - MF_TILE_PADDING, wanted) & -MF_TILE_PADDING;
}

// A reduction takes its terms a block at a time, in lanes. Both counts are fixed, whatever the vector width
// and the number of threads, so that the result's bits are too.
enum { MF_BLOCK = 512, MF_LANES = 32, MF_SUBTOTAL_TERMS = MF_BLOCK / MF_LANES };

// clang-format off
// Totals have room for whole groups of 16 columns.
#define MF_EACH_COLUMN(WIDTH) _Pragma("omp simd") for (mf_index k = 0; k < (((WIDTH) + 15) & -16); k++)

#define MF_ADD_SUBTOTALS(TOTALS, SUBTOTALS, WIDTH) \
  do { MF_EACH_COLUMN(WIDTH) (TOTALS)[k] += (SUBTOTALS)[k], (SUBTOTALS)[k] = -0.0f; } while (0)

#define MF_FOLD(FIRST, WIDTH, COMBINE, OTHERS) \
  _Pragma("omp simd") for (int l = FIRST; l < (FIRST) + (WIDTH); l++) lanes[l] = COMBINE(lanes[l], (OTHERS)[l]);

// Written out eight lanes at a time, so that they stay in registers.
#define MF_BLOCK_REDUCTION(NAME, V, COMBINE, IDENTITY) \
  static V NAME(V terms[], mf_index count) { \
    V lanes[MF_LANES] __attribute__((aligned(64))); \
    if (count % MF_LANES) { \
      _Pragma("omp simd") for (int l = 0; l < MF_LANES; l++) terms[count + l] = IDENTITY; \
    } \
    _Pragma("GCC unroll 32") for (int l = 0; l < MF_LANES; l++) lanes[l] = terms[l]; \
    for (const V *next = terms + MF_LANES; next < terms + count; next += MF_LANES) { \
      MF_FOLD(0, 8, COMBINE, next) MF_FOLD(8, 8, COMBINE, next) \
      MF_FOLD(16, 8, COMBINE, next) MF_FOLD(24, 8, COMBINE, next) \
    } \
    MF_FOLD(0, 8, COMBINE, lanes + 16) MF_FOLD(8, 8, COMBINE, lanes + 16) \
    MF_FOLD(0, 8, COMBINE, lanes + 8) MF_FOLD(0, 4, COMBINE, lanes + 4) \
    return COMBINE(COMBINE(lanes[0], lanes[2]), COMBINE(lanes[1], lanes[3])); \
  }
// clang-format on

#endif
