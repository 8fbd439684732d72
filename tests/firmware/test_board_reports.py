"""What the command says of a board's folder, of all boards, and of a model's layers on one."""

import json
import shutil

import onnx
import pytest
from board_support import DESK_BOARDS, QEMU_BOARDS, board_folder, refusal, require_board, require_compiler, succeed
from harness import Input, data, make_model
from int8_models import Builder
from onnx import helper

M4 = "mps2-an386"
DESCRIPTION = """{
  "cpu": "cortex-m4",
  "flash": { "origin": "0x0", "bytes": 65536 },
  "ram": { "origin": "0x20000000", "bytes": 16384 }
}
"""


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(board_folder(M4), tmp_path / "board")


@pytest.mark.parametrize(
    ("old", "new", "place", "words"),
    [
        ('m4",', 'm4"', "line 3, column 9", "expected '}'"),
        ("16384 }", "16384 },", "line 5, column 1", "expected string literal"),
        ("65536", "0x10000", "line 3, column 41", "invalid literal"),
        ("65536", "1e999", "line 3, column 45", "overflow"),
        ("cortex-m4", "z80", "line 2, column 3", "Give one of: cortex-m0"),
        ('"cpu"', '"float_abi": "firm", "cpu"', "line 2, column 3", "soft, softfp or hard"),
        ('"0x20000000"', "5", "line 4, column 12", '"origin" must be'),
        ('"0x20000000"', '"0x20000004"', "line 4, column 12", "multiple of 16"),
        ("16384", "-1", "line 4, column 36", "whole number"),
        (', "bytes": 16384', "", "line 4, column 3", '"bytes" is missing'),
        ('"ram"', '"rom"', "line 4, column 3", 'no key "rom"'),
        ('"ram"', '"flash"', "line 4, column 3", "given twice"),
        ('"ram"', '"emulator": "mame", "ram"', "line 4, column 3", "qemu, renode, rp2040js"),
        (DESCRIPTION, "\n [1]", "line 2, column 2", "not a JSON object"),
        (DESCRIPTION, "", "line 1, column 1", "empty input"),
        (DESCRIPTION, "[" * 100_000, "line 1, column 10", "too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_description_is_named_with_its_position(folder, old, new, place, words):
    (folder / "board.json").write_text(DESCRIPTION.replace(old, new))
    message = refusal("boards", "--board", folder)
    assert f"{folder}/board.json: {place}: " in message and words in message


def test_description_as_an_editor_on_windows_saves_it(folder):
    (folder / "board.json").write_text(DESCRIPTION, encoding="utf-8-sig", newline="\r\n")
    assert json.loads(succeed("boards", "--board", folder, "--json"))[0]["ram_bytes"] == 16384
    (folder / "board.json").write_text(DESCRIPTION, encoding="utf-16")
    assert "not UTF-8" in refusal("boards", "--board", folder)


def test_list_of_boards():
    boards = {board["name"]: board for board in json.loads(succeed("boards", "--json"))}
    assert set(boards) == {*QEMU_BOARDS, *DESK_BOARDS}
    assert all(boards[name]["programmer"] and boards[name]["emulator"] for name in DESK_BOARDS)
    assert "pico Raspberry Pi Pico cortex-m0plus 2 MiB 264 KiB rp2040js UF2 drive" in " ".join(
        succeed("boards").split()
    )


def test_which_boards_a_model_fits(tmp_path, rng, monkeypatch):
    require_compiler()
    b = Builder(rng)
    b.output(b.dense(b.input([6000, 24]), 24, 8))
    onnx.save(b.model()[0], tmp_path / "wide.onnx")
    monkeypatch.setenv("MOTE_RISCV_PREFIX", "absent-")
    boards = {board["name"]: board for board in json.loads(succeed("boards", tmp_path / "wide.onnx", "--json"))}
    assert {name for name, board in boards.items() if board["fits"] is False} == {
        "microbit",
        "netduinoplus2",
        "nucleo-f446re",
    }
    assert boards["riscv32-virt"]["fits"] is None and "absent-g++ is needed" in boards["riscv32-virt"]["note"]
    pico, small = boards["pico"], boards["nucleo-f446re"]
    report = succeed("firmware", tmp_path / "wide.onnx", "--board", "pico", "-o", tmp_path)
    assert pico["fits"] and f"{pico['flash_needed']} of 2097152" in report and f"{pico['ram_needed']} of" in report
    row = succeed("boards", tmp_path / "wide.onnx", "--board", "nucleo-f446re").splitlines()[1].split()
    assert row[:3] == ["nucleo-f446re", "no", str(small["flash_needed"])] and str(small["ram_needed"]) in row


def test_fit_of_a_model_with_open_shapes(tmp_path, rng):
    require_compiler()
    model, _ = make_model([helper.make_node("Transpose", ["x"], ["y"])], {"x": Input(data(rng, [2, 3]), [0])}, ["y"])
    onnx.save(model, tmp_path / "open.onnx")
    (board,) = json.loads(succeed("boards", tmp_path / "open.onnx", "--board", M4, "--json"))
    assert board["fits"] is None and "--shape" in board["note"]


def test_layers_of_a_fixed_plan(tmp_path, rng):
    require_board(M4)
    b = Builder(rng)
    wide = b.quantize(b.dense(b.input([4, 16]), 16, 400))
    b.output(b.dense(b.quantize(b.dense(wide, 400, 64)), 64, 4))
    onnx.save(b.model()[0], tmp_path / "model.onnx")
    figures = json.loads(succeed("bench", tmp_path / "model.onnx", "--board", M4, "--json"))
    first, middle, last = steps = figures["steps"]
    assert sum(step["instructions"] for step in steps) == pytest.approx(figures["instructions"], rel=0.01)
    assert middle["instructions"] > first["instructions"] > last["instructions"] > 0
    assert 400 * 64 <= middle["weight_bytes"] < 400 * 64 + 2000 and last["weight_bytes"] < 1000
    assert 4 * (400 + 64) <= middle["ram_bytes"] <= figures["arena_bytes"] and first["ram_bytes"] >= 4 * (16 + 400)
    assert [step["is_peak"] for step in steps] == [False, True, False]
    rows = succeed("bench", tmp_path / "model.onnx", "--board", M4).splitlines()[1:4]
    assert [row.count("█" * 8) for row in rows] == [0, 3, 0] and [row.endswith("peak") for row in rows] == [0, 1, 0]


def test_layers_of_the_complete_runtime(tmp_path, rng):
    require_board(M4)
    nodes = [helper.make_node("Transpose", ["x"], ["t"]), helper.make_node("Concat", ["t", "x", "x"], ["y"], axis=0)]
    model, feeds = make_model(nodes, {"x": Input(data(rng, [20, 20]), [0, 1])}, ["y"])
    onnx.save(model, tmp_path / "model.onnx")
    succeed("convert", tmp_path / "model.onnx", "-o", tmp_path / "model.mote")
    figures = json.loads(succeed("bench", tmp_path / "model.mote", "--shape", "x=20,20", "--board", M4, "--json"))
    steps = {step["kernel"]: step for step in figures["steps"]}
    assert steps["transpose"]["instructions"] > 400 and steps["concat"]["is_peak"]
    assert sum(step["instructions"] for step in figures["steps"]) == pytest.approx(figures["instructions"], rel=0.2)
