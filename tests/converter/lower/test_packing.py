"""Pack, Unpack and DequantizePacked."""

import numpy as np
import pytest
from harness import Const, Input, given, make_model, pick, random_shape, reference
from onnx import TensorProto, helper
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS


def test_pack_and_unpack(cases, rng):
    for _ in range(60):
        bits = int(rng.integers(1, 9))
        radix, size = pick(rng, (3, 5), (3, 39), (2, 62), (5, 3), (255, 7), (256, 1), (6, 1))
        grouping = pick(rng, {"bits": bits}, {"radix": radix, "group_size": size})
        shape = random_shape(rng, (1, 3), empty=0.1)
        codes = rng.integers(0, grouping.get("radix", 2**bits), shape, np.uint8)
        axis = int(rng.integers(-len(shape), len(shape)))
        attributes = grouping | {"axis": axis, "output_type": pick(rng, TensorProto.UINT8, TensorProto.UINT32)}
        node = helper.make_node("Pack", ["x"], ["y"], **attributes)
        [words] = reference(*make_model([node], {"x": Input(codes)}, ["y"], 29))
        cases.node("Pack", [codes], attributes, opset=29, oracle=given(words), exact=True)
        count = np.array(shape[axis])
        cases.node("Unpack", [words, count], grouping | {"axis": axis}, opset=29, oracle=given(codes), exact=True)


def test_refusals(cases):
    words = Input(np.zeros(3, np.uint8))
    cases.fails("either bits, or radix and group_size", "Pack", [words], {"bits": 2, "radix": 3}, 29)
    cases.fails("40 digits in base 3 do not fit", "Pack", [words], {"radix": 3, "group_size": 40}, 29)
    cases.fails("the number of words that count needs", "Unpack", [words, Input(np.array(9))], {"bits": 3}, 29)
    cases.fails("must have 18 bytes", "DequantizePacked", [words], {"format": "gguf:q4_0", "shape": [32]}, 29)
    cases.fails("a multiple of 32", "DequantizePacked", [words], {"format": "gguf:q4_0", "shape": [32, 1]}, 29)
    cases.fails('"gguf:Q4_0" is not', "DequantizePacked", [words], {"format": "gguf:Q4_0", "shape": [32]}, 29)


@pytest.mark.parametrize("name", GGUF_FORMATS)
def test_every_gguf_format_on_random_bytes(cases, rng, name):
    elements, size = GGUF_BLOCK_SIZES[GGUF_FORMATS[name]]
    for form in Const, Input:
        blocks = form(rng.integers(0, 256, 64 * size, np.uint8))
        attributes = {"format": name, "shape": [32, 2 * elements], "output_dtype": pick(rng, 1, 1, 10, 11, 16)}
        cases.node("DequantizePacked", [blocks], attributes, opset=29, oracle=reference, exact=True)
