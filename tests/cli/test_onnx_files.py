"""ONNX files as people really have them."""

import gzip
import io
import struct
import zipfile

import ml_dtypes
import numpy as np
import pytest
from cli_support import DEMO, add_weights, external, identity, model_of, port, save
from onnx import TensorProto, helper, numpy_helper

WHOLE = (DEMO / "model.onnx").read_bytes()
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"
WEIGHTS = np.arange(6, dtype=np.float32).reshape(2, 3)


def zip_of(name):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, b"contents")
    return file.getvalue()


def result_of(mote, path):
    np.save(mote.folder / "x.npy", np.ones((2, 3), np.float32))
    mote("run", path, "x.npy", "-o", "out")
    return np.load(mote.folder / "out/y.npy")


FOREIGN = {
    "empty": b"",
    "git lfs pull": LFS_POINTER,
    "HTML page": b"\n<!DOCTYPE html><title>404</title>",
    "JSON text": b'{"error": "not found"}',
    'beginning "Entry not found"': b"Entry not found",
    "gzip": gzip.compress(WHOLE),
    "TFLite": b"\x1c\0\0\0TFL3" + bytes(40),
    "PyTorch": zip_of("archive/data.pkl"),
    "zip archive": zip_of("model.onnx"),
    "safetensors": struct.pack("<Q", 2) + b"{}",
    "NumPy": (DEMO / "sample.npy").read_bytes(),
    "nor any other kind": bytes(range(255, 0, -1)),
    "has 5000 bytes of at least": WHOLE[:5000],
}


@pytest.mark.parametrize("saying", FOREIGN)
def test_says_what_the_file_really_is(native, tmp_path, saying):
    (tmp_path / "m.onnx").write_bytes(FOREIGN[saying])
    native.refuses("convert", "m.onnx", "-o", "m.mote", saying=["m.onnx", saying])


def test_a_file_cut_anywhere_says_so(native, tmp_path):
    whole = identity().SerializeToString()
    for size in range(1, len(whole)):
        (tmp_path / "m.onnx").write_bytes(whole[:size])
        native.refuses("inspect", "m.onnx", saying="cut off")


def test_damaged_and_newer_mote_files(mote, tmp_path):
    mote("convert", DEMO / "model.onnx", "-o", "m.mote")
    file = bytearray((tmp_path / "m.mote").read_bytes())
    mote.refuses("convert", "m.mote", "-o", "again.mote", saying="converted already")
    (tmp_path / "cut.mote").write_bytes(file[:-100])
    mote.refuses("inspect", "cut.mote", saying="cut.mote")

    # The version is the root table's first field.
    (root,) = struct.unpack_from("<I", file)
    (field,) = struct.unpack_from("<H", file, root - struct.unpack_from("<i", file, root)[0] + 4)
    struct.pack_into("<I", file, root + field, 2)
    (tmp_path / "newer.mote").write_bytes(file)
    mote.refuses("inspect", "newer.mote", saying="upgrade")


@pytest.mark.parametrize("location", ["données/w 1.bin", "./données/../données/w 1.bin", "données\\w 1.bin"])
def test_external_data(mote, tmp_path, location):
    save(add_weights(external(location, offset=8, length=24)), tmp_path / "model/m.onnx")
    (tmp_path / "model/données").mkdir()
    (tmp_path / "model/données/w 1.bin").write_bytes(bytes(8) + WEIGHTS.tobytes() + bytes(3))
    assert np.array_equal(result_of(mote, "model/m.onnx"), WEIGHTS + 1)


def test_external_data_in_a_download_cache(mote, tmp_path):
    save(add_weights(external("w.bin")), tmp_path / "blobs/1")
    (tmp_path / "blobs/2").write_bytes(WEIGHTS.tobytes())
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "snapshot/m.onnx").symlink_to("../blobs/1")
    (tmp_path / "snapshot/w.bin").symlink_to("../blobs/2")
    assert np.array_equal(result_of(mote, "snapshot/m.onnx"), WEIGHTS + 1)


@pytest.mark.parametrize("location", ["../w.bin", "a/../../w.bin", "..\\w.bin", "{}/w.bin", "C:w.bin", "link.bin"])
def test_external_data_stays_inside_the_folder(mote, tmp_path, location):
    (tmp_path / "w.bin").write_bytes(WEIGHTS.tobytes())
    save(add_weights(external(location.format(tmp_path))), tmp_path / "model/m.onnx")
    (tmp_path / "model/link.bin").symlink_to("../w.bin")
    mote.refuses("inspect", "model/m.onnx", saying="outside the model's folder")


@pytest.mark.parametrize(
    ("weights", "saying"),
    [
        (external("m.onnx_data"), ["m.onnx_data", "missing"]),
        (external("w.bin", offset=4), ["w.bin", "cut off"]),
        (external("w.bin", offset=2**64 - 1), ["w.bin", "cut off"]),
        (external("w.bin", offset=-4), ['"-4"']),
        (external("w.bin", length=20), ['"w"', "24", "20"]),
        (external("pointer.bin"), ["pointer.bin", "Git LFS"]),
        (TensorProto(name="w", data_type=1, dims=[2, 3], float_data=[1]), ['"w"', "24 bytes"]),
        (TensorProto(name="w", data_type=1, dims=[-2, 3]), ['"w"', "negative"]),
        (TensorProto(name="w", data_type=1, dims=[2**40, 2**40]), ['"w"', "limit"]),
        (TensorProto(name="w", data_type=1, dims=[1] * 9, float_data=[1]), ['"w"', "rank 9"]),
        (TensorProto(name="w", data_type=14, dims=[0]), ['"w"', "complex"]),
        (TensorProto(name="w", data_type=99, dims=[0]), ['"w"', "99"]),
    ],
)
def test_bad_initializers(native, tmp_path, weights, saying):
    (tmp_path / "w.bin").write_bytes(WEIGHTS.tobytes())
    (tmp_path / "pointer.bin").write_bytes(LFS_POINTER)
    save(add_weights(weights), tmp_path / "m.onnx")
    native.refuses("inspect", "m.onnx", saying=saying)


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        (np.bool_, [True, False, True]),
        (np.int8, [-128, 127, -1]),
        (np.uint16, [0, 65535, 7]),
        (np.uint32, [0, 2**32 - 1, 7]),
        (np.int64, [-(2**63), 2**63 - 1, 7]),
        (np.uint64, [0, 2**64 - 1, 7]),
        (np.float16, [-0.5, 65504, 7]),
        (np.float64, [-0.1, 1e300, 7]),
        (ml_dtypes.bfloat16, [-0.5, 256, 7]),
        (ml_dtypes.float8_e4m3fn, [-0.5, 448, 7]),
        (ml_dtypes.float4_e2m1fn, [-0.5, 6, 1.5]),
        (ml_dtypes.int4, [-8, 7, -1]),
        (ml_dtypes.uint4, [15, 0, 9]),
        (ml_dtypes.int2, [-2, 1, -1, 0, 1]),
    ],
)
def test_every_way_to_store_elements(native, tmp_path, dtype, values, raw):
    array = np.array(values, dtype)
    number = helper.np_dtype_to_tensor_dtype(array.dtype)
    tensor = numpy_helper.from_array(array) if raw else helper.make_tensor("", number, array.shape, array)
    node = helper.make_node("Constant", [], ["y"], value=tensor)
    save(model_of([node], [], [port("y", dtype, array.shape)]), tmp_path / "m.onnx")
    native("run", "m.onnx", "-o", "out")
    assert np.load(tmp_path / "out/y.npy").tolist() == values


@pytest.mark.parametrize(("indices", "valid"), [([1, 5], True), ([[0, 1], [1, 2]], True), ([[0, 1], [0, 3]], False)])
def test_sparse_initializers(native, tmp_path, indices, valid):
    values = numpy_helper.from_array(np.float32([10, 20]), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), [2, 3])
    node = helper.make_node("Add", ["x", "w"], ["y"])
    save(model_of([node], [port("x")], [port("y")], sparse_initializer=[sparse]), tmp_path / "m.onnx")
    if valid:
        assert result_of(native, "m.onnx").tolist() == [[1, 11, 1], [1, 1, 21]]
    else:
        native.refuses("inspect", "m.onnx", saying=['"w"', "index 3"])


def test_unsorted_nodes_and_initializers_listed_as_inputs(native, tmp_path):
    nodes = [helper.make_node("Neg", ["sum"], ["y"]), helper.make_node("Add", ["x", "w"], ["sum"])]
    weights = numpy_helper.from_array(WEIGHTS, "w")
    save(model_of(nodes, [port("w"), port("x")], [port("y")], [weights]), tmp_path / "m.onnx")
    assert np.array_equal(result_of(native, "m.onnx"), -(WEIGHTS + 1))


@pytest.mark.parametrize("depth", [33, 100])
def test_subgraphs_past_the_limit(mote, tmp_path, depth):
    model = identity()
    graph = model.graph
    for _ in range(depth):
        graph = graph.node.add(op_type="If").attribute.add(name="then_branch", type="GRAPH").g
        graph.name = "branch"
    save(model, tmp_path / "m.onnx")
    mote.refuses("inspect", "m.onnx", saying=["nested", "limit of 32"])
