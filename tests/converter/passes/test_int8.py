"""Quantised graphs become integer-only kernels, within one unit of onnxruntime's float arithmetic."""

import json

import numpy as np
import onnx
import pytest
from harness import Input, given, mote
from int8_models import INTEGER_KERNELS, Builder, add_convolutions, add_others, add_products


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
