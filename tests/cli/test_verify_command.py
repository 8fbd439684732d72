import json
import shutil

import numpy as np
import pytest
from cli_support import DEMO, identity, model_of, port, save, save_case
from onnx import OptionalProto, TensorProto, helper, numpy_helper


def test_finds_counts_and_skips_cases(mote, tmp_path):
    ones = np.ones((2, 3), np.float32)
    wrong = ones.copy()
    wrong[1, 2] = 1.5
    save_case(tmp_path / "cases/deep/right", identity(), [ones], [ones])
    save_case(tmp_path / "cases/wrong", identity(), [ones], [wrong])
    assert mote("verify", "cases", DEMO, status=1).stdout.splitlines() == [
        'FAIL cases/wrong: test_data_set_0: output "y" at [1, 2] is 1, expected 1.5 (1 of 6 differ)',
        "2 passed, 1 failed",
    ]
    (tmp_path / "skip.txt").write_bytes(b"\xef\xbb\xbf wrong  # for now\r\n\r\n")
    assert mote("verify", "cases/", "--skip", "skip.txt").stdout == "1 skipped\n1 passed, 0 failed\n"


@pytest.mark.parametrize(
    ("found", "expected", "rules", "passes"),
    [
        (np.float32([1000.9]), np.float32([1000]), {}, True),
        (np.float32([1001.1]), np.float32([1000]), {}, False),
        (np.float32([1.4]), np.float32([1]), {"rtol": 0, "atol": 0.5}, True),
        (np.float32([np.nan, np.inf]), np.float32([-np.nan, np.inf]), {"exact": True}, True),
        (np.float32([np.nan]), np.float32([1]), {"atol": 1e30}, False),
        (np.float32([1]), np.float32([np.nan]), {}, False),
        (np.float32([3e38]), np.float32([np.inf]), {}, False),
        (np.float32([-0.0]), np.float32([0]), {}, True),
        (np.float32([-0.0]), np.float32([0]), {"exact": True}, False),
        (np.float32([0.9, 100, -np.inf]), np.float32([0, 100, -np.inf]), {"relative_rms": 0.01}, True),
        (np.float32([1.1, 100, -np.inf]), np.float32([0, 100, -np.inf]), {"relative_rms": 0.01}, False),
        (np.float32([np.nan, 100]), np.float32([0, 100]), {"relative_rms": 0.01}, False),
        (np.int8([5]), np.int8([8]), {"atol": 3}, True),
        (np.int32([100_001]), np.int32([100_000]), {}, False),
        (np.int64([2**62 + 1]), np.int64([2**62]), {}, False),
        (np.uint64([2**64 - 1]), np.uint64([0]), {"atol": 3}, False),
        (np.float32([1]), np.float64([1]), {}, False),
        (np.float32([1]), np.float32([[1]]), {}, False),
        (np.array(["a", "é"], object), np.array(["a", "é"], object), {}, True),
        (np.array(["a", "é"], object), np.array(["a", "e"], object), {}, False),
    ],
)
def test_comparison(native, tmp_path, found, expected, rules, passes):
    save_case(tmp_path, identity(found.dtype, found.shape), [found], [expected])
    (tmp_path / "data.json").write_text(json.dumps(rules))
    printed = native("verify", ".", status=0 if passes else 1).stdout
    assert passes or 'output "y"' in printed


def test_sequences_and_optionals(native, tmp_path):
    sequence = helper.make_sequence_type_proto(helper.make_tensor_type_proto(TensorProto.FLOAT, None))
    x, y = (helper.make_value_info(name, helper.make_optional_type_proto(sequence)) for name in "xy")
    model = model_of([helper.make_node("Identity", ["x"], ["y"])], [x], [y])
    absent = OptionalProto(elem_type=OptionalProto.SEQUENCE)
    two, other, one = (
        OptionalProto(
            elem_type=OptionalProto.SEQUENCE, sequence_value=numpy_helper.from_list(list(map(np.float32, items)))
        )
        for items in ([[1, 2], [[3]]], [[1, 2], [[4]]], [[1, 2]])
    )
    pairs = [(two, two), (absent, absent), (two, other), (two, one), (two, absent), (absent, two)]
    for index, (given, expected) in enumerate(pairs):
        save_case(tmp_path / str(index), model, [given], [expected])
    assert [line.split('"y" ')[-1] for line in native("verify", ".", status=1).stdout.splitlines()] == [
        "element 1 at [0, 0] is 3, expected 4 (1 of 1 differ)",
        "has 2 elements, expected 1",
        "should be absent",
        "is absent",
        "2 passed, 4 failed",
    ]


def test_mentions(native, tmp_path):
    case = tmp_path / "butter"
    save(model_of([helper.make_node("Toast", ["x"], ["y"])], [port("x")], [port("y")]), case / "model.onnx")
    (case / "data.json").write_text('{"mentions": ["TOAST"]}')
    native("verify", case)
    (case / "data.json").write_text('{"mentions": ["toast", "butter"]}')
    assert 'does not mention "butter"' in native("verify", case, status=1).stdout
    save(identity(), case / "model.onnx")
    assert "should have been refused" in native("verify", case, status=1).stdout


@pytest.mark.parametrize(
    ("path", "contents", "saying"),
    [
        ("model.onnx", None, "no model.onnx"),
        ("test_data_set_0/input_0.pb", None, "input_0.pb is missing"),
        ("test_data_set_0/output_0.pb", None, "no expected outputs"),
        ("test_data_set_0/output_0.pb", "<html>", "output_0.pb"),
        ("test_data_set_0/output_1.pb", "", "output_1.pb"),
        ("data.json", '{"rtol": ', "data.json"),
        ("data.json", '{"rtol": "0.1"}', 'data.json: "rtol": type must be number'),
    ],
)
def test_a_broken_case_fails(native, tmp_path, path, contents, saying):
    shutil.copytree(DEMO / "test_data_set_0", tmp_path / "test_data_set_0")
    shutil.copy(DEMO / "model.onnx", tmp_path)
    if contents is None:
        (tmp_path / path).unlink()
    else:
        (tmp_path / path).write_text(contents)
    printed = native("verify", ".", status=1).stdout
    assert saying in printed and printed.endswith("0 passed, 1 failed\n")


def test_nothing_to_verify_is_not_a_pass(mote):
    mote.refuses("verify", ".", saying="no model.onnx")
    mote.refuses("verify", "absent", saying="absent")
    mote.refuses("verify", DEMO / "model.onnx", saying="give the folder")


def test_threads(native):
    assert native("verify", DEMO, "--threads", "3").stdout.endswith("1 passed, 0 failed\n")
    native("verify", DEMO, "--threads", "0", status=2)
