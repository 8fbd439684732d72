"""Each version of each standard operator is lowered, with all its attributes, or is refused with a reason."""

import onnx
from harness import mote
from onnx import helper

REFUSED = {"Adagrad", "Adam", "Gradient", "Momentum", "ImageDecoder", "RegexFullMatch"}
OLDEST_OPSET = 6


def current_schemas():
    """Those in force at opset 6 or later."""
    for schema in onnx.defs.get_all_schemas_with_history():
        is_old = not schema.domain and schema.since_version < OLDEST_OPSET
        if not is_old or onnx.defs.get_schema(schema.name, OLDEST_OPSET).since_version == schema.since_version:
            yield schema


def test_every_version_is_known(tmp_path):
    """Operators and attribute names are checked before any node is lowered, so these nodes need no real operands."""
    groups = {}
    for schema in current_schemas():
        groups.setdefault((schema.domain, schema.since_version, schema.name in REFUSED), []).append(schema)
    for (domain, opset, is_refused), schemas in groups.items():
        nodes = [
            helper.make_node(s.name, ["absent"], [s.name], domain=domain, **dict.fromkeys(s.attributes, 1))
            for s in schemas
        ]
        graph = helper.make_graph(nodes, "all", [], [helper.make_empty_tensor_value_info(s.name) for s in schemas])
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid(domain, opset)]), tmp_path / "m.onnx")
        message = mote("convert", tmp_path / "m.onnx", "-o", tmp_path / "m.mote").stderr
        expected = [f"{s.name} (opset {opset}; mote " for s in schemas] if is_refused else ['"absent" is never defined']
        assert all(words in message for words in expected), f"{domain} {opset}: {message}"
