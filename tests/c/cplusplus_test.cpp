// The public header in a C++ program, linked with the shared library as a host would be.
#include "moonfuse.h"

#include "check.h"

#include <memory>

using Context = std::unique_ptr<mf_context, decltype(&mf_context_release)>;
using Tensor = std::unique_ptr<mf_tensor, decltype(&mf_tensor_release)>;

static void computes_and_reports_errors() {
  mf_error error;
  Context context(mf_context_create(nullptr, &error), mf_context_release);
  if (!CHECK(context != nullptr)) return;
  Tensor x(mf_range(context.get(), 1, 3, 1, MF_F32, &error), mf_tensor_release);
  if (!CHECK(x != nullptr)) return;
  Tensor squares(mf_binary(MF_MUL, x.get(), x.get(), &error), mf_tensor_release);
  if (!CHECK(squares != nullptr)) return;

  float values[3] = {};
  CHECK(mf_read(squares.get(), values, sizeof values, MF_F32, &error));
  CHECK(values[0] == 1 && values[1] == 4 && values[2] == 9);

  CHECK_INTEGER(mf_size(x.get(), 5, &error), -1);
  CHECK_INTEGER(error.code, MF_AXIS_OUT_OF_RANGE);
}

int main() {
  RUN(computes_and_reports_errors);
  return check_finish();
}
