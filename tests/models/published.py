"""Models that are published as ONNX files."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from cases import Case, Feeds, write_case
from huggingface_hub import hf_hub_download
from onnx.reference import ReferenceEvaluator
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.optimizer import optimize_model
from tokenizers import Tokenizer

MINILM = "Xenova/all-MiniLM-L6-v2"

SENTENCES = [
    "The ferry leaves the harbour at seven, and reaches the island well before the shops open.",
    "Knead the dough for ten minutes, then let it rise somewhere warm.",
    "Who wrote it?",
]


def minilm_inputs() -> list[Feeds]:
    tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json"))
    tokenizer.enable_truncation(128)
    tokenizer.enable_padding()
    batches = [tokenizer.encode_batch(texts) for texts in ([" ".join(SENTENCES * 4)], SENTENCES)]
    return [
        {
            "input_ids": np.array([row.ids for row in batch], np.int64),
            "attention_mask": np.array([row.attention_mask for row in batch], np.int64),
            "token_type_ids": np.array([row.type_ids for row in batch], np.int64),
        }
        for batch in batches
    ]


def minilm_variants(source: str) -> Iterator[tuple[str, bytes]]:
    """The hub's int8 model, and what onnxruntime's own tools make of the float one."""
    yield "quantized", Path(hf_hub_download(MINILM, "onnx/model_quantized.onnx")).read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        quantize_dynamic(source, path, weight_type=QuantType.QUInt8, per_channel=True)
        yield "uint8", path.read_bytes()
    quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32, is_symmetric=True)
    quantizer.process()
    yield "q4", quantizer.model.model.SerializeToString()
    yield "fp16", convert_float_to_float16(onnx.load(source), keep_io_types=True).SerializeToString()
    yield "fused", optimize_model(source, "bert", num_heads=12, hidden_size=384, opt_level=0).model.SerializeToString()


def minilm(root: Path) -> None:
    data_sets = minilm_inputs()
    source = hf_hub_download(MINILM, "onnx/model.onnx")
    write_case(root / "minilm", Path(source), data_sets)
    for variant, model in minilm_variants(source):
        case = Case(root / f"minilm_{variant}", model)
        for feeds in data_sets:
            case.add(feeds)
        if variant == "fp16":
            # onnxruntime's CPU kernels skip most float16 roundings. onnx.reference makes them all, as mote does.
            largest, relative = case.distance(ReferenceEvaluator(model).run)
            case.finish(float(largest), relative_rms=float(relative))
        elif variant in ("quantized", "uint8"):
            # One activation that rounds to the other integer spreads through all later layers.
            case.finish_by_sensitivity()
        else:
            case.finish()


def piper(root: Path) -> None:
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    config = json.loads(Path(hf_hub_download("rhasspy/piper-voices", f"{voice}.json")).read_text())
    ids = config["phoneme_id_map"]

    def speak(phonemes: str) -> Feeds:
        tokens = [token for phoneme in f"^{phonemes}" for token in ids[phoneme] + ids["_"]] + ids["$"]
        return {
            "input": np.array([tokens], np.int64),
            "input_lengths": np.array([len(tokens)], np.int64),
            # Noise, length, and noise in the durations. Without noise the voice is repeatable.
            "scales": np.array([0, 1, 0], np.float32),
        }

    case = Case(root / "piper", Path(hf_hub_download("rhasspy/piper-voices", voice)))
    for phonemes in ("ðə fˈɛɹi lˈiːvz æt sˈɛvən.", "həlˈoʊ!"):
        case.add(speak(phonemes))
    # The flow and the vocoder magnify float32 rounding some hundreds of times. This is 60 dB below the signal.
    case.finish(atol=1e-3, relative_rms=1e-3)
