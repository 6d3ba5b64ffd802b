/* Both of the CPU's ways to convolve against plain loops: directly, and by the patches that a processor
 * without AVX2 uses. Outputs start as NaN, so that an element that is skipped or read shows. */
#include "check.h"
#include "core/dtype.h"
#include "cpu/correlation.h"
#include "cpu/cpu.h"
#include "cpu/sweep.h"

#include <malloc.h>
#include <stdlib.h>

enum { X = MF_CONVOLUTION_IMAGES, W = MF_CONVOLUTION_KERNEL, Y = MF_CONVOLUTION_RESULT, ARRAYS = 3 };
enum { ROOMY = 4 << 20, CRAMPED = 3000 }; /* workspaces */

static mf_cpu cpu;
static mf_context context = {.backend = &mf_cpu_backend, .state = &cpu, .device = "cpu"};

typedef struct example {
  int64_t batch, size[2], channels, outputs, groups, taps[2], stride[2], dilation[2], before[2], after[2];
} example;

typedef struct problem {
  mf_window_settings settings;
  int64_t shapes[ARRAYS][4];
  double *given[ARRAYS], *wanted[ARRAYS];
} problem;

static int64_t draw(int64_t least, int64_t most) {
  static uint64_t state;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return least + (int64_t)(state >> 33) % (most - least + 1);
}

static int64_t volume(const int64_t *shape) { return shape[0] * shape[1] * shape[2] * shape[3]; }

static void *unset(size_t bytes) {
  void *data = memalign(64, bytes);
  if (!data) abort();
  return memset(data, 0xFF, bytes);
}

/* Each product of an image's value, a weight and a result's gradient counts towards all three forms. */
static void add_up(problem *p) {
  const mf_window_settings *s = &p->settings;
  const int64_t *x = p->shapes[X], *w = p->shapes[W], *y = p->shapes[Y];
  for (int64_t result = 0; result < volume(y); result++)
    for (int64_t tap = 0; tap < w[0] * w[1]; tap++) {
      int64_t output = result % y[3], pixel = result / y[3];
      int64_t down = pixel / y[2] % y[1] * s->stride[0] - s->before[0] + tap / w[1] * s->dilation[0];
      int64_t across = pixel % y[2] * s->stride[1] - s->before[1] + tap % w[1] * s->dilation[1];
      if (down < 0 || down >= x[1] || across < 0 || across >= x[2]) continue;
      int64_t value =
          ((pixel / y[2] / y[1] * x[1] + down) * x[2] + across) * x[3] + output / (y[3] / s->groups) * w[2];
      for (int64_t weight = tap * w[2] * w[3] + output; weight < (tap + 1) * w[2] * w[3];
           weight += w[3], value++) {
        p->wanted[Y][result] += p->given[X][value] * p->given[W][weight];
        p->wanted[X][value] += p->given[W][weight] * p->given[Y][result];
        p->wanted[W][weight] += p->given[X][value] * p->given[Y][result];
      }
    }
}

/* The values are small whole numbers, which add up exactly in any order. False if no window fits. */
static bool pose(const example *e, problem *p) {
  *p = (problem){.settings.groups = e->groups,
                 .shapes = {[X] = {e->batch, e->size[0], e->size[1], e->channels},
                            [W] = {e->taps[0], e->taps[1], e->channels / e->groups, e->outputs},
                            [Y] = {e->batch, 0, 0, e->outputs}}};
  for (int d = 0; d < 2; d++) {
    int64_t spare = e->before[d] + e->size[d] + e->after[d] - (e->taps[d] - 1) * e->dilation[d] - 1;
    if (spare < 0) return false;
    p->shapes[Y][1 + d] = spare / e->stride[d] + 1;
    p->settings.taps[d] = e->taps[d];
    p->settings.stride[d] = e->stride[d];
    p->settings.dilation[d] = e->dilation[d];
    p->settings.before[d] = e->before[d];
  }
  for (int a = 0; a < ARRAYS; a++) {
    size_t bytes = (size_t)volume(p->shapes[a]) * sizeof(double);
    p->given[a] = unset(bytes);
    p->wanted[a] = memset(unset(bytes), 0, bytes);
    for (int64_t i = 0; i < volume(p->shapes[a]); i++) p->given[a][i] = (double)draw(-3, 3);
  }
  add_up(p);
  return true;
}

static void forget(problem *p) {
  for (int a = 0; a < ARRAYS; a++) {
    free(p->given[a]);
    free(p->wanted[a]);
  }
}

/* The form that the settings name, for free(). */
static void *convolve(const problem *p, mf_dtype dtype, bool by_patches) {
  mf_job job = {.kind = MF_ROUTINE_CONVOLUTION};
  memcpy(job.settings, &p->settings, sizeof p->settings);
  for (int a = 0; a < ARRAYS; a++) {
    mf_array *array = a == p->settings.form ? &job.output : &job.inputs[job.input_count++];
    *array = (mf_array){.data = unset((size_t)volume(p->shapes[a]) * mf_dtype_size(dtype)), dtype, 4};
    memcpy(array->shape, p->shapes[a], sizeof p->shapes[a]);
    for (int64_t i = 0; a != p->settings.form && i < volume(p->shapes[a]); i++)
      if (dtype == MF_F32)
        ((float *)array->data)[i] = (float)p->given[a][i];
      else
        ((double *)array->data)[i] = p->given[a][i];
  }
  mf_convolution c = mf_convolution_of(&job);
  size_t bytes =
      by_patches ? mf_convolution_workspace(&c) : mf_cpu_convolution.workspace_bytes(&context, &job);
  CHECK(by_patches || !mf_is_direct(&c) || (int64_t)bytes <= p->settings.patch_bytes);
  job.workspace = c.workspace = bytes ? unset(bytes) : NULL;
  context.threads = (int)p->settings.threads;
  CHECK(by_patches ? mf_run_convolution(&context, mf_cpu_run_sweep, &c, NULL)
                   : mf_cpu_convolution.run(&context, &job, NULL));
  free(job.workspace);
  free(job.inputs[0].data);
  free(job.inputs[1].data);
  return job.output.data;
}

static bool agrees(const problem *p, mf_dtype dtype, bool by_patches) {
  void *got = convolve(p, dtype, by_patches);
  const double *wanted = p->wanted[p->settings.form];
  bool same = true;
  for (int64_t i = 0; same && i < volume(p->shapes[p->settings.form]); i++)
    same = (dtype == MF_F32 ? ((float *)got)[i] : ((double *)got)[i]) == wanted[i];
  free(got);
  return same;
}

static void check_example(example e) {
  problem p;
  if (!pose(&e, &p)) return;
  for (p.settings.form = 0; p.settings.form < ARRAYS; p.settings.form++)
    for (int way = 0; way < 4; way++) {
      p.settings.threads = draw(1, 3);
      p.settings.patch_bytes = way == 2 ? CRAMPED : ROOMY;
      if (!CHECK(agrees(&p, way == 0 || (way > 1 && draw(0, 1)) ? MF_F32 : MF_F64, way == 3)))
        printf("  form %d, way %d, %d x %d x %d to %d in %d groups\n", (int)p.settings.form, way,
               (int)e.size[0], (int)e.size[1], (int)e.channels, (int)e.outputs, (int)e.groups);
    }
  forget(&p);
}

static example square(int64_t batch, int64_t size, int64_t channels, int64_t outputs, int64_t groups,
                      int64_t taps, int64_t stride) {
  return (example){batch,
                   {size, size},
                   channels,
                   outputs,
                   groups,
                   {taps, taps},
                   {stride, stride},
                   {1, 1},
                   {taps / 2, taps / 2},
                   {taps / 2, taps / 2}};
}

static void slides_random_windows(void) {
  for (int i = 0; i < 400; i++) {
    example e = {.batch = draw(1, 3), .groups = i % 4 == 0 ? draw(2, 70) : draw(1, 2)};
    e.channels = e.groups * (i % 4 == 0 ? 1 : draw(1, i % 2 ? 40 : 3));
    e.outputs = e.groups * (i % 4 == 0 ? 1 : draw(1, 40));
    for (int d = 0; d < 2; d++) {
      e.size[d] = draw(1, 9);
      e.taps[d] = draw(1, 4);
      e.stride[d] = draw(0, 1) ? 1 : draw(2, 5);
      e.dilation[d] = draw(0, 1) ? 1 : draw(2, 4);
      e.before[d] = draw(0, 4);
      e.after[d] = draw(0, 4);
    }
    check_example(e);
  }
}

static void cuts_large_arrays(void) {
  check_example(square(2, 37, 19, 35, 1, 3, 1));
  check_example(square(1, 5, 141, 277, 1, 3, 1));
  check_example(square(1, 3, 601, 24, 1, 3, 2));
  check_example(square(1, 61, 3, 32, 1, 7, 2));
  check_example(square(3, 41, 53, 53, 53, 3, 1));
  check_example(square(1, 31, 4, 4, 4, 27, 1));
  check_example(square(2, 23, 48, 96, 3, 1, 2));
  check_example(square(2, 23, 48, 96, 3, 1, 1));
  check_example((example){2, {1, 5003}, 2, 17, 1, {1, 9}, {1, 1}, {1, 3}, {0, 12}, {0, 12}});
}

static void gives_the_same_bits_on_any_threads(void) {
  problem p;
  const example e = square(2, 19, 72, 40, 1, 3, 1);
  if (!CHECK(pose(&e, &p))) return;
  for (int a = 0; a < ARRAYS; a++)
    for (int64_t i = 0; i < volume(p.shapes[a]); i++) p.given[a][i] = 1 / (double)draw(1, 1000);
  p.settings.patch_bytes = ROOMY;
  for (p.settings.form = 0; mf_tile_functions_for(MF_F32) && p.settings.form < ARRAYS; p.settings.form++) {
    p.settings.threads = 1;
    void *alone = convolve(&p, MF_F32, false);
    p.settings.threads = 5;
    void *shared = convolve(&p, MF_F32, false);
    CHECK(memcmp(alone, shared, (size_t)volume(p.shapes[p.settings.form]) * sizeof(float)) == 0);
    free(alone);
    free(shared);
  }
  forget(&p);
}

int main(void) {
  RUN(slides_random_windows);
  RUN(cuts_large_arrays);
  RUN(gives_the_same_bits_on_any_threads);
  mf_workers_stop(cpu.workers);
  return check_finish();
}
