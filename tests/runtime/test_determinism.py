"""With `deterministic`, every target gives the bits that the native runtime gives."""

import base64
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from board_support import SHARED, require_board, skip_for_want_of, succeed
from harness import ROOT
from onnx import numpy_helper
from special_values import Model, assert_identical
from unary_operators import UNARY, sweep

MODELS = ["functions", "demo", "mnist", "silero_vad", "yunet", "magika", "ppocr_rec", "ppocr_det"]


def write_functions(folder):
    """Every unary operator, and Pow, on values of all sizes in three types."""
    model = Model()
    for index, dtype in enumerate([np.float16, np.float32, np.float64]):
        values = sweep(dtype)
        # Taking the last few from 1 tries each distance that a software subtraction has to shift by.
        small = (0.8137 * 2.0 ** -np.arange(1, 60)).astype(dtype)
        values = np.concatenate([values[:20], values[:: len(values) // 300], small * dtype(1.1), -small])
        (folder / f"test_data_set_0/input_{index}.pb").write_bytes(numpy_helper.from_array(values).SerializeToString())
        x = model.input(values)
        results = [model.node(op, x, **attributes) for op, attributes, _ in UNARY]
        one = model.constant(np.ones((), dtype))
        results += [model.node("Pow", results[0], x), model.node("Sub", one, x), model.node("Add", x, one)]
        model.output(model.node("Concat", *results, axis=0))
    model.save(folder / "model.onnx")


@pytest.fixture(scope="module")
def prepare(tmp_path_factory):
    """Gives a case folder that expects exactly the native outputs, and those outputs."""
    prepared = {}

    def case(name):
        if name in prepared:
            return prepared[name]
        folder = tmp_path_factory.mktemp(name)
        data = folder / "test_data_set_0"
        data.mkdir()
        if name == "functions":
            write_functions(folder)
        else:
            source = ROOT / "examples" / "model" if name == "demo" else SHARED / "models" / name
            if not source.exists():
                skip_for_want_of("../shared")
            shutil.copyfile(source / "model.onnx", folder / "model.onnx")
            for path in source.glob("test_data_set_0/input_*.pb"):
                shutil.copyfile(path, data / path.name)

        graph = onnx.load(folder / "model.onnx").graph
        weights = {tensor.name for tensor in graph.initializer}
        names = [port.name for port in graph.input if port.name not in weights]
        paths = {port: data / f"input_{index}.pb" for index, port in enumerate(names)}
        arrays = {port: numpy_helper.to_array(onnx.load_tensor(path)) for port, path in paths.items()}
        inputs = {
            port: {"type": x.dtype.name, "dims": x.shape, "data": base64.b64encode(x.tobytes()).decode()}
            for port, x in arrays.items()
        }
        (folder / "inputs.json").write_text(json.dumps(inputs))
        (folder / "data.json").write_text(json.dumps({"exact": True}))

        succeed("convert", folder / "model.onnx", "-o", folder / "model.mote")
        operands = [f"{port}={path}" for port, path in paths.items()]
        listing = succeed("run", folder / "model.mote", *operands, "--deterministic", "-o", folder)
        outputs = [np.load(path) for path in re.findall(r" -> (.*)", listing)]
        assert len(outputs) == len(graph.output)
        for index, output in enumerate(outputs):
            (data / f"output_{index}.pb").write_bytes(numpy_helper.from_array(output).SerializeToString())
        return prepared.setdefault(name, (folder, outputs))

    return case


@pytest.mark.parametrize("engine", ["scalar", "simd", "threads", "chromium"])
@pytest.mark.parametrize("name", MODELS)
def test_webassembly(prepare, name, engine):
    if not (ROOT / "dist" / "mote-scalar.wasm").exists():
        skip_for_want_of("the built package")
    if engine == "chromium":
        engine = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
        if not engine:
            skip_for_want_of("Chromium")
    folder, outputs = prepare(name)
    command = ["node", Path(__file__).with_name("run_deterministic.mjs"), engine, folder]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=300, check=True).stdout
    for index, (text, expected) in enumerate(zip(json.loads(printed), outputs, strict=True)):
        assert_identical(np.frombuffer(base64.b64decode(text), expected.dtype), expected.ravel(), f"output {index}")


@pytest.mark.parametrize(
    ("name", "board"),
    [
        *[(name, "mps2-an386") for name in ["functions", "demo", "mnist", "silero_vad"]],
        # This one has no floating-point unit.
        ("functions", "riscv32-virt"),
    ],
)
def test_board(prepare, name, board):
    require_board(board)
    folder, _ = prepare(name)
    assert succeed("verify", folder, "--board", board, "--deterministic").endswith("1 passed, 0 failed\n")
