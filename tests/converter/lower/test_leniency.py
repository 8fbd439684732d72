"""Nodes that the specification rules out or leaves open, but that onnxruntime runs."""

import numpy as np
from harness import Const, Input, data, given, ints


def test_a_scalar_reduces_along_axis_0(cases):
    x = np.array(-1.5, np.float32)
    for axis in 0, -1:
        for keep in 0, 1:
            cases.node("ReduceL1", [x, Const(ints(axis))], {"keepdims": keep}, oracle=given(-x))
            cases.node("ArgMax", [x], {"axis": axis, "keepdims": keep}, oracle=given(np.int64(0)))


def test_compress_takes_any_condition(cases, rng):
    x = data(rng, [3, 2])
    cases.node("Compress", [x, np.array([True, False, True, False])], {"axis": 0})
    cases.node("Compress", [x, np.array([[True, False], [True, True]])])


def test_image_operators(cases, rng):
    x = data(rng, [1, 2, 4, 5])
    crop = {"mode": "linear", "coordinate_transformation_mode": "tf_crop_and_resize"}
    cases.node("Resize", [x, None, np.float32([1, 1, 2, 2])], crop)
    cases.node("RoiAlign", [x, np.float32([[0, 0, 2, 2]]), ints(0)], {"mode": "AVG"})


def test_a_sequence_of_no_length_ends_in_zeros(cases, rng):
    for op, gates, states in ("LSTM", 4, 2), ("GRU", 3, 1), ("RNN", 1, 1):
        operands = [data(rng, [3, 2, 2]), *(data(rng, [1, 2 * gates, 2]) for _ in "WR"), None, Input(np.int32([0, 2]))]
        operands += [data(rng, [1, 2, 2]) for _ in range(states)]
        cases.node(op, operands, {"hidden_size": 2}, outputs=1 + states)
