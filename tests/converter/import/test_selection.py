"""--value, --output and --last."""

import numpy as np
import onnx
import pytest
from graph_text import inspected, nodes_of
from harness import Const, Input, data, given, ints, make_model, mote, runtime


def branching(rng):
    text = """fast = Equal(sr, rate)
        h = If(fast) <then_branch = a () => (p) { p = Tanh(x) }, else_branch = b () => (q) { q = Neg(x) }>
        y = Mul(h, mask)
        z = Softmax(y)"""
    operands = {
        "x": Input(data(rng, [2, 3])),
        "sr": Input(np.array(8000, np.int32)),
        "mask": Input(data(rng, [2, 3]), [1]),
    }
    return make_model(nodes_of(text), operands | {"rate": Const(np.array(16000, np.int32))}, ["y", "z"])


@pytest.mark.parametrize("spelling", ["file", "list", "number"])
def test_a_value_becomes_a_constant(cases, rng, spelling):
    model, feeds = branching(rng)
    mask = np.full([2, 3], 0.5) if spelling == "number" else np.arange(6.0).reshape(2, 3)
    np.save(cases.folder / "mask.npy", mask)
    text = {"file": cases.folder / "mask.npy", "list": "[0, 1, 2, 3, 4, 5]", "number": "0.5"}[spelling]
    cases.flags = ["--value", "sr=16000", "--value", f"mask={text}"]
    expected = runtime(model, feeds | {"sr": np.array(16000, np.int32), "mask": mask.astype(np.float32)})
    cases.add(model, {"x": feeds["x"]}, oracle=given(*expected))
    facts = inspected(cases, model, *cases.flags)
    assert [port["name"] for port in facts["inputs"]] == ["x"]
    assert "jumpunless" not in [step["kernel"] for step in facts["steps"]]


def test_outputs_may_be_inner_tensors_before_an_unsupported_node(cases, rng):
    model, feeds = branching(rng)
    y, _ = runtime(model, feeds)
    model.graph.node[-1].op_type = "NoSuchOperator"
    cases.flags = ["--output", "y", "--output", "h"]
    cases.add(model, feeds, oracle=given(y, -feeds["x"]))
    assert cases.run(model, feeds, "--output", "h").returncode == 0
    assert [path.name for path in (cases.folder / "run").glob("*.npy")] == ["h.npy"]


def test_a_lone_output_option_still_names_the_file(tmp_path, rng):
    onnx.save(branching(rng)[0], tmp_path / "m.onnx")
    assert mote("convert", tmp_path / "m.onnx", "--output", tmp_path / "m.mote").returncode == 0
    assert (tmp_path / "m.mote").read_bytes()[4:8] == b"MOTE"


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("--value", "rate2=1", 'no input "rate2"; its inputs are "x", "sr", "mask"'),
        ("--value", "sr=1.5", "int32, which cannot hold the value 1.5"),
        ("--value", "sr=3000000000", "cannot hold"),
        ("--value", "mask=1,2,3", 'shape [3] does not fit input "mask"'),
        ("--value", "sr=16k", 'there is no file "16k"'),
        ("--output", "p", 'no output "p"'),
        ("--last", "h:1", 'no output "h"'),
        ("--last", "y:2", 'output "y": axis 2 is out of range'),
        ("--last", "y", "logits:1"),
    ],
)
def test_a_wrong_choice_is_named(cases, rng, option, value, words):
    result = cases.run(*branching(rng), option, value)
    assert result.returncode != 0 and words in result.stderr, result.stderr


HEAD = "n = LayerNormalization(h, g) y = MatMul(n, out)"
# Each makes y [1, 6, 40], and says whether the product with `out` can be cut to one position.
BODIES = {
    "residual": (f"u = MatMul(x, w) r = Relu(u) h = Add(r, x) {HEAD}", True),
    "attention": (f"k = Transpose<perm = [0, 2, 1]>(x) s = MatMul(x, k) p = Softmax(s) h = MatMul(p, x) {HEAD}", True),
    "views": (
        f"f = Reshape(x, heads) t = Transpose<perm = [0, 2, 1, 3]>(f) m = ReduceMax(t, one) "
        f"v = Reshape(m, halves) h = Concat<axis = 2>(v, v) {HEAD}",
        True,
    ),
    "over time": (f"h = Softmax<axis = 1>(x) {HEAD}", True),
    "branch": (
        "y = If(flag) <then_branch = a () => (p) { p = MatMul(x, out) }, "
        "else_branch = b () => (q) { h = Neg(x) q = MatMul(h, out) }>",
        True,
    ),
    "quantised": (
        "q, s, z = DynamicQuantizeLinear(x) i = MatMulInteger(q, out8, z) f = Cast<to = 1>(i) y = Mul(f, s)",
        True,
    ),
    "read whole": ("l = MatMul(x, out) m = ReduceMax(l, one) y = Sub(l, m)", False),
    "summed": ("l = MatMul(x, out) y = CumSum(l, axis)", False),
}


@pytest.mark.parametrize("dynamic", [(), (0, 1)])
@pytest.mark.parametrize("name", BODIES)
def test_last_computes_one_position_where_that_is_exact(cases, rng, name, dynamic):
    text, is_cut = BODIES[name]
    weights = {
        "w": data(rng, [8, 8]),
        "g": data(rng, [8]),
        "out": data(rng, [8, 40]),
        "out8": data(rng, [8, 40], np.int8),
    }
    lists = {"heads": ints(0, 0, 2, 4), "halves": ints(0, -1, 4), "one": ints(1), "axis": np.array(1)}
    operands = {"x": Input(data(rng, [1, 6, 8]), dynamic), "flag": Input(np.array(False))}
    model, feeds = make_model(nodes_of(text), operands | {k: Const(v) for k, v in (weights | lists).items()}, ["y"])
    cases.flags = ["--last", "y:1"]
    cases.add(model, feeds, oracle=lambda model, feeds: [runtime(model, feeds)[0][:, -1:]], atol=1e-4)
    inspected(cases, model, *cases.flags)
    whole = [
        line for line in next((cases.folder / "passes").glob("*-last.txt")).read_text().splitlines() if "6, 40]" in line
    ]
    if not dynamic:
        assert bool(whole) != is_cut
