"""What the importer and the passes make of whole graphs: the right values, from the steps that were intended."""

import numpy as np
import pytest
from graph_text import nodes_of, number, steps_of
from harness import Const, Input, data, given, ints, make_model, pick, random_shape
from onnx import TensorProto, helper, parser


def test_a_residual_block_has_no_steps_but_its_convolutions(cases, rng):
    operands = {"x": Input(data(rng, [1, 6, 5, 4])), "variance": Const(np.full(6, 2, np.float32))}
    operands |= {name: Const(data(rng, [6, 6, 1, 1])) for name in ("w1", "w2", "w3")}
    operands |= {name: Const(data(rng, [6])) for name in ("scale", "shift", "mean")}
    text = """a = Conv(x, w1)  b = Conv(a, w2)  c = BatchNormalization(b, scale, shift, mean, variance)  d = Relu(c)
              e = Conv(d, w3)  f = Add(e, a)  y = Sigmoid(f)"""
    assert steps_of(cases, text, operands) == ["transpose", "conv", "conv", "conv + add + sigmoid", "transpose"]


def test_flattening_for_a_dense_layer_needs_no_transpose(cases, rng):
    operands = {
        "x": Input(data(rng, [2, 5, 4, 3])),
        "w": Const(data(rng, [6, 3, 1, 1])),
        "m": Const(data(rng, [120, 7])),
    }
    text = "a = Transpose<perm = [0, 3, 1, 2]>(x)  b = Conv(a, w)  c = Flatten(b)  y = MatMul(c, m)"
    assert steps_of(cases, text, operands) == ["conv", "conv"]


def with_special_values(rng, array):
    array.flat[rng.integers(0, array.size, 3)] = [np.nan, np.inf, -np.inf]
    return array


def test_large_max_pools_go_one_axis_at_a_time(cases, rng):
    for _ in range(12):
        kernel, stride = rng.integers(7, 10, 2).tolist(), pick(rng, 1, 2)
        padding = pick(rng, f"pads = {rng.integers(0, 4, 4).tolist()}", 'auto_pad = "SAME_LOWER"')
        x = Input(data(rng, [2, pick(rng, 1, 3, 9), 12, 19]), pick(rng, (), (2, 3)))
        kernel[0] += 2 * (stride - 1)
        text = f"y = MaxPool<kernel_shape = {kernel}, strides = [{stride}, {pick(rng, 1, 3)}], {padding}>(x)"
        assert steps_of(cases, text, {"x": x}, exact=True).count("max_pool") == 2


def test_few_outputs_spread_their_taps_over_a_panel(cases, rng):
    for _ in range(20):
        kernel = pick(rng, [3, 3], [7], [2, 5], [2, 2, 2])
        pads, dilations = rng.integers(0, 4, 2 * len(kernel)).tolist(), rng.integers(1, 3, len(kernel)).tolist()
        outputs, shape = pick(rng, 1, 2, 3), [2, 17, *(2 * size + 1 for size in kernel)]
        operands = {
            "x": Input(with_special_values(rng, data(rng, shape)), pick(rng, (), (0, 2))),
            "w": Const(data(rng, [outputs, 17, *kernel])),
            "b": Const(data(rng, [outputs])),
        }
        text = f"y = Conv<pads = {pads}, dilations = {dilations}>(x, w, b)"
        assert any(step.startswith("col2im") for step in steps_of(cases, text, operands, atol=1e-4))


def test_an_infinite_weight_still_meets_the_padding(cases, rng):
    x, w = np.ones([1, 16, 2, 2], np.float32), np.ones([1, 16, 3, 3], np.float32)
    w[0, 0, 0, 0] = np.inf
    expected = given(np.float32([[[[np.nan, np.nan], [np.nan, np.inf]]]]))
    steps_of(cases, "y = Conv<pads = [1, 1, 1, 1]>(x, w)", {"x": Input(x), "w": Const(w)}, oracle=expected)


def test_a_transposed_convolution_of_each_channel_needs_no_product(cases, rng):
    operands = {
        "x": Input(with_special_values(rng, data(rng, [2, 6, 5, 4])), (0, 3)),
        "w": Const(data(rng, [6, 1, 4, 3])),
    }
    steps = steps_of(cases, "y = ConvTranspose<group = 6, strides = [2, 2], pads = [1, 0, 1, 1]>(x, w)", operands)
    assert "col2im" in steps and "conv" not in steps


SPELLINGS = {
    "hard_swish": "a = Add(x, three)  b = Clip(a, zero, six)  c = Mul(x, b)  y = Div(c, six)",
    "swish": "a = Mul(x, three)  b = Sigmoid(a)  y = Mul(b, x)",
    "gelu": "a = Div(x, root_two)  b = Erf(a)  c = Add(b, one)  d = Mul(x, c)  y = Mul(d, half)",
    "gelu_tanh": """a = Pow(x, three)  b = Mul(a, cubic)  c = Add(x, b)  d = Mul(c, slope)  e = Tanh(d)  f = Add(e, one)
                    g = Mul(x, half)  y = Mul(g, f)""",
    "normalize": """m = ReduceMean(x, last)  d = Sub(x, m)  s = Mul(d, d)  v = ReduceMean(s, last)  e = Add(v, half)
                    r = Sqrt(e)  y = Div(d, r)""",
}
NUMBERS = {
    "zero": 0,
    "half": 0.5,
    "one": 1,
    "three": 3,
    "six": 6,
    "root_two": 2**0.5,
    "cubic": 0.044715,
    "slope": 0.797885,
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_spelled_out_functions_are_recognised(cases, rng, name):
    operands = {"x": Input(3 * data(rng, [3, 9])), "last": Const(ints(-1))}
    operands |= {key: number(value) for key, value in NUMBERS.items()}
    assert steps_of(cases, SPELLINGS[name], operands) == [name if name == "normalize" else f"elementwise + {name}"]


@pytest.mark.parametrize("changed", ["one", "root_two", "cubic", "slope", "zero"])
def test_near_misses_keep_their_own_meaning(cases, rng, changed):
    operands = {"x": Input(3 * data(rng, [3, 9])), "last": Const(ints(0))}
    operands |= {key: number(value + (0.01 if key == changed else 0)) for key, value in NUMBERS.items()}
    for text in SPELLINGS.values():
        steps_of(cases, text, operands)


@pytest.mark.parametrize("weight", [1.0, np.inf])
def test_a_one_hot_product_is_a_lookup_unless_a_weight_is_not_finite(cases, rng, weight):
    weights = data(rng, [5, 3])
    weights[2, 1] = weight
    operands = {
        "x": Input(ints(0, 4, 5, -1, 2).reshape(5, 1)),
        "classes": Const(ints(0, 1, 2, 3, 4)),
        "w": Const(weights),
    }
    steps = steps_of(cases, "a = Equal(x, classes)  b = Cast<to = 1>(a)  c = MatMul(b, w)  y = Tanh(c)", operands)
    assert steps[-1] == ("gather" if np.isfinite(weight) else "conv + tanh")


def test_reading_a_shape_does_not_stop_fusion(cases, rng):
    operands = {"x": Input(data(rng, [2, 3, 7, 6]), [0, 2, 3]), "w": Const(data(rng, [4, 3, 2, 2]))}
    steps = steps_of(cases, "a = Conv<strides = [2, 2]>(x, w)  s = Shape(a)  y = Tanh(a)", operands, ["y", "s"])
    assert "conv + tanh" in steps


def random_move(rng, x, source, target, operands):
    """One operator that a transpose can move through, as text, and its result."""
    axis = int(rng.integers(x.ndim))
    name = f"operand_{target}"
    kind = pick(rng, "transpose", "transpose", "merge", "unsqueeze", "slice", "gather", "reduce", "add", "concat")
    if kind == "transpose":
        order = rng.permutation(x.ndim).tolist()
        return f"{target} = Transpose<perm = {order}>({source})", x.transpose(order)
    if kind == "merge":
        sizes = [*[0] * axis, -1, *x.shape[axis + 2 :]]
        operands[name] = Const(ints(*sizes))
        return f"{target} = Reshape({source}, {name})", x.reshape(*x.shape[:axis], *sizes[axis:])
    if kind == "concat":
        return f"{target} = Concat<axis = {axis}>({source}, {source})", np.concatenate([x, x], axis)
    if kind == "add":
        addend = data(rng, [pick(rng, 1, size) for size in x.shape[axis:]])
        operands[name] = pick(rng, Const, Input)(addend)
        return f"{target} = Add({name}, {source})", x + addend
    if kind == "gather":
        operands[name] = Const(pick(rng, ints(-1, 0), np.int64(0)) if x.ndim > 1 else ints(0))
        return f"{target} = Gather<axis = {axis}>({source}, {name})", np.take(x, operands[name].array, axis)
    operands[name] = Const(ints(axis))
    if kind == "unsqueeze" and x.ndim < 6:
        return f"{target} = Unsqueeze({source}, {name})", np.expand_dims(x, axis)
    if kind == "slice":
        return f"{target} = Slice({source}, start, end, {name})", np.take(x, range(min(2, x.shape[axis])), axis)
    return f"{target} = ReduceMax({source}, {name})", x.max(axis, keepdims=True)


def test_transposes_move_through_any_sequence_of_operators(cases, rng):
    for _ in range(250):
        x = data(rng, random_shape(rng, (2, 5)))
        dynamic = [axis for axis in range(x.ndim) if rng.random() < 0.3]
        operands = {"t0": Input(x, dynamic), "start": Const(ints(0)), "end": Const(ints(2))}
        lines = []
        for index in range(7):
            line, x = random_move(rng, x, f"t{index}", f"t{index + 1}", operands)
            lines.append(line)
        text = "  ".join([*lines, "sizes = Shape(t5)"])
        cases.add(*make_model(nodes_of(text), operands, ["t7", "sizes"]), note=text)


def test_nodes_may_come_in_any_order_and_initializers_be_listed_as_inputs(cases, rng):
    operands = {"x": Input(data(rng, [3])), "w": Const(data(rng, [3]))}
    model, feeds = make_model(nodes_of("y = Mul(b, a)  b = Neg(a)  a = Add(x, w)"), operands, ["y"])
    model.graph.input.insert(0, helper.make_tensor_value_info("w", TensorProto.FLOAT, [3]))
    cases.add(model, feeds)


def test_functions_pass_attributes_down_and_have_defaults(cases, rng):
    model = parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 21, "own" : 1]>
        g (float[3] x) => (float[3] y) { a = own.Outer<slope = 0.5>(x)  y = own.Inner(a) }
        <domain: "own", opset_import: ["" : 21, "own" : 1]>
        Outer <slope> (x) => (y) { y = own.Inner<leak: float = @slope>(x) }
        <domain: "own", opset_import: ["" : 21]>
        Inner <leak: float = 0.25> (x) => (y) { y = LeakyRelu<alpha: float = @leak>(x) }
    """)
    cases.add(model, {"x": np.float32([-8, 0, 8])}, oracle=lambda *_: [np.float32([-1, 0, 8])])


def test_a_function_that_calls_itself_is_refused(cases):
    model = parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 21, "own" : 1]> g (float[3] x) => (float[3] y) { y = own.Again(x) }
        <domain: "own", opset_import: ["own" : 1]> Again (x) => (y) { y = own.Again(x) }
    """)
    cases.refused(model, "nest", "limit")


def test_every_unsupported_operator_is_reported_at_once(cases, rng):
    model, _ = make_model(nodes_of("first = Marmalade(x)  y = Toast(first)"), {"x": Input(data(rng, [1]))}, ["y"])
    cases.refused(model, "Marmalade", "first", "Toast")


SQUEEZE_IF_POSSIBLE = """
    size = Shape<start = -1>(x)  is_one = Equal(size, one)
    a = If(is_one) <then_branch = t () => (s) { s = Squeeze(x, last) }, else_branch = e () => (k) { k = Neg(x) }>
"""


def test_branches_that_differ_in_rank_both_run(cases, rng):
    operands = {"x": Input(data(rng, [2, 3, 1]), [2]), "one": Const(ints(1)), "last": Const(ints(-1))}
    model, feeds = make_model(nodes_of(SQUEEZE_IF_POSSIBLE + "y = Transpose(a)"), operands, ["y"])
    longer = {"x": data(rng, [2, 3, 4])}
    cases.add(model, feeds, longer, oracle=lambda _, given: [given["x"][..., 0].T if given is feeds else -given["x"].T])


def test_a_branch_that_cannot_work_fails_only_the_runs_that_take_it(cases, rng):
    operands = {"x": Input(data(rng, [2, 3, 1]), [2]), "one": Const(ints(1)), "last": Const(ints(-1))}
    model, feeds = make_model(nodes_of(SQUEEZE_IF_POSSIBLE + "y = Transpose<perm = [1, 0]>(a)"), operands, ["y"])
    cases.add(model, feeds, oracle=lambda *_: [feeds["x"][..., 0].T])
    result = cases.run(model, {"x": data(rng, [2, 3, 4])})
    assert result.returncode == 1 and "[1, 0] is not a permutation" in result.stderr


def test_a_chain_too_long_for_one_program_keeps_its_start(cases, rng):
    operands = {f"x{i}": Input(data(rng, [5])) for i in range(20)}
    nodes = [helper.make_node("Add", [f"y{i - 1}" if i > 1 else "x0", f"x{i}"], [f"y{i}"]) for i in range(1, 20)]
    cases.add(*make_model(nodes, operands, ["y19"]))
