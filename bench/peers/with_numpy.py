"""NumPy, and CuPy, which spells things the same way."""

from importlib.util import find_spec

import numpy

from .base import Array, Peer, Results, Unavailable, ordinal


class NumPy(Peer):
    module, version, xp = "numpy", numpy.__version__, numpy

    def __init__(self, device: str, threads: int) -> None:
        """Its BLAS takes the thread count from the environment."""

    def erf(self, x: Array) -> Array:
        if not find_spec("scipy"):
            raise Unavailable
        import scipy.special

        return scipy.special.erf(x)


class CuPy(Peer):
    module = "cupy"

    def __init__(self, device: str, threads: int) -> None:
        import cupy

        self.version, self.xp, self.gpu = cupy.__version__, cupy, cupy.cuda.Device(ordinal(device))
        self.gpu.use()

    def download(self, array: Array) -> Array:
        return self.xp.asnumpy(array)

    def wait(self, results: Results) -> None:
        self.gpu.synchronize()

    def reset(self) -> None:
        self.xp.get_default_memory_pool().free_all_blocks()

    def erf(self, x: Array) -> Array:
        import cupyx.scipy.special

        return cupyx.scipy.special.erf(x)
