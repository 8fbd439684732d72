"""Short-time transforms, as operators or as convolutions, become one kernel with what follows them."""

import numpy as np
import pytest
from graph_text import nodes_of, number, steps_of
from harness import Const, Input, data, given, ints, make_model, pick
from numpy.lib.stride_tricks import sliding_window_view

SMOOTH = [n for n in range(2, 130) if 30**7 % n == 0] + [375, 400, 480, 512, 1000, 4096]


def hann(length):
    return (0.5 - 0.5 * np.cos(2 * np.pi * np.arange(length) / length)).astype(np.float32)


def triangles(bins, bands):
    """Weights [bins, bands] that are zero away from each band, and for the last band everywhere."""
    peaks = np.linspace(0, bins, bands + 2)[1:-1]
    return (np.maximum(1 - abs(np.arange(bins)[:, None] - peaks) / 3, 0) * (peaks < peaks[-1])).astype(np.float32)


def fourier_filters(length, taps=None, exact_zeros=False):
    """The windowed cosines and negated sines, each [bins, 1, taps]."""
    taps = taps or length
    basis = np.exp(-2j * np.pi * np.outer(np.arange(length // 2 + 1), np.arange(taps)) / length)
    parts = (part * (abs(part) > 1e-9) if exact_zeros else part for part in (basis.real, basis.imag))
    return [(part * hann(taps))[:, None].astype(np.float32) for part in parts]


def test_every_length_made_of_2_3_and_5(cases, rng):
    for length in SMOOTH:
        hop, frames = int(rng.integers(1, length + 3)), pick(rng, 1, 3, 10)
        x, window = data(rng, [2, length + hop * (frames - 1), 1]), data(rng, [length])
        y = np.fft.rfft(sliding_window_view(x[..., 0], length, 1)[:, ::hop] * window.astype(np.float64))
        operands = [Input(x, pick(rng, [], [0, 1])), Const(np.int64(hop)), pick(rng, Const, Input)(window)]
        expected = given(np.stack([y.real, y.imag], -1).astype(np.float32))
        cases.node("STFT", operands, oracle=expected, rtol=0, atol=1.5e-6 * length**0.5)


def operands_for(rng, text, samples=None):
    cosines, sines = fourier_filters(40)
    samples = data(rng, [2, 130]) if samples is None else samples
    operands = {
        "audio": Input(samples[..., None], pick(rng, [], [0, 1])),
        "mono": Input(samples[:, None], pick(rng, [], [0, 2])),
        "window": Const(hann(40)),
        "mel": Const(triangles(21, 6)),
        "mel_rows": Const(triangles(21, 6).T.copy()),
        "dense": Const(abs(data(rng, [21, 30]))),
        "cosines": Const(cosines),
        "sines": Const(sines),
        "plus_sines": Const(-sines),
        "basis": Const(np.vstack(fourier_filters(40, exact_zeros=True))),
        "short": Const(np.vstack(fourier_filters(40, 30)[::-1])),
        "learnt": Const(np.vstack([cosines, sines]) * (1 + data(rng, [42, 1, 40]) / 1000)),
        "bias": Const(data(rng, [42])),
        "mel_filters": Const(triangles(21, 6).T[..., None].copy()),
        "half": number(0.5),
        "one": number(1),
        "two": number(2),
        "tiny": number(1e-3),
        **{f"n{value}": Const(np.int64(value)) for value in (0, 1, 10)},
        **{f"at{value}": Const(ints(value)) for value in (0, 1, 2, 3, 21, 42)},
    }
    words = set(text.replace(",", " ").replace("(", " ").replace(")", " ").split())
    return {name: operand for name, operand in operands.items() if name in words}


STFT = "s = STFT(audio, n10, window)"
POWER = "a = Pow(re, two)  b = Pow(im, two)  p = Add(a, b)"
LOG = "e = Add(m, tiny)  y = Log(e)"
PAIR = "c = Conv<strides = [10]>(mono, cosines)  d = Conv<strides = [10]>(mono, {})"
ONE_KERNEL = {
    "torch.stft": f"""{STFT}  t = Transpose<perm = [0, 2, 1, 3]>(s)  q = Pow(t, two)
        p = ReduceSum<keepdims = 0>(q, at3)  u = Transpose<perm = [0, 2, 1]>(p)  m = MatMul(u, mel)  {LOG}""",
    "abs and then squared": f"{STFT}  r = ReduceL2<keepdims = 0>(s, at3)  p = Pow(r, two)  m = MatMul(p, mel)  {LOG}",
    "scaled": f"{STFT}  r = ReduceSumSquare<keepdims = 0>(s, at3)  p = Div(r, two)  m = MatMul(p, mel)  {LOG}",
    "root of a sum": f"""{STFT}  r = ReduceSumSquare<keepdims = 0>(s, at3)  q = Add(r, two)  p = Pow(q, half)
        m = MatMul(p, mel)  {LOG}""",
    "bands by a convolution": f"""{PAIR.format("sines")}  re = Identity(c)  im = Identity(d)  {POWER}  q = Pow(p, one)
        m = Conv(q, mel_filters)  {LOG}""",
    "gathered parts": f"{STFT}  re = Gather<axis = 3>(s, n0)  im = Gather<axis = 3>(s, n1)  {POWER}  y = Sqrt(p)",
    "sliced parts": f"{STFT}  re = Slice(s, at0, at1, at3)  im = Slice(s, at1, at2, at3)  {POWER}  y = Identity(p)",
    "one convolution": f"""c = Conv<strides = [10]>(mono, basis)  re = Slice(c, at0, at21, at1)
        im = Slice(c, at21, at42, at1)  {POWER}  y = Sqrt(p)""",
    "two, with filters first": f"""{PAIR.format("plus_sines")}  re = Identity(c)  im = Neg(d)  {POWER}  r = Sqrt(p)
        m = MatMul(mel_rows, r)  {LOG}""",
    "two, as an image": f"""{PAIR.format("sines")}  f = Unsqueeze(c, at1)  g = Unsqueeze(d, at1)
        re = Transpose<perm = [0, 1, 3, 2]>(f)  im = Transpose<perm = [0, 1, 3, 2]>(g)  {POWER}
        m = MatMul(p, mel)  {LOG}""",
}


def computing(steps):
    """Leaves out the steps that only move elements or work on shapes."""
    return [
        step for step in steps if step not in ("transpose", "shape", "gather", "slice", "concat") and "i64" not in step
    ]


@pytest.mark.parametrize("name", ONE_KERNEL)
def test_a_front_end_is_one_kernel(cases, rng, name):
    for _ in range(3):
        steps = computing(steps_of(cases, ONE_KERNEL[name], operands_for(rng, ONE_KERNEL[name]), atol=1e-4))
        assert len(steps) == 1 and steps[0].startswith("spectrogram"), steps


@pytest.mark.parametrize(
    ("text", "outputs", "first"),
    [
        ("y = Conv<strides = [7], pads = [20, 3]>(mono, basis, bias)", "y", "pad"),
        ("y = Conv<strides = [7]>(mono, short)", "y", "spectrogram"),
        ("y = Conv<strides = [7]>(mono, learnt)", "y", "conv"),
        ("y = Conv<dilations = [2]>(mono, basis)", "y", "conv"),
        (PAIR.format("sines"), "c d", "spectrogram"),
        (f"{STFT}  p = ReduceSumSquare<keepdims = 0>(s, at3)  y = MatMul(p, dense)", "y", "spectrogram"),
        (f"{STFT}  y = ReduceSumSquare<keepdims = 0>(s, at3)", "y s", "spectrogram"),
        (f"{STFT}  r = ReduceSumSquare(s, at3)  q = Add(r, two)  p = Sqrt(q)  y = Mul(p, p)", "y", "spectrogram"),
        (f"{STFT}  y = ReduceSumSquare<keepdims = 0>(s, at2)", "y", "spectrogram"),
        (f"{STFT}  re = Gather<axis = 3>(s, n1)  im = Slice(re, at0, at21, at2)  {POWER}", "p", "spectrogram"),
    ],
)
def test_other_uses_transform_once(cases, rng, text, outputs, first):
    steps = computing(steps_of(cases, text, operands_for(rng, text), outputs.split(), atol=2e-4))
    assert steps[0].startswith(first) and sum(step.startswith("spectrogram") for step in steps) == (first != "conv"), (
        steps
    )


def special_samples(rng):
    x = data(rng, [6, 130])
    x[0, 45], x[1, 50], x[2, 60], x[3, 20], x[3, 33], x[4, 40] = np.inf, -np.inf, np.nan, np.inf, np.inf, np.inf
    return x


@pytest.mark.parametrize("filters", ["basis", "short", "sines"])
def test_special_values_follow_the_filters_own_zeros_and_signs(cases, rng, filters):
    text = PAIR.format(filters) if filters == "sines" else f"d = Conv<strides = [10]>(mono, {filters})"
    operands = operands_for(rng, text, special_samples(rng))
    frames = sliding_window_view(operands["mono"].array, operands[filters].array.shape[2], 2)[:, :, ::10]
    with np.errstate(invalid="ignore"):
        y = (frames * operands[filters].array).sum(-1)
    assert np.isnan(y).any() and np.isposinf(y).any() and np.isneginf(y).any()
    outputs = ["d", "c"] if filters == "sines" else ["d"]
    model, feeds = make_model(nodes_of(text), operands, outputs)
    with np.errstate(invalid="ignore"):
        others = [(frames * operands["cosines"].array).sum(-1)] if filters == "sines" else []
    cases.add(model, feeds, oracle=given(y, *others), atol=1e-4)


def test_a_zero_weight_meets_an_infinite_bin(cases, rng):
    """Finite samples whose power overflows in some bins."""
    x = data(rng, [2, 130])
    x[0] = 1e19
    text = f"{STFT}  p = ReduceSumSquare<keepdims = 0>(s, at3)  y = MatMul(p, mel)"
    operands = operands_for(rng, text, x)
    spectra = np.fft.rfft(sliding_window_view(x, 40, 1)[:, ::10] * hann(40).astype(np.float64))
    with np.errstate(over="ignore", invalid="ignore"):
        y = ((abs(spectra) ** 2).astype(np.float32)[..., None] * triangles(21, 6)).sum(2)
    assert np.isnan(y[0]).all() and np.isfinite(y[1]).all()
    cases.add(*make_model(nodes_of(text), operands, ["y"]), oracle=given(y), atol=1e-4)
