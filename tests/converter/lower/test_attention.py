"""Attention and its relatives, and the fused normalisations of com.microsoft."""

import numpy as np
import pytest
from contrib_support import MS, maybe, sizes, tokens
from harness import Const, Input, data, pick, reference, runtime


def test_attention(cases, rng):
    for _ in range(40):
        batch, queries, keys, size, value_size = sizes(rng, 5)
        shared, group = sizes(rng, 2, 3)
        past = pick(rng, None, 0, 3)
        operands = [data(rng, [batch, shared * group, queries, size])]
        operands += [data(rng, [batch, shared, keys, last]) for last in (size, value_size)]
        leading = pick(rng, [], [shared * group], [batch, 1], [1, shared * group])
        operands.append(maybe(rng, data(rng, [*leading, queries, keys + (past or 0)])))
        if past is not None:
            operands += [data(rng, [batch, shared, past, last]) for last in (size, value_size)]
        attributes = {"is_causal": pick(rng, 0, 1), "scale": maybe(rng, 0.3), "softcap": pick(rng, None, None, 2.0)}
        cases.node("Attention", operands, attributes, outputs=1 if past is None else 3, opset=24, oracle=reference)


def test_attention_windows_lengths_and_blind_queries(cases, rng):
    for _ in range(60):
        batch, heads, queries, keys, size = sizes(rng, 5)
        past = pick(rng, 0, 0, 2)
        operands = [data(rng, [batch, heads, length, size]) for length in (queries, keys, keys)]
        allowed = rng.random([*pick(rng, [], [batch, heads]), queries, keys + past]) < 0.4
        operands.append(pick(rng, None, allowed, np.where(allowed, data(rng, allowed.shape), -np.inf)))
        lengths = maybe(rng, rng.integers(0, keys + 1, batch))
        operands += [data(rng, [batch, heads, past, size]) for _ in "kv"] if past else [None, None, lengths]
        attributes = {side: pick(rng, None, -1, 0, 2) for side in ("left_window_size", "right_window_size")}
        attributes |= {"is_causal": pick(rng, 0, 1), "qk_matmul_output_mode": pick(rng, 2, 3)}
        cases.node("Attention", operands, attributes, outputs=pick(rng, 1, 4), opset=25, oracle=reference)


def test_attention_shows_scores_before_the_soft_cap(cases, rng):
    q, k, v = (data(rng, [1, 2, 3, 4]) for _ in "qkv")

    def oracle(model, feeds):
        return [*reference(model, feeds)[:3], q @ k.swapaxes(2, 3) / 2]

    cases.node("Attention", [q, k, v], {"softcap": 0.5}, outputs=4, opset=25, oracle=oracle)


def test_attention_refuses_heads_that_do_not_divide(cases, rng):
    q, kv = Input(data(rng, [1, 3, 2, 4])), Input(data(rng, [1, 2, 2, 4]))
    cases.fails("3 query heads cannot share 2", "Attention", [q, kv, kv], opset=23)


def test_linear_attention_and_causal_conv_with_dynamic_lengths(cases, rng):
    for _ in range(6):
        batch, length, heads, size = sizes(rng, 4, 3)
        operands = [tokens(rng, [batch, length, heads * size * group]) for group in (2, 1, 1)]
        operands += [None, tokens(rng, [batch, length, heads]), tokens(rng, [batch, length, 1])]
        attributes = {"q_num_heads": 2 * heads, "kv_num_heads": heads}
        cases.node("LinearAttention", operands, attributes, outputs=2, opset=27, oracle=reference, rtol=1e-3)
        operands = [tokens(rng, [batch, heads, length], (0, 2)), Const(data(rng, [heads, 1, size]))]
        cases.node("CausalConvWithState", operands, outputs=2, opset=27, oracle=reference)


@pytest.mark.parametrize("length", [0, 1, 4])
def test_value_heads_and_dilation(cases, rng, length):
    operands = [Input(data(rng, [2, length, width]), [0, 1]) for width in (6, 6, 8)]
    attributes = {"q_num_heads": 2, "kv_num_heads": 2, "v_num_heads": 4, "update_rule": "linear"}
    cases.node("LinearAttention", operands, attributes, outputs=3, opset=29, oracle=reference)
    operands = [Input(data(rng, [2, 3, length]), [0, 2]), Const(data(rng, [3, 1, 3])), None, data(rng, [2, 3, 4])]
    cases.node("CausalConvWithState", operands, {"dilation": 2}, outputs=2, opset=29, oracle=reference)


def padding(rng, batch, queries, keys, forms):
    """One of the ways to spell a mask. Every query keeps the first key."""
    ends = rng.integers(1, keys + 1, batch)
    full = (rng.random([batch, queries, keys]) < 0.7) | (np.arange(keys) == 0)
    masks = {"ends": ends, "bounds": np.concatenate([ends, ends // 2]), "keys": full[:, 0], "full": full}
    form = pick(rng, None, *forms)
    return None if form is None else masks[form].astype(np.int32)


def test_projected_attention(cases, rng):
    for _ in range(30):
        batch, length, heads, size, width = sizes(rng, 5)
        past = pick(rng, 0, 2)
        causal = pick(rng, 0, 1)
        hidden = [heads * size] * 2 + [heads * (size if past else pick(rng, size, 3))]
        operands = [
            tokens(rng, [batch, length, width]),
            Const(data(rng, [width, sum(hidden)])),
            Const(data(rng, [sum(hidden)])),
            padding(rng, batch, length, length + past, ["ends", "keys", "full"] + ([] if causal else ["bounds"])),
            data(rng, [2, batch, heads, past, size]) if past else None,
            None if past else maybe(rng, data(rng, [batch, heads, length, length])),
        ]
        attributes = {
            "num_heads": heads,
            "unidirectional": causal,
            "qkv_hidden_sizes": hidden,
            "scale": maybe(rng, 0.2),
        }
        cases.node(MS + "Attention", operands, attributes, outputs=2 if past else 1, atol=1e-4)


def test_multi_head_attention(cases, rng):
    for _ in range(40):
        batch, queries, heads, size = sizes(rng, 4)
        kind = pick(rng, "self", "past", "cross", "cached")
        keys = queries if kind in ("self", "past") else queries + 2
        past = 3 if kind == "past" else 0
        shape = [batch, heads, keys, size] if kind == "cached" else [batch, keys, heads * size]
        operands = [tokens(rng, [batch, queries, heads * size]), tokens(rng, shape), tokens(rng, shape)]
        operands += [
            maybe(rng, data(rng, [3 * heads * size])),
            padding(rng, batch, queries, keys + past, ["ends", "keys", "full"]),
            maybe(rng, data(rng, [pick(rng, 1, batch), pick(rng, 1, heads), queries, keys + past])),
        ]
        operands += [tokens(rng, [batch, heads, past, size], (0, 2)) for _ in range(2 if past else 0)]
        attributes = {"num_heads": heads, "unidirectional": pick(rng, 0, 1) if keys == queries else 0}
        cases.node(MS + "MultiHeadAttention", operands, attributes, outputs=3 if past else 1)


@pytest.mark.parametrize("stage", ["prompt", "next token", "more tokens", "roomy cache"])
def test_group_query_attention(cases, rng, stage):
    for _ in range(15):
        shared, group = sizes(rng, 2, 3)
        heads, size = shared * group, 32
        batch = 1 if stage == "more tokens" else pick(rng, 1, 2)
        length = 3 if stage in ("prompt", "more tokens") else 1
        past = 0 if stage == "prompt" else 4
        total = past + length
        ends = [total, total - 1 if length == 1 else total][:batch]
        widths = pick(rng, [heads, shared, shared], [heads + 2 * shared, None, None])
        operands = [width and tokens(rng, [batch, length, width * size]) for width in widths]
        room = 9 if stage == "roomy cache" else past
        operands += [tokens(rng, [batch, shared, room, size], (0, 2)) for _ in range(2)]
        operands += [np.array(ends, np.int32) - 1, np.array(total, np.int32)]
        pairs = pick(rng, 0, 8, 16)
        operands += [Const(data(rng, [12, pairs])) if pairs else None for _ in range(2)]
        operands += [None, maybe(rng, data(rng, [batch, 1, length, total])), maybe(rng, data(rng, [heads]))]
        attributes = {
            "num_heads": heads,
            "kv_num_heads": shared,
            "do_rotary": int(pairs > 0),
            "rotary_interleaved": pick(rng, 0, 1),
            "local_window_size": maybe(rng, 2),
            "softcap": maybe(rng, 3.0),
            "smooth_softmax": maybe(rng, 1),
        }

        def oracle(model, feeds, ends=ends):
            """What lies in the cache beyond a row's end is not defined; mote writes zeros."""
            y, *caches = runtime(model, feeds)
            live = np.arange(caches[0].shape[2])[:, None] < np.reshape(ends, [-1, 1, 1, 1])
            return [y, *(np.where(live, cache, 0) for cache in caches)]

        cases.node(MS + "GroupQueryAttention", operands, attributes, outputs=3, oracle=oracle, atol=1e-4)


def test_fused_rotary_embedding(cases, rng):
    for _ in range(25):
        batch, length, heads = sizes(rng, 3, 3)
        x = pick(rng, tokens(rng, [batch, length, heads * 8]), tokens(rng, [batch, heads, length, 8], (0, 2)))
        positions = pick(rng, rng.integers(0, 9, [batch, length]), np.array([4]))
        turned = pick(rng, 0, 4)
        caches = [Const(data(rng, [9, (turned or 8) // 2])) for _ in range(2)]
        attributes = {"interleaved": pick(rng, 0, 1), "rotary_embedding_dim": turned, "num_heads": turned and heads}
        cases.node(MS + "RotaryEmbedding", [x, positions, *caches], attributes)


def test_fused_normalisations(cases, rng):
    for _ in range(12):
        shape = [*sizes(rng, 2), 7]
        x, skip = data(rng, shape), data(rng, pick(rng, shape, shape[1:]))
        gamma, beta, bias = (data(rng, [7]) for _ in range(3))
        cases.node(MS + "SkipLayerNormalization", [x, skip, gamma, maybe(rng, beta), maybe(rng, bias)], outputs=4)
        cases.node(MS + "SkipSimplifiedLayerNormalization", [x, skip, gamma, maybe(rng, bias)], {"epsilon": 0.1})
        axis = pick(rng, 1, -1)
        cases.node("SimplifiedLayerNormalization", [x, data(rng, shape[axis:])], {"axis": axis}, outputs=2, opset=14)

        ids, segments, positions = (rng.integers(0, 5, shape[:2], np.int32) for _ in range(3))
        words, places, kinds = (Const(data(rng, [5, 7])) for _ in range(3))
        segments, kinds = pick(rng, (segments, kinds), (None, None))
        mask = (np.arange(shape[1]) < rng.integers(1, 5, [shape[0], 1])).astype(np.int32)
        operands = [
            ids,
            segments,
            words,
            places,
            kinds,
            Const(gamma),
            Const(beta),
            maybe(rng, mask),
            maybe(rng, positions),
        ]
        cases.node(MS + "EmbedLayerNormalization", operands, outputs=3)
