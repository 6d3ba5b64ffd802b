/* The CPU's routines of core/order.h. */
#ifndef MF_CPU_ORDER_H
#define MF_CPU_ORDER_H

#include "core/order.h"

extern const mf_routine mf_cpu_scan, mf_cpu_sort;

#endif
