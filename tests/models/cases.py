"""Writes folders in the ONNX backend-test layout, with expected outputs from onnxruntime."""

import json
import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

Feeds = dict[str, NDArray[Any]]


def session_of(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options)


def nudged(model: bytes, seed: int) -> bytes:
    """The model with each float32 weight moved, up or down at random, to the next float."""
    random = np.random.default_rng(seed)
    proto = onnx.load_from_string(model)
    for tensor in proto.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            weights = onnx.numpy_helper.to_array(tensor)
            moved = np.nextafter(weights, weights * random.choice(np.float32([0, 2]), weights.shape))
            tensor.CopyFrom(onnx.numpy_helper.from_array(np.asarray(moved), tensor.name))
    return bytes(proto.SerializeToString())


class Case:
    """A folder being written. It takes its name only in `finish`, so that a half-written one is never run."""

    def __init__(self, folder: Path, model: Path | bytes) -> None:
        self.folder = folder
        self.draft = folder.with_name(f".{folder.name}")
        shutil.rmtree(self.draft, ignore_errors=True)
        self.draft.mkdir(parents=True)
        self.model = model if isinstance(model, bytes) else model.read_bytes()
        (self.draft / "model.onnx").write_bytes(self.model)
        self.session = session_of(self.model)
        self.data_sets: list[tuple[Feeds, Feeds]] = []

    def add(self, feeds: Feeds) -> Feeds:
        """Records one data set, and returns its outputs."""
        folder = self.draft / f"test_data_set_{len(self.data_sets)}"
        folder.mkdir()
        inputs = {port.name: feeds[port.name] for port in self.session.get_inputs()}
        names = [port.name for port in self.session.get_outputs()]
        outputs = dict(zip(names, self.session.run(None, inputs), strict=True))
        for prefix, tensors in (("input", inputs), ("output", outputs)):
            for index, (name, array) in enumerate(tensors.items()):
                tensor = onnx.numpy_helper.from_array(np.asarray(array), name)
                (folder / f"{prefix}_{index}.pb").write_bytes(tensor.SerializeToString())
        self.data_sets.append((inputs, outputs))
        return outputs

    def distance(self, run: Callable[[None, Feeds], Sequence[NDArray[Any]]]) -> NDArray[np.float64]:
        """The largest and the relative root-mean-square difference of another runner's outputs from the expected."""
        found = np.concatenate([array.ravel() for inputs, _ in self.data_sets for array in run(None, inputs)])
        expected = np.concatenate([array.ravel() for _, outputs in self.data_sets for array in outputs.values()])
        return np.array([np.abs(found - expected).max(), np.linalg.norm(found - expected) / np.linalg.norm(expected)])

    def finish_by_sensitivity(self) -> None:
        """For a model that magnifies rounding: allows twice what nudging its weights does to onnxruntime's outputs."""
        distances = [self.distance(session_of(nudged(self.model, seed)).run) for seed in range(8)]
        largest, relative = 2 * np.max(distances, axis=0)
        self.finish(float(largest), relative_rms=float(relative))

    def finish(self, atol: float = 1e-4, **notes: object) -> None:
        (self.draft / "data.json").write_text(json.dumps({"rtol": 1e-3, "atol": atol, **notes}))
        shutil.rmtree(self.folder, ignore_errors=True)
        self.draft.rename(self.folder)


def write_case(folder: Path, model: Path | bytes, data_sets: Iterable[Feeds], atol: float = 1e-4) -> None:
    case = Case(folder, model)
    for feeds in data_sets:
        case.add(feeds)
    case.finish(atol)
