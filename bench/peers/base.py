"""What a workload may ask of a peer. The spellings here are NumPy's; a peer that has a better one overrides it."""

from collections.abc import Callable
from typing import Any

Array = Any
Results = tuple[Array, ...]
Step = Callable[..., Any]
Call = Callable[[], Results]


class Unavailable(Exception):
    """The peer is not built for the device, or has no such operation."""


def ordinal(device: str) -> int:
    return int(device.partition(":")[2] or 0)


class Peer:
    module: str
    version: str
    xp: Any

    def upload(self, array: Array) -> Array:
        return self.xp.array(array, order="C")

    def upload_matrix(self, matrix: Array) -> Array:
        """From [in, out] to the layout that `linear` likes."""
        return self.upload(matrix)

    def upload_kernel(self, kernel: Array) -> Array:
        """From [KH, KW, C, OC] to the layout that `conv2d` likes."""
        return self.upload(kernel)

    def frozen(self, weight: Array) -> Array:
        """A weight that a compiler may treat as a constant."""
        return weight

    def download(self, array: Array) -> Array:
        return array

    def wait(self, results: Results) -> None:
        pass

    def compile(self, step: Step, donates_first: bool = False) -> Step:
        return step

    def reset(self) -> None:
        """Gives back what the last workload held."""

    def rsqrt(self, x: Array) -> Array:
        return 1 / self.xp.sqrt(x)

    def erf(self, x: Array) -> Array:
        raise Unavailable

    def relu(self, x: Array) -> Array:
        return self.xp.maximum(x, 0)

    def silu(self, x: Array) -> Array:
        return x / (1 + self.xp.exp(-x))

    def gelu(self, x: Array) -> Array:
        return 0.5 * x * (1 + self.xp.tanh(0.79788456 * (x + 0.044715 * x * x * x)))

    def row_norms(self, x: Array) -> Array:
        return self.xp.sqrt(self.xp.einsum("ij,ij->i", x, x))

    def softmax(self, x: Array) -> Array:
        e = x - x.max(-1, keepdims=True)
        self.xp.exp(e, out=e)
        e /= e.sum(-1, keepdims=True)
        return e

    def logsumexp(self, x: Array, axis: int) -> Array:
        top = x.max(axis, keepdims=True)
        e = x - top
        return self.xp.log(self.xp.exp(e, out=e).sum(axis)) + top.squeeze(axis)

    def layer_norm(self, x: Array, gamma: Array, beta: Array) -> Array:
        y = x - x.mean(-1, keepdims=True)
        y *= self.rsqrt(self.xp.einsum("ij,ij->i", y, y) / x.shape[-1] + 1e-5)[:, None]
        y *= gamma
        y += beta
        return y

    def gather(self, x: Array, indices: Array) -> Array:
        return x.take(indices)

    def scatter_add(self, x: Array, indices: Array, values: Array) -> Array:
        result = x.copy()
        self.xp.add.at(result, indices, values)
        return result

    def write_row(self, cache: Array, position: Array, row: Array) -> Array:
        """Along the third axis, in place."""
        cache[:, :, position] = row
        return cache

    def linear(self, x: Array, matrix: Array, bias: Array | None) -> Array:
        return x @ matrix if bias is None else x @ matrix + bias

    def attention(self, q: Array, k: Array, v: Array, causal: bool = False, mask: Array | None = None) -> Array:
        """Each is [batch, heads, positions, size]. It takes either `causal` or a mask."""
        scores = (q * q.shape[-1] ** -0.5) @ k.swapaxes(2, 3)
        visible = self.xp.tri(q.shape[2], dtype=bool) if causal else mask
        return self.softmax(self.xp.where(visible, scores, -self.xp.inf)) @ v

    def conv2d(self, x: Array, kernel: Array, bias: Array | None, stride: int, padding: int) -> Array:
        """Images are [N, H, W, C]."""
        raise Unavailable

    def max_pool(self, x: Array) -> Array:
        """3 x 3, with a stride of 2 and padding of 1."""
        raise Unavailable
