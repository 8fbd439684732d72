"""The linear attentions, causal convolutions and n-gram hashes of com.microsoft, against onnxruntime."""

import numpy as np
from contrib_support import MS, int32s, maybe, sizes, tokens, where_defined
from harness import Const, Input, data, pick

RULES = "linear", "gated", "delta", "gated_delta"


def bounds_of(lengths):
    return np.cumsum([0, *lengths]).astype(np.int32)


def test_linear_attention(cases, rng):
    for _ in range(16):
        batch, length, size, value_size = sizes(rng, 4, 4)
        queries, keys, values = pick(rng, (2, 2, 2), (4, 2, 2), (2, 4, 4), (2, 2, 4), (4, 1, 2))
        widths = queries * size, keys * size, values * value_size
        operands = [tokens(rng, [batch, length, width]) for width in widths]
        operands += [maybe(rng, data(rng, [batch, values, size, value_size]))]
        operands += [-abs(data(rng, [batch, length, values * pick(rng, 1, size)]))]
        operands += [data(rng, [batch, length, pick(rng, 1, values)]) / 4]
        attributes = {"q_num_heads": queries, "kv_num_heads": values, "update_rule": pick(rng, *RULES)}
        cases.node(MS + "LinearAttention", operands, attributes, outputs=2, atol=1e-4)


def test_gated_delta_net(cases, rng):
    for _ in range(30):
        batch, keys, group, size, value_size = sizes(rng, 5, 3)
        size, heads, form = size + 1, keys * group, pick(rng, "ragged", "even", "batched")
        lengths = sizes(rng, batch, 4) if form == "ragged" else [3] * batch
        lead = [batch, 3] if form == "batched" else [sum(lengths)]
        operands = [tokens(rng, [*lead, *shape], [0]) for shape in ([keys, size], [keys, size], [heads, value_size])]
        if rng.random() < 0.3:
            operands = [tokens(rng, [*lead, 2 * keys * size + heads * value_size], [0]), None, None]
        rule, gate, capacity = pick(rng, *RULES), pick(rng, "none", "softplus", "sigmoid"), pick(rng, 0, 2)
        gate, decay = gate if "gated" in rule else "none", pick(rng, [heads], [heads, size])
        captures = rng.integers(0, 4, batch, np.int32)
        operands += [
            bounds_of(lengths) if form == "ragged" else None,
            -abs(data(rng, [*lead, *decay])) if "gated" in rule else None,
            data(rng, [*lead, heads]) if "delta" in rule else None,
            data(rng, [batch, heads, value_size, size]),
            *(None if gate == "none" else data(rng, shape) for shape in ([heads], decay)),
            captures if capacity else None,
        ]
        attributes = {"update_rule": rule, "gate_activation": gate, "qk_l2_norm": pick(rng, 0, 1)}
        attributes |= {"beta_activation": pick(rng, "none", "sigmoid"), "state_update_capacity": capacity}
        captured = np.arange(capacity) < np.minimum(captures, lengths)[:, None]
        widths = np.prod(decay) if "gated" in rule else heads, keys * size, heads * value_size
        oracle = where_defined(True, True, np.hstack([captured.repeat(width, 1) for width in widths]))
        cases.node(MS + "GatedDeltaNet", operands, attributes, outputs=3 if capacity else 2, oracle=oracle, atol=1e-3)


def test_causal_convolutions(cases, rng):
    for _ in range(15):
        batch, length, taps, dilation = sizes(rng, 4, 4)
        reach, is_last = (taps - 1) * dilation, pick(rng, 0, 1)
        x, state = (data(rng, [batch, n, 2, 3] if is_last else [batch, 6, n]) for n in (length, reach))
        weights, bias = Const(data(rng, [6, 1, taps])), maybe(rng, data(rng, [6]))
        attributes = {"dilation": dilation, "activation": pick(rng, "none", "silu")}
        operands = [x, weights, bias, maybe(rng, state)]
        cases.node(MS + "CausalConvWithState", operands, {**attributes, "channels_last": is_last}, outputs=2)

        lengths = sizes(rng, batch)
        operands = [data(rng, [sum(lengths), 6]), weights, bounds_of(lengths), bias, data(rng, [batch, 6, reach])]
        operands.append(rng.integers(-1, 5, batch, np.int32))
        cases.node(MS + "VarlenCausalConvWithState", operands, {**attributes, "state_update_capacity": 3}, outputs=3)


def test_packed_sequences_must_cover_the_tokens(cases, rng):
    operands = [data(rng, [4, 2]), Const(data(rng, [2, 1, 2])), Input(int32s(0, 3)), None, data(rng, [1, 2, 1])]
    cases.fails("must ascend from 0 to the number of tokens", MS + "VarlenCausalConvWithState", operands)


def test_ngram_hashes(cases, rng):
    for _ in range(25):
        dtype = pick(rng, np.int32, np.int64)
        batch, length, reach, heads = sizes(rng, 4, 3)
        limit = np.iinfo(dtype).max
        tables = [rng.integers(-limit, limit, reach + 1, dtype), rng.integers(1, 999, reach * heads, dtype)]
        optional = [rng.integers(0, 4, [batch, reach], dtype), rng.integers(0, 99, reach * heads, dtype), dtype(2)]
        optional = [maybe(rng, operand) for operand in optional]
        attributes = {"max_ngram_size": reach + 1, "n_head_per_ngram": heads, "pad_id": 7}
        attributes["reset_on_eos"] = pick(rng, 0, 1)
        ids, segments = rng.integers(0, 4, [batch, length], dtype), rng.integers(0, 2, [batch, length], np.int32)
        operands = [ids, *tables, *optional, maybe(rng, segments)]
        cases.node(MS + "NGramHashMapping", operands, attributes, outputs=2, exact=True)

        lengths = sizes(rng, batch)
        operands = [rng.integers(0, 4, sum(lengths), dtype), *tables, bounds_of(lengths), *optional]
        operands += [
            rng.integers(0, 2, sum(lengths), np.int32),
            maybe(rng, rng.integers(0, 2, [batch, reach], np.int32)),
        ]
        operands += [rng.integers(0, 4, batch, np.int32)]
        attributes["state_update_capacity"] = 2
        cases.node(MS + "VarlenNGramHashMapping", operands, attributes, outputs=4, exact=True)
