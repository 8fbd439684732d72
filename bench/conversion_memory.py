"""Shows the peak memory of a conversion, as a multiple of the model's size.

usage: python bench/conversion_memory.py [--javascript] [--megabytes N] [--mote COMMAND] [MODEL.onnx...]

Besides the given models, it makes three of dense layers: with plain weights, transposed ones, and external
data. With --javascript it calls `convert` from dist/ under Node.js, whose figure includes the files that it is given.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

WIDTH = 1000
LAYER_BYTES = 4 * WIDTH * WIDTH
CONVERT = Path(__file__).resolve().parents[1] / "dist" / "convert.js"
SCRIPT = f"""const {{ convert }} = await import({CONVERT.as_uri()!r});
const [model, data] = process.argv.slice(1);
await convert(model, {{ externalData: data ? {{ 'weights.bin': data }} : {{}} }});"""


def write_layers(folder: Path, megabytes: int, form: str) -> Path:
    random = np.random.default_rng(0)
    count = round(megabytes * 1e6 / LAYER_BYTES)
    ports = [[helper.make_tensor_value_info(f"v{k}", onnx.TensorProto.FLOAT, [1, WIDTH])] for k in (0, count)]
    model = helper.make_model(
        helper.make_graph([], form, ports[0], ports[1]), opset_imports=[helper.make_opsetid("", 17)]
    )
    for k in range(count):
        node = helper.make_node("Gemm", [f"v{k}", f"w{k}"], [f"v{k + 1}"], transB=int(form == "transposed"))
        model.graph.node.append(node)
        weights = model.graph.initializer.add(name=f"w{k}", data_type=onnx.TensorProto.FLOAT, dims=[WIDTH, WIDTH])
        elements = (random.random((WIDTH, WIDTH), np.float32) / (WIDTH / 2)).tobytes()
        if form != "external":
            weights.raw_data = elements
            continue
        weights.data_location = onnx.TensorProto.EXTERNAL
        weights.external_data.add(key="location", value="weights.bin")
        weights.external_data.add(key="offset", value=str(k * LAYER_BYTES))
        with open(folder / "weights.bin", "ab") as file:
            file.write(elements)
    path = folder / f"{form}.onnx"
    path.write_bytes(model.SerializeToString())
    return path


def measure(model: Path, mote: str | None) -> None:
    files = [path for path in (model, model.parent / "weights.bin") if path.exists()]
    command = (
        [mote, "convert", model, "-o", os.devnull] if mote else ["node", "--input-type=module", "-e", SCRIPT, *files]
    )
    result = subprocess.run(["time", "--format=%M", *map(str, command)], capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(result.stderr)
    size, peak = sum(path.stat().st_size for path in files), int(result.stderr.split()[-1]) * 1024
    print(f"{model.name}: {size / 1e6:.0f} MB takes {peak / 1e6:.0f} MB ({peak / size:.2f}x)", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--javascript", action="store_true")
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--mote", default="build/mote")
    arguments = parser.parse_args()
    mote = None if arguments.javascript else arguments.mote
    for form in "plain", "transposed", "external":
        with tempfile.TemporaryDirectory() as folder:
            measure(write_layers(Path(folder), arguments.megabytes, form), mote)
    for model in arguments.models:
        measure(model, mote)


if __name__ == "__main__":
    main()
