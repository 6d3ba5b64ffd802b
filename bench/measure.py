"""Times one workload in one peer, on the inputs that measure.lua saved.

measure.py DEVICE
    prints the installed peers
measure.py DEVICE PEER WORKLOAD FOLDER THREADS SECONDS CALLS
    prints "MEDIAN DIFFERENCE VERSION", or "unavailable"; the median is of that many calls and one wait
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import peers
import workloads

MIN_RUNS = 5


def median_seconds(call: Callable[[], object], seconds: float) -> float:
    """As in median.lua."""
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < MIN_RUNS or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median_high(times)


def load_arrays(folder: Path, prefix: str) -> list[Any]:
    import numpy

    return [numpy.load(path) for path in sorted(folder.glob(f"{prefix}-*.npy"))]


def difference(ours: Any, theirs: Any) -> float:
    """The largest difference over the peer's largest magnitude; infinite for a NaN or another type."""
    if ours.shape != theirs.shape or ours.dtype != theirs.dtype:
        return float("inf")
    relative = float(abs(ours - theirs).max() / abs(theirs).max())
    return relative if relative >= 0 else float("inf")


def measure(peer: peers.Peer, workload: str, folder: Path, seconds: float, calls: int) -> str:
    inputs = [peer.upload(array) for array in load_arrays(folder, "input")]
    step = peer.compile(partial(getattr(workloads, workload), peer.library))
    pairs = zip(load_arrays(folder, "output"), step(*inputs), strict=True)
    worst = max(difference(ours, peer.download(theirs)) for ours, theirs in pairs)
    del pairs

    def call() -> None:
        for _ in range(calls - 1):
            step(*inputs)
        peer.wait(step(*inputs))

    median_seconds(call, seconds / 2)  # warms up
    return f"{median_seconds(call, seconds)} {worst} {peer.version}"


def main(device: str, *job: str) -> str:
    if not job:
        return " ".join(peers.installed(device))
    name, workload, folder, threads, seconds, calls = job
    try:
        peer = peers.PEERS[name].open(device, int(threads))
    except peers.DeviceUnavailable:
        return "unavailable"
    return measure(peer, workload, Path(folder), float(seconds), int(calls))


if __name__ == "__main__":
    print(main(*sys.argv[1:]))
