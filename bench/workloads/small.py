"""The workloads of small.lua."""

from peers import Array, Peer, Results

from .fused import particles
from .registry import plain


@plain
def small_ops(peer: Peer, a: Array, b: Array) -> Results:
    x = a
    for _ in range(10):
        x = x * a + b
    return (x[0].item(),)


@plain
def small_call(peer: Peer, x: Array, y: Array) -> Results:
    return (x + 0.5 * y,)


@plain
def small_particles(peer: Peer, position: Array, velocity: Array, gravity: Array) -> Results:
    return particles(peer, position, velocity, gravity)


@plain
def graph(peer: Peer, x: Array) -> Results:
    for step in range(20):
        x = x / x.sum(step % 2, keepdims=True)
    return (x,)
