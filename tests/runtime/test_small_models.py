"""Small models that together reach the kernels which other tests reach only in large ones, or without keeping a case.

tests/compatibility freezes them.
"""

import math

import ml_dtypes
import numpy as np
import pytest
from harness import Const, Input, element_type, given, make_model, reference
from int8_models import Builder
from onnx import TensorProto, helper

FLOAT_FUNCTIONS = "Neg Abs Floor Ceil Round Exp Sin Cos Atan Tanh Sigmoid Softplus Elu LeakyRelu HardSwish Relu".split()
FLOAT_FUNCTIONS += ["HardSigmoid", "Sinh", "Asinh", "Swish"]
COMPARISONS = ["Equal", "Less", "LessOrEqual"]
ARITHMETIC = ["Add", "Sub", "Mul", "Div", "Max", "Min"]
SMALL_FLOATS = [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e4m3fnuz, ml_dtypes.float8_e5m2, ml_dtypes.float8_e5m2fnuz]
SMALL_FLOATS += [ml_dtypes.float4_e2m1fn, np.float16, ml_dtypes.bfloat16]
INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]


class Family:
    """Its one output is all its results, as float64, end to end."""

    def __init__(self, **inputs):
        self.operands = {name: Input(array) for name, array in inputs.items()}
        self.nodes, self.results = [], []

    def node(self, op, *inputs, **attributes):
        self.nodes.append(helper.make_node(op, inputs, [f"v{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def result(self, op, *inputs, **attributes):
        self.results.append(self.node("Cast", self.node(op, *inputs, **attributes), to=TensorProto.DOUBLE))

    def add_to(self, cases, oracle=reference, rtol=1e-5):
        nodes = [*self.nodes, helper.make_node("Concat", self.results, ["all"], axis=0)]
        cases.add(*make_model(nodes, self.operands, ["all"], opset=25), oracle=oracle, rtol=rtol, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_functions(cases, dtype):
    family = Family(x=np.array([-2.75, -0.5, 0.25, 1.5, 4.125], dtype), y=np.array([2, 0.75, 0.25, 3, 1.5], dtype))
    family.operands |= {"scale": Const(np.array(3, dtype)), "shift": Const(np.array(-2, dtype))}
    for op in FLOAT_FUNCTIONS:
        family.result(op, "x")
    for op in "Sqrt", "Log":
        family.result(op, "y")
    for op in [*ARITHMETIC, *COMPARISONS, "PRelu"]:
        family.result(op, "x", "y")
    for op in "Tan", "Asin", "Acos":
        family.result(op, family.node("Tanh", "y"))
    family.result("LogSoftmax", "x")
    family.result("Pow", "y", "x")
    family.result("Mod", "x", "y", fmod=1)
    family.result("Gelu", "x", approximate="tanh")
    family.result("Add", family.node("Mul", "x", "scale"), "shift")
    family.add_to(cases)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_error_function(cases, dtype):
    x = np.array([-2.75, -0.5, 0.25, 1.5, 4.125], dtype)
    family = Family(x=x)
    family.result("Erf", "x")
    family.result("Gelu", "x")
    values = x.tolist()
    expected = [math.erf(v) for v in values] + [v * (1 + math.erf(v / math.sqrt(2))) / 2 for v in values]
    family.add_to(cases, given(expected))


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint64])
def test_integer_functions(cases, dtype):
    family = Family(x=np.array([9, 14, 3, 200, 7], dtype), y=np.array([2, 5, 3, 1, 4], dtype))
    for op in [*ARITHMETIC, *COMPARISONS, "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Mod"]:
        family.result(op, "x", "y")
    family.result("Mod", "x", "y", fmod=1)
    if dtype != np.uint64:
        family.result("Pow", "x", "y")
        family.result("Div", family.node("Neg", "x"), "y")
    unsigned = TensorProto.UINT64 if dtype == np.uint64 else TensorProto.UINT32
    x, y = (family.node("Cast", name, to=unsigned) for name in "xy")
    for direction in "LEFT", "RIGHT":
        family.result("BitShift", x, y, direction=direction)
    family.add_to(cases)


def test_logic_and_selection(cases):
    types = [np.uint8, np.float16, ml_dtypes.bfloat16, np.float32, np.int32, np.float64, np.int64]
    family = Family(p=np.array([0, 0, 1, 1], bool), q=np.array([0, 1, 0, 1], bool), x=np.float32([1, 2, 3, 4]))
    for op in "And", "Or", "Xor":
        family.result(op, "p", "q")
    family.result("Where", "p", "q", family.node("Not", "q"))
    for dtype in types:
        to = element_type(np.zeros(0, dtype))
        family.result("Where", "q", family.node("Cast", "x", to=to), family.node("Cast", "p", to=to))
    family.add_to(cases)


@pytest.mark.parametrize("source", [np.float32, np.float64, np.int8, np.uint8, np.int64, np.uint64])
def test_casts_there_and_back(cases, source):
    family = Family(x=np.array([0, 1.25, 2.7, 3.5, 5.1]).astype(source))
    for dtype in [*SMALL_FLOATS, *INTEGERS, ml_dtypes.int4, ml_dtypes.uint4, np.bool_, np.float32]:
        family.result("Cast", "x", to=element_type(np.zeros(0, dtype)))
    family.add_to(cases)


def test_the_narrowest_casts(cases):
    family = Family(x=np.int32([0, 1, 2, 3]), y=np.float32([0.25, 1, 3, 64]))
    family.result("Cast", "x", to=TensorProto.INT2)
    family.result("Cast", "x", to=TensorProto.UINT2)
    family.result("Cast", "y", to=TensorProto.FLOAT8E8M0)
    family.result("Cast", "y", to=TensorProto.FLOAT6E2M3)
    family.result("Cast", "y", to=TensorProto.FLOAT6E3M2)
    family.add_to(cases, given(np.float64([0, 1, -2, -1, 0, 1, 2, 3, 0.25, 1, 4, 64, 0.25, 1, 3, 7.5, 0.25, 1, 3, 28])))


def test_a_long_float16_chain_is_a_table(cases):
    """Open sizes make the table seem worth its memory, though the case is small."""
    x = np.float16([[[-0.0, 3e-7, -1e-4, 0.3, -2.7, 17, 300, -65504, np.inf, np.nan]]])
    steps = [("Mul", "x", "third"), ("Add", "v0", "third"), ("Mul", "v1", "v1"), ("Div", "v2", "v0"), ("Neg", "v3")]
    nodes = [helper.make_node(op, inputs, [f"v{index}"]) for index, (op, *inputs) in enumerate(steps)]
    model, feeds = make_model(nodes, {"x": Input(x, [0, 1, 2]), "third": Const(np.float16(1 / 3))}, ["v4"])
    cases.run(model, feeds, "--dump-passes", cases.folder / "passes")
    assert "lookup_16" in max((cases.folder / "passes").iterdir()).read_text()
    cases.add(model, feeds, oracle=reference, exact=True)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_chains_round_between_functions(cases, dtype):
    x = np.array([1.1, 2.3, -7.7, 0.37], dtype)
    family = Family(x=x)
    family.result("Sub", family.node("Mul", "x", "x"), "x")
    family.add_to(cases, given((x * x - x).astype(np.float64)))


def test_the_largest_integers_as_text(cases):
    x = np.uint64([0, 7, 2**63, 2**64 - 1])
    expected = np.array([str(value) for value in x], object)
    cases.node("Cast", [Input(x)], {"to": TensorProto.STRING}, oracle=given(expected))


def test_draws_that_are_certain(cases):
    chances = np.float32([0, 1, 1, 0, 1, 0, 0, 1])
    cases.node("Bernoulli", [Input(chances)], oracle=given(chances), exact=True)


@pytest.mark.parametrize("weights", ["f16", "bf16"])
def test_weights_that_halves_hold_exactly(cases, rng, weights):
    family = Family(x=rng.integers(-4, 5, (2, 24)).astype(np.float32))
    family.operands["w"] = Const(rng.integers(-9, 10, (24, 13)).astype(np.float32) / 4)
    family.result("MatMul", "x", "w")
    family.add_to(cases)
    cases.flags = ["--weights", weights]


def test_int8_dense_and_depthwise_layers(cases, rng):
    b = Builder(rng)
    b.output(b.dense(b.input([1, 37]), 37, 21))
    b.output(b.conv(b.input([1, 10, 4, 4]), [10, 1, 3, 3], group=10))
    cases.add(*b.model(), rtol=0, atol=1)
