/* In place of cuDNN, in a build that lacks its headers. */
#include "cuda/dnn.h"

const char *mf_dnn_absence(void) { return "Moonfuse was built without the headers of cuDNN 9"; }

mf_dnn_outcome mf_dnn_start(mf_context *context, mf_error *error) {
  (void)MF_FAIL(error, MF_DEVICE_UNAVAILABLE, "{} lacks a library: {}", MF_TEXT("device", context->device),
                MF_TEXT("reason", mf_dnn_absence()));
  return MF_DNN_REFUSED;
}

bool mf_dnn_choose(mf_context *context, const mf_dnn_problem *problem, mf_dnn_choice *choice,
                   mf_error *error) {
  (void)context, (void)problem, (void)error;
  *choice = (mf_dnn_choice){.algorithm = MF_DNN_NO_ALGORITHM};
  return true;
}

mf_dnn_outcome mf_dnn_convolve(mf_context *context, const mf_dnn_call *call, mf_error *error) {
  (void)context, (void)call, (void)error;
  return MF_DNN_REFUSED;
}

void mf_dnn_drop_session(mf_context *context, mf_lane *lane) { (void)context, (void)lane; }
void mf_dnn_drop_choices(mf_context *context) { (void)context; }
