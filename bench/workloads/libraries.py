"""The workloads of libraries.lua."""

from pathlib import Path

from peers import Array, Call, Peer, Results

from .registry import load_arrays, plain, prepared


@plain
def matmul(peer: Peer, a: Array, b: Array) -> Results:
    return (a @ b,)


@plain
def rfft2(peer: Peer, x: Array) -> Results:
    return (peer.xp.fft.rfft2(x),)


@prepared
def conv(peer: Peer, folder: Path) -> Call:
    images, kernel = load_arrays(folder, "input")
    x, w = peer.upload(images), peer.upload_kernel(kernel)
    step = peer.compile(lambda x, w: (peer.conv2d(x, w, None, 1, 1),))
    return lambda: step(x, w)


@plain
def attention(peer: Peer, q: Array, k: Array, v: Array) -> Results:
    return (peer.attention(q, k, v, causal=True),)
