"""Sampling of images, and suppression of boxes."""

import math

import numpy as np
import pytest
from harness import Input, data, given, ints, pick, reference


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_grid_sample(cases, rng, mode):
    for _ in range(25):
        spatial = 2 if mode == "cubic" else pick(rng, 2, 3)
        x = data(rng, [2, pick(rng, 1, 3, 20), *rng.integers(2, 6, spatial)])
        grid = data(rng, [2, *rng.integers(1, 4, spatial), spatial]) * pick(rng, 0.7, 3)
        padding = pick(rng, "zeros", "border", "reflection")
        cases.node("GridSample", [x, grid], {"mode": mode, "padding_mode": padding, "align_corners": pick(rng, 0, 1)})


def test_grid_sample_with_special_values(cases):
    x = np.array([[[np.inf, 2, 4]]], np.float32)
    grid = np.array([[[np.nan], [np.inf], [-1e30], [1 / 3], [1]]], np.float32)
    cases.node("GridSample", [x, grid], oracle=given(np.array([[[np.nan, 0, 0, 3, 2]]], np.float32)))


def test_affine_grid(cases, rng):
    for _ in range(10):
        spatial = pick(rng, 2, 3)
        operands = [data(rng, (2, spatial, spatial + 1)), ints(2, 1, *rng.integers(2, 6, spatial))]
        cases.node("AffineGrid", operands, {"align_corners": pick(rng, 0, 1)})


def random_boxes(rng, count):
    corners = rng.uniform(-3, 9, (count, 2))
    return np.concatenate([corners, corners + rng.uniform(0, 9, (count, 2))], 1).astype(np.float32)


def test_roi_align(cases, rng):
    for _ in range(30):
        count, opset, dtype = pick(rng, 0, 1, 5, 5), pick(rng, 10, 16), pick(rng, np.float32, np.float64)
        attributes = {
            "mode": pick(rng, "avg", "max"),
            "output_height": pick(rng, 1, 2, 3),
            "output_width": pick(rng, 1, 4),
            "sampling_ratio": pick(rng, 0, 1, 2),
            "spatial_scale": pick(rng, 1.0, 0.5),
            "coordinate_transformation_mode": pick(rng, None, "output_half_pixel") if opset == 16 else None,
        }
        operands = [data(rng, (2, 5, 8, 7), dtype), random_boxes(rng, count).astype(dtype), rng.integers(2, size=count)]
        cases.node("RoiAlign", operands, attributes, opset=opset)


def test_max_roi_pool(cases, rng):
    for _ in range(15):
        regions = np.concatenate([rng.integers(2, size=(6, 1)), random_boxes(rng, 6).round()], 1).astype(np.float32)
        attributes = {"pooled_shape": [pick(rng, 1, 2, 3), pick(rng, 2, 5)], "spatial_scale": pick(rng, 1.0, 0.5)}
        cases.node("MaxRoiPool", [data(rng, (2, 3, 8, 7)), regions], attributes, exact=True)


def test_deform_conv(cases, rng):
    for _ in range(15):
        group, offset_group = pick(rng, 1, 2), pick(rng, 1, 2, 4)
        kernel, strides, dilations = (rng.integers(1, 3, 2) for _ in range(3))
        size, pads = rng.integers(3, 6, 2), rng.integers(0, 2, 4)
        out = (size + pads[:2] + pads[2:] - (kernel - 1) * dilations - 1) // strides + 1
        taps = offset_group * math.prod(kernel)
        operands = [data(rng, (2, 4, *size)), data(rng, (6, 4 // group, *kernel)), data(rng, (2, 2 * taps, *out))]
        operands += [data(rng, (6,)), data(rng, (2, taps, *out))][: pick(rng, 0, 1, 2)]
        lists = {"strides": strides.tolist(), "dilations": dilations.tolist(), "pads": pads.tolist()}
        cases.node("DeformConv", operands, {"group": group, "offset_group": offset_group} | lists)


def test_non_max_suppression(cases, rng):
    for _ in range(30):
        count, centred = pick(rng, 0, 1, 12, 40), pick(rng, 0, 1)
        boxes = np.stack([random_boxes(rng, count) for _ in range(2)])
        boxes = np.abs(boxes) if centred else pick(rng, boxes, boxes[..., [2, 1, 0, 3]])
        scores = data(rng, (2, 3, count)).round(1)
        limits = [ints(pick(rng, 0, 3, 2**63 - 1)), np.float32([pick(rng, 0, 0.2, 0.6)]), np.float32([-0.3])]
        cases.node(
            "NonMaxSuppression", [boxes, scores, *limits[: pick(rng, 1, 2, 3, 3)]], {"center_point_box": centred}
        )


def test_one_spatial_axis(cases, rng):
    cases.node("GridSample", [data(rng, (2, 3, 5)), data(rng, (2, 4, 1))], oracle=reference)


def test_bad_operands_are_named(cases, rng):
    x = data(rng, (1, 2, 4, 4))
    cases.fails("out of range", "RoiAlign", [x, random_boxes(rng, 1), Input(ints(1))])
    cases.fails("too large", "RoiAlign", [x, Input(np.float32([[0, 0, 1e30, 1e30]])), ints(0)])
    cases.fails("2 coordinates", "GridSample", [x, data(rng, (1, 2, 2, 3))])
    cases.fails("do not go with", "NonMaxSuppression", [data(rng, (1, 3, 4)), data(rng, (1, 1, 2)), ints(1)])
