"""Seeded stacks of convolutions, pools and residuals."""

import numpy as np
from harness import Input, pick
from int8_models import Builder, Quantized


class Network:
    """A random stack of layers over one image, in float32 or in int8."""

    def __init__(self, rng, quantized, shape):
        self.b = Builder(rng)
        self.quantized = quantized
        self.shape = list(shape)
        if quantized:
            self.x = self.b.input(shape)
        else:
            self.b.operands["x"] = Input(rng.standard_normal(shape, np.float32))
            self.x = Quantized("x", "x", 0)

    def finish(self, real):
        self.x = self.b.quantize(real) if self.quantized else Quantized(real, real, 0)

    def floats(self, *shape):
        return self.b.constant((self.b.rng.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))).astype(np.float32))

    def window(self, keeps_size):
        axes = len(self.shape) - 2
        kernel = [pick(self.b.rng, 1, 3, 3, 5) if keeps_size else self.b.between(1, 4) for _ in range(axes)]
        dilations = [pick(self.b.rng, 1, 1, 2) for _ in kernel]
        spans = [(size - 1) * dilation + 1 for size, dilation in zip(kernel, dilations, strict=True)]
        if keeps_size or min(self.shape[2:]) < 12:
            before = [span // 2 for span in spans]
            strides, after = [1] * axes, [span - 1 - pad for span, pad in zip(spans, before, strict=True)]
        else:
            strides = [pick(self.b.rng, 1, 1, 2, 3) for _ in kernel]
            before, after = ([self.b.between(0, size - 1) for size in kernel] for _ in range(2))
        for axis, span in enumerate(spans):
            self.shape[2 + axis] = (self.shape[2 + axis] + before[axis] + after[axis] - span) // strides[axis] + 1
        return {"kernel_shape": kernel, "dilations": dilations, "strides": strides, "pads": before + after}

    def conv(self, outputs, groups=1, keeps_size=False, **window):
        window = window or self.window(keeps_size)
        shape = [outputs, self.shape[1] // groups, *window["kernel_shape"]]
        weights = self.b.weights(self.x, shape) if self.quantized else (self.floats(*shape), self.floats(outputs))
        self.shape[1] = outputs
        self.finish(self.b.any_clamp(self.b.node("Conv", self.x.real, *weights, group=groups, **window)))

    def pointwise(self, outputs):
        self.conv(outputs, kernel_shape=[1] * (len(self.shape) - 2))

    def bottleneck(self, keeps_size=False):
        channels, wide = self.shape[1], pick(self.b.rng, 24, 37, 48)
        self.pointwise(wide)
        self.conv(wide, wide, keeps_size)
        self.pointwise(channels)

    def residual(self):
        skipped = self.x
        self.bottleneck(keeps_size=True)
        self.finish(self.b.node("Add", self.x.real, skipped.real))

    def pool(self):
        window = self.window(keeps_size=False)
        if min(window["dilations"]) == max(window["dilations"]) == 1 and self.b.between(0, 1):
            self.finish(self.b.node("AveragePool", self.x.real, count_include_pad=self.b.between(0, 1), **window))
        else:
            self.finish(self.b.node("MaxPool", self.x.real, **window))

    def concat(self):
        skipped, channels = self.x, self.shape[1]
        self.conv(5, keeps_size=True)
        self.shape[1] += channels
        self.finish(self.b.node("Concat", self.x.real, skipped.real, axis=1))

    def resize(self):
        scales = self.b.constant(np.float32([1, 1, *[2] * (len(self.shape) - 2)]))
        self.shape[2:] = [2 * size for size in self.shape[2:]]
        self.finish(self.b.node("Resize", self.x.real, "", scales, mode=pick(self.b.rng, "nearest", "linear")))

    def transposed(self):
        axes, size, pad = len(self.shape) - 2, self.b.between(2, 4), self.b.between(0, 1)
        weights = self.floats(self.shape[1], 6, *[size] * axes)
        self.shape[1:] = [6, *((length - 1) * 2 + size - 2 * pad for length in self.shape[2:])]
        self.finish(self.b.node("ConvTranspose", self.x.real, weights, strides=[2] * axes, pads=[pad] * 2 * axes))

    def excite(self):
        self.pointwise(64)
        gate = self.b.node("Sigmoid", self.b.node("GlobalAveragePool", self.x.real))
        self.finish(self.b.node("Mul", self.x.real, gate))
        self.pointwise(4)

    def output(self):
        self.b.outputs.append(self.x.stored)
