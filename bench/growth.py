"""Shows how conversion time and memory grow with a model's nodes.

usage: python bench/growth.py [MOTE]

Each pair of models differs tenfold, so linear growth gives ratios of about 10. Time is CPU time, from GNU time.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper


def model_of(nodes: list[onnx.NodeProto], weights: list[onnx.TensorProto], width: int) -> onnx.ModelProto:
    x, y = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, width]) for name in ("v0", nodes[-1].output[0])
    )
    graph = helper.make_graph(nodes, "growth", [x], [y], weights)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def residual_blocks(count: int) -> onnx.ModelProto:
    random = np.random.default_rng(0)
    nodes, weights = [], []
    for k in range(count // 4):
        weights.append(numpy_helper.from_array(random.random((8, 8), np.float32), f"w{k}"))
        nodes += [
            helper.make_node("MatMul", [f"v{k}", f"w{k}"], [f"a{k}"]),
            helper.make_node("Relu", [f"a{k}"], [f"b{k}"]),
            helper.make_node("Softmax", [f"b{k}"], [f"c{k}"]),
            helper.make_node("Add", [f"c{k}", f"v{k}"], [f"v{k + 1}"]),
        ]
    return model_of(nodes, weights, 8)


def elementwise_chain(count: int) -> onnx.ModelProto:
    return model_of([helper.make_node(("Tanh", "Neg")[k % 2], [f"v{k}"], [f"v{k + 1}"]) for k in range(count)], [], 8)


def all_alive_at_once(count: int) -> onnx.ModelProto:
    """The planner's worst case: every result of the first half waits for a step of the second."""
    half = count // 2
    nodes = [helper.make_node("Softmax", [f"v{k}"], [f"v{k + 1}"]) for k in range(half)]
    nodes += [helper.make_node("Add", [f"v{half + k}", f"v{k}"], [f"v{half + k + 1}"]) for k in range(half)]
    return model_of(nodes, [], 8)


def measure(mote: str, make: Callable[[int], onnx.ModelProto], size: int) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        onnx.save(make(size), path)
        command = ["time", "--format=%U %S %M", mote, "convert", str(path), "-o", os.devnull]
        result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(result.stderr)
    user, system, kilobytes = map(float, result.stderr.split()[-3:])
    return user + system, kilobytes * 1024 / 1e6


def main() -> None:
    mote = sys.argv[1] if len(sys.argv) > 1 else "build/mote"
    for make, size, unit in [
        (residual_blocks, 10_000, "nodes"),
        (elementwise_chain, 10_000, "nodes"),
        (all_alive_at_once, 10_000, "nodes"),
    ]:
        (time, memory), (more_time, more_memory) = (measure(mote, make, size * scale) for scale in (1, 10))
        print(
            f"{make.__name__}, {size:,} and {size * 10:,} {unit}: {time:.2f} and {more_time:.2f} s "
            f"({more_time / time:.1f}x), {memory:.0f} and {more_memory:.0f} MB ({more_memory / memory:.1f}x)",
            flush=True,
        )


if __name__ == "__main__":
    main()
