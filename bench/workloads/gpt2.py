"""GPT-2's greedy decoding, as in models.lua: one function for a token, over a key-value cache of fixed size."""

import json
from pathlib import Path

import numpy
from peers import Array, Call, Peer, Results

from .registry import load_arrays, load_weights, prepared

TOKENS = 16

Weights = dict[str, Array]


def decode(peer: Peer, caches: list[Array], weights: Weights, token: Array, position: Array) -> Results:
    """The token and the position have shape [1]. There are two caches a layer, each [1, heads, TOKENS, size]."""

    def linear(x: Array, name: str) -> Array:
        return peer.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def normalise(x: Array, name: str) -> Array:
        return peer.layer_norm(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    x = weights["wte.weight"][token] + weights["wpe.weight"][position]
    visible, written = weights["visible"][position], []
    for layer, (keys, values) in enumerate(zip(caches[::2], caches[1::2])):
        parts = linear(normalise(x, f"h.{layer}.ln_1"), f"h.{layer}.attn.c_attn").reshape(3, 1, keys.shape[1], 1, -1)
        written += [peer.write_row(keys, position, parts[1]), peer.write_row(values, position, parts[2])]
        mixed = peer.attention(parts[0], written[-2], written[-1], mask=visible)
        x = x + linear(mixed.reshape(1, -1), f"h.{layer}.attn.c_proj")
        hidden = peer.gelu(linear(normalise(x, f"h.{layer}.ln_2"), f"h.{layer}.mlp.c_fc"))
        x = x + linear(hidden, f"h.{layer}.mlp.c_proj")
    logits = peer.linear(normalise(x, "ln_f"), weights["output"], None)
    return written, logits[0], logits.argmax(1)


@prepared
def gpt2(peer: Peer, folder: Path) -> Call:
    config, stored = json.loads((folder / "config.json").read_text()), load_weights(folder)
    stored |= {"output": stored["wte.weight"].T, "visible": numpy.tri(TOKENS, dtype=bool)}
    weights = {
        name: (peer.upload_matrix if name == "output" or ".c_" in name and array.ndim == 2 else peer.upload)(array)
        for name, array in stored.items()
    }
    shape = (1, config["n_head"], TOKENS, config["n_embd"] // config["n_head"])
    caches = [peer.upload(numpy.zeros(shape, numpy.float32)) for _ in range(2 * config["n_layer"])]
    first = peer.upload(load_arrays(folder, "input")[0])
    positions = [peer.upload(numpy.array([position])) for position in range(TOKENS)]
    step = peer.compile(lambda *arguments: decode(peer, *arguments), donates_first=True)

    def generate() -> Results:
        nonlocal caches
        token = first
        for position in positions:
            caches, logits, token = step(caches, weights, token, position)
            token.item()
        return (logits,)

    return generate
