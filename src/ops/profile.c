/* The public calls that start and stop a profile. */
#include "ops/call.h"

mf_profile *mf_profile_start(mf_context *context, mf_error *error) {
  mf_call call;
  mf_profile *profile =
      mf_call_in(&call, "profile_start", context, error) ? mf_profile_open(context, error) : NULL;
  if (profile) context->references++;
  mf_call_status(&call, profile != NULL);
  return profile;
}

bool mf_profile_stop(mf_profile *profile, mf_error *error) {
  MF_WITH_STANDARD_FLOATS();
  bool stopped =
      profile ? mf_profile_finish(profile, error) : mf_fail_text(error, "profile", "NULL", "a profile");
  return stopped || mf_error_name_op(error, "profile_stop");
}

void mf_profile_release(mf_profile *profile) {
  if (!profile) return;
  MF_WITH_STANDARD_FLOATS();
  mf_context *context = mf_profile_context(profile);
  mf_profile_free(profile);
  mf_context_release(context);
}
