"""Times workloads in one peer, on the inputs that jobs/measure.lua saved.

measure.py DEVICE
    prints the installed peers
measure.py DEVICE PEER THREADS
    reads lines of "WORKLOAD SECONDS CALLS FOLDER". For each it writes a line to descriptor 3, where no library prints:
    "MEDIAN DIFFERENCE VERSION", "unavailable" or "failed". The median is of that many calls and one wait.
"""

import gc
import os
import statistics
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path

import peers

MIN_RUNS, MIN_SLOW_RUNS, SLOW_SECONDS = 5, 3, 1.5


def median_seconds(call: Callable[[], object], seconds: float) -> float:
    """As in median.lua."""
    warm = time.perf_counter() + seconds / 3
    while time.perf_counter() < warm:
        call()
    times: list[float] = []
    total = 0.0
    while total < seconds or len(times) < (MIN_RUNS if total < SLOW_SECONDS else MIN_SLOW_RUNS):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        total += times[-1]
    return statistics.median_high(times)


def difference(peer: peers.Peer, ours: peers.Array, theirs: peers.Array) -> float:
    """The largest difference over the peer's largest magnitude; infinite for a NaN or another type."""
    theirs = ours.dtype.type(theirs) if isinstance(theirs, float) else peer.download(theirs)
    if ours.shape != theirs.shape or ours.dtype != theirs.dtype:
        return float("inf")
    relative = float(abs(ours - theirs).max() / abs(theirs).max())
    return relative if relative >= 0 else float("inf")


def measure(peer: peers.Peer, workload: str, seconds: float, calls: int, folder: Path) -> str:
    from workloads.registry import WORKLOADS, load_arrays

    step = WORKLOADS[workload](peer, folder)
    worst = max(difference(peer, *pair) for pair in zip(load_arrays(folder, "output"), step(), strict=True))

    def call() -> None:
        for _ in range(calls - 1):
            step()
        peer.wait(step())

    return f"{median_seconds(call, seconds)} {worst} {peer.version}"


def serve(device: str, name: str, threads: str) -> None:
    os.set_inheritable(3, False)
    answers, peer = os.fdopen(3, "w"), None
    for line in sys.stdin:
        workload, seconds, calls, folder = line.rstrip("\n").split(" ", 3)
        try:
            peer = peer or peers.open_peer(name, device, int(threads))
            answer = measure(peer, workload, float(seconds), int(calls), Path(folder))
        except peers.Unavailable:
            answer = "unavailable"
        except Exception:
            traceback.print_exc()
            answer = "failed"
        if peer:
            gc.collect()
            peer.reset()
        print(answer, file=answers, flush=True)


if __name__ == "__main__":
    if len(sys.argv) == 2:
        print(*peers.installed(sys.argv[1]))
    else:
        serve(*sys.argv[1:])
