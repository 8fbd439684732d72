"""Dense layers on small weights: which kernel each gets, and how closely it follows the float product."""

import ml_dtypes
import numpy as np
import pytest
from board_support import host_case, require_board, succeed
from graph_text import inspected, nodes_of
from harness import Const, Input, data, given, make_model, pick
from onnx import helper


def kernels_of(cases, model, *flags):
    return " ".join(step["kernel"] for step in inspected(cases, model, *flags)["steps"])


def rounding_bound(x, weights, bits):
    """Half a step of the row's largest element for each product, and a little for float32."""
    return float(np.abs(x).max() * (0.5 / (2 ** (bits - 1) - 1) + 1e-6) * np.abs(weights).sum(0).max())


def packed(codes, bits):
    if bits == 8:
        return codes.astype(np.uint8)
    codes = np.pad(codes, [(0, 0)] * (codes.ndim - 1) + [(0, codes.shape[-1] % 2)])
    return (codes[..., ::2] + 16 * codes[..., 1::2]).astype(np.uint8)


def n_bits(rng, x, columns, bits, block, level=0, has_zero_points=False):
    """A MatMulNBits model, its feeds, and the float64 weights that it stands for."""
    depth = x.shape[-1]
    blocks = -(-depth // block)
    codes = rng.integers(0, 2**bits, [columns, blocks, block])
    scales = rng.uniform(-1, 1, [columns, blocks]).astype(np.float32) / 2**bits
    zeros = rng.integers(0, 2**bits, [columns, blocks]) if has_zero_points else np.full(scales.shape, 2 ** (bits - 1))
    operands = {"x": Input(x, [0]), "w": Const(packed(codes, bits)), "scales": Const(scales)}
    if has_zero_points:
        operands["zeros"] = Const(packed(zeros, bits))
    attributes = {"K": depth, "N": columns, "bits": bits, "block_size": block, "accuracy_level": level}
    node = helper.make_node("MatMulNBits", list(operands), ["y"], domain="com.microsoft", **attributes)
    weights = ((codes - zeros[..., None]) * scales[..., None].astype(np.float64)).reshape(columns, -1)[:, :depth].T
    return *make_model([node], operands, ["y"]), weights


def product(x, weights):
    with np.errstate(invalid="ignore"):
        return given((x[..., None] * weights).sum(-2).astype(np.float32))


@pytest.mark.parametrize(
    ("bits", "level", "kernel"), [(8, 0, "w8a16"), (8, 4, "w8a16"), (4, 0, "w4a16"), (4, 4, "w4a8")]
)
def test_matmul_n_bits(cases, rng, bits, level, kernel):
    for block, depth in (16, 72), (32, 64), (32, 100), (64, 192), (128, 256), (256, 600):
        x = data(rng, [pick(rng, 1, 3, 7), depth])
        model, feeds, weights = n_bits(
            rng, x, 8192 // depth + pick(rng, 20, 29, 32), bits, block, level, pick(rng, False, True)
        )
        assert kernels_of(cases, model) == f"dense_{kernel}"
        cases.add(model, feeds, oracle=product(x, weights), rtol=0, atol=rounding_bound(x, weights, int(kernel[3:])))


def test_a_board_rounds_as_the_host_does(cases, rng):
    require_board("mps2-an386")
    model, feeds, _ = n_bits(rng, data(rng, [2, 96]), 90, 4, 32, level=4, has_zero_points=True)
    for dim, size in zip(model.graph.input[0].type.tensor_type.shape.dim, feeds["x"].shape, strict=True):
        dim.dim_value = size
    succeed("verify", "--board", "mps2-an386", host_case(cases.folder / "on_host", model, feeds))


def test_rows_that_8_bits_hold_lose_nothing(cases, rng):
    x = rng.integers(-127, 128, [140, 96]).astype(np.float32)
    x[:, ::32] = 127
    x *= np.repeat([2**-9, 2**-7, 2**-10], 32)
    model, feeds, weights = n_bits(rng, x, 500, 4, 32, level=4, has_zero_points=True)
    cases.add(model, feeds, oracle=product(x, weights))


@pytest.mark.parametrize("rows", [4, 9])
def test_special_values_are_where_the_float_product_has_them(cases, rng, rows):
    x = data(rng, [rows, 64])
    x[0, 3], x[1, 40], x[2, [5, 50]] = np.inf, np.nan, [np.inf, -np.inf]
    model, feeds, weights = n_bits(rng, x, 130, 4, 32)
    expected = product(x, weights)(model, feeds)[0]
    assert np.isnan(expected[0]).any() and np.isposinf(expected[0]).any() and np.isneginf(expected[0]).any()
    cases.add(model, feeds, oracle=given(expected), atol=rounding_bound(x[3:], weights, 16))


def dequantized(rng, dtype, block, scale=None):
    """DequantizeLinear, MatMul, a bias and an activation. A block of 0 is by columns, and of None for the whole."""
    depth, columns = 150, 59
    limits = ml_dtypes.iinfo(dtype)
    shape = [] if block is None else [-(-depth // block), columns] if block else [columns]
    scales = rng.uniform(0.1, 1, shape).astype(np.float32) / limits.max
    if scale is not None:
        scales.flat[0] = scale
    codes, zeros = (rng.integers(limits.min, limits.max + 1, each) for each in ([depth, columns], shape))
    x, bias = data(rng, [2, pick(rng, 1, 5), depth]), data(rng, [columns])
    operands = {"x": Input(x), "w": Const(codes.astype(dtype)), "s": Const(scales), "z": Const(np.array(zeros, dtype))}
    attributes = f"<axis = 0, block_size = {block}>" if block else ""
    text = f"a = DequantizeLinear{attributes}(w, s, z)  b = MatMul(x, a)  c = Add(b, bias)  y = Abs(c)"
    scales, zeros = (np.repeat(each, block, 0)[:depth] if block else each for each in (scales, zeros))
    with np.errstate(invalid="ignore"):
        weights = (codes - zeros) * scales
        expected = np.abs((x[..., None] * weights).sum(-2) + bias).astype(np.float32)
    bound = rounding_bound(x, np.nan_to_num(weights, posinf=0, neginf=0), 16)
    return *make_model(nodes_of(text), operands | {"bias": Const(bias)}, ["y"]), {
        "oracle": given(expected),
        "atol": bound,
    }


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, ml_dtypes.int4, ml_dtypes.uint4])
def test_dequantized_weights_of_any_block(cases, rng, dtype):
    for block in None, 0, 21, 48, 140, 1000:
        model, feeds, checks = dequantized(rng, dtype, block)
        assert kernels_of(cases, model) == f"dense_w{ml_dtypes.iinfo(dtype).bits}a16 + abs_f32"
        cases.add(model, feeds, **checks)


def test_an_infinite_scale_stays_in_float(cases, rng):
    model, feeds, checks = dequantized(rng, np.int8, 32, scale=np.inf)
    assert "dense_w" not in kernels_of(cases, model)
    cases.add(model, feeds, **checks)


@pytest.mark.parametrize(("weights", "kernel"), [("int8", "dense_w8a16"), ("int4", "dense_w4a16")])
def test_the_weights_option_uses_the_same_kernels(cases, rng, weights, kernel):
    model, _ = make_model(
        nodes_of("y = MatMul(x, w)"), {"x": Input(data(rng, [1, 64])), "w": Const(data(rng, [64, 128]))}, ["y"]
    )
    assert kernels_of(cases, model, "--weights", weights) == kernel


@pytest.mark.parametrize("largest", [63.97, 64, np.inf])
@pytest.mark.parametrize("rows", [1, 5])
def test_float16_weights_are_exact_at_both_ends(cases, rng, rows, largest):
    weights = (data(rng, [rows, 40]) * 2.0 ** rng.integers(-26, 0, [rows, 40])).astype(np.float16)
    weights[0, :3] = largest, 2.0**-24, 0
    operands = {"x": Input(np.eye(rows, dtype=np.float32), [0]), "w": Const(weights)}
    model, _ = make_model(nodes_of("a = Cast<to = 1>(w)  y = MatMul(x, a)"), operands, ["y"])
    for x in (np.eye(rows, dtype=np.float32) * size for size in (1, 2.0**40)):
        cases.add(model, {"x": x}, oracle=product(x, weights.astype(np.float32)), rtol=0, atol=0)
