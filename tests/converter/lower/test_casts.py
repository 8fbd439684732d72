"""Cast between every two types, against rounding done once, in long double."""

import ml_dtypes
import numpy as np
import pytest
from special_values import FLOAT8, HALVES, Model, assert_identical, every_pattern, onnx_type, type_name

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NARROW_FLOATS = [*HALVES, *FLOAT8, ml_dtypes.float6_e2m3fn, ml_dtypes.float6_e3m2fn, ml_dtypes.float4_e2m1fn]
SUB_BYTE = [ml_dtypes.int2, ml_dtypes.uint2, ml_dtypes.int4, ml_dtypes.uint4]
INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]
TYPES = [np.bool_, *SUB_BYTE, *INTEGERS, *NARROW_FLOATS, np.float32, np.float64]


def samples(dtype):
    if dtype in [*NARROW_FLOATS, ml_dtypes.float8_e8m0fnu]:
        return every_pattern(dtype)
    if dtype is np.bool_:
        return np.array([False, True])
    # Around the ties of each precision, where rounding twice goes wrong, and around the limits of each integer type.
    whole = [
        (1 << top) + odd * (1 << top >> bits)
        for top in range(65)
        for bits in (2, 3, 4, 8, 11, 24, 53)
        for odd in (0, 1, 3)
    ]
    whole = sorted({sign * (n + step) for n in [*whole, 65520] for step in (-1, 0, 1) for sign in (1, -1)})
    if dtype in (np.float32, np.float64):
        x = np.concatenate([np.array(whole, np.float64) * scale for scale in (1, 2.0**-40, 2.0**-150, 2.0**70)]).astype(
            dtype
        )
        return np.concatenate(
            [x, np.nextafter(x, 0), np.nextafter(x, x * 2), np.array([np.inf, -np.inf, np.nan, -0.0], dtype)]
        )
    info = ml_dtypes.iinfo(dtype)
    return np.array([n for n in whole if info.min <= n <= info.max], dtype)


def nearest(x, dtype, saturate):
    table = every_pattern(dtype).astype(np.float64)
    finite = np.unique(np.abs(table[np.isfinite(table)])).astype(np.longdouble)
    ladder = np.append(finite, 2 * finite[-1] - finite[-2])
    middles = (ladder[:-1] + ladder[1:]) / 2
    below, above = (np.searchsorted(middles, np.abs(x), side) for side in ("left", "right"))
    code = np.where(below % 2 == 0, below, above)
    has_nan = np.isnan(table).any()
    beyond = np.inf if np.isinf(table).any() else np.nan
    result = np.copysign(np.append(finite, finite[-1] if saturate or not has_nan else beyond)[code], x)
    if "fnuz" in type_name(dtype):
        result += 0
    return np.where(np.isnan(x), np.nan if has_nan else -0.0, result)


def cast(x, dtype, saturate):
    is_integer = x.dtype.type in [np.bool_, *SUB_BYTE, *INTEGERS]
    exact = x.astype(np.longdouble) if x.dtype.type in INTEGERS else x.astype(np.float64).astype(np.longdouble)
    if dtype is np.bool_:
        return exact != 0
    if dtype in (np.float32, np.float64):
        return exact.astype(dtype)
    if dtype in NARROW_FLOATS:
        return nearest(exact, dtype, saturate and dtype in FLOAT8)
    if not is_integer:
        info = np.iinfo(np.int32 if dtype in SUB_BYTE else dtype)
        exact = np.clip(np.trunc(np.where(np.isnan(exact), 0, exact)), np.longdouble(info.min), np.longdouble(info.max))
    bits = np.where(exact < 0, exact + np.longdouble(2) ** 64, exact).astype(np.uint64)
    if dtype in INTEGERS:
        return bits.astype(dtype)
    info = ml_dtypes.iinfo(dtype)
    return (bits.astype(np.int8).astype(np.int32) - info.min) % 2**info.bits + info.min


@pytest.mark.parametrize("source", [*TYPES, ml_dtypes.float8_e8m0fnu], ids=type_name)
def test_to_every_type(source):
    x = samples(source)
    model = Model()
    name = model.input(x)
    targets = [(dtype, True) for dtype in TYPES] + [(dtype, False) for dtype in FLOAT8]
    names = {
        model.output(model.node("Cast", name, to=onnx_type(dtype), saturate=int(saturate))): (dtype, saturate)
        for dtype, saturate in targets
        if dtype is not source
    }
    for output, found in model.run().items():
        assert_identical(found, cast(x, *names[output]), f"to {names[output]}", x)


@pytest.mark.parametrize("dtype", FLOAT8[1::2], ids=type_name)
def test_infinity_saturates_only_from_opset_24(dtype):
    largest = float(ml_dtypes.finfo(dtype).max)
    for opset, expected in [(23, [np.nan, largest]), (24, [largest, largest])]:
        model = Model(opset)
        y = model.output(model.node("Cast", model.input(np.float32([np.inf, 1e30])), to=onnx_type(dtype)))
        assert_identical(model.run()[y], np.array(expected), f"opset {opset}")


@pytest.mark.parametrize("middle", [np.bool_, np.int8, np.int32, *HALVES, FLOAT8[0]], ids=type_name)
def test_narrowing_is_never_elided(middle):
    x = samples(np.float32)
    model = Model()
    y = model.output(model.node("Cast", model.node("Cast", model.input(x), to=onnx_type(middle)), to=1))
    assert_identical(model.run()[y], cast(x, middle, True).astype(np.float32), "round trip", x)


def test_bit_cast_of_half_bytes():
    codes = np.arange(16)
    model = Model(26)
    floats = model.output(model.node("BitCast", model.input(((codes ^ 8) - 8).astype(ml_dtypes.int4)), to=23))
    signed = model.output(model.node("BitCast", floats, to=22))
    found = model.run()
    assert_identical(found[floats], every_pattern(ml_dtypes.float4_e2m1fn), "to float4")
    assert_identical(found[signed], (codes ^ 8) - 8, "to int4")
