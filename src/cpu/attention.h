/* Attention on the CPU. */
#ifndef MF_CPU_ATTENTION_H
#define MF_CPU_ATTENTION_H

#include "core/attention.h"

/* Rows of scores are padded to whole groups of this many, and sums are taken in as many lanes, so that their
 * bits do not depend on the width of the processor's vectors. */
enum { MF_ATTENTION_LANES = 32 };

extern const mf_routine mf_cpu_attention;

/* A tile has one matrix. */
void mf_cpu_attention_step(mf_dtype dtype, mf_attention_step step, const mf_scores *scores);

#endif
