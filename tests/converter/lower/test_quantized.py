"""Quantised operators, standard and onnxruntime's own."""

import numpy as np
import pytest
from harness import Const, Input, data, given, pick, random_shape, reference
from onnx import TensorProto, helper

BYTES = [np.int8, np.uint8]
INT4, UINT4 = (helper.tensor_dtype_to_np_dtype(type) for type in (TensorProto.INT4, TensorProto.UINT4))
RANGES = {INT4: (-8, 7), UINT4: (0, 15)}


def levels(rng, shape, dtype):
    low, high = RANGES.get(np.dtype(dtype)) or (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.asarray(rng.integers(low, high + 1, shape)).astype(dtype)


def scales(rng, shape=(), size=0.05):
    return np.asarray(rng.uniform(0.5, 1.5, shape) * size, np.float32)


def encoding(rng, dtype, size=0.05):
    return [Const(scales(rng, size=size)), Const(levels(rng, (), dtype))]


def stored(rng, shape, dtype):
    return [levels(rng, shape, dtype), *encoding(rng, dtype)]


def some_granularity(rng, shape):
    """The shape of the scales, and the attributes that go with it."""
    axis = int(rng.integers(len(shape)))
    block = pick(rng, 2, 3, 4)
    blocked = [-(-size // block) if at == axis else size for at, size in enumerate(shape)]
    axis -= pick(rng, 0, len(shape))
    return pick(rng, ((), {}), ([shape[axis]], {"axis": axis}), (blocked, {"axis": axis, "block_size": block}))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16, INT4, UINT4])
def test_quantize_and_dequantize(cases, rng, dtype):
    for _ in range(12):
        shape = random_shape(rng)
        layout, attributes = some_granularity(rng, shape)
        parameters = [scales(rng, layout), pick(rng, levels(rng, layout, dtype), None)]
        cases.node("DequantizeLinear", [levels(rng, shape, dtype), *parameters], attributes, oracle=reference)
        attributes = {**attributes, "output_dtype": helper.np_dtype_to_tensor_dtype(np.dtype(dtype))}
        cases.node("QuantizeLinear", [data(rng, shape) * 5, *parameters], attributes, oracle=reference, exact=True)


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, INT4])
@pytest.mark.parametrize("layout", [(), (3,)])
def test_quantize_saturates_infinities_and_gives_nan_the_zero_point(cases, dtype, layout):
    low, high = RANGES.get(np.dtype(dtype)) or (np.iinfo(dtype).min, np.iinfo(dtype).max)
    x = Input(np.array([np.inf, -np.inf, np.nan], np.float32))
    operands = [x, Const(np.ones(layout, np.float32)), Const(np.full(layout, 3).astype(dtype))]
    cases.node(
        "QuantizeLinear", operands, {"axis": 0}, oracle=given(np.array([high, low, 3]).astype(dtype)), exact=True
    )


def test_scales_of_the_wrong_shape_are_refused(cases, rng):
    x = Input(levels(rng, [2, 6], np.int8))
    cases.fails("needs [6]", "DequantizeLinear", [x, Const(scales(rng, [2]))])
    cases.fails("needs [2, 2]", "DequantizeLinear", [x, Const(scales(rng, [2, 3]))], {"block_size": 4})


def test_dynamic_quantize(cases, rng):
    for _ in range(15):
        x = data(rng, random_shape(rng)) + np.float32(pick(rng, 0, 9, -9))
        cases.node("DynamicQuantizeLinear", [x], outputs=3, exact=True)


def test_matmul_integer(cases, rng):
    for _ in range(40):
        m, k, n = (int(size) for size in rng.integers(1, 20, 3))
        left, right = pick(rng, ([], []), ([3], []), ([], [2]), ([2, 1], [3]), ([2], [2]))
        a, b = levels(rng, [*left, m, k], pick(rng, *BYTES)), levels(rng, [*right, k, n], pick(rng, *BYTES))
        a_zero = levels(rng, pick(rng, (), [*left, m, 1]), a.dtype)
        b_zero = levels(rng, pick(rng, (), [n], [*right, 1, n]), b.dtype)
        expected = (a.astype(np.int32) - a_zero) @ (b.astype(np.int32) - b_zero)
        if a_zero.ndim == 2 and rng.random() < 0.5:
            a_zero = a_zero[:, 0]
        cases.node("MatMulInteger", [a, b, a_zero, b_zero], oracle=given(expected), exact=True)
    for shapes in ([5], [5]), ([5], [2, 5, 3]), ([2, 3, 5], [5]), ([0, 5], [5, 3]), ([2, 0], [0, 3]):
        a, b = (levels(rng, shape, np.int8) for shape in shapes)
        cases.node("MatMulInteger", [a, b], oracle=given(a.astype(np.int32) @ b), exact=True)


def some_convolution(rng):
    """The shapes of an image and of weights, and attributes."""
    rank, groups = pick(rng, 1, 2, 2, 3), pick(rng, 1, 1, 2, 3)
    inputs, outputs = pick(rng, 1, 3, 70), pick(rng, 1, 2, 9)
    kernel = pick(rng, [1] * rank, rng.integers(1, 4, rank).tolist())
    attributes = {"group": groups, "strides": rng.integers(1, 3, rank).tolist()}
    if rng.random() < 0.3:
        attributes["auto_pad"] = pick(rng, "SAME_UPPER", "SAME_LOWER", "VALID")
    elif rng.random() < 0.8:
        attributes |= {"pads": rng.integers(0, 3, 2 * rank).tolist(), "dilations": rng.integers(1, 3, rank).tolist()}
    image = [pick(rng, 1, 2), groups * inputs, *rng.integers(5, 8, rank).tolist()]
    return image, [groups * outputs, inputs, *kernel], attributes


def test_conv_integer(cases, rng):
    for _ in range(40):
        image, kernel, attributes = some_convolution(rng)
        weights = pick(rng, Const, Input)(levels(rng, kernel, np.uint8))
        zero_points = [pick(rng, levels(rng, (), np.uint8), None) for _ in range(2)]
        cases.node("ConvInteger", [levels(rng, image, np.uint8), weights, *zero_points], attributes, exact=True)


def test_qlinear_conv(cases, rng):
    for _ in range(30):
        image, kernel, attributes = some_convolution(rng)
        dtype, layout = pick(rng, *BYTES), pick(rng, (), kernel[:1])
        weights = [
            Const(levels(rng, kernel, np.int8) // 2),
            Const(scales(rng, layout)),
            Const(np.zeros(layout, np.int8)),
        ]
        bias = pick(rng, Const(rng.integers(-9999, 9999, kernel[0]).astype(np.int32)), None)
        operands = [*stored(rng, image, dtype), *weights, *encoding(rng, dtype, 1), bias]
        cases.node("QLinearConv", operands, attributes, atol=1)


def test_qlinear_matmul_and_qgemm(cases, rng):
    for _ in range(15):
        m, k, n = (int(size) for size in rng.integers(1, 40, 3))
        dtype, layout = pick(rng, *BYTES), pick(rng, (), [n])
        b, b_encoding = (
            levels(rng, [k, n], np.int8) // 2,
            [Const(scales(rng, layout)), Const(np.zeros(layout, np.int8))],
        )
        output = encoding(rng, dtype, 0.5)
        cases.node("QLinearMatMul", [*stored(rng, [2, m, k], dtype), b, *b_encoding, *output], atol=1)
        flip_a, flip_b = (int(flip) for flip in rng.integers(0, 2, 2))
        bias = pick(
            rng, None, *(rng.integers(-999, 999, shape).astype(np.int32) for shape in ([n], [m, n], [1], [m, 1]))
        )
        a = stored(rng, [k, m] if flip_a else [m, k], dtype)
        operands = [*a, b.T.copy() if flip_b else b, *b_encoding, bias]
        attributes = {"transA": flip_a, "transB": flip_b, "alpha": pick(rng, 1.0, 0.5)}
        cases.node("com.microsoft.QGemm", operands, attributes, atol=1e-3)
        cases.node("com.microsoft.QGemm", [*operands, *output], attributes, atol=1)


@pytest.mark.parametrize("dtype", BYTES)
def test_qlinear_family(cases, rng, dtype):
    def add(op, operands, attributes=None):
        cases.node(f"com.microsoft.QLinear{op}", operands, attributes, atol=1)

    def x(*shape):
        return stored(rng, shape, dtype)

    for last in 0, 1:
        add("Add", [*x(2, 3, 5), *x(3, 1), *encoding(rng, dtype, 0.1)])
        add("Mul", [*x(2, 3, 5), *x(5), *encoding(rng, dtype, 0.3)])
        add("Sigmoid", [*x(4, 9), *encoding(rng, dtype, 0.005)])
        add("LeakyRelu", [*x(4, 9), *encoding(rng, dtype)], {"alpha": 0.2})
        add("Concat", [*encoding(rng, dtype), *x(2, 3), *x(2, 4), *x(2, 1)], {"axis": -1})
        add("Where", [data(rng, [3, 4], bool), *x(3, 4), *x(3, 4), *encoding(rng, dtype)])
        add("GlobalAveragePool", [*x(2, 3, 4, 5), *encoding(rng, dtype)], {"channels_last": last})
        window = {"kernel_shape": [3, 2], "pads": [1, 0, 1, 1], "strides": [2, 1], "count_include_pad": last}
        add("AveragePool", [*x(2, 5, 6, 4), *encoding(rng, dtype)], {**window, "channels_last": last})
        probabilities = [Const(np.float32(1 / 256)), Const(np.array(np.iinfo(dtype).min, dtype))]
        add(
            "Softmax",
            [Input(levels(rng, [2, 3, 4], dtype)), *encoding(rng, dtype), *probabilities],
            {"axis": 1, "opset": 12 + last},
        )


def test_qlinear_reduce_mean(cases):
    x = Input(np.array([[1, 5], [9, 21]], np.uint8))
    operands = [x, Const(np.float32(2)), Const(np.uint8(1)), Const(np.float32(4)), Const(np.uint8(10))]
    expected = given(np.array([11, 17], np.uint8))
    cases.node("com.microsoft.QLinearReduceMean", operands, {"axes": [1], "keepdims": 0}, oracle=expected, exact=True)


def test_integer_products_with_float_results(cases, rng):
    for _ in range(10):
        m, k, n = (int(size) for size in rng.integers(1, 40, 3))
        b, layout = levels(rng, [k, n], np.uint8), pick(rng, [1], [n])
        b_scale, b_zero, bias = scales(rng, layout), levels(rng, layout, np.uint8), pick(rng, data(rng, [n]), None)
        cases.node("com.microsoft.DynamicQuantizeMatMul", [data(rng, [2, m, k]), b, b_scale, b_zero, bias], atol=1e-4)
        a, a_zero = levels(rng, [2, m, k], np.uint8), levels(rng, [1], np.uint8)
        operands = [a, b, scales(rng, [1]), b_scale, a_zero, b_zero, bias]
        cases.node("com.microsoft.MatMulIntegerToFloat", operands, atol=1e-4)


@pytest.mark.parametrize("bits", [2, 4, 8])
def test_matmul_n_bits(cases, rng, bits):
    for _ in range(12):
        m, k, n, block = pick(rng, 1, 6), pick(rng, 16, 33, 64, 100), pick(rng, 3, 8, 45), pick(rng, 16, 32)
        blocks, form = -(-k // block), pick(rng, Const, Const, Input)
        zero_points = [None, form(levels(rng, [n, -(-blocks * bits // 8)], np.uint8))]
        zero_points += [form(data(rng, [n, blocks]))] * (bits == 4)
        weights = [form(levels(rng, [n, blocks, block * bits // 8], np.uint8)), form(scales(rng, [n, blocks]))]
        operands = [
            data(rng, [2, m, k]),
            *weights,
            pick(rng, *zero_points),
            None,
            pick(rng, Const(data(rng, [n])), None),
        ]
        cases.node(
            "com.microsoft.MatMulNBits", operands, {"K": k, "N": n, "bits": bits, "block_size": block}, atol=1e-3
        )


@pytest.mark.parametrize("normal", [0, 1])
def test_matmul_bnb4(cases, rng, normal):
    for k, n in (32, 8), (21, 7):
        weights = [Const(levels(rng, [(k * n + 1) // 2], np.uint8)), Const(scales(rng, [-(-k * n // 16)]))]
        attributes = {"K": k, "N": n, "block_size": 16, "quant_type": normal}
        cases.node("com.microsoft.MatMulBnb4", [data(rng, [3, k]), *weights], attributes)


@pytest.mark.parametrize(("dtype", "bits"), [(INT4, 4), (UINT4, 4), (np.uint8, 4), (np.uint8, 8), (np.uint8, 2)])
def test_gather_block_quantized(cases, rng, dtype, bits):
    packed = dtype == np.uint8
    for _ in range(8):
        width, per_byte = pick(rng, 16, 40, 64), 8 // bits if packed else 1
        axis, along = (0, 1) if packed else pick(rng, (0, 1), (0, 0), (1, 1))
        layout = [20, -(-width // 16)] if along == 1 else [2, width]
        zero_points = pick(rng, Const(levels(rng, [layout[0], -(-layout[1] // per_byte)], dtype)), None)
        indices = Input(rng.integers(-16, 16, pick(rng, [5], [2, 3])), [0])
        operands = [
            Const(levels(rng, [20, width // per_byte], dtype)),
            indices,
            Const(scales(rng, layout)),
            zero_points,
        ]
        attributes = {"bits": bits, "block_size": 16, "gather_axis": axis, "quantize_axis": along}
        cases.node("com.microsoft.GatherBlockQuantized", operands, attributes)


def column_encoding(rng, dtype, shape):
    """onnxruntime wants a zero point of 0 for int8 weights in some operators, and one for all columns in others."""
    return [Const(scales(rng, shape, 0.01)), Const(np.full(shape, 0 if dtype == np.int8 else 61, dtype))]


def seven_bit_weights(rng, shape, dtype):
    """Without VNNI, onnxruntime's products of uint8 and int8 saturate unless the weights leave a bit spare."""
    return Const(levels(rng, shape, dtype) // 2)


def test_quantized_attention(cases, rng):
    for _ in range(24):
        batch, tokens, depth, heads, size = (int(n) for n in rng.integers(1, 6, 5))
        dtype, width = pick(rng, *BYTES), 3 * heads * size
        x, x_scale, x_zero = stored(rng, [batch, tokens, depth], np.uint8)
        scale, zero = column_encoding(rng, dtype, pick(rng, (), (width,)))
        past = pick(rng, None, data(rng, [2, batch, heads, 3, size]))
        lengths = pick(rng, None, rng.integers(1, tokens + 1, batch).astype(np.int32))
        weights, bias = seven_bit_weights(rng, [depth, width], dtype), data(rng, [width])
        operands = [x, weights, bias, x_scale, scale, lengths, x_zero, zero, past]
        attributes = {"num_heads": heads, "unidirectional": pick(rng, 0, 1)}
        cases.node("com.microsoft.QAttention", operands, attributes, outputs=1 if past is None else 2, atol=1e-4)


def test_quantized_embeddings(cases, rng):
    for _ in range(12):
        batch, tokens, size = (int(n) for n in rng.integers(2, 7, 3))
        ids, segments = (rng.integers(0, count, [batch, tokens]).astype(np.int32) for count in (9, 2))
        mask = (np.arange(tokens) < rng.integers(1, tokens + 1, [batch, 1])).astype(np.int32)
        parts = [stored(rng, shape, np.uint8) for shape in ([9, size], [8, size], [2, size], [size], [size])]
        if rng.random() < 0.3:
            segments, parts[2] = None, [None] * 3
        tables, table_scales, zeros = zip(*parts, strict=True)
        tables = [None if table is None else Const(table) for table in tables]
        operands = [ids, segments, *tables, pick(rng, None, mask), *table_scales, *zeros]
        cases.node("com.microsoft.QEmbedLayerNormalization", operands, {"epsilon": 1e-5}, outputs=2, atol=1e-4)


def test_dynamically_quantized_lstm(cases, rng):
    for _ in range(24):
        times, batch, depth, size = (int(n) for n in rng.integers(1, 6, 4))
        direction, dtype = pick(rng, "forward", "reverse", "bidirectional"), pick(rng, *BYTES)
        sides = 2 if direction == "bidirectional" else 1
        weights = [seven_bit_weights(rng, [sides, rows, 4 * size], dtype) for rows in (depth, size)]
        states = [pick(rng, None, data(rng, [sides, batch, size])) for _ in range(2)]
        bias, peepholes = (pick(rng, None, data(rng, [sides, gates * size])) for gates in (8, 3))
        shape = pick(rng, (sides,), (sides, 4 * size))
        encodings = [*column_encoding(rng, dtype, shape), *column_encoding(rng, dtype, shape)]
        operands = [data(rng, [times, batch, depth]), *weights, bias, None, *states, peepholes, *encodings]
        attributes = {"hidden_size": size, "direction": direction}
        cases.node("com.microsoft.DynamicQuantizeLSTM", operands, attributes, outputs=3)


def test_a_zero_point_of_another_type_is_refused(cases, rng):
    x, scale, _ = stored(rng, [3], np.uint8)
    operands = [Input(x), scale, Const(np.float32(-1e30)), *stored(rng, [3], np.uint8), *encoding(rng, np.uint8)]
    cases.fails("the zero point of input 0 is float32, but input 0 is uint8", "com.microsoft.QLinearAdd", operands)
