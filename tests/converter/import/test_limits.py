"""What is past a limit is refused, or left to the run, before the memory is spent."""

import numpy as np
import onnx
import pytest
from graph_text import inspected, nodes_of
from harness import Const, Input, data, ints, make_model, mote
from onnx import helper


def refusal(path):
    result = mote("inspect", path)
    assert result.returncode == 1
    return result.stderr


def test_a_file_past_the_limit_is_not_read(tmp_path):
    with open(tmp_path / "huge.onnx", "wb") as file:
        file.truncate(1 << 40)
    assert "the limit is 2147483647" in refusal(tmp_path / "huge.onnx")


def test_external_data_past_the_limit_is_not_opened(tmp_path):
    model, _ = make_model(nodes_of("y = Neg(x)"), {"x": Input(np.ones(1, np.float32))}, ["y"])
    for index in range(17):
        tensor = model.graph.initializer.add(name=f"w{index}", data_type=1, dims=[1 << 28], data_location=1)
        tensor.external_data.add(key="location", value="absent.bin")
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    assert "the weights take 18253611008 bytes, beyond the limit" in refusal(tmp_path / "m.onnx")


def test_functions_that_multiply_are_not_inlined(tmp_path):
    model, _ = make_model(nodes_of("y = local.f40(x)"), {"x": Input(np.ones(1, np.float32))}, ["y"])
    for level in range(41):
        # Lowering the innermost would be another error.
        body = f"h = local.f{level - 1}(a) b = local.f{level - 1}(h)" if level else "b = Softmax<axis = 5>(a)"
        model.functions.append(helper.make_function("local", f"f{level}", "a", "b", nodes_of(body), model.opset_import))
    onnx.save(model, tmp_path / "m.onnx")
    assert "expands beyond the limit of 2000000 nodes" in refusal(tmp_path / "m.onnx")


@pytest.mark.parametrize("work", ["MatMul(v{0}, v{0})", "Sin(v{0})"])
def test_costly_constants_are_left_to_the_run(cases, rng, work):
    """The result is needed as weights, which would otherwise be computed at conversion."""
    size, count = (2100, 3) if "MatMul" in work else (4000, 400)
    chain = " ".join(f"v{index + 1} = {work.format(index)}" for index in range(count))
    text = f"v0 = ConstantOfShape(sizes) {chain} y = MatMul(x, v{count})"
    model, _ = make_model(
        nodes_of(text), {"x": Input(data(rng, [1, size]), [0]), "sizes": Const(ints(size, size))}, ["y"]
    )
    assert any(step["op"] == work.split("(")[0] and step["node"] != "y" for step in inspected(cases, model)["steps"])
