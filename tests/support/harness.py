"""Builds small ONNX models, gets their expected outputs from an oracle, and checks them with `mote verify`.

    def test_relu(cases, rng):
        for _ in range(20):
            cases.node("Relu", [data(rng, random_shape(rng))])

The `cases` fixture runs everything that a test added in one call of the command, when the test ends.
"""

import json
import os
import shlex
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import DTypeLike, NDArray
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

Array = NDArray[Any]
Feeds = dict[str, Array]
Oracle = Callable[[onnx.ModelProto, Feeds], Sequence[Array]]

ROOT = Path(__file__).resolve().parents[2]
# A command line, such as "node cli/mote.mjs".
MOTE = shlex.split(os.environ["MOTE"]) if "MOTE" in os.environ else [str(ROOT / "build" / "mote")]


def mote(*arguments: object) -> subprocess.CompletedProcess[str]:
    command = [*MOTE, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)


def runtime(model: onnx.ModelProto, feeds: Feeds) -> Sequence[Array]:
    """onnxruntime, with its optimisations off."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return list(onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds))


def reference(model: onnx.ModelProto, feeds: Feeds) -> Sequence[Array]:
    with np.errstate(all="ignore"):
        return [np.asarray(output) for output in ReferenceEvaluator(model).run(None, feeds)]


def given(*outputs: Any) -> Oracle:
    """Outputs that the test worked out itself."""
    return lambda _model, _feeds: [np.asarray(output) for output in outputs]


def random_shape(rng: np.random.Generator, ranks: tuple[int, int] = (1, 4), empty: float = 0) -> list[int]:
    """A small shape. `empty` is the chance that one of its dimensions is zero."""
    rank = int(rng.integers(ranks[0], ranks[1] + 1))
    shape = [int(size) for size in rng.choice([1, 2, 3, 4, 5, 7, 9, 18] if rank <= 3 else [1, 2, 3, 5], rank)]
    if shape and rng.random() < empty:
        shape[rng.integers(rank)] = 0
    return shape


def data(rng: np.random.Generator, shape: Sequence[int], dtype: DTypeLike = np.float32) -> Array:
    """Normal floats, small integers or fair bools."""
    kind = np.dtype(dtype).kind
    if kind in "iub":
        return np.asarray(rng.integers(-9 if kind == "i" else 0, 2 if kind == "b" else 10, shape)).astype(dtype)
    return np.asarray(rng.standard_normal(shape)).astype(dtype)


def ints(*values: Any) -> Array:
    return np.array(values, np.int64)


def pick(rng: np.random.Generator, *choices: Any) -> Any:
    return choices[rng.integers(len(choices))]


@dataclass
class Const:
    """An operand that is an initializer."""

    array: Array


@dataclass
class Input:
    """An operand that is a model input. `dynamic` lists the axes whose sizes the model does not declare."""

    array: Array
    dynamic: Sequence[int] = ()


Operand = Array | Const | Input | None


def element_type(array: Array) -> int:
    return int(helper.np_dtype_to_tensor_dtype(array.dtype))


def make_model(
    nodes: Sequence[onnx.NodeProto], operands: dict[str, Const | Input], outputs: Sequence[str], opset: int = 21
) -> tuple[onnx.ModelProto, Feeds]:
    """The model, with its outputs' types left to inference, and the arrays for its inputs."""
    inputs, initializers, feeds = [], [], {}
    for name, operand in operands.items():
        array = np.asarray(operand.array)
        if isinstance(operand, Const):
            initializers.append(numpy_helper.from_array(array, name))
            continue
        shape = [f"{name}_{axis}" if axis in operand.dynamic else size for axis, size in enumerate(array.shape)]
        inputs.append(helper.make_tensor_value_info(name, element_type(array), shape))
        feeds[name] = array
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    graph = helper.make_graph(nodes, "test", inputs, results, initializers)
    domains = sorted({node.domain for node in nodes} - {""})
    imports = [helper.make_opsetid("", opset), *(helper.make_opsetid(domain, 1) for domain in domains)]
    return helper.make_model(graph, opset_imports=imports, ir_version=10), feeds


class Cases:
    """Folders in the layout of ONNX's backend tests."""

    def __init__(self, folder: Path, rng: np.random.Generator) -> None:
        self.folder = folder
        self.rng = rng
        # More arguments for `mote verify`.
        self.flags: list[str] = []
        self.descriptions: dict[str, str] = {}

    def add(
        self,
        model: onnx.ModelProto,
        *data_sets: Feeds,
        oracle: Oracle = runtime,
        rtol: float = 1e-4,
        atol: float = 1e-5,
        exact: bool = False,
        note: str = "",
    ) -> None:
        folder = self._new_case(model, {"exact": True} if exact else {"rtol": rtol, "atol": atol}, note)
        for number, feeds in enumerate(data_sets):
            data_set = folder / f"test_data_set_{number}"
            data_set.mkdir()
            inputs = [feeds[port.name] for port in model.graph.input if port.name in feeds]
            for kind, arrays in (("input", inputs), ("output", oracle(model, feeds))):
                for index, array in enumerate(arrays):
                    (data_set / f"{kind}_{index}.pb").write_bytes(numpy_helper.from_array(array).SerializeToString())

    def node(
        self,
        op: str,
        operands: Sequence[Operand],
        attributes: dict[str, Any] | None = None,
        *,
        outputs: int = 1,
        opset: int = 21,
        **checks: Any,
    ) -> None:
        """Adds a model of one node; `checks` are those of `add`.

        A bare array becomes, at random, a constant, an input of fixed shape or one with dynamic dimensions.
        """
        model, feeds, note = self._one_node(op, operands, attributes, outputs, opset)
        self.add(model, feeds, note=note, **checks)

    def fails(
        self,
        message: str,
        op: str,
        operands: Sequence[Operand],
        attributes: dict[str, Any] | None = None,
        opset: int = 21,
    ) -> None:
        """Checks at once that converting or running a node fails with `message`, and that the error names the node."""
        model, feeds, note = self._one_node(op, operands, attributes, 1, opset)
        result = self.run(model, feeds)
        assert result.returncode == 1, f"{note}: {result.stdout}{result.stderr}"
        assert message in result.stderr and "the_node" in result.stderr, f"{note}: {result.stderr}"

    def run(self, model: onnx.ModelProto, feeds: Feeds, *flags: object) -> subprocess.CompletedProcess[str]:
        """Calls `mote run`, which leaves the outputs in `folder`/run as NAME.npy."""
        folder = self.folder / "run"
        folder.mkdir(exist_ok=True)
        onnx.save(model, folder / "run.onnx")
        for name, array in feeds.items():
            (folder / f"{name}.pb").write_bytes(numpy_helper.from_array(array).SerializeToString())
        operands = [f"{name}={folder / name}.pb" for name in feeds]
        return mote("run", folder / "run.onnx", *operands, "-o", folder, *flags)

    def refused(self, model: onnx.ModelProto, *mentions: str) -> None:
        """Adds a model that must not convert, with words that the refusal must contain."""
        self._new_case(model, {"mentions": list(mentions)}, "")

    def verify(self) -> None:
        if not self.descriptions:
            return
        for folder in self.descriptions if self.flags else []:
            # For freeze.py, since some kernels are written only on request.
            Path(folder, "flags.json").write_text(json.dumps(self.flags, default=str))
        result = mote("verify", *self.descriptions, *self.flags)
        descriptions, self.descriptions = self.descriptions, {}
        lines = result.stdout.splitlines()
        report = [f"{line}\n    {descriptions.get(line[5:].split(': ')[0], '')}" for line in lines[:-1][:40]]
        summary = "\n".join([*report, *lines[-1:], result.stderr, f"exit status {result.returncode}"])
        assert result.returncode == 0 and lines[-1] == f"{len(descriptions)} passed, 0 failed", summary

    def _new_case(self, model: onnx.ModelProto, rules: dict[str, Any], note: str) -> Path:
        folder = self.folder / f"case_{len(os.listdir(self.folder))}"
        folder.mkdir()
        onnx.save(model, folder / "model.onnx")
        (folder / "data.json").write_text(json.dumps(rules))
        self.descriptions[str(folder)] = note or " ".join(node.op_type for node in model.graph.node)
        return folder

    def _any_form(self, operand: Array | Const | Input, is_first: bool) -> Const | Input:
        if isinstance(operand, Const | Input):
            return operand
        array = np.asarray(operand)
        if self.rng.random() < (0.1 if is_first else 0.5):
            return Const(array)
        # The length of a list of integers often decides a rank.
        is_list = not is_first and array.ndim == 1 and array.dtype.kind == "i"
        chance = 0 if is_list else pick(self.rng, 0, 0.5, 1)
        return Input(array, [axis for axis in range(array.ndim) if self.rng.random() < chance])

    def _one_node(
        self, op: str, operands: Sequence[Operand], attributes: dict[str, Any] | None, outputs: int, opset: int
    ) -> tuple[onnx.ModelProto, Feeds, str]:
        forms = {f"x{i}": self._any_form(operand, i == 0) for i, operand in enumerate(operands) if operand is not None}
        names = ["" if operand is None else f"x{i}" for i, operand in enumerate(operands)]
        domain, _, name = op.rpartition(".")
        node = helper.make_node(name, names, [f"y{i}" for i in range(outputs)], "the_node", domain=domain)
        node.attribute.extend(
            helper.make_attribute(*item) for item in (attributes or {}).items() if item[1] is not None
        )
        described = ", ".join(f"{key}: {describe(form)}" for key, form in forms.items())
        return *make_model([node], forms, list(node.output), opset), f"{op}-{opset} {attributes or ''} {described}"


def describe(operand: Const | Input) -> str:
    array = np.asarray(operand.array)
    form = (
        "constant" if isinstance(operand, Const) else f"dynamic{list(operand.dynamic)}" if operand.dynamic else "input"
    )
    return f"{form} {array.dtype}{list(array.shape)}" + (f"={array.tolist()}" if array.size <= 8 else "")
