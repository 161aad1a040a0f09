#!/usr/bin/env python3
"""Prints a U-Net, a ResNet-50 or a vision transformer as a Relax module of fused, unscheduled TensorIR.

    bench/networks.py unet -o unet.tir --weights unet.npz
    tir2cl bench unet.tir -O3

The first parameter of `main` is an image, and the rest are weights. Batch norms are taken as folded into the
convolutions, as they are in an exported model. It needs TVM.
"""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from tvm import relax
from tvm.relax import op

Expr = Any
# Relax renamed these in TVM 0.26.
Tensor = getattr(relax, "TensorStructInfo", None) or relax.TensorType


def shape_of(x: Expr) -> list[int]:
    return [int(extent) for extent in (getattr(x, "struct_info", None) or x.ty).shape]


class Network:
    """Emits layers, and makes a parameter for each weight that they need."""

    def __init__(self) -> None:
        self.builder = relax.BlockBuilder()
        self.weights: list[tuple[Expr, float, float]] = []
        """Each with the range of values that keeps the activations near 1."""

    def emit(self, value: Expr) -> Expr:
        return self.builder.emit(value)

    def reshape(self, x: Expr, shape: list[int]) -> Expr:
        return self.emit(op.reshape(self.emit(x), shape))

    def weight(self, shape: list[int], spread: float, middle: float = 0) -> Expr:
        variable = relax.Var(f"w{len(self.weights) + 1}", Tensor(shape, "float32"))
        self.weights.append((variable, middle - spread, middle + spread))
        return variable

    def convolve(self, x: Expr, channels: int, size: int, stride: int = 1, gain: float = 6) -> Expr:
        inputs = shape_of(x)[1]
        filters = self.weight([channels, inputs, size, size], math.sqrt(gain / (inputs * size * size)))
        total = self.emit(op.nn.conv2d(x, filters, strides=stride, padding=size // 2 * (size % 2)))
        return self.emit(total + op.reshape(self.weight([channels], 0.1), [1, channels, 1, 1]))

    def convolve_relu(self, x: Expr, channels: int, size: int, stride: int = 1) -> Expr:
        return self.emit(op.nn.relu(self.convolve(x, channels, size, stride)))

    def dense(self, x: Expr, outputs: int) -> Expr:
        inputs = shape_of(x)[-1]
        return self.emit(
            op.matmul(x, self.weight([inputs, outputs], math.sqrt(3 / inputs))) + self.weight([outputs], 0.1)
        )

    def layer_norm(self, x: Expr) -> Expr:
        width = shape_of(x)[-1]
        return self.emit(op.nn.layer_norm(x, self.weight([width], 0.2, 1), self.weight([width], 0.1), axes=-1))


def unet(net: Network, x: Expr, width: int, depth: int) -> Expr:
    """Half of the way up is by transposed convolutions, and half by resizing, as both are common."""
    skipped = []
    for level in range(depth):
        x = net.convolve_relu(net.convolve_relu(x, width << level, 3), width << level, 3)
        skipped.append(x)
        x = net.emit(op.nn.max_pool2d(x, pool_size=2, strides=2))
    x = net.convolve_relu(net.convolve_relu(x, width << depth, 3), width << depth, 3)
    for level in reversed(range(depth)):
        channels = width << level
        if level % 2:
            filters = net.weight([2 * channels, channels, 2, 2], math.sqrt(1.5 / channels))
            x = net.emit(op.nn.conv2d_transpose(x, filters, strides=2))
        else:
            x = net.emit(op.image.resize2d(x, shape_of(skipped[level])[2:], method="linear"))
            x = net.convolve(x, channels, 1, gain=3)
        x = net.emit(op.concat([skipped[level], x], axis=1))
        x = net.convolve_relu(net.convolve_relu(x, channels, 3), channels, 3)
    return net.emit(op.sigmoid(net.convolve(x, 2, 1, gain=3)))


def resnet50(net: Network, x: Expr, width: int, depth: int) -> Expr:
    """`depth` is the most bottleneck blocks in each of its four stages."""
    x = net.emit(op.nn.max_pool2d(net.convolve_relu(x, width, 7, 2), pool_size=3, strides=2, padding=1))
    for stage, blocks in enumerate([3, 4, 6, 3]):
        channels = width << stage
        for block in range(min(blocks, depth)):
            stride = 2 if stage > 0 and block == 0 else 1
            inner = net.convolve_relu(net.convolve_relu(x, channels, 1), channels, 3, stride)
            inner = net.convolve(inner, 4 * channels, 1, gain=0.5)
            x = net.emit(op.nn.relu(inner + (x if block else net.convolve(x, 4 * channels, 1, stride, gain=3))))
    return net.dense(net.reshape(op.mean(x, axis=[2, 3], keepdims=True), [1, -1]), 1000)


def vit(net: Network, x: Expr, width: int, depth: int) -> Expr:
    """It has patches of 16 x 16, a class token and heads of 64, so an image of 224 gives 197 tokens."""
    x = net.emit(op.permute_dims(net.reshape(net.convolve(x, width, 16, 16, gain=3), [1, width, -1]), [0, 2, 1]))
    x = net.emit(op.concat([net.weight([1, 1, width], 0.5), x], axis=1))
    tokens = shape_of(x)[1]
    x = net.emit(x + net.weight([1, tokens, width], 0.5))

    def heads(normal: Expr, order: list[int]) -> Expr:
        return net.emit(op.permute_dims(net.reshape(net.dense(normal, width), [1, tokens, -1, 64]), order))

    for _ in range(depth):
        normal = net.layer_norm(x)
        scores = op.matmul(heads(normal, [0, 2, 1, 3]), heads(normal, [0, 2, 3, 1])) * relax.const(0.125, "float32")
        mixed = op.matmul(op.nn.softmax(scores), heads(normal, [0, 2, 1, 3]))
        x = net.emit(x + net.dense(net.reshape(op.permute_dims(mixed, [0, 2, 1, 3]), [1, tokens, -1]), width))
        x = net.emit(x + net.dense(net.emit(op.nn.gelu(net.dense(net.layer_norm(x), 4 * width))), width))
    return net.dense(net.reshape(op.strided_slice(net.layer_norm(x), [1], [0], [1]), [1, width]), 1000)


Layers = Callable[[Network, Expr, int, int], Expr]
# The image's side, the width and the depth: at full size, and small enough for a processor.
NETWORKS: dict[str, tuple[Layers, tuple[int, int, int], tuple[int, int, int]]] = {
    "unet": (unet, (256, 32, 4), (32, 4, 2)),
    "resnet50": (resnet50, (224, 64, 6), (64, 4, 2)),
    "vit": (vit, (224, 384, 12), (64, 128, 2)),
}


def build(name: str, is_small: bool = False) -> tuple[Any, Network]:
    layers, full, small = NETWORKS[name]
    side, width, depth = small if is_small else full
    net, image = Network(), relax.Var("x", Tensor((1, 3, side, side), "float32"))
    with net.builder.function("main", attrs={"num_input": 1}):
        with net.builder.dataflow():
            output = net.builder.emit_output(layers(net, image, width, depth))
        net.builder.emit_func_output(output, params=[image, *(variable for variable, _, _ in net.weights)])
    module, transform = net.builder.get(), relax.transform
    for step in transform.LegalizeOps, transform.AnnotateTIROpPattern, transform.FuseOps, transform.FuseTIR:
        module = step()(module)
    return transform.DeadCodeElimination()(module), net


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("network", choices=NETWORKS)
    parser.add_argument("-o", "--output", type=Path, required=True, help="where the module's text goes")
    parser.add_argument("--weights", type=Path, help="also write seeded weights to this .npz file")
    parser.add_argument("--small", action="store_true", help="the same layers at a size that suits a processor")
    args = parser.parse_args()
    module, net = build(args.network, args.small)
    args.output.write_text(module.script() + "\n")
    if args.weights:
        random = np.random.default_rng(0)
        arrays: dict[str, Any] = {
            f"w{i}": random.uniform(low, high, shape_of(variable)).astype(np.float32)
            for i, (variable, low, high) in enumerate(net.weights, 1)
        }
        np.savez(args.weights, **arrays)


if __name__ == "__main__":
    main()
