"""One query for each head, against a cache that several heads share."""

import pytest
from graph_text import number, steps_of
from harness import Input, data, pick

TEXT = """
    k = Transpose<perm = [{keys}]>(keys)  v = Transpose<perm = [{values}]>(values)
    s = MatMul(q, k)  m = Where(seen, s, low)  b = Add(m, bias)  p = Softmax(b)  y = MatMul(p, v)
"""


@pytest.mark.parametrize("tokens_first", [False, True])
@pytest.mark.parametrize("group", [1, 3, 7, 12])
def test_shared_heads(cases, rng, group, tokens_first):
    for tokens, size in (1, 64), (77, 40), (300, 64):
        shape = [tokens, 2, 1, size] if tokens_first else [2, 1, tokens, size]
        text = (
            TEXT.format(keys="1, 2, 3, 0", values="1, 2, 0, 3")
            if tokens_first
            else TEXT.format(keys="0, 1, 3, 2", values="0, 1, 2, 3")
        )
        masks = [pick(rng, [1, tokens], [group, 1, tokens], [2, 1, 1, tokens], [2, group, 1, tokens]) for _ in range(2)]
        operands = {
            "q": Input(data(rng, [2, group, 1, size]) / 8),
            "keys": Input(data(rng, shape)),
            "values": Input(data(rng, shape)),
            "seen": Input(rng.random(masks[0]) < 0.8),
            "bias": Input(data(rng, masks[1])),
            "low": number(-30),
        }
        assert steps_of(cases, text, operands, atol=1e-4) == ["attention"]
