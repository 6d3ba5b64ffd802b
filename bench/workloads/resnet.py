"""ResNet-18 as in examples/models/resnet.lua: channels last, with each batch norm folded into its convolution."""

from pathlib import Path

import numpy
from peers import Array, Call, Peer, Results

from .registry import load_arrays, load_weights, prepared

Layers = dict[str, tuple[Array, Array]]


def classify(peer: Peer, layers: Layers, images: Array) -> Results:
    x = peer.max_pool(peer.relu(peer.conv2d(images, *layers["conv1"], 2, 3)))
    for stage in range(1, 5):
        for index in range(2):
            block, stride = f"layer{stage}.{index}", 2 if stage > 1 and index == 0 else 1
            change = peer.relu(peer.conv2d(x, *layers[f"{block}.conv1"], stride, 1))
            change = peer.conv2d(change, *layers[f"{block}.conv2"], 1, 1)
            if stride > 1:
                x = peer.conv2d(x, *layers[f"{block}.downsample.0"], stride, 0)
            x = peer.relu(change + x)
    return (peer.linear(x.mean((1, 2)), *layers["fc"]),)


@prepared
def resnet(peer: Peer, folder: Path) -> Call:
    stored = load_weights(folder)
    layers = {"fc": (peer.upload_matrix(stored["fc.weight"].T), peer.upload(stored["fc.bias"]))}
    for name in [name.removesuffix(".weight") for name, array in stored.items() if array.ndim == 4]:
        norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
        scale = stored[f"{norm}.weight"] / numpy.sqrt(stored[f"{norm}.running_var"] + 1e-5)
        kernel = stored[f"{name}.weight"].transpose(2, 3, 1, 0) * scale
        bias = stored[f"{norm}.bias"] - stored[f"{norm}.running_mean"] * scale
        layers[name] = (peer.upload_kernel(kernel), peer.upload(bias))
    layers = {name: (peer.frozen(weight), peer.frozen(bias)) for name, (weight, bias) in layers.items()}
    images = peer.upload(load_arrays(folder, "input")[0])
    step = peer.compile(lambda images: classify(peer, layers, images))
    return lambda: step(images)
