"""Operators on tensors with one long axis and others too short for a vector, at every remainder of both."""

import numpy as np
import pytest
from harness import Const, Input, data, given, ints, make_model, pick
from onnx import helper

WIDTHS = [np.uint8, np.float16, np.float32, np.int64]


def with_special_values(rng, shape):
    """Has many ties too."""
    x = np.round(data(rng, shape) * 2)
    places = rng.random(shape) < 0.05
    x[places] = rng.choice([np.nan, np.inf, -np.inf, -0.0], places.sum())
    return x


@pytest.mark.parametrize("dtype", WIDTHS)
def test_thin_tensors_move(cases, rng, dtype):
    for width in range(1, 7):
        x = data(rng, [int(rng.integers(250, 600)), width], dtype)
        cases.node("Transpose", [Input(x)], oracle=given(x.T), exact=True)
        cases.node("Transpose", [Input(x.T)], oracle=given(x), exact=True)
        pieces = [Input(x), Input(x[:, :1]), Input(x[:, ::-1])]
        cases.node("Concat", pieces, {"axis": 1}, oracle=given(np.hstack([x, x[:, :1], x[:, ::-1]])), exact=True)
        columns = rng.integers(-width, width, 2)
        cases.node("Gather", [Input(x), columns], {"axis": 1}, oracle=given(x[:, columns]), exact=True)
        last_column = [Input(x), *(Const(ints(number)) for number in (-1, width, 1))]
        cases.node("Slice", last_column, oracle=given(x[:, -1:]), exact=True)


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax", "LayerNormalization", "ReduceSum", "ReduceMax", "ArgMin"])
def test_a_short_row_has_the_same_bits_alone_as_among_many(cases, rng, op):
    for length in range(1, 17):
        x = data(rng, [int(rng.integers(65, 140)), length]) * 9
        x[3:9] = with_special_values(rng, [6, length])
        further = {"LayerNormalization": data(rng, [length]), "ReduceSum": ints(1), "ReduceMax": ints(1)}
        constants = {"c": Const(further[op])} if op in further else {}
        attributes = {"axis": 1, "select_last_index": pick(rng, 0, 1)} if op == "ArgMin" else {}
        node = helper.make_node(op, ["x", *constants], ["y"], **attributes)
        model, feeds = make_model([node], {"x": Input(x, [0])} | constants, ["y"])
        assert cases.run(model, feeds).returncode == 0
        y = np.load(cases.folder / "run" / "y.npy")
        for rows in slice(2, 9), slice(-3, None):
            cases.add(model, {"x": x[rows]}, oracle=given(y[rows]), exact=True)
        cases.add(model, {"x": x[9:]})


def test_arg_max_of_columns(cases, rng):
    for _ in range(10):
        x = with_special_values(rng, [2, int(rng.integers(1, 9)), int(rng.integers(4, 40))])
        cases.node("ArgMax", [Input(x)], {"axis": 1, "keepdims": 0}, oracle=given(x.argmax(1)))
        last = given(x.shape[1] - 1 - x[:, ::-1].argmin(1))
        cases.node("ArgMin", [Input(x)], {"axis": 1, "keepdims": 0, "select_last_index": 1}, oracle=last)


@pytest.mark.parametrize("length", [1, 15, 16, 17, 256, 257, 4100])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_top_k_by_each_method(cases, rng, length, dtype):
    x = (with_special_values(rng, [3, length]) / 3).astype(dtype)
    ranks = np.nan_to_num(x.astype(np.float64), nan=200, posinf=100, neginf=-100)
    for largest, k in (1, length), (0, length), (1, (length + 4) // 5):
        order = np.argsort(-ranks if largest else ranks, kind="stable")[:, :k]
        expected = given(np.take_along_axis(x, order, 1), order)
        cases.node("TopK", [Input(x), ints(k)], {"largest": largest}, outputs=2, oracle=expected, exact=True)


def test_an_index_is_judged_by_all_its_bits(cases, rng):
    for op in "Gather", "GatherElements":
        for index in 2**32, 2**32 - 1, -(2**32), 3, -4:
            cases.fails(f"index {index} is out of range", op, [Input(data(rng, [3])), Input(ints(0, index))])
