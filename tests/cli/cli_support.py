"""Runs the command, and makes small models for it."""

import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
DEMO = ROOT / "examples/model"
NATIVE = [str(Path(os.environ.get("MOTE", ROOT / "build/mote")).resolve())]
NODE = ["node", str(ROOT / "cli/mote.mjs")]


class Mote:
    def __init__(self, command, folder):
        self.command = command
        self.folder = folder

    def __call__(self, *words, status=0, **options):
        result = subprocess.run(
            [*self.command, *map(str, words)], cwd=self.folder, capture_output=True, text=True, timeout=120, **options
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def refuses(self, *words, saying, status=1):
        """Fails with a message that holds each of `saying`, and leaves no file behind."""
        before = sorted(self.folder.rglob("*"))
        message = self(*words, status=status).stderr
        for part in [saying] if isinstance(saying, str) else saying:
            assert part in message
        assert sorted(self.folder.rglob("*")) == before


def port(name, dtype=np.float32, shape=(2, 3)):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


def model_of(nodes, inputs, outputs, initializers=(), **graph_options):
    graph = helper.make_graph(nodes, "test", inputs, outputs, initializers, **graph_options)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 25)])


def identity(dtype=np.float32, shape=(2, 3), names=("x", "y")):
    node = helper.make_node("Identity", names[:1], names[1:])
    return model_of([node], [port(names[0], dtype, shape)], [port(names[1], dtype, shape)])


def add_weights(weights):
    """y = x + w, where `weights` is the TensorProto of w."""
    node = helper.make_node("Add", ["x", "w"], ["y"], "adder")
    return model_of([node], [port("x")], [port("y")], [weights])


def save(model, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(model.SerializeToString())


def save_case(folder, model, inputs, outputs):
    save(model, folder / "model.onnx")
    for stem, values in ("input", inputs), ("output", outputs):
        for index, value in enumerate(values):
            proto = numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
            save(proto, folder / f"test_data_set_0/{stem}_{index}.pb")


def external(location, **entries):
    tensor = onnx.TensorProto(name="w", data_type=onnx.TensorProto.FLOAT, dims=[2, 3], data_location="EXTERNAL")
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor
