/* Scans. Work is divided into strips of neighbouring columns, and a sum's strip into chunks, each of which
 * is totalled from zero. The chunks depend on the shape alone, so the bits do not depend on whether one
 * thread takes them in turn or several total them first. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("tree-loop-vectorize", "vect-cost-model=dynamic", "unswitch-loops", "fp-contract=off")
#endif

#include "core/integers.h"
#include "cpu/clones.h"
#include "cpu/cpu.h"
#include "cpu/order.h"

enum { STRIP_WIDTH = 512, CHUNK_ELEMENTS = 1 << 16, SHORTEST_CHUNK = 256, FEW_STRIPS = 32 };

typedef union total {
  double real;
  uint64_t whole;
} total;

/* `count` rows of `width` elements, `step` apart, from element `first`. */
typedef struct stretch {
  const mf_job *job;
  int64_t first, step, count, width;
  bool writes; /* else only the carries change */
} stretch;

/* `carries` hold what comes before the stretch in each column, and then what comes after it. */
typedef void stretch_scan(const stretch *s, total *carries);

/* A lone column goes four elements at a time, so that only one addition in four waits for the one before. */
#define DEFINE_SUM(name, T, Sum, member)                                                         \
  MF_FOR_EACH_PROCESSOR static void name(const stretch *s, total *restrict carries) {            \
    const T *x = s->job->inputs[0].data;                                                         \
    __typeof__(T) *y = s->job->output.data;                                                      \
    const int64_t step = s->step, width = s->width;                                              \
    const bool writes = s->writes;                                                               \
    int64_t at = s->first, left = s->count;                                                      \
    if (width == 1) {                                                                            \
      Sum sum = (Sum)-0.0, carry = carries->member;                                              \
      for (; left >= 4; left -= 4, at += 4 * step) {                                             \
        Sum a = x[at], b = a + x[at + step], c = b + x[at + 2 * step], d = c + x[at + 3 * step]; \
        if (writes) {                                                                            \
          y[at] = (T)(carry + (sum + a));                                                        \
          y[at + step] = (T)(carry + (sum + b));                                                 \
          y[at + 2 * step] = (T)(carry + (sum + c));                                             \
          y[at + 3 * step] = (T)(carry + (sum + d));                                             \
        }                                                                                        \
        sum += d;                                                                                \
      }                                                                                          \
      for (; left > 0; left--, at += step) {                                                     \
        sum += x[at];                                                                            \
        if (writes) y[at] = (T)(carry + sum);                                                    \
      }                                                                                          \
      carries->member = carry + sum;                                                             \
      return;                                                                                    \
    }                                                                                            \
    Sum sums[STRIP_WIDTH];                                                                       \
    for (int64_t j = 0; j < width; j++) sums[j] = (Sum)-0.0;                                     \
    for (; left > 0; left--, at += step)                                                         \
      for (int64_t j = 0; j < width; j++) {                                                      \
        sums[j] += x[at + j];                                                                    \
        if (writes) y[at + j] = (T)(carries[j].member + sums[j]);                                \
      }                                                                                          \
    for (int64_t j = 0; j < width; j++) carries[j].member += sums[j];                            \
  }

DEFINE_SUM(sum_whole, uint64_t, uint64_t, whole)
DEFINE_SUM(sum_f32, float, double, real)
DEFINE_SUM(sum_f64, double, double, real)

/* These take a whole axis in order, since a chunk's product may overflow where the running one does not. */
#define DEFINE_CHAIN(name, T, Running, NEXT)                                                   \
  static void name(const stretch *s, total *carries) {                                         \
    (void)carries;                                                                             \
    const T *x = s->job->inputs[0].data;                                                       \
    __typeof__(T) *y = s->job->output.data;                                                    \
    const int64_t step = s->step, width = s->width;                                            \
    int64_t at = s->first, left = s->count;                                                    \
    if (width == 1) {                                                                          \
      Running running = y[at] = x[at];                                                         \
      for (at += step; --left > 0; at += step) y[at] = (T)(running = NEXT(T, running, at));    \
      return;                                                                                  \
    }                                                                                          \
    Running runs[STRIP_WIDTH];                                                                 \
    for (int64_t j = 0; j < width; j++) runs[j] = y[at + j] = x[at + j];                       \
    for (at += step; --left > 0; at += step)                                                   \
      for (int64_t j = 0; j < width; j++) y[at + j] = (T)(runs[j] = NEXT(T, runs[j], at + j)); \
  }

#define MULTIPLIED(T, before, i) ((before)*x[i])
#define LINKED(T, before, i) (x[i] + (before) * ((const T *)s->job->inputs[1].data)[(i)-mf_smaller(step, 0)])

DEFINE_CHAIN(product_whole, uint64_t, uint64_t, MULTIPLIED)
DEFINE_CHAIN(product_f32, float, double, MULTIPLIED)
DEFINE_CHAIN(product_f64, double, double, MULTIPLIED)
DEFINE_CHAIN(product_c64, float _Complex, double _Complex, MULTIPLIED)
DEFINE_CHAIN(product_c128, double _Complex, double _Complex, MULTIPLIED)
DEFINE_CHAIN(recurrence_f32, float, double, LINKED)
DEFINE_CHAIN(recurrence_f64, double, double, LINKED)
DEFINE_CHAIN(recurrence_c64, float _Complex, double _Complex, LINKED)
DEFINE_CHAIN(recurrence_c128, double _Complex, double _Complex, LINKED)

/* Every position is written, and the next overwrites it unless it was true. The stretch therefore ends at its
 * last true element, or it would write in its neighbour's place. */
static void list_positions(const stretch *s, total *carries) {
  const uint8_t *flags = s->job->inputs[0].data;
  int64_t *positions = s->job->output.data, room = s->job->output.shape[0];
  int64_t found = (int64_t)carries->whole, end = s->first + s->count;
  while (end > s->first && !flags[end - 1]) end--;
  if (s->writes)
    for (int64_t i = s->first; i < end && found < room; found += flags[i++] != 0) positions[found] = i;
  else
    for (int64_t i = s->first; i < end; i++) found += flags[i] != 0;
  carries->whole = (uint64_t)found;
}

static stretch_scan *const scans[][MF_DTYPE_COUNT] = {
    [MF_SCAN_SUM] = {[MF_U64] = sum_whole, [MF_I64] = sum_whole, [MF_F32] = sum_f32, [MF_F64] = sum_f64},
    [MF_SCAN_PRODUCT] = {[MF_U64] = product_whole,
                         [MF_I64] = product_whole,
                         [MF_F32] = product_f32,
                         [MF_F64] = product_f64,
                         [MF_C64] = product_c64,
                         [MF_C128] = product_c128},
    [MF_SCAN_RECURRENCE] = {[MF_F32] = recurrence_f32,
                            [MF_F64] = recurrence_f64,
                            [MF_C64] = recurrence_c64,
                            [MF_C128] = recurrence_c128},
    [MF_SCAN_POSITIONS] = {[MF_BOOL] = list_positions}};

typedef struct division {
  const mf_job *job;
  mf_scan scan;
  int64_t width, across; /* of a whole strip, and how many lie side by side */
  int64_t strips, chunk, chunks;
  bool writes;
} division;

static division divide(const mf_job *job) {
  division d = {.job = job, .scan = mf_scan_of(job), .writes = true};
  d.width = mf_smaller(d.scan.inner, STRIP_WIDTH);
  d.across = mf_divide_up(d.scan.inner, d.width);
  d.strips = d.scan.outer * d.across;
  bool adds = d.scan.op == MF_SCAN_SUM || d.scan.op == MF_SCAN_POSITIONS;
  d.chunk = adds ? mf_larger(CHUNK_ELEMENTS / d.width, SHORTEST_CHUNK) : d.scan.length;
  d.chunks = mf_divide_up(d.scan.length, d.chunk);
  return d;
}

/* The total of no terms. Among floats only -0 leaves every value as it is. */
static total nothing(const division *d) {
  return mf_is_float(d->scan.dtype) ? (total){.real = -0.0} : (total){.whole = 0};
}

static void clear(total *totals, int64_t count, total start) {
  for (int64_t i = 0; i < count; i++) totals[i] = start;
}

static inline void scan_chunk(const division *d, int64_t outer, int64_t column, int64_t chunk,
                              total *carries) {
  const mf_scan *scan = &d->scan;
  int64_t start = chunk * d->chunk, row = scan->reverse ? scan->length - 1 - start : start;
  const stretch s = {d->job,
                     (outer * scan->length + row) * scan->inner + column,
                     scan->reverse ? -scan->inner : scan->inner,
                     mf_smaller(d->chunk, scan->length - start),
                     mf_smaller(d->width, scan->inner - column),
                     d->writes};
  scans[scan->op][scan->dtype](&s, carries);
}

static void scan_strips(void *argument, int64_t begin, int64_t end) {
  const division *d = argument;
  total carries[STRIP_WIDTH];
  const total start = nothing(d);
  int64_t outer = begin / d->across, column = begin % d->across * d->width;
  for (int64_t strip = begin; strip < end; strip++) {
    carries[0] = start;
    clear(carries + 1, d->width - 1, start);
    for (int64_t chunk = 0; chunk < d->chunks; chunk++) scan_chunk(d, outer, column, chunk, carries);
    column += d->width;
    if (column < d->scan.inner) continue;
    column = 0;
    outer++;
  }
}

/* The workspace holds carries as [strips, chunks, width]. */
static void scan_chunks(void *argument, int64_t begin, int64_t end) {
  const division *d = argument;
  for (int64_t i = begin; i < end; i++) {
    int64_t strip = i / d->chunks;
    scan_chunk(d, strip / d->across, strip % d->across * d->width, i % d->chunks,
               (total *)d->job->workspace + i * d->width);
  }
}

static void turn_totals_into_carries(const division *d) {
  for (int64_t column = 0; column < d->strips * d->width; column++) {
    total *slot = (total *)d->job->workspace + column / d->width * d->chunks * d->width + column % d->width;
    total carry = nothing(d);
    for (int64_t chunk = 0; chunk < d->chunks; chunk++, slot += d->width) {
      total own = *slot;
      *slot = carry;
      if (mf_is_float(d->scan.dtype))
        carry.real += own.real;
      else
        carry.whole += own.whole;
    }
  }
}

static size_t workspace_bytes(const mf_context *context, const mf_job *job) {
  (void)context;
  division d = divide(job);
  return d.chunks > 2 && d.strips < FEW_STRIPS ? (size_t)(d.strips * d.chunks * d.width) * sizeof(total) : 0;
}

static bool run(mf_context *context, const mf_job *job, mf_error *error) {
  division d = divide(job);
  size_t bytes = workspace_bytes(context, job);
  context->stats.launches++;
  if (bytes == 0 || 2 * d.strips > context->threads)
    return mf_cpu_share(context, scan_strips, &d, d.strips,
                        mf_divide_up(CHUNK_ELEMENTS, d.scan.length * d.width), error);
  clear(job->workspace, d.strips * d.chunks * d.width, nothing(&d));
  d.writes = false;
  if (!mf_cpu_share(context, scan_chunks, &d, d.strips * d.chunks, 1, error)) return false;
  turn_totals_into_carries(&d);
  d.writes = true;
  return mf_cpu_share(context, scan_chunks, &d, d.strips * d.chunks, 1, error);
}

const mf_routine mf_cpu_scan = {workspace_bytes, run};
