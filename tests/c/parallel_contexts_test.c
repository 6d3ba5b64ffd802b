/* CPU contexts on several threads at once, each with workers of its own. Any build checks their results, and
 * ThreadSanitizer checks what they share: loaders, FFTW's planner, the disk cache, monitors and lent memory.
 */
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/dlpack.h"
#include "host/dlpack_abi.h"
#include "host_process.h"

enum { THREADS = 3, WORKERS = 3, MOST_HELD = 128, LOANS = 64 };

/* One thread's context, and what it found. The checks are made once it has ended. */
typedef struct player {
  int number;
  void (*play)(struct player *p);
  mf_context *context;
  mf_error error;
  mf_tensor *held[MOST_HELD];
  int held_count;
  double total; /* of every result */
} player;

static char folder[] = "/tmp/moonfuse-parallel-XXXXXX";
static pthread_barrier_t all_here;

static mf_tensor *hold(player *p, mf_tensor *x) { return p->held[p->held_count++] = x; }
#define HOLD(function, ...) hold(p, function(__VA_ARGS__, &p->error))
#define SHAPE(...) (const int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)

/* Small whole numbers, whose sums and products are exact in any order. */
static mf_tensor *pattern(player *p, const int64_t *shape, int ndim) {
  int64_t count = 1;
  for (int d = 0; d < ndim; d++) count *= shape[d];
  mf_tensor *ramp = HOLD(mf_range_integers, p->context, 1, count, 1, MF_F32);
  return HOLD(mf_reshape, HOLD(mf_binary, MF_MOD, ramp, HOLD(mf_number, p->context, 7)), shape, ndim);
}

static void count_in(player *p, const mf_tensor *x) {
  const mf_reduce_options in_f64 = {.dtype = MF_F64};
  double sum = NAN;
  mf_read(HOLD(mf_reduce, MF_SUM, x, NULL, MF_ALL_AXES, &in_f64), &sum, sizeof sum, MF_F64, &p->error);
  p->total += sum;
}

static void *run_player(void *argument) {
  player *p = argument;
  p->context = mf_context_create("cpu", &p->error);
  if (mf_context_set_threads(p->context, WORKERS, &p->error) &&
      mf_context_set_jit(p->context, "off", &p->error))
    p->play(p);
  while (p->held_count > 0) mf_tensor_release(p->held[--p->held_count]);
  mf_context_release(p->context);
  return NULL;
}

static void run_players(void (*play)(player *p), player *players, int count) {
  pthread_t threads[THREADS];
  pthread_barrier_init(&all_here, NULL, (unsigned)count);
  for (int i = 0; i < count; i++) {
    players[i] = (player){.number = i, .play = play};
    if (pthread_create(&threads[i], NULL, run_player, &players[i]) != 0) abort();
  }
  for (int i = 0; i < count; i++) {
    pthread_join(threads[i], NULL);
    CHECK_STRING(players[i].error.code == MF_OK ? "" : players[i].error.message, "");
  }
  pthread_barrier_destroy(&all_here);
}

/* Together first, so that they also race for whatever is done once in a process. */
static void check_same_as_alone(void (*play)(player *p)) {
  player together[THREADS], alone;
  run_players(play, together, THREADS);
  run_players(play, &alone, 1);
  CHECK(alone.total != 0);
  for (int i = 0; i < THREADS; i++) CHECK(together[i].total == alone.total);
}

/* ---- Work that is shared among workers ---- */

static void play_kernels(player *p) {
  mf_tensor *x = pattern(p, SHAPE(512, 600));
  mf_tensor *indices = HOLD(mf_astype, x, MF_I32);
  count_in(p, HOLD(mf_softmax, x, 1));
  count_in(p, HOLD(mf_reduce, MF_MAX, x, (int64_t[]){0}, 1, NULL));
  count_in(p, HOLD(mf_scatter_add, x, indices, x, 1));
}

static void play_routines(player *p) {
  mf_tensor *line = pattern(p, SHAPE(1 << 18)), *image = pattern(p, SHAPE(1, 48, 48, 16));
  mf_tensor *tokens = pattern(p, SHAPE(2, 192, 16));
  count_in(p, HOLD(mf_cumsum, line, 0));
  count_in(p, HOLD(mf_argsort, line, 0, false));
  count_in(p, HOLD(mf_conv2d, image, pattern(p, SHAPE(3, 3, 16, 16)), NULL, NULL, 1));
  count_in(p, HOLD(mf_max_pool2d, image, (int64_t[]){2, 2}, NULL));
  count_in(p, HOLD(mf_attention, tokens, tokens, tokens, NULL, true, NULL));
}

static void play_libraries(player *p) {
  mf_tensor *square = pattern(p, SHAPE(160, 160)), *complex = HOLD(mf_astype, square, MF_C64);
  pthread_barrier_wait(&all_here);
  count_in(p, HOLD(mf_matmul, complex, complex));
  count_in(p, HOLD(mf_matmul, square, square));
  for (int64_t length = 250; length < 254; length++) {
    pthread_barrier_wait(&all_here);
    count_in(p, HOLD(mf_fft, length % 2 ? MF_FFT : MF_RFFT, square, (int64_t[]){256, length}, NULL, 2,
                     MF_NORM_ORTHO));
    if (p->number == length % THREADS) mf_reclaim(p->context, &p->error); /* destroys plans */
  }
}

static void kernels_run_side_by_side(void) { check_same_as_alone(play_kernels); }
static void routines_run_side_by_side(void) { check_same_as_alone(play_routines); }
static void blas_and_fftw_are_shared(void) { check_same_as_alone(play_libraries); }

/* ---- The disk ---- */

static mf_custom_kernel *doubler;

static void play_compiler(player *p) {
  mf_tensor *x = pattern(p, SHAPE(1 << 20));
  mf_eval((const mf_tensor *[]){x}, 1, &p->error);
  mf_context_set_cache_dir(p->context, folder, &p->error);
  mf_context_set_jit(p->context, "wait", &p->error);
  pthread_barrier_wait(&all_here);
  mf_custom_kernel_launch(p->context, doubler, 1 << 20, &(mf_argument){.tensor = x}, 1, NULL, &p->error);
  count_in(p, x);
}

static void one_kernel_is_compiled_into_one_cache(void) {
  doubler = mf_custom_kernel_create("doubler", "float *x", NULL, "x[i] *= 2;", NULL, NULL);
  check_same_as_alone(play_compiler);
  mf_custom_kernel_release(doubler);
}

/* A save is atomic, so each finds some thread's whole file. */
static void play_files(player *p) {
  const mf_tensor *x = HOLD(mf_astype, pattern(p, SHAPE(16, 16)), MF_U8);
  const char *const names[] = {"x.npy", "x.csv", "x.png", "x.npz", "x.safetensors"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, names[i]);
    pthread_barrier_wait(&all_here);
    if (mf_path_takes_names(path))
      mf_save_named(path, names, &x, 1, &p->error);
    else
      mf_save(path, x, &p->error);
    mf_file *file = mf_file_open(path, &p->error);
    count_in(p, HOLD(mf_file_read, p->context, file, 0, MF_F32));
    mf_file_close(file);
  }
}

static void one_file_is_saved_and_loaded(void) { check_same_as_alone(play_files); }

/* ---- Calls from other threads ---- */

static mf_monitor *monitor;
static atomic_int stopped;

/* The first interrupts the others, whose kernel would take minutes, until they have all stopped. */
static void play_interrupts(player *p) {
  mf_tensor *x = pattern(p, SHAPE(1 << 12));
  mf_tensor *vast = HOLD(mf_expand, x, SHAPE(1 << 23, 16, 1 << 12));
  const mf_tensor *sums = HOLD(mf_reduce, MF_SUM, HOLD(mf_unary, MF_SIN, vast), (int64_t[]){1, 2}, 2, NULL);
  mf_context_set_monitor(p->context, monitor);
  pthread_barrier_wait(&all_here);
  if (p->number == 0) {
    for (; stopped < THREADS - 1; mf_monitor_interrupt(monitor)) usleep(50000);
    mf_monitor_clear_interrupt(monitor);
    mf_monitor_release(monitor);
  } else {
    mf_error error;
    if (mf_eval(&sums, 1, &error) || error.code != MF_INTERRUPTED) p->total = NAN;
    stopped++;
  }
  pthread_barrier_wait(&all_here);
  count_in(p, x);
}

static void one_monitor_stops_them_all(void) {
  player players[THREADS];
  monitor = mf_monitor_create(NULL);
  run_players(play_interrupts, players, THREADS);
  for (int i = 0; i < THREADS; i++) CHECK(players[i].total == 12286);
}

static struct DLManagedTensorVersioned *lent[THREADS][LOANS];

/* Each returns its neighbour's loans, while that one reuses their memory and then closes. */
static void play_loans(player *p) {
  float values[LOANS];
  for (int i = 0; i < LOANS; i++) values[i] = (float)i;
  for (int i = 0; i < LOANS; i++) {
    mf_tensor *x = mf_from_host(p->context, values + i, MF_F32, NULL, 0, &p->error);
    if (!(lent[p->number][i] = mf_to_dlpack(x, &p->error))) abort();
    mf_tensor_release(x);
  }
  pthread_barrier_wait(&all_here);
  for (int i = 0; i < LOANS; i++) {
    struct DLManagedTensorVersioned *borrowed = lent[(p->number + 1) % THREADS][i];
    p->total += *(const float *)borrowed->tensor.data;
    borrowed->deleter(borrowed);
    if (i < LOANS / 2) HOLD(mf_from_host, p->context, values, MF_F32, SHAPE(LOANS));
    if (i == LOANS / 2) mf_context_close(p->context);
  }
}

static void lent_memory_is_returned_on_other_threads(void) {
  player players[THREADS];
  run_players(play_loans, players, THREADS);
  for (int i = 0; i < THREADS; i++) CHECK(2 * players[i].total == LOANS * (LOANS - 1));
}

int main(void) {
  if (!mkdtemp(folder)) return 1;
  RUN(kernels_run_side_by_side);
  RUN(routines_run_side_by_side);
  RUN(blas_and_fftw_are_shared);
  RUN(one_kernel_is_compiled_into_one_cache);
  RUN(one_file_is_saved_and_loaded);
  RUN(one_monitor_stops_them_all);
  RUN(lent_memory_is_returned_on_other_threads);
  remove_tree(folder);
  return check_finish();
}
