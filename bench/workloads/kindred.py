"""The workloads of kindred.lua."""

from peers import Array, Peer, Results

from .registry import plain


@plain
def swish(peer: Peer, x: Array, scale: Array, shift: Array) -> Results:
    return (peer.silu(x * scale + shift),)


@plain
def waves(peer: Peer, x: Array, y: Array) -> Results:
    return (peer.xp.sin(x) * peer.xp.cos(y) + 0.5 * peer.xp.sin(x + 2 * y),)


@plain
def divergence(peer: Peer, p: Array, q: Array) -> Results:
    return ((p * peer.xp.log(p / q)).sum(),)


@plain
def gamma(peer: Peer, x: Array) -> Results:
    return (1.055 * (x / (1 + x)) ** 0.4167 - 0.055,)


@plain
def options(peer: Peer, price: Array, strike: Array, years: Array) -> Results:
    def normal_cdf(x: Array) -> Array:
        return 0.5 * (1 + peer.erf(x * 0.70710678))

    rate, volatility = 0.02, 0.3
    spread = volatility * peer.xp.sqrt(years)
    d = (peer.xp.log(price / strike) + (rate + volatility * volatility / 2) * years) / spread
    return (price * normal_cdf(d) - strike * peer.xp.exp(-rate * years) * normal_cdf(d - spread),)


@plain
def polar(peer: Peer, points: Array) -> Results:
    x, y = points[:, 0], points[:, 1]
    return (peer.xp.stack([peer.xp.sqrt(x * x + y * y), peer.xp.arctan2(y, x)], 1),)


@plain
def unit5(peer: Peer, x: Array) -> Results:
    return (x / peer.row_norms(x)[:, None],)


@plain
def softmax7(peer: Peer, x: Array) -> Results:
    return (peer.softmax(x),)


@plain
def distance16(peer: Peer, a: Array, b: Array) -> Results:
    return (peer.row_norms(a - b),)


@plain
def heat3d(peer: Peer, u: Array) -> Results:
    centre = u[1:-1, 1:-1, 1:-1]
    around = u[:-2, 1:-1, 1:-1] + u[2:, 1:-1, 1:-1] + u[1:-1, :-2, 1:-1] + u[1:-1, 2:, 1:-1]
    around = around + u[1:-1, 1:-1, :-2] + u[1:-1, 1:-1, 2:]
    return (centre + 0.1 * (around - 6 * centre),)


@plain
def standardise(peer: Peer, x: Array) -> Results:
    centred = x - x.mean(0)
    return (centred / peer.xp.sqrt((centred * centred).mean(0) + 1e-5),)


@plain
def logsumexp(peer: Peer, x: Array) -> Results:
    return (peer.logsumexp(x, 1),)
