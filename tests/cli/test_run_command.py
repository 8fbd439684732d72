import json
import os
import zipfile

import numpy as np
import pytest
from cli_support import DEMO, identity, model_of, port, save
from onnx import TensorProto, helper, load_tensor, numpy_helper

VALUES = np.arange(24).reshape(2, 3, 4)
SUBTRACT = model_of([helper.make_node("Sub", ["a", "b"], ["y"])], [port("a"), port("b")], [port("y")])


def round_trip(mote, file, dtype, shape=VALUES.shape):
    save(identity(dtype, shape), mote.folder / "m.onnx")
    result = mote("run", "m.onnx", f"x={file}", "-o", "out")
    return np.load(mote.folder / "out/y.npy"), result.stderr


def test_the_demo_model(mote, tmp_path):
    printed = mote("run", DEMO / "model.onnx", f"image={DEMO / 'sample.npy'}", "-o", "new/folder").stdout
    expected = numpy_helper.to_array(load_tensor(DEMO / "test_data_set_0/output_0.pb"))
    np.testing.assert_allclose(np.load(tmp_path / "new/folder/probabilities.npy"), expected, rtol=1e-3)
    assert "probabilities: float32 [1, 10]" in printed


def test_deterministic_runs_agree_between_builds(mote, native, tmp_path):
    for command, folder in (mote, "a"), (native, "b"):
        command("run", DEMO / "model.onnx", DEMO / "sample.npy", "--deterministic", "-o", folder)
    assert (tmp_path / "a/probabilities.npy").read_bytes() == (tmp_path / "b/probabilities.npy").read_bytes()


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f4", ">f4", ">f2", ">i8", "u1", "?"])
def test_numpy_layouts(native, tmp_path, version, order, dtype):
    given = np.array(VALUES, dtype, order=order)
    with open(tmp_path / "x.npy", "wb") as file:
        np.lib.format.write_array(file, given, (version, 0))
    found, notes = round_trip(native, "x.npy", given.dtype.newbyteorder("="))
    assert np.array_equal(found, given) and found.dtype.str[1:] == given.dtype.str[1:] and not notes


@pytest.mark.parametrize("given", [np.float32(2.5), np.zeros((0, 3), np.float32)])
def test_scalars_and_empty_arrays(native, tmp_path, given):
    np.save(tmp_path / "x.npy", given)
    assert np.array_equal(round_trip(native, "x.npy", np.float32, given.shape)[0], given)


@pytest.mark.parametrize("order", "<>")
def test_strings(native, tmp_path, order):
    given = np.array(["", "naïve", "日本語 🙂"], f"{order}U6")
    np.save(tmp_path / "x.npy", given)
    assert round_trip(native, "x.npy", object, [3])[0].tolist() == given.tolist()


def test_tensor_proto(mote, tmp_path):
    save(numpy_helper.from_array(VALUES), tmp_path / "x.pb")
    assert np.array_equal(round_trip(mote, "x.pb", np.int64)[0], VALUES)


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_npz(mote, tmp_path, write):
    save(SUBTRACT, tmp_path / "m.onnx")
    write(tmp_path / "in.npz", b=np.ones((2, 3), np.float32), a=np.full((2, 3), 5, np.float32))
    for operands in ["in.npz"], ["a=in.npz", "b=in.npz"]:
        assert "4, 4, 4, 4, 4, 4" in mote("run", "m.onnx", *operands).stdout
    file = bytearray((tmp_path / "in.npz").read_bytes())
    file[100] ^= 0x55
    for damaged in file, file[:-30]:
        (tmp_path / "in.npz").write_bytes(damaged)
        mote.refuses("run", "m.onnx", "in.npz", saying=["in.npz", "damaged"])


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("limit", [0, 160])
def test_npz_in_zip64_form(native, tmp_path, monkeypatch, write, limit):
    """Python widens each size and offset that passes its limit, so the second limit widens only some."""
    save(SUBTRACT, tmp_path / "m.onnx")
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", limit)
    write(tmp_path / "in.npz", b=np.ones((2, 3), np.float32), a=np.full((2, 3), 5, np.float32))
    file = (tmp_path / "in.npz").read_bytes()
    assert b"PK\x06\x06" in file
    # Other writers leave the count, size and offset to the zip64 record alone.
    (tmp_path / "in.npz").write_bytes(file[:-14] + b"\xff" * 12 + file[-2:])
    assert "4, 4, 4, 4, 4, 4" in native("run", "m.onnx", "in.npz").stdout
    (tmp_path / "in.npz").write_bytes(file.replace(b"PK\x06\x06", b"PK\x06\x05"))
    native.refuses("run", "m.onnx", "in.npz", saying=["in.npz", "damaged"])


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        (np.float64([0.1, np.inf]), np.float32),
        (np.float64([0.1, -3]), np.float16),
        (np.int64([-(2**31), 7]), np.int32),
        (np.int64([255, 0]), np.uint8),
        (np.int32([-1, 7]), np.int64),
        (np.int64([3, -4]), np.float32),
    ],
)
def test_expected_conversions_are_made_and_told(native, tmp_path, given, wanted):
    np.save(tmp_path / "x.npy", given)
    found, notes = round_trip(native, "x.npy", wanted, [2])
    assert found.dtype == wanted and np.array_equal(found, given.astype(wanted))
    assert f"from {given.dtype} to {found.dtype}" in notes


@pytest.mark.parametrize(
    ("given", "wanted", "saying"),
    [
        (np.float64([1, 1e300]), np.float32, "cannot hold"),
        (np.int64([1, 2**31]), np.int32, "cannot hold"),
        (np.int64([1, -1]), np.uint64, "cannot hold"),
        (np.int64([1, 2**24 + 1]), np.float32, "cannot hold"),
        (np.int64([1, 2**60 + 1]), np.float64, "cannot hold"),
        (np.float32([1, 2]), np.int64, "must be int64, not float32"),
        (np.uint8([1, 2]), np.float32, "scale the values"),
        (np.float32([1, 2, 3]), np.float32, "must be float32 [2], but has the shape [3]"),
        (np.complex64([1, 2]), np.float32, "complex"),
        (np.array([1, None]), np.float32, "pickled"),
        (np.zeros(2, [("field", "f4")]), np.float32, "named fields"),
    ],
)
def test_other_values_are_refused(native, tmp_path, given, wanted, saying):
    np.save(tmp_path / "x.npy", given)
    save(identity(wanted, [2]), tmp_path / "m.onnx")
    native.refuses("run", "m.onnx", "x=x.npy", "-o", "out", saying=["x.npy", saying])


def test_floats_for_a_quantised_input(native, tmp_path):
    native("convert", DEMO / "model.onnx", "-o", "m.mote", "--calibrate", DEMO / "calibration", "--io", "int8")
    assert "quantised" in native("run", "m.mote", DEMO / "sample.npy", "-o", "out").stderr
    assert np.load(tmp_path / "out/probabilities.npy").argmax() == 9


def test_wrong_inputs(mote, tmp_path):
    save(SUBTRACT, tmp_path / "m.onnx")
    np.save(tmp_path / "x.npy", np.zeros((2, 3), np.float32))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-1])
    (tmp_path / "x.csv").write_text("1,2,3\n4,5,6\n")
    for operands, saying in [
        (["a=x.npy", "c=x.npy"], 'no input "c". It has "a", "b"'),
        (["a=x.npy"], 'input "b" (float32 [2, 3]) is missing'),
        (["a=x.npy", "a=x.npy"], "twice"),
        (["x.npy"], "name the one"),
        (["a=absent.npy"], "absent.npy"),
        (["a=cut.npy"], "cut off"),
        (["a=x.csv"], "it is text"),
    ]:
        mote.refuses("run", "m.onnx", *operands, "-o", "out", saying=saying)


def test_names_with_any_characters(mote, tmp_path):
    name, outputs = "in=put:0 é", ["../y", "/../y", "Y\x1b[2J\n", "é"]
    nodes = [helper.make_node("Neg", [name], [output]) for output in outputs]
    save(model_of(nodes, [port(name)], [port(output) for output in outputs]), tmp_path / "m.onnx")
    np.save(tmp_path / "k=v.npy", np.ones((2, 3), np.float32))
    assert "\x1b" not in mote("run", "m.onnx", f"{name}=k=v.npy", "-o", "out").stdout
    assert sorted(os.listdir(tmp_path / "out")) == ["Y__2J_.npy", "_.._y.npy", "_._y.npy", "é.npy"]
    assert [entry["name"] for entry in json.loads(mote("inspect", "m.onnx", "--json").stdout)["outputs"]] == outputs


def test_a_sequence_is_a_file_for_each_element(native, tmp_path):
    node = helper.make_node("SplitToSequence", ["x"], ["parts"], keepdims=0)
    parts = helper.make_tensor_sequence_value_info("parts", TensorProto.INT64, None)
    save(model_of([node], [port("x", np.int64, VALUES.shape)], [parts]), tmp_path / "m.onnx")
    np.save(tmp_path / "x.npy", VALUES)
    native("run", "m.onnx", "x.npy", "-o", "out")
    assert np.array_equal([np.load(tmp_path / f"out/parts.{index}.npy") for index in range(2)], VALUES)


def test_the_memory_limit(native):
    native.refuses("run", DEMO / "model.onnx", DEMO / "sample.npy", "--max-memory", 1000, saying="limit")
