"""Mixtures of experts, and tables in packed formats, against onnxruntime."""

import ml_dtypes
import numpy as np
import pytest
from contrib_support import MS, maybe, sizes, tokens
from harness import Const, Input, data, given, make_model, mote, pick, runtime
from onnx import helper, save

SWIGLU = {"activation_type": "swiglu", "swiglu_fusion": 1, "activation_alpha": 1.7, "activation_beta": 1.0}


def random_bytes(rng, shape):
    return Const(rng.integers(0, 256, shape, np.uint8))


def routed(rng, experts, hidden):
    """The input and its logits, among which are ties."""
    lead = pick(rng, sizes(rng, 1, 9), sizes(rng, 2, 3))
    return [tokens(rng, [*lead, hidden], [0]), Input(data(rng, [int(np.prod(lead)), experts]).round(), [0])]


def routing(rng, experts):
    return {"k": int(rng.integers(1, experts + 1)), "normalize_routing_weights": pick(rng, 0, 1)}


def test_float_experts(cases, rng):
    for _ in range(20):
        experts, hidden, inner = sizes(rng, 3)
        activation = pick(rng, *({"activation_type": name} for name in ("relu", "gelu", "silu", "identity")), SWIGLU)
        first = inner * (2 if activation is SWIGLU else 1)
        operands = routed(rng, experts, hidden)
        for outputs, depth in (first, hidden), (hidden, inner):
            operands += [
                pick(rng, Const, Input)(data(rng, [experts, outputs, depth])),
                maybe(rng, data(rng, [experts, outputs])),
            ]
        attributes = {**activation, **routing(rng, experts), "swiglu_limit": maybe(rng, 1.5)}
        cases.node(MS + "MoE", operands, attributes, atol=1e-4)


@pytest.mark.parametrize("bits", [2, 4, 8])
def test_integer_experts(cases, rng, bits):
    for _ in range(10):
        experts, hidden, inner = pick(rng, 2, 5), 64, pick(rng, 32, 64)
        # In blocks of 8 bits, onnxruntime rounds the activations to 8 bits too.
        block = None if bits == 8 else maybe(rng, 16)
        has_zero_points = pick(rng, False, True)
        operands, zero_points = routed(rng, experts, hidden), []
        for outputs, depth in (2 * inner, hidden), (hidden, inner):
            layout = [experts, outputs, depth // block] if block else [experts, outputs]
            scales = Const((rng.uniform(0.1, 0.4, layout) / 2**bits).astype(np.float32))
            operands += [random_bytes(rng, [experts, outputs, depth * bits // 8]), scales]
            operands.append(maybe(rng, data(rng, [experts, outputs])))
            zero_points.append(
                random_bytes(rng, [*layout[:-1], -(-layout[-1] * bits // 8)]) if has_zero_points else None
            )
        weights = maybe(rng, abs(data(rng, operands[1].array.shape)))
        attributes = {**SWIGLU, **routing(rng, experts), "expert_weight_bits": bits, "block_size": block}
        cases.node(MS + "QMoE", [*operands, None, None, None, *zero_points, None, weights], attributes, atol=1e-3)


def as_float_experts(operands, attributes):
    """onnxruntime's MoE on decoded float4 weights. Its QMoE rounds what passes between the layers."""
    forms = {"x0": operands[0], "x1": operands[1]}
    for name, (stored, scales), overall in ("w1", operands[2:4], operands[15]), ("w2", operands[5:7], operands[16]):
        codes = np.stack([stored.array & 15, stored.array >> 4], -1).view(ml_dtypes.float4_e2m1fn).astype(np.float32)
        blocks = codes.reshape(*scales.array.shape, -1) * scales.array[..., None].astype(np.float32)
        forms[name] = Const(blocks.reshape(*codes.shape[:2], -1) * overall.array[:, None, None])
    shared = {key: attributes[key] for key in [*SWIGLU, "k", "normalize_routing_weights"]}
    node = helper.make_node("MoE", ["x0", "x1", "w1", "", "w2"], ["y"], domain=MS[:-1], **shared)
    return given(*runtime(*make_model([node], forms, ["y"])))


@pytest.mark.parametrize("kind", ["3 bits", "fp4", "nvfp4"])
def test_experts_in_other_formats(cases, rng, kind):
    formats = {
        "3 bits": (3, 32, np.float16, np.float16),
        "fp4": (4, 32, ml_dtypes.float8_e8m0fnu, np.float32),
        "nvfp4": (4, 16, ml_dtypes.float8_e4m3fn, np.float32),
    }
    bits, block, scale_type, dtype = formats[kind]
    for normalize in 0, 1:
        operands = [Input(data(rng, shape, dtype)) for shape in ([5, 64], [5, 3])]
        for outputs, depth in (64, 64), (64, 32):
            shape = [3, outputs, depth * bits // 8]
            scales = rng.uniform(0.02, 0.1, [3, outputs, depth // block]).astype(scale_type)
            operands += [random_bytes(rng, shape), Const(scales), None]
        if bits == 4:
            operands += [None] * 7 + [Const(rng.uniform(0.5, 1, 3).astype(np.float32)) for _ in range(2)]
        attributes = {
            **SWIGLU,
            "k": 2,
            "expert_weight_bits": bits,
            "block_size": block,
            "weights_prepacked": int(bits == 4),
        }
        attributes |= {"quant_type": "int" if bits == 3 else kind, "normalize_routing_weights": normalize}
        cases.node(MS + "QMoE", operands, attributes, rtol=1e-2, atol=1e-2)
        if bits == 4:
            cases.node(MS + "QMoE", operands, attributes, oracle=as_float_experts(operands, attributes))


def test_quantized_experts_stay_small(tmp_path, rng):
    operands = {"x": Input(data(rng, [1, 128])), "logits": Input(data(rng, [1, 8]))}
    for name, outputs in ("1", 256), ("2", 128):
        operands |= {f"w{name}": random_bytes(rng, [8, outputs, 64]), f"s{name}": Const(data(rng, [8, outputs]))}
    names = ["x", "logits", "w1", "s1", "", "w2", "s2"]
    model, _ = make_model([helper.make_node("QMoE", names, ["y"], domain=MS[:-1], **SWIGLU)], operands, ["y"])
    save(model, tmp_path / "m.onnx")
    assert mote("convert", tmp_path / "m.onnx", "-o", tmp_path / "m.mote").returncode == 0
    converted = (tmp_path / "m.mote").read_bytes()
    assert len(converted) < 1.25 * model.ByteSize()
    assert b"dense_w4a16" in converted and b"dequantize_tensor" not in converted


def test_group_router(cases, rng):
    for _ in range(12):
        groups, each = sizes(rng, 2, 4)
        active = int(rng.integers(1, groups + 1))
        attributes = {"n_group": groups, "topk_group": active, "top_k": int(rng.integers(1, active * each + 1))}
        operands = [data(rng, [*sizes(rng, 2), groups * each]), data(rng, [groups * each]) / 4]
        cases.node(MS + "MoEGroupRouter", operands, {**attributes, "group_topk": pick(rng, 1, 2)})
    operands = {"x": Input(data(rng, [3, 256]) / 9), "b": Const(data(rng, [4])), "w": Const(data(rng, [4, 256]))}
    node = helper.make_node("MoEGroupRouter", list(operands), ["", "scores", "weights"], domain=MS[:-1], top_k=2)
    cases.add(*make_model([node], operands, ["scores", "weights"]))


def test_gather_packed(cases, rng):
    small = {0: (1, 4), 1: (1, 2), 30: (1, 2), 2: (32, 18), 6: (32, 22), 8: (32, 34), 20: (32, 18), 42: (64, 18)}
    for kind, (elements, size) in (small | {13: (256, 176), 14: (256, 210), 23: (256, 136)}).items():
        table = rng.integers(0, 256, [5, 2, size], np.uint8)
        # The high bytes of the scales, so that none is infinite.
        table[..., [1, size - 1, min(3, size - 1)]] &= 0xBF
        operands = [Const(table.reshape(5, -1)), Input(rng.integers(-1, 7, [2, 4]), [0])]
        cases.node(
            MS + "GatherPacked", operands, {"packed_type": kind, "K": 2 * elements, "output_dtype": 1}, atol=1e-3
        )


def test_gather_of_small_floats(cases, rng):
    for _ in range(16):
        axis, along, block = pick(rng, 0, 1), pick(rng, 0, 1), pick(rng, 0, 16)
        table = data(rng, [20, 40], pick(rng, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.float4_e2m1fn))
        layout = [pick(rng, 1, size) for size in table.shape]
        layout[along] = -(-table.shape[along] // block) if block else 1
        operands = [Const(table), Input(rng.integers(-25, 45, [2, 3]), [0]), Const(data(rng, layout))]
        attributes = {"block_size": block, "gather_axis": axis, "quantize_axis": along}
        cases.node(MS + "GatherBlockQuantized", operands, attributes)


def test_gather_of_blocks_out_of_range_gives_zeros(cases, rng):
    operands = [random_bytes(rng, [3, 8]), Input(np.arange(-5, 5)), Const(data(rng, [3, 1]))]
    cases.node(MS + "GatherBlockQuantized", operands, {"block_size": 16})


def test_matmul_n_bits_with_padded_groups_or_no_weights(cases, rng):
    attributes = {"K": 24, "N": 3, "block_size": 16}
    x, scales, bias = Input(data(rng, [2, 24])), Const(data(rng, [3, 2])), Const(data(rng, [3]))
    groups = Const(rng.integers(0, 2, 32, np.int32))
    cases.node(MS + "MatMulNBits", [x, random_bytes(rng, [3, 2, 8]), scales, None, groups], attributes, atol=1e-4)
    cases.node(MS + "MatMulNBits", [x, random_bytes(rng, [0, 2, 8]), scales, None, None, bias], attributes)
