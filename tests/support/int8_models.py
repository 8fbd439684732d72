"""Quantised graphs in QDQ form, for the tests of the integer-only kernels and of boards."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from harness import Array, Const, Feeds, Input, ints, make_model, pick
from onnx import helper

INTEGER_KERNELS = {
    *("conv_i8", "depthwise_i8", "dense_i8", "max_pool_i8", "mean_pool_i8", "add_scaled_i8", "mul_scaled_i8"),
    *("softmax_i8", "lookup_8", "lookup_channels_8"),
    *("view", "transpose", "concat", "slice", "pad", "gather", "expand"),
}


@dataclass
class Quantized:
    stored: str
    real: str
    scale: float


class Builder:
    def __init__(self, rng: np.random.Generator, dtype: type = np.int8) -> None:
        self.rng = rng
        self.dtype = dtype
        self.nodes: list[onnx.NodeProto] = []
        self.operands: dict[str, Const | Input] = {}
        self.outputs: list[str] = []

    def model(self) -> tuple[onnx.ModelProto, Feeds]:
        return make_model(self.nodes, self.operands, self.outputs)

    def between(self, least: int, most: int) -> int:
        return int(self.rng.integers(least, most + 1))

    def integers(self, shape: Sequence[int]) -> Array:
        return (self.rng.integers(0, 256, shape) - (128 if self.dtype == np.int8 else 0)).astype(self.dtype)

    def constant(self, array: Any) -> str:
        name = f"c{len(self.operands)}"
        self.operands[name] = Const(np.asarray(array))
        return name

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def encoding(self, scale: float) -> tuple[str, str]:
        zero_point = self.between(-40, 40) + (128 if self.dtype == np.uint8 else 0)
        return self.constant(np.float32(scale)), self.constant(self.dtype(zero_point))

    def input(self, shape: Sequence[int], dynamic: Sequence[int] = ()) -> Quantized:
        name = f"x{len(self.operands)}"
        self.operands[name] = Input(self.integers(shape), dynamic)
        scale = float(self.rng.uniform(0.01, 0.04))
        return Quantized(name, self.node("DequantizeLinear", name, *self.encoding(scale)), scale)

    def quantize(self, real: str, scale: float | None = None) -> Quantized:
        scale = scale or float(self.rng.uniform(0.02, 0.05))
        encoding = self.encoding(scale)
        stored = self.node("QuantizeLinear", real, *encoding)
        return Quantized(stored, self.node("DequantizeLinear", stored, *encoding), scale)

    def output(self, real: str, scale: float | None = None) -> None:
        self.outputs.append(self.quantize(real, scale).stored)

    def any_clamp(self, real: str) -> str:
        bounds = self.constant(np.float32(-0.7)), self.constant(np.float32(2))
        return str(pick(self.rng, real, self.node("Relu", real), self.node("Clip", real, *bounds)))

    def weights(self, x: Quantized, shape: Sequence[int], symmetric: bool = True) -> tuple[str, str]:
        """Weights with their outputs first, and biases, scaled so that results have about the size of inputs."""
        outputs = shape[0]
        scales = self.rng.uniform(0.5, 1, pick(self.rng, (), (outputs,))) / 90 / np.sqrt(np.prod(shape[1:]))
        middle = np.full(scales.shape, 128 if self.dtype == np.uint8 else 0)
        zero_points = (middle if symmetric else middle + self.rng.integers(-20, 20, scales.shape)).astype(self.dtype)
        operands = [self.integers(shape), scales.astype(np.float32), zero_points]
        bias_scales = np.broadcast_to(scales * x.scale, outputs).astype(np.float32)
        biases = [(self.rng.uniform(-1, 1, outputs) / bias_scales).astype(np.int32), bias_scales]
        return (
            self.node("DequantizeLinear", *map(self.constant, operands), axis=0),
            self.node("DequantizeLinear", *map(self.constant, biases), axis=0),
        )

    def conv(self, x: Quantized, shape: Sequence[int], symmetric: bool = True, **attributes: Any) -> str:
        return self.node("Conv", x.real, *self.weights(x, shape, symmetric), **attributes)

    def dense(self, x: Quantized, depth: int, outputs: int, symmetric: bool = True) -> str:
        return self.node("Gemm", x.real, *self.weights(x, [outputs, depth], symmetric), transB=1)

    def window(self, axes: int) -> dict[str, list[int]]:
        def some(least: int, most: int, count: int = axes) -> list[int]:
            return [self.between(least, most) for _ in range(count)]

        return {"strides": some(1, 2), "dilations": some(1, 2), "pads": some(0, 2, 2 * axes)}


def add_products(b: Builder) -> None:
    """Every remainder of the depth that a microkernel's loops tell apart, with few and with many rows."""
    for depth in [*range(1, 38, 2), 4, 16, 32, 48, 64, 80, 96, 150]:
        for rows in (b.between(1, 2), b.between(3, 9)):
            outputs = pick(b.rng, 1, 2, 3, 4, 5, 8, 11, 67)
            b.output(b.any_clamp(b.dense(b.input([rows, depth]), depth, outputs, symmetric=depth % 7 != 0)))
    # A result so much finer than the sums that the multiplier exceeds a quarter.
    b.output(b.dense(b.input([5, 1]), 1, 6), 1e-4)


def add_convolutions(b: Builder, dynamic: Sequence[int] = ()) -> None:
    for trial in range(24):
        axes = 1 if trial % 6 == 0 else 2
        groups = pick(b.rng, 1, 1, 2, 3)
        channels, outputs = b.between(1, 7), groups * b.between(1, 6)
        if trial % 2:
            groups = outputs = pick(b.rng, 2, 7, 8, 12, 17, 40, 70)
            channels = 1
        x = b.input([b.between(1, 2), groups * channels, *(b.between(5, 9) for _ in range(axes))], dynamic)
        kernel = [pick(b.rng, 1, 2, 3, 3) for _ in range(axes)]
        b.output(b.any_clamp(b.conv(x, [outputs, channels, *kernel], trial % 5 != 0, group=groups, **b.window(axes))))


def add_others(b: Builder, dynamic: Sequence[int] = ()) -> None:
    def image(channels: int = 5) -> Quantized:
        return b.input([2, channels, 6, 7], dynamic)

    for op in ("Add", "Sub", "Mul"):
        for shape in ([2, 5, 6, 7], [2, 5, 1, 1], [7]):
            b.output(b.any_clamp(b.node(op, image().real, b.input(shape).real)))
    window = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 0, 1, 1]}
    b.output(b.node("MaxPool", image().real, **window))
    for counts_padding in (0, 1):
        b.output(b.node("AveragePool", image(3).real, count_include_pad=counts_padding, **window))
    b.output(b.node("GlobalAveragePool", image(70).real), 0.004)
    b.output(b.node("ReduceMean", image().real, b.constant(ints(3)), keepdims=0))
    b.output(b.node("Softmax", b.input([3, 11]).real), 1 / 256)
    b.output(b.node("Softmax", image().real, axis=1), 1 / 256)
    for op in ("Sigmoid", "Tanh", "HardSwish", "LeakyRelu", "Relu"):
        b.output(b.node(op, image().real))
    x = image().real
    b.output(b.node("Mul", x, b.node("Sigmoid", b.node("Add", x, b.constant(np.float32(0.5))))))
    b.output(b.node("Concat", image().real, image(2).real, axis=1))
    b.output(b.node("Pad", image().real, b.constant(ints(0, 0, 1, 2, 0, 0, 2, 1))))
    b.output(
        b.node("Slice", b.node("Transpose", image().real, perm=[0, 2, 3, 1]), *map(b.constant, ints([1], [4], [2])))
    )


def small_network(rng: np.random.Generator, classes: int = 4) -> tuple[onnx.ModelProto, Feeds]:
    """A residual classifier whose layers can overwrite their inputs. It fits 16 KiB of RAM."""
    b = Builder(rng)
    same = {"pads": [1, 1, 1, 1]}
    first = b.quantize(b.node("Relu", b.conv(b.input([1, 1, 20, 20]), [8, 1, 3, 3], **same)))
    x = b.quantize(b.node("Relu", b.conv(first, [8, 1, 3, 3], group=8, **same)))
    x = b.quantize(b.conv(x, [8, 8, 3, 3], **same))
    x = b.quantize(b.node("Relu", b.node("Add", first.real, x.real)))
    x = b.quantize(b.conv(x, [12, 8, 3, 3], strides=[2, 2], **same))
    x = b.quantize(b.conv(x, [12, 1, 3, 3], group=12, strides=[2, 2], **same))
    x = b.quantize(b.conv(x, [6, 12, 1, 1]))
    x = b.quantize(b.node("Flatten", x.real), x.scale)
    x = b.quantize(b.dense(x, 150, classes))
    b.outputs.append(x.stored)
    b.output(b.node("Softmax", x.real), 1 / 256)
    return b.model()
