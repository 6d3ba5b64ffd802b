/* A generator's state as a tensor, which a checkpoint can hold: its seed and its number of draws. */
#include "ops/literal.h"
#include "ops/read.h"
#include "ops/sampler.h"

static const int64_t state_shape[] = {2};

mf_tensor *mf_generator_state(mf_context *context, const mf_generator *generator, mf_error *error) {
  mf_call call;
  if (!mf_call_in(&call, "generator_state", context, error) || !mf_check_untraced(&call, context) ||
      !mf_check_present(&call, generator, "generator"))
    return mf_call_tensor(&call, NULL);
  const uint64_t words[] = {generator->seed, generator->draws};
  return mf_call_tensor(&call, mf_upload(&call, words, MF_U64, 1, state_shape));
}

static bool check_state(mf_call *call, const mf_tensor *state) {
  if (state->node && state->node->dtype != MF_U64)
    return mf_refuse_dtype(call, "state", "u64", state->node->dtype);
  return (mf_tensor_ndim(state) == 1 && mf_tensor_shape(state)[0] == state_shape[0]) ||
         mf_refuse_shape(call, "state", 1, state_shape, state);
}

bool mf_generator_set_state(mf_generator *generator, const mf_tensor *state, mf_error *error) {
  mf_call call;
  uint64_t words[2];
  bool valid = MF_BEGIN(&call, "generator_set_state", error, state) &&
               mf_check_untraced(&call, call.b.context) && mf_check_present(&call, generator, "generator") &&
               check_state(&call, state) &&
               mf_download(&call, mf_operand_into(&call, state, MF_U64, "state"), words);
  if (valid) {
    generator->seed = words[0];
    generator->draws = words[1];
  }
  return mf_call_status(&call, valid);
}
