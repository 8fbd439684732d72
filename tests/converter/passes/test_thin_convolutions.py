"""Convolutions with too few channels to fill vectors run on planes."""

import numpy as np
import pytest
from graph_text import steps_of
from harness import Const, Input, data, pick


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_any_window(cases, rng, rank):
    for _ in range(10):
        groups, inputs, outputs = pick(rng, (1, 1, 1), (1, 3, 3), (1, 7, 2), (3, 1, 1), (5, 2, 1), (2, 2, 3))
        kernel, strides, dilations = (rng.integers(1, most + 1, rank).tolist() for most in (4, 2, 2))
        pads = rng.integers(0, 3, 2 * rank).tolist()
        sizes = [*rng.integers(7, 12, rank - 1), pick(rng, 23, 40, 70)]
        operands = {
            "x": Input(data(rng, [pick(rng, 1, 2), groups * inputs, *sizes]), pick(rng, [], [0, 1 + rank])),
            "w": pick(rng, Const, Input)(data(rng, [groups * outputs, inputs, *kernel])),
            "b": Const(data(rng, [groups * outputs])),
        }
        attributes = f"group = {groups}, strides = {strides}, dilations = {dilations}, pads = {pads}"
        steps = steps_of(cases, f"a = Conv<{attributes}>(x, w, b)  y = Abs(a)", operands, atol=1e-3)
        assert "plane_conv + abs" in steps


@pytest.mark.parametrize("shape", [[2, 3, 70, 90], [1, 3, 1, 5000]])
@pytest.mark.parametrize("size", [1, 3])
def test_an_image_is_not_transposed(cases, rng, shape, size):
    operands = {"x": Input(data(rng, shape)), "w": Const(data(rng, [2, 3, size, size]))}
    text = f"a = Conv<pads = {[size // 2] * 4}>(x, w)  y = Relu(a)"
    assert steps_of(cases, text, operands, atol=1e-4) == ["plane_conv + clamp"]


def test_an_infinite_weight_over_padding_is_nan(cases):
    operands = {"x": Input(np.ones([1, 1, 20], np.float32)), "w": Const(np.float32([[[np.inf, 1, 1]]]))}
    expected = np.float32([[[np.nan, *[np.inf] * 19]]])
    assert steps_of(cases, "y = Conv<pads = [1, 1]>(x, w)", operands, oracle=lambda *_: [expected]) == ["plane_conv"]


@pytest.mark.parametrize(("weights", "groups", "width"), [([4, 3, 3], 1, 20), ([4, 1, 3], 4, 20), ([1, 1, 3], 1, 9)])
def test_wider_layers_and_narrow_images_stay_channels_last(cases, rng, weights, groups, width):
    operands = {"x": Input(data(rng, [1, weights[1] * groups, width])), "w": Const(data(rng, weights))}
    assert "plane_conv" not in steps_of(cases, f"y = Conv<group = {groups}>(x, w)", operands)
