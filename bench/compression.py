"""Measures what compression saves and costs, and exits with 1 if a figure misses its bound. Run scripts/build first.

usage: python bench/compression.py [--models DIR] [--minilm DIR] [--images DIR] [PART...]

The parts are plain, weights, times, calibration and embeddings. docs/compression.md has the results.
"""

import argparse
import gzip
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

Array = NDArray[Any]
# A line of the results, and whether it is within its bound.
Figures = Iterator[tuple[str, bool]]

ROOT = Path(__file__).resolve().parents[1]
DEMO = ROOT / "examples" / "model"
MOTE = shlex.split(os.environ["MOTE"]) if "MOTE" in os.environ else [str(ROOT / "build" / "mote")]
CACHE = Path(os.environ.get("MOTE_CACHE", Path.home() / ".cache" / "mote"))

FORMATS = ["f16", "bf16", "int8", "int4"]
# These two formats must also keep the answers, and be at most MOST_TIME times as slow as float.
MOST_SIZE = {"f16": 0.53, "int8": 0.30}
MOST_TIME = 1.1
# In points of accuracy: below the float model, and below onnxruntime's int8 one.
MOST_LOSS, MOST_BEHIND = 0.5, 0.2
LEAST_COSINE = {"int8": 0.995}


def decoded_text(scores: Array) -> list[list[int]]:
    """Greedy CTC decoding, to character numbers. Class 0 is the blank."""
    return [[int(best) for best, _ in groupby(line) if best != 0] for line in scores.argmax(-1)]


ANSWERS: dict[str, Callable[[Array], object]] = {
    "ppocr_rec": decoded_text,
    "magika": lambda scores: scores.argmax(-1).tolist(),
}


def mote(*arguments: object) -> str:
    return subprocess.run([*MOTE, *map(str, arguments)], stdout=subprocess.PIPE, text=True, check=True).stdout


def read_tensor(path: Path) -> Array:
    return numpy_helper.to_array(onnx.load_tensor(path))


def data_sets(case: Path) -> list[Path]:
    return sorted(case.glob("test_data_set_*"))


def weight_bytes(graph: onnx.GraphProto) -> int:
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    tensors = [*graph.initializer, *(attribute.t for attribute in attributes if attribute.HasField("t"))]
    inner = sum(weight_bytes(attribute.g) for attribute in attributes if attribute.HasField("g"))
    return inner + sum(numpy_helper.to_array(tensor).nbytes for tensor in tensors)


class DemoSamples(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self) -> None:
        self.paths = iter(sorted((DEMO / "calibration").glob("*.npy")))

    def get_next(self) -> dict[str, Array] | None:
        path = next(self.paths, None)
        return None if path is None else {"image": np.load(path)}


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder

    def convert(self, case: Path, *flags: object) -> Path:
        path = Path(tempfile.mkdtemp(dir=self.folder), "model.mote")
        mote("convert", case / "model.onnx", "-o", path, *flags)
        return path

    def input_files(self, model: Path, data_set: Path) -> dict[str, Path]:
        ports = json.loads(mote("inspect", model, "--json"))["inputs"]
        return {port["name"]: data_set / f"input_{index}.pb" for index, port in enumerate(ports)}

    def run(self, model: Path, data_set: Path) -> Array:
        """The model's one output."""
        operands = [f"{name}={path}" for name, path in self.input_files(model, data_set).items()]
        mote("run", model, *operands, "-o", model.parent)
        return np.asarray(np.load(next(model.parent.glob("*.npy"))))

    def in_wasm(self, task: str, models: list[Path], inputs: dict[str, Array]) -> Any:
        tensors = {}
        for index, (name, array) in enumerate(inputs.items()):
            array.tofile(self.folder / f"{index}.raw")
            tensors[name] = {"file": str(self.folder / f"{index}.raw"), "type": array.dtype.name, "dims": array.shape}
        request = json.dumps({"task": task, "models": list(map(str, models)), "inputs": tensors})
        command = ["node", str(ROOT / "bench" / "compression_runs.mjs")]
        return json.loads(subprocess.run(command, input=request, stdout=subprocess.PIPE, text=True, check=True).stdout)

    def plain(self) -> Figures:
        for source in sorted(self.options.models.glob("*/model.onnx")):
            size, given = self.convert(source.parent).stat().st_size, source.stat().st_size
            bound = max(given, 1.02 * weight_bytes(onnx.load(source).graph))
            yield f"{source.parent.name}: {size:,} bytes, from {given:,} of ONNX", size <= bound

    def weights(self) -> Figures:
        for name, answer in ANSWERS.items():
            case = self.options.models / name
            for weights in FORMATS:
                model = self.convert(case, "--weights", weights)
                share = model.stat().st_size / (case / "model.onnx").stat().st_size
                pairs = [(self.run(model, each), read_tensor(each / "output_0.pb")) for each in data_sets(case)]
                same = sum(answer(found) == answer(expected) for found, expected in pairs)
                holds = weights not in MOST_SIZE or (share <= MOST_SIZE[weights] and same == len(pairs))
                yield f"{name} {weights}: {share:.3f} of the size, same answer on {same} of {len(pairs)} inputs", holds

    def times(self) -> Figures:
        for name in ANSWERS:
            case = self.options.models / name
            models = [self.convert(case), *(self.convert(case, "--weights", weights) for weights in FORMATS)]
            inputs = {key: read_tensor(path) for key, path in self.input_files(models[0], data_sets(case)[0]).items()}
            plain, *others = self.in_wasm("time", models, inputs)
            for weights, time in zip(FORMATS, others, strict=True):
                holds = weights not in MOST_SIZE or time / plain <= MOST_TIME
                yield f"{name} {weights}: {time / plain:.2f} of the float model's {plain:.1f} ms", holds

    def calibration(self) -> Figures:
        def read(name: str, header_bytes: int) -> Array:
            return np.frombuffer(gzip.decompress((self.options.images / name).read_bytes()), np.uint8)[header_bytes:]

        images = read("t10k-images-idx3-ubyte.gz", 16).reshape(-1, 1, 28, 28) / np.float32(255)
        labels = read("t10k-labels-idx1-ubyte.gz", 8)

        def accuracy(guesses: object) -> float:
            return float(100 * np.mean(labels == guesses))

        calibrate = ("--calibrate", DEMO / "calibration")
        models = [self.convert(DEMO), self.convert(DEMO, *calibrate)]
        plain, small = map(accuracy, self.in_wasm("classify", models, {"image": images}))
        yield f"demo float: {plain:.2f}% in {models[0].stat().st_size:,} bytes", True
        yield f"demo int8: {small:.2f}% in {models[1].stat().st_size:,} bytes", plain - small <= MOST_LOSS
        for per_channel in False, True:
            path = self.folder / "peer.onnx"
            quantize_static(
                DEMO / "model.onnx", path, DemoSamples(), per_channel=per_channel, weight_type=QuantType.QInt8
            )
            session = onnxruntime.InferenceSession(path)
            peer = accuracy([session.run(None, {"image": image[None]})[0].argmax() for image in images])
            yield f"demo by onnxruntime's quantize_static, {per_channel=}: {peer:.2f}%", peer - small <= MOST_BEHIND

        board = ("--board", "microbit")
        model = self.convert(DEMO, *calibrate, *board)
        on_host = self.run(model, DEMO / "test_data_set_0")
        mote("run", model, DEMO / "sample.npy", *board, "-o", self.folder)
        same = np.array_equal(np.load(self.folder / "probabilities.npy"), on_host)
        facts = json.loads(mote("bench", model, *board, "--json"))
        shown = ", ".join(f"{key} {facts[key]:,}" for key in ("instructions", "runtime_flash_bytes", "ram_bytes"))
        yield f"demo int8 on an emulated microbit: {'the' if same else 'NOT the'} host's output, {shown}", same

    def embeddings(self) -> Figures:
        case = self.options.minilm

        def sentences(states: Array, data_set: Path) -> Array:
            """Each sentence's unit vector: the direction of the mean of its tokens."""
            sums = (states * read_tensor(data_set / "input_1.pb")[..., None]).sum(1, dtype=np.float64)
            return np.asarray(sums / np.linalg.norm(sums, axis=-1, keepdims=True))

        expected = np.concatenate([sentences(read_tensor(each / "output_0.pb"), each) for each in data_sets(case)])
        for weights in FORMATS:
            model = self.convert(case, "--weights", weights)
            found = np.concatenate([sentences(self.run(model, each), each) for each in data_sets(case)])
            cosine = float((found * expected).sum(-1).min())
            share = model.stat().st_size / (case / "model.onnx").stat().st_size
            figure = f"minilm {weights}: {share:.3f} of the size, least cosine {cosine:.5f} over {len(found)} texts"
            yield figure, cosine >= LEAST_COSINE.get(weights, 0)


def main() -> int:
    parts = ["plain", "weights", "times", "calibration", "embeddings"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", default=parts)
    parser.add_argument("--models", type=Path, default=ROOT / ".." / "shared" / "models", help="folders of cases")
    parser.add_argument("--minilm", type=Path, default=CACHE / "models" / "minilm", help="from scripts/models")
    parser.add_argument("--images", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    options = parser.parse_args()
    needs = dict(zip(parts, [*[options.models] * 3, options.images, options.minilm], strict=True))
    for part in options.parts:
        if part not in needs:
            parser.error(f"there is no part {part!r}")
        if not needs[part].is_dir():
            parser.error(f"{part} needs the folder {needs[part]}")

    misses = 0
    with tempfile.TemporaryDirectory() as folder:
        for part in options.parts:
            for figure, holds in getattr(Bench(options, Path(folder)), part)():
                print(f"{'ok  ' if holds else 'MISS'} {figure}", flush=True)
                misses += not holds
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
