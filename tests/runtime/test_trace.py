"""`mote run --trace-nonfinite` names the ONNX node, whatever the passes have made of it."""

import numpy as np
import pytest
from onnx import helper
from special_values import Model, assert_identical

NOTHING = "no node made a NaN or an infinity"


@pytest.fixture(params=[[], ["--disable-pass", "all"]], ids=["optimised", "plain"])
def trace(request):
    def first_line(model):
        process, outputs = model.call("--trace-nonfinite", *request.param)
        assert process.returncode == 0, process.stderr
        for name, untraced in model.run(*request.param).items():
            assert_identical(outputs[name], untraced, name)
        return process.stdout.splitlines()[0]

    # Without fusion a node may be several steps, and the operands shown are those of the step that overflowed.
    first_line.shows_operands = not request.param
    return first_line


def ones_but(shape, places, dtype=np.float32):
    x = np.ones(shape, dtype)
    for place, value in places.items():
        x[place] = value
    return x


def test_the_earliest_node_of_a_chain(trace):
    model = Model()
    x = model.node("Relu", model.input(ones_but((3, 700), {(2, 650): 3, (0, 1): 0})))
    quotient = model.node("Div", x, model.node("Sub", x, model.constant(np.float32(3))), name="ratio")
    model.output(model.node("Tanh", model.node("Log", model.node("Abs", quotient))))
    assert trace(model) == 'node "ratio" (Div) made inf at [2, 650] from 3, 0'
    model.output(model.node("Log", quotient, name="negative"))
    assert trace(model) == 'node "negative" (Log) made NaN at [0, 0] from -0.5'


def test_a_branch_that_a_formula_discards_is_not_blamed(trace):
    model = Model()
    x = model.input(np.float32([1000, -1e30, 0, 1e38]))
    for op in ["Elu", "Selu", "Celu", "Softplus", "Mish", "IsInf"]:
        model.output(model.node(op, x))
    model.output(model.node("Asinh", model.input(np.float64([1, 1e300]))))
    assert trace(model) == NOTHING


def test_a_formula_reports_its_own_operand(trace):
    model = Model()
    model.output(model.node("Neg", model.node("Cosh", model.input(np.float32([1, -200])), name="big")))
    assert trace(model).startswith('node "big" (Cosh) made inf at [1] from ' + "-200" * trace.shows_operands)


def test_half_precision_overflow_belongs_to_the_node_that_rounds(trace):
    model = Model()
    x, y = model.input(np.float16([1, 300])), model.input(np.float16([1, 400]))
    model.output(model.node("Div", model.node("Mul", x, y, name="product"), y))
    assert trace(model).startswith('node "product" (Mul) made inf at [1] from ' + "300, 400" * trace.shows_operands)


def test_masks_and_non_finite_inputs_are_not_blamed(trace):
    model = Model()
    masked = model.node("Add", model.input(np.ones((2, 3), np.float32)), model.constant(np.float32([0, -np.inf, 0])))
    model.output(model.node("Softmax", masked))
    model.output(model.node("Exp", model.input(np.float32([np.nan, np.inf]))))
    assert trace(model) == NOTHING


def test_an_infinite_neighbour_hides_nothing(trace):
    model = Model()
    model.output(model.node("Exp", model.input(np.float32([np.inf, np.nan, 100])), name="exp"))
    assert trace(model) == 'node "exp" (Exp) made inf at [2] from 100'


def test_a_row_that_is_all_masked(trace):
    model = Model()
    model.output(model.node("Softmax", model.input(np.float32([[0, -np.inf], [-np.inf, -np.inf]])), name="attention"))
    assert trace(model) == 'node "attention" (Softmax) made NaN at [1, 0] from -inf'


def convolution(model, x, scale, name=None):
    return model.node("Conv", x, model.constant(np.eye(5, dtype=np.float32).reshape(5, 5, 1, 1) * scale), name=name)


def test_the_index_is_in_the_order_of_the_onnx_axes(trace):
    model = Model()
    x = model.input(ones_but((1, 5, 3, 4), {(0, 1, 2, 3): 2.0**100, (0, 4, 0, 0): 2.0**100}))
    model.output(convolution(model, model.node("Relu", convolution(model, x, 2.0**40, "first")), 1))
    assert trace(model).startswith('node "first" (Conv) made inf at [0, 1, 2, 3] from 1.2676')


@pytest.mark.parametrize("shared", [False, True], ids=["epilogue", "separate"])
def test_a_node_between_convolutions(trace, shared):
    model = Model()
    x = convolution(model, model.input(ones_but((1, 5, 3, 4), {(0, 3, 1, 2): -4})), 1)
    if shared:
        model.output(convolution(model, x, 2))
    model.output(convolution(model, model.node("Sqrt", x, name="root"), 1))
    assert trace(model) == 'node "root" (Sqrt) made NaN at [0, 3, 1, 2] from -4'


def test_a_node_after_a_batched_matrix_product(trace):
    model = Model()
    x = model.node(
        "MatMul", model.input(ones_but((2, 3, 4), {(1, 2, 1): 0})), model.constant(np.eye(4, dtype=np.float32))
    )
    model.output(model.node("Log", x, name="log"))
    assert trace(model) == 'node "log" (Log) made -inf at [1, 2, 1] from 0'


def test_a_node_folded_into_a_convolution_is_named(trace):
    model = Model()
    x = convolution(model, model.input(ones_but((1, 5, 3, 4), {(0, 2, 0, 1): 1e36})), 1)
    model.output(model.node("Mul", x, model.constant(np.float32(1000)), name="gain"))
    line = trace(model)
    assert '"gain"' in line
    assert "made inf at [0, 2, 0, 1]" in line


@pytest.mark.parametrize("start", ["Conv", "MatMul", "Neg"])
@pytest.mark.parametrize("move", ["Transpose", "Reshape"])
@pytest.mark.parametrize("culprit", ["before", "after"])
def test_fused_nodes_keep_their_own_shapes(trace, start, move, culprit):
    model = Model()
    x = model.input(ones_but((1, 5, 3, 4), {(0, 3, 1, 2): 0 if culprit == "after" else 100}))
    if start == "Conv":
        x = convolution(model, x, 1)
    else:
        x = model.node(start, x, *[model.constant(np.eye(4, dtype=np.float32))] * (start == "MatMul"))
    x = model.node("Sinh" if start == "Neg" else "Exp", x, name="before")
    x = model.node("Abs", x) if start == "Neg" else model.node("Sub", x, model.constant(np.float32(1)))
    if move == "Transpose":
        x, moved = model.node(move, x, perm=[3, 2, 0, 1]), [2, 1, 0, 3]
    else:
        x, moved = model.node(move, x, model.constant(np.int64([15, 4]))), [10, 2]
    model.output(model.node("Log", x, name="after"))
    line = trace(model)
    assert line.startswith(f'node "{culprit}"')
    assert f"inf at {moved if culprit == 'after' else [0, 3, 1, 2]}" in line


def test_a_node_that_ends_in_a_reshape(trace):
    model = Model(11)
    model.output(model.node("Softmax", model.input(np.float32([[[0], [1]], [[-np.inf], [-np.inf]]])), name="flat"))
    assert trace(model) == 'node "flat" (Softmax) made NaN at [1, 0, 0] from -inf'


def test_inside_a_branch(trace):
    def branch(op):
        node = helper.make_node(op, ["x1"], [op], name=op.lower())
        return helper.make_graph([node], op, [], [helper.make_tensor_value_info(op, 1, [2])])

    model = Model()
    condition, _ = model.input(False), model.input(np.float32([1, -1]))
    model.output(model.node("If", condition, then_branch=branch("Sqrt"), else_branch=branch("Log")))
    assert trace(model) == 'node "log" (Log) made NaN at [1] from -1'


def test_a_later_failure_does_not_lose_the_finding():
    model = Model()
    index = model.node("Cast", model.node("Exp", model.input(np.float32([100])), name="exp"), to=7)
    model.output(model.node("Gather", model.input(np.float32([1, 2])), index, name="lookup"))
    process, _ = model.call("--trace-nonfinite")
    assert process.returncode == 1
    assert process.stdout == 'node "exp" (Exp) made inf at [0] from 100\n'
    assert "lookup" in process.stderr


@pytest.mark.parametrize("op", ["MatMul", "Add"])
def test_a_nan_in_a_constant_is_blamed_on_its_reader(trace, op):
    model = Model()
    x = model.node("Relu", model.input(np.ones((2, 2), np.float32)))
    model.output(model.node("Tanh", model.node(op, x, model.constant(ones_but((2, 2), {(0, 1): np.nan})), name="it")))
    assert trace(model).startswith(f'node "it" ({op}) made NaN at [0, 1]')


def test_a_nan_comes_before_a_harmless_mask():
    model = Model()
    weights = model.node("Softmax", model.node("Log", model.input(np.float32([1, 0])), name="mask"))
    model.output(model.node("Sqrt", model.node("Sub", weights, model.constant(np.float32(1))), name="root"))
    assert model.call("--trace-nonfinite")[0].stdout.splitlines()[:2] == [
        'node "root" (Sqrt) made NaN at [1] from -1',
        'also, node "mask" (Log) made -inf at [1] from 0',
    ]
