/* What the calls that draw random numbers share. */
#ifndef MF_OPS_RANDOM_H
#define MF_OPS_RANDOM_H

#include "ops/call.h"

/* Checks that the dtype holds `bound`, and so every whole number between that and 0. */
bool mf_check_whole_bound(mf_call *call, const char *param, int64_t bound, mf_dtype dtype);

#endif
