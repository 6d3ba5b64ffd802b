"""The training step of models.lua. Each family has its own way to take gradients and to update in place."""

from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

from peers import Array, Call, Peer, Results

from .registry import load_arrays, prepared

RATE, BETA1, BETA2, EPSILON = 1e-4, 0.9, 0.999, 1e-8

Train = Callable[[Array, Array], Array]


def with_torch(peer: Peer, params: list[Array]) -> Train:
    torch, functional = peer.xp, peer.xp.nn.functional
    w1, b1, w2, b2 = leaves = [param.t().contiguous().requires_grad_() for param in params]
    optimizer = torch.optim.Adam(leaves, lr=RATE, fused=True)

    def loss_of(x: Array, labels: Array) -> Array:
        return functional.cross_entropy(functional.linear(functional.linear(x, w1, b1).relu(), w2, b2), labels)

    forward = peer.compile(loss_of)

    def train(x: Array, labels: Array) -> Array:
        optimizer.zero_grad()
        with torch.enable_grad():
            loss = forward(x, labels)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return train


def with_jax(peer: Peer, params: list[Array]) -> Train:
    import jax

    def loss_of(params: list[Array], x: Array, labels: Array) -> Array:
        w1, b1, w2, b2 = params
        scores = jax.nn.log_softmax(jax.nn.relu(x @ w1 + b1) @ w2 + b2)
        return -peer.xp.take_along_axis(scores, labels[:, None], 1).mean()

    @partial(jax.jit, donate_argnums=0)
    def update(state: Results, x: Array, labels: Array) -> Results:
        params, means, squares, step = state
        loss, gradients = jax.value_and_grad(loss_of)(params, x, labels)
        means = [BETA1 * m + (1 - BETA1) * g for m, g in zip(means, gradients)]
        squares = [BETA2 * v + (1 - BETA2) * g * g for v, g in zip(squares, gradients)]
        rate, unbias = RATE / (1 - BETA1**step), 1 / (1 - BETA2**step)
        params = [p - rate * m / (peer.xp.sqrt(v * unbias) + EPSILON) for p, m, v in zip(params, means, squares)]
        return (params, means, squares, step + 1), loss

    state = (params, [0 * p for p in params], [0 * p for p in params], peer.xp.float32(1))

    def train(x: Array, labels: Array) -> Array:
        nonlocal state
        state, loss = update(state, x, labels)
        return loss

    return train


def by_hand(peer: Peer, params: list[Array]) -> Train:
    xp, steps = peer.xp, count(1)
    w1, b1, w2, b2 = params
    means, squares = [0 * p for p in params], [0 * p for p in params]

    def train(x: Array, labels: Array) -> Array:
        hidden = xp.maximum(x @ w1 + b1, 0)
        errors, picked = peer.softmax(hidden @ w2 + b2), (xp.arange(len(x)), labels)
        loss = -xp.log(errors[picked]).mean()
        errors[picked] -= 1
        errors /= len(x)
        hidden_errors = (errors @ w2.T) * (hidden > 0)
        gradients = x.T @ hidden_errors, hidden_errors.sum(0), hidden.T @ errors, errors.sum(0)

        step = next(steps)
        for param, mean, square, gradient in zip(params, means, squares, gradients):
            mean += (1 - BETA1) * (gradient - mean)
            square += (1 - BETA2) * (gradient * gradient - square)
            param -= RATE / (1 - BETA1**step) * mean / (xp.sqrt(square / (1 - BETA2**step)) + EPSILON)
        return loss

    return train


@prepared
def mlp(peer: Peer, folder: Path) -> Call:
    images, labels, *params = load_arrays(folder, "input")
    batches = [(peer.upload(x), peer.upload(y)) for x, y in zip(images, labels)]
    trainer = {"torch": with_torch, "jax": with_jax}.get(peer.module, by_hand)
    train = trainer(peer, [peer.upload(param) for param in params])
    return lambda: ([train(*batch) for batch in batches][-1],)
