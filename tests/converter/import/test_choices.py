"""Graphs whose ranks the run decides, against onnxruntime."""

import json

import numpy as np
import onnx
import pytest
from harness import data, given, ints, mote, pick, random_shape, runtime
from onnx import numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as ort_errors

CONSTANTS = (
    "zero = Constant<value_ints = [0]>() one = Constant<value_ints = [1]>() last = Constant<value_ints = [-1]>()"
)


def parse(inputs, outputs, nodes, **weights):
    header = '<ir_version: 10, opset_import: ["": 21]>'
    model = onnx.parser.parse_model(f"{header} test ({inputs}) => ({outputs}) {{ {CONSTANTS} {nodes} }}")
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    return model


def squeeze_if_one(y, x, axis="zero"):
    """As PyTorch exports x.squeeze(axis)."""
    return f"""{y}_shape = Shape({x}) {y}_size = Gather({y}_shape, {axis}) {y}_is_one = Equal({y}_size, one)
        {y} = If({y}_is_one) <then_branch = a () => (float[] {y}_a) {{ {y}_a = Squeeze({x}, {axis}) }},
            else_branch = b () => (float[] {y}_b) {{ {y}_b = Identity({x}) }}>\n"""


def loop(y, x, body):
    """`body` makes {y}_next from {y}_now."""
    return f"""{y} = Loop(trips, "", {x}) <body = b (int64 {y}_i, bool {y}_c, float[] {y}_now)
        => (bool {y}_d, float[] {y}_next) {{ {y}_d = Identity({y}_c) {body} }}>\n"""


def random_node(rng, y, names, depth=0):
    x, other = pick(rng, *names[-2:]), pick(rng, *names)
    axis = pick(rng, "zero", "last")
    plain = [
        squeeze_if_one(y, x, axis),
        squeeze_if_one(y, x, axis),
        f"{y} = Squeeze({x})",
        f"{y} = Unsqueeze({x}, {pick(rng, axis, 'axes')})",
        f"{y} = ReduceSum<keepdims = 0>({x}, {pick(rng, axis, 'axes')})",
        f"{y} = Softmax<axis = {pick(rng, 0, -1, 1)}>({x})",
        f"{y} = Transpose({x})",
        f"{y} = Tanh({x})",
        f"{y} = Add({x}, {other})",
        f"{y} = Flatten<axis = 1>({x})",
        f"{y} = Concat<axis = {pick(rng, 0, -1)}>({x}, {x})",
        f"{y}_s = Shape({x}) {y}_f = Reshape({x}, last) {y}_t = Softmax({y}_f) {y} = Reshape({y}_t, {y}_s)",
        f"{y}_s = Shape({other}) {y}_r = Size({y}_s) {y}_f = Cast<to = 1>({y}_r) {y} = Mul({x}, {y}_f)",
        f"{y}_s = SequenceConstruct({x}, {other}) {y} = SequenceAt({y}_s, at)",
    ]
    if depth == 2 or rng.random() < 0.8:
        return pick(rng, *plain) + "\n"
    if rng.random() < 0.5:
        return loop(y, x, random_node(rng, f"{y}_next", [*names, f"{y}_now", f"{y}_now"], depth + 1))
    first, second = (random_node(rng, f"{y}_{side}", names, depth + 1) for side in "pq")
    return f"""{y} = If(flag) <then_branch = a () => (float[] {y}_p) {{ {first} }},
        else_branch = b () => (float[] {y}_q) {{ {second} }}>\n"""


def add_what_runs(cases, model, candidates):
    """Keeps the inputs on which onnxruntime runs the model; returns how many they are."""
    kept = {}
    for feeds in candidates:
        try:
            kept[id(feeds)] = feeds, runtime(model, feeds)
        except (ort_errors.Fail, ort_errors.InvalidArgument, ort_errors.RuntimeException):
            continue
    if kept:
        note = onnx.printer.to_text(model.graph)
        cases.add(model, *(feeds for feeds, _ in kept.values()), oracle=lambda _, feeds: kept[id(feeds)][1], note=note)
    return len(kept)


def test_random_graphs(cases, rng):
    runs = 0
    for _ in range(40):
        names, nodes = ["x"], ""
        for index in range(rng.integers(2, 7)):
            nodes += random_node(rng, f"v{index}", names)
            names.append(f"v{index}")
        declared = pick(rng, "?,?,?", "?,?,2", "?,?,?", "")
        inputs = f"float[{declared}] x, int64[?] axes, int64 at, int64 trips, bool flag"
        model = parse(inputs, f"float[] {names[-1]}, float[] {pick(rng, *names[1:-1])}", nodes)
        candidates = [
            {
                "x": data(rng, [*rng.integers(1, 3, 2 if declared else rng.integers(0, 4)), 2]),
                "axes": pick(rng, ints(0), ints(-1), ints(0, 1)),
                "at": np.array(rng.integers(2)),
                "trips": np.array(rng.integers(3)),
                "flag": np.array(rng.random() < 0.5),
            }
            for _ in range(5)
        ]
        runs += add_what_runs(cases, model, candidates)
    assert runs > 80


def joined_without_empties(_model, feeds):
    return [np.concatenate([x for x in feeds.values() if x.size] * 3)]


@pytest.mark.parametrize(
    ("node", "shapes"),
    [
        ("y = MatMul(a, b)", [([3], [3]), ([2, 3], [3, 4]), ([2, 1, 2, 3], [4, 3, 2]), ([3], [2, 3, 2])]),
        ("y, i = TopK(a, one)", [([3], []), ([2, 2, 5], [])]),
        (
            "y = Concat<axis = 0>(a, b, a, b, a, b)",
            [([2], [3]), ([0], [2, 3]), ([1, 3], [0, 2]), ([1, 2, 2], [2, 2, 2])],
        ),
        ("y = InstanceNormalization(a, b, b)", [([1, 2, 5], [2]), ([2, 3, 2, 2], [3])]),
    ],
)
def test_inputs_without_shapes(cases, rng, node, shapes):
    model = parse("float[] a, float[] b", "float[] y", node)
    oracle = joined_without_empties if "Concat" in node else runtime
    cases.add(model, *({"a": data(rng, a), "b": data(rng, b)} for a, b in shapes), oracle=oracle)


def test_the_length_of_index_tuples_decides_a_rank(cases, rng):
    model = parse("float[3,2,2] x, int64[?,?] at", "float[] y", "z = GatherND(x, at) y = Softmax<axis = 0>(z)")
    cases.add(model, *({"x": data(rng, [3, 2, 2]), "at": rng.integers(0, 2, [4, length])} for length in (1, 2, 3)))


@pytest.mark.parametrize("node", ["Squeeze", "Unsqueeze", "ReduceMax<keepdims = 0>"])
def test_axes_of_unknown_number(cases, rng, node):
    model = parse("float[?,2,1,?] x, int64[?] axes", "float[] y", f"z = {node}(x, axes) y = Softmax<axis = 0>(z)")
    cases.add(model, *({"x": data(rng, [1, 2, 1, 1]), "axes": ints(*axes)} for axes in [[0], [2, -1], [3, 0, 2]]))


def test_a_sequence_of_unknown_rank_is_joined(cases, rng):
    nodes = "s = SequenceConstruct(a, b) t = SequenceInsert(s, a, at) y = ConcatFromSequence<axis = -1>(t)"
    model = parse("float[] a, float[] b, int64 at", "float[] y", nodes)
    feeds = [{"a": data(rng, [*lead, 2]), "b": data(rng, [*lead, 3]), "at": np.array(1)} for lead in ([], [2], [3, 2])]
    cases.add(model, *feeds)
    assert "differ in rank" in cases.run(model, feeds[0] | {"b": data(rng, [1, 3])}).stderr


def test_a_scan_stacks_entries_of_unknown_rank(cases, rng):
    body = f"body = b (float[] row) => (float[] s) {{ {squeeze_if_one('s', 'row')} }}"
    nodes = f"y = Scan(x) <num_scan_inputs = 1, scan_output_directions = [1], {body}>"
    for rows in (1, 2):
        x = data(rng, [3, rows, 2])
        expected = x[::-1, 0] if rows == 1 else x[::-1]
        cases.add(parse("float[3,?,2] x", "float[] y", nodes), {"x": x}, oracle=given(expected))


def inspect(tmp_path, model, *flags):
    onnx.save(model, tmp_path / "model.onnx")
    result = mote("inspect", tmp_path / "model.onnx", "--json", *flags)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_the_file_is_linear_in_the_graph_and_holds_weights_once(tmp_path, rng):
    weights = data(rng, [256, 256])

    def chain(length):
        nodes = "".join(
            f"{squeeze_if_one(f's{i}', f'v{i}')} p{i} = MatMul(s{i}, w) v{i + 1} = Unsqueeze(p{i}, zero)\n"
            for i in range(length)
        )
        return inspect(tmp_path, parse("float[?,?,256] v0", f"float[] v{length}", nodes, w=weights))

    short, long = chain(10), chain(40)
    assert len(long["steps"]) < 5 * len(short["steps"])
    assert long["model_bytes"] < weights.nbytes + 200 * len(long["steps"])


def test_a_rank_that_later_nodes_rule_out_leaves_no_branch(tmp_path, rng):
    model = parse(
        "float[?,2,3] x", "float[] y", f"{squeeze_if_one('s', 'x')} r = Relu(s) y = Gemm(r, w)", w=data(rng, [3, 2])
    )
    assert not [step for step in inspect(tmp_path, model)["steps"] if step["kernel"] in ("jump", "move")]


def test_a_shape_may_leave_sizes_open(tmp_path):
    facts = inspect(tmp_path, parse("float[] x", "float[] y", "y = Softmax(x)"), "--shape", "x=1,-1,80")
    assert [step["kernel"] for step in facts["steps"]] == ["softmax_f32"]
    assert facts["inputs"][0]["dims"] == facts["outputs"][0]["dims"] == [1, None, 80]


def test_concat_skips_empty_operands(cases, rng):
    for _ in range(30):
        shape = random_shape(rng, (2, 3))
        axis = int(rng.integers(len(shape)))
        empty = [0 if index == axis else int(rng.integers(4)) for index in range(len(shape))]
        arrays = [data(rng, pick(rng, empty, empty, [0])), data(rng, shape), data(rng, pick(rng, shape, empty))]
        feeds = {f"x{index}": arrays[at] for index, at in enumerate(rng.permutation(3))}
        ports = [f"float[{','.join(pick(rng, '?', str(n)) for n in x.shape)}] {name}" for name, x in feeds.items()]
        joined = np.concatenate([x for x in feeds.values() if x.size], axis)
        model = parse(", ".join(ports), "y, s", f"y = Concat<axis = {axis}>(x0, x1, x2) s = Shape(y)")
        cases.add(model, feeds, oracle=given(joined, ints(*joined.shape)), note=f"{axis} {ports}")


@pytest.mark.parametrize("sizes", ["n, last", "last, n", "m, last", "k, last", "k, m, last", "one, m, n"])
def test_reshape_to_computed_sizes_that_may_be_zero(cases, rng, sizes):
    nodes = f"""m = Shape<end = 1>(x) n = Shape<start = 1>(x) k = Shape(like) s = Concat<axis = 0>({sizes})
        y = Reshape(x, s) shape = Shape(y)"""
    model = parse("float[?,?] x, float[?] like", "float[] y, int64[] shape", nodes)
    shapes = [([2, 4], 0), ([2, 4], 2), ([2, 1], 0), ([3, 0], 1), ([0, 3], 3)]
    candidates = [{"x": data(rng, x), "like": data(rng, [like])} for x, like in shapes]
    assert add_what_runs(cases, model, candidates) > 0


APPENDS = {
    "plain": "t = SequenceInsert(s, item)",
    "twice": "u = SequenceInsert(s, item) t = SequenceInsert(u, x)",
    "reading": "end = Constant<value_int = -1>() p = SequenceAt(s, end) q = Sub(item, p) t = SequenceInsert(s, q)",
    "sometimes": """two = Constant<value_int = 2>() m = Mod(i, two) odd = Cast<to = 9>(m)
        t = If(odd) <then_branch = a () => (seq(float[]) u) { u = SequenceInsert(s, item) },
            else_branch = b () => (seq(float[]) v) { v = Identity(s) }>""",
    "nested": """t = Loop(i, c, s) <body = inner (int64 j, bool e, seq(float[]) u) => (bool g, seq(float[]) v) {
        g = Identity(e) v = SequenceInsert(u, item) }>""",
    "read afterwards": """u = SequenceInsert(s, item) all = ConcatFromSequence<axis = 0>(u)
        before = ConcatFromSequence<axis = 0>(s) both = Concat<axis = 0>(all, before) sum = ReduceSum(both)
        t = SequenceInsert(u, sum)""",
}


@pytest.mark.parametrize("name", APPENDS)
def test_a_loop_appends_in_place(cases, rng, tmp_path, name):
    nodes = f"""first = SequenceConstruct(x) yes = Constant<value = bool {{1}}>()
        items = Loop(n, yes, first) <body = body (int64 i, bool c, seq(float[]) s) => (bool d, seq(float[]) t) {{
            d = Identity(c) f = Cast<to = 1>(i) item = Add(x, f) {APPENDS[name]} }}>
        y = ConcatFromSequence<axis = 0>(items)"""
    model = parse("int64 n, float[?] x", "float[] y", nodes)
    cases.add(model, *({"n": np.array(n), "x": data(rng, [size])} for n, size in [(5, 3), (0, 2), (9, 1)]))
    # The shorter sequence must survive while it is still read.
    kernels = [step["kernel"] for step in inspect(tmp_path, model)["steps"]]
    assert name == "read afterwards" or kernels.count("appendeach") >= 2
