"""The workloads of the Lua files here, each written once for all peers."""

from . import fused, gpt2, kindred, libraries, mlp, resnet, single, small

__all__ = ["fused", "gpt2", "kindred", "libraries", "mlp", "resnet", "single", "small"]
