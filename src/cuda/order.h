/* A GPU's routines of core/order.h. */
#ifndef MF_CUDA_ORDER_H
#define MF_CUDA_ORDER_H

#include "core/order.h"

extern const mf_routine mf_gpu_scan, mf_gpu_sort;

#endif
