"""PyTorch, eager and compiled."""

import torch
from torch.nn import functional

from .base import Array, Peer, Results, Step, Unavailable


class Torch(Peer):
    module, version, xp = "torch", torch.__version__, torch

    def __init__(self, device: str, threads: int) -> None:
        if device != "cpu" and not torch.cuda.is_available():
            raise Unavailable
        self.device = device
        torch.set_num_threads(threads)
        torch.set_grad_enabled(False)
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = False  # as for its products, and for Moonfuse

    def upload(self, array: Array) -> Array:
        return torch.tensor(array, device=self.device).contiguous()

    def upload_matrix(self, matrix: Array) -> Array:
        return self.upload(matrix.T)

    def upload_kernel(self, kernel: Array) -> Array:
        return self.upload(kernel.transpose(3, 0, 1, 2)).permute(0, 3, 1, 2)

    def frozen(self, weight: Array) -> Array:
        return torch.nn.Parameter(weight, requires_grad=False)

    def download(self, array: Array) -> Array:
        return array.cpu().numpy()

    def wait(self, results: Results) -> None:
        if self.device != "cpu":
            torch.cuda.synchronize(self.device)

    def reset(self) -> None:
        if self.device != "cpu":
            torch.cuda.empty_cache()

    def rsqrt(self, x: Array) -> Array:
        return x.rsqrt()

    def erf(self, x: Array) -> Array:
        return x.erf()

    def relu(self, x: Array) -> Array:
        return x.relu_()

    def silu(self, x: Array) -> Array:
        return functional.silu(x, inplace=True)

    def gelu(self, x: Array) -> Array:
        return functional.gelu(x, approximate="tanh")

    def row_norms(self, x: Array) -> Array:
        return torch.linalg.vector_norm(x, dim=1)

    def softmax(self, x: Array) -> Array:
        return x.softmax(-1)

    def logsumexp(self, x: Array, axis: int) -> Array:
        return x.logsumexp(axis)

    def layer_norm(self, x: Array, gamma: Array, beta: Array) -> Array:
        return functional.layer_norm(x, gamma.shape, gamma, beta)

    def gather(self, x: Array, indices: Array) -> Array:
        return x.gather(0, indices)

    def scatter_add(self, x: Array, indices: Array, values: Array) -> Array:
        return x.scatter_add(0, indices, values)

    def write_row(self, cache: Array, position: Array, row: Array) -> Array:
        return cache.index_copy_(2, position, row)

    def linear(self, x: Array, matrix: Array, bias: Array | None) -> Array:
        return functional.linear(x, matrix, bias)

    def attention(self, q: Array, k: Array, v: Array, causal: bool = False, mask: Array | None = None) -> Array:
        return functional.scaled_dot_product_attention(q, k, v, mask, is_causal=causal)

    # The permutations move no data: they turn [N, H, W, C] into PyTorch's channels_last, and back.

    def conv2d(self, x: Array, kernel: Array, bias: Array | None, stride: int, padding: int) -> Array:
        return functional.conv2d(x.permute(0, 3, 1, 2), kernel, bias, stride, padding).permute(0, 2, 3, 1)

    def max_pool(self, x: Array) -> Array:
        return functional.max_pool2d(x.permute(0, 3, 1, 2), 3, 2, 1).permute(0, 2, 3, 1)


class CompiledTorch(Torch):
    def __init__(self, device: str, threads: int) -> None:
        super().__init__(device, threads)
        from torch._inductor import config

        config.freezing = True  # packs frozen weights once, and fuses activations into convolutions
        config.compile_threads = 1  # a pool of compilers would start up while others are being timed

    def compile(self, step: Step, donates_first: bool = False) -> Step:
        return torch.compile(step, fullgraph=True, dynamic=False)

    def reset(self) -> None:
        torch.compiler.reset()
        super().reset()
