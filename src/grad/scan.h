/* The gradient of MF_ROUTINE_SCAN. */
#ifndef MF_GRAD_SCAN_H
#define MF_GRAD_SCAN_H

#include "grad/rules.h"

mf_library_rule mf_scan_gradient;

#endif
