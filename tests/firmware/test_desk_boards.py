"""The boards that people own, in Renode and rp2040js."""

import json
import re
import shutil
from pathlib import Path

import onnx
import pytest
from board_support import DESK_BOARDS, SHARED, board_folder, refusal, require_board, require_shared, succeed, tool
from harness import ROOT, mote
from int8_models import Builder


@pytest.mark.parametrize("board", DESK_BOARDS)
def test_one_emulator_runs_one_image_after_another(board, network):
    require_board(board)
    assert succeed("verify", "--board", board, network, ROOT / "examples" / "model", network) == "3 passed, 0 failed\n"


@pytest.mark.parametrize("board", DESK_BOARDS)
def test_mlperf_tiny_and_special_values(board):
    require_shared()
    require_board(board)
    cases = [SHARED / "tiny" / "kws", SHARED / "tiny" / "anomaly", *sorted((SHARED / "cases" / "special").iterdir())]
    *failures, total = mote("verify", "--board", board, *cases).stdout.splitlines()
    # Only the cases that hold every half float, in and out, can be too large.
    assert all(re.search("every_b?f16: the model does not fit", line) for line in failures), failures
    assert total == f"{len(cases) - len(failures)} passed, {len(failures)} failed"


def test_pico_counts_the_cycles_that_its_emulator_counts(tmp_path, rng, monkeypatch):
    require_board("pico")
    b = Builder(rng)
    b.output(b.dense(b.input([100, 200]), 200, 200))
    onnx.save(b.model()[0], tmp_path / "long.onnx")
    succeed("firmware", tmp_path / "long.onnx", "--board", "pico", "-o", tmp_path)
    symbols = tool("arm-none-eabi-nm", "--demangle", tmp_path / "firmware.elf")
    monkeypatch.setenv("CYCLES_ADDRESS", "0x" + re.search(r"(\w+) T mote::firmware::run_model", symbols)[1])
    monkeypatch.setenv("CYCLES_FILE", str(tmp_path / "cycles"))
    monkeypatch.setenv("NODE_OPTIONS", f"--import={Path(__file__).with_name('count_cycles.mjs').as_uri()}")
    figures = json.loads(succeed("bench", tmp_path / "long.onnx", "--board", "pico", "--json"))
    cycles, hertz = map(int, (tmp_path / "cycles").read_text().split()[:2])
    # Long enough for SysTick to wrap.
    assert cycles > 2**24 and hertz == 125_000_000
    assert figures["cycles"] == pytest.approx(cycles, rel=1e-4) and "instructions" not in figures


def test_renode_counts_the_instructions_that_qemu_counts(network, tmp_path):
    require_board("nucleo-f446re")
    require_board("mps2-an386")
    folder = shutil.copytree(board_folder("nucleo-f446re"), tmp_path / 'my "own" board é')
    renode, qemu = (
        json.loads(succeed("bench", network / "model.onnx", "--board", board, "--json"))
        for board in (folder, "mps2-an386")
    )
    assert renode["instructions"] == pytest.approx(qemu["instructions"], rel=0.01)


def test_pico_does_not_start_without_its_boot_checksum(network, tmp_path):
    require_board("pico")
    folder = shutil.copytree(board_folder("pico"), tmp_path / "board")
    facts = json.loads((folder / "board.json").read_text())
    del facts["boot_checksum_at"]
    (folder / "board.json").write_text(json.dumps(facts))
    assert "wrong checksum" in refusal("bench", network / "model.onnx", "--board", folder)


def test_fault_in_a_platform_file_is_named(network, tmp_path):
    require_board("nrf52840dk")
    folder = shutil.copytree(board_folder("nrf52840dk"), tmp_path / "board")
    (folder / "board.repl").write_text("cpu: CPU.NoSuchThing @ sysbus\n")
    message = refusal("bench", network / "model.onnx", "--board", folder)
    assert "NoSuchThing" in message and "board.repl" in message
