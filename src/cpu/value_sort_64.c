#include <stdint.h>

typedef uint64_t key;
#define MF_SORT_VALUES mf_sort_values_64
#include "cpu/value_sort_loops.h"
