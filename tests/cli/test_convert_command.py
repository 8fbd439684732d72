import os
import resource
import shutil
import signal

import numpy as np
import pytest
from cli_support import DEMO, identity, model_of, port, save
from onnx import helper

MODEL = DEMO / "model.onnx"


def test_both_builds_write_the_same_bytes(mote, native, tmp_path):
    printed = mote("convert", MODEL, "-o", "a.mote").stdout
    native("convert", MODEL, "--output=b.mote")
    assert (tmp_path / "a.mote").read_bytes() == (tmp_path / "b.mote").read_bytes()
    assert f"{(tmp_path / 'a.mote').stat().st_size / 1000:.0f} KB" in printed
    assert "memory needed: " in printed and "unknown" not in printed


def test_paths_with_spaces_and_accents(mote, tmp_path):
    (tmp_path / "mes modèles").mkdir()
    shutil.copy(MODEL, tmp_path / "mes modèles/été 1.onnx")
    mote("convert", "mes modèles/été 1.onnx", "-o", "mes modèles/模型 $x.mote")
    assert "probabilities" in mote("inspect", "mes modèles/模型 $x.mote").stdout


def test_files_that_cannot_be_used(mote, tmp_path):
    mote.refuses("convert", "absent.onnx", "-o", "out.mote", saying=["absent.onnx", "No such file"])
    mote.refuses("convert", DEMO, "-o", "out.mote", saying="is a folder")
    mote.refuses("convert", MODEL, "-o", "absent/out.mote", saying=["absent/out.mote", "No such file"])
    mote.refuses("convert", MODEL, "-o", tmp_path, saying="is a folder")
    shutil.copy(MODEL, tmp_path)
    mote.refuses("convert", "model.onnx", "-o", "./model.onnx", saying="overwrite", status=2)


def test_every_unsupported_operator_is_named(mote, tmp_path):
    nodes = [helper.make_node("Toast", ["x"], ["t"], "first"), helper.make_node("Butter", ["t"], ["y"], "second")]
    save(model_of(nodes, [port("x")], [port("y")]), tmp_path / "m.onnx")
    mote.refuses("convert", "m.onnx", "-o", "out.mote", saying=["Toast", "first", "Butter", "second"])


@pytest.mark.parametrize(
    ("words", "saying"),
    [
        ([], "COMMAND"),
        (["frobnicate"], "frobnicate"),
        (["convert"], "IN.onnx is missing"),
        (["convert", "a.onnx"], "-o is missing"),
        (["convert", "a.onnx", "b.mote"], "b.mote"),
        (["convert", "a.onnx", "-o"], "needs a value"),
        (["convert", "a.onnx", "-o", "b", "--fast"], "--fast"),
        (["convert", "a.onnx", "-o", "b", "--weights", "f8"], "f16, bf16, int8 or int4"),
        (["convert", "a.onnx", "-o", "b", "--shape", "1,2"], "x=1,3,96,96"),
        (["convert", "a.onnx", "-o", "b", "--shape", "x=1,-2"], '"-2"'),
        (["convert", "a.onnx", "-o", "b", "--dim", "n=1.5"], '"1.5"'),
        (["convert", "a.onnx", "-o", "b", "--max-error", "5%"], "fraction"),
        (["convert", "a.onnx", "-o", "b", "--disable-pass", "nope"], "nope"),
        (["inspect", "a.onnx", "--json=yes"], "takes no value"),
    ],
)
def test_wrong_usage(native, words, saying):
    native.refuses(*words, saying=saying, status=2)


def test_help_and_exit_status(mote):
    assert "--calibrate DIR" in mote("convert", "--help").stdout
    assert "verify" in mote("--help").stdout
    mote("convert", status=2)


@pytest.mark.parametrize("option", ["--shape=x=4,3", "--shape=x=[4, 3]", "--shape=x=4x3", "--dim=batch=4"])
def test_fixing_a_shape(native, tmp_path, option):
    save(identity(shape=("batch", 3)), tmp_path / "m.onnx")
    assert "--shape or --dim" in native("convert", "m.onnx", "-o", "m.mote").stdout
    native("convert", "m.onnx", "-o", "m.mote", option)
    assert "float32 [4, 3]" in native("inspect", "m.mote").stdout


def test_fixing_a_shape_wrongly(native, tmp_path):
    save(identity(shape=("batch", 3)), tmp_path / "m.onnx")
    native.refuses("convert", "m.onnx", "-o", "m.mote", "--shape", "z=4,3", saying='"z"')
    native.refuses("convert", "m.onnx", "-o", "m.mote", "--shape", "x=4,5", saying='"x"')
    native.refuses("convert", "m.onnx", "-o", "m.mote", "--dim", "rows=4", saying='"rows"')


def limit_file_size(killing):
    """A write past 1,000 bytes then fails as on a full disk, or kills the process in mid-file."""

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if killing else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    return limit


def test_a_full_disk_leaves_the_old_output_whole(mote, tmp_path):
    (tmp_path / "out.mote").write_bytes(b"old")
    result = mote("convert", MODEL, "-o", "out.mote", status=1, preexec_fn=limit_file_size(killing=False))
    assert "cannot write out.mote" in result.stderr
    assert (tmp_path / "out.mote").read_bytes() == b"old"
    assert os.listdir(tmp_path) == ["out.mote"]


def test_a_kill_while_writing_leaves_the_old_output_whole(native, tmp_path):
    (tmp_path / "out.mote").write_bytes(b"old")
    native("convert", MODEL, "-o", "out.mote", status=-signal.SIGXFSZ, preexec_fn=limit_file_size(killing=True))
    assert (tmp_path / "out.mote").read_bytes() == b"old"


def test_calibration_reads_every_form_of_sample(mote, tmp_path):
    image = np.load(DEMO / "sample.npy")
    (tmp_path / "samples/third").mkdir(parents=True)
    np.save(tmp_path / "samples/first.npy", image.astype(np.float64))
    np.savez_compressed(tmp_path / "samples/second.npz", image=image)
    np.save(tmp_path / "samples/third/image.npy", image)
    (tmp_path / "samples/._first.npy").write_bytes(b"left by an archiver")
    (tmp_path / "samples/notes.txt").write_text("not a sample")
    result = mote("convert", MODEL, "-o", "out.mote", "--calibrate", "samples")
    assert "\x1b" not in result.stderr, "a progress bar went to a pipe"
    assert "from float64 to float32" in result.stderr and "notes.txt" in result.stderr
    assert "probabilities" in result.stdout
    assert (tmp_path / "out.mote").stat().st_size < MODEL.stat().st_size / 3


@pytest.mark.parametrize(
    ("bad", "saying"),
    [
        (np.zeros((28, 28), np.float32), "[28, 28]"),
        (np.zeros((1, 1, 28, 28), np.uint8), "uint8"),
        (np.full((1, 1, 28, 28), np.nan, np.float32), "image"),
    ],
)
def test_a_bad_calibration_sample_is_named(native, tmp_path, bad, saying):
    (tmp_path / "samples").mkdir()
    words = ["convert", MODEL, "-o", "out.mote", "--calibrate", "samples"]
    native.refuses(*words, saying="no samples in samples")
    shutil.copy(DEMO / "sample.npy", tmp_path / "samples")
    np.save(tmp_path / "samples/odd.npy", bad)
    native.refuses(*words, saying=["odd.npy", saying])
