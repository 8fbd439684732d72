"""The retired operators and the smaller ones of com.microsoft, against onnxruntime."""

import numpy as np
import pytest
from contrib_support import MS, int32s, maybe, sizes, tokens, where_defined
from harness import Const, Input, data, given, ints, pick, random_shape


def test_retired_operators(cases, rng):
    for _ in range(5):
        x = data(rng, [*sizes(rng, 2, 3), 6, 7])
        for name in "Affine", "ParametricSoftplus", "ScaledTanh":
            cases.node(name, [x], {"alpha": rng.normal(), "beta": rng.normal()}, opset=9)
        cases.node("Scale", [x], {"scale": 1.5}, opset=9)
        cases.node("ImageScaler", [x], {"scale": 0.3, "bias": data(rng, x.shape[1:2]).tolist()}, opset=9)
        cases.node("Crop", [x], {"border": sizes(rng, 4, 2), "scale": maybe(rng, [2, 3])}, opset=9)
        cases.node("DynamicSlice", [x, ints(1, -4), ints(5, 9), ints(3, 2)], opset=9)
        attributes = {"across_channels": pick(rng, 0, 1), "normalize_variance": pick(rng, 0, 1)}
        cases.node("MeanVarianceNormalization", [x], attributes, opset=8)
        scale, bias = data(rng, [6, 7]), maybe(rng, data(rng, [6, 7]))
        cases.node("LayerNormalization", [x, scale, bias], {"axis": 2}, outputs=3, opset=pick(rng, 11, 16))
    for name in "MemcpyFromHost", "MemcpyToHost", MS + "SampleOp":
        cases.node(name, [data(rng, [3])])
    cases.fails("outside the image", "Crop", [data(rng, [1, 1, 2, 2])], {"border": [2, 0, 1, 0]}, opset=9)


def test_forerunners_of_standard_operators(cases, rng):
    for _ in range(8):
        shape = random_shape(rng, (2, 4))
        x, rank = data(rng, shape), len(shape)
        cases.node(MS + "ExpandDims", [x, np.int32(rng.integers(-rank - 1, rank + 1))])
        cases.node(MS + "GatherND", [x, Input(rng.integers(0, shape[0], [2, 3, 1], pick(rng, np.int32, np.int64)))])
        cases.node(MS + "Trilu", [x, maybe(rng, np.int64(rng.integers(-2, 3)))], {"upper": pick(rng, 0, 1)})
        cases.node(MS + "Unique", [data(rng, [9]).round() + 0], outputs=3)
        cases.node(MS + "Range", [int32s(-2), int32s(rng.integers(9)), maybe(rng, int32s(2))])
        pads = rng.integers(0, 3, pick(rng, [4], [1, 4]))
        mode = pick(rng, "constant", "reflect", "edge")
        cases.node(MS + "Pad", [data(rng, [3, 4]), Const(pads), maybe(rng, data(rng, [1]))], {"mode": mode})
        axis = int(rng.integers(-rank, rank))
        size = int(rng.integers(1, shape[axis] + 1))
        cases.node(MS + "UnfoldTensor", [x], {"dim": axis, "size": size, "step": pick(rng, 1, 2)})
        attributes = {"mode": pick(rng, "bilinear", "nearest", "bicubic"), "align_corners": pick(rng, 0, 1)}
        cases.node(MS + "GridSample", [data(rng, [2, 2, 3, 4]), data(rng, [2, 3, 2, 2])], attributes, atol=1e-4)
        image = data(rng, [2, 5, 6, 3], pick(rng, np.int8, np.uint8))
        attributes = {"kernel_shape": [2, 3], "strides": sizes(rng, 2, 2), "pads": maybe(rng, [1, 1, 0, 1])}
        cases.node(MS + "NhwcMaxPool", [image], {**attributes, "ceil_mode": pick(rng, 0, 1)})
        operands = [data(rng, [1, 2, 4, 5]), Const(data(rng, [2, 3, 3, 3])), rng.integers(0, 3, 4), data(rng, [3])]
        cases.node(MS + "ConvTransposeWithDynamicPads", operands, {"strides": sizes(rng, 2, 2)})


def test_products_and_matrix_functions(cases, rng):
    for _ in range(8):
        m, k, n = sizes(rng, 3, 7)
        dtype = pick(rng, np.float32, np.float64)
        cases.node(MS + "TransposeMatMul", [data(rng, [2, k, m]), data(rng, [k, n])], {"transA": 1, "alpha": 0.5})
        cases.node(MS + "MatMulInteger16", [rng.integers(-(2**15), 2**15, s, np.int16) for s in ([m, k], [k, n])])
        points = [data(rng, [m, k + 1], dtype), data(rng, [n, k + 1], dtype)]
        cases.node(MS + "CDist", points, {"metric": pick(rng, "euclidean", "sqeuclidean")}, atol=1e-4)
        # Its large entries are off the diagonal, so that it needs pivots.
        matrices = data(rng, [*sizes(rng, pick(rng, 0, 1, 2), 3), n, n], dtype) + 6 * np.eye(n, dtype=dtype)[::-1]
        cases.node(MS + "Inverse", [np.where(np.eye(n) * (n % 2 == 0), 0, matrices)])
    a, b = data(rng, [3, 2]), data(rng, [3, 4])
    cases.node(MS + "SparseToDenseMatMul", [Const(a), b], {"transA": 1}, oracle=given(a.T @ b))


@pytest.mark.parametrize(
    "activation",
    [
        {"activation": "Selu", "activation_alpha": 1.2, "activation_gamma": 0.7},
        {"activation": "Celu", "activation_alpha": 0.4},
        {"activation": "ParametricSoftplus", "activation_alpha": 1.2, "activation_beta": 0.7},
    ],
)
def test_activations_fused_into_gemm(cases, rng, activation):
    cases.node(MS + "FusedGemm", [data(rng, [4, 3]), data(rng, [3, 5])], activation)


def test_corners_of_quantized_operators(cases, rng):
    encoding = [Const(np.float32(0.1)), Const(np.uint8(3))]
    attributes = {"kernel_shape": [2, 2], "strides": [2, 2], "ceil_mode": 1, "count_include_pad": 1}
    image = Input(rng.integers(0, 256, [1, 2, 5, 5], np.uint8))
    cases.node(MS + "QLinearAveragePool", [image, *encoding, *encoding], attributes, atol=1)
    operands = [data(rng, [4], np.int8), data(rng, [4, 5], np.int8), np.float32(0.5), Const(data(rng, [1, 5]))]
    cases.node(MS + "MatMulIntegerToFloat", operands)


def test_image_regions(cases, rng):
    for _ in range(15):
        x = data(rng, [2, 3, *sizes(rng, 2, 6)])
        boxes = np.vstack([rng.uniform(-0.2, 1.2, [3, 4]), [0, 0, 1, 1]]).astype(np.float32)
        operands = [x, boxes, rng.integers(0, 2, 4, np.int32), int32s(*sizes(rng, 2, 4))]
        cases.node(
            MS + "CropAndResize", operands, {"mode": pick(rng, "bilinear", "nearest"), "extrapolation_value": 7.0}
        )

        axes = pick(rng, 1, 2, 3)
        x = data(rng, [2, 2, *[5] * axes])
        mask = (rng.random([*pick(rng, (1, 1), (2, 2)), *x.shape[2:]]) < 0.8).astype(np.int32)
        attributes = {"kernel_shape": [3] * axes, "strides": sizes(rng, axes, 2), "pads": [pick(rng, 0, 1)] * 2 * axes}
        cases.node(MS + "MaxpoolWithMask", [x, mask], attributes)


def test_gates_and_streams(cases, rng):
    for _ in range(12):
        batch, length, branches, size = sizes(rng, 4, 4)
        lead, dtype = [batch, length], pick(rng, np.float32, np.float32, np.float16)
        checks = {} if dtype == np.float32 else {"rtol": 4e-3, "atol": 4e-3}

        def node(name, shapes, attributes=None, dtype=dtype, checks=checks, **more):
            operands = [None if shape is None else data(rng, shape, dtype) for shape in shapes]
            cases.node(MS + name, operands, attributes, **checks, **more)

        grouped, features = [*lead, branches, size], [*lead, size]
        streams, count = pick(rng, (grouped, 0), ([*lead, branches * size], branches))
        gates = pick(rng, [*lead, branches], [*lead, branches, 1], grouped)
        split = {"num_branches": count}
        node("BranchwiseRMSNorm", [streams, pick(rng, None, [size], [branches, size], [branches * size])], split)
        node("HyperConnectionPreMix", [streams, pick(rng, gates, streams)], {**split, "reduction_scale": 0.5})
        node("HyperConnectionPostMix", [streams, features, gates, maybe(rng, [*lead, branches, branches])], split)
        node("GatedRMSNorm", [streams, [size], streams], {"activation": pick(rng, "silu", "sigmoid")})
        node("EngramGate", [grouped, grouped, features, *[[branches, size]] * 3], outputs=2)
        node("GatedAdd", [features, features, [*lead, 1]])
        node("ScaledSiLU", [features, maybe(rng, [])], {"alpha": 0.7})
        operands = [data(rng, features, dtype), data(rng, [size]), data(rng, [size]), data(rng, features, dtype)]
        cases.node(MS + "LinearAttentionGate", operands, outputs=2, **checks)


def test_decoding_helpers(cases, rng):
    for _ in range(25):
        batch, length, size = sizes(rng, 3, 4)
        operands = [rng.integers(0, 3, [batch, length * 2]), data(rng, [batch, 4])]
        cases.node(MS + "NGramRepeatBlock", operands, {"ngram_size": size})

        source, start = rng.integers(0, 3, length * 2), int(rng.integers(0, length))
        predicted = np.append(source[start:], 1) ^ (rng.random(len(source) + 1 - start) < 0.3)
        operands = [source, rng.integers(0, 3, size), ints(start), maybe(rng, predicted)]
        attributes = {"min_ngram_size": pick(rng, 1, 2), "max_ngram_size": pick(rng, 2, 4)}
        cases.node(MS + "BifurcationDetector", operands, attributes, outputs=2)

        costs = data(rng, [*pick(rng, [], [1]), *sizes(rng, 2, 7)])
        cases.node(MS + "DynamicTimeWarping", [pick(rng, costs, costs.round())])


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int64, np.uint64, np.float32, np.float64, object])
def test_murmur_hash(cases, rng, dtype):
    for positive in 0, 1:
        words = np.array([["", "a", "abc", "abcd"], ["abcde", "é語", "twelve bytes", "thirteen byte"]], object)
        keys = Input(words) if dtype is object else data(rng, [2, 5], dtype) * dtype(123457)
        cases.node(MS + "MurmurHash3", [keys], {"positive": positive, "seed": int(rng.integers(2**32))}, exact=True)


def test_attending_lstm(cases, rng):
    for direction in ("forward", "reverse", "bidirectional") * 4:
        times, batch, width, size, steps, depth, inner = sizes(rng, 7, 4)
        sides, mixed = 2 if direction == "bidirectional" else 1, pick(rng, 0, 3)

        def weights(*shape, sides=sides):
            return Const(data(rng, [sides, *shape]) / 2)

        operands = [tokens(rng, [times, batch, width]), weights(4 * size, width + (mixed or depth))]
        operands += [weights(4 * size, size), maybe(rng, weights(8 * size))]
        operands += [maybe(rng, rng.integers(1, times + 1, batch, np.int32))]
        operands += [maybe(rng, weights(*shape)) for shape in ([batch, size], [batch, size], [3 * size])]
        operands += [weights(size, inner), weights(depth, inner), weights(inner), data(rng, [batch, steps, depth])]
        operands += [rng.integers(1, steps + 1, batch, np.int32), weights(depth + size, mixed) if mixed else None]
        cases.node(MS + "AttnLSTM", operands, {"direction": direction, "hidden_size": size}, outputs=3, atol=1e-4)


def test_word_conv_embedding(cases, rng):
    for _ in range(8):
        count, filters, width, size = sizes(rng, 4, 4)
        lengths = rng.integers(0, 7, [count, 1])
        words = rng.integers(1, 9, [count, 6], np.int32) * (np.arange(6) < lengths)
        operands = [words, data(rng, [filters, 1, width, size]), data(rng, [filters]), data(rng, [9, size])]
        cases.node(MS + "WordConvEmbedding", operands, oracle=where_defined(lengths > 0))
