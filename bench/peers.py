"""The libraries that Moonfuse is compared with. Each is imported only by the process that times it."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

from workloads import Array, Library, Results

Step = Callable[..., Results]


class DeviceUnavailable(Exception):
    """The peer is installed, but not built for the device."""


@dataclass(frozen=True)
class Peer:
    version: str
    library: Library
    upload: Callable[[Any], Array]
    download: Callable[[Array], Any]
    wait: Callable[[Results], object] = lambda results: None
    compile: Callable[[Step], Step] = lambda step: step


def ordinal(device: str) -> int:
    return int(device.partition(":")[2] or 0)


def numpy_like(xp: Any) -> Library:
    def softmax_rows(x: Array) -> Array:
        e = x - x.max(1, keepdims=True)
        xp.exp(e, out=e)
        e /= e.sum(1, keepdims=True)
        return e

    return Library(xp, lambda x: 1 / xp.sqrt(x), softmax_rows)


def open_numpy(device: str, threads: int) -> Peer:
    import numpy

    return Peer(numpy.__version__, numpy_like(numpy), numpy.asarray, numpy.asarray)


def open_cupy(device: str, threads: int) -> Peer:
    import cupy

    gpu = cupy.cuda.Device(ordinal(device))
    gpu.use()
    return Peer(cupy.__version__, numpy_like(cupy), cupy.asarray, cupy.asnumpy, lambda _: gpu.synchronize())


def open_torch(device: str, threads: int, compiled: bool) -> Peer:
    import torch

    if device != "cpu" and not torch.cuda.is_available():
        raise DeviceUnavailable
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    return Peer(
        torch.__version__,
        Library(torch, torch.rsqrt, lambda x: torch.softmax(x, 1)),
        upload=lambda array: torch.tensor(array, device=device),
        download=lambda tensor: tensor.cpu().numpy(),
        wait=lambda _: None if device == "cpu" else torch.cuda.synchronize(device),
        compile=lambda step: torch.compile(step, fullgraph=True, dynamic=False) if compiled else step,
    )


def open_jax(device: str, threads: int) -> Peer:
    """JAX takes its thread count from the cores that the process may use."""
    # Otherwise it claims most of a GPU's memory at once, and fails if another process has some.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    try:
        place = jax.devices(device.partition(":")[0])[ordinal(device)]
    except RuntimeError as error:
        raise DeviceUnavailable from error
    return Peer(
        jax.__version__,
        Library(jax.numpy, jax.lax.rsqrt, jax.nn.softmax),
        upload=lambda array: jax.device_put(array, place),
        download=jax.device_get,
        wait=jax.block_until_ready,
        compile=jax.jit,
    )


@dataclass(frozen=True)
class Entry:
    module: str
    device_kinds: tuple[str, ...]
    open: Callable[[str, int], Peer]


PEERS = {
    "numpy": Entry("numpy", ("cpu",), open_numpy),
    "cupy": Entry("cupy", ("cuda",), open_cupy),
    "torch": Entry("torch", ("cpu", "cuda"), partial(open_torch, compiled=False)),
    "torch.compile": Entry("torch", ("cpu", "cuda"), partial(open_torch, compiled=True)),
    "jax.jit": Entry("jax", ("cpu", "cuda"), open_jax),
}


def installed(device: str) -> list[str]:
    """Every peer needs NumPy too, to read its inputs."""
    kind = device.partition(":")[0]
    return [
        name
        for name, entry in PEERS.items()
        if kind in entry.device_kinds and find_spec(entry.module) and find_spec("numpy")
    ]
