"""Each operator of ONNX and of onnxruntime is lowered with all its attributes, or refused with a reason."""

import onnx
from harness import ROOT, mote
from onnx import helper
from onnxruntime.capi import _pybind_state as registry

REFUSED = {"Adagrad", "Adam", "Gradient", "Momentum", "ImageDecoder"}
OLDEST_OPSET = 6


def current_schemas():
    """Those in force at opset 6 or later."""
    for schema in onnx.defs.get_all_schemas_with_history():
        is_old = not schema.domain and schema.since_version < OLDEST_OPSET
        if not is_old or onnx.defs.get_schema(schema.name, OLDEST_OPSET).since_version == schema.since_version:
            yield schema


def check_known(folder, nodes, domain, opset, is_refused):
    """Operators and attribute names are checked before any node is lowered, so these nodes need no real operands."""
    graph = helper.make_graph(nodes, "all", [], [helper.make_empty_tensor_value_info(node.output[0]) for node in nodes])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid(domain, opset)]), folder / "m.onnx")
    message = mote("convert", folder / "m.onnx", "-o", folder / "m.mote").stderr
    expected = [f"{n.op_type} (opset {opset}; mote " for n in nodes] if is_refused else ['"absent" is never defined']
    assert all(words in message for words in expected), f"{domain} {opset}: {message}"


def test_every_version_is_known(tmp_path):
    groups = {}
    for schema in current_schemas():
        groups.setdefault((schema.domain, schema.since_version, schema.name in REFUSED), []).append(schema)
    for (domain, opset, is_refused), schemas in groups.items():
        nodes = [
            helper.make_node(s.name, ["absent"], [s.name], domain=domain, **dict.fromkeys(s.attributes, 1))
            for s in schemas
        ]
        check_known(tmp_path, nodes, domain, opset, is_refused)


def test_every_cpu_kernel_of_onnxruntime_is_known(tmp_path):
    """Each is lowered from its first opset, with all its attributes, or docs/operators.md says why not."""
    left_out = (ROOT / "docs/operators.md").read_text().partition("\n## Left out\n")[2]
    first_opsets = {}
    for kernel in registry.get_all_opkernel_def():
        if kernel.provider == "CPUExecutionProvider":
            key = kernel.domain, kernel.op_name
            first_opsets[key] = min(kernel.version_range[0], first_opsets.get(key, kernel.version_range[0]))
    attributes = {(s.domain, s.name, s.since_version): list(s.attributes) for s in registry.get_all_operator_schema()}
    groups = {}
    for (domain, name), opset in first_opsets.items():
        is_refused = f"| {domain}.{name} |".replace(" .", " ") in left_out
        names = attributes.get((domain, name, opset), [])
        node = helper.make_node(name, ["absent"], [name], domain=domain, **dict.fromkeys(names, 1))
        groups.setdefault((domain, opset, is_refused), []).append(node)
    assert len(first_opsets) > 300
    for (domain, opset, is_refused), nodes in groups.items():
        check_known(tmp_path, nodes, domain, opset, is_refused)
