/* The CUDA renderer. A thread takes a pack of neighbouring positions along the vector axis, so that dense
 * accesses are 16 bytes wide. In a reduction a block is a few rows by the lanes that share each row. */
#include "codegen/render_cuda.h"

#include "codegen/render.h"
#include "core/integers.h"

enum { THREADS = 256, WARP = 32, PACK_BYTES = 16, MAX_PACKED_STRIDE = 4 };

/* ---- Packs ---- */

/* The stride of an access that could be part of a pack, or 0. */
static int dense_stride(const mf_kernel *kernel, const mf_instr *instr) {
  if ((instr->kind != MF_IR_LOAD && instr->kind != MF_IR_STORE) || instr->op) return 0;
  const mf_instr *index = &kernel->instrs[instr->b];
  if (index->motion != MF_LINEAR || (index->flags & MF_HAS_BREAKS) ||
      (instr->kind == MF_IR_LOAD && instr->c != MF_NO_VALUE))
    return 0;
  const mf_instr *slope = &kernel->instrs[index->slope];
  bool is_short = slope->kind == MF_IR_FIXED && slope->immediate > 0 && slope->immediate <= MAX_PACKED_STRIDE;
  return is_short && instr->immediate >= 0 && instr->immediate < slope->immediate ? slope->immediate : 0;
}

/* The first of the accesses that between them cover every element of a pack; or MF_NO_VALUE. Only those in
 * `needed` count. */
static int pack_owner(const mf_kernel *kernel, const bool *needed, int id) {
  const mf_instr *instr = &kernel->instrs[id];
  int stride = dense_stride(kernel, instr), owner = MF_NO_VALUE;
  unsigned lanes = 0;
  for (int other = kernel->instr_count - 1; stride && other >= 0; other--) {
    const mf_instr *peer = &kernel->instrs[other];
    if (peer->a != instr->a || peer->b != instr->b || !needed[other] || !dense_stride(kernel, peer)) continue;
    lanes |= 1U << peer->immediate;
    owner = other;
  }
  return lanes == (1U << stride) - 1 ? owner : MF_NO_VALUE;
}

/* Positions for each thread: 16 bytes of the widest packed dtype. Launches ask, so it must stay cheap. */
static int pack_width(const mf_kernel *kernel) {
  size_t widest = 0;
  for (int id = 0; id < kernel->instr_count && kernel->form != MF_FORM_COLUMNS && !kernel->scatters; id++) {
    size_t size = mf_dtype_size(kernel->instrs[id].dtype);
    if (size > widest && dense_stride(kernel, &kernel->instrs[id])) widest = size;
  }
  return widest ? (int)(PACK_BYTES / widest) : 1;
}

/* ---- Geometry ---- */

static int64_t power_of_two_within(int64_t wanted, int64_t low, int64_t high) {
  while (low < wanted && low < high) low *= 2;
  return low;
}

enum { RESIDENT_BLOCKS = 8 };

/* A block that takes a chunk has one row, or at most a warp of columns. */
size_t mf_cuda_filling_partial_bytes(const mf_kernel *kernel, int multiprocessors) {
  size_t results = (size_t)multiprocessors * RESIDENT_BLOCKS * (kernel->form == MF_FORM_ROWS ? 1 : WARP);
  return kernel->passes == 1 ? results * kernel->reductions * sizeof(uint64_t) : 0;
}

void mf_cuda_shape_launch(const mf_kernel *kernel, const uint64_t *words, int multiprocessors,
                          mf_cuda_geometry *geometry) {
  /* A thread's own running total is f32, so its share of a sum is bounded. */
  enum { WAVES = 32, LEAST_SHARE = 16, MOST_SHARE = 4096, MOST_CHUNKS = 1 << 16 };
  int64_t full = (int64_t)multiprocessors * RESIDENT_BLOCKS, most_blocks = full * WAVES;
  int64_t rows = mf_extent_product(words, 0, kernel->kept_axes);
  int64_t steps = mf_extent_product(words, kernel->kept_axes, kernel->reduced_axes);
  int64_t extent = (int64_t)words[mf_vector_axis(kernel)], packs = mf_divide_up(extent, pack_width(kernel));
  if (kernel->form == MF_FORM_MAP) {
    int64_t blocks = mf_divide_up(rows / extent * packs, THREADS);
    *geometry = (mf_cuda_geometry){(unsigned)mf_smaller(blocks, most_blocks), THREADS, 1, 1, 0, 0};
    return;
  }
  int64_t lanes;
  if (kernel->form == MF_FORM_ROWS) {
    steps = steps / mf_larger(extent, 1) * packs; /* a symbolic row may be empty */
    lanes = power_of_two_within(mf_larger(steps / 4, mf_smaller(steps, WARP)), 1, THREADS);
  } else {
    lanes = power_of_two_within(steps / LEAST_SHARE, 1, THREADS / power_of_two_within(rows, 1, WARP));
  }
  int64_t slots = THREADS / lanes, blocks = mf_divide_up(rows, slots), share = steps / lanes, chunks = 1;
  if (kernel->passes == 1 && kernel->reductions > 0) {
    chunks = mf_larger(mf_smaller(full / blocks, share / LEAST_SHARE), mf_divide_up(share, MOST_SHARE));
    chunks = mf_larger(1, mf_smaller(chunks, MOST_CHUNKS));
  }
  bool by_rows = kernel->form == MF_FORM_ROWS;
  *geometry =
      (mf_cuda_geometry){(unsigned)mf_smaller(mf_divide_up(rows * chunks, slots), most_blocks),
                         (unsigned)(by_rows ? lanes : slots),
                         (unsigned)(by_rows ? slots : lanes),
                         chunks,
                         (unsigned)mf_smaller(blocks, most_blocks),
                         chunks > 1 ? (size_t)(rows * chunks) * kernel->reductions * sizeof(uint64_t) : 0};
}

/* ---- One pack of positions ---- */

static void render_instr(mf_renderer *r, int id, int width) {
  const mf_instr *instr = &r->kernel->instrs[id];
  int owner = width > 1 ? pack_owner(r->kernel, r->needed, id) : MF_NO_VALUE;
  const char *if_present = width > 1 ? "if (j < count) " : "";
  mf_phrase slot =
      mf_phrase_of("pack%d.at[j * %d + %d]", owner, dense_stride(r->kernel, instr), instr->immediate);
  if (instr->kind == MF_IR_REDUCE) {
    mf_line(r, "%sown%d = %s(own%d, %s);", if_present, id, mf_spelling(instr->op, instr->dtype).text, id,
            mf_operand(r, id, instr->a).text);
  } else if (instr->kind == MF_IR_STORE) {
    mf_phrase value = mf_stored(instr->dtype, mf_operand(r, id, instr->c).text),
              target = mf_element_at(r, id);
    if (owner != MF_NO_VALUE)
      mf_line(r, "%s = %s;", slot.text, value.text);
    else if (instr->op)
      mf_line(r, "%smf_atomic_%s(&%s, %s);", if_present, mf_primitives[instr->op].name, target.text,
              value.text);
    else
      mf_line(r, "%s%s = %s;", if_present, target.text, value.text);
  } else {
    mf_render_value(r, id, owner == MF_NO_VALUE ? NULL : mf_loaded(instr->dtype, slot.text).text);
  }
}

static void render_packs(mf_renderer *r, int width, bool after_loop) {
  const mf_instr *instr;
  MF_EACH_INSTR(r, id, instr) {
    if (width == 1 || !r->needed[id] || pack_owner(r->kernel, r->needed, id) != id) continue;
    int stride = dense_stride(r->kernel, instr);
    mf_phrase shape = mf_phrase_of("<%s, %d>", mf_storage_type(instr->dtype), stride * width);
    mf_phrase place = mf_phrase_of("v%d + v%d, count * %d", instr->a, instr->b, stride);
    if (instr->kind == MF_IR_LOAD && !after_loop)
      mf_line(r, "const mf_pack%s pack%d = mf_load_pack%s(%s);", shape.text, id, shape.text, place.text);
    else if (instr->kind == MF_IR_STORE && !after_loop)
      mf_line(r, "mf_pack%s pack%d;", shape.text, id);
    else if (instr->kind == MF_IR_STORE)
      mf_line(r, "mf_store_pack(%s, pack%d);", place.text, id);
  }
}

/* Positions past the end of the axis repeat its last one, so that only their stores need a branch. */
static void render_body(mf_renderer *r, int width) {
  const mf_instr *instr;
  int axis = mf_vector_axis(r->kernel);
  if (width > 1) mf_line(r, "const int count = (int)mf_least(%d, n%d - i%d);", width, axis, axis);
  MF_EACH_INSTR(r, id, instr) if (r->needed[id] && !mf_is_in_vector_loop(r, id)) render_instr(r, id, 1);
  render_packs(r, width, false);
  mf_line(r, "#pragma unroll");
  mf_line(r, "for (int j = 0; j < %d; j++) {", width);
  mf_line(r, "[[maybe_unused]] const mf_index k = %s;", width > 1 ? "mf_least(j, count - 1)" : "0");
  MF_EACH_INSTR(r, id, instr) if (r->needed[id] && mf_is_in_vector_loop(r, id)) render_instr(r, id, width);
  mf_line(r, "}");
  render_packs(r, width, true);
}

/* Declares the positions of pack number `step`, on the axes from `first` to the vector axis. */
static void render_pack_position(mf_renderer *r, int first, int width) {
  int axis = mf_vector_axis(r->kernel);
  mf_line(r, "const mf_index i%d = step%s * %d;", axis, axis > first ? " % packs" : "", width);
  mf_render_positions(r, first, axis - first, "step / packs");
}

/* ---- Kernels ---- */

static void render_map(mf_renderer *r, int width) {
  int axis = mf_vector_axis(r->kernel);
  mf_mark_needed(r, MF_AFTER_SWEEPS);
  mf_line(r, "const mf_index packs = mf_parts_of(n%d, %d), steps = %s * packs;", axis, width,
          mf_volume(0, axis).text);
  mf_line(r, "const mf_index first = (mf_index)blockIdx.x * MF_THREADS + (mf_index)threadIdx.x;");
  mf_line(r, "for (mf_index step = first; step < steps; step += (mf_index)gridDim.x * MF_THREADS) {");
  render_pack_position(r, 0, width);
  render_body(r, width);
  mf_line(r, "}");
}

static void render_pass(mf_renderer *r, int width) {
  const mf_kernel *kernel = r->kernel;
  const mf_instr *instr;
  MF_EACH_REDUCTION(r, id, instr) {
    mf_line(r, "%s own%d = %s;", mf_value_type(instr->dtype), id, mf_identity(instr->op, instr->dtype).text);
  }
  mf_line(r, "for (mf_index step = from + lane; step < to; step += lanes) {");
  if (kernel->form == MF_FORM_ROWS)
    render_pack_position(r, kernel->kept_axes, width);
  else
    mf_render_positions(r, kernel->kept_axes, kernel->reduced_axes, "step");
  render_body(r, width);
  mf_line(r, "}");
  MF_EACH_REDUCTION(r, id, instr) {
    const char *type = mf_value_type(mf_total_dtype(instr));
    mf_phrase combine = mf_spelling(instr->op, mf_total_dtype(instr));
    mf_line(r, "%s total%d = own%d;", type, id, id);
    mf_line(r, "for (mf_index c = lane; finishing && c < chunks; c += lanes) total%d = %s(total%d, %s);", id,
            combine.text, id, mf_partial(r, instr, "c * rows + row").text);
    mf_line(r, "total%d = mf_across_%c(total%d, scratch, [](%s a, %s b) { return %s(a, b); });", id,
            kernel->form == MF_FORM_ROWS ? 'x' : 'y', id, type, type, combine.text);
    mf_line(r, "if (is_chunk && leads) %s = total%d;", mf_partial(r, instr, "task").text, id);
    mf_render_value(r, id, mf_phrase_of("(%s)total%d", mf_value_type(instr->dtype), id).text);
  }
}

/* Every thread of a block makes the same number of turns, with or without a task, to meet the barriers. */
static void render_reduction(mf_renderer *r, int width) {
  const mf_kernel *kernel = r->kernel;
  bool by_rows = kernel->form == MF_FORM_ROWS;
  char along = by_rows ? 'x' : 'y', across = by_rows ? 'y' : 'x';
  mf_line(r, "[[maybe_unused]] __shared__ mf_u64 scratch[MF_THREADS];");
  mf_line(r, "const mf_index lane = (mf_index)threadIdx.%c, lanes = (mf_index)blockDim.%c;", along, along);
  mf_line(r, "const mf_index slot = (mf_index)threadIdx.%c, slots = (mf_index)blockDim.%c;", across, across);
  if (by_rows) mf_line(r, "const mf_index packs = mf_parts_of(n%d, %d);", mf_vector_axis(kernel), width);
  mf_line(r, "const mf_index rows = %s, steps = %s%s;", mf_volume(0, kernel->kept_axes).text,
          mf_volume(kernel->kept_axes, kernel->reduced_axes - by_rows).text, by_rows ? " * packs" : "");
  mf_line(r, "const bool is_chunk = chunks > 1 && !finishing;");
  mf_line(r, "const mf_index tasks = is_chunk ? rows * chunks : rows, span = mf_parts_of(steps, chunks);");
  mf_line(r, "for (mf_index first = (mf_index)blockIdx.x * slots; first < tasks; "
             "first += (mf_index)gridDim.x * slots) {");
  mf_line(r, "const bool has_task = first + slot < tasks, leads = has_task && lane == 0;");
  mf_line(r, "const mf_index task = mf_least(first + slot, tasks - 1), row = task %% rows;");
  mf_line(r, "const mf_index from = task / rows * span;");
  mf_line(r, "const mf_index to = has_task && !finishing ? mf_least(from + span, steps) : 0;");
  mf_render_positions(r, 0, kernel->kept_axes, "row");
  for (int pass = 0; pass < kernel->passes; pass++) {
    mf_mark_needed(r, pass);
    render_pass(r, width);
  }
  mf_mark_needed(r, MF_AFTER_SWEEPS);
  mf_line(r, "if (leads && !is_chunk) {");
  render_body(r, 1);
  mf_line(r, "}");
  mf_line(r, "}");
}

static void render_signature(mf_renderer *r) {
  const mf_kernel *kernel = r->kernel;
  const mf_instr *instr;
  mf_line(r, "extern \"C\" __global__ void __launch_bounds__(MF_THREADS) " MF_KERNEL_ENTRY "(");
  for (int axis = 0; axis < kernel->kept_axes + kernel->reduced_axes; axis++)
    mf_line(r, "    mf_index n%d,", axis);
  /* Words are numbered in the order of their instructions. */
  MF_EACH_INSTR(r, id, instr) {
    if (instr->kind == MF_IR_SIZE) mf_line(r, "    mf_index v%d,", id);
    if (instr->kind == MF_IR_SCALAR) mf_line(r, "    %s v%d,", mf_value_type(instr->dtype), id);
    if (instr->kind == MF_IR_BUFFER)
      mf_line(r, "    %s%s *__restrict__ v%d,", instr->op ? "" : "const ", mf_storage_type(instr->dtype), id);
  }
  mf_line(r, "    mf_u64 *partials, mf_index chunks, mf_index finishing) {");
}

char *mf_render_cuda(const mf_kernel *kernel, mf_error *error) {
  mf_renderer renderer = {.kernel = kernel, .target = MF_TARGET_CUDA}, *r = &renderer;
  mf_render_prelude(r);
  render_signature(r);
  (kernel->form == MF_FORM_MAP ? render_map : render_reduction)(r, pack_width(kernel));
  mf_line(r, "}");
  return mf_text_finish(&r->text, error);
}
