"""Every operator that takes float32 also works in float16, bfloat16 and float64, where its schema allows them.

The models are ONNX's own single-node tests, retyped. The oracle runs in float32, on inputs that the type can hold.
"""

from collections import Counter

import numpy as np
import onnx
import pytest
from harness import ROOT, given, reference
from node_tests import node_tests
from onnx import TensorProto, helper, numpy_helper

SKIPPED = (ROOT / "tests" / "backend-skips.txt").read_text().splitlines()
CASES_PER_OPERATOR = 3
# Their results depend on the type by more than rounding, or are random.
LEFT_OUT = {
    "BitCast",
    "QuantizeLinear",
    "QLinearMatMul",
    "Bernoulli",
    "RandomUniformLike",
    "Dropout",
    "MelWeightMatrix",
}
# The oracle lacks this older name of ScatterElements, and casts have tests of their own.
LEFT_OUT |= {"Scatter", "Cast", "CastLike"}
TOLERANCES = {TensorProto.FLOAT16: 4e-3, TensorProto.BFLOAT16: 3e-2, TensorProto.DOUBLE: 1e-3}


def retype(model, new_type):
    """Changes the float32 inputs that may have the type. Returns their names."""
    node = model.graph.node[0]
    schema = onnx.defs.get_schema(node.op_type, model.opset_import[0].version)
    spelling = f"tensor({TensorProto.DataType.Name(new_type).lower()})"
    formals = {name: schema.inputs[min(i, len(schema.inputs) - 1)] for i, name in enumerate(node.input)}
    changed = set()
    for port in model.graph.input:
        if port.type.tensor_type.elem_type == TensorProto.FLOAT and spelling in formals[port.name].types:
            port.type.tensor_type.elem_type = new_type
            changed.add(port.name)
    for port in model.graph.output:
        port.ClearField("type")
    return changed


def is_plain(model):
    graph = model.graph
    if len(graph.node) != 1 or graph.node[0].domain or graph.node[0].op_type in LEFT_OUT:
        return False
    has_body = any(attribute.HasField("g") for attribute in graph.node[0].attribute)
    return not has_body and all(port.type.HasField("tensor_type") for port in [*graph.input, *graph.output])


@pytest.mark.parametrize("new_type", TOLERANCES, ids=TensorProto.DataType.Name)
def test_operators_take_the_type(cases, rng, new_type):
    dtype = helper.tensor_dtype_to_np_dtype(new_type)
    taken = Counter()
    folders = (path for path in node_tests().iterdir() if "expanded" not in path.name and path.name not in SKIPPED)
    for folder in rng.permutation(sorted(folders)):
        model = onnx.load(folder / "model.onnx")
        op = model.graph.node[0].op_type
        if taken[op] == CASES_PER_OPERATOR or not is_plain(model) or not (changed := retype(model, new_type)):
            continue
        taken[op] += 1
        files = (folder / "test_data_set_0" / f"input_{i}.pb" for i in range(len(model.graph.input)))
        arrays = (numpy_helper.to_array(onnx.load_tensor(file)) for file in files)
        feeds = {port.name: array for port, array in zip(model.graph.input, arrays, strict=True)}
        feeds |= {name: feeds[name].astype(dtype) for name in changed}
        original = onnx.load(folder / "model.onnx")
        results = reference(original, feeds | {name: feeds[name].astype(np.float32) for name in changed})
        ports = onnx.shape_inference.infer_shapes(model).graph.output
        # ONNX infers nothing for a few operators, whose results have their input's type.
        types = (helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type or new_type) for port in ports)
        with np.errstate(over="ignore"):
            oracle = given(*(result.astype(type_) for result, type_ in zip(results, types, strict=False)))
        tolerance = TOLERANCES[new_type]
        cases.add(model, feeds, oracle=oracle, rtol=tolerance, atol=tolerance / 10, note=folder.name)
    assert len(taken) > 120
