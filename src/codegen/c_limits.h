/* The constants and index functions of CPU kernels, for the library's own code. */
#ifndef MF_CODEGEN_C_LIMITS_H
#define MF_CODEGEN_C_LIMITS_H

#include "../kernels/base.h"
#include "moonfuse.h"

/* Not a typedef, since the public API has a function of this name. */
#define mf_index mf_i64

#include "../kernels/index.h"

#include "../kernels/cpu.h"

#endif
