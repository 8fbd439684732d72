"""Reductions, softmax, running totals and normalisations."""

import numpy as np
import pytest
from harness import Const, Input, data, given, ints, pick, random_shape, reference

FORMULAS = {
    "ReduceSum": np.sum,
    "ReduceMean": lambda x, **k: np.sum(x, **k) / np.sum(np.ones_like(x), **k),
    "ReduceProd": np.prod,
    "ReduceMax": lambda x, **k: np.max(x, initial=-np.inf, **k),
    "ReduceMin": lambda x, **k: np.min(x, initial=np.inf, **k),
    "ReduceL1": lambda x, **k: np.sum(np.abs(x), **k),
    "ReduceL2": lambda x, **k: np.sqrt(np.sum(x * x, **k)),
    "ReduceSumSquare": lambda x, **k: np.sum(x * x, **k),
    "ReduceLogSum": lambda x, **k: np.log(np.sum(x, **k)),
    "ReduceLogSumExp": lambda x, **k: np.log(np.sum(np.exp(x), **k)),
}

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def some_axes(rng, rank):
    return [int(axis) - pick(rng, 0, rank) for axis in rng.permutation(rank)[: rng.integers(rank + 1)]]


def with_specials(rng, x):
    x = x.copy()
    for _ in range(min(x.size, 3)):
        x.flat[rng.integers(x.size)] = pick(rng, np.nan, np.inf, -np.inf)
    return x


@pytest.mark.parametrize("op", FORMULAS)
def test_reduce(cases, rng, op):
    for _ in range(40):
        x = data(
            rng, random_shape(rng, (0, pick(rng, 3, 8)), empty=0.15), pick(rng, np.float32, np.float32, np.float64)
        )
        x = np.asarray(np.abs(x) if op == "ReduceLogSum" else np.sign(x) + x / 99 if op == "ReduceProd" else x)
        if rng.random() < 0.3:
            x = with_specials(rng, x)
        axes, keep, opset = some_axes(rng, x.ndim), pick(rng, 0, 1), pick(rng, 11, 18)
        noop = pick(rng, 0, 1) if opset == 18 else None
        y = FORMULAS[op](x.astype(np.float64), axis=tuple(axes) if axes or noop else None, keepdims=bool(keep))
        attributes = {"keepdims": keep, "noop_with_empty_axes": noop, "axes": axes if axes and opset == 11 else None}
        operands = [x] if opset == 11 else [x, ints(*axes)]
        cases.node(op, operands, attributes, opset=opset, oracle=given(y.astype(x.dtype)), atol=1e-4)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.uint32, np.int64, np.uint64])
def test_integer_reductions_are_exact_over_the_whole_range(cases, rng, dtype):
    limits = np.iinfo(dtype)
    x = rng.integers(limits.min, limits.max, (4, 5), dtype, endpoint=True)
    for op, function in [("ReduceSum", np.sum), ("ReduceProd", np.prod)]:
        cases.node(op, [x, ints(1)], oracle=given(function(x, 1, dtype, keepdims=True)), exact=True)
    for op, function, identity in [("Max", np.max, limits.min), ("Min", np.min, limits.max)]:
        cases.node(f"Reduce{op}", [x, ints(0)], oracle=given(function(x, 0, keepdims=True)), exact=True)
        cases.node(f"Reduce{op}", [x[:0], ints(0)], oracle=given(np.full((1, 5), identity, dtype)), exact=True)
        cases.node(f"Arg{op}", [x], oracle=reference, exact=True)
    small = data(rng, (3, 4, 5), dtype)
    for axes in (Const(ints(0, 2)), Input(ints(0, 2))):
        cases.node("ReduceMean", [small, axes], oracle=given(small.mean((0, 2), keepdims=True).astype(dtype)))


def test_axes_whose_number_is_dynamic(cases, rng):
    x = data(rng, (2, 3, 4))
    for axes in (ints(), ints(-1), ints(0, 2)):
        cases.node("ReduceSum", [x, Input(axes, [0])])


def test_long_sums_stay_accurate(cases):
    for shape, axis in [((300_000,), 0), ((100_000, 3), 0)]:
        x = np.full(shape, 0.1, np.float32)
        cases.node("ReduceMean", [Input(x), Const(ints(axis))], oracle=given(x[:1]), rtol=1e-6, atol=0)


def test_log_sum_exp_does_not_overflow(cases):
    x = np.array([[1e4, 1e4], [-1e4, -1e4], [-np.inf, -np.inf], [np.inf, 0]], np.float32)
    expected = np.array([[1e4 + np.log(2)], [np.log(2) - 1e4], [-np.inf], [np.inf]], np.float32)
    cases.node("ReduceLogSumExp", [Input(x), Const(ints(1))], oracle=given(expected), rtol=1e-7)


@pytest.mark.parametrize("op", ["ArgMax", "ArgMin"])
def test_arg_extreme(cases, rng, op):
    for _ in range(30):
        x = data(rng, random_shape(rng), np.int32).astype(pick(rng, np.float32, np.float64, np.float16))
        axis = int(rng.integers(-x.ndim, x.ndim))
        attributes = {"axis": axis, "keepdims": pick(rng, 0, 1), "select_last_index": pick(rng, 0, 1)}
        cases.node(op, [pick(rng, x, with_specials(rng, x))], attributes, oracle=reference)


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax", "Hardmax"])
def test_softmax(cases, rng, op):
    for _ in range(30):
        x = data(rng, random_shape(rng, empty=0.1)) * pick(rng, 1, 100)
        axis = pick(rng, None, int(rng.integers(-x.ndim, x.ndim))) if x.ndim > 1 else 0
        cases.node(op, [x], {"axis": axis}, opset=pick(rng, 11, 13))


@pytest.mark.parametrize(("op", "function", "identity"), [("CumSum", np.cumsum, 0), ("CumProd", np.cumprod, 1)])
def test_running_totals(cases, rng, op, function, identity):
    for _ in range(30):
        x = data(rng, random_shape(rng, empty=0.1), pick(rng, np.float32, np.float64, np.int32, np.uint64))
        if x.dtype.kind == "f":
            x = with_specials(rng, x)
        axis, exclusive, reverse = int(rng.integers(-x.ndim, x.ndim)), pick(rng, 0, 1), pick(rng, 0, 1)
        terms = np.moveaxis(x, axis, 0)[:: -1 if reverse else 1]
        if exclusive:
            terms = np.concatenate([np.full_like(terms[:1], identity), terms[:-1]])
        y = np.moveaxis(function(terms, 0, x.dtype)[:: -1 if reverse else 1], 0, axis)
        attributes = {"exclusive": exclusive, "reverse": reverse}
        cases.node(op, [x, np.array(axis, np.int32)], attributes, opset=26, oracle=given(y))


def test_global_pools(cases, rng):
    for _ in range(10):
        x = data(rng, random_shape(rng, (3, 5)))
        cases.node("GlobalAveragePool", [x])
        cases.node("GlobalMaxPool", [x])
        cases.node("GlobalLpPool", [x], {"p": pick(rng, 1, 2, 3)})


def test_batch_normalization(cases, rng):
    for _ in range(20):
        x = data(rng, random_shape(rng, (2, 5)))
        scale, bias, mean, variance = data(rng, (4, x.shape[1]))
        operands = [x, scale, bias, mean, np.abs(variance)]
        cases.node("BatchNormalization", operands, {"epsilon": 0.01}, opset=pick(rng, 7, 9, 15))
        cases.node("BatchNormalization", operands, {"training_mode": 1}, outputs=3, oracle=reference, atol=1e-4)


def test_batch_normalization_is_not_folded_where_that_moves_special_values(cases):
    x = np.array([[1, 3, np.inf], [2, -3, 0]], np.float32)
    for scale, mean, variance in [(1, 2, 0), (0, 1, 1), (np.inf, 1, 1), (1, np.inf, 1), (1, 0, np.inf)]:
        constants = [np.full(3, value, np.float32) for value in (scale, 1, mean, variance)]
        y = (x - constants[2]) / np.sqrt(constants[3]) * constants[0] + 1
        cases.node("BatchNormalization", [Input(x), *map(Const, constants)], {"epsilon": 0.0}, oracle=given(y))


def standardised(x, axes):
    x = x.astype(np.float64)
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def test_layer_normalization(cases, rng):
    for _ in range(20):
        x = data(rng, random_shape(rng))
        axis = int(rng.integers(-x.ndim, x.ndim))
        scale, bias = data(rng, (2, *x.shape[axis:]))
        operands = [x, scale, bias][: pick(rng, 2, 3)]
        cases.node("LayerNormalization", operands, {"axis": axis}, outputs=pick(rng, 1, 3), oracle=reference)
        cases.node("RMSNormalization", [x, scale], {"axis": axis}, opset=23, oracle=reference)


def test_normalisations_stay_accurate_when_the_mean_dwarfs_the_spread(cases, rng):
    x = data(rng, (2, 4, 300)) + np.float32(3000)
    ones, zeros = np.ones(4, np.float32), np.zeros(4, np.float32)
    checks = {"oracle": given(standardised(x, 2).astype(np.float32)), "atol": 1e-3}
    cases.node("LayerNormalization", [x, np.ones(300, np.float32)], **checks)
    cases.node("InstanceNormalization", [x, ones, zeros], **checks)
    cases.node("GroupNormalization", [x, ones, zeros], {"num_groups": 4}, **checks)
    cases.node("MeanVarianceNormalization", [x], {"axes": [2]}, **checks)


def test_other_normalisations(cases, rng):
    for _ in range(10):
        x = data(rng, [2, 6, *random_shape(rng, (1, 2)), 3])
        scale, bias = data(rng, (2, 6))
        groups = pick(rng, 1, 2, 3, 6)
        cases.node("InstanceNormalization", [x, scale, bias])
        cases.node("GroupNormalization", [x, scale, bias], {"num_groups": groups})
        y = standardised(x.reshape(2, groups, -1), 2) * scale[:groups, None] + bias[:groups, None]
        by_group = given(y.reshape(x.shape).astype(np.float32))
        cases.node(
            "GroupNormalization", [x, scale[:groups], bias[:groups]], {"num_groups": groups}, opset=18, oracle=by_group
        )
        cases.node("LpNormalization", [x * (x > 0)], {"axis": pick(rng, 0, 1, -1), "p": pick(rng, 1, 2)})
        size = pick(rng, 1, 2, 3, 4, 9)
        sums = [(x[:, max(c - (size - 1) // 2, 0) : c + size // 2 + 1] ** 2).sum(1) for c in range(6)]
        y = x / (2 + 0.5 / size * np.stack(sums, 1)) ** 0.75
        cases.node("LRN", [x], {"size": size, "alpha": 0.5, "bias": 2.0}, oracle=given(y))


def test_losses(cases, rng):
    for _ in range(20):
        x = data(rng, random_shape(rng, (2, 4)))
        ignored = pick(rng, None, -100)
        target = rng.integers(x.shape[1], size=(x.shape[0], *x.shape[2:])).astype(pick(rng, np.int32, np.int64))
        target.flat[1::3] = ignored or 0
        operands = [x, target, np.abs(data(rng, x.shape[1:2]))][: pick(rng, 2, 3)]
        attributes = {"ignore_index": ignored, "reduction": pick(rng, "none", "sum", "mean")}
        cases.node("NegativeLogLikelihoodLoss", operands, attributes, oracle=reference)
        cases.node("SoftmaxCrossEntropyLoss", operands, attributes, outputs=2, oracle=reference)


def test_bad_operands_are_named(cases, rng):
    x = data(rng, (2, 3))
    cases.fails("out of range", "ReduceSum", [x, Input(ints(2))])
    cases.fails("axis", "ReduceSum", [x, Const(ints(-3))])
    cases.fails("out of range", "CumSum", [x, Input(np.array(5))])
    cases.fails("no element", "ArgMax", [Input(x[:0], [0])])
    cases.fails("out of range", "NegativeLogLikelihoodLoss", [x, Input(ints(0, 3))])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_logarithms_of_sums_keep_tiny_terms(cases, dtype):
    x = np.array([[0, -20, -45], [-50, 0, -60], [0, -30, 0]], dtype)
    total = np.logaddexp.reduce(x.astype(np.float64), 1, keepdims=True)
    for axis, turn in (1, np.asarray), (0, np.transpose):
        cases.node("LogSoftmax", [turn(x)], {"axis": axis}, oracle=given(turn(x - total).astype(dtype)), atol=0)
    cases.node("ReduceLogSumExp", [x, np.array([1])], oracle=given(total.astype(dtype)), atol=0)


def test_log_cumulative_sum_exp(cases, rng):
    for _ in range(30):
        x = data(rng, random_shape(rng, empty=0.1), pick(rng, np.float32, np.float64)) * 60
        x[rng.random(x.shape) < 0.1] = pick(rng, -np.inf, np.inf, np.nan)
        axis = int(rng.integers(-x.ndim, x.ndim))
        with np.errstate(invalid="ignore"):
            cases.node("LogCumSumExp", [x], {"axis": axis}, opset=29, oracle=given(np.logaddexp.accumulate(x, axis)))
