"""Removing dead channels changes no bit of any result."""

import numpy as np
import pytest
from graph_text import inspected
from harness import given, ints
from int8_models import Builder


def layer(b, x, inputs, outputs, size=1, group=1):
    """A convolution with dead filters of every kind: of zeros, held at a bound by their bias, and nearly so."""
    weights = b.integers([outputs, inputs // group, size, size])
    kinds = b.rng.choice(5, outputs, p=[0.4, 0.15, 0.15, 0.15, 0.15] if group == 1 else [0.8, 0.05, 0.05, 0.05, 0.05])
    weights[kinds == 1] = 128 if b.dtype == np.uint8 else 0
    scale = np.float32(1 / 120 / np.sqrt(weights[0].size))
    biases = np.choose(kinds, [b.rng.uniform(-1, 1, outputs), b.rng.uniform(-1, 2, outputs), -300, 300, -3])
    middle = b.constant(b.dtype(128 if b.dtype == np.uint8 else 0))
    bias_scale = np.float32(scale * x.scale)
    operands = [
        b.node("DequantizeLinear", b.constant(weights), b.constant(scale), middle),
        b.node("DequantizeLinear", b.constant((biases / bias_scale).astype(np.int32)), b.constant(bias_scale)),
    ]
    return b.quantize(b.any_clamp(b.node("Conv", x.real, *operands, group=group, pads=[size // 2] * 4)))


def random_network(b):
    channels = b.between(1, 5)
    x = b.input([1, channels, 5, 4], dynamic=[0] if b.between(0, 3) == 0 else [])
    for _ in range(b.between(2, 4)):
        wide = b.between(9, 28)
        x = layer(b, x, channels, wide, size=b.rng.choice([1, 3]))
        channels = wide
        for step in b.rng.integers(0, 9, b.between(0, 2)):
            window = {"kernel_shape": [3, 3], "pads": [1] * 4}
            if step <= 1:
                x = layer(b, x, channels, channels, 3, group=channels)
            elif step <= 3:
                other = layer(b, layer(b, x, channels, 12), 12, channels)
                x = b.quantize(b.node("Add" if step == 2 else "Mul", x.real, other.real))
            elif step == 4:
                x = b.quantize(b.node("AveragePool", x.real, count_include_pad=b.between(0, 1), **window))
            elif step == 5:
                x = b.quantize(b.node("MaxPool", x.real, **window))
            elif step == 6:
                x = b.quantize(b.node("Gather", b.node("HardSwish", x.real), b.constant(ints(0, 0, 1, 3, 2)), axis=2))
            elif step == 7:
                b.outputs.append(x.stored)
            else:
                x = layer(b, b.quantize(b.node("Concat", x.real, x.real, axis=1)), 2 * channels, 16, group=2)
                channels = 16
    b.outputs.append(layer(b, x, channels, 5, 3).stored)
    pooled = b.quantize(b.node("Flatten", b.quantize(b.node("GlobalAveragePool", x.real)).real))
    b.output(b.dense(pooled, channels, 6))
    b.outputs = list(dict.fromkeys(b.outputs))
    return b.model()


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_results_are_those_of_the_whole_network(cases, rng, dtype):
    shrunk = 0
    for _ in range(20):
        model, feeds = random_network(Builder(rng, dtype))
        limits = np.iinfo(dtype)
        extremes = {name: rng.choice([limits.min, limits.max], x.shape).astype(dtype) for name, x in feeds.items()}
        for inputs in (feeds, extremes):
            assert cases.run(model, inputs, "--disable-pass", "dead-channels").returncode == 0
            whole = [np.load(cases.folder / "run" / f"{port.name}.npy") for port in model.graph.output]
            cases.add(model, inputs, oracle=given(*whole), exact=True)
        inspected(cases, model)
        before, after = (next(cases.folder.glob(f"passes/*-{name}.txt")) for name in ("int8", "dead-channels"))
        shrunk += before.read_text() != after.read_text()
    assert shrunk >= 15
