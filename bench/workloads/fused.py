"""The workloads of fused.lua."""

from peers import Array, Peer, Results

from .registry import plain


@plain
def chain(peer: Peer, a: Array, b: Array) -> Results:
    return (0.5 * a * (1 + peer.xp.tanh(0.79788456 * (a + 0.044715 * a * a * a))) + b,)


@plain
def sumsq(peer: Peer, a: Array, b: Array) -> Results:
    difference = a - b
    return ((difference * difference).sum(),)


@plain
def softmax(peer: Peer, x: Array) -> Results:
    return (peer.softmax(x),)


@plain
def grayscott(peer: Peer, u: Array, v: Array) -> Results:
    def laplacian(z: Array) -> Array:
        roll = peer.xp.roll
        return roll(z, 1, 0) + roll(z, -1, 0) + roll(z, 1, 1) + roll(z, -1, 1) - 4 * z

    feed, kill = 0.035, 0.065
    reaction = u * v * v
    return (
        u + 0.16 * laplacian(u) - reaction + feed * (1 - u),
        v + 0.08 * laplacian(v) + reaction - (feed + kill) * v,
    )


@plain
def nbody(peer: Peer, position: Array, mass: Array) -> Results:
    offset = position[None, :, :] - position[:, None, :]
    inverse = peer.rsqrt((offset * offset).sum(2) + 0.01)
    return ((offset * (mass * inverse * inverse * inverse)[:, :, None]).sum(1),)


@plain
def particles(peer: Peer, position: Array, velocity: Array, gravity: Array) -> Results:
    dt = 1 / 64
    velocity = velocity + gravity * dt
    position = position + velocity * dt
    return peer.xp.clip(position, -1, 1), peer.xp.where(peer.xp.abs(position) > 1, -0.9 * velocity, velocity)
