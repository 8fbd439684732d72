"""Fills FOLDER/{model,onnx,array} with each fuzzer's first inputs, from the cases that the Python tests wrote.

usage: seeds.py MOTE CASES FOLDER
"""

import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx

FROZEN = Path(__file__).resolve().parents[1] / "compatibility/format-1"
LARGEST = 8192


def add(folder, contents):
    (folder / hashlib.sha1(contents).hexdigest()).write_bytes(contents)


def varied_models(cases):
    """For each set of operators, the small model that uses the most inputs and attributes."""
    best = {}
    for path in cases.glob("**/case_*/model.onnx"):
        if path.stat().st_size <= LARGEST:
            model = onnx.load(path, load_external_data=False)
            nodes = model.graph.node
            operators = tuple(sorted({node.op_type for node in nodes})[:2])
            entry = (sum(len(node.input) + len(node.attribute) for node in nodes), path.read_bytes(), path)
            best[operators] = max(best.get(operators, entry), entry)
    return [path for _, _, path in best.values()]


def write_arrays(folder):
    numbers = np.arange(6).reshape(2, 3)
    arrays = [numbers.astype(dtype) for dtype in ("<f4", ">i8", "?", "<U2", "S3")] + [numbers.T, np.float16(1)]
    for index, array in enumerate(arrays):
        with open(folder / f"{index}.npy", "wb") as file:
            np.lib.format.write_array(file, np.asarray(array), (1 + index % 3, 0))
    np.savez(folder / "stored.npz", a=numbers, b=arrays[3])
    np.savez_compressed(folder / "deflated.npz", a=numbers, b=arrays[3])
    for path in FROZEN.glob("*/*/input_0.pb"):
        add(folder, path.read_bytes())


def main(mote, cases, folder):
    shutil.rmtree(folder, ignore_errors=True)
    for fuzzer in "model", "onnx", "array":
        (folder / fuzzer).mkdir(parents=True)
    write_arrays(folder / "array")
    for path in FROZEN.glob("*/model.mote"):
        add(folder / "model", path.read_bytes())
    for path in varied_models(cases):
        add(folder / "onnx", path.read_bytes())
        if subprocess.run([mote, "convert", path, "-o", folder / "last.mote"], capture_output=True).returncode == 0:
            add(folder / "model", (folder / "last.mote").read_bytes())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
