"""
Arrays whose broadcasts and reductions run as fused, compiled kernels on a CPU or a CUDA GPU.

[`MFArray`](@ref) is the array type, and `Array(x)` brings one back. Failures throw [`MoonfuseError`](@ref).
"""
module Moonfuse

using Base: Broadcast.Broadcasted, ScopedValues.ScopedValue, ScopedValues.with
using Core: BFloat16
using LinearAlgebra: LinearAlgebra, Adjoint, Diagonal, Transpose, UniformScaling
using Random: Random
using Serialization: Serialization
using Statistics: Statistics

export MFArray, MFVector, MFMatrix, MFVecOrMat, MoonfuseError, @allowscalar, gradient, withgradient, compile,
       fft, ifft, bfft, rfft, irfft, brfft, fftshift, ifftshift, fftfreq, rfftfreq,
       relu, leaky_relu, sigmoid, silu, softplus, gelu, gelu_tanh, softmax, log_softmax, logsumexp, dropout,
       layer_norm, rms_norm, group_norm, batch_norm, linear, embedding, attention, cross_entropy, mse,
       conv2d, depthwise_conv2d, separable_conv2d, deformable_conv2d, max_pool2d, avg_pool2d

public Context, devices, device, device!, configure!, stats, evaluate, synchronize, reclaim, unsafe_free!, explain,
       profile, allowscalar, zeros, ones, fill, rand, randn, randperm, categorical, seed!, random_state, random_state!,
       erf, pad, gather, scatter, scatter_add, topk, batched_mul, einsum, Traced, value, stop_gradient,
       Optimizer, SGD, Adam, step!, state, load_state!, Compiled, Size, variable, prepare!, reset!, Kernel, launch!,
       load, save

include("library.jl")

# The work is in C, and takes the same path for every element type and rank. Compiling each method once, and not for
# each combination of those, is what keeps the first call of an operation quick.
Base.Experimental.@max_methods 1
@nospecialize

include("elements.jl")
include("errors.jl")
include("handles.jl")
include("contexts.jl")
include("memory.jl")
include("operation.jl")
include("sizes.jl")
include("tensors.jl")
include("aliases.jl")
include("array.jl")
include("traced.jl")
include("operands.jl")
include("arithmetic.jl")
include("math.jl")
include("broadcast.jl")
include("construction.jl")
include("indices.jl")
include("indexing.jl")
include("movement.jl")
include("concatenation.jl")
include("reductions.jl")
include("search.jl")
include("order.jl")
include("products.jl")
include("linear_algebra.jl")
include("statistics.jl")
include("random.jl")
include("fft.jl")
include("nn.jl")
include("convolution.jl")
include("trees.jl")
include("gradients.jl")
include("optimizers.jl")
include("signature.jl")
include("compile.jl")
include("kernels.jl")
include("files.jl")
include("runtime.jl")
include("show.jl")
include("precompile.jl")

end
