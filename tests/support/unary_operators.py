"""ONNX's unary operators with their formulas in NumPy, and values of all sizes to try them on."""

import math

import numpy as np
from special_values import HALVES, every_pattern, special_floats


def in_double(function):
    return lambda x: np.vectorize(function, otypes=[np.float64])(x.astype(np.float64))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softplus(x):
    return np.logaddexp(x, 0)


def single(number):
    return float(np.float32(number))


# Each is an operator, its attributes and its formula.
UNARY = [
    *[
        (op, {}, getattr(np, op.lower()))
        for op in "Abs Sign Floor Ceil Sqrt Exp Log Sin Cos Tan Sinh Cosh Tanh".split()
    ],
    *[("A" + name, {}, getattr(np, "arc" + name)) for name in "sin cos tan sinh cosh tanh".split()],
    ("Neg", {}, np.negative),
    ("Round", {}, np.rint),
    ("Reciprocal", {}, lambda x: 1 / x),
    ("Erf", {}, in_double(math.erf)),
    ("Relu", {}, lambda x: np.maximum(x, 0)),
    ("LeakyRelu", {"alpha": 0.25}, lambda x: np.where(x < 0, x / 4, x)),
    ("ThresholdedRelu", {}, lambda x: np.where(x > 1, x, 0)),
    ("Shrink", {"bias": 0.25}, lambda x: np.where(x < -0.5, x + 0.25, np.where(x > 0.5, x - 0.25, 0))),
    ("Elu", {"alpha": 2.0}, lambda x: np.where(x < 0, 2 * np.expm1(x), x)),
    ("Selu", {}, lambda x: single(1.05070102) * np.where(x > 0, x, single(1.67326319) * np.expm1(x))),
    ("Celu", {"alpha": 0.5}, lambda x: np.maximum(0, x) + np.minimum(0, 0.5 * np.expm1(x / 0.5))),
    ("Sigmoid", {}, sigmoid),
    ("Swish", {}, lambda x: x * sigmoid(x)),
    ("Softplus", {}, softplus),
    ("Softsign", {}, lambda x: x / (1 + np.abs(x))),
    ("Mish", {}, lambda x: x * np.tanh(softplus(x))),
    ("HardSigmoid", {}, lambda x: np.clip(x * single(0.2) + 0.5, 0, 1)),
    ("HardSwish", {}, lambda x: x * np.clip(x / 6 + 0.5, 0, 1)),
    ("Gelu", {}, lambda x: x * (in_double(math.erfc)(-x / math.sqrt(2)) / 2)),
    ("Gelu", {"approximate": "tanh"}, lambda x: x * sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))),
]


def sweep(dtype):
    if dtype in HALVES:
        return every_pattern(dtype)
    random = np.random.default_rng(1)
    any_bits = np.frombuffer(random.bytes(4000 * np.dtype(dtype).itemsize), dtype)
    moderate = random.normal(size=6000) * 2.0 ** random.integers(-4, 9, 6000)
    near_one = 1 + np.outer([1, -1], 2.0 ** -np.arange(1, 53)).ravel()
    return np.concatenate(
        [special_floats(dtype), any_bits, *(x.astype(dtype) for x in (moderate, near_one, -near_one))]
    )
