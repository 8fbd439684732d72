"""Writes folders in the ONNX backend-test layout, with expected outputs from onnxruntime."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

Feeds = dict[str, NDArray[Any]]


class Case:
    """A folder being written. It takes its name only in `finish`, so that a half-written one is never run."""

    def __init__(self, folder: Path, model: Path | bytes) -> None:
        self.folder = folder
        self.draft = folder.with_name(f".{folder.name}")
        shutil.rmtree(self.draft, ignore_errors=True)
        self.draft.mkdir(parents=True)
        path = self.draft / "model.onnx"
        path.write_bytes(model if isinstance(model, bytes) else model.read_bytes())
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self.session = onnxruntime.InferenceSession(path, options)
        self.set_count = 0

    def add(self, feeds: Feeds) -> Feeds:
        """Records one data set, and returns its outputs."""
        folder = self.draft / f"test_data_set_{self.set_count}"
        folder.mkdir()
        self.set_count += 1
        inputs = {port.name: feeds[port.name] for port in self.session.get_inputs()}
        names = [port.name for port in self.session.get_outputs()]
        outputs = dict(zip(names, self.session.run(None, inputs), strict=True))
        for prefix, tensors in (("input", inputs), ("output", outputs)):
            for index, (name, array) in enumerate(tensors.items()):
                tensor = onnx.numpy_helper.from_array(np.asarray(array), name)
                (folder / f"{prefix}_{index}.pb").write_bytes(tensor.SerializeToString())
        return outputs

    def finish(self, atol: float = 1e-4, **notes: object) -> None:
        (self.draft / "data.json").write_text(json.dumps({"rtol": 1e-3, "atol": atol, **notes}))
        shutil.rmtree(self.folder, ignore_errors=True)
        self.draft.rename(self.folder)


def write_case(folder: Path, model: Path | bytes, data_sets: Iterable[Feeds], atol: float = 1e-4) -> None:
    case = Case(folder, model)
    for feeds in data_sets:
        case.add(feeds)
    case.finish(atol)
