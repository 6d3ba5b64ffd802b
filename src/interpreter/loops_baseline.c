#define MF_LOOPS_NAME mf_baseline_loops
#define MF_LOOP static
#include "interpreter/loop_table.h"
