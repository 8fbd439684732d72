"""Graphs written in ONNX's text syntax, and what the converter makes of them."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from harness import Cases, Const, Input, make_model, mote
from onnx import parser


def nodes_of(text: str) -> list[onnx.NodeProto]:
    return list(parser.parse_graph(f"g () => () {{ {text} }}").node)


def number(value: float) -> Const:
    return Const(np.asarray(value, np.float32))


def inspected(cases: Cases, model: onnx.ModelProto, *flags: object) -> Any:
    """What `mote inspect` says, with the graph verified after each pass and left in `cases.folder`/passes."""
    onnx.save(model, cases.folder / "inspected.onnx")
    result = mote(
        "inspect", cases.folder / "inspected.onnx", "--json", "--dump-passes", cases.folder / "passes", *flags
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def steps_of(
    cases: Cases, text: str, operands: dict[str, Const | Input], outputs: Sequence[str] = ("y",), **checks: Any
) -> list[str]:
    """Checks the graph against onnxruntime, and returns the kernels that it runs on tensors of data."""
    model, feeds = make_model(nodes_of(text), operands, outputs)
    cases.add(model, feeds, **checks)
    kernels = [step["kernel"].replace("_f32", "") for step in inspected(cases, model, *cases.flags)["steps"]]
    return [kernel for kernel in kernels if kernel != "view"]
