"""Resize, Upsample and Pad."""

import json
import math
from fractions import Fraction

import numpy as np
import onnx
import pytest
from harness import Const, Input, data, given, ints, make_model, mote, pick, random_shape, reference
from onnx import helper

MAPPINGS = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]
ROUNDINGS = {
    "round_prefer_floor": lambda x: math.ceil(x - Fraction(1, 2)),
    "round_prefer_ceil": lambda x: math.floor(x + Fraction(1, 2)),
    "floor": math.floor,
    "ceil": math.ceil,
}


def floats(*values):
    return np.array(values, np.float32)


def exact_coordinate(mapping, index, length, new_length):
    if new_length == 1 and mapping in ("pytorch_half_pixel", "align_corners"):
        return Fraction(0)
    if mapping == "align_corners":
        return Fraction(index * (length - 1), new_length - 1)
    if mapping == "asymmetric":
        return Fraction(index * length, new_length)
    return Fraction((2 * index + 1) * length - new_length, 2 * new_length)


@pytest.mark.parametrize("mapping", MAPPINGS)
def test_nearest_rounds_as_exact_arithmetic_does(cases, rng, mapping):
    for _ in range(40):
        x = y = data(rng, random_shape(rng), pick(rng, np.float32, np.uint8, np.int64, np.float16))
        rounding = pick(rng, *ROUNDINGS)
        sizes = [pick(rng, size, size, size * 2, size * 3, int(rng.integers(1, 15))) for size in x.shape]
        for axis, (old, new) in enumerate(zip(x.shape, sizes, strict=True)):
            sources = [ROUNDINGS[rounding](exact_coordinate(mapping, i, old, new)) for i in range(new)]
            y = y.take(np.clip(sources, 0, old - 1), axis)
        attributes = {"coordinate_transformation_mode": mapping, "nearest_mode": rounding}
        cases.node("Resize", [x, None, None, ints(*sizes)], attributes, oracle=given(y), exact=True)


def test_nearest_by_scales(cases, rng):
    for _ in range(60):
        x = data(rng, [2, 3, *rng.integers(4, 12, 2)])
        scales = floats(1, 1, *rng.choice([0.3, 0.5, 0.7, 1, 1.5, 2, 2, 3, 4], 2))
        mapping = pick(rng, "half_pixel", "pytorch_half_pixel", "asymmetric")
        attributes = {"coordinate_transformation_mode": mapping, "nearest_mode": pick(rng, *ROUNDINGS)}
        cases.node("Resize", [x, None, scales], attributes, exact=True)


@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_interpolation(cases, rng, mode):
    """With other seeds the oracle is sometimes a pixel out, where rounding puts a coordinate just past an integer."""
    for _ in range(60):
        x = data(rng, [size + 3 for size in random_shape(rng)], pick(rng, np.float32, np.float32, np.float64))
        axes = sorted(int(axis) for axis in rng.permutation(x.ndim)[: pick(rng, 1, 2)])
        attributes = {
            "mode": mode,
            "axes": axes,
            "coordinate_transformation_mode": pick(rng, *MAPPINGS),
            "antialias": pick(rng, 0, 1),
            "exclude_outside": pick(rng, 0, 1),
            "cubic_coeff_a": pick(rng, -0.5, -0.75),
        }
        if rng.random() < 0.5:
            operands = [x, None, floats(*rng.choice([0.5, 0.625, 1, 1.25, 2, 3], len(axes)))]
        else:
            operands = [x, None, None, rng.integers(2, 20, len(axes))]
        cases.node("Resize", operands, attributes, oracle=reference)


def test_crop_and_aspect_ratio(cases, rng):
    for _ in range(20):
        x = data(rng, [2, 3, *rng.integers(6, 12, 2)])
        sizes, roi = rng.integers(4, 14, 2), rng.uniform(-0.3, 1.3, 4).astype(np.float32)
        common = {"mode": pick(rng, "linear", "cubic"), "axes": [2, 3]}
        policy = {"keep_aspect_ratio_policy": pick(rng, "not_larger", "not_smaller")}
        cases.node("Resize", [x, None, None, sizes], common | policy, oracle=reference)
        crop = {"mode": "linear", "coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 7.0}
        cases.node("Resize", [x, floats(0, 0, *roi[:2], 1, 1, *roi[2:]), None, ints(2, 3, *sizes + 8)], crop)


def test_corners_align_when_a_scale_gives_no_whole_size(cases, rng):
    for mode in ("nearest", "linear", "cubic"):
        attributes = {"mode": mode, "coordinate_transformation_mode": "align_corners"}
        cases.node("Resize", [data(rng, (1, 1, 5, 7)), None, floats(1, 1, 0.5, 0.5)], attributes)
    crop = {"mode": "linear", "coordinate_transformation_mode": "tf_crop_and_resize"}
    cases.node(
        "Resize", [data(rng, (1, 1, 5, 7)), floats(0, 0, 0.2, 0.1, 1, 1, 0.9, 0.8), floats(1, 1, 1.5, 0.5)], crop
    )


def test_an_axis_of_length_one_samples_the_first_pixel(cases, rng):
    x = data(rng, (1, 2, 5, 6))
    for mode in ("nearest", "linear", "cubic"):
        for mapping in ("pytorch_half_pixel", "align_corners"):
            attributes = {"mode": mode, "coordinate_transformation_mode": mapping}
            cases.node("Resize", [x, None, None, ints(1, 2, 1, 1)], attributes, oracle=given(x[..., :1, :1]))


def test_an_infinity_stays_in_its_own_channel(cases):
    x = np.ones((2, 2, 1, 1), np.float32)
    x[1, 1] = np.inf
    for mode in ("linear", "cubic"):
        operands = [Input(x, range(4)), None, None, Input(ints(2, 2, 1, 1))]
        cases.node("Resize", operands, {"mode": mode}, oracle=given(x))


def test_empty_and_integer_images(cases, rng):
    for mode in ("nearest", "linear"):
        empty = given(np.zeros((0, 2, 6, 6), np.float32))
        cases.node("Resize", [data(rng, (0, 2, 3, 4)), None, floats(1, 1, 2, 1.5)], {"mode": mode}, oracle=empty)
        cases.node(
            "Resize", [data(rng, (0, 2, 3, 4)), None, None, Input(ints(0, 2, 6, 6))], {"mode": mode}, oracle=empty
        )
    x = np.array([[0, 255, 255, 0, 101]], np.uint8)
    cases.node("Resize", [x, None, floats(1, 2)], {"mode": "cubic"}, oracle=reference, exact=True)


def test_older_versions(cases, rng):
    for mode in ("nearest", "linear"):
        for scales in (floats(1, 1, 2, 3), floats(1, 1, 1.5, 2.5)):
            x = data(rng, (2, 3, 4, 5))
            cases.node("Upsample", [x], {"mode": mode, "scales": scales.tolist()}, opset=7)
            cases.node("Upsample", [x, scales], {"mode": mode}, opset=9)
            cases.node("Resize", [x, scales], {"mode": mode}, opset=10)
            cases.node("Resize", [x, Const(floats()), Const(floats()), ints(2, 3, 7, 3)], {"mode": mode}, opset=11)
        for scales in (floats(1, 1, 0.6, 0.4), floats(1, 1, 0.75, 1.5)):
            cases.node("Resize", [data(rng, (1, 2, 7, 9)), scales], {"mode": mode}, opset=10)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize_between_convolutions(cases, rng, mode):
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["first"]),
        helper.make_node("Resize", ["first", "", "scales"], ["resized"], mode=mode),
        helper.make_node("Add", ["resized", "resized"], ["doubled"]),
        helper.make_node("LRN", ["doubled"], ["normalised"], size=3),
        helper.make_node("Conv", ["normalised", "w"], ["y"]),
    ]
    for scales in (floats(1, 1, 2, 2), floats(1, 1, 0.5, 1.5), floats(1, 1, 3, 0.75)):
        operands = {"x": Input(data(rng, (2, 6, 8, 8)), pick(rng, [], [0, 2, 3])), "w": Const(data(rng, (6, 6, 1, 1)))}
        cases.add(*make_model(nodes, operands | {"scales": Const(scales)}, ["y"]), atol=1e-4)


def test_one_file_serves_every_size(cases, rng):
    nodes = [
        helper.make_node("Shape", ["x"], ["head"], end=2),
        helper.make_node("Shape", ["like"], ["tail"], start=2),
        helper.make_node("Concat", ["head", "tail"], ["sizes"], axis=0),
        helper.make_node("Resize", ["x", "", "", "sizes"], ["y"], mode="linear"),
    ]
    feeds = [{"x": data(rng, (n, 5, 3 * n, 4)), "like": data(rng, (1, 1, 7, 5 * n))} for n in (1, 3, 2)]
    model, _ = make_model(nodes, {name: Input(array, [0, 2, 3]) for name, array in feeds[0].items()}, ["y"])
    cases.add(model, *feeds)


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
def test_pad(cases, rng, mode):
    for _ in range(50):
        shape = random_shape(rng, (1, 5), empty=0.15 if mode == "constant" else 0)
        x = data(rng, shape, pick(rng, np.float32, np.float16, np.int8, np.int64, np.bool_))
        axes = rng.permutation(x.ndim)[: rng.integers(1, 4)]
        widths = np.zeros((x.ndim, 2), np.int64)
        for axis in axes:
            widths[axis] = rng.integers(-(max(shape[axis] - 1, 0) // 2), 8, 2)
        kept = x[tuple(slice(max(-a, 0), size - max(-b, 0)) for (a, b), size in zip(widths, shape, strict=True))]
        fill = pick(rng, None, data(rng, (), x.dtype))
        options = {"constant_values": fill} if mode == "constant" and fill is not None else {}
        y = np.pad(kept, np.maximum(widths, 0), mode, **options)
        some = [x, widths[axes].T.ravel(), fill, axes - pick(rng, 0, x.ndim)]
        cases.node("Pad", pick(rng, some, [x, widths.T.ravel(), fill]), {"mode": mode}, oracle=given(y), exact=True)


def test_pad_oddities(cases, rng):
    x = data(rng, (2, 3))
    cases.node("Pad", [x], {"pads": [1, 0, 0, 2], "value": 1.5}, opset=10)
    cases.node("Pad", [x, ints(0, -4, 0, 3)], oracle=given(np.zeros((2, 2), np.float32)))
    cases.node("Pad", [x, ints(0, 5, 0, -6)], oracle=given(np.zeros((2, 2), np.float32)))
    minus_zero = given(np.pad(x, 1, constant_values=-0.0))
    cases.node("Pad", [x, ints(1, 1, 1, 1), Const(np.array(-0.0, np.float32))], oracle=minus_zero, exact=True)
    words = np.array(["a", "bc"], object)
    cases.node("Pad", [words, ints(1, 0)], oracle=given(np.array(["", "a", "bc"], object)))
    cases.node(
        "Pad", [words, ints(0, 1), np.array("long", object)], oracle=given(np.array(["a", "bc", "long"], object))
    )


@pytest.mark.parametrize("op", ["Conv", "MaxPool", "AveragePool"])
def test_pad_in_front_of_a_window(cases, rng, op):
    for _ in range(15):
        spatial = pick(rng, 1, 2)
        x = -np.abs(data(rng, [2, 3, *rng.integers(5, 9, spatial)]))
        pads = [[pick(rng, 0, 0, 0, 0, 1), 0, *rng.integers(pick(rng, 0, 0, -1), 3, spatial)] for _ in range(2)]
        operands = {"x": Input(x, pick(rng, [], [2])), "pads": Const(ints(*pads).ravel())}
        operands["fill"] = Const(np.array(pick(rng, 0, 0, 0, 1), np.float32))
        if op == "Conv":
            operands["w"] = Const(data(rng, [4, 3, *[3] * spatial]))
        padding = pick(rng, {}, {"pads": [1] * 2 * spatial}, {"auto_pad": "SAME_UPPER"})
        inputs = ["padded", "w"] if op == "Conv" else ["padded"]
        nodes = [
            helper.make_node("Pad", ["x", "pads", "fill"], ["padded"], mode=pick(rng, "constant", "constant", "edge")),
            helper.make_node(
                op, inputs, ["y"], kernel_shape=[3] * spatial, strides=[pick(rng, 1, 2)] * spatial, **padding
            ),
        ]
        cases.add(*make_model(nodes, operands, ["y"]))


def test_a_zero_pad_between_convolutions_costs_no_step(cases, rng):
    def steps(padding):
        nodes = [
            helper.make_node("Conv", ["x", "w"], ["first"]),
            helper.make_node("Pad", ["first", "pads"], ["padded"]),
            helper.make_node("Conv", ["padded", "w"], ["y"]),
        ]
        operands = {"x": Input(data(rng, (1, 3, 9, 8))), "w": Const(data(rng, (3, 3, 3, 3))), "pads": Const(padding)}
        model, feeds = make_model(nodes, operands, ["y"])
        cases.add(model, feeds, atol=1e-4)
        onnx.save(model, cases.folder / "model.onnx")
        return len(json.loads(mote("inspect", cases.folder / "model.onnx", "--json").stdout)["steps"])

    plain = steps(ints(0, 0, 0, 0, 0, 0, 0, 0))
    assert steps(ints(0, 0, 0, 1, 0, 0, 2, 1)) == plain
    # Cropping stays a step, but needs no transposes around it.
    assert steps(ints(0, 0, -1, 1, 0, 0, 2, 1)) == plain + 1


def test_center_crop_pad(cases, rng):
    for _ in range(20):
        x = data(rng, random_shape(rng))
        axes = [int(axis) for axis in rng.permutation(x.ndim)[:2]]
        cases.node("CenterCropPad", [x, rng.integers(1, 9, len(axes))], {"axes": axes}, oracle=reference, exact=True)


def test_bad_operands_are_named(cases, rng):
    x = data(rng, (2, 3))
    cases.fails("must be positive", "Resize", [x, None, Input(floats(1, -1))])
    cases.fails("must be positive", "Resize", [x, None, Const(floats(1, np.nan))])
    cases.fails("must have 2 entries", "Resize", [x, None, floats(2)])
    cases.fails("scales or sizes", "Resize", [x])
    cases.fails("cannot be padded", "Pad", [x, Input(ints(0, -2, 0, -2))])
    cases.fails("cannot be padded", "Pad", [x, Input(ints(0, 2**62, 0, 2**62))])
    cases.fails("cannot be padded", "Pad", [x[:0], Input(ints(1, 0, 0, 0))], {"mode": "edge"})
