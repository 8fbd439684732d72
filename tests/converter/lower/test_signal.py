"""Fourier transforms, windows, linear algebra and random numbers."""

import numpy as np
import pytest
from harness import Const, Input, data, given, ints, make_model, pick, random_shape, reference
from onnx import TensorProto, helper


def as_complex(x):
    x = x.astype(np.float64)
    return x[..., 0] + 1j * x[..., 1:].sum(-1)


def as_pairs(z, dtype):
    return np.stack([z.real, z.imag], -1).astype(dtype)


def test_dft(cases, rng):
    for _ in range(60):
        inverse, onesided = pick(rng, 0, 1), pick(rng, 0, 1)
        parts = 1 + inverse if onesided else pick(rng, 1, 2)
        x = data(rng, [*(size + 1 for size in random_shape(rng, (1, 3))), parts], pick(rng, np.float32, np.float64))
        axis, length = int(rng.integers(x.ndim - 1)), pick(rng, None, int(rng.integers(1, 25)))
        if inverse and onesided:
            y = np.fft.irfft(as_complex(x), length, axis)[..., None].astype(x.dtype)
        elif onesided:
            y = as_pairs(np.fft.rfft(as_complex(x).real, length, axis), x.dtype)
        else:
            y = as_pairs((np.fft.ifft if inverse else np.fft.fft)(as_complex(x), length, axis), x.dtype)
        operands = [x, length and np.array(length), np.array(axis - pick(rng, 0, x.ndim))]
        attributes = {"inverse": inverse, "onesided": onesided}
        if rng.random() < 0.3:
            cases.node("DFT", operands[:2], attributes | {"axis": axis}, opset=17, oracle=given(y))
        else:
            cases.node("DFT", operands, attributes, oracle=given(y))


@pytest.mark.parametrize("length", [400, 101 * 6, 103, 2**16, 20011])
def test_long_transforms_are_accurate(cases, rng, length):
    x = data(rng, (2, length, 2), np.float64)
    cases.node("DFT", [Input(x)], oracle=given(as_pairs(np.fft.fft(as_complex(x)), x.dtype)), rtol=0, atol=1e-10)


def test_special_values_follow_the_definition(cases, rng):
    x = data(rng, (3, 15, 2))
    x[0, 4, 0], x[1, 2, 1] = np.inf, np.nan
    angle = 2 * np.pi * (np.outer(np.arange(15), np.arange(15)) % 15) / 15
    re, im = x[:, None, :, 0], x[:, None, :, 1]
    with np.errstate(invalid="ignore"):
        y = np.stack([re * np.cos(angle) + im * np.sin(angle), im * np.cos(angle) - re * np.sin(angle)], -1).sum(2)
    cases.node("DFT", [Input(x)], oracle=given(y.astype(np.float32)))


def test_stft(cases, rng):
    for _ in range(15):
        onesided, length, step = pick(rng, 0, 1), pick(rng, 4, 7, 10), pick(rng, 1, 3, 12)
        x = data(rng, (2, 30, 1 if onesided else pick(rng, 1, 2)))
        window = pick(rng, None, data(rng, (length,)))
        frames = np.lib.stride_tricks.sliding_window_view(as_complex(x), length, 1)[:, ::step]
        y = np.fft.fft(frames * (1 if window is None else window))[..., : length // 2 + 1 if onesided else None]
        operands = [x, np.array(step), window, np.array(length)]
        cases.node("STFT", operands, {"onesided": onesided}, oracle=given(as_pairs(y, x.dtype)))


def test_windows_and_mel_filters(cases, rng):
    for op in ("HannWindow", "HammingWindow", "BlackmanWindow"):
        for periodic in (0, 1):
            cases.node(op, [np.array(rng.integers(2, 40))], {"periodic": periodic}, oracle=reference)
    for bands, length, rate in [(8, 16, 8192), (40, 400, 16000), (80, 511, 22050)]:
        operands = [np.array(bands), np.array(length), np.array(rate), np.array(20, "f"), np.array(rate * 0.49, "f")]
        cases.node("MelWeightMatrix", operands)


def test_einsum(cases, rng):
    for _ in range(100):
        sizes = dict(zip("abcXY", rng.integers(pick(rng, 0, 1, 2, 2), 5, 5), strict=True))
        dtype, batch = pick(rng, np.float32, np.float32, np.float64, np.int64), random_shape(rng, (0, 2))
        terms = ["".join(rng.choice(list(sizes), rng.integers(4))) for _ in range(pick(rng, 1, 2, 2, 3))]
        labels = "".join(rng.permutation(sorted(set("".join(terms)) | {""}))[: rng.integers(5)])
        dots = pick(rng, "", "...")
        leads = [[pick(rng, size, size, 1) for size in batch[rng.integers(2) :]] if dots else [] for _ in terms]
        operands = [data(rng, [*lead, *map(sizes.get, term)], dtype) for lead, term in zip(leads, terms, strict=True)]
        equation = ", ".join(dots + term for term in terms) + pick(rng, "", f" -> {dots}{labels}")
        oracle = given(np.einsum(equation, *operands))
        cases.node("Einsum", operands, {"equation": equation}, oracle=oracle, atol=1e-4)


def test_det(cases, rng):
    for size in (0, 1, 2, 3, 9):
        x = data(rng, [*random_shape(rng, (0, 2)), size, size])
        cases.node("Det", [x], oracle=given(np.linalg.det(x.astype(np.float64)).astype(np.float32)))
    x = np.float32([[[0, 1], [2, 0]], [[1, 2], [2, 4]], [[0, np.nan], [0, 1]]])
    cases.node("Det", [x], oracle=given(np.float32([-2, 0, np.nan])))


def draw(cases, op, operands, outputs=("a",), **attributes):
    """The results of two equal nodes."""
    names = [f"x{i}" for i in range(len(operands))]
    nodes = [helper.make_node(op, names, [name + copy for name in outputs], **attributes) for copy in "12"]
    results = [name for node in nodes for name in node.output]
    run = cases.run(*make_model(nodes, dict(zip(names, operands, strict=True)), results, opset=22))
    assert run.returncode == 0, run.stderr
    return [np.load(cases.folder / "run" / f"{name}.npy") for name in results]


@pytest.mark.parametrize("dtype", [TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16])
def test_distributions(cases, dtype):
    a, b = draw(cases, "RandomUniform", [], shape=[200, 100], low=-1.0, high=3.0, dtype=dtype)
    assert a.shape == (200, 100) and a.dtype == helper.tensor_dtype_to_np_dtype(dtype)
    assert a.min() >= -1 and a.max() <= 3
    assert np.allclose(np.histogram(a.astype(float), 8, (-1, 3))[0], 2500, rtol=0.1)
    assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.03

    a, _ = draw(cases, "RandomNormalLike", [Input(np.zeros(20000, a.dtype), [0])], mean=5.0, scale=2.0)
    assert np.allclose(np.quantile(a.astype(float), [0.02275, 0.15866, 0.5, 0.84134]), [1, 3, 5, 7], atol=0.15)


def test_a_seed_fixes_the_numbers(cases):
    first, again, other = (draw(cases, "RandomNormal", [], shape=[8], seed=seed)[0] for seed in (1.0, 1.0, 2.0))
    assert (first == again).all() and (first != other).all()


def test_choices(cases):
    chances = np.tile(np.float32([0, 0.3, 1]), (10000, 1))
    a, _ = draw(cases, "Bernoulli", [Const(chances)])
    assert a[:, 0].max() == 0 and a[:, 2].min() == 1 and abs(a[:, 1].mean() - 0.3) < 0.02

    logits = np.float32([[-np.inf, 1000, 1000 + np.log(3), -np.inf]])
    a, _ = draw(cases, "Multinomial", [Input(logits)], sample_size=10000)
    assert a.dtype == np.int32 and set(a.ravel()) == {1, 2} and abs((a == 2).mean() - 0.75) < 0.02


def test_dropout(cases, rng):
    x, ratio = data(rng, (10000,)), np.array(0.25, np.float32)
    y, mask, *_ = draw(cases, "Dropout", [Input(x), Input(ratio), Input(np.array(True))], ("y", "mask"))
    assert abs(mask.mean() - 0.75) < 0.02 and np.allclose(y, x * mask / 0.75)
    cases.node("Dropout", [x, ratio, Input(np.array(False))], outputs=2, oracle=given(x, x == x), exact=True)
    cases.node("Dropout", [x], {"ratio": 0.5}, opset=7, oracle=given(x), exact=True)


def test_bad_operands_are_named(cases, rng):
    x = data(rng, (2, 3))
    for equation, message in [
        ("ij,jk", "a term for each"),
        ("ijk", "does not fit"),
        ("i?", "malformed"),
        ("ij->k", '"k"'),
    ]:
        cases.fails(message, "Einsum", [x], {"equation": equation})
    cases.fails("differ in length", "Einsum", [x], {"equation": "ii"})
    cases.fails("square", "Det", [x])
    cases.fails("length 1, for real numbers, or 2", "DFT", [x])
    cases.fails("must be positive", "STFT", [data(rng, (1, 8, 1)), Input(ints(0)), None, np.array(4)])
