"""Operators that move elements by index, mask, order or position."""

import numpy as np
import pytest
from harness import Const, Input, data, given, ints, pick, random_shape

TYPES = [np.float32, np.float32, np.float64, np.float16, np.int8, np.int32, np.int64, np.uint64]
COMBINE = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum, "none": lambda _, new: new}


def any_data(rng, shape):
    return data(rng, shape, pick(rng, *TYPES, np.bool_))


def any_axis(rng, x):
    return int(rng.integers(-x.ndim, x.ndim))


def whole_numbers(rng, shape, dtype):
    return rng.integers(0, 3, shape).astype(dtype)


def element_indices(rng, x, axis):
    shape = [int(rng.integers(min(size, 1), size + 1)) for size in x.shape]
    shape[axis] = int(rng.integers(0, 5))
    return rng.integers(-x.shape[axis], x.shape[axis], shape).astype(pick(rng, np.int32, np.int64))


def places_of(indices, axis):
    places = list(np.indices(indices.shape))
    places[axis] = indices
    return tuple(places)


def tuples(rng, leading, sizes):
    array = np.stack([rng.integers(-size, size, leading) for size in sizes], -1)
    return pick(rng, Const(array), Input(array), Input(array, range(len(leading))))


def test_slice(cases, rng):
    for _ in range(100):
        x = any_data(rng, random_shape(rng, (1, pick(rng, 4, 8)), empty=0.1))
        axes = rng.permutation(x.ndim)[: rng.integers(1, x.ndim + 1)]
        starts, ends = ([pick(rng, *range(-6, 7), 2**63 - 1, -(2**63)) for _ in axes] for _ in range(2))
        steps = [pick(rng, 1, 1, 1, 2, 3, -1, -2, 2**40) for _ in axes]
        cuts = [slice(None)] * x.ndim
        for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
            # ONNX clamps a start before the axis to its first element even when going backwards.
            cuts[axis] = slice(max(start, -x.shape[axis]), end, step)
        operands = [x, ints(*starts), ints(*ends), axes - pick(rng, 0, x.ndim), ints(*steps)]
        cases.node("Slice", operands, oracle=given(x[tuple(cuts)]), exact=True)


def test_gather(cases, rng):
    for _ in range(50):
        x = any_data(rng, random_shape(rng))
        axis = any_axis(rng, x)
        indices = rng.integers(-x.shape[axis], x.shape[axis], random_shape(rng, (0, 2), empty=0.1))
        indices = np.asarray(indices, pick(rng, np.int32, np.int64))
        cases.node("Gather", [x, indices], {"axis": axis}, oracle=given(x.take(indices, axis)), exact=True)


def test_gather_elements(cases, rng):
    for _ in range(40):
        x = any_data(rng, random_shape(rng, (1, pick(rng, 3, 8))))
        axis = any_axis(rng, x)
        indices = element_indices(rng, x, axis)
        cases.node(
            "GatherElements", [x, indices], {"axis": axis}, oracle=given(x[places_of(indices, axis)]), exact=True
        )


def test_gather_nd(cases, rng):
    for _ in range(40):
        x = any_data(rng, random_shape(rng, (1, 5)))
        batch = int(rng.integers(x.ndim))
        sizes = x.shape[batch : rng.integers(batch, x.ndim) + 1]
        indices = tuples(rng, [*x.shape[:batch], *random_shape(rng, (0, 2), empty=0.1)], sizes)
        places = (*np.indices(indices.array.shape[:-1])[:batch], *np.moveaxis(indices.array, -1, 0))
        cases.node("GatherND", [x, indices], {"batch_dims": batch}, oracle=given(x[places]), exact=True)


@pytest.mark.parametrize("reduction", COMBINE)
def test_scatter_applies_updates_in_order(cases, rng, reduction):
    def expected(x, places, updates):
        y = x.copy()
        for at in np.ndindex(places[0].shape):
            place = tuple(coordinates[at] for coordinates in places)
            y[place] = COMBINE[reduction](y[place], updates[at])
        return given(y)

    for _ in range(20):
        x = whole_numbers(rng, random_shape(rng), pick(rng, *TYPES))
        axis = any_axis(rng, x)
        indices = element_indices(rng, x, axis)
        updates = whole_numbers(rng, indices.shape, x.dtype)
        if x.dtype.kind == "f":
            updates.flat[:1] = np.nan
        oracle = expected(x, places_of(indices, axis), updates)
        cases.node("ScatterElements", [x, indices, updates], {"axis": axis, "reduction": reduction}, oracle=oracle)

        depth = int(rng.integers(x.ndim)) + 1
        leading = [size % 4 for size in random_shape(rng, (0, 2))]
        indices = tuples(rng, leading, x.shape[:depth])
        updates = np.asarray(whole_numbers(rng, [*leading, *x.shape[depth:]], x.dtype))
        oracle = expected(x, [np.asarray(each) for each in np.moveaxis(indices.array, -1, 0)], updates)
        cases.node("ScatterND", [x, indices, updates], {"reduction": reduction}, oracle=oracle)


def test_strings_move_too(cases):
    words, new = np.array(["a", "bb", ""], object), np.array(["longer"], object)
    cases.node("ScatterElements", [words, ints(-1), new])
    cases.node("ScatterND", [words, ints([1]), new])
    cases.node("GatherElements", [words, ints(1, 0)])
    cases.node("Compress", [words, np.array([False, True])])
    cases.fails("strings", "ScatterND", [words, ints([1]), new], {"reduction": "max"})


def test_tensor_scatter(cases, rng):
    for _ in range(20):
        cache = data(rng, random_shape(rng, (2, 4)))
        axis, mode = int(rng.integers(1, cache.ndim)), pick(rng, "linear", "circular")
        capacity = cache.shape[axis]
        update = data(rng, cache.shape).take(range(rng.integers(capacity) + 1), axis)
        starts = rng.integers(capacity - update.shape[axis] + 1 if mode == "linear" else 20, size=len(cache))
        y = cache.copy()
        for batch, start in enumerate(starts):
            slots = (start + np.arange(update.shape[axis])) % capacity
            np.moveaxis(y[batch], axis - 1, 0)[slots] = np.moveaxis(update[batch], axis - 1, 0)
        cases.node("TensorScatter", [cache, update, starts], {"axis": axis, "mode": mode}, opset=24, oracle=given(y))


def test_top_k_is_stable(cases, rng):
    for _ in range(40):
        x = whole_numbers(rng, random_shape(rng, empty=0.1), pick(rng, *TYPES))
        axis, largest = any_axis(rng, x), pick(rng, 0, 1)
        k = int(rng.integers(x.shape[axis] + 1))
        order = np.argsort(x.astype(np.int64) * (-1 if largest else 1), axis, kind="stable").take(np.arange(k), axis)
        oracle = given(np.take_along_axis(x, order, axis), order)
        cases.node("TopK", [x, ints(k)], {"axis": axis, "largest": largest}, outputs=2, oracle=oracle, exact=True)
    x = np.array([0.0, np.nan, -np.inf, np.inf, -0.0, -np.nan], np.float32)
    for largest, order in [(1, ints(1, 5, 3, 0, 4, 2)), (0, ints(2, 0, 4, 3, 1, 5))]:
        cases.node("TopK", [x, ints(6)], {"largest": largest}, outputs=2, oracle=given(x[order], order), exact=True)
    cases.node("TopK", [data(rng, (3, 9))], {"k": 2}, outputs=2, opset=9)


def test_unique(cases, rng):
    for _ in range(40):
        x = whole_numbers(rng, random_shape(rng, (1, 3)), pick(rng, *TYPES))
        axis, ordered = pick(rng, None, any_axis(rng, x)), pick(rng, 0, 1)
        y, firsts, inverse, counts = np.unique(x, True, True, True, axis)
        order = np.arange(len(firsts)) if ordered else np.argsort(firsts)
        oracle = given(y.take(order, axis), firsts[order], np.argsort(order)[inverse.ravel()], counts[order])
        cases.node("Unique", [x], {"axis": axis, "sorted": ordered}, outputs=4, oracle=oracle)
    cases.node("Unique", [ints()], outputs=4, oracle=given(*[ints()] * 4))
    cases.node("Unique", [np.array(["b", "ab", "", "b", "a"], object)], outputs=4)


def test_masks(cases, rng):
    for _ in range(25):
        x = whole_numbers(rng, random_shape(rng, empty=0.1), pick(rng, *TYPES, np.bool_))
        axis = pick(rng, None, any_axis(rng, x))
        condition = data(rng, [rng.integers((x.size if axis is None else x.shape[axis]) + 1)], np.bool_)
        cases.node("Compress", [x, condition], {"axis": axis}, oracle=given(x.compress(condition, axis)))
        cases.node("NonZero", [x], oracle=given(np.array(np.nonzero(x), np.int64)))
    cases.node("NonZero", [np.array([np.nan, -0.0, 1e-45], np.float32)], oracle=given([[0, 2]]))


def test_one_hot(cases, rng):
    for _ in range(20):
        indices = np.asarray(rng.integers(-7, 7, random_shape(rng, (1, 3))))
        axis = int(rng.integers(-indices.ndim - 1, indices.ndim + 1))
        cases.node("OneHot", [indices, np.array(5), np.array([-np.inf, 2], np.float32)], {"axis": axis}, exact=True)


def test_positions(cases, rng):
    for _ in range(20):
        x = any_data(rng, random_shape(rng, (2, 4), empty=0.1))
        k, upper = int(rng.integers(-4, 5)), pick(rng, 0, 1)
        cases.node("Trilu", [x, np.array(k)], {"upper": upper}, oracle=given((np.triu if upper else np.tril)(x, k)))
        matrix = any_data(rng, random_shape(rng, (2, 2)))
        cases.node("EyeLike", [matrix], {"k": k}, oracle=given(np.eye(*matrix.shape, k, matrix.dtype)))
        dtype = pick(rng, np.float32, np.float64, np.int16, np.int32, np.int64)
        start, limit, delta = pick(rng, 0, -5, 3), int(rng.integers(-9, 9)), pick(rng, 1, 1, 2, -1, -3)
        operands = [np.array(value, dtype) for value in (start, limit, delta)]
        cases.node("Range", operands, oracle=given(np.arange(start, limit, delta, dtype)))


def test_rearrangements(cases, rng):
    for _ in range(15):
        block = pick(rng, 1, 2, 3)
        n, c, h, w = rng.integers(1, 4, 4)
        mode = {"blocksize": block, "mode": pick(rng, "DCR", "CRD")}
        cases.node("DepthToSpace", [data(rng, (n, c * block**2, h, w))], mode, exact=True)
        cases.node("SpaceToDepth", [data(rng, (n, c, h * block, w * block))], {"blocksize": block}, exact=True)
        x, time = data(rng, random_shape(rng, (2, 4))), pick(rng, 0, 1)
        lengths = rng.integers(x.shape[time] + 1, size=x.shape[1 - time])
        cases.node("ReverseSequence", [x, lengths], {"time_axis": time, "batch_axis": 1 - time}, exact=True)


@pytest.mark.parametrize("index", [3, -4, 2**32, -(2**63)])
def test_an_index_out_of_range_is_an_error(cases, rng, index):
    x = data(rng, (3, 3))
    one = Input(ints([0, index]))
    cases.fails("out of range", "Gather", [x, one])
    cases.fails("out of range", "GatherElements", [x, one], {"axis": 1})
    cases.fails("out of range", "GatherND", [x, one])
    cases.fails("out of range", "ScatterElements", [x, one, data(rng, (1, 2))], {"axis": 1})
    cases.fails("out of range", "ScatterND", [x, one, data(rng, (1,))])


def test_bad_operands_are_named(cases, rng):
    x = data(rng, (2, 3))
    cases.fails("k is 4", "TopK", [x, Input(ints(4))])
    cases.fails("longer than the data", "GatherElements", [x, np.zeros((1, 4), np.int64)])
    cases.fails("differ along axis", "ScatterElements", [x, np.zeros((1, 2), np.int64), data(rng, (2, 1))])
    cases.fails("out of range", "Compress", [x, Input(np.ones(3, bool))], {"axis": 0})
    cases.fails("out of range", "ReverseSequence", [x, Input(ints(1, 2, 3))])
    cases.fails("outside the cache", "TensorScatter", [x, x[:, :2], Input(ints(0, 2))], {"axis": 1}, opset=24)
    cases.fails("must not be zero", "Range", [Input(np.array(0)), np.array(3), Input(np.array(0))])


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.uint32, np.int64, np.uint64])
def test_scatter_mean_of_integers_is_exact_and_rounds_down(cases, rng, dtype):
    x, updates = (rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, size, dtype) for size in (8, 20))
    places = rng.integers(0, 7, 20)
    groups = [[first, *updates[places == place].tolist()] for place, first in enumerate(x.tolist())]
    means = given(np.array([sum(group) // len(group) for group in groups], dtype))
    for op, indices in ("ScatterElements", places), ("ScatterND", places[:, None].astype(np.int32)):
        operands = [x, Input(indices), updates]
        cases.node(op, operands, {"reduction": "mean"}, opset=29, oracle=means, exact=True)
