#include "codegen/c_loops.h"

void mf_c_advance(mf_renderer *r, int first, int last, const char *step) {
  mf_line(r, "i%d += %s;", last, step);
  for (int axis = last; axis > first; axis--)
    mf_line(r, "if (i%d == n%d) i%d = 0, i%d++;", axis, axis, axis, axis - 1);
}

void mf_c_open_tasks(mf_renderer *r, const char *granule) {
  const mf_kernel *kernel = r->kernel;
  int launch = kernel->word_count;
  mf_line(r, "mf_u64 *const partials = (mf_u64 *)w[%d];", launch + MF_WORD_PARTIALS);
  mf_line(r, "const mf_index chunks = (mf_index)w[%d], finishing = (mf_index)w[%d];", launch + MF_WORD_CHUNKS,
          launch + MF_WORD_FINISHING);
  mf_line(r, "const mf_index length = %s;", mf_volume(kernel->kept_axes, kernel->reduced_axes).text);
  mf_line(r, "const mf_index span = mf_parts_of(length, chunks * %s) * %s;", granule, granule);
  mf_line(r, "for (mf_index task = begin; task < end; task++) {");
  mf_line(r, "const mf_index is_chunk = chunks > 1 && !finishing, item = is_chunk ? task / chunks : task;");
  mf_line(r, "const mf_index chunk = is_chunk ? task %% chunks : 0, from = chunk * span;");
  mf_line(r, "const mf_index count = finishing ? 0 : mf_least(span, length - from);");
}

void mf_c_exchange_partials(mf_renderer *r, const char *each_column, const char *row, const char *subscript) {
  const mf_instr *instr;
  mf_mark_needed(r, 0);
  mf_phrase rows = mf_volume(0, r->kernel->kept_axes);
  mf_phrase own = mf_phrase_of("chunk * %s + %s", rows.text, row),
            each = mf_phrase_of("c * %s + %s", rows.text, row);
  mf_line(r, "if (is_chunk) {");
  MF_EACH_REDUCTION(r, id, instr) {
    mf_line(r, "%s%s = total%d%s;", each_column, mf_partial(r, instr, own.text).text, id, subscript);
  }
  mf_line(r, "continue;");
  mf_line(r, "}");
  mf_line(r, "for (mf_index c = 0; finishing && c < chunks; c++) {");
  MF_EACH_REDUCTION(r, id, instr) {
    mf_line(r, "%stotal%d%s = %s(total%d%s, %s);", each_column, id, subscript,
            mf_spelling(instr->op, mf_total_dtype(instr)).text, id, subscript,
            mf_partial(r, instr, each.text).text);
  }
  mf_line(r, "}");
}

void mf_c_declare_held(mf_renderer *r, const char *cells) {
  const mf_instr *instr;
  MF_EACH_INSTR(r, id, instr) {
    if (!(instr->flags & (MF_IS_STAGED | MF_IS_KEPT))) continue;
    mf_line(r, "%s held%d[%s] __attribute__((aligned(64)));",
            (instr->flags & MF_IS_STAGED ? mf_storage_type : mf_value_type)(instr->dtype), id,
            instr->flags & MF_IN_LOOP ? cells : mf_phrase_of("%d", mf_c_most_columns(r->kernel)).text);
  }
}
