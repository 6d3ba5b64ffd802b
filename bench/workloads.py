"""The workloads of workloads.lua, written once for all peers. Each returns a tuple of arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Array = Any
Results = tuple[Array, ...]


@dataclass(frozen=True)
class Library:
    """A peer's array module, and its own best spelling of what the modules do not share."""

    xp: Any
    rsqrt: Callable[[Array], Array]
    softmax_rows: Callable[[Array], Array]


def chain(lib: Library, a: Array, b: Array) -> Results:
    return (0.5 * a * (1 + lib.xp.tanh(0.79788456 * (a + 0.044715 * a * a * a))) + b,)


def tiny(lib: Library, x: Array, y: Array) -> Results:
    """As in calls.lua."""
    return (x + 0.5 * y,)


def graph(lib: Library, x: Array) -> Results:
    """As in graph.lua."""
    for step in range(20):
        x = x / x.sum(step % 2, keepdims=True)
    return (x,)


def sumsq(lib: Library, a: Array, b: Array) -> Results:
    difference = a - b
    return ((difference * difference).sum(),)


def softmax(lib: Library, x: Array) -> Results:
    return (lib.softmax_rows(x),)


def grayscott(lib: Library, u: Array, v: Array) -> Results:
    def laplacian(z: Array) -> Array:
        roll = lib.xp.roll
        return roll(z, 1, 0) + roll(z, -1, 0) + roll(z, 1, 1) + roll(z, -1, 1) - 4 * z

    feed, kill = 0.035, 0.065
    reaction = u * v * v
    return (
        u + 0.16 * laplacian(u) - reaction + feed * (1 - u),
        v + 0.08 * laplacian(v) + reaction - (feed + kill) * v,
    )


def nbody(lib: Library, position: Array, mass: Array) -> Results:
    offset = position[None, :, :] - position[:, None, :]
    inverse = lib.rsqrt((offset * offset).sum(2) + 0.01)
    return ((offset * (mass * inverse * inverse * inverse)[:, :, None]).sum(1),)


def particles(lib: Library, position: Array, velocity: Array, gravity: Array) -> Results:
    dt = 1 / 64
    velocity = velocity + gravity * dt
    position = position + velocity * dt
    return lib.xp.clip(position, -1, 1), lib.xp.where(lib.xp.abs(position) > 1, -0.9 * velocity, velocity)
