"""Convolutions and pools with random attributes, against onnxruntime."""

import numpy as np
import pytest
from harness import Const, Input, data, given, ints, make_model, pick, runtime
from onnx import helper, numpy_helper


def random_window(rng, rank=None, dilates=True):
    """An image's sizes, and the attributes of a window that fits it."""
    rank = rank or pick(rng, 1, 2, 2, 3)
    kernel = rng.integers(1, 7 - rank, rank)
    auto_pad = pick(rng, None, None, None, "VALID", "SAME_UPPER", "SAME_LOWER")
    # onnxruntime has no dilation with automatic padding, and shifts windows that are narrower than their stride.
    dilations = rng.integers(1, 4 if dilates and not auto_pad else 2, rank)
    strides = rng.integers(1, np.minimum(kernel, 3) + 1 if auto_pad else 4, rank)
    sizes = (kernel - 1) * dilations + 1 + rng.integers(0, 14 - 3 * rank, rank)
    return sizes.tolist(), {
        "kernel_shape": kernel.tolist(),
        "strides": strides.tolist(),
        "dilations": dilations.tolist() if dilates else None,
        "auto_pad": auto_pad,
        "pads": None if auto_pad else rng.integers(0, np.tile(kernel, 2)).tolist(),
    }


def in_float32(model, feeds):
    """onnxruntime on a float32 copy of a one-node model, for the types that it lacks."""
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer} | feeds
    dtype = arrays["x0"].dtype
    operands = {name: Input(a.astype(np.float32) if a.dtype == dtype else a) for name, a in arrays.items()}
    copy = make_model(model.graph.node, operands, model.graph.node[0].output, model.opset_import[0].version)
    return [y.astype(dtype) if y.dtype == np.float32 else y for y in runtime(*copy)]


TYPES = {
    np.float32: (40, {"atol": 1e-4}),
    np.float64: (10, {"atol": 1e-4, "oracle": in_float32}),
    np.float16: (10, {"rtol": 2e-3, "atol": 1e-3, "oracle": in_float32}),
}
each_type = pytest.mark.parametrize("dtype", TYPES)


@each_type
def test_conv(cases, rng, dtype):
    count, checks = TYPES[dtype]
    for _ in range(2 * count):
        sizes, window = random_window(rng)
        groups, inputs, outputs = pick(rng, 1, 1, 2, 5), pick(rng, 1, 1, 3), pick(rng, 1, 1, 2, 9)
        x = data(rng, [pick(rng, 1, 2), groups * inputs, *sizes], dtype)
        weights = data(rng, [groups * outputs, inputs, *window["kernel_shape"]], dtype)
        bias = pick(rng, None, data(rng, [groups * outputs], dtype))
        cases.node("Conv", [x, weights, bias], window | {"group": groups}, **checks)


def test_conv_of_four_axes(cases, rng):
    sizes, window = random_window(rng, 4)
    cases.node("Conv", [data(rng, [1, 2, *sizes]), data(rng, [3, 2, *window["kernel_shape"]])], window, atol=1e-4)


@pytest.mark.parametrize("kernel", [[3, 3], [5, 5], [1, 3], [5, 1], [3], [5]])
def test_wide_conv_keeps_special_values_in_place(cases, rng, kernel):
    for special in (1, np.nan, np.inf):
        sizes = [1 if kernel == [5, 1] and axis == 1 else int(rng.integers(33, 45)) for axis in range(len(kernel))]
        x = data(rng, [2, 17, *sizes])
        x.flat[rng.integers(x.size)] = special
        weights = Const(data(rng, [19, 17, *kernel]) / 8)
        cases.node("Conv", [x, weights, data(rng, [19])], {"auto_pad": "SAME_UPPER"}, atol=1e-4)


@each_type
def test_conv_transpose(cases, rng, dtype):
    count, checks = TYPES[dtype]
    for _ in range(count):
        sizes, window = random_window(rng)
        sizes = [size + 2 for size in sizes]
        if window["auto_pad"] is None:
            window["output_padding"] = rng.integers(0, window["strides"]).tolist()
        groups, inputs, outputs = pick(rng, 1, 1, 3), pick(rng, 1, 3), pick(rng, 1, 2, 5)
        x = data(rng, [pick(rng, 1, 2), groups * inputs, *sizes], dtype)
        weights = data(rng, [groups * inputs, outputs, *window["kernel_shape"]], dtype)
        bias = pick(rng, None, data(rng, [groups * outputs], dtype))
        cases.node("ConvTranspose", [x, weights, bias], window | {"group": groups}, **checks)


def test_conv_transpose_that_tiles(cases, rng):
    for outputs in (1, 2, 4, 6):
        for kernel in ([2, 2], [3, 2], [4]):
            x = data(rng, [2, 3, *rng.integers(1, 7, len(kernel))])
            cases.node(
                "ConvTranspose",
                [x, data(rng, [3, outputs, *kernel]), data(rng, [outputs])],
                {"strides": kernel, "kernel_shape": kernel},
            )


def test_col2im(cases, rng):
    for _ in range(20):
        sizes, window = random_window(rng, 2)
        kernel, pads = np.array(window["kernel_shape"]), np.array(window["pads"] or [0] * 4)
        places = (sizes + pads[:2] + pads[2:] - (kernel - 1) * window["dilations"] - 1) // window["strides"] + 1
        columns = data(rng, [2, 3 * kernel.prod(), places.prod()])
        attributes = {name: window[name] for name in ("strides", "dilations", "pads")}
        cases.node("Col2Im", [columns, ints(*sizes), ints(*kernel)], attributes)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int8, np.uint8])
def test_max_pool(cases, rng, dtype):
    for _ in range(25):
        sizes, window = random_window(rng)
        window |= {"ceil_mode": None if window["auto_pad"] else pick(rng, 0, 1), "storage_order": pick(rng, 0, 1)}
        x = data(rng, [2, pick(rng, 1, 3, 9), *sizes], dtype)
        cases.node("MaxPool", [x], window, outputs=pick(rng, 1, 2), oracle=in_float32, rtol=1e-6)


@each_type
def test_average_pool(cases, rng, dtype):
    count, checks = TYPES[dtype]
    for _ in range(count):
        sizes, window = random_window(rng)
        window |= {"count_include_pad": pick(rng, 0, 1)}
        # onnxruntime's division counts the overhang of the last window, which the specification does not.
        if not window["auto_pad"] and not window["count_include_pad"]:
            window["ceil_mode"] = pick(rng, 0, 1)
        cases.node("AveragePool", [data(rng, [2, pick(rng, 1, 9), *sizes], dtype)], window, **checks)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_average_pool_leaves_the_overhang_out(cases, dtype):
    window = {"kernel_shape": [3], "strides": [3], "pads": [1, 1], "ceil_mode": 1, "count_include_pad": 1}
    x = np.array([[[3, 6, 8]]], dtype)
    cases.node("AveragePool", [x], window, oracle=given(np.array([[[3, 4]]], dtype)))


def test_lp_pool(cases, rng):
    for _ in range(15):
        sizes, window = random_window(rng)
        cases.node("LpPool", [data(rng, [1, 3, *sizes])], window | {"p": pick(rng, 1, 2, 3)})


def test_max_unpool_undoes_max_pool(cases, rng):
    window = {"kernel_shape": [2, 3], "strides": [2, 3]}
    nodes = [
        helper.make_node("MaxPool", ["x"], ["maxima", "indices"], **window),
        helper.make_node("MaxUnpool", ["maxima", "indices"], ["y"], **window),
    ]
    cases.add(*make_model(nodes, {"x": Input(data(rng, [2, 3, 4, 6]), [0, 2, 3])}, ["y"]), exact=True)


def test_max_unpool_numbers_the_given_shape(cases, rng):
    operands = [data(rng, [1, 1, 2, 2]), np.array([[[[6, 8], [16, 24]]]]), np.array([1, 1, 5, 5])]
    cases.node("MaxUnpool", operands, {"kernel_shape": [2, 2], "strides": [2, 2]}, exact=True)


def test_empty_batches(cases, rng):
    x = Input(data(rng, [0, 2, 5, 5]), [0])
    cases.node("Conv", [x, data(rng, [4, 2, 3, 3])], oracle=given(np.zeros([0, 4, 3, 3], np.float32)))
    cases.node("MaxPool", [x], {"kernel_shape": [2, 2]}, oracle=given(np.zeros([0, 2, 4, 4], np.float32)))


def test_fused_conv(cases, rng):
    for name, parameters in (("Relu", None), ("Clip", [-1.0, 0.5]), ("LeakyRelu", [0.3]), ("HardSigmoid", [0.3, 0.4])):
        operands = [data(rng, [1, 2, 5, 5]), data(rng, [3, 2, 3, 3]), data(rng, [3]), data(rng, [1, 3, 3, 3])]
        cases.node(
            "com.microsoft.FusedConv",
            operands,
            {"kernel_shape": [3, 3], "activation": name, "activation_params": parameters},
        )


def test_refusals(cases, rng):
    x, weights = Input(data(rng, [1, 4, 5, 5])), Const(data(rng, [2, 4, 3, 3]))
    cases.fails("the weights have 3 input channels but the input has 4", "Conv", [x, Const(data(rng, [2, 3, 3, 3]))])
    cases.fails("does not match the weights", "Conv", [Input(data(rng, [1, 3, 5, 5]), [1]), weights])
    cases.fails("strides is [0, 1]", "Conv", [x, weights], {"strides": [0, 1]})
    cases.fails("pads is [1, 1] but must have 4 entries", "Conv", [x, weights], {"pads": [1, 1]})
    cases.fails("the bias has shape [3]", "Conv", [x, weights, Const(data(rng, [3]))])
    for dynamic in ([], [2, 3]):
        cases.fails("a window of 9 does not fit", "MaxPool", [Input(x.array, dynamic)], {"kernel_shape": [9, 9]})
