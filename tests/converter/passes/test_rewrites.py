"""Seeded random graphs have NaN and infinities where NumPy has them, with the converter's passes on and off.

MOTE_RANDOM_GRAPHS sets how many graphs of each type are tried.
"""

import math
import os

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from special_values import Model, assert_everywhere, kinds, type_name

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SPECIALS = [np.nan, np.inf, -np.inf, 0, 0, -0.0]
erf = np.vectorize(math.erf, otypes=[np.float64])


def windows(x, size, stride, pad, fill):
    padded = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)], constant_values=fill)
    return sliding_window_view(padded, (size, size), (2, 3))[:, :, ::stride, ::stride]


# Products are spelt out, since a BLAS may skip zeros.
def matmul(a, b):
    return (a[..., :, :, None] * b[..., None, :, :]).sum(-2)


def conv(x, w, b=None, *, group, strides, pads):
    taps = windows(x, w.shape[2], strides[0], pads[0], 0)
    taps = taps.reshape(len(x), group, 1, -1, *taps.shape[2:])
    y = (taps * w.reshape(group, -1, w.shape[1], 1, 1, *w.shape[2:])).sum((3, 6, 7))
    return y.reshape(len(x), -1, *y.shape[3:]) + (0 if b is None else b[:, None, None])


def conv_transpose(x, w, *, strides):
    y = (x[:, :, None, :, None, :, None] * w[:, :, None, :, None, :]).sum(1)
    return y.reshape(len(x), -1, x.shape[2] * strides[0], x.shape[3] * strides[1])


def batch_norm(x, scale, bias, mean, variance):
    scale, bias, mean, variance = (v[:, None, None] for v in (scale, bias, mean, variance))
    return (x - mean) / np.sqrt(variance + 1e-5) * scale + bias


def softmax(x, axis):
    e = np.exp(x - x.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)


def pool(function, fill):
    return lambda x, kernel_shape, pads, **_: function(windows(x, kernel_shape[0], 1, pads[0], fill), (4, 5))


def reduction(function):
    return lambda x, axes: function(x, tuple(axes), keepdims=True)


FORMULAS = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Max": np.maximum,
    "Min": np.minimum,
    "Pow": np.power,
    "Neg": np.negative,
    "Abs": np.abs,
    "Exp": np.exp,
    "Sqrt": np.sqrt,
    "Tanh": np.tanh,
    "Erf": erf,
    "Relu": lambda x: np.maximum(x, 0),
    "Clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "HardSigmoid": lambda x, alpha=0.2: np.clip(x * alpha + 0.5, 0, 1),
    "LeakyRelu": lambda x: np.where(x < 0, x * 0.01, x),
    "IsNaN": np.isnan,
    "Where": np.where,
    "Transpose": lambda x, perm: x.transpose(perm),
    "Concat": lambda *pieces, axis: np.concatenate(pieces, axis),
    "Pad": lambda x, pads: np.pad(x, list(zip(pads[:4], pads[4:], strict=True))),
    "MatMul": matmul,
    "Conv": conv,
    "ConvTranspose": conv_transpose,
    "BatchNormalization": batch_norm,
    "Softmax": softmax,
    "MaxPool": pool(np.max, -np.inf),
    "AveragePool": pool(np.mean, 0),
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdims=True),
    "ReduceSum": reduction(np.sum),
    "ReduceMean": reduction(np.mean),
    "ReduceMax": reduction(np.max),
    "ReduceMin": reduction(np.min),
}
EXACT = "Max Min Neg Abs Relu Clip IsNaN Where Transpose Concat Pad MaxPool ReduceMax ReduceMin".split()
TWINS = 8


class RandomGraph:
    """Builds a graph of rank-4 tensors and evaluates it as it goes.

    Finite values may differ by rounding, which can decide whether infinity times a sum is NaN. So each tensor also has
    twins, computed with noise of that size, and only elements on which all the twins agree are compared.
    """

    def __init__(self, seed, dtype):
        self.random = np.random.default_rng(seed)
        self.dtype = dtype
        self.model = Model()
        self.twins = {}
        self.made = []

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def shape(self, x):
        return self.twins[x][0].shape

    def data(self, shape, chance):
        x = self.random.normal(size=shape)
        while self.random.random() < chance:
            x[tuple(self.random.integers(size) for size in shape)] = self.pick(*SPECIALS)
        return x.astype(self.dtype)

    def leaf(self, add, array):
        name = add(array)
        self.twins[name] = [array.astype(np.float64) if array.dtype.kind == "f" else array] * TWINS
        return name

    def weights(self, *shape):
        return self.leaf(self.model.constant, self.data(shape, 0.25))

    def number(self, value):
        return self.leaf(self.model.constant, np.array(value, self.dtype))

    def integers(self, *values):
        return self.leaf(self.model.constant, np.int64(values))

    def op(self, op, *inputs, **attributes):
        name = self.model.node(op, *inputs, **attributes)
        self.twins[name] = []
        for twin in range(TWINS):
            y = FORMULAS[op](*(self.twins[x][twin] for x in inputs), **attributes)
            if twin and op not in EXACT:
                # The largest errors come from cancellation, so they do not shrink with the result.
                size = np.where(y == 0, op in ("Sub", "Add"), np.abs(y) + 1)
                noise = self.random.uniform(-4, 4, y.shape) * np.finfo(self.dtype).eps * size
                y = np.where(np.isfinite(y), y + noise * (self.random.random(y.shape) < 0.7), y)
            self.twins[name].append(y if y.dtype == bool else y.astype(self.dtype).astype(np.float64))
        return name

    def activation(self, x):
        if self.random.random() < 0.2:
            return self.op("Clip", x, self.number(self.pick(0, -1, -np.inf)), self.number(self.pick(6, 1, np.inf)))
        return self.op(self.pick("Relu", "Relu", "Neg", "Abs", "Tanh", "Sigmoid", "HardSigmoid", "LeakyRelu"), x)

    def arithmetic(self, x):
        _, channels, _, width = self.shape(x)
        other = self.pick(
            lambda: self.number(self.pick(0.5, 3, 1, -1, -2, *SPECIALS)),
            lambda: self.weights(1, channels, 1, 1),
            lambda: self.weights(width),
            lambda: self.pick(x, *(name for name in self.made if self.shape(name) == self.shape(x))),
        )()
        op = self.pick("Add", "Add", "Mul", "Mul", "Sub", "Div", "Max", "Min")
        return self.op(op, *self.pick((x, other), (x, other), (other, x)))

    def convolution(self, x):
        channels, size = self.shape(x)[1], self.pick(1, 3, 3)
        group, outputs = self.pick((1, self.pick(1, 3, 8, 13, 16)), (1, channels), (channels, channels))
        pad = size // 2
        if size == 3 and self.random.random() < 0.2:
            x, pad = self.op("Pad", x, self.integers(0, 0, 1, 1, 0, 0, 1, 1)), 0
        weights = [self.weights(outputs, channels // group, size, size), self.weights(outputs)][: self.pick(1, 2)]
        return self.op("Conv", x, *weights, group=group, strides=[self.pick(1, 1, 2)] * 2, pads=[pad] * 4)

    def upsampling(self, x):
        return self.op("ConvTranspose", x, self.weights(self.shape(x)[1], 3, 2, 2), strides=[2, 2])

    def product(self, x):
        if self.random.random() < 0.3:
            return self.op("MatMul", x, self.op("Transpose", x, perm=[0, 1, 3, 2]))
        return self.op("MatMul", x, self.weights(self.shape(x)[3], self.pick(1, 5, 9)))

    def normalisation(self, x):
        channels = self.shape(x)[1]
        variance = self.leaf(self.model.constant, np.abs(self.data((channels,), 0.2)))
        return self.op("BatchNormalization", x, *(self.weights(channels) for _ in range(3)), variance)

    def pooling(self, x):
        op, attributes = self.pick(("MaxPool", {}), ("AveragePool", {"count_include_pad": 1}))
        return self.op(op, x, kernel_shape=[3, 3], pads=[1] * 4, **attributes)

    def movement(self, x):
        if self.random.random() < 0.3:
            return self.op("Concat", x, self.activation(x), axis=self.pick(1, 3))
        return self.op("Transpose", x, perm=self.pick([0, 2, 3, 1], [0, 3, 1, 2], [0, 1, 3, 2]))

    def gate(self, x):
        op = self.pick("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "GlobalAveragePool")
        axes = [] if op == "GlobalAveragePool" else [self.integers(*self.pick([1], [3], [2, 3]))]
        return self.op(self.pick("Mul", "Add"), x, self.op(op, x, *axes))

    def repair(self, x):
        return self.op("Where", self.op("IsNaN", x), self.number(0.5), x)

    # The rest are patterns that exporters write and passes recognise.

    def gelu(self, x):
        op, number = self.op, self.number
        if self.random.random() < 0.5:
            curve = op("Erf", op("Div", x, number(math.sqrt(2))))
        else:
            cube = op("Pow", x, number(3)) if self.random.random() < 0.5 else op("Mul", op("Mul", x, x), x)
            curve = op(
                "Tanh", op("Mul", op("Add", x, op("Mul", cube, number(0.044715))), number(math.sqrt(2 / math.pi)))
            )
        if self.random.random() < 0.5:
            return op("Mul", op("Mul", x, op("Add", curve, number(1))), number(0.5))
        return op("Mul", op("Mul", x, number(0.5)), op("Add", curve, number(1)))

    def swish(self, x):
        op, number = self.op, self.number
        return self.pick(
            lambda: op("Mul", x, op("Sigmoid", x)),
            lambda: op("Mul", x, op("HardSigmoid", x, alpha=1 / 6)),
            lambda: op("Div", op("Mul", x, op("Clip", op("Add", x, number(3)), number(0), number(6))), number(6)),
        )()

    def layer_norm(self, x):
        op, last, width = self.op, self.integers(-1), self.shape(x)[3]
        centred = op("Sub", x, op("ReduceMean", x, last))
        variance = op("ReduceMean", op("Pow", centred, self.number(2)), last)
        y = op("Div", centred, op("Sqrt", op("Add", variance, self.number(0.01))))
        return op("Add", op("Mul", y, self.weights(width)), self.weights(width))

    def attention(self, x):
        if self.random.random() < 0.5:
            return self.op("Softmax", x, axis=self.pick(1, -1))
        e = self.op("Exp", self.op("Sub", x, self.op("ReduceMax", x, self.integers(-1))))
        return self.op("Div", e, self.op("ReduceSum", e, self.integers(-1)))

    def build(self):
        shape = (self.pick(1, 1, 2), self.pick(1, 3, 8, 16), self.pick(5, 8, 12), self.pick(6, 9, 13))
        x = self.leaf(self.model.input, self.data(shape, 0.75))
        layers = [self.convolution, self.convolution, self.convolution, self.product, self.upsampling, self.movement]
        followers = [self.arithmetic] * 5 + [self.activation] * 3 + [self.normalisation] * 2
        followers += [
            self.pooling,
            self.movement,
            self.gate,
            self.repair,
            self.gelu,
            self.swish,
            self.layer_norm,
            self.attention,
        ]
        for _ in range(self.pick(1, 2, 2, 3)):
            for step in [self.pick(*layers), *(self.pick(*followers) for _ in range(self.pick(0, 1, 2, 3, 4)))]:
                if self.twins[x][0].size < 6000:
                    self.made.append(x := step(x))
        for name in sorted({x, self.pick(x, x, *self.made)}):
            self.model.output(name)


@pytest.mark.parametrize("dtype", [np.float32, np.float16], ids=type_name)
def test_special_values_stay_in_place(dtype):
    count = int(os.environ.get("MOTE_RANDOM_GRAPHS", "80"))
    mixed = 0
    failures = []
    for seed in range(count):
        graph = RandomGraph(seed, dtype)
        graph.build()
        for flags in ([], ["--disable-pass", "all"]):
            try:
                for name, found in graph.model.run(*flags).items():
                    twins = np.stack(graph.twins[name])
                    settled = (kinds(twins) == kinds(twins[0])).all(0)
                    assert_everywhere(~settled | (kinds(found) == kinds(twins[0])), name, found, twins[0])
                    finite = settled & (kinds(found) == 0)
                    scale = np.abs(twins[0][finite]).mean() if finite.any() else 0
                    allowed = 30 * np.ptp(twins, axis=0) + 100 * np.finfo(dtype).eps * (scale + np.abs(twins[0]))
                    assert_everywhere(~finite | (np.abs(found - twins[0]) <= allowed), name, found, twins[0])
                    mixed += finite.any() and (settled & ~finite).any()
            except AssertionError as error:
                failures.append(f"seed {seed} {flags}: {error}")
    assert not failures, "\n".join(failures)
    # Outputs that are all NaN, or all finite, would show little.
    assert mixed > count
