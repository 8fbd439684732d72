"""Values whose rank only the run decides."""

import numpy as np
from harness import Const, Input, data, make_model
from onnx import helper


def test_squeeze_without_axes_feeds_operators_that_need_a_rank(cases, rng):
    nodes = [helper.make_node("Squeeze", ["x"], ["squeezed"]), helper.make_node("Softmax", ["squeezed"], ["y"], axis=0)]
    feeds = [{"x": data(rng, shape)} for shape in [(2, 1, 3, 4), (1, 1, 3, 4), (2, 1, 1, 4), (1, 1, 1, 4)]]
    cases.add(make_model(nodes, {"x": Input(feeds[0]["x"], [0, 2])}, ["y"])[0], *feeds)


def test_a_rank_that_cannot_work_fails_only_the_run_that_meets_it(cases, rng):
    nodes = [
        helper.make_node("Squeeze", ["x"], ["squeezed"]),
        helper.make_node("Softmax", ["squeezed"], ["y"], "needs_two_axes", axis=1),
    ]
    model, feeds = make_model(nodes, {"x": Input(data(rng, (2, 1, 3)), [0])}, ["y"])
    cases.add(model, feeds)
    run = cases.run(model, {"x": data(rng, (1, 1, 3))})
    assert run.returncode == 1 and "needs_two_axes" in run.stderr


def test_broadcasting_settles_the_rank_of_a_branch(cases, rng):
    def graph(node):
        return helper.make_graph([node], "branch", [], [helper.make_empty_tensor_value_info(node.output[0])])

    def passing(name):
        return graph(helper.make_node("Identity", [name], [f"{name}_copy"]))

    inner = helper.make_node("If", ["choice"], ["chosen"], then_branch=passing("scalar"), else_branch=passing("row"))
    nodes = [
        helper.make_node("If", ["always"], ["factor"], then_branch=graph(inner), else_branch=passing("x")),
        helper.make_node("Mul", ["x", "factor"], ["product"]),
        helper.make_node("Transpose", ["product"], ["y"]),
    ]
    operands = {"choice": Input(np.array(True)), "always": Const(np.array(True)), "x": Input(data(rng, (2, 1)))}
    model, feeds = make_model(nodes, operands | {"scalar": Const(data(rng, ())), "row": Const(data(rng, (3,)))}, ["y"])
    cases.add(model, feeds, feeds | {"choice": np.array(False)})
