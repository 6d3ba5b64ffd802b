#include "codegen/render_cuda.h"

#include "codegen/preludes.h"
#include "codegen/render_cuda_group.h"

static void render_signature(mf_cuda_renderer *c) {
  mf_renderer *r = &c->r;
  const mf_kernel *kernel = r->kernel;
  const mf_instr *instr;
  mf_line(r, "extern \"C\" __global__ void __launch_bounds__(%d) " MF_KERNEL_ENTRY "(",
          c->layout.most_threads);
  for (int axis = 0; axis < kernel->kept_axes + kernel->reduced_axes; axis++)
    mf_line(r, "    mf_index n%d,", axis);
  /* Words are numbered in the order of their instructions. */
  MF_EACH_INSTR(r, id, instr) {
    if (mf_is_argument(instr)) c->scope.known[id] = MF_KNOWN_ONCE;
    if (instr->kind == MF_IR_SIZE) mf_line(r, "    mf_index v%d,", id);
    if (instr->kind == MF_IR_SCALAR) mf_line(r, "    %s v%d,", mf_value_type(instr->dtype), id);
    if (instr->kind == MF_IR_BUFFER)
      mf_line(r, "    %s%s *__restrict__ v%d,", instr->op ? "" : "const ", mf_storage_type(instr->dtype), id);
  }
  mf_line(r, "    mf_u64 *partials, const mf_fused_launch launch, const mf_divisors<%d> by) {",
          c->layout.divisor_count);
}

char *mf_render_cuda(const mf_kernel *kernel, mf_error *error) {
  mf_cuda_renderer c = {.r = {.kernel = kernel, .target = MF_TARGET_CUDA}};
  mf_renderer *r = &c.r;
  mf_cuda_lay_out(kernel, &c.layout);
  mf_render_prelude(r);
  mf_text_add(&r->text, "%s%s", mf_kernel_text("cuda_launch.h"), mf_kernel_text("cuda_fused.h"));
  render_signature(&c);
  mf_line(r, "const mf_index rows = (mf_index)launch.rows;");
  (kernel->form == MF_FORM_MAP ? mf_render_cuda_map : mf_render_cuda_reduction)(&c);
  mf_line(r, "}");
  return mf_text_finish(&r->text, error);
}
