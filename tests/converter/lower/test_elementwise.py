"""Elementwise operators on special values, against their formulas in NumPy."""

import operator

import ml_dtypes
import numpy as np
import pytest
from special_values import (
    FLOAT8,
    HALVES,
    Model,
    assert_everywhere,
    assert_identical,
    every_pattern,
    kinds,
    special_floats,
    type_name,
)
from unary_operators import UNARY, sweep

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

FLOATS = [*HALVES, np.float32, np.float64]
INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]


# These formulas cancel, or underflow before their last product, so their error is in units of the input's last place.
RELATIVE_TO_INPUT = {"Gelu", "HardSigmoid", "HardSwish", "Swish", "Mish"}


def assert_close(found, exact, dtype, label, *inputs, scale=0):
    """Halves must be the exact value rounded, but for a near tie. Wider types may be four units out."""
    info = ml_dtypes.finfo(dtype)
    rounded = exact.astype(np.float64).astype(dtype)
    assert_everywhere(kinds(found) == kinds(rounded), f"{label} (found, exact, inputs)", found, exact, *inputs)

    def unit(size, of):
        exponent = np.frexp(np.maximum(np.abs(size), np.longdouble(float(of.smallest_normal))))[1]
        return np.ldexp(np.longdouble(1), exponent - 1 - of.nmant)

    working = info if info.bits > 16 else np.finfo(np.float32)
    allowed = 4 * unit(np.maximum(np.abs(exact), scale), working) + (unit(exact, info) / 2 if info.bits <= 16 else 0)
    right = (kinds(found) != 0) | (np.abs(found.astype(np.longdouble) - exact) <= allowed)
    assert_everywhere(right, f"{label} (found, exact, inputs)", found, exact, *inputs)


@pytest.mark.parametrize("dtype", FLOATS, ids=type_name)
def test_unary(dtype):
    x = sweep(dtype)
    model = Model()
    name = model.input(x)
    outputs = [model.output(model.node(op, name, **attributes)) for op, attributes, _ in UNARY]
    found = model.run()
    wide = x.astype(np.float64).astype(np.longdouble if dtype is np.float64 else np.float64)
    for output, (op, _, formula) in zip(outputs, UNARY, strict=True):
        scale = np.abs(wide) if op in RELATIVE_TO_INPUT else 0
        assert_close(found[output], formula(wide), dtype, output, x, scale=scale)


@pytest.mark.parametrize("dtype", [*FLOAT8, *FLOATS], ids=type_name)
def test_classifiers(dtype):
    x = (every_pattern(dtype) if dtype in FLOAT8 else sweep(dtype)).reshape(2, -1)
    kind = kinds(x).T
    model = Model()
    name = model.node("Transpose", model.input(x))
    expected = {
        model.output(model.node("IsNaN", name)): kind == 2,
        model.output(model.node("IsInf", name)): abs(kind) == 1,
    }
    for negative in (0, 1):
        for positive in (0, 1):
            output = model.output(model.node("IsInf", name, detect_negative=negative, detect_positive=positive))
            expected[output] = ((kind == -1) & bool(negative)) | ((kind == 1) & bool(positive))
    for output, found in model.run().items():
        assert_identical(found, expected[output], output, x.T)


COMPARISONS = {
    "Equal": operator.eq,
    "Less": operator.lt,
    "Greater": operator.gt,
    "LessOrEqual": operator.le,
    "GreaterOrEqual": operator.ge,
}
# Rounding these twice, first to double, gives what rounding once does.
EXACT_BINARY = [
    ("Add", {}, np.add),
    ("Sum", {}, np.add),
    ("Sub", {}, np.subtract),
    ("Mul", {}, np.multiply),
    ("Div", {}, np.divide),
    ("Mod", {}, np.mod),
    ("Mod", {"fmod": 1}, np.fmod),
    ("Max", {}, lambda a, b: np.where((a < b) | np.isnan(b), b, a)),
    ("Min", {}, lambda a, b: np.where((b < a) | np.isnan(b), b, a)),
    ("PRelu", {}, lambda a, b: np.where(a < 0, a * b, a)),
    *[(op, {}, formula) for op, formula in COMPARISONS.items()],
]


def quiet(x):
    return np.where(np.isnan(x.astype(np.float64)), np.nan, x.astype(np.float64))


@pytest.mark.parametrize("dtype", FLOATS, ids=type_name)
@pytest.mark.parametrize("shift", range(4))
def test_binary(dtype, shift):
    values = np.roll(special_floats(dtype), shift)
    # Rows of an odd length put each value in every lane, and the shifts put different ones in the tail.
    b = np.append(values, values[:1])
    a = np.broadcast_to(values[:, None], (len(values), len(b)))
    model = Model()
    names = model.input(a), model.input(b)
    outputs = [model.output(model.node(op, *names, **attributes)) for op, attributes, _ in EXACT_BINARY]
    power = model.output(model.node("Pow", *names))
    found = model.run()
    for output, (op, _, formula) in zip(outputs, EXACT_BINARY, strict=True):
        expected = formula(quiet(a), quiet(b))
        assert_identical(found[output], expected if op in COMPARISONS else expected.astype(dtype), output, a, b)
    assert_close(found[power], np.power(quiet(a), quiet(b)), dtype, "Pow", a, b)


@pytest.mark.parametrize("dtype", FLOATS, ids=type_name)
def test_a_constant_operand_changes_nothing(dtype):
    x = special_floats(dtype)
    model = Model()
    name = model.input(x)
    expected = {}
    for number in [0, -0.0, 0.5, -0.5, 1, -1, 2, 3, 4, np.inf, -np.inf, np.nan]:
        constant = model.constant(np.array(number, dtype))
        same = np.full(x.shape, number, np.float64)
        for op, formula in [
            ("Add", np.add),
            ("Sub", np.subtract),
            ("Mul", np.multiply),
            ("Div", np.divide),
            ("Pow", np.power),
        ]:
            expected[model.output(model.node(op, name, constant))] = formula(quiet(x), same)
            expected[model.output(model.node(op, constant, name))] = formula(same, quiet(x))
        expected[model.output(model.node("Clip", name, constant))] = np.maximum(quiet(x), same)
        expected[model.output(model.node("Clip", name, "", constant))] = np.minimum(quiet(x), same)
    for output, found in model.run().items():
        assert_close(found, expected[output], dtype, output, x)


@pytest.mark.parametrize("dtype", [*FLOATS, FLOAT8[2]], ids=type_name)
def test_where_ignores_the_other_branch(dtype):
    values = special_floats(dtype)
    condition, a, b = np.array([False, True]).reshape(2, 1, 1), values[:, None], values[:-1]
    model = Model()
    y = model.output(model.node("Where", model.input(condition), model.input(a), model.input(b)))
    assert_identical(model.run()[y], np.where(condition, quiet(a), quiet(b)), "Where")


def truncated_quotient(a, b):
    return 0 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


INTEGER_BINARY = [
    ("Add", {}, operator.add),
    ("Sub", {}, operator.sub),
    ("Mul", {}, operator.mul),
    ("Div", {}, truncated_quotient),
    ("Mod", {}, lambda a, b: b and a % b),
    ("Mod", {"fmod": 1}, lambda a, b: b and a - b * truncated_quotient(a, b)),
    ("Pow", {}, lambda a, b: pow(a, abs(b), 2**64) if b >= 0 or abs(a) == 1 else 0),
    ("Max", {}, max),
    ("Min", {}, min),
    ("BitwiseAnd", {}, operator.and_),
    ("BitwiseOr", {}, operator.or_),
    ("BitwiseXor", {}, operator.xor),
    ("BitShift", {"direction": "LEFT"}, lambda a, b: a << (b if 0 <= b < 64 else 64)),
    ("BitShift", {"direction": "RIGHT"}, lambda a, b: a >> (b if 0 <= b < 64 else 64)),
    *[(op, {}, formula) for op, formula in COMPARISONS.items()],
]
INTEGER_UNARY = {
    "Neg": operator.neg,
    "Abs": abs,
    "Sign": lambda x: (x > 0) - (x < 0),
    "Relu": lambda x: max(x, 0),
    "BitwiseNot": operator.invert,
}


@pytest.mark.parametrize("dtype", INTEGERS, ids=type_name)
def test_integers(dtype):
    info = np.iinfo(dtype)
    candidates = [0, 1, 2, 7, 8, 33, 64, -1, -2, -7, info.max, info.max - 1, info.max // 2 + 1, info.min, info.min + 1]
    values = [n for n in candidates if n >= info.min]
    model = Model()
    a, b = model.input(np.array(values, dtype)[:, None]), model.input(np.array(values, dtype))
    expected = {}
    for op, attributes, formula in INTEGER_BINARY:
        expected[model.output(model.node(op, a, b, **attributes))] = [[formula(p, q) for q in values] for p in values]
    for op, formula in INTEGER_UNARY.items():
        expected[model.output(model.node(op, b))] = [formula(p) for p in values]
    clipped = model.output(model.node("Clip", b, "", model.constant(dtype(info.max - 1))))
    expected[clipped] = [min(p, info.max - 1) for p in values]
    for output, found in model.run().items():
        assert_identical(found, (np.array(expected[output], object) % 2**64).astype(np.uint64), output)


def test_a_large_integer_exponent_keeps_its_parity():
    model = Model()
    base = model.input(np.float32([-1, -1, -2, -0.0, -0.5]))
    y = model.output(model.node("Pow", base, model.input(np.int64([2**60 + 1, 2**60, 2**60 + 1, -(2**60) - 1, 3]))))
    assert_identical(model.run()[y], np.array([-1, 1, -np.inf, -np.inf, -0.125]), "Pow")


@pytest.mark.parametrize(
    ("op", "dtypes", "attributes", "cause"),
    [
        ("IsNaN", [np.int32], {}, "int32"),
        ("IsInf", [np.int64], {}, "int64"),
        ("IsNaN", [np.float32], {"detect_negative": 1}, "detect_negative"),
        ("IsInf", [np.float32], {"detect_negative": 2}, "detect_negative"),
        ("IsInf", [np.float32], {"detect_positive": -1}, "detect_positive"),
        ("IsInf", [np.float32], {"detect_positive": 1.0}, "detect_positive"),
        ("Mod", [np.int32, np.int32], {"fmod": 2}, "fmod"),
        ("Add", [np.float32, np.float16], {}, "float16"),
        ("Add", [np.bool_, np.bool_], {}, "bool"),
        ("And", [np.int32, np.int32], {}, "int32"),
        ("BitwiseOr", [np.float32, np.float32], {}, "float32"),
        ("BitShift", [np.uint8, np.uint8], {}, "direction"),
        ("Where", [np.float32] * 3, {}, "bool"),
        ("Clip", [np.float32] * 2, {}, "scalar"),
        ("Gelu", [np.float32], {"approximate": "sigmoid"}, "approximate"),
        ("BitCast", [np.float32], {"to": 10}, "width"),
    ],
)
def test_refusals_name_the_node(op, dtypes, attributes, cause):
    model = Model(26)
    model.output(model.node(op, *(model.input(np.ones(2, dtype)) for dtype in dtypes), name="culprit", **attributes))
    process, _ = model.call()
    assert process.returncode == 1
    assert f'"culprit" ({op})' in process.stderr
    assert cause in process.stderr
