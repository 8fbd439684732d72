"""For a board, a recurrent layer computes its gates a few times at once."""

import json

import numpy as np
import onnx
import pytest
from harness import Const, Input, data, make_model, mote, pick
from onnx import helper

FOR_A_BOARD = ["--board", "mps2-an386"]


def layer(rng, op, times, direction, states=True, size=5):
    sides = 1 + (direction == "bidirectional")
    width = size * (4 if op == "LSTM" else 3)
    operands = {
        "x": Input(data(rng, [times, 2, 3])),
        "w": Const(data(rng, [sides, width, 3]) / 2),
        "r": Const(data(rng, [sides, width, size]) / 4),
        "b": Const(data(rng, [sides, 2 * width]) / 4),
    }
    names = [*operands]
    if states:
        operands["h"] = Input(data(rng, [sides, 2, size]))
        names += ["", "h"]
    outputs = ["y", "last", "cell"][: 3 if op == "LSTM" else 2]
    attributes = {"hidden_size": size, "direction": direction} | ({"linear_before_reset": 1} if op == "GRU" else {})
    return make_model([helper.make_node(op, names, outputs, **attributes)], operands, outputs)


@pytest.mark.parametrize("op", ["LSTM", "GRU"])
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
def test_runs_of_times_give_the_same_bits(cases, rng, op, direction):
    for times in 9, 16, 150:
        model, feeds = layer(rng, op, times, direction, pick(rng, True, False))
        whole, small = cases.folder / "run", cases.folder / "small"
        assert cases.run(model, feeds).returncode == 0
        assert mote("convert", whole / "run.onnx", *FOR_A_BOARD, "-o", whole / "run.mote").returncode == 0
        inputs = [f"{name}={whole / name}.pb" for name in feeds]
        assert mote("run", whole / "run.mote", *inputs, "-o", small).returncode == 0
        for port in model.graph.output:
            assert (small / f"{port.name}.npy").read_bytes() == (whole / f"{port.name}.npy").read_bytes()
        cases.add(model, feeds, atol=1e-4)


def test_no_step_holds_all_the_gates(tmp_path, rng):
    onnx.save(layer(rng, "LSTM", 64, "forward")[0], tmp_path / "model.onnx")
    mote("convert", tmp_path / "model.onnx", *FOR_A_BOARD, "-o", tmp_path / "model.mote")
    steps = json.loads(mote("inspect", tmp_path / "model.mote", "--json").stdout)["steps"]
    assert [step["output_dims"] for step in steps if step["kernel"] == "conv_f32"] == [[8, 2, 20]] * 8


@pytest.mark.parametrize("op", ["LSTM", "GRU"])
@pytest.mark.parametrize("direction", ["forward", "bidirectional"])
def test_calibrated_layers_have_int8_weights(cases, rng, op, direction):
    model, feeds = layer(rng, op, 12, direction, states=False, size=13)
    (cases.folder / "samples").mkdir()
    np.save(cases.folder / "samples/0.npy", feeds["x"])
    cases.flags = ["--calibrate", str(cases.folder / "samples")]
    cases.add(model, feeds, atol=0.08)
    onnx.save(model, cases.folder / "model.onnx")
    kernels = json.loads(mote("inspect", cases.folder / "model.onnx", "--json", *cases.flags).stdout)["kernels"]
    assert f"{op.lower()}_i8" in kernels and f"{op.lower()}_f32" not in kernels
