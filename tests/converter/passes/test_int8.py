"""Quantised graphs become integer-only kernels, within one unit of onnxruntime's float arithmetic."""

import json

import numpy as np
import onnx
import pytest
from harness import Const, Input, given, make_model, mote
from int8_models import INTEGER_KERNELS, Builder, add_convolutions, add_others, add_products
from onnx import helper


def inspect(model, folder):
    onnx.save(model, folder / "inspected.onnx")
    result = mote("inspect", folder / "inspected.onnx", "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def kernels_of(model, folder):
    return {step["kernel"] for step in inspect(model, folder)["steps"]}


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("add", [add_products, add_convolutions, add_others])
def test_layers_run_in_integers(cases, rng, tmp_path, add, dtype):
    b = Builder(rng, dtype)
    add(b)
    model, feeds = b.model()
    assert kernels_of(model, tmp_path) <= INTEGER_KERNELS
    cases.add(model, feeds, rtol=0, atol=1)


@pytest.mark.parametrize("add", [add_convolutions, add_others])
def test_dynamic_sizes(cases, rng, tmp_path, add):
    b = Builder(rng)
    add(b, dynamic=(0, 2))
    model, feeds = b.model()
    assert not any("f32" in kernel for kernel in kernels_of(model, tmp_path))
    cases.add(model, feeds, rtol=0, atol=1)


def test_unsigned_layers_convert_only_at_the_ends(rng, tmp_path):
    b = Builder(rng, np.uint8)
    x = b.input([4, 8])
    for _ in range(3):
        x = b.quantize(b.dense(x, 8, 8))
    b.outputs.append(x.stored)
    steps = inspect(b.model()[0], tmp_path)["steps"]
    assert [step["kernel"] for step in steps] == ["lookup_8", "conv_i8", "conv_i8", "conv_i8", "lookup_8"]


def test_ports_carry_their_quantisation(rng, tmp_path):
    b = Builder(rng)
    x = b.input([1, 8])
    b.output(b.dense(x, 8, 3), 0.25)
    facts = inspect(b.model()[0], tmp_path)
    assert facts["inputs"][0]["scale"] == pytest.approx(x.scale)
    assert facts["outputs"][0]["scale"] == 0.25


def test_pool_in_ceil_mode(cases, rng, tmp_path):
    b = Builder(rng)
    for size in (5, 6, 7):
        for op in ("MaxPool", "AveragePool"):
            window = {"kernel_shape": [3, 2], "strides": [2, 3], "pads": [1, 0, 0, 0]}
            b.output(b.node(op, b.input([1, 3, size, size + 1]).real, ceil_mode=1, **window))
    model, feeds = b.model()
    assert kernels_of(model, tmp_path) <= INTEGER_KERNELS
    cases.add(model, feeds, rtol=0, atol=1)


def test_float_bias_too_large_for_the_weights_scale(cases, rng, tmp_path):
    b = Builder(rng)
    weights = b.node("DequantizeLinear", b.constant(b.integers([9, 4])), b.constant(np.float32(3e-13)))
    bias = b.constant(np.float32([1.5, -2, 0, 40]))
    b.output(b.node("Add", b.node("MatMul", b.input([3, 9]).real, weights), bias))
    model, feeds = b.model()
    assert kernels_of(model, tmp_path) <= INTEGER_KERNELS
    cases.add(model, feeds, exact=True)


@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_special_values_in_a_bias_are_kept(cases, rng, special):
    b = Builder(rng)
    weights = b.node("DequantizeLinear", b.constant(np.zeros([9, 2], np.int8)), b.constant(np.float32(0.01)))
    real = b.node("Gemm", b.input([1, 9]).real, weights, b.constant(np.float32([special, 1])))
    clipped = b.node("Clip", real, b.constant(np.float32(0.5)), b.constant(np.float32(2)))
    b.outputs.append(b.node("QuantizeLinear", clipped, b.constant(np.float32(0.5)), b.constant(np.int8(7))))
    cases.add(*b.model(), oracle=given(np.int8([[7 if np.isnan(special) else 11, 9]])), exact=True)


def test_table_gives_the_zero_point_for_nan(cases, rng):
    b = Builder(rng)
    b.operands["x"] = Input(np.int8([-4, 0, 4]))
    root = b.node("Sqrt", b.node("DequantizeLinear", "x", b.constant(np.float32(1))))
    clipped = b.node("Clip", root, b.constant(np.float32(1)))
    b.outputs.append(b.node("QuantizeLinear", clipped, b.constant(np.float32(1)), b.constant(np.int8(7))))
    cases.add(*b.model(), oracle=given(np.int8([7, 8, 9])), exact=True)


@pytest.mark.parametrize(("largest_weight", "stays_in_integers"), [(1, True), (100, False)])
def test_a_bias_finer_than_the_product_keeps_its_fraction(cases, rng, tmp_path, largest_weight, stays_in_integers):
    """One unit of the product is 16 steps of the output. Small weights have room to be made finer."""
    weights = rng.integers(-1, 2, [4, 6], np.int8)
    weights[0] = largest_weight
    x = rng.integers(-2, 3, [5, 4], np.int8)
    x[:, 0] = 0
    scales = {"half": 0.5, "fine": 2**-10, "step": 2**-6}
    operands = {"x": Input(x), "w": Const(weights), "b": Const(np.int32([-96, -64, -32, 0, 32, 96]))}
    operands |= {name: Const(np.float32(scale)) for name, scale in scales.items()} | {"zero": Const(np.int8(0))}
    nodes = [
        helper.make_node("DequantizeLinear", ["x", "half"], ["real_x"]),
        helper.make_node("DequantizeLinear", ["w", "half"], ["real_w"]),
        helper.make_node("DequantizeLinear", ["b", "fine"], ["real_b"]),
        helper.make_node("Gemm", ["real_x", "real_w", "real_b"], ["real_y"]),
        helper.make_node("QuantizeLinear", ["real_y", "step", "zero"], ["y"]),
    ]
    model, feeds = make_model(nodes, operands, ["y"])
    assert (kernels_of(model, tmp_path) <= INTEGER_KERNELS) == stays_in_integers
    cases.add(model, feeds, exact=True)
