/* Convolution on a GPU, which goes to cuDNN where that is installed and willing. */
#ifndef MF_CUDA_CONVOLUTION_H
#define MF_CUDA_CONVOLUTION_H

#include "cuda/gpu.h"
#include "window/window.h"

/* Reads MOONFUSE_CUDNN, as a context opens. */
bool mf_gpu_read_cudnn_setting(mf_gpu *gpu, mf_error *error);

mf_sweeper mf_gpu_sweep;

#endif
