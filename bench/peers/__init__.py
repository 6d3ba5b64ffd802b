"""The libraries that Moonfuse is compared with. Each is imported only by the process that times it."""

from importlib import import_module
from importlib.util import find_spec

from .base import Array, Call, Peer, Results, Step, Unavailable

__all__ = ["Array", "Call", "Peer", "Results", "Step", "Unavailable", "installed", "open_peer"]

# The package, the kinds of device, and the module and class here.
PEERS = {
    "numpy": ("numpy", ("cpu",), "with_numpy", "NumPy"),
    "cupy": ("cupy", ("cuda",), "with_numpy", "CuPy"),
    "torch": ("torch", ("cpu", "cuda"), "with_torch", "Torch"),
    "torch.compile": ("torch", ("cpu", "cuda"), "with_torch", "CompiledTorch"),
    "jax.jit": ("jax", ("cpu", "cuda"), "with_jax", "Jax"),
}


def installed(device: str) -> list[str]:
    """Every peer needs NumPy too, to read its inputs."""
    kind = device.partition(":")[0]
    return [
        name
        for name, (package, kinds, *_) in PEERS.items()
        if kind in kinds and find_spec(package) and find_spec("numpy")
    ]


def open_peer(name: str, device: str, threads: int) -> Peer:
    *_, module, class_name = PEERS[name]
    return getattr(import_module(f".{module}", __name__), class_name)(device, threads)
