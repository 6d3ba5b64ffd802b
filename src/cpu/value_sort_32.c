#include <stdint.h>

typedef uint32_t key;
#define MF_SORT_VALUES mf_sort_values_32
#include "cpu/value_sort_loops.h"
