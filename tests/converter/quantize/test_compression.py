"""--weights, --calibrate, --io, --max-error and --keep-float."""

import json
import re

import numpy as np
import onnx
import pytest
from graph_text import nodes_of
from harness import ROOT, Const, Input, data, make_model, mote, runtime
from onnx.helper import make_node


class Converted:
    def __init__(self, folder, model, *flags):
        self.folder, self.path = folder, folder / "model.mote"
        onnx.save(model, folder / "model.onnx")
        self.result = mote("convert", folder / "model.onnx", "-o", self.path, *flags)
        self.report = self.result.stdout

    def size(self):
        assert self.result.returncode == 0, self.result.stderr
        return self.path.stat().st_size

    def run(self, x):
        assert self.result.returncode == 0, self.result.stderr
        np.save(self.folder / "x.npy", x)
        result = mote("run", self.path, f"x={self.folder / 'x.npy'}", "-o", self.folder)
        assert result.returncode == 0, result.stderr
        return np.load(self.folder / "y.npy")

    def inspect(self):
        return json.loads(mote("inspect", self.path, "--json").stdout)

    def reported_error(self):
        return float(re.search(r"^ +y +([\d.]+)%", self.report, re.MULTILINE)[1]) / 100

    def worst_layer(self):
        return self.report.split("layers with the most error")[1].split()[0]


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def error_on(converted, model, x):
    return relative_error(converted.run(x), runtime(model, {"x": x})[0])


def layer(op, x, weights, **attributes):
    inputs = ["w", "x"] if op == "Gather" else ["x", "w"]
    node = make_node(op, inputs, ["y"], "layer", **attributes)
    return make_model([node], {"x": Input(x), "w": Const(weights)}, ["y"])[0]


def samples_in(folder, samples):
    (folder / "samples").mkdir(exist_ok=True)
    for number, sample in enumerate(samples):
        np.save(folder / "samples" / f"{number:02}.npy", sample)
    return "--calibrate", folder / "samples"


# The share of the float size, and the relative error on normal weights.
FORMATS = {"f16": (0.52, 4e-4), "bf16": (0.52, 3e-3), "int8": (0.29, 0.01), "int4": (0.16, 0.1)}


@pytest.mark.parametrize("weights", FORMATS)
@pytest.mark.parametrize("kind", ["vector", "matrix", "conv", "table"])
def test_weights_are_small_in_the_file_and_in_memory(tmp_path, rng, weights, kind):
    op, x, w, attributes = {
        "vector": ("MatMul", data(rng, [1, 255]), data(rng, [255, 203]), {}),
        "matrix": ("MatMul", data(rng, [5, 255]), data(rng, [255, 203]), {}),
        "conv": ("Conv", data(rng, [1, 70, 4, 4]), data(rng, [190, 35, 3, 3]), {"group": 2}),
        "table": ("Gather", rng.integers(-300, 300, [2, 3]), data(rng, [300, 191]), {}),
    }[kind]
    model = layer(op, x, w, **attributes)
    converted = Converted(tmp_path, model, "--weights", weights)
    share, error = FORMATS[weights]
    assert converted.size() < share * w.nbytes
    assert error / 4 < error_on(converted, model, x) < error
    assert converted.inspect()["arena_bytes"] < w.nbytes / 2


def test_rounding_errors_do_not_shift_a_channel(tmp_path, rng):
    x, w = np.ones([1, 1024], np.float32), data(rng, [1024, 8])
    y = Converted(tmp_path, layer("MatMul", x, w), "--weights", "int8").run(x)
    # A step is about 0.02, and 1,024 errors of rounding to nearest would add up to about nine steps.
    np.testing.assert_allclose(y, x @ w, atol=0.03)


def test_each_channel_has_its_own_scale(tmp_path, rng):
    x, w = data(rng, [9, 64]), data(rng, [64, 12]) * np.logspace(-20, 20, 12, dtype=np.float32)
    w[:, 5] = 0
    y = Converted(tmp_path, layer("MatMul", x, w), "--weights", "int8").run(x)
    assert np.all(np.abs(y - x @ w).max(0) <= 0.03 * np.abs(x @ w).max(0))


@pytest.mark.parametrize(
    ("weights", "value", "reason"),
    [("f16", 65520, "too large"), ("bf16", 3.4e38, "too large"), ("int8", np.inf, "infinite"), ("int4", np.nan, "NaN")],
)
def test_weights_that_the_format_cannot_hold_stay(tmp_path, rng, weights, value, reason):
    x, w = np.eye(40, dtype=np.float32), data(rng, [40, 40])
    w[3, 4] = value
    converted = Converted(tmp_path, layer("MatMul", x, w), "--weights", weights)
    assert re.search(f"layer .*{reason}", converted.report)
    np.testing.assert_array_equal(converted.run(x)[3], w[3])


@pytest.mark.parametrize("weights", FORMATS)
def test_masks_and_positions_stay_exact(tmp_path, weights):
    angles = np.outer(np.arange(40), 0.7 ** np.arange(40))
    mask = np.triu(np.full([40, 40], np.finfo(np.float32).min), 1)
    for table in mask, np.arange(4000, 5600).reshape(40, 40), np.cos(angles), np.sin(angles):
        x, table = np.arange(40), table.astype(np.float32)
        converted = Converted(tmp_path, layer("Gather", x, table), "--weights", weights)
        assert "positions" in converted.report
        np.testing.assert_array_equal(converted.run(x), table)


def test_weights_that_float16_would_flush_stay(tmp_path, rng):
    x, w = data(rng, [2, 40]), data(rng, [40, 40]) * np.float32(1e-9)
    model = layer("MatMul", x, w)
    converted = Converted(tmp_path, model, "--weights", "f16")
    assert 'too small for float16 ("w")' in converted.report and error_on(converted, model, x) < 1e-5


@pytest.mark.parametrize("weights", ["f16", "int4"])
def test_a_left_operand_is_small_and_an_addend_is_listed(tmp_path, rng, weights):
    operands = {"x": Input(data(rng, [100, 9])), "w": Const(data(rng, [2, 128, 100])), "at": Const(data(rng, [128, 9]))}
    nodes = [make_node("MatMul", ["w", "x"], ["product"]), make_node("Add", ["product", "at"], ["y"], "place")]
    model, feeds = make_model(nodes, operands, ["y"])
    converted = Converted(tmp_path, model, "--weights", weights)
    assert converted.size() < 0.6 * operands["w"].array.nbytes and error_on(converted, model, feeds["x"]) < 0.01
    assert re.search(r'place .*positions \("at"\)', converted.report)


def test_recurrent_and_depthwise_weights_become_float16(tmp_path, rng):
    operands = {"x": Input(data(rng, [1, 32, 5, 5])), "d": Const(data(rng, [32, 1, 3, 3]))}
    operands |= {
        "w": Const(data(rng, [1, 128, 3]) / 9),
        "r": Const(data(rng, [1, 128, 32]) / 9),
        "axes": Const(np.array([0])),
    }
    nodes = [
        make_node("Conv", ["x", "d"], ["image"], "depthwise", group=32),
        make_node("Squeeze", ["image", "axes"], ["steps"]),
        make_node("LSTM", ["steps", "w", "r"], ["y"], "cell", hidden_size=32),
    ]
    model, feeds = make_model(nodes, operands, ["y"])
    converted = Converted(tmp_path, model, "--weights", "int8")
    assert re.search("depthwise +float16", converted.report) and re.search("cell +float16", converted.report)
    assert error_on(converted, model, feeds["x"]) < 0.01


def network(rng, *ending):
    """A residual block with a depthwise layer and a gate, then a classifier."""
    shapes = {"w1": [16, 3, 3, 3], "b1": [16], "w2": [16, 1, 3, 3], "w3": [16, 16, 1, 1], "w4": [10, 32], "b4": [10]}
    operands = {name: Const(data(rng, shape) / 4) for name, shape in shapes.items()}
    nodes = [
        make_node("Conv", ["x", "w1", "b1"], ["a"], "first", pads=[1] * 4),
        make_node("Relu", ["a"], ["b"]),
        make_node("MaxPool", ["b"], ["c"], kernel_shape=[2, 2], strides=[2, 2]),
        make_node("Conv", ["c", "w2"], ["d"], "depthwise", group=16, pads=[1] * 4),
        make_node("HardSwish", ["d"], ["e"]),
        make_node("Conv", ["e", "w3"], ["f"], "pointwise"),
        make_node("Add", ["f", "c"], ["g"]),
        make_node("Sigmoid", ["d"], ["gate"]),
        make_node("Mul", ["g", "gate"], ["h"]),
        make_node("Concat", ["h", "c"], ["i"], axis=1),
        make_node("GlobalAveragePool", ["i"], ["j"]),
        make_node("Flatten", ["j"], ["k"]),
        make_node("Gemm", ["k", "w4", "b4"], ["logits" if ending else "y"], "last", transB=1),
        *ending,
    ]
    return make_model(nodes, {"x": Input(data(rng, [1, 3, 8, 8])), **operands}, ["y"])[0]


def images(rng, count=12):
    return list(data(rng, [count, 1, 3, 8, 8]))


def test_calibration_leaves_only_integer_kernels_and_reports_the_true_error(tmp_path, rng):
    model, samples = network(rng), images(rng)
    converted = Converted(tmp_path, model, *samples_in(tmp_path, samples))
    found = np.array([converted.run(x) for x in samples])
    error = relative_error(found, np.array([runtime(model, {"x": x})[0] for x in samples]))
    assert error < 0.02 and converted.reported_error() == pytest.approx(error, abs=1e-4)
    assert "kept" not in converted.report and "layers" not in converted.report
    assert b"_f32" not in converted.path.read_bytes()


def test_int8_ports(tmp_path, rng):
    model, samples = network(rng), images(rng)
    converted = Converted(tmp_path, model, *samples_in(tmp_path, samples), "--io", "int8")
    (x,), (y,) = (converted.inspect()[side] for side in ("inputs", "outputs"))
    stored = converted.run(np.clip(np.rint(samples[0] / x["scale"]) + x["zero_point"], -128, 127).astype(np.int8))
    assert stored.dtype == np.int8 and b"quantize" not in converted.path.read_bytes()
    assert (
        relative_error((stored.astype(int) - y["zero_point"]) * y["scale"], runtime(model, {"x": samples[0]})[0]) < 0.02
    )


def test_operators_with_no_int8_form_are_listed(tmp_path, rng):
    model = network(rng, make_node("LpNormalization", ["logits"], ["y"], "unit"))
    converted = Converted(tmp_path, model, *samples_in(tmp_path, images(rng)))
    assert re.findall(r"(\S+) +float", converted.report.split("kept in higher precision")[1]) == ["unit"]
    assert converted.reported_error() < 0.02


def test_a_wild_sample_does_not_spoil_the_ranges(tmp_path, rng):
    model, samples = network(rng), images(rng)
    samples[3][0, 0, 0, 0] = 1e5
    assert error_on(Converted(tmp_path, model, *samples_in(tmp_path, samples)), model, samples[0]) < 0.02


def test_the_bias_undoes_the_shift_from_rounded_weights(tmp_path, rng):
    # One large weight sets the step at 1/127, so all the others, which add 2 to the output, round to nothing.
    w = np.full([1001, 1], 0.002, np.float32)
    w[0] = 1
    samples = rng.uniform(0.9, 1.1, [8, 1, 1001]).astype(np.float32)
    model = layer("MatMul", samples[0], w)
    assert error_on(Converted(tmp_path, model, *samples_in(tmp_path, samples)), model, samples[0]) < 0.01


def test_a_channel_of_tiny_weights_keeps_its_bias(tmp_path, rng):
    samples, w = data(rng, [8, 1, 20]), data(rng, [20, 2]) * np.float32([1, 1e-12])
    operands = {"x": Input(samples[0]), "w": Const(w), "b": Const(np.float32([0, 5]))}
    model = make_model([make_node("Gemm", ["x", "w", "b"], ["y"])], operands, ["y"])[0]
    assert Converted(tmp_path, model, *samples_in(tmp_path, samples)).run(samples[0])[0, 1] == pytest.approx(5, abs=0.1)


@pytest.mark.parametrize("flags", [(), ("--weights", "int8")])
def test_max_error_keeps_the_worst_layer_in_float(tmp_path, rng, flags):
    # The second layer's large weights meet an input that is always zero, and leave no levels for those that matter.
    first, second, third = (data(rng, [32, 32]) for _ in range(3))
    first[:, 0], second[0] = 0, 300
    samples = data(rng, [10, 4, 32])
    operands = {"x": Input(samples[0]), "a": Const(first), "b": Const(second), "c": Const(third)}
    steps = [("x", "a", "p"), ("p", "b", "q"), ("q", "c", "y")]
    model = make_model([make_node("MatMul", [x, w], [y], f"layer_{w}") for x, w, y in steps], operands, ["y"])[0]
    flags = (*flags, *samples_in(tmp_path, samples))

    loose = Converted(tmp_path, model, *flags, "--max-error", 0.99, "--rank-layers")
    assert loose.reported_error() > 0.2 and loose.worst_layer() == "layer_b"
    assert re.match("warning: .*--keep-float", loose.result.stderr)
    unbounded = Converted(tmp_path, model, *flags)
    assert unbounded.worst_layer() == "layer_b"
    # A weight format is taken at its word.
    assert re.findall(r"(\S+) +float, since", unbounded.report) == ([] if "--weights" in flags else ["layer_b"])
    assert (
        (unbounded.reported_error() < 0.03) == ("warning" not in unbounded.result.stderr) == ("--weights" not in flags)
    )
    bounded = Converted(tmp_path, model, *flags, "--max-error", 0.04)
    assert bounded.reported_error() <= 0.04 and error_on(bounded, model, samples[0]) < 0.05
    assert re.findall(r"(\S+) +float, to keep", bounded.report) == ["layer_b"]
    bounded.path.unlink()
    hopeless = Converted(tmp_path, model, *flags, "--max-error", 1e-6)
    assert hopeless.result.returncode == 1 and "nearest" in hopeless.result.stderr and not hopeless.path.exists()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x: x[..., :5],
        lambda x: x.astype(np.int32),
        lambda x: x * np.float32("nan"),
        lambda x: x + np.float32("inf"),
    ],
)
def test_a_bad_sample_is_refused_by_name(tmp_path, rng, spoil):
    samples = images(rng, 3)
    samples[1] = spoil(samples[1])
    result = Converted(tmp_path, network(rng), *samples_in(tmp_path, samples)).result
    assert result.returncode == 1 and "01.npy" in result.stderr


@pytest.mark.parametrize("flags", [("--io", "int8"), ("--max-error", "0.1")])
def test_options_that_need_samples_are_refused_without_them(tmp_path, rng, flags):
    result = Converted(tmp_path, network(rng), *flags).result
    assert result.returncode != 0 and "calibrat" in result.stderr


def test_calibration_is_reproducible(tmp_path):
    demo = ROOT / "examples" / "model"
    model = onnx.load(demo / "model.onnx")
    first, second = (
        Converted(tmp_path, model, "--calibrate", demo / "calibration").path.read_bytes() for _ in range(2)
    )
    assert first == second


def two_layers(rng, text, x, **weights):
    weights = {"a": data(rng, [32, 32]) / 5, "b": data(rng, [32, 12]) / 5, **weights}
    operands = {"x": Input(x), **{name: Const(np.float32(array)) for name, array in weights.items()}}
    return make_model(nodes_of(text), operands, ["y"])[0]


def test_what_is_in_front_of_a_logarithm_stays_float(tmp_path, rng):
    samples = [data(rng, [4, 32]) * np.float32(level) for level in np.logspace(-3, 0, 8)]
    text = "[basis] p = MatMul(x, a)  q = Mul(p, p)  [bands] r = MatMul(q, bank)  s = Log(r)  [head] y = MatMul(s, b)"
    model = two_layers(rng, text, samples[0], bank=rng.random([32, 32]))
    converted = Converted(tmp_path, model, *samples_in(tmp_path, samples))
    assert re.findall(r"(\S+) +float: it is in front of a Log", converted.report) == ["basis", "bands"]
    assert error_on(converted, model, samples[0]) < 0.02 and b"conv_i8" in converted.path.read_bytes()


def test_a_logarithm_of_a_softmax_leaves_the_layers_in_int8(tmp_path, rng):
    samples = data(rng, [8, 4, 32]) * 3
    model = two_layers(rng, "p = MatMul(x, a)  q = MatMul(p, b)  r = Softmax(q)  y = Log(r)", samples[0])
    converted = Converted(tmp_path, model, *samples_in(tmp_path, samples))
    kernels = [step["kernel"].split()[0] for step in converted.inspect()["steps"]]
    assert kernels.count("conv_i8") == 2 and "softmax_f32" in kernels and converted.reported_error() < 0.03


@pytest.mark.parametrize("calibrates", [False, True])
def test_keep_float(tmp_path, rng, calibrates):
    samples = data(rng, [8, 4, 32])
    model = two_layers(rng, "[one] p = MatMul(x, a)  [scale] q = Mul(p, c)  [two] y = MatMul(q, b)", samples[0], c=3)
    flags = samples_in(tmp_path, samples) if calibrates else ("--weights", "int8")
    for name in "one", "scale":
        converted = Converted(tmp_path, model, *flags, "--keep-float", name)
        assert re.findall(r"(\S+) +float, as asked", converted.report) == ["one"]
        assert error_on(converted, model, samples[0]) > 1e-3
    both = Converted(tmp_path, model, *flags, "--keep-float", "one", "--keep-float", "two")
    assert error_on(both, model, samples[0]) < 1e-5
    refusal = Converted(tmp_path, model, *flags, "--keep-float", "three").result
    assert refusal.returncode == 1 and 'no node "three"' in refusal.stderr


def test_other_commands_print_the_error_too(tmp_path, rng):
    flags = samples_in(tmp_path, images(rng))
    converted = Converted(tmp_path, network(rng), *flags)
    result = mote("inspect", tmp_path / "model.onnx", "--json", *flags)
    assert json.loads(result.stdout) and f'"y" on the samples is {converted.reported_error():.2%}' in result.stderr


def test_an_int8_state_has_one_scale_and_starts_from_zero(tmp_path, rng):
    operands = {"x": Input(data(rng, [1, 8])), "h": Input(data(rng, [1, 8])), "w": Const(data(rng, [16, 8]) / 4)}
    text = "both = Concat<axis = 1>(x, h)  sums = MatMul(both, w)  next = Sigmoid(sums)  y = Mul(next, x)"
    model = make_model(nodes_of(text), operands, ["y", "next"])[0]
    (tmp_path / "samples").mkdir()
    for number in range(20):
        np.savez(tmp_path / "samples" / f"{number}.npz", x=data(rng, [1, 8]), h=rng.random([1, 8], np.float32) / 2)
    converted = Converted(tmp_path, model, "--calibrate", tmp_path / "samples", "--io", "int8", "--state", "next=h")
    ports = {port["name"]: port for side in ("inputs", "outputs") for port in converted.inspect()[side]}
    assert (
        ports["h"]["scale"] == ports["next"]["scale"] and ports["h"]["zero_point"] == ports["next"]["zero_point"] == 0
    )
    assert converted.reported_error() < 0.03
