#include "codegen/render_cuda_group.h"

#include <string.h>

/* ---- Sets of instructions ---- */

/* Where a group's loads end and its arithmetic begins: the values that depend on a position directly. */
static bool is_fetched(const mf_kernel *kernel, const mf_instr *instr) {
  return instr->kind == MF_IR_LOAD || instr->kind == MF_IR_INSIDE ||
         (instr->kind == MF_IR_CAST && (kernel->instrs[instr->a].flags & MF_IS_INDEX));
}

static bool is_value(const mf_instr *instr) {
  return instr->kind != MF_IR_STORE && instr->kind != MF_IR_REDUCE;
}

static void add_operands(const mf_cuda_renderer *c, mf_instr_set *set, bool stops_at_fetched) {
  const mf_kernel *kernel = c->r.kernel;
  for (int id = kernel->instr_count - 1; id >= 0; id--) {
    const mf_instr *instr = &kernel->instrs[id];
    if (!set->has[id] || c->scope.known[id] || (stops_at_fetched && is_fetched(kernel, instr))) continue;
    const int16_t operands[] = {instr->a, instr->b, instr->c};
    for (int i = 0; i < 3; i++)
      if (operands[i] != MF_NO_VALUE) set->has[operands[i]] = true;
  }
}

void mf_add_operands(const mf_cuda_renderer *c, mf_instr_set *set) { add_operands(c, set, false); }

void mf_find_roots(const mf_cuda_renderer *c, int pass, mf_instr_set *roots) {
  const mf_instr *instr;
  memset(roots, 0, sizeof *roots);
  MF_EACH_INSTR(&c->r, id, instr) {
    bool ends_a_sweep = instr->kind == MF_IR_REDUCE || (instr->flags & MF_IN_LOOP);
    roots->has[id] = !is_value(instr) && (ends_a_sweep ? instr->pass : MF_AFTER_SWEEPS) == pass;
  }
}

static bool is_empty(const mf_cuda_renderer *c, const mf_instr_set *set) {
  return !memchr(set->has, true, (size_t)c->r.kernel->instr_count);
}

/* ---- Values ---- */

static void render_value(mf_cuda_renderer *c, int id) {
  static const char *const functions[] = {
      [MF_IR_QUOTIENT] = "mf_quotient_by", [MF_IR_WRAP] = "mf_wrap_by", [MF_IR_REFLECT] = "mf_reflect_by"};
  mf_renderer *r = &c->r;
  const mf_instr *instr = &r->kernel->instrs[id];
  int known = c->scope.known[id], divisor = r->kernel->kept_axes + r->kernel->reduced_axes;
  if (known == MF_KNOWN_ONCE) return;
  for (int before = 0; mf_divides(instr) && before < id; before++)
    divisor += mf_divides(&r->kernel->instrs[before]);
  if (known)
    mf_render_value(r, id, mf_phrase_of("h%d[g %% %d]", id, known).text);
  else if (mf_divides(instr) && divisor < c->layout.divisor_count)
    mf_render_value(
        r, id,
        mf_phrase_of("%s(%s, by.at[%d])", functions[instr->kind], mf_operand(r, id, instr->a).text, divisor)
            .text);
  else
    mf_render_value(r, id, NULL);
}

void mf_render_invariants(mf_cuda_renderer *c, const mf_instr_set *roots, uint32_t axes) {
  const mf_instr *instr;
  uint32_t depends_on[MF_MAX_INSTRS];
  mf_find_axes(c->r.kernel, depends_on);
  mf_instr_set needed = *roots;
  mf_add_operands(c, &needed);
  MF_EACH_INSTR(&c->r, id, instr) {
    if (!needed.has[id] || c->scope.known[id] || !is_value(instr) || (depends_on[id] & axes)) continue;
    render_value(c, id);
    c->scope.known[id] = MF_KNOWN_ONCE;
  }
}

void mf_declare_arrays(mf_cuda_renderer *c, const mf_instr_set *set, int size) {
  const mf_instr *instr;
  MF_EACH_INSTR(&c->r, id, instr)
  if (set->has[id]) mf_line(&c->r, "%s h%d[%d];", mf_value_type(instr->dtype), id, size);
}

void mf_render_digits(mf_cuda_renderer *c, int first, int count, const char *flat) {
  if (count == 0) return;
  mf_line(&c->r, "mf_index i%d = %s;", first, flat);
  for (int axis = first + count - 1; axis > first; axis--)
    mf_line(&c->r, "mf_index i%d = mf_take_digit(i%d, by.at[%d]);", axis, first, axis);
}

static void open_loop(mf_cuda_renderer *c, int size) {
  mf_line(&c->r, "#pragma unroll");
  mf_line(&c->r, "for (int g = 0; g < %d; g++) {", size);
}

/* ---- Loads and stores ---- */

typedef struct phase {
  mf_instr_set wanted; /* values to fetch, or stores to do */
  bool stores;
  int size;
  mf_placer *place;
} phase;

/* The whole pack moves where its first lane stands. */
static void render_pack(mf_cuda_renderer *c, const mf_instr_set *needed, int id) {
  mf_renderer *r = &c->r;
  const mf_instr *access = &r->kernel->instrs[id], *lane;
  for (int before = 0; before < id; before++)
    if (needed->has[before] && !c->scope.known[before] && mf_share_pack(access, &r->kernel->instrs[before]))
      return;
  int width = c->layout.width, stride = mf_pack_stride(r->kernel, access);
  bool is_load = access->kind == MF_IR_LOAD;
  mf_phrase address = mf_phrase_of("v%d + %s", access->a, mf_operand(r, id, access->b).text);
  mf_line(r, "if (g %% %d == 0%s) {", width, is_load ? "" : " && is_real");
  mf_line(r, "mf_words<%s, %d> pack = {};", mf_storage_type(access->dtype), stride * width);
  if (is_load && access->c != MF_NO_VALUE)
    mf_line(r, "if (v%d) mf_read_words(pack, %s);", access->c, address.text);
  else if (is_load)
    mf_line(r, "mf_read_words(pack, %s);", address.text);
  mf_line(r, "#pragma unroll");
  mf_line(r, "for (int j = 0; j < %d; j++) {", width);
  MF_EACH_INSTR(r, other, lane) {
    if (!needed->has[other] || c->scope.known[other] || !mf_share_pack(access, lane)) continue;
    mf_phrase slot = mf_phrase_of("pack.at[j * %d + %d]", stride, lane->immediate);
    mf_phrase value = mf_phrase_of("h%d[g + j]", other);
    if (is_load)
      mf_line(r, "%s = %s;", value.text, mf_loaded(lane->dtype, slot.text).text);
    else
      mf_line(r, "%s = %s;", slot.text, mf_stored(lane->dtype, value.text).text);
  }
  mf_line(r, "}");
  if (!is_load && mf_trades_words(c, access))
    mf_line(r, "mf_write_triples(%s, pack, trade);", address.text);
  else if (!is_load)
    mf_line(r, "mf_write_words(%s, pack);", address.text);
  mf_line(r, "}");
}

bool mf_trades_words(const mf_cuda_renderer *c, const mf_instr *store) {
  const mf_kernel *kernel = c->r.kernel;
  size_t elements = (size_t)mf_pack_stride(kernel, store) * c->layout.width;
  return c->layout.can_pack && kernel->form == MF_FORM_MAP && kernel->kept_axes == 1 &&
         store->kind == MF_IR_STORE && !(kernel->instrs[store->b].flags & MF_HAS_BREAKS) &&
         elements * mf_dtype_size(store->dtype) == (size_t)3 * MF_CUDA_WORD_BYTES;
}

static void render_store(mf_cuda_renderer *c, int id) {
  const mf_instr *store = &c->r.kernel->instrs[id];
  mf_phrase target = mf_element_at(&c->r, id),
            value = mf_stored(store->dtype, mf_phrase_of("h%d[g]", id).text);
  if (store->op)
    mf_line(&c->r, "if (is_real) mf_atomic_%s(&%s, %s);", mf_primitives[store->op].name, target.text,
            value.text);
  else
    mf_line(&c->r, "if (is_real) %s = %s;", target.text, value.text);
}

/* A store's value is already in its array, so it needs only its index. */
static void find_needed(const mf_cuda_renderer *c, const mf_instr_set *wanted, mf_instr_set *needed) {
  const mf_instr *instr;
  memset(needed, 0, sizeof *needed);
  MF_EACH_INSTR(&c->r, id, instr)
  if (wanted->has[id]) needed->has[instr->kind == MF_IR_STORE ? instr->b : id] = true;
  mf_add_operands(c, needed);
  MF_EACH_INSTR(&c->r, id, instr) needed->has[id] |= wanted->has[id];
}

static void render_accesses(mf_cuda_renderer *c, const phase *p, mf_arrangement arrangement) {
  mf_renderer *r = &c->r;
  const mf_instr *instr;
  if (is_empty(c, &p->wanted)) return;
  mf_instr_set needed;
  find_needed(c, &p->wanted, &needed);
  open_loop(c, p->size);
  p->place(c, arrangement);
  MF_EACH_INSTR(r, id, instr) {
    if (!needed.has[id]) continue;
    if (arrangement == MF_PACKED && !c->scope.known[id] && mf_pack_stride(r->kernel, instr)) {
      render_pack(c, &needed, id);
      if (instr->kind == MF_IR_LOAD) mf_render_value(r, id, mf_phrase_of("h%d[g]", id).text);
    } else if (instr->kind == MF_IR_STORE) {
      render_store(c, id);
    } else {
      render_value(c, id);
      if (p->wanted.has[id]) mf_line(r, "h%d[g] = v%d;", id, id);
    }
  }
  mf_line(r, "}");
}

/* Transposed accesses go along the tile's other axis, and their values cross in shared memory. */
static void render_tile(mf_cuda_renderer *c, const phase *p) {
  const mf_instr *instr;
  phase straight = *p, crossed = *p;
  MF_EACH_INSTR(&c->r, id, instr) {
    (mf_is_transposed(c->r.kernel, instr, c->layout.tile_axis) ? &straight : &crossed)->wanted.has[id] =
        false;
    if (crossed.wanted.has[id] && instr->kind == MF_IR_STORE)
      mf_line(&c->r, "mf_cross(h%d, false, launch.tile, cells);", id);
  }
  render_accesses(c, &crossed, MF_CROSSED);
  render_accesses(c, &straight, MF_TILED);
  MF_EACH_INSTR(&c->r, id, instr) {
    if (crossed.wanted.has[id] && instr->kind == MF_IR_LOAD)
      mf_line(&c->r, "mf_cross(h%d, true, launch.tile, cells);", id);
  }
}

/* The thread stores into other rows than its own, so it forgets the indices of that. */
static void render_lined_up(mf_cuda_renderer *c, const phase *p) {
  const mf_instr *instr;
  const mf_scope outside = c->scope;
  MF_EACH_INSTR(&c->r, id, instr) {
    if (!mf_is_argument(instr)) c->scope.known[id] = MF_UNKNOWN;
    if (p->wanted.has[id])
      mf_line(&c->r, "mf_line_up(h%d, (int)(slot * steps + lane), (int)lanes, count, cells);", id);
  }
  render_accesses(c, p, MF_CROSSED);
  c->scope = outside;
}

static void render_phase(mf_cuda_renderer *c, const phase *p) {
  mf_renderer *r = &c->r;
  const mf_cuda_layout *layout = &c->layout;
  if (is_empty(c, &p->wanted)) return;
  bool has_branch = layout->can_pack;
  if (layout->can_pack) {
    mf_line(r, "if (is_packed) {");
    render_accesses(c, p, MF_PACKED);
  }
  if (layout->can_stack || layout->tile_axis != MF_NO_VALUE || (layout->cell_bytes && p->stores)) {
    mf_line(r, has_branch ? "} else if (%s) {" : "if (%s) {", "launch.arrangement != MF_STRIPED");
    if (layout->can_stack)
      render_accesses(c, p, MF_STACKED);
    else
      (layout->tile_axis != MF_NO_VALUE ? render_tile : render_lined_up)(c, p);
    has_branch = true;
  }
  if (has_branch) mf_line(r, "} else {");
  render_accesses(c, p, MF_STRIPED);
  if (has_branch) mf_line(r, "}");
}

/* ---- A group ---- */

/* Fetches what the arithmetic and the stores' indices start from. */
static void render_fetches(mf_cuda_renderer *c, const mf_instr_set *roots, phase *p) {
  const mf_kernel *kernel = c->r.kernel;
  const mf_instr *instr;
  p->wanted = *roots;
  add_operands(c, &p->wanted, true);
  MF_EACH_INSTR(&c->r, id, instr) p->wanted.has[id] &= !c->scope.known[id] && is_fetched(kernel, instr);
  mf_instr_set arrays = p->wanted;
  mf_add_operands(c, &arrays);
  MF_EACH_INSTR(&c->r, id, instr) {
    bool is_packed = c->layout.can_pack && !c->scope.known[id] && mf_pack_stride(kernel, instr);
    arrays.has[id] &= !roots->has[id] && (p->wanted.has[id] || is_packed);
  }
  mf_declare_arrays(c, &arrays, p->size);
  render_phase(c, p);
  MF_EACH_INSTR(&c->r, id, instr) if (p->wanted.has[id]) c->scope.known[id] = (uint8_t)p->size;
}

static void render_arithmetic(mf_cuda_renderer *c, const mf_instr_set *roots, int size) {
  mf_renderer *r = &c->r;
  const mf_instr *instr;
  mf_instr_set needed = {{false}};
  MF_EACH_INSTR(r, id, instr) {
    if (roots->has[id] && !c->scope.known[id]) needed.has[instr->kind == MF_IR_STORE ? instr->c : id] = true;
  }
  if (is_empty(c, &needed)) return;
  mf_add_operands(c, &needed);
  int totals = r->kernel->form == MF_FORM_COLUMNS ? c->layout.width : 1;
  open_loop(c, size);
  MF_EACH_INSTR(r, id, instr) {
    if (roots->has[id] && instr->kind == MF_IR_STORE) {
      mf_line(r, "h%d[g] = %s;", id, mf_operand(r, id, instr->c).text);
    } else if (roots->has[id] && instr->kind == MF_IR_REDUCE) {
      mf_phrase own = mf_phrase_of("own%d[g %% %d]", id, totals);
      mf_line(r, "if (g < count) %s = %s(%s, %s);", own.text, mf_spelling(instr->op, instr->dtype).text,
              own.text, mf_operand(r, id, instr->a).text);
    } else if (needed.has[id]) {
      render_value(c, id);
      if (roots->has[id] && !c->scope.known[id]) mf_line(r, "h%d[g] = v%d;", id, id);
    }
  }
  mf_line(r, "}");
}

void mf_render_group(mf_cuda_renderer *c, const mf_instr_set *roots, int size, mf_placer *place) {
  const mf_instr *instr;
  const mf_scope outside = c->scope;
  phase p = {.size = size, .place = place};
  render_fetches(c, roots, &p);
  MF_EACH_INSTR(&c->r, id, instr) p.wanted.has[id] = roots->has[id] && instr->kind == MF_IR_STORE;
  p.stores = true;
  mf_declare_arrays(c, &p.wanted, size);
  render_arithmetic(c, roots, size);
  render_phase(c, &p);
  c->scope = outside;
  MF_EACH_INSTR(&c->r, id, instr) if (roots->has[id] && is_value(instr)) c->scope.known[id] = (uint8_t)size;
}
