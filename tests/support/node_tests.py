"""ONNX's node tests as case folders. The onnx package holds only the code that makes them.

Run as a program, this prints the folder.
"""

import json
import os
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.case.test_case import TestCase

CACHE = Path(os.environ.get("MOTE_CACHE", Path.home() / ".cache" / "mote"))


def serialized(value: Any, port: onnx.ValueInfoProto) -> bytes:
    if isinstance(value, onnx.TensorProto):
        return value.SerializeToString()
    if port.type.HasField("sequence_type"):
        return numpy_helper.from_list(value, port.name).SerializeToString()
    if port.type.HasField("optional_type"):
        return numpy_helper.from_optional(value, port.name).SerializeToString()
    return numpy_helper.from_array(value, port.name).SerializeToString()


def write_case(case: TestCase, folder: Path) -> None:
    assert case.model and case.data_sets
    graph = case.model.graph
    files = {
        "model.onnx": case.model.SerializeToString(),
        "data.json": json.dumps({"rtol": case.rtol, "atol": case.atol}).encode(),
    }
    for number, data_set in enumerate(case.data_sets):
        (folder / f"test_data_set_{number}").mkdir(parents=True)
        for kind, values, ports in zip(("input", "output"), data_set, (graph.input, graph.output), strict=True):
            for index, value in enumerate(values):
                files[f"test_data_set_{number}/{kind}_{index}.pb"] = serialized(value, ports[index])
    for name, content in files.items():
        (folder / name).write_bytes(content)


def node_tests() -> Path:
    """Writes the cases the first time, which takes about ten seconds."""
    folder = CACHE / f"node-tests-{onnx.__version__}"
    if folder.exists():
        return folder
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch, warnings.catch_warnings(action="ignore"):
        staged = Path(scratch) / "node"
        for case in collect_testcases():
            write_case(case, staged / case.name)
        # Another process may have finished first.
        with suppress(OSError):
            staged.rename(folder)
    return folder


if __name__ == "__main__":
    print(node_tests())
