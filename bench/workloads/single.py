"""The workloads of single.lua."""

from peers import Array, Peer, Results

from .registry import plain


@plain
def layernorm(peer: Peer, x: Array, gamma: Array, beta: Array) -> Results:
    return (peer.layer_norm(x, gamma, beta),)


@plain
def colsum(peer: Peer, x: Array) -> Results:
    return (x.sum(0),)


@plain
def transposed(peer: Peer, a: Array, b: Array) -> Results:
    return (a + b.T,)


@plain
def cumsum(peer: Peer, x: Array) -> Results:
    return (x.cumsum(0),)


@plain
def gather(peer: Peer, x: Array, indices: Array) -> Results:
    return (peer.gather(x, indices),)


@plain
def scatter_add(peer: Peer, x: Array, indices: Array, values: Array) -> Results:
    return (peer.scatter_add(x, indices, values),)
