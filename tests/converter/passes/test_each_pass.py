"""Each pass changes the graphs that it is for, and leaves alone those that it must. All of them are also run."""

import re
from dataclasses import dataclass

import numpy as np
import pytest
from graph_text import nodes_of, number, steps_of
from harness import Const, Input, data, ints, make_model, mote

BASIS = np.fft.fft(np.eye(16))[:9, None]


def operands_for(rng):
    shapes = {"x": [4, 8], "q": [2, 4, 8], "k": [2, 8, 4], "v": [2, 4, 8], "image": [1, 16, 8, 8], "t": [8, 4]}
    weights = {"w": [8, 40], "row": [40], "rows": [4, 40], "w3": [16, 16, 3, 3], "few": [1, 16, 3, 3], "table": [6, 40]}
    return {
        **{name: Input(data(rng, shape)) for name, shape in shapes.items()},
        **{name: Const(data(rng, shape) / 4) for name, shape in weights.items()},
        **{
            name: number(value)
            for name, value in {"zero": 0, "step": 0.125, "seventh": 1 / 7.1, "three": 3.01, "inf": np.inf}.items()
        },
        "cells": Const(data(rng, [1, 32, 8]) / 4),
        "mono": Input(data(rng, [1, 1, 40])),
        "fourier": Const(np.vstack([BASIS.real, BASIS.imag]).astype(np.float32)),
        "cosines": Const(np.vstack([BASIS.real, BASIS.real]).astype(np.float32)),
        "audio": Input(data(rng, [1, 40, 1])),
        "sixteen": Const(np.int64(16)),
        "words": Const(data(rng, [2100, 8]) / 4),
        "flag": Input(np.array(True)),
        "ids": Input(ints(0, 5, 2)),
        "half": Input(data(rng, [4, 8], np.float16)),
        "halves": Input(data(rng, [256, 256], np.float16)),
        "x8": Input(data(rng, [4, 8], np.int8)),
        "w8": Const(data(rng, [8, 40], np.int8)),
        "sparse8": Const(data(rng, [8, 40], np.int8) * (np.arange(40) < 30)),
        "next8": Const(data(rng, [40, 3], np.int8) | 1),
        "w32": Const(data(rng, [8, 40], np.int32)),
        "z8": Const(np.int8(0)),
        "border": Const(ints(0, 0, 1, 1, 0, 0, 1, 1)),
    }


@dataclass
class Graph:
    text: str
    outputs: str = "y"


def fusion(first, second, may_be_output=False):
    """`second` takes in the node that gives `a`: but not if that is an output, has another reader or is outside."""
    inner = re.sub(r"\by\b", "inner", second)
    otherwise = "else_branch = two () => (other) { other = Constant<value = float[1, 1] {0}>() }"
    return Graph(f"{first} {second}"), [
        *([] if may_be_output else [Graph(f"{first} {second}", "y a")]),
        Graph(f"{first} {second} z = Concat<axis = 0>(a, a)", "y z"),
        Graph(f"{first} y = If(flag) <then_branch = one () => (inner) {{ {inner} }}, {otherwise}>"),
    ]


def near(fires, *misses):
    return Graph(fires), [Graph(miss) for miss in misses]


NEGATIONS = "b = Neg(a)  c = Neg(b)  d = Neg(c)  y = Neg(d)"
INT8_PRODUCT = "a = DequantizeLinear(x8, step)  b = DequantizeLinear(w8, step)  c = MatMul(a, b)"
TWO_LAYERS = f"""{INT8_PRODUCT.replace("w8", "sparse8")}  hidden = QuantizeLinear(c, seventh, z8)
    d = DequantizeLinear(hidden, seventh, z8)  e = DequantizeLinear(next8, step)  f = MatMul(d, e)"""
TWO_RESULTS = """y, z = If(flag) <then_branch = one () => (a, b) { a = Neg(x)  b = Exp(x) },
                                 else_branch = two () => (c, d) { c = Abs(x)  d = Tanh(x) }>"""
ONE_ARM_READS = "e = Cos(x)  " + TWO_RESULTS.replace("Neg(x)", "Neg(e)")
# For each pass, pairs of a graph that it must change and graphs like it that it must not.
PASSES = {
    "views": [near("y = Transpose<perm = [0, 2, 1]>(audio)", "y = Transpose(x)")],
    "branches": [
        (Graph(TWO_RESULTS), [Graph(TWO_RESULTS, "y z")]),
        (
            Graph(ONE_ARM_READS, "y z"),
            [Graph(ONE_ARM_READS, "y z e"), Graph(ONE_ARM_READS.replace("Abs(x)", "Abs(e)"), "y z")],
        ),
    ],
    "layout": [
        near(
            "a = Transpose(x)  b = Relu(a)  y = Transpose(b)",
            "a = Transpose(x)  y = Add(a, t)",
            "a = Transpose(x)  y = Softmax(a)",
        )
    ],
    "patterns": [
        near("a = Sigmoid(x)  y = Mul(x, a)", "b = Neg(x)  a = Sigmoid(x)  y = Mul(b, a)", "y = Mul(x, zero)")
    ],
    "padding": [
        near(
            "a = Pad(image, border)  y = Conv(a, w3)",
            "a = Pad(image, border, three)  y = Conv(a, w3)",
            'a = Pad<mode = "edge">(image, border)  y = Conv(a, w3)',
            "a = Pad(image, border)  y = MaxPool<kernel_shape = [3, 3]>(a)",
        )
    ],
    "affine": [
        fusion("a = MatMul(x, w)", "y = Mul(a, row)"),
        near(*(f"a = MatMul(x, w)  y = Mul(a, {factor})" for factor in ("three", "zero", "inf", "rows"))),
    ],
    "ties": [
        near(
            "a = Gather(words, ids)  b = Transpose(words)  y = MatMul(a, b)",
            "a = Gather(words, ids)  b = Transpose(words)  c = Neg(b)  y = MatMul(a, c)",
        )
    ],
    "lookups": [
        fusion("a = Gather(table, ids)", "y = Tanh(a)"),
        near("a = Gather(table, ids)  y = Exp(a)", "a = Gather(table, ids)  y = Log(a)"),
    ],
    "int8": [
        near(
            f"{INT8_PRODUCT}  y = QuantizeLinear(c, three, z8)",
            f"{INT8_PRODUCT}  y = Relu(c)",
            "b = DequantizeLinear(w8, step)  c = MatMul(x, b)  y = QuantizeLinear(c, three, z8)",
        )
    ],
    "fourier-convolutions": [near("y = Conv(mono, fourier)", "y = Conv(mono, cosines)")],
    "spectrograms": [
        fusion(
            'a = STFT(audio, sixteen, "", sixteen)',
            "last = Constant<value_ints = [3]>()  b = ReduceSumSquare(a, last)  y = Flatten(b)",
        )
    ],
    "dead-channels": [
        (
            Graph(f"{TWO_LAYERS} y = QuantizeLinear(f, three, z8)"),
            [
                Graph(f"{TWO_LAYERS} y = QuantizeLinear(f, three, z8)", "y hidden"),
                Graph(f"{TWO_LAYERS.replace('sparse8', 'w8')} y = QuantizeLinear(f, three, z8)"),
            ],
        )
    ],
    "integer-scales": [fusion("p = MatMulInteger(x8, w8)  a = Cast<to = 1>(p)", "y = Mul(a, row)")],
    "small-weights": [near(*(f"a = DequantizeLinear({w}, step)  y = MatMul(x, a)" for w in ("w8", "w32")))],
    "windows": [
        near("y = Conv(image, few)", "y = Conv(image, w3)", "a = Mul(few, inf)  y = Conv(image, a)"),
        near(*(f"y = {op}<kernel_shape = [7, 7]>(image)" for op in ("MaxPool", "AveragePool"))),
    ],
    "clamps": [fusion("a = MatMul(x, w)", "y = Relu(a)")],
    "fast-convolutions": [near("y = Conv(image, w3)", "y = Conv<dilations = [2, 1]>(image, w3)")],
    "matmul-transposes": [near(*(f"a = Transpose(t)  y = MatMul({order})" for order in ("t, a", "a, t")))],
    "attention": [
        fusion("s = MatMul(q, k)  a = Softmax(s)", "y = MatMul(a, v)", may_be_output=True),
        fusion("a = MatMul(q, k)", "b = Softmax(a)  y = MatMul(b, v)"),
    ],
    "scalars": [near("y = Div(x, step)", "y = Div(x, three)", "y = Mul(x, inf)")],
    "casts": [near(*(f"a = Cast<to = 1>({x})  y = MatMul(a, w)" for x in ("half", "x8")))],
    "wide-halves": [near("a = Mul(half, half)  y = Add(a, a)", "a = Mul(half, half)  y = Concat<axis = 0>(a, a)")],
    "half-tables": [
        near(
            f"a = Neg(halves)  {NEGATIONS}",
            f"a = Neg(half)  {NEGATIONS}",
            "a = Neg(halves)  y = Neg(a)",
            f"turned = Transpose(halves)  a = Add(halves, turned)  {NEGATIONS}",
        )
    ],
    "chains": [fusion("a = Tanh(x)", "y = Exp(a)")],
    "epilogues": [fusion("a = MatMul(x, w)", "y = Tanh(a)")],
    "recurrences": [
        near(
            *(
                f'a = LSTM<hidden_size = 8, direction = "{direction}">(q, cells, cells)  b = Squeeze(a)  '
                f"i = Constant<value_int = {time}>()  y = Gather(b, i)"
                for direction, time in (("forward", -1), ("forward", 0), ("reverse", -1))
            )
        )
    ],
}


def changes(cases, rng, name, graph):
    # That pass would move a node into the arm that reads it, where fusing it is right.
    cases.flags = [] if name == "branches" else ["--disable-pass", "branches"]
    operands = {key: value for key, value in operands_for(rng).items() if re.search(rf"\b{key}\b", graph.text)}
    steps_of(cases, graph.text, operands, graph.outputs.split(), atol=1e-4, note=graph.text)
    dumps = sorted((cases.folder / "passes").iterdir())
    (at,) = (at for at, path in enumerate(dumps) if path.stem[3:] == name)
    return dumps[at].read_text() != dumps[at - 1].read_text()


@pytest.mark.parametrize("name", PASSES)
def test_a_pass_fires(cases, rng, name):
    for graph, _ in PASSES[name]:
        assert changes(cases, rng, name, graph), graph


@pytest.mark.parametrize("name", PASSES)
def test_a_pass_holds_back(cases, rng, name):
    for _, misses in PASSES[name]:
        for graph in misses:
            assert not changes(cases, rng, name, graph), graph


def test_every_pass_is_listed():
    refusal = mote("inspect", "absent.onnx", "--disable-pass", "?").stderr
    assert set(re.search("one of: (.*)", refusal)[1].split(", ")) == set(PASSES)


def test_a_dump_shows_each_node(cases, rng):
    nodes = nodes_of("[fc] a = MatMul(x, w)  y = LeakyRelu<alpha = 0.5>(a)")
    model, feeds = make_model(nodes, {"x": Input(data(rng, [2, 3]), [0]), "w": Const(data(rng, [3, 4]))}, ["y"])
    assert cases.run(model, feeds, "--dump-passes", cases.folder / "passes").returncode == 0
    assert max((cases.folder / "passes").iterdir()).read_text().splitlines() == [
        "block(%0: float32[s0, 3])",
        '  %1: float32[s0, 4] = conv_f32(%0, float32[1, 3, 4] "w") { leaky_relu_f32(r0) 0.5 0 }  # node "fc" (MatMul)',
        "  return %1",
    ]
