"""The masks, caches and positions of the attention operators in com.microsoft, against onnxruntime."""

import numpy as np
import onnxruntime
import pytest
from contrib_support import MS, int32s, maybe, sizes, tokens, where_defined
from harness import Const, Input, data, make_model, pick, runtime
from onnx import TensorProto, helper

GQA = MS + "GroupQueryAttention"
HEADS = {"num_heads": 4, "kv_num_heads": 2}
SIZE = 16


def with_typed_scores(model, feeds):
    """onnxruntime cannot infer the type of the fourth output."""
    typed = type(model).FromString(model.SerializeToString())
    typed.graph.output[3].CopyFrom(helper.make_tensor_value_info("y3", TensorProto.FLOAT, None))
    return runtime(typed, feeds)


def test_masks_and_scores_of_multi_head_attention(cases, rng):
    for _ in range(20):
        batch, queries, keys, heads = sizes(rng, 4, 4)
        ends = rng.integers(1, keys + 1, batch)
        mask = pick(rng, ends, np.concatenate([ends, np.arange(batch + 1) * queries, np.arange(batch + 1) * keys]))
        operands = [tokens(rng, [batch, length, heads * 3]) for length in (queries, keys, keys)]
        attributes = {"num_heads": heads, "unidirectional": pick(rng, 0, 1)}
        operands += [None, mask.astype(np.int32)]
        cases.node(MS + "MultiHeadAttention", operands, attributes, outputs=4, oracle=with_typed_scores)


@pytest.mark.parametrize("hidden", [-np.inf, float(np.finfo(np.float32).min)])
def test_a_query_that_sees_only_padding(cases, rng, hidden):
    operands = [*(data(rng, [1, 3, 4]) for _ in range(3)), None, int32s([0, 1, 1])]
    cases.node(MS + "MultiHeadAttention", operands, {"num_heads": 2, "unidirectional": 1, "mask_filter_value": hidden})


def test_attention_ignores_a_mask_of_one_column(cases, rng):
    operands = [data(rng, [2, 3, 8]), Const(data(rng, [8, 24])), Const(data(rng, [24])), np.zeros([1, 1], np.int32)]
    cases.node(MS + "Attention", operands, {"num_heads": 2}, atol=1e-4)


def test_past_in_a_shared_buffer(cases, rng):
    for _ in range(20):
        batch, beams, heads, used = sizes(rng, 4, 3)
        rows, room = batch * beams, 6
        length = pick(rng, 1, 1, 2)
        fresh = [tokens(rng, [rows, length, heads * 4], [0]) for _ in range(3)]
        past = [tokens(rng, [rows, heads, room, 4], [0]) for _ in range(2)]
        bias = maybe(rng, data(rng, [heads * 12]))
        sources = maybe(rng, rng.integers(0, beams, [batch, beams, room], np.int32))
        checks = {"outputs": 4, "oracle": with_typed_scores}
        operands = [*fresh, bias, None, None, *past, int32s(used), sources]
        cases.node(MS + "MultiHeadAttention", operands, {"num_heads": heads}, **checks)
        if length == 1:
            mask = maybe(rng, (np.arange(used + 1) >= rng.integers(0, 2, [rows, 1])).astype(np.int32))
            width = None if sources is None else int32s(beams)
            # With beams, onnxruntime does not read each row's own bias.
            operands = [
                *fresh,
                mask,
                maybe(rng, data(rng, [rows if sources is None else 1, heads, 1, used + 1])),
                *past,
                int32s(used),
            ]
            attributes = {"num_heads": heads, "past_present_share_buffer": 1, "output_qk": 1}
            cases.node(MS + "DecoderMaskedMultiHeadAttention", [*operands, width, sources, bias], attributes, **checks)


def test_decoder_masked_cross_attention(cases, rng):
    operands = [data(rng, [2, 1, 8]), data(rng, [2, 2, 5, 4]), data(rng, [2, 2, 5, 4]), *[None] * 7, data(rng, [24])]
    cases.node(MS + "DecoderMaskedMultiHeadAttention", operands, {"num_heads": 2})


def grouped(rng, length, room, ends, total, fresh=None):
    """The first nine operands of GroupQueryAttention."""
    batch, fresh = len(ends), length if fresh is None else fresh
    operands = [tokens(rng, [batch, count, heads * SIZE]) for count, heads in ((length, 4), (fresh, 2), (fresh, 2))]
    operands += [tokens(rng, [batch, 2, room, SIZE], (0, 2)) for _ in range(2)]
    return [*operands, int32s(*ends) - 1, np.int32(total), *(Const(data(rng, [24, SIZE // 2])) for _ in range(2))]


def before(ends, length):
    return np.arange(length)[:, None] < np.reshape(ends, [-1, 1, 1, 1])


@pytest.mark.parametrize("fresh", [None, 0])
def test_grouped_positions_padding_and_shared_caches(cases, rng, fresh):
    stages = (4, 4, [4, 1], 4), (1, 5, [5, 3], 5), (2, 6, [5], 5), (3, 3, [3], 3)
    for length, room, ends, total in stages * 5:
        positions = maybe(rng, rng.integers(0, 12, [len(ends), length]))
        attributes = {**HEADS, "do_rotary": 1, "local_window_size": maybe(rng, 2)}
        operands = [*grouped(rng, length, room, ends, total, fresh), positions]
        cases.node(GQA, operands, attributes, outputs=3, atol=1e-4)


def test_grouped_scores(cases, rng):
    for length, room, ends, total in ((3, 0, [3], 3), (1, 6, [5, 3], 5), (2, 3, [5], 5)) * 4:
        operands = [*grouped(rng, length, room, ends, total)[:7], None, None, None]
        operands += [maybe(rng, data(rng, [len(ends), 4, length, total])), maybe(rng, data(rng, [4]))]
        attributes = {"qk_output": pick(rng, 1, 2), "softcap": maybe(rng, 2.0), "local_window_size": maybe(rng, 2)}
        cases.node(GQA, operands, {**HEADS, **attributes}, outputs=4, atol=1e-4)


def test_grouped_chunks_padded_on_the_right(cases, rng):
    """The padded queries' results are unspecified, so a product with a mask clears them."""
    for _ in range(8):
        counts = rng.integers(0, 4, 2)
        ends = counts + rng.integers(1, 4, 2)
        operands = [*grouped(rng, 3, 8, ends, 8), maybe(rng, rng.integers(0, 12, [2, 3])), *[None] * 6, int32s(*counts)]
        forms = {
            f"x{i}": x if isinstance(x, Const | Input) else Input(x) for i, x in enumerate(operands) if x is not None
        }
        names = [f"x{i}" if f"x{i}" in forms else "" for i in range(len(operands))]
        nodes = [
            helper.make_node("GroupQueryAttention", names, ["y", "k", "v"], domain=MS[:-1], do_rotary=1, **HEADS),
            helper.make_node("Where", ["live", "y", "zero"], ["kept"]),
        ]
        forms |= {"live": Const(before(counts, 3)[:, 0]), "zero": Const(np.float32(0))}
        oracle = where_defined(True, before(ends, 8), before(ends, 8))
        cases.add(*make_model(nodes, forms, ["kept", "k", "v"]), oracle=oracle, atol=1e-4)


def test_grouped_sliding_window_cache(cases, rng):
    for _ in range(25):
        window, length = pick(rng, 1, 3), pick(rng, 1, 1, 2, 7)
        room = window + pick(rng, 0, 2)
        ends = length + rng.integers(0, 9, 2 if length == 1 else 1)
        batch = room - window + 1
        resident = ends - batch * -(-np.maximum(ends - room, 0) // batch)
        operands = grouped(rng, length, room, ends, ends.max())
        operands += [None, maybe(rng, data(rng, [1, pick(rng, 1, 4), length, ends.max()]))]
        attributes = {**HEADS, "do_rotary": 1, "sliding_window_cache": 1, "local_window_size": window}
        oracle = where_defined(True, before(resident, room), before(resident, room))
        cases.node(GQA, operands, attributes, outputs=3, oracle=oracle, atol=1e-4)


@pytest.mark.parametrize(("bits", "dtype"), [(8, np.int8), (4, np.uint8)])
def test_grouped_quantized_cache(cases, rng, bits, dtype):
    for length, room, ends in ((3, 0, [3]), (1, 4, [5, 5]), (2, 3, [5])) * 2:
        kind = pick(rng, "PER_TENSOR", "PER_CHANNEL")
        operands = grouped(rng, length, room, ends, ends[0])
        operands[3:5] = [rng.integers(0, 256, [len(ends), 2, room, SIZE * bits // 8]).astype(dtype) for _ in range(2)]
        shape = [1] if kind == "PER_TENSOR" else [1, 2, 1, SIZE]
        operands += [None] * 3 + [(rng.uniform(2, 6, shape) / 2**bits).astype(np.float32) for _ in range(2)]
        attributes = {**HEADS, "do_rotary": 1, "k_quant_type": kind, "v_quant_type": kind, "kv_cache_bit_width": bits}
        cases.node(GQA, operands, attributes, outputs=3, atol=1e-4)


def in_shared_buffers(model, feeds):
    """onnxruntime runs SparseAttention only when each present cache is its past one."""
    session = onnxruntime.InferenceSession(model.SerializeToString())
    binding = session.io_binding()
    values = {name: onnxruntime.OrtValue.ortvalue_from_numpy(array.copy()) for name, array in feeds.items()}
    for name, value in values.items():
        binding.bind_ortvalue_input(name, value)
    binding.bind_output("y0")
    binding.bind_ortvalue_output("y1", values["x3"])
    binding.bind_ortvalue_output("y2", values["x4"])
    session.run_with_iobinding(binding)
    return binding.copy_outputs_to_cpu()


def test_sparse_attention(cases, rng):
    """onnxruntime's result for a row changes when a longer one joins the batch, so these are equally long."""
    for length, ends in ((40, [40, 40]), (1, [35, 35]), (1, [64])) * 2:
        layouts = np.tril(rng.random([2, 4, 4]) < 0.5) | np.eye(4, dtype=bool)
        bounds = np.pad(layouts.sum(2).cumsum(1), [(0, 0), (1, 0)]).astype(np.int32)
        columns = np.full([2, bounds.max()], -1, np.int32)
        for layout, row in zip(layouts, columns, strict=True):
            row[: layout.sum()] = np.nonzero(layout)[1]
        operands = [*grouped(rng, length, 64, ends, 0)[:5], bounds, columns, int32s(max(ends)), int32s(*ends)]
        operands += [Const(data(rng, [64, SIZE // 2])) for _ in range(2)]
        attributes = {**HEADS, "sparse_block_size": 16, "do_rotary": pick(rng, 0, 1)}
        cases.node(MS + "SparseAttention", operands, attributes, outputs=3, oracle=in_shared_buffers, atol=1e-4)


def test_multimodal_rotary_embedding(cases, rng):
    for _ in range(15):
        batch, length, heads = sizes(rng, 3, 3)
        x = pick(rng, tokens(rng, [batch, length, heads * 16]), tokens(rng, [batch, heads, length, 16], (0, 2)))
        sections = pick(rng, [4, 2, 2], [2, 3, 3], [1, 0, 3], [2, 1, 1])
        caches = [Const(data(rng, [9, sum(sections)])) for _ in range(2)]
        attributes = {"mrope_section": sections, "mrope_layout": pick(rng, 0, 1), "interleaved": pick(rng, 0, 1)}
        attributes |= {"num_heads": heads, "rotary_embedding_dim": 2 * sum(sections), "scale": maybe(rng, 1.5)}
        cases.node(MS + "MRotaryEmbedding", [x, rng.integers(0, 9, [3, batch, length]), *caches], attributes)
