"""JAX, always under jit. It takes its thread count from the cores that the process may use."""

import os

import jax

from .base import Array, Peer, Results, Step, Unavailable, ordinal


class Jax(Peer):
    module, version, xp = "jax", jax.__version__, jax.numpy

    def __init__(self, device: str, threads: int) -> None:
        # Otherwise it claims most of a GPU's memory at once, and fails if another process has some.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        try:
            self.place = jax.devices(device.partition(":")[0])[ordinal(device)]
        except RuntimeError as error:
            raise Unavailable from error
        if device != "cpu":
            jax.config.update("jax_default_matmul_precision", "highest")  # f32 rather than TF32

    def upload(self, array: Array) -> Array:
        return jax.device_put(array, self.place)

    def download(self, array: Array) -> Array:
        return jax.device_get(array)

    def wait(self, results: Results) -> None:
        jax.block_until_ready(results)

    def compile(self, step: Step, donates_first: bool = False) -> Step:
        return jax.jit(step, donate_argnums=0 if donates_first else ())

    def reset(self) -> None:
        jax.clear_caches()

    def rsqrt(self, x: Array) -> Array:
        return jax.lax.rsqrt(x)

    def erf(self, x: Array) -> Array:
        return jax.lax.erf(x)

    def silu(self, x: Array) -> Array:
        return jax.nn.silu(x)

    def row_norms(self, x: Array) -> Array:
        return self.xp.linalg.norm(x, axis=1)

    def softmax(self, x: Array) -> Array:
        return jax.nn.softmax(x)

    def logsumexp(self, x: Array, axis: int) -> Array:
        return jax.nn.logsumexp(x, axis)

    def layer_norm(self, x: Array, gamma: Array, beta: Array) -> Array:
        return jax.nn.standardize(x) * gamma + beta

    def gather(self, x: Array, indices: Array) -> Array:
        return x[indices]

    def scatter_add(self, x: Array, indices: Array, values: Array) -> Array:
        return x.at[indices].add(values)

    def write_row(self, cache: Array, position: Array, row: Array) -> Array:
        return jax.lax.dynamic_update_slice_in_dim(cache, row, position[0], 2)

    def conv2d(self, x: Array, kernel: Array, bias: Array | None, stride: int, padding: int) -> Array:
        layouts = ("NHWC", "HWIO", "NHWC")
        y = jax.lax.conv_general_dilated(x, kernel, (stride,) * 2, [(padding,) * 2] * 2, dimension_numbers=layouts)
        return y if bias is None else y + bias

    def max_pool(self, x: Array) -> Array:
        padding = [(0, 0), (1, 1), (1, 1), (0, 0)]
        return jax.lax.reduce_window(x, -self.xp.inf, jax.lax.max, (1, 3, 3, 1), (1, 2, 2, 1), padding)
