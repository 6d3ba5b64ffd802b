/* The limits of this machine, in plain C on OpenMP's threads.
 *
 * limits SECONDS               prints the f32 operations a second of a loop of multiply-adds
 * limits SECONDS READ WRITTEN  prints the seconds to stream through that many bytes, in reused huge pages */
#include <omp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#ifdef __SSE__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#define STREAM _mm512_stream_ps
#elif defined(__AVX__)
#define VECTOR_BYTES 32
#define STREAM _mm256_stream_ps
#elif defined(__SSE__)
#define VECTOR_BYTES 16
#define STREAM _mm_stream_ps
#else
#define VECTOR_BYTES 16
#define STREAM(to, value) (*(vector *)(to) = (value))
#endif

typedef float vector __attribute__((vector_size(VECTOR_BYTES)));

enum { CHAINS = 12, ROUNDS = 1 << 18, STREAMS = 4, LINE = 64 / VECTOR_BYTES, MAX_RUNS = 1001 };
enum { HUGE_PAGE = 1 << 21 };

typedef struct job {
  vector *from, *to;
  long read, written; /* vectors */
  bool bypasses_cache;
} job;

static volatile float seed = 0.5F, sink;

static void multiply_and_add(const job *unused) {
  (void)unused;
  vector chains[CHAINS], factor = (vector){0} + seed, total = {0};
  for (int i = 0; i < CHAINS; i++) chains[i] = factor * (float)i;
  for (long round = 0; round < ROUNDS; round++) {
#pragma GCC unroll 12
    for (int i = 0; i < CHAINS; i++) chains[i] = chains[i] * factor + factor;
  }
  for (int i = 0; i < CHAINS; i++) total += chains[i];
  sink = total[0];
}

/* Reads several streams, which keeps more requests in flight than one, and spreads the writes among them. */
static void stream(const job *job) {
  long threads = omp_get_num_threads(), thread = omp_get_thread_num();
  long reads = job->read / threads / STREAMS / LINE * LINE, writes = job->written / threads / LINE * LINE;
  const vector *from = job->from + thread * STREAMS * reads;
  vector *to = job->to + thread * writes, totals[STREAMS] = {{0}}, value = (vector){0} + seed;
  long owed = 0;
  for (long i = 0; i < reads; i += LINE) {
    for (long s = 0; s < STREAMS; s++)
      for (long j = 0; j < LINE; j++) totals[s] += from[s * reads + i + j];
    for (owed += writes; owed >= reads; owed -= reads, to += LINE) {
      for (long j = 0; j < LINE; j++) {
        if (job->bypasses_cache)
          STREAM((float *)(to + j), value);
        else
          to[j] = value;
      }
    }
  }
  for (int s = 0; s < STREAMS; s++) value += totals[s];
  sink = value[0];
}

static int by_value(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

/* A limit should not be lowered by noise, so this is the first decile rather than the median. */
static double fast_seconds(void (*work)(const job *), const job *job, double seconds) {
  double times[MAX_RUNS], deadline = omp_get_wtime() + seconds;
  size_t runs = 0;
  while (runs < 3 || (runs < MAX_RUNS && omp_get_wtime() < deadline)) {
    double start = omp_get_wtime();
#pragma omp parallel
    work(job);
    times[runs++] = omp_get_wtime() - start;
  }
  qsort(times, runs, sizeof *times, by_value);
  return times[runs / 10];
}

static vector *allocate(long vectors) {
  size_t bytes = ((size_t)vectors * sizeof(vector) / HUGE_PAGE + 1) * HUGE_PAGE;
  vector *memory = aligned_alloc(HUGE_PAGE, bytes);
  if (!memory) exit(EXIT_FAILURE);
  madvise(memory, bytes, MADV_HUGEPAGE);
  return memset(memory, 0x3f, bytes);
}

int main(int count, char **words) {
  if (count != 2 && count != 4) return EXIT_FAILURE;
  double seconds = strtod(words[1], NULL);
  if (count == 2) {
    double operations = 2.0 * CHAINS * ROUNDS * VECTOR_BYTES / sizeof(float) * omp_get_max_threads();
    printf("%g\n", operations / fast_seconds(multiply_and_add, NULL, seconds));
    return EXIT_SUCCESS;
  }
  job job = {.read = (long)(strtod(words[2], NULL) / VECTOR_BYTES),
             .written = (long)(strtod(words[3], NULL) / VECTOR_BYTES)};
  job.from = allocate(job.read);
  job.to = allocate(job.written);
  double cached = fast_seconds(stream, &job, seconds / 2);
  job.bypasses_cache = true;
  double bypassing = fast_seconds(stream, &job, seconds / 2);
  printf("%g\n", cached < bypassing ? cached : bypassing);
  free(job.from);
  free(job.to);
  return EXIT_SUCCESS;
}
