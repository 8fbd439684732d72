""".ort files, as onnxruntime's own converter writes them."""

import shutil

import numpy as np
import onnx
import pytest
from harness import ROOT, mote
from node_tests import node_tests
from onnxruntime.tools.convert_onnx_models_to_ort import OptimizationStyle, convert_onnx_models_to_ort

# Subgraphs, sequences, strings, and attributes of each kind.
NODE_CASES = ["if", "loop11", "scan9_sum", "sequence_insert_at_back", "ai_onnx_ml_label_encoder_string_int"]
NODE_CASES += [
    "constantofshape_float_ones",
    "tfidfvectorizer_tf_only_bigrams_skip0",
    "lstm_with_peepholes",
    "leakyrelu",
]


def as_ort(source, folder, style=OptimizationStyle.Fixed):
    """Copies a case, with model.ort in place of its model.onnx."""
    shutil.copytree(source, folder)
    model = onnx.load(folder / "model.onnx")
    model.ir_version = min(model.ir_version, 10)
    onnx.save(model, folder / "model.onnx")
    convert_onnx_models_to_ort(folder / "model.onnx", optimization_styles=[style])
    (folder / "model.onnx").unlink()
    return next(folder.glob("*.ort")).rename(folder / "model.ort")


@pytest.mark.parametrize("style", OptimizationStyle)
def test_models_give_their_expected_outputs(tmp_path, style):
    sources = [ROOT / "examples/model", *(node_tests() / f"test_{name}" for name in NODE_CASES)]
    for source in sources:
        as_ort(source, tmp_path / source.name, style)
    result = mote("verify", tmp_path)
    assert result.stdout.splitlines()[-1] == f"{len(sources)} passed, 0 failed", result.stdout + result.stderr


def test_damage_is_refused_or_harmless(tmp_path, rng):
    path = as_ort(node_tests() / "test_loop11", tmp_path / "case")
    whole = path.read_bytes()

    def convert(content):
        path.write_bytes(content)
        return mote("convert", path, "-o", tmp_path / "m.mote")

    assert "cut off" in convert(whole[: len(whole) // 2]).stderr
    assert "format version 7" in convert(whole.replace(b"\1\0\0\0006\0", b"\1\0\0\0007\0")).stderr
    for _ in range(60):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[rng.integers(8, len(whole), 2)] = rng.integers(0, 256, 2)
        assert convert(damaged.tobytes()).returncode in (0, 1)
