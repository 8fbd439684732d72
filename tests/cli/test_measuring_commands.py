"""inspect and bench."""

import json

import onnx
from cli_support import DEMO, model_of, port, save

MODEL = DEMO / "model.onnx"
MULTIPLY_ADDS = 14 * 14 * 16 * 25 + 7 * 7 * 32 * 16 * 9 + 4 * 4 * 48 * 32 * 9 + 768 * 10
DYNAMIC = model_of(
    [onnx.helper.make_node("MatMul", ["x", "x"], ["y"])], [port("x", shape=("side", "side"))], [port("y", shape=None)]
)


def test_inspect(mote, tmp_path):
    mote("convert", MODEL, "-o", "m.mote")
    found = json.loads(mote("inspect", "m.mote", "--json").stdout)
    assert found["inputs"] == [{"name": "image", "kind": "tensor", "type": "float32", "dims": [1, 1, 28, 28]}]
    assert found["outputs"][0]["dims"] == [1, 10]
    assert json.loads(found["metadata"]["labels"])[9] == "Ankle boot"
    assert found["model_bytes"] == (tmp_path / "m.mote").stat().st_size
    assert found["weight_bytes"]["float32"] == sum(len(w.raw_data) for w in onnx.load(MODEL).graph.initializer)
    assert sum(step["weight_bytes"] for step in found["steps"]) == sum(found["weight_bytes"].values())
    assert sum(step["multiply_adds"] for step in found["steps"]) == MULTIPLY_ADDS
    assert found["arena_bytes"] > max(step["working_bytes"] for step in found["steps"]) > 14 * 14 * 16 * 4

    text = mote("inspect", "m.mote").stdout
    assert all(part in text for part in ["float32 [1, 1, 28, 28]", "conv2 (Conv)", "float32 weights", "arena: "])


def test_bench(mote):
    found = json.loads(mote("bench", MODEL, "--json", "--runs", 5).stdout)
    assert found["runs"] == 5 and found["multiply_adds"] == MULTIPLY_ADDS
    assert 0 < found["fastest_ms"] <= found["median_ms"] and found["peak_multiply_adds_per_second"] > 0
    assert all(step["ms"] > 0 for step in found["steps"] if step["op"] == "Conv")


def test_dynamic_shapes_are_asked_for(native, tmp_path):
    save(DYNAMIC, tmp_path / "m.onnx")
    native("convert", "m.onnx", "-o", "m.mote")
    found = json.loads(native("inspect", "m.mote", "--json").stdout)
    assert found["inputs"][0]["dims"] == ["side", "side"] and found["arena_bytes"] is None
    native.refuses("bench", "m.mote", saying=['"x"', "--shape"])
    native.refuses("bench", "m.mote", "--dim", "width=100", saying='"width"')
    native.refuses("bench", "m.mote", "--weights", "f16", saying="converted already", status=2)
    for model in "m.mote", "m.onnx":
        assert "1.00 M multiply-adds" in native("bench", model, "--dim", "side=100", "--runs", 1).stdout
