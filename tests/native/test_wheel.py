"""The Python package, installed as a user installs it, in an environment of its own outside the checkout."""

import re
import shutil
import subprocess
import tempfile
import venv
from pathlib import Path

import numpy as np
import onnx
import pytest
from board_support import require, require_board, tool
from harness import ROOT, Const, Input, data, make_model
from onnx import TensorProto, helper

HERE = Path(__file__).parent
DEMO = ROOT / "examples" / "model"


@pytest.fixture(scope="module")
def environment():
    """Outside the checkout, as pytest's own folders are not."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        venv.create(folder / "venv", with_pip=True)
        tool(folder / "venv/bin/pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, ROOT)
        tool(folder / "venv/bin/pip", "install", "--quiet", *folder.glob("mote_onnx-*.whl"))
        yield folder


def run_python(environment, *arguments):
    command = [environment / "venv/bin/python", "-I", *arguments]
    result = subprocess.run(command, cwd=environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def write_models(folder):
    rng = np.random.default_rng(0)
    node = helper.make_node
    x, w = Input(data(rng, [2, 3]), [0]), Const(data(rng, [3, 4]))
    np.save(folder / "w.npy", w.array)
    dense = make_model([node("MatMul", ["x", "w"], ["y"])], {"x": x, "w": w}, ["y"])[0]
    onnx.save(dense, folder / "dense.onnx", save_as_external_data=True, location="dense.data", size_threshold=0)
    one = Input(np.zeros(1, np.float32))
    nodes = [node("Add", ["x", "total"], ["y"]), node("Identity", ["y"], ["next"])]
    onnx.save(make_model(nodes, {"x": one, "total": one}, ["y", "next"])[0], folder / "sum.onnx")
    nodes = [
        node("Cast", ["x"], ["brain"], to=TensorProto.BFLOAT16),
        node("ZipMap", ["x"], ["maps"], domain="ai.onnx.ml", classlabels_strings=["a", "b", "é"]),
        node("StringConcat", ["text", "text"], ["twice"]),
    ]
    operands = {"x": x, "text": Input(np.array(["a"], object), [0])}
    onnx.save(make_model(nodes, operands, ["brain", "maps", "twice"])[0], folder / "kinds.onnx")


def test_from_a_model_to_a_result_and_firmware(environment):
    """One test, since pytest-xdist would give a second to another worker, which would build the wheel again."""
    write_models(environment)
    run_python(environment, HERE / "wheel_user.py", DEMO)
    pins = ROOT / "tests/models/requirements.txt"
    tool(environment / "venv/bin/pip", "install", "--quiet", "--no-compile", "--constraint", pins, "skl2onnx")
    run_python(environment, HERE / "wheel_sklearn_user.py")

    shutil.copytree(DEMO, environment / "model")
    manual = "".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL))
    assert run_python(environment, "-c", manual) == "Ankle boot\n[0 0 0]\n"

    mote = environment / "venv/bin/mote"
    assert tool(mote, "verify", DEMO) == "1 passed, 0 failed\n"
    require("arm-none-eabi-g++")
    for name in "small", "wine":
        tool(mote, "firmware", environment / f"{name}.mote", "--board", "pico", "-o", environment / name)
        assert {".elf", ".uf2"} <= {path.suffix for path in (environment / name).iterdir()}

    require_board("mps2-an386")
    results = environment / "results"
    tool(mote, "run", environment / "wine.mote", environment / "row.npy", "--board", "mps2-an386", "-o", results)
    for name, expected in np.load(environment / "expected.npz").items():
        np.testing.assert_allclose(np.load(results / f"{name}.npy"), expected, atol=1e-5)
