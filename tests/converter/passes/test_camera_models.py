"""What camera models are made of stays in int8, whether onnxruntime quantised them or `--calibrate` does."""

import numpy as np
import onnx
import pytest
from graph_text import inspected, nodes_of, number, steps_of
from harness import Const, Input, data, make_model, runtime
from int8_models import INTEGER_KERNELS
from onnxruntime import quantization

CONV = "y = Conv<pads = [1, 1, 1, 1]>(n, w)"
TO_PLANES = "Transpose<perm = [0, 3, 1, 2]>"
FRONTS = {
    "scalar": f"a = Cast<to = 1>(frame)  b = Sub(a, middle)  c = Div(b, middle)  n = {TO_PLANES}(c)",
    "last axis": f"a = Cast<to = 1>(frame)  b = Sub(a, mean)  c = Div(b, spread)  n = {TO_PLANES}(c)",
    "planes": f"t = {TO_PLANES}(frame)  a = Cast<to = 1>(t)  b = Div(a, middle)  c = Sub(b, means)  n = Mul(c, means)",
    "between": f"a = Cast<to = 1>(frame)  t = {TO_PLANES}(a)  b = Sub(t, middle)  n = Div(b, means)",
    "planar": "a = Cast<to = 1>(planar)  b = Sub(a, middle)  n = Div(b, means)",
}
SQUEEZE = "p = GlobalAveragePool(x)  q = Conv(p, square)  r = Relu(q)  s = Conv(r, square)"
BLOCKS = {
    "hard-swish": "z = HardSwish(x)",
    "hard-swish in two": "g = HardSigmoid<alpha = 0.16666667>(x)  z = Mul(x, g)",
    "hard-swish in four": "g = Add(x, three)  h = Clip(g, zero, six)  i = Mul(x, h)  z = Div(i, six)",
    "silu": "g = Sigmoid(x)  z = Mul(x, g)",
    "squeeze and excite": f"{SQUEEZE}  g = Sigmoid(s)  z = Mul(x, g)",
    "hard squeeze and excite": f"{SQUEEZE}  g = HardSigmoid(s)  h = HardSwish(x)  z = Mul(g, h)",
    "concat": "g = Conv(x, halving)  h = Relu(g)  i = Conv(x, halving2)  j = HardSwish(i)  z = Concat<axis = 1>(h, j)",
    "upsampling": 'g = Relu(x)  z = Resize<mode = "nearest", nearest_mode = "floor">(g, , twice)',
    "neck": """g = Conv<strides = [2, 2]>(x, halving)  h = Sigmoid(g)  i = Mul(g, h)  j = Resize(i, , twice)
               k = Conv(x, halving2)  z = Concat<axis = 1>(j, k)""",
}


class Reader(quantization.CalibrationDataReader):
    def __init__(self, samples):
        self.samples = iter(samples)

    def get_next(self):
        return next(self.samples, None)


def float_model(rng, text):
    shapes = {"w": [8, 3, 3, 3], "square": [8, 8, 1, 1], "last": [5, 8, 1, 1], "halving": [4, 8, 1, 1]}
    operands = {name: Const(data(rng, shape) / 3) for name, shape in {**shapes, "halving2": [4, 8, 1, 1]}.items()}
    operands |= {name: number(value) for name, value in {"middle": 127.5, "zero": 0, "three": 3, "six": 6}.items()}
    operands |= {
        "mean": Const(np.float32([124, 116, 104])),
        "spread": Const(np.float32([58, 57, 57.4])),
        "means": Const(np.float32([0.9, 0.8, 1.1]).reshape(1, 3, 1, 1)),
        "twice": Const(np.float32([1, 1, 2, 2])),
        "frame": Input(np.zeros([1, 6, 8, 3], np.uint8)),
        "planar": Input(np.zeros([1, 3, 6, 8], np.uint8)),
    }
    nodes = nodes_of(text)
    used = {name for node in nodes for name in node.input}
    model, feeds = make_model(nodes, {name: operands[name] for name in operands if name in used}, ["y"])
    samples = [{name: rng.integers(0, 256, x.shape, np.uint8) for name, x in feeds.items()} for _ in range(12)]
    return onnx.shape_inference.infer_shapes(model), samples


def quantised_kernels(cases, rng, text, quantiser):
    """Checks the results, and returns the kernels before the one that gives float outputs."""
    model, samples = float_model(rng, text)
    flags = []
    if quantiser == "mote":
        (cases.folder / "samples").mkdir()
        for index, sample in enumerate(samples):
            np.savez(cases.folder / "samples" / f"{index}.npz", **sample)
        flags = ["--calibrate", cases.folder / "samples", "--max-error", "0.5"]
    else:
        onnx.save(model, cases.folder / "float.onnx")
        kind = quantization.QuantType.QUInt8 if quantiser == "uint8" else quantization.QuantType.QInt8
        paths = cases.folder / "float.onnx", cases.folder / "quantised.onnx"
        quantization.quantize_static(*paths, Reader(samples), activation_type=kind, per_channel=True)
        model = onnx.load(paths[1])
    assert cases.run(model, samples[0], *flags).returncode == 0
    found, expected = np.load(cases.folder / "run" / "y.npy"), runtime(model, samples[0])[0]
    assert np.linalg.norm(found - expected) < (0.05 if flags else 0.01) * np.linalg.norm(expected)
    kernels = [step["kernel"] for step in inspected(cases, model, *flags)["steps"] if step["kernel"] != "view"]
    return kernels[: max(at for at, kernel in enumerate(kernels) if kernel == "conv_i8") + 1]


@pytest.mark.parametrize("quantiser", ["mote", "int8", "uint8"])
@pytest.mark.parametrize("front", FRONTS)
def test_a_frame_is_normalised_in_place_by_a_table(cases, rng, front, quantiser):
    kernels = quantised_kernels(cases, rng, f"{FRONTS[front]}  {CONV}", quantiser)
    table = "lookup_8" if front == "scalar" else "lookup_channels_8"
    assert kernels == ["transpose"] * (front == "planar") + [table, "conv_i8"]


@pytest.mark.parametrize("quantiser", ["mote", "int8", "uint8"])
@pytest.mark.parametrize("block", BLOCKS)
def test_blocks_use_no_float(cases, rng, block, quantiser):
    text = f"{FRONTS['last axis']}  x = Conv<pads = [1, 1, 1, 1]>(n, w)  {BLOCKS[block]}  y = Conv(z, last)"
    kernels = quantised_kernels(cases, rng, text, quantiser)
    assert set(kernels) <= INTEGER_KERNELS - {"transpose"}
    if "swish" in block or block == "silu":
        assert kernels[1:] == ["conv_i8", "lookup_8", "conv_i8"]


def test_tables_give_the_bits_of_the_float_graph(cases, rng):
    operands = {"frame": Input(np.repeat(np.arange(256, dtype=np.uint8), 3).reshape(1, 16, 16, 3))}
    operands |= {"mean": Const(np.float32([124, 116, 104])), "spread": Const(np.float32([58, 57, 57.4]))}
    operands |= {"scale": number(0.017), "zero": Const(np.int8(-9))}
    text = "a = Cast<to = 1>(frame)  b = Sub(a, mean)  c = Div(b, spread)  y = QuantizeLinear(c, scale, zero)"
    assert steps_of(cases, text, operands, exact=True) == ["lookup_channels_8"]
