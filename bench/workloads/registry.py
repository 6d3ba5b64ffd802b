"""The workloads by name, and the files that Moonfuse leaves for them."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy
from peers import Array, Call, Peer, Step

Prepare = Callable[[Peer, Path], Call]

WORKLOADS: dict[str, Prepare] = {}


def load_arrays(folder: Path, prefix: str) -> list[Array]:
    """Integers are indices, which Moonfuse counts from 1."""
    arrays = [numpy.load(path) for path in sorted(folder.glob(f"{prefix}-*.npy"))]
    return [array - 1 if array.dtype.kind == "i" else array for array in arrays]


def load_weights(folder: Path) -> dict[str, Array]:
    """The f32 tensors of model.safetensors, without asking for another package."""
    with (folder / "model.safetensors").open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        data = numpy.fromfile(file, numpy.uint8)
    return {
        name: data[slice(*entry["data_offsets"])].view(numpy.float32).reshape(entry["shape"])
        for name, entry in header.items()
        if name != "__metadata__"
    }


def prepared(prepare: Prepare) -> Prepare:
    """Registers a workload that sets itself up from the folder."""
    WORKLOADS[prepare.__name__] = prepare
    return prepare


def plain(function: Step) -> Step:
    """Registers a function from the peer and the inputs to a tuple of results."""

    def prepare(peer: Peer, folder: Path) -> Call:
        inputs = [peer.upload(array) for array in load_arrays(folder, "input")]
        return partial(peer.compile(partial(function, peer)), *inputs)

    WORKLOADS[function.__name__] = prepare
    return function
