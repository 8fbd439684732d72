"""Attention is one kernel however an exporter spells it, and near misses keep their own meaning."""

import re

import numpy as np
import pytest
from graph_text import number, steps_of
from harness import Const, Input, data, ints

BATCH, GROUPS, HEADS, SIZE = 2, 2, 6, 8
SIZES = """b = Shape<end = 1>(x)  t = Shape<start = 1, end = 2>(x)  bh = Mul(b, heads)
    split = Concat<axis = 0>(b, t, heads, size)  q0 = Reshape(x, split)  q = Transpose<perm = [0, 2, 1, 3]>(q0)"""
JOIN = "j = Transpose<perm = [0, 2, 1, 3]>(o)  y = Reshape(j, joined)"
CACHE = "k = Concat<axis = 2>(past_k, new_k)  v = Concat<axis = 2>(past_v, new_v)"
KEYS = "kt = Transpose<perm = [0, 1, 3, 2]>(k)"
PLAIN = "s = MatMul(q, kt)  u = Mul(s, scale)  m = Add(u, mask)  p = Softmax(m)  o = MatMul(p, v)"
# As BART and Whisper are exported: heads join the batch for the products, and leave it for the mask and the output.
FOLDED = """flat = Concat<axis = 0>(bh, minus, size)  q3 = Reshape(q, flat)  k3 = Reshape(k, flat)
    v3 = Reshape(v, flat)
    l = Shape<start = 1, end = 2>(k3)  wide = Concat<axis = 0>(b, heads, t, l)  narrow = Concat<axis = 0>(bh, t, l)
    kt = Transpose<perm = [0, 2, 1]>(k3)  s = MatMul(q3, kt)  s4 = Reshape(s, wide)  m = Add(s4, mask)
    m3 = Reshape(m, narrow)  p3 = Softmax(m3)  p = Reshape(p3, wide)  p5 = Reshape(p, narrow)  o3 = MatMul(p5, v3)
    out = Concat<axis = 0>(b, heads, t, size)  o = Reshape(o3, out)"""


def repeated(x):
    """repeat_kv, with the Where that PyTorch puts in front of an Expand."""
    return f"""{x}0 = Concat<axis = 2>(past_{x}, new_{x})  {x}1 = Unsqueeze({x}0, two)
        {x}b = Shape<end = 1>({x}0)  {x}l = Shape<start = 2, end = 3>({x}0)
        {x}s = Concat<axis = 0>({x}b, two, three, {x}l, size)  {x}e = Equal({x}s, minus)  {x}w = Where({x}e, one, {x}s)
        {x}2 = Expand({x}1, {x}w)  {x}r = Concat<axis = 0>({x}b, heads, {x}l, size)  {x} = Reshape({x}2, {x}r)"""


SHARED = f"{repeated('k')}  {repeated('v')}"
SPELLINGS = {
    "cache": f"{CACHE} {KEYS} {PLAIN}",
    "folded heads": f"{CACHE} {FOLDED}",
    "shared keys": f"{SHARED} {KEYS} {PLAIN}",
    "shared keys, folded heads": f"{SHARED} {FOLDED}",
    "scaled operands and repaired rows": f"""{SHARED} {KEYS}  a = Mul(q, scale)  c = Mul(kt, scale)  s = MatMul(a, c)
        m = Add(s, blinding)  r = Softmax(m)  n = IsNaN(r)  p = Where(n, zero, r)  o = MatMul(p, v)""",
    "a bias for each head": f"""{SHARED} {KEYS}  s = MatMul(q, kt)  u = Add(bias, s)  m = Add(u, mask)  p = Softmax(m)
        o = MatMul(p, v)""",
    "einsum": f"""{CACHE}  s = Einsum<equation = "bhqd,bhkd->bhqk">(q, k)  u = Mul(s, scale)  m = Add(u, mask)
        p = Softmax(m)  o = Einsum<equation = "bhqk,bhkd->bhqd">(p, v)""",
    "a mask expanded like the scores": f"""{CACHE} {KEYS}  s = MatMul(q, kt)  l = Shape(s)  hidden = Less(mask, zero)
        all = Expand(hidden, l)  m = Where(all, low, s)  p = Softmax(m)  o = MatMul(p, v)""",
    "a mask cut to the scores": f"""{CACHE} {KEYS}  s = MatMul(q, kt)  l = Shape<start = 3>(s)
        cut = Slice(allowed, none, l, minus)  m = Where(cut, s, low)  p = Softmax(m)  o = MatMul(p, v)""",
}


def operands_of(rng, text, tokens, is_dynamic):
    heads, keys = GROUPS if "Unsqueeze" in text else HEADS, 5 + tokens

    def given(shape, *dynamic):
        return Input(data(rng, shape), dynamic if is_dynamic else ())

    blinding = np.zeros([BATCH, 1, tokens, keys], np.float32)
    blinding[0, 0, 0] = -np.inf
    sizes = {"heads": HEADS, "size": SIZE, "minus": -1, "none": 0, "one": 1, "two": 2, "three": 3}
    operands = {
        "x": given([BATCH, tokens, HEADS * SIZE], 0, 1),
        **{f"past_{x}": given([BATCH, heads, 5, SIZE], 0, 2) for x in "kv"},
        **{f"new_{x}": given([BATCH, heads, tokens, SIZE], 0, 2) for x in "kv"},
        "mask": given([BATCH, 1, tokens, keys], 0, 2, 3),
        "bias": given([1, HEADS, tokens, keys], 2, 3),
        "blinding": Input(blinding),
        "allowed": Input(rng.random([1, 20]) < 0.7),
        "flag": Input(np.array(True)),
        "joined": Const(ints(0, 0, HEADS * SIZE)),
        **{name: Const(ints(value)) for name, value in sizes.items()},
        **{name: number(value) for name, value in {"scale": 0.4, "zero": 0, "low": -1e9}.items()},
    }
    return {name: operand for name, operand in operands.items() if re.search(rf"[(,] ?{name}\b", text)}


@pytest.mark.parametrize("outputs", ["y", "y p"])
@pytest.mark.parametrize("name", SPELLINGS)
def test_one_kernel_and_no_copies(cases, rng, name, outputs):
    text = f"{SIZES} {SPELLINGS[name]} {JOIN}"
    for tokens, is_dynamic in [(3, False), (1, True), (4, True)]:
        steps = steps_of(cases, text, operands_of(rng, text, tokens, is_dynamic), outputs.split())
        assert steps.count("attention") == 1 and not {"matmul", "softmax", "expand"} & set(steps), steps
        assert steps.count("transpose") <= (outputs != "y"), steps


@pytest.mark.parametrize("outputs", ["y", "y p"])
def test_inside_a_branch(cases, rng, outputs):
    body = re.sub(r"\b([yp])\b", r"\1_inside", f"{SIZES} {SPELLINGS['folded heads']} {JOIN}")
    text = f"""y, p = If(flag) <then_branch = a () => (y_inside, p_inside) {{ {body} }},
                                else_branch = b () => (y_other, p_other) {{ y_other = Neg(x)  p_other = Neg(mask) }}>"""
    steps = steps_of(cases, text, operands_of(rng, text, 3, True), outputs.split())
    assert steps.count("attention") == 1 and not {"matmul", "softmax"} & set(steps), steps


NEAR_MISSES = {
    "rows regrouped": (FOLDED.replace("(bh, t, l)", "(bh, l, t)").replace("Reshape(p, narrow)", "Reshape(p, back)"), 0),
    "keys tiled, not repeated": (f"{KEYS} {PLAIN}", 1),
    "weights read again": (
        f"{KEYS} {PLAIN.replace('o = MatMul(p, v)', 'r = MatMul(p, v)  e = ReduceMax(p)  o = Add(r, e)')}",
        0,
    ),
}


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_near_misses_keep_their_meaning(cases, rng, name):
    middle, fused = NEAR_MISSES[name]
    caches = SHARED.replace(", two)", ", one)").replace("two, three", "three, two") if "tiled" in name else CACHE
    for is_dynamic in (False, True):
        text = f"{SIZES} {caches} {middle.replace('p5 =', 'back = Concat<axis = 0>(bh, t, l)  p5 =')} {JOIN}"
        assert steps_of(cases, text, operands_of(rng, text, 3, is_dynamic)).count("attention") == fused
