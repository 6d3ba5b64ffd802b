/* Attention on a GPU. */
#ifndef MF_CUDA_ATTENTION_H
#define MF_CUDA_ATTENTION_H

#include "core/routine.h"

extern const mf_routine mf_gpu_attention;

#endif
